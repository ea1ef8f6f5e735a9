/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probes/probe_log.h"

#include "etf/writer.h"
#include "probes/probe_line.h"

#include <string.h>

/* A longer line is read as several. */
#define LONGEST_LINE ((size_t)64 << 10)

/* How many bytes are read to recognise a log. Wiretap must be able to rewind a pipe for the next
 * reader, which it can do only within its buffer. */
#define RECOGNITION_REACH 3000

typedef struct {
    TraceSource base;
    TraceWindow *window;
    GString *text;   /* the current line */
    GString *pieces; /* a copy of it, which the parser cuts up */
    GByteArray *record;
    TraceTime latest; /* of the last probe; an unreadable line gets this time too */
    int64_t boot_ns;  /* wall time at boot; 0 until a clock line gives it */
    int64_t lost;     /* the events that drop records have counted so far */
} Log;

/* Copies the line at `at` into `line`, without its line end. Returns how many bytes it takes in the
 * window, line end included, or 0 at the end. The copy can hold NULs, which callers must check for
 * because the parser would stop at one. */
static size_t peek_line(TraceWindow *window, size_t at, size_t longest, GString *line)
{
    size_t size = 0;
    while (size < longest && trace_window_fill(window, at + size + 1) > at + size &&
           trace_window_bytes(window)[at + size++] != '\n')
        continue;
    g_string_append_len(g_string_truncate(line, 0), (const char *)trace_window_bytes(window) + at,
                        (gssize)size);
    while (line->len > 0 && (line->str[line->len - 1] == '\n' || line->str[line->len - 1] == '\r'))
        g_string_truncate(line, line->len - 1);
    return size;
}

bool trace_starts_probe_log(TraceWindow *window, TraceTime *first_time)
{
    g_autoptr(GString) text = g_string_new(NULL);
    ProbeLine line = { 0 };
    size_t start = MIN(trace_window_fill(window, 8), 8);
    if (start == 0 || memchr(trace_window_bytes(window), 0, start))
        return false;
    for (size_t at = 0, size = 1; size > 0 && !(line.known && line.kind != LINE_UNREADABLE);
         at += size) {
        size = peek_line(window, at, RECOGNITION_REACH - at, text);
        if (size == 0 || strlen(text->str) < text->len)
            return false;
        probe_line_parse(&line, text->str);
    }
    *first_time = line.kind == LINE_CLOCK ? (TraceTime){ CLOCK_WALL, line.wall_ns } : line.time;
    return true;
}

/* Writes text such as <0.499.0> or #Port<0.17> as a term. False, with nothing written, for any
 * other text. */
static bool write_process(GByteArray *out, const char *text)
{
    g_auto(GStrv) parts = g_strsplit_set(text, "<.>", 6);
    bool is_port = g_str_has_prefix(text, "#Port<");
    size_t count = is_port ? 2 : 3;
    guint64 numbers[3] = { 0 };
    if (g_strv_length(parts) != count + 2 || (*parts[0] && !is_port) || *parts[count + 1])
        return false;
    for (size_t i = 0; i < count; i++) {
        if (strlen(parts[i + 1]) > 10 ||
            !g_ascii_string_to_unsigned(parts[i + 1], 10, 0, UINT32_MAX, &numbers[i], NULL))
            return false;
    }
    const char *node = numbers[0] == 0 ? PROBE_NODE : parts[1];
    etf_write_process(
        out, is_port ? ETF_PORT : ETF_PID,
        &(EtfIdentifier){ .node = { (const uint8_t *)node, (uint32_t)strlen(node), false },
                          .number = numbers[1],
                          .serial = (uint32_t)numbers[2] });
    return true;
}

/* Writes an atom, shortened and made valid UTF-8, since dbg refuses a file with an invalid atom. */
static void write_word(GByteArray *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, (gssize)MIN(strlen(text), UINT8_MAX));
    etf_write_name(out, valid);
}

/* Writes a pid, a port, a name or {Name,Node}, or [] if `text` is NULL. */
static void write_party(GByteArray *out, const char *text)
{
    if (!text) {
        etf_write_u8(out, TAG_NIL_EXT);
    } else if (!write_process(out, text)) {
        g_auto(GStrv) parts = g_strsplit_set(text, "{,}", 5);
        bool pair = g_strv_length(parts) == 4 && !*parts[0] && !*parts[3];
        if (pair)
            etf_write_tuple(out, 2);
        for (size_t i = 1; i <= (pair ? 2u : 1u); i++)
            write_word(out, pair ? g_strstrip(g_strdelimit(parts[i], "'", ' ')) : text);
    }
}

static void write_probe(Log *log, const ProbeLine *line)
{
    GByteArray *out = log->record;
    trace_record_begin(out);
    etf_write_tuple(out, 6);
    etf_write_name(out, "probe");
    write_word(out, line->name);
    write_party(out, line->from);
    write_party(out, line->to);
    etf_write_list(out, (uint32_t)line->detail_count);
    for (size_t i = 0; i < line->detail_count; i++) {
        const char *value = line->details[i].value;
        gint64 number;
        etf_write_tuple(out, 2);
        write_word(out, line->details[i].key);
        /* The only detail of an unreadable line is that line, which may hold NULs. */
        if (line->kind == LINE_UNREADABLE)
            etf_write_binary(out, log->text->str, log->text->len);
        else if (strcmp(line->details[i].key, "message") != 0 &&
                 g_ascii_string_to_signed(value, 10, INT64_MIN, INT64_MAX, &number, NULL))
            etf_write_integer(out, number);
        else
            etf_write_binary(out, value, strlen(value));
    }
    etf_write_u8(out, TAG_NIL_EXT);
    trace_write_time(out, log->latest, true);
}

/* Notes that the line had no line end, so that its last value may be cut short. */
static void mark_unfinished(ProbeLine *line)
{
    line->detail_count = MIN(line->detail_count + 1, PROBE_MOST_DETAILS);
    memmove(line->details + 1, line->details, (line->detail_count - 1) * sizeof *line->details);
    line->details[0].key = "unfinished";
    line->details[0].value = "yes";
}

/* Turns the current line into a frame. `finished` says that it had a line end. False if the line
 * makes no record. */
static bool convert(Log *log, TraceFrame *frame, bool finished)
{
    ProbeLine line;
    probe_line_parse(&line, g_string_assign(log->pieces, log->text->str)->str);
    if (line.kind == LINE_LOST_IN_ALL && line.lost > log->lost)
        line = (ProbeLine){ .kind = LINE_LOST, .lost = MIN(line.lost - log->lost, UINT32_MAX) };
    if (line.kind == LINE_UNREADABLE || log->pieces->len < log->text->len) {
        line = (ProbeLine){ .kind = LINE_UNREADABLE,
                            .name = "unreadable",
                            .detail_count = 1,
                            .details = { { "line", NULL } } };
        write_probe(log, &line);
    } else if (line.kind == LINE_PROBE) {
        bool dated = line.time.clock == CLOCK_SINCE_START && log->boot_ns != 0;
        log->latest =
            dated ? (TraceTime){ CLOCK_WALL,
                                 MAX(line.time.ns + MIN(log->boot_ns, TRACE_LATEST_NS / 2), 0) }
                  : line.time;
        /* An LTTng line that was cut fails to parse, so only our own format needs the mark. */
        if (!finished && line.time.clock == CLOCK_SINCE_START)
            mark_unfinished(&line);
        write_probe(log, &line);
    } else if (line.kind == LINE_LOST) {
        etf_write_u8(g_byte_array_set_size(log->record, 0), TRACE_OP_DROP);
        etf_write_u32(log->record, (uint32_t)line.lost);
        log->lost += line.lost;
        *frame = (TraceFrame){ .kind = FRAME_WHOLE,
                               .offset = frame->offset,
                               .span = log->record->len,
                               .bytes = log->record->data,
                               .size = log->record->len,
                               .path = frame->path };
        return true;
    } else {
        log->boot_ns = line.kind == LINE_CLOCK ? line.wall_ns - line.time.ns : log->boot_ns;
        return false;
    }
    trace_record_finish(log->record, frame);
    return true;
}

static bool next_probe(TraceSource *source, TraceFrame *frame, GError **error G_GNUC_UNUSED)
{
    Log *log = (Log *)source;
    for (size_t size; (size = peek_line(log->window, 0, LONGEST_LINE, log->text)) > 0;) {
        frame->offset = log->window->offset;
        trace_window_consume(log->window, size);
        if (convert(log, frame, size > log->text->len))
            return true;
    }
    return false;
}

static void free_log(TraceSource *source)
{
    Log *log = (Log *)source;
    g_string_free(log->text, true);
    g_string_free(log->pieces, true);
    g_byte_array_unref(log->record);
    g_free(log);
}

TraceSource *trace_probe_source(TraceWindow *window)
{
    Log *log = g_new(Log, 1);
    *log = (Log){ .base = { .next = next_probe, .free = free_log },
                  .window = window,
                  .text = g_string_new(NULL),
                  .pieces = g_string_new(NULL),
                  .record = g_byte_array_new() };
    trace_starts_probe_log(window, &log->base.first_time);
    log->latest = log->base.first_time;
    return &log->base;
}

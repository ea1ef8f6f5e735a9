/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "probes/probe_line.h"

#include <string.h>

#define LTTNG_PROVIDER " org_erlang_dyntrace:"
#define MOST_ARGUMENTS 6

/* The arguments that our scripts print for each probe, in order. "from" and "to" become the
 * parties, and the others become details. A line may lack arguments at its end. */
static const struct {
    const char *name, *keys[MOST_ARGUMENTS + 1];
} probes[] = {
    { "message-send", { "from", "to", "size", "label", "previous", "serial" } },
    { "message-queued", { "to", "size", "queue_length", "label", "previous", "serial" } },
    { "message-receive", { "to", "size", "queue_length", "label", "previous", "serial" } },
    { "message-send-remote", { "from", "node", "to", "size" } },
    { "process-spawn", { "from", "function" } },
    { "process-exit", { "from", "reason" } },
    { "process-exit_signal", { "from", "to", "reason" } },
    { "process-scheduled", { "from", "function" } },
    { "process-unscheduled", { "from" } },
    { "gc_major-start", { "from", "need" } },
    { "gc_minor-start", { "from", "need" } },
    { "gc_major-end", { "from", "reclaimed" } },
    { "gc_minor-end", { "from", "reclaimed" } },
    { "local-function-entry", { "from", "function", "depth" } },
    { "global-function-entry", { "from", "function", "depth" } },
};

/* Like strsep with a string as the separator: returns the text up to `end`, and moves `*text` past
 * that. If `end` is missing it returns all that is left, and NULL from then on. */
static char *cut(char **text, const char *end)
{
    char *start = *text, *found = start ? strstr(start, end) : NULL;
    if (found)
        *found = '\0';
    *text = found ? found + strlen(end) : NULL;
    return start;
}

static bool parse_count(const char *text, int64_t *number)
{
    return text && g_ascii_string_to_signed(text, 10, 0, TRACE_LATEST_NS / 2, number, NULL);
}

/* Stores an argument as a party or a detail. LTTng calls the process "pid". In its spawn event that
 * is the child, so the "parent" that follows moves it to `to`. */
static void add_value(ProbeLine *line, const char *key, const char *value)
{
    if (strcmp(key, "from") == 0 || (strcmp(key, "pid") == 0 && !line->from)) {
        line->from = value;
    } else if (strcmp(key, "to") == 0) {
        line->to = value;
    } else if (strcmp(key, "parent") == 0) {
        line->to = line->from;
        line->from = value;
    } else if (line->detail_count < PROBE_MOST_DETAILS) {
        line->details[line->detail_count].key = key;
        line->details[line->detail_count++].value = value;
    }
}

/* Parses our own format: time, thread, probe and arguments, with tabs between. The last argument
 * takes the rest of the line, since free text may hold tabs. */
static bool parse_tabbed(ProbeLine *line, char *text)
{
    static const char *const unknown_with_pid[] = { "from", "arguments", NULL },
                             *const unknown[] = { "arguments", NULL };
    int64_t thread;
    line->time.clock = CLOCK_SINCE_START;
    if (!parse_count(cut(&text, "\t"), &line->time.ns) || !parse_count(cut(&text, "\t"), &thread) ||
        !(line->name = cut(&text, "\t")))
        return false;
    const char *const *keys = text && *text == '<' ? unknown_with_pid : unknown;
    for (size_t i = 0; i < G_N_ELEMENTS(probes) && !line->known; i++) {
        line->known = strcmp(line->name, probes[i].name) == 0;
        keys = line->known ? probes[i].keys : keys;
    }
    for (; *keys && text; keys++)
        add_value(line, *keys, keys[1] ? cut(&text, "\t") : text);
    /* A line that was cut short before or inside a party is rejected, or it could name the wrong
     * process. */
    bool has_parties =
        !line->known || ((line->from || line->to) && !(*keys && strcmp(*keys, "to") == 0));
    const char *last = line->to ? line->to : line->from;
    return *line->name && has_parties && !(last && *last == '<' && !g_str_has_suffix(last, ">"));
}

/* Returns the string whose opening quote is at `*text`, with C's escapes undone in place, and moves
 * past it. NULL if the closing quote is missing. */
static char *cut_quoted(char **text)
{
    char *start = *text + 1, *out = start, *at = start;
    for (; *at && *at != '"'; at++) {
        bool escaped = *at == '\\' && at[1];
        at += escaped;
        *out++ = (char)(escaped && *at == 'n'   ? '\n'
                        : escaped && *at == 't' ? '\t'
                        : escaped && *at == 'r' ? '\r'
                                                : *at);
    }
    if (!*at)
        return NULL;
    *out = '\0';
    *text = at + 1;
    return start;
}

/* [SECONDS] host provider:event: { context }, { key = value, key = "text" } */
static bool parse_lttng(ProbeLine *line, char *text)
{
    text++;
    line->time.clock = CLOCK_WALL;
    if (!trace_parse_seconds(cut(&text, "]"), &line->time.ns) || line->time.ns < 0)
        return false;
    cut(&text, LTTNG_PROVIDER);
    line->name = cut(&text, ": ");
    line->known = true;
    while (text && *(text += strspn(text, "{}, "))) {
        const char *key = cut(&text, " = ");
        const char *value = !text          ? NULL
                            : *text == '"' ? cut_quoted(&text)
                                           : g_strdelimit(cut(&text, " "), ",", '\0');
        if (!value || !text)
            return false;
        if (strcmp(key, "cpu_id") != 0 && strcmp(key, "vpid") != 0 && strcmp(key, "vtid") != 0)
            add_value(line, key, value);
    }
    return text != NULL;
}

/* Parses a report of lost events from bpftrace, DTrace or babeltrace2. */
static bool parse_loss(ProbeLine *line, const char *text)
{
    static const char *const starts[] = { "Lost ", "dtrace: ", "WARNING: Tracer discarded " };
    for (size_t i = 0; i < G_N_ELEMENTS(starts); i++) {
        char *unit;
        if (!g_str_has_prefix(text, starts[i]))
            continue;
        line->lost = g_ascii_strtoll(text + strlen(starts[i]), &unit, 10);
        return line->lost > 0 && line->lost <= UINT32_MAX &&
               (g_str_has_prefix(unit, " event") || g_str_has_prefix(unit, " drop"));
    }
    return false;
}

/* From 0.24 on, bpftrace ends with a warning that has the sum of its losses. */
static bool parse_total_loss(ProbeLine *line, const char *text)
{
    static const char words[] = "Total lost event count: ";
    const char *found = strchr(text, '\t') ? NULL : strstr(text, words);
    return found && parse_count(found + strlen(words), &line->lost);
}

/* Parses "#clock", nanoseconds since boot and Unix seconds, with tabs between. */
static bool parse_clock(ProbeLine *line, char *text)
{
    cut(&text, "\t");
    line->known = true;
    return parse_count(cut(&text, "\t"), &line->time.ns) && text &&
           trace_parse_seconds(text, &line->wall_ns) && line->wall_ns >= 0;
}

void probe_line_parse(ProbeLine *line, char *text)
{
    *line = (ProbeLine){ .kind = LINE_UNREADABLE };
    text += g_str_has_prefix(text, "\xEF\xBB\xBF") ? 3 : 0;
    g_strstrip(text);
    if (g_str_has_prefix(text, "#clock\t"))
        line->kind = parse_clock(line, text) ? LINE_CLOCK : LINE_UNREADABLE;
    else if (!*text || g_str_has_prefix(text, "Attaching ") ||
             g_str_has_prefix(text, "Attached ") || g_str_has_prefix(text, "dtrace: script "))
        line->kind = LINE_NOTHING;
    else if (parse_total_loss(line, text))
        line->kind = LINE_LOST_IN_ALL;
    else if (parse_loss(line, text))
        line->kind = LINE_LOST;
    else if (*text == '[' && strstr(text, LTTNG_PROVIDER) ? parse_lttng(line, text)
                                                          : parse_tabbed(line, text))
        line->kind = LINE_PROBE;
}

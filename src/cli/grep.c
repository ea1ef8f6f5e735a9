/* erltrace grep: copies or counts the records that meet all the given conditions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "cli/bytes.h"
#include "etf/embedded.h"
#include "etf/term.h"
#include "event/loss.h"
#include "report/consequences.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"

#include <string.h>

/* A pid, port or reference to look for. */
typedef struct {
    EtfKind kind;
    EtfSpelling spelling;
    char *numbers; /* its text from the "<" on */
    /* Bytes that every encoding of it contains, for ruling records out without decoding them: a
     * pid's number and serial, the low word of a port's number, or a reference's first word. */
    uint32_t needle[2];
    size_t needle_size; /* in bytes */
} Sought;

typedef struct {
    GArray *identifiers;     /* of Sought */
    char **texts;            /* ends with NULL; may itself be NULL */
    char *tag;               /* NULL for any */
    char *module;            /* NULL for any */
    int64_t after;           /* the earliest time that matches, in nanoseconds */
    int64_t before;          /* the earliest time that is too late */
    int64_t ns;              /* the last timestamp read, which a record without one inherits */
    Consequences *selection; /* from --frame; NULL for all */
    bool timed;              /* --after or --before was given */
} Conditions;

static uint32_t big_endian(const char *digits)
{
    return GUINT32_TO_BE((uint32_t)g_ascii_strtoull(digits, NULL, 10));
}

static bool parse_identifier(Command *command, const char *text, bool is_reference,
                             GArray *identifiers)
{
    /* Every alternative has the same groups: 1 is "#Port" or empty, 2 is the text from "<" on, 3 is
     * the number for the needle, and 4 is a pid's serial. */
    g_autoptr(GRegex) pattern = g_regex_new(
        is_reference ? "^(?:#Ref|#Reference)()(<.+\\.(\\d{1,10})>)$"
                     : "^(?|(?:#PID)?()(<.+\\.(\\d{1,10})\\.(\\d+)>)|(#Port)(<.+\\.(\\d{1,19})>))$",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(pattern, text, 0, &match))
        return command_fail(
            command,
            is_reference
                ? "--ref %s: expected a reference such as #Ref<0.1.2.3> or #Ref<app@host.1.2.3>"
                : "--pid %s: expected a pid such as <0.499.0> or <app@host.499.0>",
            text);
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    const char *serial = parts[4];
    Sought sought = {
        .kind = is_reference ? ETF_REF
                : *parts[1]  ? ETF_PORT
                             : ETF_PID,
        .spelling = g_str_has_prefix(parts[2], "<0.") ? ETF_LOCAL : ETF_WITH_NODE,
        .numbers = g_strdup(parts[2]),
        .needle = { big_endian(parts[3]), serial ? big_endian(serial) : 0 },
        .needle_size = serial ? 8 : 4,
    };
    g_array_append_val(identifiers, sought);
    return true;
}

static bool parse_moment(Command *command, const char *text, int64_t *ns)
{
    if (!text || trace_parse_seconds(text, ns))
        return true;
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(text, local);
    if (!date)
        return command_fail(command,
                            "%s: expected seconds, or a time such as 2026-01-31T12:00:00.5Z", text);
    *ns = CLAMP(g_date_time_to_unix(date), 0, TRACE_LATEST_NS / NS_PER_SECOND) * NS_PER_SECOND +
          g_date_time_get_microsecond(date) * INT64_C(1000);
    return true;
}

/* Compares identifiers by their text, so that grep finds exactly what a display filter would. */
static bool is_sought(void *data, const EtfToken *token, const uint8_t *end G_GNUC_UNUSED)
{
    const Sought *sought = data;
    if (token->kind != sought->kind)
        return false;
    TEXT_ON_STACK(text, ETF_IDENTIFIER_SIZE);
    etf_add_identifier_numbers(&text, token, sought->spelling);
    return strcmp(text_string(&text), sought->numbers) == 0;
}

static bool holds_text(void *data, const EtfToken *token, const uint8_t *end)
{
    const char *wanted = data;
    if (token->kind == ETF_BINARY)
        return bytes_contain(token->data.bytes, token->count, wanted, strlen(wanted));
    if (etf_text_kind(token, end, SIZE_MAX) == ETF_NOT_TEXT)
        return false;
    g_autoptr(GString) utf8 = g_string_new(NULL);
    EtfChars chars = etf_token_chars(token, end);
    for (uint32_t character; etf_next_char(&chars, &character);)
        g_string_append_unichar(utf8, character);
    return strstr(utf8->str, wanted) != NULL;
}

static bool is_name(EtfAtom atom, const char *wanted)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, atom);
    return atom.bytes && strcmp(text_string(&text), wanted) == 0;
}

/* Whether a binary in this record could be a compressed term. Past the record's own version byte,
 * that byte is rare, so memchr is at its fastest. */
static bool could_hold_compressed(const uint8_t *bytes, size_t size)
{
    const uint8_t *at = bytes + TRACE_HEADER_SIZE + 1, *last = bytes + size - 1;
    while ((at = memchr(at, ETF_VERSION, (size_t)(last - at))) && at[1] != TAG_COMPRESSED)
        at++;
    return at != NULL;
}

/* False if the bytes of a record show that it lacks one of the identifiers. A compressed term could
 * hide an identifier, so a record that may hold one is never ruled out. */
static bool could_match(const GArray *identifiers, const uint8_t *bytes, size_t size)
{
    for (guint i = 0; i < identifiers->len; i++) {
        const Sought *sought = &g_array_index(identifiers, Sought, i);
        if (!bytes_contain(bytes, size, sought->needle, sought->needle_size))
            return could_hold_compressed(bytes, size);
    }
    return true;
}

/* A sound record that cannot match need not be decoded. With a condition on time it must be,
 * since a later record without a timestamp inherits this one's. */
static bool can_pass_over(const Conditions *conditions, const TraceFrame *frame)
{
    return trace_frame_is_sound_tuple(frame) && !conditions->timed &&
           !could_match(conditions->identifiers, frame->bytes, frame->size);
}

static bool matches(const Command *command, Conditions *conditions, const TraceRecord *record)
{
    const TraceEvent *event = &record->event;
    EtfTerm term = record->envelope.term;
    TraceMfa mfa;
    if (event->time.clock != CLOCK_NONE)
        conditions->ns = event->time.ns;
    if ((conditions->selection &&
         !consequences_has(conditions->selection, study_latest_frame(command))) ||
        conditions->ns < conditions->after || conditions->ns >= conditions->before ||
        (conditions->tag && !is_name(event->tag, conditions->tag)) ||
        (conditions->module && !(trace_mfa_parse(&mfa, event->roles[ROLE_MFA]) &&
                                 is_name(mfa.module, conditions->module))))
        return false;
    for (guint i = 0; i < conditions->identifiers->len; i++) {
        if (!etf_search(term, is_sought, &g_array_index(conditions->identifiers, Sought, i)))
            return false;
    }
    for (char **text = conditions->texts; text && *text; text++) {
        if (!bytes_contain(term.start, etf_size(term), *text, strlen(*text)) &&
            !etf_search(term, holds_text, *text))
            return false;
    }
    return true;
}

/* As a display filter does, this counts a damaged record if what is left of it matches. */
static uint64_t count_matches(Command *command, Conditions *conditions)
{
    uint64_t count = 0;
    for (TraceFrame frame; command_next(command, &frame);) {
        TraceRecord record;
        if (can_pass_over(conditions, &frame))
            continue;
        g_autofree char *fault = trace_frame_decode(&record, &frame);
        if (fault)
            command_warn(command, "%s: offset %" G_GUINT64_FORMAT ": %s", frame.path, frame.offset,
                         fault);
        count += matches(command, conditions, &record);
        trace_record_clear(&record);
    }
    return count;
}

/* Every loss is written too, since the events that it hides may be ones that match. */
static uint64_t write_matches(Command *command, Conditions *conditions)
{
    uint64_t count = 0;
    for (TraceFrame frame; command_next(command, &frame);) {
        TraceRecord record;
        bool is_loss = trace_frame_loss_kind(&frame) != LOSS_NONE;
        if (!is_loss && can_pass_over(conditions, &frame))
            continue;
        trace_record_decode(&record, frame.bytes, frame.size);
        /* The records that stand for damage are no matches, unless they were asked for. */
        bool can_match = !is_loss || record.event.kind == EVENT_DROP || conditions->tag;
        bool is_match = can_match && matches(command, conditions, &record);
        if (is_match || is_loss)
            command_write(command, frame.bytes, frame.size);
        count += is_match;
        trace_record_clear(&record);
    }
    return count;
}

static void clear_sought(void *data)
{
    g_free(((Sought *)data)->numbers);
}

static bool parse_identifiers(Command *command, char **texts, bool are_references,
                              GArray *identifiers)
{
    while (texts && *texts && parse_identifier(command, *texts, are_references, identifiers))
        texts++;
    return !command->error;
}

/* Causes need the whole trace, so it is read once for those and then starts again. */
static void select_consequences(Command *command, Purpose purpose, Analysis *analysis,
                                const char *number, Conditions *conditions)
{
    if (!study_analyse(command, purpose, analysis))
        return;
    FrameNumber frame = study_frame(command, analysis, number);
    if (command->error)
        return;
    conditions->selection = consequences_new(analysis, frame);
    command_rewind(command);
}

int run_grep(Command *command)
{
    g_auto(GStrv) pids = NULL, references = NULL, texts = NULL, tags = NULL, modules = NULL;
    g_autofree char *after = NULL, *before = NULL, *frame = NULL;
    g_autoptr(Analysis) analysis = NULL;
    g_autoptr(GArray) identifiers = g_array_new(false, false, sizeof(Sought));
    gboolean only_count = false;
    /* The arguments are declared as file names, so that GLib leaves their bytes alone and does not
     * convert them from the locale's encoding. */
    const GOptionEntry options[] = {
        { "pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pids,
          "Has this pid or port anywhere: <0.499.0> or <app@host.499.0>", "PID" },
        { "ref", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &references,
          "Has this reference anywhere, in either spelling", "REF" },
        { "tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tags,
          "Is this kind of event: send, receive, call, exit...", "TAG" },
        { "module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &modules,
          "Is about a function of this module", "MODULE" },
        { "text", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &texts, "Has this text anywhere", "TEXT" },
        { "after", 0, 0, G_OPTION_ARG_FILENAME, &after,
          "Is from this time on: seconds as in frame.time_epoch, or ISO 8601", "TIME" },
        { "before", 0, 0, G_OPTION_ARG_FILENAME, &before, "Is from before this time", "TIME" },
        { "frame", 0, 0, G_OPTION_ARG_STRING, &frame, "Is this frame, or something that it led to",
          "N" },
        { "count", 'c', 0, G_OPTION_ARG_NONE, &only_count,
          "Print only the number of matching records", NULL },
        { 0 },
    };
    g_array_set_clear_func(identifiers, clear_sought);
    if (!command_parse(command, options))
        return STATUS_TROUBLE;
    if ((tags && tags[1]) || (modules && modules[1])) {
        command_fail(command,
                     "all conditions must hold, and a record has only one tag and one module");
        return STATUS_TROUBLE;
    }
    Conditions conditions = { .identifiers = identifiers,
                              .texts = texts,
                              .tag = tags ? *tags : NULL,
                              .module = modules ? *modules : NULL,
                              .after = INT64_MIN,
                              .before = INT64_MAX,
                              .timed = after || before };
    if (!parse_identifiers(command, pids, false, identifiers) ||
        !parse_identifiers(command, references, true, identifiers) ||
        !parse_moment(command, after, &conditions.after) ||
        !parse_moment(command, before, &conditions.before))
        return STATUS_TROUBLE;
    Purpose purpose = only_count ? TO_COUNT : TO_REWRITE;
    if (frame)
        select_consequences(command, only_count ? TO_ANALYSE : purpose, analysis = analysis_new(),
                            frame, &conditions);
    else
        command_start(command, only_count && !conditions.timed ? ORDER_ANY : ORDER_IF_POSSIBLE,
                      purpose);
    if (command->error)
        return STATUS_TROUBLE;

    conditions.ns = command->source->first_time.ns;
    uint64_t count = (only_count ? count_matches : write_matches)(command, &conditions);
    g_clear_pointer(&conditions.selection, consequences_free);
    if (only_count && !command->error)
        command_print(command, "%" G_GUINT64_FORMAT "\n", count);
    return count > 0 ? STATUS_OK : STATUS_NO_MATCH;
}

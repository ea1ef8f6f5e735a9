/* erltrace grep: copies or counts the records that meet all the given conditions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/study.h"

#include "cli/bytes.h"
#include "cli/patterns.h"
#include "cli/sought_text.h"
#include "etf/embedded.h"
#include "etf/term.h"
#include "event/loss.h"
#include "report/consequences.h"
#include "report/surroundings.h"
#include "syntax/escape.h"
#include "syntax/identifier.h"

#include <string.h>

#define MOST_NODES_NAMED 8

/* A pid, port or reference to look for. */
typedef struct {
    EtfKind kind;
    EtfSpelling spelling;
    char *numbers; /* its text from the "<" on */
    /* Bytes that every encoding of it contains, for ruling records out without decoding them: a
     * pid's number and serial, the low word of a port's number, or a reference's first word. */
    uint32_t needle[2];
    size_t needle_size; /* in bytes */
    /* Set if another node printed it, as in <8561.97.0>. The first number then means something only
     * to that node, so any node fits. */
    char *as_given;
    GPtrArray *nodes; /* the names of those that did */
} Sought;

typedef struct {
    GArray *identifiers;        /* of Sought */
    GPtrArray *texts;           /* of SoughtText */
    char **mentions;            /* ends with NULL; may itself be NULL */
    char *tag;                  /* NULL for any */
    char *module;               /* NULL for any */
    char *module_atom;          /* the atom that `module` would be in source; NULL if no other */
    int64_t after;              /* the earliest time that matches, in nanoseconds */
    int64_t before;             /* the earliest time that is too late */
    int64_t ns;                 /* the last timestamp read, which a record without one inherits */
    Consequences *selection;    /* from --frame; NULL for all */
    Surroundings *surroundings; /* from --around; NULL for all */
    GPtrArray *patterns;        /* from --match */
    GArray *clues;              /* of EtfAtom: those need each of these */
    bool timed;                 /* --after or --before was given */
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
    const char *after_digits = parts[2] + 1 + strspn(parts[2] + 1, "0123456789");
    if (sought.spelling != ETF_LOCAL && after_digits > parts[2] + 1 && *after_digits == '.') {
        g_free(sought.numbers);
        sought.numbers = g_strconcat("<0", after_digits, NULL);
        sought.spelling = ETF_LOCAL;
        sought.as_given = g_strdup(text);
        sought.nodes = g_ptr_array_new_with_free_func(g_free);
    }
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

/* Never ends the search, since one record may have the numbers on several nodes. */
static bool note_node(void *data, const EtfToken *token, const uint8_t *end)
{
    Sought *sought = data;
    if (sought->nodes->len > MOST_NODES_NAMED || !is_sought(sought, token, end) ||
        !token->id.node.bytes)
        return false;
    TEXT_ON_STACK(node, ETF_NAME_SIZE);
    etf_add_name(&node, token->id.node);
    if (!g_ptr_array_find_with_equal_func(sought->nodes, text_string(&node), g_str_equal, NULL))
        g_ptr_array_add(sought->nodes, g_strdup(node.data));
    return false;
}

static void warn_of_several_nodes(Command *command, const GArray *identifiers)
{
    for (guint i = 0; i < identifiers->len; i++) {
        const Sought *sought = &g_array_index(identifiers, Sought, i);
        if (!sought->nodes || sought->nodes->len < 2)
            continue;
        g_autoptr(GString) nodes = g_string_new(sought->nodes->pdata[0]);
        for (guint n = 1; n < sought->nodes->len; n++)
            g_string_append_printf(
                nodes, ", %s", n < MOST_NODES_NAMED ? (char *)sought->nodes->pdata[n] : "and more");
        command_warn(
            command,
            "%s fits several nodes: %s. To choose one, put its name in place of the first number",
            sought->as_given, nodes->str);
    }
}

/* `other` may be NULL. */
static bool is_name(EtfAtom atom, const char *wanted, const char *other)
{
    TEXT_ON_STACK(text, ETF_NAME_SIZE);
    etf_add_name(&text, atom);
    return atom.bytes &&
           (strcmp(text_string(&text), wanted) == 0 || (other && strcmp(text.data, other) == 0));
}

/* The name of the atom that is written as :lists, 'Elixir.Shop' or Shop. NULL for any other text.
 */
static char *atom_of_source(const char *source)
{
    if (g_ascii_isupper(*source))
        return g_strconcat("Elixir.", source, NULL);
    const char *name = source + (*source == ':');
    size_t size = strlen(name);
    if (size >= 2 && (*name == '\'' || *name == '"') && name[size - 1] == *name)
        return g_strndup(name + 1, size - 2);
    return name > source ? g_strdup(name) : NULL;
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

/* False if the bytes of a record show that it lacks one of the identifiers, or an atom that a
 * pattern needs. A compressed term could hide those, so a record that may hold one is never ruled
 * out. */
static bool could_match(const Conditions *conditions, const uint8_t *bytes, size_t size)
{
    for (guint i = 0; i < conditions->identifiers->len; i++) {
        const Sought *sought = &g_array_index(conditions->identifiers, Sought, i);
        if (!bytes_contain(bytes, size, sought->needle, sought->needle_size))
            return could_hold_compressed(bytes, size);
    }
    for (guint i = 0; i < conditions->clues->len; i++) {
        const EtfAtom *clue = &g_array_index(conditions->clues, EtfAtom, i);
        if (!bytes_contain(bytes, size, clue->bytes, clue->size))
            return could_hold_compressed(bytes, size);
    }
    return true;
}

/* A sound record that cannot match need not be decoded. With a condition on time it must be,
 * since a later record without a timestamp inherits this one's. */
static bool can_pass_over(const Conditions *conditions, const TraceFrame *frame)
{
    return trace_frame_is_sound_tuple(frame) && !conditions->timed &&
           !could_match(conditions, frame->bytes, frame->size);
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
        (conditions->surroundings &&
         !surroundings_have(conditions->surroundings, study_latest_frame(command))) ||
        conditions->ns < conditions->after || conditions->ns >= conditions->before ||
        (conditions->tag && !is_name(event->tag, conditions->tag, NULL)) ||
        (conditions->module && !(trace_mfa_parse(&mfa, event->roles[ROLE_MFA]) &&
                                 is_name(mfa.module, conditions->module, conditions->module_atom))))
        return false;
    for (guint i = 0; i < conditions->identifiers->len; i++) {
        Sought *sought = &g_array_index(conditions->identifiers, Sought, i);
        if (!etf_search(term, is_sought, sought))
            return false;
        if (sought->nodes)
            etf_search(term, note_node, sought);
    }
    for (guint i = 0; i < conditions->texts->len; i++) {
        if (!sought_text_is_in(conditions->texts->pdata[i], record))
            return false;
    }
    for (char **spelling = conditions->mentions; spelling && *spelling; spelling++) {
        if (!record_mentions(record, *spelling))
            return false;
    }
    return patterns_all_occur(conditions->patterns, term);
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
    Sought *sought = data;
    g_free(sought->numbers);
    g_free(sought->as_given);
    g_clear_pointer(&sought->nodes, g_ptr_array_unref);
}

static bool parse_identifiers(Command *command, char **texts, bool are_references,
                              GArray *identifiers)
{
    while (texts && *texts && parse_identifier(command, *texts, are_references, identifiers))
        texts++;
    return !command->error;
}

/* Causes need the whole trace, so it is read once for those and then starts again. */
static void select_by_analysis(Command *command, Purpose purpose, Analysis *analysis,
                               const char *cause, const char *centre, Conditions *conditions)
{
    if (!study_analyse(command, purpose, analysis))
        return;
    FrameNumber cause_in = study_frame(command, analysis, "frame", cause);
    FrameNumber centre_in = study_frame(command, analysis, "around", centre);
    if (command->error)
        return;
    conditions->selection = cause_in ? consequences_new(analysis, cause_in) : NULL;
    conditions->surroundings = centre_in ? surroundings_new(analysis, centre_in) : NULL;
    command_rewind(command);
}

int run_grep(Command *command)
{
    g_auto(GStrv) pids = NULL, references = NULL, texts = NULL, tags = NULL, modules = NULL;
    g_autofree char *after = NULL, *before = NULL, *frame = NULL, *around = NULL;
    g_autoptr(Analysis) analysis = NULL;
    g_autoptr(GArray) identifiers = g_array_new(false, false, sizeof(Sought));
    g_auto(GStrv) mentions = NULL;
    g_autoptr(GPtrArray) sought_texts = g_ptr_array_new_with_free_func(sought_text_free);
    gboolean only_count = false;
    g_auto(GStrv) shapes = NULL;
    g_autofree char *syntax = NULL, *records = NULL;
    /* The arguments are declared as file names, so that GLib leaves their bytes alone and does not
     * convert them from the locale's encoding. */
    const GOptionEntry options[] = {
        { "pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &pids,
          "Has this pid or port anywhere: <0.499.0>, #PID<8561.499.0> or <app@host.499.0>", "PID" },
        { "ref", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &references,
          "Has this reference anywhere, in any spelling", "REF" },
        { "tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &tags,
          "Is this kind of event: send, receive, call, exit...", "TAG" },
        { "module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &modules,
          "Is about a function of this module", "MODULE" },
        { "text", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &texts, "Has this text anywhere", "TEXT" },
        { "mentions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &mentions,
          "Has exactly this identifier, atom, function or text, as Erlang or Elixir prints it",
          "TEXT" },
        { "after", 0, 0, G_OPTION_ARG_FILENAME, &after,
          "Is from this time on: seconds as in frame.time_epoch, or ISO 8601", "TIME" },
        { "before", 0, 0, G_OPTION_ARG_FILENAME, &before, "Is from before this time", "TIME" },
        { "frame", 0, 0, G_OPTION_ARG_STRING, &frame, "Is this frame, or something that it led to",
          "N" },
        { "around", 0, 0, G_OPTION_ARG_STRING, &around,
          "Is needed to explain this frame, its incident or its deadlock", "N" },
        { "match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &shapes,
          "Has a term of this shape anywhere: {error, _} or %Order{id: 7}", "PATTERN" },
        { "syntax", 0, 0, G_OPTION_ARG_STRING, &syntax,
          "Read a pattern first as erlang, the default, or as elixir", "SYNTAX" },
        { "records", 0, 0, G_OPTION_ARG_FILENAME, &records,
          "The source folder that defines a pattern's records", "FOLDER" },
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
    for (char **text = texts; text && *text; text++)
        g_ptr_array_add(sought_texts, sought_text_new(*text));
    g_autofree char *module_atom = modules ? atom_of_source(*modules) : NULL;
    Conditions conditions = { .identifiers = identifiers,
                              .texts = sought_texts,
                              .mentions = mentions,
                              .module_atom = module_atom,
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
    g_autoptr(GPtrArray) patterns = patterns_parse(command, "match", shapes, syntax, records);
    if (command->error)
        return STATUS_TROUBLE;
    g_autoptr(GArray) clues = patterns_clues(patterns);
    conditions.patterns = patterns;
    conditions.clues = clues;
    Purpose purpose = only_count ? TO_COUNT : TO_REWRITE;
    analysis = frame || around ? analysis_new() : NULL;
    if (analysis)
        select_by_analysis(command, only_count ? TO_ANALYSE : purpose, analysis, frame, around,
                           &conditions);
    else
        command_start(command, only_count && !conditions.timed ? ORDER_ANY : ORDER_IF_POSSIBLE,
                      purpose);
    if (command->error)
        return STATUS_TROUBLE;

    conditions.ns = command->source->first_time.ns;
    uint64_t count = (only_count ? count_matches : write_matches)(command, &conditions);
    g_clear_pointer(&conditions.selection, consequences_free);
    g_clear_pointer(&conditions.surroundings, surroundings_free);
    warn_of_several_nodes(command, identifiers);
    if (only_count && !command->error)
        command_print(command, "%" G_GUINT64_FORMAT "\n", count);
    return count > 0 ? STATUS_OK : STATUS_NO_MATCH;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/conditions.h"

#include "analysis/queries/consequences.h"
#include "analysis/queries/surroundings.h"
#include "cli/grep/sought_change.h"
#include "cli/grep/sought_identifiers.h"
#include "cli/grep/sought_text.h"
#include "cli/patterns.h"
#include "etf/alias.h"
#include "etf/bytes.h"
#include "etf/term.h"
#include "report/problems/problems.h"
#include "syntax/escape.h"

#include <string.h>

/* Fewer seconds than a year has cannot be a wall time, and so count from the trace's start. */
#define LONGEST_TRACE_NS (INT64_C(365) * 24 * 3600 * NS_PER_SECOND)

/* The values of the options. Each is NULL unless it was given. */
typedef struct {
    GStrv pids, references, tags, modules, texts, mentions, shapes;
    char *after, *before, *frame, *around, *test, *changed, *syntax, *records;
} Typed;

struct Conditions {
    Command *command;
    Typed typed;
    GArray *identifiers;        /* from --pid and --ref */
    GPtrArray *texts;           /* of SoughtText */
    char *module_atom;          /* the atom that --module would be in source; NULL if no other */
    int64_t after;              /* the earliest time that matches, in nanoseconds */
    int64_t before;             /* the earliest time that is too late */
    Consequences *selection;    /* from --frame; NULL for all */
    Consequences *tests;        /* from --test; NULL for all */
    Surroundings *surroundings; /* from --around; NULL for all */
    EtfRecords *records;        /* from --records; may be NULL */
    GPtrArray *patterns;        /* from --match */
    SoughtChange *change;       /* from --changed; NULL for all */
    GArray *clues;              /* of EtfAtom: those need each of these */
};

/* The earliest first time of the inputs that have wall times, or 0. */
static int64_t wall_start_of(const GPtrArray *sources)
{
    int64_t start = 0;
    for (guint i = 0; i < sources->len; i++) {
        TraceTime first = ((const TraceSource *)sources->pdata[i])->first_time;
        if (first.clock == CLOCK_WALL && (!start || first.ns < start))
            start = first.ns;
    }
    return start;
}

/* NULL unless the text is a time in ISO 8601, or a time of the day on which the trace starts. */
static GDateTime *parse_date(const char *text, int64_t start_ns)
{
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    GDateTime *date = g_date_time_new_from_iso8601(text, local);
    if (date || !start_ns)
        return date;
    g_autoptr(GDateTime) start = g_date_time_new_from_unix_local(start_ns / NS_PER_SECOND);
    g_autofree char *day = g_date_time_format(start, "%FT"), *dated = g_strconcat(day, text, NULL);
    return g_date_time_new_from_iso8601(dated, local);
}

static bool parse_moment(Command *command, const char *text, int64_t *ns)
{
    int64_t start_ns = wall_start_of(command->sources);
    if (!text)
        return true;
    if (trace_parse_seconds(text, ns)) {
        if (*ns >= 0 && *ns < LONGEST_TRACE_NS && start_ns > LONGEST_TRACE_NS)
            *ns += start_ns;
        return true;
    }
    g_autoptr(GDateTime) date = parse_date(text, start_ns);
    if (!date)
        return command_fail(
            command, "%s: expected seconds, or a time such as 12:00:00.5 or 2026-01-31T12:00:00Z",
            text);
    *ns = CLAMP(g_date_time_to_unix(date), 0, TRACE_LATEST_NS / NS_PER_SECOND) * NS_PER_SECOND +
          g_date_time_get_microsecond(date) * INT64_C(1000);
    return true;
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
        return g_strconcat(ETF_ALIAS_PREFIX, source, NULL);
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
    if (!sought_identifiers_could_be_in(conditions->identifiers, bytes, size))
        return could_hold_compressed(bytes, size);
    for (guint i = 0; i < conditions->clues->len; i++) {
        const EtfAtom *clue = &g_array_index(conditions->clues, EtfAtom, i);
        if (!bytes_contain(bytes, size, clue->bytes, clue->size))
            return could_hold_compressed(bytes, size);
    }
    return true;
}

static bool read_words(Command *command, Typed *typed, const GOptionEntry *others,
                       const char *syntax_help)
{
    /* The arguments are declared as file names, so that GLib leaves their bytes alone and does not
     * convert them from the locale's encoding. */
    const GOptionEntry options[] = {
        { "pid", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->pids,
          "Has this pid or port anywhere: <0.499.0>, #PID<8561.499.0> or <app@host.499.0>", "PID" },
        { "ref", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->references,
          "Has this reference anywhere: #Ref<0.1.2.3>, #Reference<0.1.2.3> or #Ref<app@host.1.2.3>",
          "REF" },
        { "tag", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->tags,
          "Has this tag of the tracer: send, receive, spawn, exit, log, or call for a function",
          "TAG" },
        { "module", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->modules,
          "Is about a function of this module", "MODULE" },
        { "text", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->texts, "Has this text anywhere",
          "TEXT" },
        { "mentions", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->mentions,
          "Has exactly this identifier, atom, function or text, as Erlang or Elixir prints it",
          "TEXT" },
        { "after", 0, 0, G_OPTION_ARG_FILENAME, &typed->after,
          "Is from this time on: seconds since the start or since 1970, 12:00:00.5, or ISO 8601",
          "TIME" },
        { "before", 0, 0, G_OPTION_ARG_FILENAME, &typed->before, "Is from before this time",
          "TIME" },
        { "frame", 0, 0, G_OPTION_ARG_STRING, &typed->frame,
          "Is this frame, or something that it led to", "N" },
        { "around", 0, 0, G_OPTION_ARG_STRING, &typed->around,
          "Is needed to explain this frame, its incident or its deadlock", "N" },
        STUDY_TEST_OPTION(&typed->test),
        { "changed", 0, 0, G_OPTION_ARG_FILENAME, &typed->changed,
          "Changes a server's state at or below this path, or is the message that does: items.tea",
          "PATH" },
        { "match", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &typed->shapes,
          "Has a term of this shape anywhere: {error, _} or %Order{id: 7}", "PATTERN" },
        { "syntax", 0, 0, G_OPTION_ARG_STRING, &typed->syntax, syntax_help, "SYNTAX" },
        PATTERNS_RECORDS_OPTION(&typed->records),
    };
    g_autoptr(GArray) all = g_array_new(true, true, sizeof(GOptionEntry));
    for (; others->long_name; others++)
        g_array_append_vals(all, others, 1);
    g_array_append_vals(all, options, G_N_ELEMENTS(options));
    return command_parse(command, &g_array_index(all, GOptionEntry, 0));
}

static bool read_values(Conditions *conditions)
{
    Command *command = conditions->command;
    const Typed *typed = &conditions->typed;
    if ((typed->tags && typed->tags[1]) || (typed->modules && typed->modules[1]))
        return command_fail(
            command, "all conditions must hold, and a record has only one tag and one module");
    conditions->texts = g_ptr_array_new_with_free_func(sought_text_free);
    for (char **text = typed->texts; text && *text; text++)
        g_ptr_array_add(conditions->texts, sought_text_new(*text));
    conditions->module_atom = typed->modules ? atom_of_source(*typed->modules) : NULL;
    conditions->identifiers = sought_identifiers_parse(command, typed->pids, typed->references);
    parse_moment(command, typed->after, &conditions->after);
    parse_moment(command, typed->before, &conditions->before);
    conditions->records = patterns_load_records(command, typed->records);
    conditions->patterns =
        patterns_parse(command, "match", typed->shapes, typed->syntax, conditions->records);
    conditions->change =
        typed->changed ? sought_change_new(typed->changed, conditions->records) : NULL;
    conditions->clues = patterns_clues(conditions->patterns);
    return !command->error;
}

Conditions *conditions_parse(Command *command, const GOptionEntry *options, const char *syntax_help)
{
    g_autoptr(Conditions) conditions = g_new(Conditions, 1);
    *conditions = (Conditions){ command, .after = INT64_MIN, .before = INT64_MAX };
    return read_words(command, &conditions->typed, options, syntax_help) && read_values(conditions)
               ? g_steal_pointer(&conditions)
               : NULL;
}

static void typed_clear(Typed *typed)
{
    GStrv lists[] = { typed->pids,  typed->references, typed->tags,  typed->modules,
                      typed->texts, typed->mentions,   typed->shapes };
    char *texts[] = { typed->after, typed->before,  typed->frame,  typed->around,
                      typed->test,  typed->changed, typed->syntax, typed->records };
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_strfreev(lists[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
}

void conditions_free(Conditions *conditions)
{
    g_clear_pointer(&conditions->identifiers, g_array_unref);
    g_clear_pointer(&conditions->texts, g_ptr_array_unref);
    g_clear_pointer(&conditions->selection, consequences_free);
    g_clear_pointer(&conditions->tests, consequences_free);
    g_clear_pointer(&conditions->surroundings, surroundings_free);
    g_clear_pointer(&conditions->patterns, g_ptr_array_unref);
    g_clear_pointer(&conditions->clues, g_array_unref);
    g_clear_pointer(&conditions->records, etf_records_free);
    g_free(conditions->change);
    g_free(conditions->module_atom);
    typed_clear(&conditions->typed);
    g_free(conditions);
}

const char *conditions_syntax(const Conditions *conditions)
{
    return conditions->typed.syntax;
}

const EtfRecords *conditions_records(const Conditions *conditions)
{
    return conditions->records;
}

char *const *conditions_sought(const Conditions *conditions)
{
    return conditions->typed.texts ? conditions->typed.texts : conditions->typed.mentions;
}

bool conditions_are_timed(const Conditions *conditions)
{
    return conditions->typed.after || conditions->typed.before;
}

const char *conditions_changed(const Conditions *conditions)
{
    return conditions->typed.changed;
}

bool conditions_need_analysis(const Conditions *conditions)
{
    return conditions_need_hindsight(conditions) || conditions->change;
}

bool conditions_need_hindsight(const Conditions *conditions)
{
    return conditions->typed.frame || conditions->typed.around || conditions->typed.test;
}

void conditions_follow(Conditions *conditions, const Analysis *analysis)
{
    if (conditions->change)
        sought_change_begin(conditions->change, analysis, false);
}

bool conditions_have_centre(const Conditions *conditions)
{
    return conditions->typed.around != NULL;
}

bool conditions_have_tag(const Conditions *conditions)
{
    return conditions->typed.tags != NULL;
}

static FrameNumber occasion_of(const Analysis *analysis, FrameNumber frame)
{
    return problem_occasion(analysis, &(ProblemRules){ 0 }, frame);
}

bool conditions_select(Conditions *conditions, const Analysis *analysis)
{
    Command *command = conditions->command;
    FrameNumber cause = study_frame(command, analysis, "frame", conditions->typed.frame);
    FrameNumber centre = study_frame(command, analysis, "around", conditions->typed.around);
    const char *test = study_test(command, analysis, conditions->typed.test);
    if (command->error)
        return false;
    if (conditions->change)
        sought_change_begin(conditions->change, analysis, true);
    conditions->selection = cause ? consequences_new(analysis, cause) : NULL;
    conditions->tests = test ? consequences_of_tests(analysis, test) : NULL;
    conditions->surroundings = centre ? surroundings_new(analysis, centre, occasion_of) : NULL;
    return true;
}

/* With a condition on time every record must be decoded, since a later one without a timestamp
 * inherits this one's. */
bool conditions_rule_out(const Conditions *conditions, const TraceFrame *frame)
{
    return trace_frame_is_sound_tuple(frame) && !conditions_are_timed(conditions) &&
           !could_match(conditions, frame->bytes, frame->size);
}

static bool is_selected(const Conditions *conditions, FrameNumber frame)
{
    return (!conditions->selection || consequences_has(conditions->selection, frame)) &&
           (!conditions->tests || consequences_has(conditions->tests, frame)) &&
           (!conditions->surroundings || surroundings_have(conditions->surroundings, frame)) &&
           (!conditions->change || sought_change_is_in(conditions->change, frame));
}

bool conditions_are_met(Conditions *conditions, const TraceRecord *record)
{
    const Command *command = conditions->command;
    const Typed *typed = &conditions->typed;
    const TraceEvent *event = &record->event;
    EtfTerm term = record->envelope.term;
    TraceMfa mfa;
    if (!is_selected(conditions, study_latest_frame(command)) || command->ns < conditions->after ||
        command->ns >= conditions->before ||
        (typed->tags && !is_name(event->tag, *typed->tags, NULL)) ||
        (typed->modules && !(trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA]) &&
                             is_name(mfa.module, *typed->modules, conditions->module_atom))))
        return false;
    if (!sought_identifiers_are_in(conditions->identifiers, term))
        return false;
    for (guint i = 0; i < conditions->texts->len; i++) {
        if (!sought_text_is_in(conditions->texts->pdata[i], record))
            return false;
    }
    for (char **spelling = typed->mentions; spelling && *spelling; spelling++) {
        if (!record_mentions(record, *spelling))
            return false;
    }
    return patterns_all_occur(conditions->patterns, term);
}

/* A cut by time or by --around has all that a process did in some stretch of time. After any other,
 * a reader can conclude nothing from an event that is absent. */
TraceCut conditions_cut(const Conditions *conditions)
{
    const Typed *typed = &conditions->typed;
    if (typed->pids || typed->references || typed->texts || typed->mentions || typed->tags ||
        typed->modules || typed->frame || typed->test || typed->shapes || typed->changed)
        return CUT_SIEVED;
    if (typed->before ||
        (conditions->surroundings && !surroundings_reach_end(conditions->surroundings)))
        return CUT_SHORT;
    return typed->after || typed->around ? CUT_TO_END : CUT_NONE;
}

void conditions_warn(const Conditions *conditions)
{
    sought_identifiers_warn(conditions->command, conditions->identifiers);
    if (conditions->change)
        sought_change_warn(conditions->command, conditions->change);
}

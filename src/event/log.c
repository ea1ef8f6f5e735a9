/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/log.h"

#include "etf/hash.h"
#include "etf/term.h"
#include "event/log_text.h"

#include <glib.h>

/* A line has its level within this many bytes, after the time and perhaps some metadata. */
#define LONGEST_PREFIX 160

/* Two texts are compared by so many bytes of their words, among which a report has its reason. The
 * text that is searched for them is longer, since it has the data too. */
#define GIST_SIZE 500
#define SEARCHED_SIZE 2000

static const char *const level_names[LEVEL_COUNT] = {
    NULL, "debug", "info", "notice", "warning", "error", "critical", "alert", "emergency",
};

const char *trace_level_name(TraceLevel level)
{
    return level_names[level];
}

static TraceLevel level_named(EtfAtom name)
{
    for (TraceLevel level = LEVEL_DEBUG; level < LEVEL_COUNT; level++) {
        if (etf_atom_is(name, level_names[level]))
            return level;
    }
    return etf_atom_is(name, "warn") ? LEVEL_WARNING : LEVEL_UNKNOWN;
}

static TraceLevel level_of(EtfTerm atom)
{
    EtfToken token;
    return etf_match(atom, ETF_ATOM, &token) ? level_named(token.atom) : LEVEL_UNKNOWN;
}

/* How the usual formatters set off the level. */
static const struct {
    const char *before, *after;
} level_marks[] = { { "[", "]" }, { " ", ": " }, { "=", " report====" }, { "\"level\":\"", "\"" } };

/* `prefix` is in lower case. Returns the size of the marked level at `at`, or 0. */
static size_t read_level(const char *at, TraceLevel *level)
{
    for (size_t i = 0; i < G_N_ELEMENTS(level_marks); i++) {
        if (!g_str_has_prefix(at, level_marks[i].before))
            continue;
        const char *word = at + strlen(level_marks[i].before);
        EtfAtom name = { (const uint8_t *)word,
                         (uint32_t)strspn(word, "abcdefghijklmnopqrstuvwxyz"), true };
        bool is_sasl_report =
            *at == '=' && (etf_atom_is(name, "crash") || etf_atom_is(name, "supervisor"));
        *level = is_sasl_report ? LEVEL_ERROR : level_named(name);
        if (*level && g_str_has_prefix(word + name.size, level_marks[i].after))
            return (size_t)(word - at) + name.size + strlen(level_marks[i].after);
    }
    return 0;
}

static TraceLog parse_line(const EtfToken *binary)
{
    TraceLog log = { .line = { binary->data.bytes, binary->data.bytes + binary->count } };
    char prefix[LONGEST_PREFIX + 1] = { 0 };
    for (size_t i = 0; i < MIN(binary->count, LONGEST_PREFIX); i++)
        prefix[i] = g_ascii_tolower((char)binary->data.bytes[i]);
    for (const char *at = prefix; *at; at++) {
        TraceLevel level;
        size_t size = read_level(at, &level);
        if (size > 0) {
            log.level = level;
            log.line.start += (size_t)(at - prefix) + size;
            log.prefix = (EtfTerm){ binary->data.bytes, log.line.start };
            /* A report's heading goes on with the time. */
            if (*at == '=' && strchr(at, '\n'))
                log.line.start = binary->data.bytes + (strchr(at, '\n') - prefix);
            break;
        }
    }
    return log;
}

/* error_logger hands logger its own messages as reports, each with a label of its own. */
static TraceLog of_report(TraceLevel level, EtfTerm report)
{
    EtfTerm label[2];
    if (!etf_tuple(etf_lookup(report, "label"), label, 2) || !etf_is_atom(label[0], "error_logger"))
        return (TraceLog){ level, .report = report };
    if (etf_lookup(report, "format").start)
        return (TraceLog){ level, .format = etf_lookup(report, "format"),
                           .arguments = etf_lookup(report, "args") };
    return (TraceLog){ level, .legacy_report = etf_lookup(report, "report") };
}

/* {Tag, GroupLeader, {Pid, Format, Arguments}}, or with {Pid, Type, Report} at its end, is what
 * error_logger's own process is sent. Before OTP 21 that was the only way to the log. */
static bool parse_legacy_event(TraceLog *log, EtfTerm event)
{
    static const struct {
        const char *tag;
        TraceLevel level;
        bool is_report;
    } kinds[] = {
        { "error", LEVEL_ERROR, false },         { "error_report", LEVEL_ERROR, true },
        { "warning_msg", LEVEL_WARNING, false }, { "warning_report", LEVEL_WARNING, true },
        { "info_msg", LEVEL_INFO, false },       { "info_report", LEVEL_INFO, true },
    };
    EtfTerm parts[3], details[3];
    if (!etf_tuple(event, parts, 3) || !etf_is(parts[1], ETF_PID) ||
        !etf_tuple(parts[2], details, 3))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!etf_is_atom(parts[0], kinds[i].tag))
            continue;
        *log = kinds[i].is_report
                   ? (TraceLog){ kinds[i].level, .legacy_report = details[2] }
                   : (TraceLog){ kinds[i].level, .format = details[1], .arguments = details[2] };
        return true;
    }
    return false;
}

/* {log, Level, Format, Arguments, Metadata} or {log, Level, Report, Metadata}, for logger's proxy
 */
static bool parse_proxied(TraceLog *log, EtfTerm message)
{
    EtfTerm parts[5];
    size_t size = etf_tuple_elements(message, parts, 5);
    if (size < 4 || !etf_is_atom(parts[0], "log") || !level_of(parts[1]) ||
        !etf_is(parts[size - 1], ETF_MAP))
        return false;
    TraceLevel level = level_of(parts[1]);
    *log = size == 5 ? (TraceLog){ level, .format = parts[2], .arguments = parts[3] }
                     : of_report(level, parts[2]);
    return true;
}

/* {Level, GroupLeader, {Logger, Text, Time, Metadata}}, for the backends of Elixir up to 1.14 */
static bool parse_elixir_event(TraceLog *log, EtfTerm event)
{
    EtfTerm parts[3], details[4];
    if (!etf_tuple(event, parts, 3) || !etf_tuple(parts[2], details, 4) ||
        !etf_is_atom(details[0], "Elixir.Logger"))
        return false;
    *log = (TraceLog){ level_of(parts[0]), .format = details[1] };
    return true;
}

bool trace_log_of_message(TraceLog *log, const TraceMessage *message)
{
    EtfAtom label;
    EtfTerm pair[2];
    EtfToken line;
    if ((message->kind != MESSAGE_PLAIN && message->kind != MESSAGE_CALL &&
         message->kind != MESSAGE_CAST) ||
        !etf_leading_atom(message->body, &label))
        return false;
    if (etf_atom_is(label, "log"))
        return parse_proxied(log, message->body);
    if (etf_atom_is(label, "notify") || etf_atom_is(label, "sync_notify"))
        return etf_tuple(message->body, pair, 2) &&
               (parse_elixir_event(log, pair[1]) || parse_legacy_event(log, pair[1]));
    if (!etf_atom_is(label, "$olp_load") || !etf_tuple(message->body, pair, 2))
        return false;
    if (!etf_match(pair[1], ETF_BINARY, &line))
        return parse_proxied(log, pair[1]);
    *log = parse_line(&line);
    return true;
}

TraceLog trace_log_of_evidence(EtfTerm level, EtfTerm logged)
{
    EtfTerm pair[2];
    TraceLog log = { .level = level_of(level) };
    if (!etf_tuple(logged, pair, 2))
        log.report = logged;
    else if (etf_is_atom(pair[0], "report"))
        log = of_report(log.level, pair[1]);
    else if (etf_is_atom(pair[0], "string"))
        log.format = pair[1];
    else
        log = (TraceLog){ log.level, .format = pair[0], .arguments = pair[1] };
    return log;
}

bool trace_log_of_event(TraceLog *log, const TraceEvent *event, const TraceMessage *message)
{
    if (event->kind != EVENT_LOG)
        return trace_is_message(event->kind) && trace_log_of_message(log, message);
    *log = trace_log_of_evidence(event->elements[ELEMENT_LEVEL], event->elements[ELEMENT_TEXT]);
    return true;
}

bool trace_log_of_observation(TraceLog *log, const TraceObservation *seen)
{
    if (seen->action != ACTION_LOG)
        return seen->content.parts && trace_log_of_message(log, seen->content.parts);
    *log = trace_log_of_evidence(seen->logged.level, seen->logged.message);
    return true;
}

/* The VM's own formats are plain strings. */
static bool format_has(const TraceLog *log, const char *words)
{
    EtfToken format;
    return etf_match(log->format, ETF_BYTE_LIST, &format) &&
           g_strstr_len((const char *)format.data.bytes, format.count, words);
}

EtfTerm trace_log_crashed_process(const TraceLog *log)
{
    static const char start[] = "Error in process ";
    EtfToken format;
    EtfTerm pid = trace_log_outgrown_process(log);
    if (etf_match(log->format, ETF_BYTE_LIST, &format) && format.count >= strlen(start) &&
        memcmp(format.data.bytes, start, strlen(start)) == 0)
        etf_list_elements(log->arguments, &pid, 1);
    return pid;
}

/* The arguments are the pid, perhaps its name and its node, two sizes, and whether it is killed. */
EtfTerm trace_log_outgrown_process(const TraceLog *log)
{
    EtfTerm arguments[6];
    size_t count = format_has(log, "maximum heap size reached")
                       ? etf_list_elements(log->arguments, arguments, G_N_ELEMENTS(arguments))
                       : 0;
    for (size_t i = 1; i < count; i++) {
        if (etf_is(arguments[i - 1], ETF_INTEGER) && etf_is_atom(arguments[i], "true"))
            return arguments[0];
    }
    return (EtfTerm){ 0 };
}

static void add_lines(Text *text, const TraceLog *log)
{
    size_t before = text->length, prefix_size = etf_size(log->prefix);
    for (const uint8_t *at = log->line.start, *end = log->line.end; at < end && !text->cut;) {
        const uint8_t *line_end = memchr(at, '\n', (size_t)(end - at));
        EtfTerm line = { at, line_end ? line_end : end };
        at = line_end ? line_end + 1 : end;
        if (prefix_size > 0 && etf_size(line) >= prefix_size &&
            memcmp(line.start, log->prefix.start, prefix_size) == 0)
            line.start += prefix_size;
        if (etf_size(line) > 0 && text->length > before)
            text_add_char(text, ' ');
        trace_add_line(text, line);
    }
}

/* The log has a text as it is, and each {Tag, Data} of a list as "Tag: Data". */
static void add_legacy_report(Text *text, EtfTerm report, const EtfStyle *style)
{
    EtfTerm first;
    if (etf_is(report, ETF_BYTE_LIST) ||
        (etf_list_elements(report, &first, 1) == 1 && etf_is(first, ETF_INTEGER))) {
        trace_add_chardata(text, report);
        return;
    }
    if (!etf_is(report, ETF_LIST))
        etf_print(text, report, style);
    EtfElements items = etf_elements(report);
    const char *separator = "";
    for (EtfTerm item, pair[2]; !text->cut && etf_next_element(&items, &item); separator = " ") {
        text_add(text, separator);
        if (etf_tuple(item, pair, 2)) {
            etf_print(text, pair[0], style);
            text_add(text, ": ");
            item = pair[1];
        }
        etf_print(text, item, style);
    }
}

void trace_add_log_text(Text *text, const TraceLog *log, const EtfStyle *style)
{
    if (log->line.start)
        add_lines(text, log);
    else if (log->legacy_report.start)
        add_legacy_report(text, log->legacy_report, style);
    else if (log->report.start)
        etf_print(text, log->report, style);
    else if (log->arguments.start)
        trace_add_formatted(text, log->format, log->arguments, style);
    else
        trace_add_chardata(text, log->format);
}

bool trace_log_mentions(const TraceLog *log, const char *word)
{
    TEXT_ON_STACK(text, SEARCHED_SIZE);
    trace_add_log_text(&text, log, &(EtfStyle){ .syntax = &etf_erlang });
    return strstr(text_string(&text), word) != NULL;
}

static bool is_in_word(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || byte == '-' || (unsigned char)byte >= 0x80;
}

uint32_t trace_log_gist(const TraceLog *log)
{
    TEXT_ON_STACK(text, SEARCHED_SIZE);
    trace_add_log_text(&text, log, &(EtfStyle){ .syntax = &etf_erlang });
    uint64_t hash = 0;
    size_t compared = 0;
    for (const char *at = text_string(&text); *at && compared < GIST_SIZE;) {
        const char *word = at, *closing_quote = *at == '"' ? strchr(at + 1, '"') : NULL;
        bool has_digit = false;
        for (; is_in_word(*at); at++)
            has_digit |= g_ascii_isdigit(*at);
        if (at == word) {
            at = closing_quote ? closing_quote + 1 : at + 1;
        } else if (!has_digit) {
            EtfAtom name = { (const uint8_t *)word, (uint32_t)(at - word), false };
            hash = etf_mix(hash, etf_hash_atom(name));
            compared += name.size;
        }
    }
    return (uint32_t)hash | 1;
}

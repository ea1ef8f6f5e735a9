/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/logs.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/coverage/term_cut.h"

/* gen_server2 reports its crash as this format, with the arguments [Name, Last, State, Reason]. */
#define SERVER_FORMAT "** Generic server ~p terminating"

/* An event that is stopped stays held until its process logs again or exits. */
#define MOST_HELD 1000

/* The places of a crash report that may have the state. Each is absent if the message lacks it. */
typedef struct {
    EtfTerm state;
    EtfTerm reasons[2]; /* these may have stack traces, where the state is a callback's argument */
} Places;

static bool is_server_format(EtfTerm format)
{
    EtfToken text;
    return etf_match(format, ETF_BYTE_LIST, &text) && text.count >= strlen(SERVER_FORMAT) &&
           memcmp(text.data.bytes, SERVER_FORMAT, strlen(SERVER_FORMAT)) == 0;
}

static Places places_in_format(EtfTerm format, EtfTerm list)
{
    EtfTerm arguments[3];
    if (!is_server_format(format) || etf_list_elements(list, arguments, 3) < 3)
        return (Places){ 0 };
    return (Places){ arguments[2], { { arguments[2].start, etf_alone(list).end } } };
}

/* `pair` is {report, Report} or {Format, Arguments}. */
static Places find_places(const EtfTerm *pair)
{
    if (!etf_is_atom(pair[0], "report"))
        return places_in_format(pair[0], pair[1]);
    EtfTerm format = etf_lookup(pair[1], "format"), arguments = etf_lookup(pair[1], "args");
    if (format.start && arguments.start)
        return places_in_format(format, arguments);
    if (!etf_lookup(pair[1], "label").start)
        return (Places){ 0 };
    return (Places){ .reasons = { etf_alone(etf_lookup(pair[1], "reason")),
                                  etf_alone(etf_lookup(pair[1], "report")) } };
}

static bool lies_in(EtfTerm term, EtfTerm span)
{
    return span.start && term.start >= span.start && term.start < span.end;
}

static bool leave_out_state(void *data, GByteArray *out, EtfTerm term)
{
    const Places *places = data;
    if (term.start == places->state.start) {
        etf_write_name(out, "$erltrace_left_out");
        return true;
    }
    TraceMfa mfa;
    EtfTerm frame[4];
    if ((!lies_in(term, places->reasons[0]) && !lies_in(term, places->reasons[1])) ||
        !trace_mfa_parse(&mfa, term) || !mfa.arguments.start || !etf_tuple(term, frame, 4) ||
        !etf_could_be(frame[3], 1u << ETF_LIST | 1u << ETF_NIL))
        return false;
    etf_write_term(out, (EtfTerm){ term.start, frame[2].start });
    etf_write_integer(out, mfa.arity);
    etf_write_term(out, etf_alone(frame[3]));
    return true;
}

/* A text with a cut is no longer chardata, so it becomes its start and three dots. */
static void write_start_of_text(GByteArray *out, EtfTerm chardata)
{
    g_autoptr(GString) text = g_string_new(NULL);
    EtfReader reader = etf_reader(chardata);
    bool is_at_cut = false;
    for (EtfToken token; !is_at_cut && etf_next(&reader, &token);) {
        EtfTerm term = { token.start, chardata.end };
        is_at_cut = trace_is_term_cut(term);
        if (is_at_cut && !etf_peek(trace_term_cut_start(term), &token))
            break;
        if (token.kind == ETF_BINARY)
            g_string_append_len(text, (const char *)token.data.bytes, token.count);
        for (uint32_t i = 0; token.kind == ETF_BYTE_LIST && i < token.count; i++)
            g_string_append_unichar(text, token.data.bytes[i]);
        if (token.kind == ETF_INTEGER && g_unichar_validate((gunichar)token.integer))
            g_string_append_unichar(text, (gunichar)token.integer);
    }
    /* The cut may fall inside a character. */
    const char *end;
    g_utf8_validate_len(text->str, text->len, &end);
    g_string_append(g_string_truncate(text, (size_t)(end - text->str)), "...");
    etf_write_binary(out, text->str, text->len);
}

/* Appends what is kept of logger's `msg`. */
static void trim(GByteArray *out, EtfTerm message)
{
    EtfTerm pair[2] = { 0 };
    message = etf_alone(message);
    bool is_pair = etf_tuple(message, pair, 2);
    if (is_pair && etf_is_atom(pair[0], "string") && term_holds(pair[1], TERM_CUT_MARK)) {
        etf_write_term(out, (EtfTerm){ message.start, pair[1].start });
        write_start_of_text(out, pair[1]);
        return;
    }
    Places places = is_pair ? find_places(pair) : (Places){ 0 };
    term_rewrite(out, message, leave_out_state, &places);
}

/* Elixir's filter stops these by default. They may be all that shows an untraced child's crash. */
static bool is_crash_report(EtfTerm message)
{
    EtfTerm pair[2], label[2];
    return etf_tuple(message, pair, 2) && etf_tuple(etf_lookup(pair[1], "label"), label, 2) &&
           etf_leads_with_one_of(label[0], (const char *[]){ "proc_lib", "supervisor", NULL }) &&
           !etf_is_atom(label[1], "progress");
}

void logs_clear(Logs *logs)
{
    g_clear_pointer(&logs->held[0], g_hash_table_unref);
    g_clear_pointer(&logs->held[1], g_hash_table_unref);
}

static void *key_of(const TraceEvent *event)
{
    return GSIZE_TO_POINTER(term_key(event->elements[ELEMENT_WHO]));
}

/* Takes out what is held for the event's process. NULL if nothing is. The caller frees it. */
static GByteArray *take_held(Logs *logs, const TraceEvent *event)
{
    void *terms = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(logs->held) && logs->held[i] && !terms; i++)
        g_hash_table_steal_extended(logs->held[i], key_of(event), NULL, &terms);
    return terms;
}

static void forget(Logs *logs, const TraceEvent *event)
{
    GByteArray *terms = take_held(logs, event);
    if (terms)
        g_byte_array_unref(terms);
}

static void hold(Logs *logs, const Hook *hook, const TraceEvent *event)
{
    forget(logs, event);
    if (!logs->held[0] || g_hash_table_size(logs->held[0]) >= MOST_HELD) {
        g_clear_pointer(&logs->held[1], g_hash_table_unref);
        logs->held[1] = logs->held[0];
        logs->held[0] = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
    }
    GByteArray *terms = g_byte_array_new();
    etf_write_term(terms, etf_alone(hook->parts[0]));
    trim(terms, hook->parts[1]);
    g_hash_table_insert(logs->held[0], key_of(event), terms);
}

static void release(Logs *logs, const TraceEvent *event, const EventSink *sink)
{
    g_autoptr(GByteArray) held = take_held(logs, event);
    if (!held)
        return;
    EtfTerm level = etf_alone(term_in(held)), message = { level.end, term_in(held).end };
    sink_add_event(sink, event, "log", (EtfTerm[]){ level, message }, 2);
}

/* The hook has no parts where it only says that the event has passed. */
void logs_add_record(Logs *logs, const Hook *hook, const TraceEvent *event, const EventSink *sink)
{
    if (event->kind == EVENT_EXIT)
        forget(logs, event);
    if (!etf_is_atom(hook->kind, "log"))
        return;
    if (hook->parts[1].start)
        hold(logs, hook, event);
    if (!hook->parts[1].start || is_crash_report(hook->parts[1]))
        release(logs, event, sink);
}

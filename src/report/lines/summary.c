/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/summary.h"

#include "etf/term.h"
#include "event/coverage/loss.h"
#include "event/exits/logged_place.h"
#include "event/exits/reason.h"
#include "event/facts.h"
#include "event/log.h"
#include "event/log_text.h"
#include "event/probe.h"
#include "event/spelling.h"
#include "event/start.h"
#include "event/telemetry.h"
#include "report/lines/reason_line.h"
#include "report/vitals/sample_line.h"
#include "syntax/escape.h"

#include <glib.h>

typedef struct {
    Text *text;
    const TraceEvent *event;
    const EtfStyle *style;
} Line;

static void add_element(const Line *line, const char *before, TraceElement element)
{
    if (line->event->elements[element].start) {
        text_add(line->text, before);
        etf_print(line->text, line->event->elements[element], line->style);
    }
}

static void add_arity(Text *text, const TraceMfa *mfa)
{
    text_add_char(text, '/');
    text_add_uint(text, mfa->arity);
}

static void add_mfa(const Line *line, const TraceMfa *mfa)
{
    text_add_char(line->text, ' ');
    etf_print_function(line->text, mfa->module, mfa->function, line->style);
    if (!mfa->arguments.start) {
        add_arity(line->text, mfa);
        return;
    }
    text_add_char(line->text, '(');
    etf_print_elements(line->text, mfa->arguments, line->style);
    text_add_char(line->text, ')');
}

static void add_function(const Line *line)
{
    TraceMfa mfa;
    EtfTerm term = line->event->elements[ELEMENT_MFA];
    if (trace_mfa_parse(&mfa, term))
        add_mfa(line, &mfa);
    else if (!etf_is(term, ETF_INTEGER)) /* 0 stands for "unknown" */
        add_element(line, " ", ELEMENT_MFA);
}

static void add_return(const Line *line)
{
    add_function(line);
    add_element(line, " → ", ELEMENT_RESULT);
}

static void add_exception(const Line *line)
{
    add_function(line);
    add_element(line, " ", ELEMENT_CLASS);
    text_add(line->text, line->style->syntax == &etf_erlang ? ":" : ", ");
    Text reason = etf_lesser_part(line->text, (size_t)2 * ERROR_SIZE, line->style);
    etf_print(&reason, line->event->elements[ELEMENT_REASON], line->style);
    text_join(line->text, &reason);
}

static void add_exit(const Line *line)
{
    text_add_char(line->text, ' ');
    trace_add_reason(line->text, line->event->elements[ELEMENT_REASON], line->style);
}

static void add_heap_size(void *data, EtfAtom key, const EtfToken *words)
{
    const Line *line = data;
    bool young = etf_atom_is(key, "heap_size");
    if (young || etf_atom_is(key, "old_heap_size")) {
        text_add(line->text, young ? " heap=" : " old=");
        text_add_int(line->text, words->integer);
    }
}

static void add_heap(const Line *line)
{
    Line copy = *line;
    trace_visit_heap(line->event->elements[ELEMENT_HEAP], add_heap_size, &copy);
}

static void add_name(const Line *line)
{
    add_element(line, " ", ELEMENT_NAME);
    add_element(line, " ", ELEMENT_DRIVER);
}

static void add_sequence(const Line *line)
{
    add_element(line, " label ", ELEMENT_LABEL);
    add_element(line, " serial ", ELEMENT_SERIAL);
    add_element(line, " ", ELEMENT_MESSAGE);
}

static void add_profile(const Line *line)
{
    add_element(line, " scheduler ", ELEMENT_SCHEDULER);
    add_element(line, " ", ELEMENT_STATE);
    add_function(line);
    add_element(line, ", active schedulers: ", ELEMENT_AMOUNT);
}

static void add_drop(const Line *line)
{
    text_add_char(line->text, ' ');
    text_add_uint(line->text, line->event->dropped);
    text_add(line->text, line->event->dropped == 1 ? " event lost" : " events lost");
}

static void add_lost(const Line *line)
{
    text_add_char(line->text, ' ');
    text_add(line->text, trace_lost_text(line->event));
}

static void add_lost_on(const Line *line)
{
    add_element(line, " ", ELEMENT_NODE);
    text_add(line->text, " only: see the next frame");
}

static void add_text_or_term(const Line *line, EtfTerm term)
{
    EtfToken text;
    if (etf_match(term, ETF_BINARY, &text))
        etf_add_escaped(line->text, etf_token_chars(&text, text.end));
    else
        etf_print(line->text, term, line->style);
}

static void add_notice(const Line *line)
{
    text_add_char(line->text, ' ');
    add_text_or_term(line, line->event->elements[ELEMENT_TEXT]);
}

static void add_probe(const Line *line)
{
    EtfTerm details[PROBE_MOST_DETAILS], pair[2];
    size_t count =
        etf_list_elements(line->event->elements[ELEMENT_DETAILS], details, G_N_ELEMENTS(details));
    text_add_char(line->text, ' ');
    trace_add_party(line->text, line->event->elements[ELEMENT_PROBE]);
    add_element(line, " ", ELEMENT_MESSAGE);
    /* The seq_trace token comes last, and is nearly always empty. */
    for (size_t i = 0;
         i < count && etf_tuple(details[i], pair, 2) && !etf_is_atom(pair[0], "label"); i++) {
        text_add_char(line->text, ' ');
        trace_add_party(line->text, pair[0]);
        text_add_char(line->text, '=');
        add_text_or_term(line, pair[1]);
    }
}

static void add_logged(const Line *line, const TraceLog *log)
{
    if (log->level) {
        text_add_char(line->text, ' ');
        text_add(line->text, trace_level_name(log->level));
    }
    text_add_char(line->text, ' ');
    EtfTerm error;
    TracePlace place;
    if (!trace_log_is_error(log)) {
        trace_add_log_text(line->text, log, line->style);
    } else if (trace_log_crash(log, &error, &place)) {
        trace_add_error_and_place(line->text, error, &place, line->style);
        text_add(line->text, ": ");
        Text words = etf_lesser_part(line->text, ERROR_SIZE, line->style);
        trace_add_log_text(&words, log, line->style);
        text_join(line->text, &words);
    } else {
        trace_add_logged_error(line->text, log, (size_t)2 * ERROR_SIZE, line->style);
    }
}

static void add_log(const Line *line)
{
    TraceLog log = trace_log_of_evidence(line->event->elements[ELEMENT_LEVEL],
                                         line->event->elements[ELEMENT_TEXT]);
    add_logged(line, &log);
}

/* What the child will run, and not the wrappers that it is started through. */
static void add_start(const Line *line)
{
    TraceStart start;
    if (!trace_start_parse(&start, line->event->elements[ELEMENT_MFA])) {
        add_function(line);
    } else if (start.fun.start) {
        text_add_char(line->text, ' ');
        etf_print(line->text, start.fun, line->style);
    } else if (start.init_argument.start) {
        text_add_char(line->text, ' ');
        etf_print_function(line->text, start.mfa.module, start.mfa.function, line->style);
        text_add_char(line->text, '(');
        etf_print(line->text, start.init_argument, line->style);
        text_add_char(line->text, ')');
    } else {
        add_mfa(line, &start.mfa);
    }
}

static void add_mailbox(const Line *line)
{
    add_element(line, " ", ELEMENT_AMOUNT);
    text_add(line->text, " waiting");
}

static void add_stack(const Line *line)
{
    TracePlace place;
    if (trace_stack_place(etf_lookup(line->event->elements[ELEMENT_DETAILS], "stack"), &place)) {
        text_add(line->text, " in ");
        trace_add_place(line->text, &place, line->style);
    }
}

static void add_fact(const Line *line, const char *before, const char *key)
{
    EtfTerm value = etf_lookup(line->event->elements[ELEMENT_DETAILS], key);
    if (value.start) {
        text_add(line->text, before);
        etf_print(line->text, value, line->style);
    }
}

static void add_process(const Line *line)
{
    TraceFacts facts = trace_facts_parse(line->event->elements[ELEMENT_DETAILS]);
    TraceStart start;
    if (trace_start_parse(&start, facts.running) ||
        (trace_start_parse_initial_call(&start, facts.initial_call) &&
         !trace_start_is_hidden(&start))) {
        text_add_char(line->text, ' ');
        etf_print_function(line->text, start.mfa.module, start.mfa.function, line->style);
        add_arity(line->text, &start.mfa);
    }
    add_fact(line, " owned by ", "owner");
    add_fact(line, " in ", "application");
    add_fact(line, ", child of ", "supervisor");
    add_fact(line, " as ", "child_id");
    add_fact(line, ", started by ", "parent");
    add_fact(line, ", waiting: ", "queue_length");
}

static void add_recording(const Line *line)
{
    add_element(line, " ", ELEMENT_NODE);
    add_fact(line, " on OTP ", "release");
    add_fact(line, ": ", "events");
    add_fact(line, ", without ", "left_out");
}

static void add_stop(const Line *line)
{
    add_element(line, " recording ", ELEMENT_NODE);
}

static void add_pause(const Line *line)
{
    text_add_char(line->text, ' ');
    text_add(line->text, trace_pause_text(line->event));
    add_element(line, " on ", ELEMENT_NODE);
}

static void add_data(const Line *line)
{
    add_element(line, " ", ELEMENT_DATA);
}

static void add_postponed(const Line *line)
{
    add_element(line, " events, in the state ", ELEMENT_STATE);
}

static void add_state(const Line *line)
{
    EtfTerm name = etf_lookup(line->event->elements[ELEMENT_DETAILS], "name");
    add_fact(line, " ", "name");
    add_element(line, name.start ? ", " : " ", ELEMENT_STATE);
}

static void add_caller(const Line *line)
{
    EtfTerm result = line->event->elements[ELEMENT_MATCH_RESULT];
    TracePlace caller;
    if (trace_purged_module(result).start) {
        text_add(line->text, " to purge ");
        etf_print(line->text, trace_purged_module(result), line->style);
    } else if (trace_place_parse(&caller, result)) {
        text_add(line->text, " from ");
        trace_add_place(line->text, &caller, line->style);
    }
}

static void add_signal(const Line *line)
{
    Text reason = text_part(line->text, line->text->room / 2);
    add_exit(&(Line){ &reason, line->event, line->style });
    text_join(line->text, &reason);
    add_caller(line);
}

static void add_table(const Line *line)
{
    add_element(line, " ", ELEMENT_TABLE);
    add_caller(line);
}

static void add_details(const Line *line)
{
    add_element(line, " ", ELEMENT_DETAILS);
}

static void add_telemetry(const Line *line)
{
    text_add_char(line->text, ' ');
    trace_add_telemetry(line->text, line->event->elements[ELEMENT_NAME],
                        line->event->elements[ELEMENT_DETAILS], line->style);
}

static void add_term(const Line *line)
{
    text_add_char(line->text, ' ');
    etf_print(line->text, line->event->term, line->style);
}

static void add_message(const Line *line, const TraceMessage *message)
{
    static const char *const verbs[MESSAGE_KIND_COUNT] = {
        [MESSAGE_CALL] = "CALL",       [MESSAGE_SYSTEM] = "SYSTEM",     [MESSAGE_IO] = "IO",
        [MESSAGE_REQUEST] = "REQUEST", [MESSAGE_TASK] = "TASK",         [MESSAGE_CAST] = "CAST",
        [MESSAGE_REPLY] = "REPLY",     [MESSAGE_IO_REPLY] = "IO REPLY", [MESSAGE_ANSWER] = "REPLY",
        [MESSAGE_DOWN] = "DOWN",       [MESSAGE_EXIT] = "EXIT SIGNAL",
    };
    TraceLog log;
    bool is_log = trace_log_of_message(&log, message);
    const char *verb = is_log ? "LOG" : verbs[message->kind];
    /* Both ends of a message have a line, and must not look like two messages. */
    bool is_send = trace_is_send(line->event->kind);
    if (!verb || !is_send)
        text_add(line->text, line->event->shape->verb);
    if (verb && !is_send)
        text_add_char(line->text, ' ');
    if (verb)
        text_add(line->text, verb);
    if (is_log) {
        add_logged(line, &log);
        return;
    }
    text_add_char(line->text, ' ');
    if (message->kind == MESSAGE_DOWN || message->kind == MESSAGE_EXIT) {
        etf_print(line->text, message->process, line->style);
        text_add_char(line->text, ' ');
        trace_add_reason(line->text, message->body, line->style);
    } else {
        etf_print(line->text, message->body, line->style);
    }
}

void trace_add_summary(Text *text, const TraceEvent *event, const TraceMessage *message,
                       const EtfStyle *style)
{
    static void (*const details[EVENT_KIND_COUNT])(const Line *) = {
        [EVENT_NONE] = add_term,
        [EVENT_UNKNOWN] = add_term,
        [EVENT_CALL] = add_function,
        [EVENT_RETURN] = add_return,
        [EVENT_EXCEPTION] = add_exception,
        [EVENT_RETURN_TO] = add_function,
        [EVENT_SPAWN] = add_start,
        [EVENT_SPAWNED] = add_start,
        [EVENT_EXIT] = add_exit,
        [EVENT_REGISTER] = add_name,
        [EVENT_UNREGISTER] = add_name,
        [EVENT_IN] = add_function,
        [EVENT_OUT] = add_function,
        [EVENT_GC_START] = add_heap,
        [EVENT_GC_END] = add_heap,
        [EVENT_GC_LIMIT] = add_heap,
        [EVENT_OPEN] = add_name,
        [EVENT_CLOSED] = add_exit,
        [EVENT_SEQ_SEND] = add_sequence,
        [EVENT_SEQ_RECEIVE] = add_sequence,
        [EVENT_SEQ_PRINT] = add_sequence,
        [EVENT_PROFILE] = add_profile,
        [EVENT_DROP] = add_drop,
        [EVENT_NAME] = add_name,
        [EVENT_NOTICE] = add_notice,
        [EVENT_PROBE] = add_probe,
        [EVENT_LOST] = add_lost,
        [EVENT_LOST_ON] = add_lost_on,
        [EVENT_LOG] = add_log,
        [EVENT_TELEMETRY] = add_telemetry,
        [EVENT_WROTE] = add_data,
        [EVENT_READ] = add_data,
        [EVENT_SOCKET] = add_details,
        [EVENT_ALARM] = add_details,
        [EVENT_POSTPONED] = add_postponed,
        [EVENT_STATE] = add_state,
        [EVENT_SIGNAL] = add_signal,
        [EVENT_TABLE_NEW] = add_table,
        [EVENT_TABLE_END] = add_table,
        [EVENT_MAILBOX] = add_mailbox,
        [EVENT_WAITING] = add_stack,
        [EVENT_STACK] = add_stack,
        [EVENT_PROCESS] = add_process,
        [EVENT_RECORDING] = add_recording,
        [EVENT_STOPPED] = add_stop,
        [EVENT_PAUSED] = add_pause,
        [EVENT_RESUMED] = add_stop,
    };
    Line line = { text, event, style };
    if (trace_is_message(event->kind) || event->kind == EVENT_TOOK) {
        add_message(&line, message);
        return;
    }
    text_add(text, event->shape->verb);
    if (trace_is_sample(event->kind))
        trace_add_sample(text, event, style);
    else if (details[event->kind])
        details[event->kind](&line);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "epan/event_fields.h"

#include "epan/erlterm.h"
#include "etf/term.h"
#include "event/callers.h"
#include "event/log.h"
#include "event/probe.h"
#include "event/spelling.h"
#include "event/telemetry.h"
#include "syntax/escape.h"
#include "syntax/print.h"

#define MOST_CALLERS 64

static struct {
    int op, length, tag, event_type, clock, message, message_tag;
    int module, function, arity, mfa, args, result, reason, class, match_result, driver, state,
        probe, queue_length;
    int scheduler, dropped, seq_label, seq_kind, seq_previous, seq_serial;
    int caller, caller_stack, log_level, log_text, telemetry;
} hf;
static FieldGroup group;

/* clang-format off */
#define HEAP_KEYS(X)                                                                               \
    X(heap_size)                                                                                   \
    X(heap_block_size)                                                                             \
    X(old_heap_size)                                                                               \
    X(old_heap_block_size)                                                                         \
    X(stack_size)                                                                                  \
    X(recent_size) X(mbuf_size) X(bin_vheap_size) X(bin_vheap_block_size) X(bin_old_vheap_size)    \
        X(bin_old_vheap_block_size) X(wordsize)

/* clang-format on */
#define HEAP_ENUMERATOR(key) HEAP_##key,
#define HEAP_NAME(key) #key,
#define HEAP_FIELD(key)                                                                            \
    NUMBER_FIELD(heap_fields[HEAP_##key], "erltrace.gc." #key, #key, FT_UINT64,                    \
                 "The " #key " that a garbage collection reports, in words"),
enum {
    HEAP_KEYS(HEAP_ENUMERATOR) HEAP_KEY_COUNT
};
static int heap_fields[HEAP_KEY_COUNT];

void event_fields_register(int protocol)
{
    static const value_string ops[] = {
        { TRACE_OP_TERM, "Term" },
        { TRACE_OP_DROP, "Drop count" },
        { TRACE_OP_DAMAGE, "Damage" },
        { 0, NULL },
    };
    /* clang-format off */
    static hf_register_info heading[] = {
        STRING_FIELD(hf.tag, "erltrace.tag", "Event", "The event as Erlang names it: send, receive, call, exit; also seq_trace, profile, drop, lost, lost_on, lost_until, name, notice, probe, and the recorder's recording, stopped, process, took, log, telemetry, mailbox, waiting, stack, alarm, wrote, read, socket, postponed, vitals, usage, table, busy, still, lock and stall"),
        STRING_FIELD(hf.event_type, "erltrace.event_type", "Event type", "The event as Erlang names it: another name for erltrace.tag, for filters written for the Lua plugin"),
        STRING_FIELD(hf.mfa, "erltrace.mfa", "Function", "The function that the event is about, as module:function/arity"),
        STRING_FIELD(hf.telemetry, "erltrace.telemetry", "Telemetry event", "The name of an event of the telemetry library, with dots between its atoms: phoenix.endpoint.stop"),
    };
    static hf_register_info fields[] = {
        FIELD_WITH(hf.op, "erltrace.op", "Record kind", FT_UINT8, BASE_DEC, VALS(ops), "The record's first byte; 255 marks damage"),
        NUMBER_FIELD(hf.length, "erltrace.length", "Record length", FT_UINT32, "The stated length of the term"),
        STRING_FIELD(hf.clock, "erltrace.clock", "Clock", "The clock of the event's time stamp: wall, cpu, monotonic or none"),
        STRING_FIELD(hf.message, "erltrace.message", "Message", "The message as term text"),
        STRING_FIELD(hf.message_tag, "erltrace.message.tag", "Message tag", "The atom that the message is or starts with"),
        STRING_FIELD(hf.module, "erltrace.module", "Module", "The module of the function that the event is about"),
        STRING_FIELD(hf.function, "erltrace.function", "Function name", "The name of the function that the event is about, without its module and arity"),
        NUMBER_FIELD(hf.arity, "erltrace.arity", "Arity", FT_UINT32, "The number of arguments of the function that the event is about"),
        STRING_FIELD(hf.args, "erltrace.args", "Arguments", "The arguments of a call or a spawn, as term text"),
        STRING_FIELD(hf.result, "erltrace.result", "Result", "The return value as term text"),
        STRING_FIELD(hf.class, "erltrace.class", "Class", "An exception's class: error, exit or throw"),
        STRING_FIELD(hf.reason, "erltrace.reason", "Reason", "Why a process exited or is signalled to, a port closed, a function raised or a record was lost, as term text"),
        STRING_FIELD(hf.match_result, "erltrace.match_result", "Match result", "What a match specification added with {message, Term}, as term text"),
        STRING_FIELD(hf.caller, "erltrace.caller", "Caller", "The function that made a call, as m:f/a with file and line if given, from a match specification's caller, stack trace or process dump"),
        STRING_FIELD(hf.caller_stack, "erltrace.caller.stack", "Called from", "Each function of a stack trace or process dump that a match specification added, innermost first, at most 64"),
        STRING_FIELD(hf.log_level, "erltrace.log.level", "Log level", "A log line's level as logger names it, from debug to emergency: on a log event, and on a message to a log handler"),
        STRING_FIELD(hf.log_text, "erltrace.log.text", "Logged", "What was logged, as one line"),
        STRING_FIELD(hf.driver, "erltrace.driver", "Driver", "The driver of a port that was opened"),
        STRING_FIELD(hf.state, "erltrace.state", "State", "active or inactive, in a profile record; the state in which a gen_statem has postponed events"),
        STRING_FIELD(hf.probe, "erltrace.probe", "Probe", "The probe's name, such as message-send"),
        NUMBER_FIELD(hf.queue_length, "erltrace.queue_length", "Queue length", FT_UINT32, "The messages in the mailbox, from a sample or a snapshot; from a probe, this one included"),
        NUMBER_FIELD(hf.scheduler, "erltrace.scheduler", "Scheduler", FT_UINT32, "The scheduler's id; 0 for a dirty one"),
        NUMBER_FIELD(hf.dropped, "erltrace.dropped", "Events lost", FT_UINT64, "How many events the trace port discarded here"),
        STRING_FIELD(hf.seq_label, "erltrace.seq.label", "Sequence label", "The seq_trace label as term text"),
        STRING_FIELD(hf.seq_kind, "erltrace.seq.kind", "Sequence event", "The kind of a seq_trace event: send, receive or print"),
        NUMBER_FIELD(hf.seq_previous, "erltrace.seq.previous", "Previous serial", FT_UINT64, "The seq_trace serial of the last message that the sender received"),
        NUMBER_FIELD(hf.seq_serial, "erltrace.seq.serial", "Serial", FT_UINT64, "The seq_trace serial of this message"),
        HEAP_KEYS(HEAP_FIELD)
    };
    /* clang-format on */
    proto_register_field_array(protocol, heading, G_N_ELEMENTS(heading));
    group = register_fields(protocol, fields, G_N_ELEMENTS(fields));
}

static void add_count(const TermOut *out, int field, EtfTerm term)
{
    EtfToken token;
    if (!etf_match(term, ETF_INTEGER, &token) || token.integer < 0 || !is_wanted(out->tree, field))
        return;
    int offset = term_offset(out->source, token.start), length = (int)(token.end - token.start);
    hide(proto_registrar_get_ftype(field) == FT_UINT64
             ? proto_tree_add_uint64(out->tree, field, out->source->tvb, offset, length,
                                     (uint64_t)token.integer)
             : proto_tree_add_uint(out->tree, field, out->source->tvb, offset, length,
                                   (uint32_t)token.integer));
}

static void spell_term(Text *text, EtfTerm term)
{
    etf_print(text, term, &etf_plain_style);
}

/* LTTng gives a message as the VM has printed it. */
static void spell_logged_text(Text *text, EtfTerm binary)
{
    EtfToken token;
    if (etf_match(binary, ETF_BINARY, &token))
        etf_add_escaped(text, etf_token_chars(&token, token.end));
}

static void spell_arguments(Text *text, EtfTerm list)
{
    text_add_char(text, '[');
    etf_print_elements(text, list, &etf_plain_style);
    text_add_char(text, ']');
}

static void label_function(proto_item *item, const TraceMfa *mfa)
{
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    TEXT_ON_STACK(name, LABEL_SIZE - sizeof "Function: /255");
    etf_print_function(&name, mfa->module, mfa->function, &style);
    proto_item_set_text(item, "Function: %s/%u", text_string(&name), mfa->arity);
}

/* A spawn's function is most often a wrapper, so the term's row with its arguments must do. */
static void add_function(const TermOut *out, const TraceEvent *event)
{
    EtfTerm term = event->elements[ELEMENT_MFA];
    TraceMfa mfa;
    if (!term.start || !is_wanted(out->tree, hf.mfa) || !trace_mfa_parse(&mfa, term))
        return;
    TEXT_ON_STACK(value, FIELD_TEXT_SIZE);
    trace_add_mfa(&value, &mfa);
    proto_item *item = add_text_field(out->tree, hf.mfa, out->source, term, &value);
    hide_if(mfa.arguments.start && event->kind != EVENT_CALL, item);
    if (is_shown(item))
        label_function(item, &mfa);
}

static void add_function_parts(const TermOut *out, EtfTerm term)
{
    TraceMfa mfa;
    if (!trace_mfa_parse(&mfa, term))
        return;
    hide(add_atom_field(out, hf.module, mfa.module));
    hide(add_atom_field(out, hf.function, mfa.function));
    hide(proto_tree_add_uint(out->tree, hf.arity, out->source->tvb,
                             term_offset(out->source, term.start), (int)etf_size(term), mfa.arity));
    hide(add_spelled(out, hf.args, mfa.arguments, spell_arguments));
}

proto_item *event_fields_add_place(const TermOut *out, int field, EtfTerm span,
                                   const TracePlace *place)
{
    EtfStyle style = erlterm_style((EtfAtom){ 0 });
    TEXT_ON_STACK(value, FIELD_TEXT_SIZE);
    trace_add_place(&value, place, NULL);
    proto_item *item = add_labelled(out, field, span, &value);
    if (is_shown(item) && style.syntax == &etf_elixir) {
        TEXT_ON_STACK(label, LABEL_SIZE);
        trace_add_place(&label, place, &style);
        label_string(item, text_string(&label));
    }
    return item;
}

static void add_callers(const TermOut *out, const TraceEvent *event)
{
    if (!is_wanted(out->tree, hf.caller) && !is_wanted(out->tree, hf.caller_stack))
        return;
    EtfTerm result = event->elements[ELEMENT_MATCH_RESULT];
    TraceCallers callers = trace_callers(event);
    TracePlace place;
    for (int shown = 0; shown < MOST_CALLERS && trace_next_caller(&callers, &place); shown++) {
        if (shown == 0)
            event_fields_add_place(out, hf.caller, result, &place);
        if (!etf_is(result, ETF_TUPLE))
            hide_if(shown == 0, event_fields_add_place(out, hf.caller_stack, result, &place));
    }
}

static void add_log(const TermOut *out, const ReportFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    TraceLog log;
    if ((!is_wanted(out->tree, hf.log_level) && !is_wanted(out->tree, hf.log_text)) ||
        !trace_log_of_event(&log, event, &frame->message))
        return;
    bool is_event = event->kind == EVENT_LOG;
    EtfTerm logged = event->elements[is_event ? ELEMENT_TEXT : ELEMENT_MESSAGE];
    hide_if(is_event, add_generated_string(out->tree, hf.log_level, out->source->tvb,
                                           trace_level_name(log.level)));
    if (is_wanted(out->tree, hf.log_text)) {
        TEXT_ON_STACK(text, FIELD_TEXT_SIZE);
        trace_add_log_text(&text, &log, &etf_plain_style);
        EtfToken string;
        bool is_plain = is_event && !log.arguments.start && etf_peek(log.format, &string) &&
                        etf_text_kind(&string, log.format.end, LABEL_SIZE) != ETF_NOT_TEXT;
        proto_item *item = add_labelled(out, hf.log_text, logged, &text);
        hide_if(is_plain, item);
        if (is_shown(item)) {
            EtfStyle style = erlterm_style((EtfAtom){ 0 });
            TEXT_ON_STACK(label, LABEL_SIZE);
            trace_add_log_text(&label, &log, &style);
            label_string(item, text_string(&label));
        }
    }
}

static void add_mailbox_length(const TermOut *out, const TraceEvent *event)
{
    if (event->kind == EVENT_MAILBOX) {
        add_count(out, hf.queue_length, event->elements[ELEMENT_AMOUNT]);
    } else if (event->kind == EVENT_PROCESS || trace_is_sample(event->kind)) {
        add_count(out, hf.queue_length,
                  etf_lookup(event->elements[ELEMENT_DETAILS], "queue_length"));
    }
}

static void add_heap_entry(void *data, EtfAtom key, const EtfToken *words)
{
    static const char *const names[] = { HEAP_KEYS(HEAP_NAME) };
    for (size_t i = 0; i < HEAP_KEY_COUNT; i++) {
        if (etf_atom_is(key, names[i]))
            add_count(data, heap_fields[i], (EtfTerm){ words->start, words->end });
    }
}

static void add_sequence(const TermOut *out, const TraceEvent *event)
{
    EtfTerm serials[2];
    hide(add_spelled(out, hf.seq_label, event->elements[ELEMENT_LABEL], spell_term));
    if (!etf_tuple(event->elements[ELEMENT_SERIAL], serials, 2))
        return;
    hide(proto_tree_add_string(out->tree, hf.seq_kind, out->source->tvb, 0, 0,
                               (const char *)event->shape->tag.bytes));
    add_count(out, hf.seq_previous, serials[0]);
    add_count(out, hf.seq_serial, serials[1]);
}

void event_fields_add_heading(const EventFrame *frame, proto_tree *tree)
{
    const TraceEvent *event = &frame->report.record.event;
    TermOut out = { tree, &frame->source };
    if (event->term.start) {
        add_atom_field(&out, hf.tag, event->tag);
        hide(add_atom_field(&out, hf.event_type, event->tag));
        add_function(&out, event);
        if (event->kind == EVENT_TELEMETRY)
            add_spelled(&out, hf.telemetry, event->elements[ELEMENT_NAME],
                        trace_add_telemetry_name);
    } else if (event->kind == EVENT_DROP) {
        proto_tree_add_string(tree, hf.tag, frame->tvb, 0, 1, "drop");
        hide(proto_tree_add_string(tree, hf.event_type, frame->tvb, 0, 1, "drop"));
        proto_tree_add_uint64(tree, hf.dropped, frame->tvb, 1, 4, event->dropped);
    }
}

/* A reader needs the framing only where the record is faulty. */
static void add_framing(const EventFrame *frame, const TermOut *out)
{
    const TraceEvent *event = &frame->report.record.event;
    EtfTerm stamp = event->elements[ELEMENT_TIME];
    unsigned size = tvb_captured_length(frame->tvb);
    bool is_sound = trace_record_is_sound(&frame->report.record);
    if (is_wanted(out->tree, hf.clock) && (event->time.clock != CLOCK_NONE || is_sound))
        hide(proto_tree_add_string(out->tree, hf.clock, out->source->tvb,
                                   term_offset(out->source, stamp.start), (int)etf_size(stamp),
                                   trace_clock_name(event->time.clock)));
    if (size > 0 && is_wanted(out->tree, hf.op))
        hide_if(is_sound, proto_tree_add_item(out->tree, hf.op, frame->tvb, 0, 1, ENC_NA));
    if (size >= TRACE_HEADER_SIZE && frame->report.record.op == TRACE_OP_TERM &&
        is_wanted(out->tree, hf.length))
        hide_if(is_sound,
                proto_tree_add_item(out->tree, hf.length, frame->tvb, 1, 4, ENC_BIG_ENDIAN));
}

void event_fields_add(const EventFrame *frame, proto_tree *tree)
{
    static const struct {
        TraceElement element;
        const int *field;
        TermSpeller *spell;
    } texts[] = {
        { ELEMENT_MESSAGE, &hf.message, spell_term },
        { ELEMENT_RESULT, &hf.result, spell_term },
        { ELEMENT_CLASS, &hf.class, spell_term },
        { ELEMENT_REASON, &hf.reason, spell_term },
        { ELEMENT_MATCH_RESULT, &hf.match_result, spell_term },
        { ELEMENT_DRIVER, &hf.driver, trace_add_party },
        { ELEMENT_PROBE, &hf.probe, trace_add_party },
    };
    const TraceEvent *event = &frame->report.record.event;
    const EtfTerm *elements = event->elements;
    TermOut out = { tree, &frame->source };
    EtfAtom tag;
    if (!is_group_wanted(tree, group))
        return;

    add_function_parts(&out, elements[ELEMENT_MFA]);
    if (etf_leading_atom(elements[ELEMENT_MESSAGE], &tag))
        hide(add_atom_field(&out, hf.message_tag, tag));
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        hide(add_spelled(&out, *texts[i].field, elements[texts[i].element], texts[i].spell));
    if (event->kind != EVENT_STATE)
        hide(add_spelled(&out, hf.state, elements[ELEMENT_STATE], trace_add_party));
    if (elements[ELEMENT_MATCH_RESULT].start)
        add_callers(&out, event);
    add_log(&out, &frame->report);
    add_mailbox_length(&out, event);
    trace_visit_heap(elements[ELEMENT_HEAP], add_heap_entry, &out);
    add_sequence(&out, event);
    if (event->kind == EVENT_PROBE) {
        add_count(&out, hf.queue_length, trace_probe_detail(event, "queue_length"));
        hide(
            add_spelled(&out, hf.message, trace_probe_detail(event, "message"), spell_logged_text));
    }
    add_count(&out, hf.scheduler, elements[ELEMENT_SCHEDULER]);
    if (event->kind == EVENT_DROP)
        add_count(&out, hf.dropped, elements[ELEMENT_AMOUNT]);
    add_framing(frame, &out);
}

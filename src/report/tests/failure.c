/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/tests/failure.h"

#include "event/exits/reason.h"
#include "event/log_text.h"
#include "report/lines/reason_line.h"
#include "syntax/elixir_quoted.h"
#include "syntax/escape.h"

/* On one line, each part is cut here, so that the later ones stay in sight. */
#define PART_SIZE 90

typedef struct {
    TestReport report;

    /* Of an assertion: an %ExUnit.AssertionError{}, or the list in an error of assert.hrl. */
    EtfTerm facts;
    EtfTerm macro; /* of the latter */
} Failure;

static Failure failure_in(const ReportFrame *frame)
{
    Failure failure = { 0 };
    EtfTerm pair[2];
    if (!trace_test_report_parse(&failure.report, frame->record.event.elements[ELEMENT_MESSAGE]))
        return (Failure){ 0 };
    EtfTerm error = failure.report.error;
    if (etf_is_atom(etf_lookup(error, "__struct__"), "Elixir.ExUnit.AssertionError")) {
        failure.facts = error;
    } else if (etf_tuple(error, pair, 2) && etf_lookup(pair[1], "expression").start) {
        failure.macro = pair[0];
        failure.facts = pair[1];
    }
    return failure;
}

typedef void AddPart(Text *text, const Failure *failure, EtfTerm value, const EtfStyle *style);

static void add_error(Text *text, const Failure *failure, EtfTerm message, const EtfStyle *style)
{
    if (failure->macro.start)
        trace_add_chardata(text, failure->macro);
    else if (message.start)
        trace_add_chardata(text, message);
    else if (failure->report.error.start)
        trace_add_reason(text, failure->report.error, style);
}

static void add_term(Text *text, const Failure *failure G_GNUC_UNUSED, EtfTerm value,
                     const EtfStyle *style)
{
    if (value.start)
        etf_print(text, value, style);
}

static void add_source(Text *text, const Failure *failure G_GNUC_UNUSED, EtfTerm value,
                       const EtfStyle *style G_GNUC_UNUSED)
{
    if (value.start)
        trace_add_chardata(text, value);
}

/* A doctest has its code as a text. */
static void add_code(Text *text, const Failure *failure, EtfTerm value, const EtfStyle *style)
{
    if (etf_is(value, ETF_TUPLE))
        etf_print_quoted(text, value);
    else
        add_source(text, failure, value, style);
}

/* The context is an operator if the left side is a value, and a tuple if it is a pattern. */
static void add_left(Text *text, const Failure *failure, EtfTerm value, const EtfStyle *style)
{
    if (value.start && etf_is(etf_lookup(failure->facts, "context"), ETF_TUPLE))
        etf_print_quoted(text, value);
    else
        add_term(text, failure, value, style);
}

/* {mailbox, Pins, Messages} */
static void add_mailbox(Text *text, const Failure *failure G_GNUC_UNUSED, EtfTerm context,
                        const EtfStyle *style)
{
    EtfTerm parts[3];
    if (etf_tuple(context, parts, 3) && etf_is_atom(parts[0], "mailbox"))
        etf_print_arguments(text, parts[2], style);
}

static void add_place(Text *text, const Failure *failure, EtfTerm value G_GNUC_UNUSED,
                      const EtfStyle *style)
{
    TracePlace place;
    EtfTerm innermost;
    if (!trace_stack_place(failure->report.stack, &place))
        return;
    /* A test that ends in a tail call has left the stack, and only its framework is below it. */
    TEXT_ON_STACK(module, ETF_NAME_SIZE);
    etf_add_name(&module, place.function.module);
    if (trace_is_of_test_framework(text_string(&module)) &&
        etf_list_elements(failure->report.stack, &innermost, 1))
        trace_place_parse(&place, innermost);
    trace_add_place(text, &place, style);
}

static const struct {
    const char *label; /* also the kind of its row */
    const char *key;   /* in the facts of an assertion */
    AddPart *add;
    bool is_brief; /* it is told on one line too */
} parts[] = {
    { "error", "message", add_error, true },
    { "code", "expr", add_code, false },
    { "code", "expression", add_source, false },
    { "left", "left", add_left, true },
    { "right", "right", add_term, true },
    { "mailbox", "context", add_mailbox, false },
    { "expected", "expected", add_term, true },
    { "pattern", "pattern", add_source, true },
    { "value", "value", add_term, true },
    { "value", "not_boolean", add_term, true },
    { "value", "unexpected_success", add_term, true },
    { "raised", "unexpected_exception", add_term, true },
    { "comment", "comment", add_term, false },
    { "at", "", add_place, true },
};

static void add_part(Text *text, const Failure *failure, const EtfStyle *style, uint32_t part)
{
    EtfTerm value = etf_lookup(failure->facts, parts[part].key);
    if (etf_is_atom(value, "ex_unit_no_meaningful_value"))
        value = (EtfTerm){ 0 };
    parts[part].add(text, failure, value, style);
}

static void quote_part(Text *text, const ReportFrame *frame, const EtfStyle *style, uint32_t part)
{
    Failure failure = failure_in(frame);
    add_part(text, &failure, style, part);
}

const char *report_frame_test(const ReportFrame *frame)
{
    TestId id = analysis_test(frame->analysis, frame->number, frame->complete).test;
    return tests_at(analysis_tests(frame->analysis), id)->name;
}

void report_add_failure(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    Failure failure = failure_in(frame);
    for (uint32_t part = 0; part < G_N_ELEMENTS(parts); part++) {
        TEXT_ON_STACK(words, 2 * PART_SIZE);
        bool is_outer = part == 0 || part + 1 == G_N_ELEMENTS(parts);
        Text cut = text_part(&words, is_outer ? 2 * PART_SIZE : PART_SIZE);
        if (parts[part].is_brief)
            add_part(&cut, &failure, style, part);
        if (part > 0 && cut.length > 0) {
            text_add(text, ", ");
            text_add(text, parts[part].label);
            text_add_char(text, ' ');
        }
        text_add(text, text_string(&cut));
    }
}

void write_failure(const Writer *writer, FrameNumber frame)
{
    for (uint32_t part = 0; part < G_N_ELEMENTS(parts); part++) {
        OutlineRow *row = outline_add(writer->outline, DEPTH_DETAIL, parts[part].label, frame, "%s",
                                      parts[part].label);
        row->quoter = quote_part;
        row->part = part;
    }
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/callers.h"

#include "event/spelling.h"
#include "syntax/escape.h"

#include <glib.h>

bool trace_place_parse(TracePlace *place, EtfTerm term)
{
    EtfTerm parts[4], file_and_line[2];
    *place = (TracePlace){ 0 };
    if (!trace_mfa_parse(&place->function, term))
        return false;
    if (!etf_tuple(term, parts, 4))
        return true;
    bool is_pair = etf_tuple(parts[3], file_and_line, 2);
    place->file = is_pair ? file_and_line[0] : etf_lookup(parts[3], "file");
    place->line = is_pair ? file_and_line[1] : etf_lookup(parts[3], "line");
    return true;
}

static void add_function(Text *text, const TraceMfa *mfa, const EtfStyle *style)
{
    if (style->syntax == &etf_elixir &&
        etf_print_anonymous(text, mfa->module, mfa->function, mfa->arity))
        return;
    etf_print_function(text, mfa->module, mfa->function, style);
    text_add_char(text, '/');
    text_add_uint(text, mfa->arity);
}

void trace_add_place(Text *text, const TracePlace *place, const EtfStyle *style)
{
    EtfToken file, line;
    if (style)
        add_function(text, &place->function, style);
    else
        trace_add_mfa(text, &place->function);
    if (!etf_peek(place->file, &file) || !etf_match(place->line, ETF_INTEGER, &line) ||
        (file.kind != ETF_BYTE_LIST && file.kind != ETF_LIST && file.kind != ETF_BINARY))
        return;
    text_add(text, " (");
    etf_add_escaped(text, etf_token_chars(&file, place->file.end));
    text_add_char(text, ':');
    text_add_int(text, line.integer);
    text_add_char(text, ')');
}

EtfTerm trace_purged_module(EtfTerm caller)
{
    EtfTerm pair[2];
    return etf_tuple(caller, pair, 2) && etf_is_atom(pair[0], "purge") ? pair[1] : (EtfTerm){ 0 };
}

/* A process dump is text. The functions below each take something from the front of a span of it,
 * or return false and leave the span as it is. */

static bool take(EtfTerm *span, const char *expected)
{
    size_t size = strlen(expected);
    if (etf_size(*span) < size || memcmp(span->start, expected, size) != 0)
        return false;
    span->start += size;
    return true;
}

/* Also passes over the `stop`. */
static bool take_until(EtfTerm *span, char stop, EtfTerm *taken)
{
    const uint8_t *at = etf_size(*span) > 0 ? memchr(span->start, stop, etf_size(*span)) : NULL;
    if (!at)
        return false;
    *taken = (EtfTerm){ span->start, at };
    span->start = at + 1;
    return true;
}

static bool take_atom(EtfTerm *span, const char *stop, EtfAtom *atom)
{
    EtfTerm name;
    bool is_read = take(span, "'") ? take_until(span, '\'', &name) && take(span, stop)
                                   : take_until(span, *stop, &name);
    if (is_read)
        *atom = (EtfAtom){ name.start, (uint32_t)etf_size(name), false };
    return is_read;
}

/* "0x7f9e Return addr 0x7f02 (shop:total/1 + 76)". Up to OTP 22 the innermost is "CP: 0x7f02 (…".
 */
static bool parse_dump_line(TracePlace *place, EtfTerm line)
{
    EtfTerm skipped;
    bool is_frame = take(&line, "CP: ") || (take(&line, "0x") && take_until(&line, ' ', &skipped) &&
                                            take(&line, "Return addr "));
    TraceMfa mfa = { 0 };
    if (!is_frame || !take_until(&line, '(', &skipped) || !take_atom(&line, ":", &mfa.module) ||
        !take_atom(&line, "/", &mfa.function))
        return false;
    for (; line.start < line.end && g_ascii_isdigit(*line.start) && mfa.arity <= UINT8_MAX;
         line.start++)
        mfa.arity = 10 * mfa.arity + (uint32_t)g_ascii_digit_value((char)*line.start);
    *place = (TracePlace){ .function = mfa };
    return true;
}

TraceCallers trace_callers(const TraceEvent *event)
{
    EtfTerm result = event->elements[ELEMENT_MATCH_RESULT];
    EtfToken binary;
    bool is_call =
        event->kind == EVENT_CALL || event->kind == EVENT_SIGNAL || event->kind == EVENT_TABLE_END;
    if (!is_call || !result.start)
        return (TraceCallers){ 0 };
    if (!etf_match(result, ETF_BINARY, &binary))
        return (TraceCallers){ .only = result, .frames = etf_elements(result) };
    return (TraceCallers){ .dump = { binary.data.bytes, binary.data.bytes + binary.count } };
}

bool trace_next_caller(TraceCallers *callers, TracePlace *place)
{
    EtfTerm next = callers->only;
    callers->only = (EtfTerm){ 0 };
    /* A tuple with a list of arguments is no frame that the VM gives here, but the user's data. */
    if (trace_place_parse(place, next) ||
        (etf_next_element(&callers->frames, &next) && trace_place_parse(place, next)))
        return !place->function.arguments.start;
    for (EtfTerm line; take_until(&callers->dump, '\n', &line);) {
        if (parse_dump_line(place, line))
            return true;
    }
    return false;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "syntax/elixir_struct.h"

#include "etf/alias.h"
#include "etf/term.h"
#include "syntax/elixir_literal.h"

#define MOST_KNOWN_KEYS 6

/* A struct that is being printed. Its parts may be printed in any order, so the reader is moved to
 * each in turn, and past the whole struct at the end. */
typedef struct {
    EtfTerm map;
    EtfReader after;         /* as it is once the struct has been read */
    const uint8_t *next;     /* the next entry, if they are taken in their order */
    const char *const *keys; /* those to print, if they are taken by name */
} OpenStruct;

typedef struct KnownStruct KnownStruct;
struct KnownStruct {
    EtfAtom name;
    ElixirLiteral *literal; /* tried first; may be NULL */
    /* Tried next, and may be NULL too. Returns false, with nothing added, if the struct is not as
     * Elixir defines it. */
    bool (*open)(EtfPrinter *printer, OpenStruct *open, const KnownStruct *known, EtfFrame *frame);
    const char *keys[MOST_KNOWN_KEYS + 1];
};

static OpenStruct *innermost(const EtfPrinter *printer)
{
    return &g_array_index(printer->structs, OpenStruct, printer->structs->len - 1);
}

/* Makes the term at `start` the next one that is printed. */
static bool go_to(EtfPrinter *printer, const uint8_t *start)
{
    printer->reader.at = start;
    printer->reader.terms_owed = innermost(printer)->after.terms_owed + 1;
    return true;
}

/* Adds the comma before the next part and returns true, or closes the struct if it has no more. */
static bool has_next(EtfPrinter *printer, const EtfFrame *frame)
{
    if (frame->index == frame->count) {
        printer->reader = innermost(printer)->after;
        g_array_set_size(printer->structs, printer->structs->len - 1);
        return false;
    }
    if (frame->index > 0)
        text_add(printer->text, ", ");
    return true;
}

static EtfTerm take_term(OpenStruct *open)
{
    EtfReader reader = etf_reader((EtfTerm){ open->next, open->map.end });
    EtfTerm term = etf_skip_term(&reader);
    open->next = term.end;
    return term;
}

static bool is_exception(EtfTerm map)
{
    return etf_is_atom(etf_lookup(map, "__exception__"), "true");
}

static void add_name(EtfPrinter *printer, EtfAtom name)
{
    text_add_char(printer->text, '%');
    etf_elixir.atom(printer->text, name);
    text_add_char(printer->text, '{');
}

/* %Name{key: value}, in the order of the file. */

static bool is_implied(EtfAtom key, EtfTerm value)
{
    return etf_atom_is(key, "__struct__") ||
           (etf_atom_is(key, "__exception__") && etf_is_atom(value, "true"));
}

/* Since the entries are in order, the reader needs no moving and the struct is never listed as
 * open. The frame's `count` is that of the entries still to come. */
static bool advance_entries(EtfPrinter *printer, EtfFrame *frame)
{
    EtfReader *reader = &printer->reader;
    for (EtfToken key; frame->count > 0 && etf_next(reader, &key); etf_skip_term(reader)) {
        frame->count--;
        if (is_implied(key.atom, (EtfTerm){ reader->at, reader->end }))
            continue;
        if (frame->index > 0)
            text_add(printer->text, ", ");
        etf_elixir.field(printer->text, key.atom);
        return true;
    }
    return false;
}

/* The number of known keys, if the struct has them all, and else 0. */
static uint32_t count_keys(EtfTerm map, const KnownStruct *known)
{
    uint32_t count = 0;
    for (; known->keys[count]; count++) {
        if (!etf_lookup(map, known->keys[count]).start)
            return 0;
    }
    return count;
}

/* An exception of Elixir's own, in the order of its definition. */

static bool advance_known_keys(EtfPrinter *printer, EtfFrame *frame)
{
    if (!has_next(printer, frame))
        return false;
    const OpenStruct *open = innermost(printer);
    const char *key = open->keys[frame->index];
    text_add(printer->text, key);
    text_add(printer->text, ": ");
    return go_to(printer, etf_lookup(open->map, key).start);
}

static bool open_exception(EtfPrinter *printer, OpenStruct *open, const KnownStruct *known,
                           EtfFrame *frame)
{
    EtfToken map;
    uint32_t count = count_keys(open->map, known);
    if (count == 0 || !is_exception(open->map) || !etf_peek(open->map, &map) ||
        map.count != count + 2)
        return false;
    add_name(printer, known->name);
    *frame = (EtfFrame){ .advance = advance_known_keys, .close = "}", .count = count };
    return true;
}

/* A call that makes the struct, with the values of the known keys as its arguments. */

static bool advance_arguments(EtfPrinter *printer, EtfFrame *frame)
{
    const OpenStruct *open = innermost(printer);
    return has_next(printer, frame) &&
           go_to(printer, etf_lookup(open->map, open->keys[frame->index]).start);
}

static bool open_call(EtfPrinter *printer, const char *call, uint32_t arity, EtfFrame *frame)
{
    if (arity == 0)
        return false;
    text_add(printer->text, call);
    *frame = (EtfFrame){ .advance = advance_arguments, .close = ")", .count = arity };
    return true;
}

static bool open_regex(EtfPrinter *printer, OpenStruct *open, const KnownStruct *known,
                       EtfFrame *frame)
{
    return open_call(printer, "Regex.compile!(", count_keys(open->map, known), frame);
}

static bool open_date_range(EtfPrinter *printer, OpenStruct *open, const KnownStruct *known,
                            EtfFrame *frame)
{
    EtfToken step, first, last;
    uint32_t count = count_keys(open->map, known);
    bool is_usual = etf_match(etf_lookup(open->map, "step"), ETF_INTEGER, &step) &&
                    step.integer == 1 &&
                    etf_match(etf_lookup(open->map, "first_in_iso_days"), ETF_INTEGER, &first) &&
                    etf_match(etf_lookup(open->map, "last_in_iso_days"), ETF_INTEGER, &last) &&
                    first.integer <= last.integer;
    return open_call(printer, "Date.range(", count > 0 && is_usual ? count - 1 : count, frame);
}

/* MapSet.new([…]). The members are the keys of an inner map, whose values are all []. */

static bool is_keyword(EtfTerm member, EtfToken *key, EtfTerm *value)
{
    EtfTerm pair[2];
    if (!etf_tuple(member, pair, 2) || !etf_match(pair[0], ETF_ATOM, key))
        return false;
    *value = pair[1];
    return !etf_is_elixir_module(key->atom);
}

/* Absent after the last one. */
static EtfTerm next_member(EtfPrinter *printer, const EtfFrame *frame)
{
    if (!has_next(printer, frame)) {
        printer->open_sets--;
        return (EtfTerm){ 0 };
    }
    EtfTerm member = take_term(innermost(printer));
    take_term(innermost(printer));
    return member;
}

static bool advance_members(EtfPrinter *printer, EtfFrame *frame)
{
    EtfTerm member = next_member(printer, frame);
    return member.start && go_to(printer, member.start);
}

static bool advance_keyword_members(EtfPrinter *printer, EtfFrame *frame)
{
    EtfToken key;
    EtfTerm value;
    if (!is_keyword(next_member(printer, frame), &key, &value))
        return false;
    etf_elixir.field(printer->text, key.atom);
    return go_to(printer, value.start);
}

static bool open_set(EtfPrinter *printer, OpenStruct *open, const KnownStruct *known G_GNUC_UNUSED,
                     EtfFrame *frame)
{
    EtfToken outer, members, key;
    EtfTerm value;
    uint32_t entries = etf_lookup(open->map, "version").start ? 3 : 2;
    if (!etf_peek(open->map, &outer) || outer.count != entries ||
        !etf_match(etf_lookup(open->map, "map"), ETF_MAP, &members))
        return false;
    bool are_keywords = true;
    open->next = members.end;
    for (uint32_t i = 0; i < members.count; i++) {
        are_keywords &= is_keyword(take_term(open), &key, &value);
        if (!etf_is(take_term(open), ETF_NIL))
            return false;
    }
    open->next = members.end;
    printer->open_sets++;
    text_add(printer->text, "MapSet.new([");
    *frame = (EtfFrame){ .advance = are_keywords ? advance_keyword_members : advance_members,
                         .close = "])",
                         .count = members.count };
    return true;
}

#define NAME(alias) ETF_ATOM_OF(ETF_ALIAS_PREFIX alias)

/* Exceptions with one key need no row. */
static const KnownStruct known_structs[] = {
    { NAME("Date"), .literal = elixir_add_date },
    { NAME("Time"), .literal = elixir_add_time },
    { NAME("NaiveDateTime"), .literal = elixir_add_naive_datetime },
    { NAME("DateTime"), .literal = elixir_add_datetime },
    { NAME("Range"), .literal = elixir_add_range },
    { NAME("Regex"), elixir_add_regex, open_regex, { "source", "opts" } },
    { NAME("Date.Range"), NULL, open_date_range, { "first", "last", "step" } },
    { NAME("MapSet"), .open = open_set },
    { NAME("BadArityError"), NULL, open_exception, { "function", "args" } },
    { NAME("File.Error"), NULL, open_exception, { "reason", "path", "action" } },
    { NAME("FunctionClauseError"),
      NULL,
      open_exception,
      { "module", "function", "arity", "kind", "args", "clauses" } },
    { NAME("KeyError"), NULL, open_exception, { "key", "term", "message" } },
    { NAME("Protocol.UndefinedError"),
      NULL,
      open_exception,
      { "protocol", "value", "description" } },
    { NAME("UndefinedFunctionError"),
      NULL,
      open_exception,
      { "module", "function", "arity", "reason", "message" } },
};

static bool print_known(EtfPrinter *printer, const EtfToken *map, const KnownStruct *known,
                        EtfFrame *frame)
{
    OpenStruct open = { .after = printer->reader, .keys = known->keys };
    etf_skip_until(&open.after, open.after.terms_owed - map->children);
    open.map = (EtfTerm){ map->start, open.after.at };
    if (known->literal && known->literal(printer->text, open.map, printer->style)) {
        printer->reader = open.after;
        return true;
    }
    if (!known->open || !known->open(printer, &open, known, frame))
        return false;
    if (!printer->structs)
        printer->structs = g_array_new(false, false, sizeof open);
    g_array_append_val(printer->structs, open);
    return true;
}

void elixir_print_struct(EtfPrinter *printer, const EtfToken *map, EtfAtom name, EtfFrame *frame)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known_structs); i++) {
        if (etf_atom_is_ascii(name, known_structs[i].name) &&
            print_known(printer, map, &known_structs[i], frame))
            return;
    }
    add_name(printer, name);
    *frame = (EtfFrame){ .advance = advance_entries, .close = "}", .count = map->count };
}

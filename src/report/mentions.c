/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/mentions.h"

#include "etf/embedded.h"
#include "etf/term.h"
#include "syntax/arguments.h"
#include "syntax/chardata.h"
#include "syntax/identifier.h"
#include "syntax/print.h"

/* Holds a module and a function. */
#define SPELLING_SIZE (2 * ETF_NAME_SIZE + 100)

/* A longer string is mentioned only by its characters, and not in quotes as well. */
#define MOST_QUOTED 256

/* A function and its arguments are looked for this far into a tuple or list. */
#define MOST_ELEMENTS 7
#define MOST_BYTES_SKIPPED 512

#define MOST_ARITY 255

static const EtfStyle erlang = { .syntax = &etf_erlang }, elixir = { .syntax = &etf_elixir };
static const EtfStyle *const styles[] = { &erlang, &elixir };

typedef struct {
    MentionVisit *visit;
    void *data;
    bool is_over; /* a visit has returned true */
    EtfTexts *texts;
    Text line; /* the spelling that is being put together */
    char buffer[SPELLING_SIZE + TEXT_RESERVE];
} Speller;

static void speller_init(Speller *speller, MentionVisit *visit, void *data)
{
    speller->visit = visit;
    speller->data = data;
    speller->is_over = false;
    speller->texts = NULL;
}

static Text *begin(Speller *speller, const char *prefix)
{
    speller->line = (Text){ .data = speller->buffer, .room = SPELLING_SIZE };
    text_add(&speller->line, prefix);
    return &speller->line;
}

/* Visits the line so far, which may then be added to. */
static void mention(Speller *speller)
{
    if (!speller->is_over && !speller->line.cut)
        speller->is_over = speller->visit(speller->data, text_string(&speller->line));
}

/* In the languages that print it as a string. */
static void mention_quoted(Speller *speller, const EtfToken *token, const uint8_t *end)
{
    bool is_bytes = token->kind == ETF_BINARY || token->kind == ETF_BYTE_LIST;
    if (token->count > MOST_QUOTED ||
        (!is_bytes && etf_text_kind(token, end, SIZE_MAX) == ETF_NOT_TEXT))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        etf_print(begin(speller, ""), (EtfTerm){ token->start, end }, styles[i]);
        if (strchr(text_string(&speller->line), '"'))
            mention(speller);
    }
}

static void mention_identifier(Speller *speller, const EtfToken *token)
{
    static const char *const prefixes[ETF_KIND_COUNT][3] = {
        [ETF_PID] = { "", "#PID" },
        [ETF_PORT] = { "#Port" },
        [ETF_REF] = { "#Ref", "#Reference" },
    };
    for (const char *const *prefix = prefixes[token->kind]; *prefix; prefix++) {
        etf_add_identifier_numbers(begin(speller, *prefix), token, ETF_LOCAL);
        mention(speller);
        etf_add_identifier_numbers(begin(speller, *prefix), token, ETF_WITH_NODE);
        mention(speller);
    }
}

static void mention_atom(Speller *speller, EtfAtom atom)
{
    etf_add_name(begin(speller, ""), atom);
    mention(speller);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        etf_print_atom(begin(speller, ""), atom, styles[i]);
        mention(speller);
    }
    /* Elixir needs no quotes for more atoms than our printer knows of, such as :+ and :é. */
    if (g_str_has_prefix(text_string(&speller->line), ":\"")) {
        etf_add_name(begin(speller, ":"), atom);
        mention(speller);
    }
}

static void mention_struct(Speller *speller, EtfAtom name)
{
    etf_print_atom(begin(speller, "%"), name, &elixir);
    mention(speller);
    text_add_char(&speller->line, '{');
    mention(speller);
    text_add_char(&speller->line, '}');
    mention(speller);
}

static void add_arity(Text *text, int64_t arity)
{
    text_add_char(text, '/');
    text_add_int(text, arity);
}

static void mention_with_and_without_arity(Speller *speller, int64_t arity)
{
    mention(speller);
    add_arity(&speller->line, arity);
    mention(speller);
}

static void mention_function(Speller *speller, EtfAtom module, EtfAtom function, int64_t arity)
{
    Text *text = begin(speller, "");
    etf_add_name(text, module);
    text_add_char(text, ':');
    etf_add_name(text, function);
    mention_with_and_without_arity(speller, arity);
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        etf_print_function(begin(speller, ""), module, function, styles[i]);
        mention_with_and_without_arity(speller, arity);
    }
    if (etf_print_anonymous(begin(speller, ""), module, function, (uint64_t)MAX(arity, 0)))
        mention(speller);
}

static void mention_fun(Speller *speller, const EtfToken *token, const uint8_t *end)
{
    for (size_t i = 0; i < G_N_ELEMENTS(styles); i++) {
        etf_print(begin(speller, ""), (EtfTerm){ token->start, end }, styles[i]);
        mention(speller);
    }
    mention_atom(speller, token->fun.module);
    if (token->kind == ETF_EXPORT) {
        mention_atom(speller, token->fun.name);
        mention_function(speller, token->fun.module, token->fun.name, token->fun.arity);
    }
}

/* The arity that an element gives to a module and a function before it, or -1. */
static int64_t arity_of(const EtfToken *container, uint32_t index, const EtfToken *element,
                        const uint8_t *end)
{
    bool is_third = container->kind == ETF_TUPLE && index == 2 && container->count <= 4;
    if (element->kind == ETF_INTEGER)
        return is_third ? element->integer : -1;
    bool is_list =
        element->kind == ETF_NIL || element->kind == ETF_LIST || element->kind == ETF_BYTE_LIST;
    bool is_sure = is_third && element->kind != ETF_BYTE_LIST;
    return is_list && (is_sure || etf_is_arguments(container->end, element, end))
               ? (int64_t)element->count
               : -1;
}

/* Finds {M, F, Arity}, {M, F, Args} and stack frames, and M, F, Args in a row among other elements,
 * as in an rpc or the start of a process. */
static void mention_functions_in(Speller *speller, const EtfToken *container, const uint8_t *end)
{
    if (container->count < 3 || container->count > MOST_ELEMENTS)
        return;
    const uint8_t *at = container->end;
    EtfAtom module = { 0 }, function = { 0 };
    EtfToken element;
    for (uint32_t i = 0; i < container->count && etf_peek((EtfTerm){ at, end }, &element); i++) {
        int64_t arity = module.bytes && function.bytes ? arity_of(container, i, &element, end) : -1;
        if (arity >= 0 && arity <= MOST_ARITY)
            mention_function(speller, module, function, arity);
        module = function;
        function = element.kind == ETF_ATOM ? element.atom : (EtfAtom){ 0 };
        EtfReader reader = etf_reader((EtfTerm){ at, at + MIN(end - at, MOST_BYTES_SKIPPED) });
        if (element.children > 0 && !etf_skip_until(&reader, 0))
            return;
        at = element.children > 0 ? reader.at : element.end;
    }
}

static bool mention_token(void *data, const EtfToken *token, const uint8_t *end)
{
    Speller *speller = data;
    EtfToken name;
    if (etf_is_identifier(token)) {
        mention_identifier(speller, token);
    } else if (token->kind == ETF_ATOM) {
        mention_atom(speller, token->atom);
        if (etf_atom_is(token->atom, "__struct__") &&
            etf_match((EtfTerm){ token->end, end }, ETF_ATOM, &name))
            mention_struct(speller, name.atom);
    } else if (token->kind == ETF_FUN || token->kind == ETF_EXPORT) {
        mention_fun(speller, token, end);
    } else if (token->kind == ETF_RECORD) {
        mention_atom(speller, token->record.module);
        mention_atom(speller, token->record.name);
    } else if (token->kind == ETF_TUPLE || token->kind == ETF_LIST) {
        mention_functions_in(speller, token, end);
    }
    mention_quoted(speller, token, end);
    return speller->is_over || etf_texts_read(speller->texts, token, end);
}

const uint8_t *mentions_arguments(const TraceEvent *event)
{
    TraceMfa mfa;
    return trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA]) ? mfa.arguments.start : NULL;
}

bool mentions_of_record(const TraceRecord *record, MentionVisit *visit, void *data)
{
    g_autoptr(EtfTexts) texts = etf_texts_new(visit, data);
    Speller speller;
    speller_init(&speller, visit, data);
    speller.texts = texts;
    etf_texts_begin(texts, mentions_arguments(&record->event));
    return etf_search(record->envelope.term, mention_token, &speller);
}

static void mention_string(Speller *speller, const char *prefix, const char *string)
{
    if (string) {
        text_add(begin(speller, prefix), string);
        mention(speller);
    }
}

static void mention_role(Speller *speller, const Role *role)
{
    if (!role)
        return;
    mention_string(speller, "", role->text);
    mention_string(speller, "", role->in_erlang);
    mention_string(speller, "", role->in_elixir);
}

static void mention_party(Speller *speller, const Party *party)
{
    mention_string(speller, "", party->text);
    mention_string(speller, "", party->local);
    if (party->text && party->text[0] == '<') {
        mention_string(speller, "#PID", party->text);
        mention_string(speller, "#PID", party->local);
    }
    if (party->name && name_is_global(party->name))
        mention_string(speller, "", party->name);
    else if (party->name)
        mention_atom(speller, (EtfAtom){ (const uint8_t *)party->name,
                                         (uint32_t)strlen(party->name), false });
    mention_role(speller, party->role);
    mention_role(speller, party->label);
}

bool mentions_of_parties(const Findings *found, MentionVisit *visit, void *data)
{
    Speller speller;
    speller_init(&speller, visit, data);
    mention_party(&speller, &found->from);
    mention_party(&speller, &found->to);
    mention_party(&speller, &found->who);
    return speller.is_over;
}

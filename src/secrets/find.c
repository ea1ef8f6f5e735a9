/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/find.h"

#include "etf/embedded.h"
#include "etf/term.h"
#include "secrets/in_list.h"

#include <stdlib.h>

/* A term that is encoded inside more binaries than this is hidden unread. */
#define MOST_ENCODINGS 8

/* Containers that nest deeper than this are tracked on the heap. */
#define USUAL_DEPTH 16

/* The first byte of a zlib stream, and its place after the version byte of a compressed term. */
#define ZLIB_START 0x78
#define ZLIB_OFFSET 6

/* The place of the arguments in {Module, Function, Arguments} and in a frame of a stack trace. */
#define ARGUMENTS_INDEX 2

#define XML_CHILDREN_INDEX 3

/* How much of a term is secret. Pids, references and the shape of containers never are, since
 * the analysis follows those. */
typedef enum {
    SHOWN,
    BULK, /* its binaries, strings and huge integers */
    ALL,  /* those, or the term itself if it is an atom or a number */
} Secrecy;

/* A container whose children are being read. */
typedef struct {
    EtfKind kind;
    uint32_t count;
    uint64_t index;      /* of the next child */
    uint64_t owed_after; /* it ends when the reader owes this many terms */
    const uint8_t *start;
    const uint8_t *field; /* in a native record, the name of the next child */
    Secrecy of_all, of_next;
    uint32_t secret_elements; /* in a tuple, a bit for each further element that is secret */
    guint found_before;       /* how many secrets had been found at its start */
    guint found_before_child;
    bool is_xml;     /* it is {xmlel, Name, Attributes, Children}, as XMPP servers have it */
    bool goes_whole; /* it has a secret in a place where nothing may change */
} Container;

typedef struct {
    const Secrets *secrets;
    const uint8_t *answer;    /* a term that is secret for what it answers, or NULL */
    const uint8_t *arguments; /* a list that is no string whatever it holds, or NULL */
    const uint8_t *recipient; /* a term that says where a message goes, or NULL */
    size_t *budget;           /* for inflating encoded terms */
    int encodings;            /* how many binaries the term is inside */
    GArray *found;            /* NULL until there is a secret or a text */
} Search;

static const uint8_t *search_term(Search *search, EtfTerm term);

static guint count_found(const Search *search)
{
    return search->found ? search->found->len : 0;
}

static GArray *list_of(Search *search)
{
    if (!search->found)
        search->found = g_array_new(false, false, sizeof(Secret));
    return search->found;
}

static void add(Search *search, const uint8_t *start, const uint8_t *end, bool is_term)
{
    Secret secret = { start, end, is_term };
    g_array_append_val(list_of(search), secret);
}

/* Terms inside binaries */

static bool could_be_encoded_term(const uint8_t *at, const uint8_t *end)
{
    if (end - at <= ZLIB_OFFSET)
        return false;
    return at[1] == TAG_COMPRESSED
               ? at[ZLIB_OFFSET] == ZLIB_START
               : at[1] == TAG_LOCAL_EXT || etf_kinds_of_tag[at[1]] >= 1u << ETF_LIST ||
                     etf_kinds_of_tag[at[1]] == 1u << ETF_ATOM;
}

/* NOLINTBEGIN(misc-no-recursion): MOST_ENCODINGS limits it */

/* A term may be encoded anywhere in a binary, as after a length, and may be cut short. If it has a
 * secret, all of it is one. Returns where it ends. */
static const uint8_t *search_encoded_term(Search *search, const uint8_t *at, const uint8_t *end)
{
    Search inner = { search->secrets, .budget = search->budget,
                     .encodings = search->encodings + 1 };
    EtfEnvelope envelope;
    etf_envelope_open(&envelope, at, (size_t)(end - at), *search->budget);
    bool is_unread = envelope.status == ETF_TOO_LARGE || inner.encodings > MOST_ENCODINGS;
    if (envelope.inflated)
        *search->budget -= MIN(*search->budget, etf_size(envelope.term));
    const uint8_t *after = is_unread ? end : search_term(&inner, envelope.term);
    if (!is_unread && at[1] == TAG_COMPRESSED)
        after = at + envelope.compressed_size;
    if (is_unread || count_found(&inner) > 0)
        add(search, at, after, false);
    g_clear_pointer(&inner.found, g_array_unref);
    etf_envelope_clear(&envelope);
    return after;
}

static void search_text(Search *search, const EtfToken *token)
{
    const uint8_t *text = token->data.bytes, *end = text + token->count;
    secrets_find_in_text(search->secrets, text, token->count, list_of(search));
    for (const uint8_t *at = text; (at = memchr(at, ETF_VERSION, (size_t)(end - at)));)
        at = could_be_encoded_term(at, end) ? search_encoded_term(search, at, end) : at + 1;
}

/* Single terms */

static bool is_secret_atom(const Search *search, EtfAtom atom, Secrecy secrecy)
{
    if (secrecy == ALL)
        return !secrets_is_harmless(atom);
    return secrets_cookie_kind(search->secrets, atom) >=
           (secrecy >= BULK ? COOKIE_COMMON : COOKIE_DISTINCT);
}

/* Whether the term is secret as a whole. `end` is that of the input. */
static bool is_secret(const Search *search, const EtfToken *token, const uint8_t *end,
                      Secrecy secrecy)
{
    if (token->kind == ETF_ATOM)
        return is_secret_atom(search, token->atom, secrecy);
    if (secrecy == SHOWN || token->start == search->arguments)
        return false;
    switch (token->kind) {
    case ETF_INTEGER:
    case ETF_FLOAT:
        return secrecy == ALL;
    case ETF_LIST:
        return etf_is((EtfTerm){ token->end, end }, ETF_INTEGER);
    case ETF_BINARY:
    case ETF_BYTE_LIST:
    case ETF_BIGNUM:
        return token->count > 0;
    default:
        return false;
    }
}

/* Containers */

static Secrecy secrecy_under(const SecretName *name)
{
    if (!name || name->least_size > 0)
        return SHOWN;
    return name->may_be_word ? ALL : BULK;
}

static bool names_xmpp_login(const EtfToken *name)
{
    static const char *const logins[] = { "auth", "response", "initial-response" };
    for (size_t i = 0; name->kind == ETF_BINARY && i < G_N_ELEMENTS(logins); i++) {
        if (name->count == strlen(logins[i]) && !memcmp(name->data.bytes, logins[i], name->count))
            return true;
    }
    return false;
}

/* A name at the start of a tuple is that of all its elements, and elsewhere that of the next. */
static void see_element(Container *tuple, const EtfToken *element, const SecretName *name)
{
    if (tuple->index == 1 && tuple->is_xml) {
        if (secrecy_under(name) || names_xmpp_login(element))
            tuple->secret_elements = 1u << XML_CHILDREN_INDEX;
    } else if (tuple->index > 0) {
        bool is_listed = tuple->index < 31 && tuple->secret_elements >> (tuple->index + 1) & 1;
        if (secrecy_under(name) || is_listed)
            tuple->of_next = BULK;
    } else if (name && tuple->count >= name->least_size && name->only) {
        tuple->secret_elements = name->only;
    } else if (name && tuple->count >= name->least_size) {
        tuple->of_all = BULK;
        tuple->of_next = tuple->count == 2 ? secrecy_under(name) : SHOWN;
    } else if (element->kind == ETF_ATOM && tuple->count == 2) {
        /* A stack trace keeps its files, even if a module is named as a secret is. */
        if (tuple->of_all && etf_atom_is(element->atom, "file"))
            tuple->of_all = SHOWN;
    } else if (element->kind == ETF_ATOM && tuple->count <= 4 &&
               secret_is_module(element->atom.bytes, element->atom.size)) {
        tuple->secret_elements = 1u << ARGUMENTS_INDEX;
    } else if (element->kind == ETF_ATOM && tuple->count == XML_CHILDREN_INDEX + 1) {
        tuple->is_xml = etf_atom_is(element->atom, "xmlel");
    }
}

/* Returns how secret the child is, and notes what it says of those that follow. */
static Secrecy see_child(const Search *search, Container *parent, const EtfToken *child)
{
    const SecretName *name = secrets_name_of(search->secrets, child);
    Secrecy secrecy = MAX(parent->of_all, parent->of_next);
    EtfToken field;
    parent->of_next = SHOWN;
    if (parent->kind == ETF_TUPLE) {
        see_element(parent, child, name);
    } else if (parent->kind == ETF_MAP && parent->index % 2 == 0) {
        parent->of_next = secrecy_under(name);
    } else if (parent->kind == ETF_LIST && secrecy_under(name)) {
        /* A list of strings is seldom of keys and values, unless it is a command line. */
        parent->of_next = child->kind == ETF_ATOM || child->data.bytes[0] == '-' ? BULK : SHOWN;
    } else if (parent->kind == ETF_RECORD &&
               etf_peek((EtfTerm){ parent->field, child->start }, &field)) {
        parent->field = field.end;
        secrecy = MAX(secrecy, secrecy_under(secrets_name_of(search->secrets, &field)));
    }
    parent->index++;
    parent->found_before_child = count_found(search);
    return child->start == search->answer ? MAX(secrecy, BULK) : secrecy;
}

/* Two keys of a map could become equal, and a fun states its own size. */
static void finish_child(const Search *search, Container *parent)
{
    bool is_fixed = parent->kind == ETF_FUN || (parent->kind == ETF_MAP && parent->index % 2 == 1);
    parent->goes_whole |= is_fixed && count_found(search) > parent->found_before_child;
}

static void finish_container(Search *search, const Container *container, const uint8_t *end)
{
    if (!container->goes_whole)
        return;
    g_array_set_size(search->found, container->found_before);
    add(search, container->start, end, true);
}

/* The open containers. The first stands for none, so that every term has a parent. */
typedef struct {
    Container *all, *top;
    size_t capacity;
    Container usual[USUAL_DEPTH];
} Stack;

static Container *push(Stack *stack)
{
    size_t depth = (size_t)(stack->top - stack->all) + 1;
    if (depth == stack->capacity) {
        stack->capacity *= 2;
        stack->all = stack->all == stack->usual ? memcpy(g_new(Container, stack->capacity),
                                                         stack->usual, sizeof stack->usual)
                                                : g_renew(Container, stack->all, stack->capacity);
    }
    return stack->top = stack->all + depth;
}

/* Returns the place up to which the term could be read. */
static const uint8_t *search_term(Search *search, EtfTerm term)
{
    EtfReader reader = etf_reader(term);
    const uint8_t *joined_until = term.start;
    EtfToken token;
    Stack stack;
    stack.all = stack.top = stack.usual;
    stack.capacity = USUAL_DEPTH;
    *stack.top = (Container){ .kind = ETF_NIL };
    while (etf_next(&reader, &token)) {
        Secrecy secrecy = see_child(search, stack.top, &token);
        uint64_t owed_after = reader.terms_owed - token.children;
        if (token.start == search->recipient) {
            etf_skip_until(&reader, owed_after);
        } else if (is_secret(search, &token, term.end, secrecy)) {
            bool is_whole = etf_skip_until(&reader, owed_after);
            reader.at = is_whole ? reader.at : term.end;
            add(search, token.start, reader.at, true);
        } else if (token.kind == ETF_BINARY || token.kind == ETF_BYTE_LIST) {
            search_text(search, &token);
        } else if (token.children > 0) {
            if (token.kind == ETF_LIST && token.start >= joined_until &&
                token.start != search->arguments)
                joined_until = secrets_find_in_list(
                    search->secrets, (EtfTerm){ token.start, term.end }, list_of(search));
            *push(&stack) =
                (Container){ token.kind,
                             token.count,
                             .owed_after = owed_after,
                             .start = token.start,
                             .field = token.kind == ETF_RECORD ? token.record.fields : NULL,
                             .of_all = MIN(secrecy, BULK),
                             .found_before = count_found(search) };
            continue;
        }
        for (finish_child(search, stack.top);
             stack.top > stack.all && stack.top->owed_after == reader.terms_owed;
             finish_child(search, stack.top))
            finish_container(search, stack.top--, reader.at);
    }
    if (etf_cut_token(&reader, &token)) {
        if (see_child(search, stack.top, &token))
            add(search, token.start, token.end, true);
        else
            search_text(search, &token);
    }
    if (stack.all != stack.usual)
        g_free(stack.all);
    return reader.status == ETF_TRUNCATED && count_found(search) > 0 ? term.end : reader.at;
}

/* NOLINTEND(misc-no-recursion) */

/* The result */

static GArray *find(Search search, EtfTerm term)
{
    size_t budget = ETF_EMBEDDED_BUDGET;
    search.budget = &budget;
    search_term(&search, term);
    if (count_found(&search) == 0)
        g_clear_pointer(&search.found, g_array_unref);
    else
        secrets_put_in_order(search.found);
    return search.found;
}

static bool is_named_as_secret(EtfAtom atom)
{
    return secrecy_under(secret_name_of(atom.bytes, atom.size));
}

bool secrets_is_their_module(EtfTerm module)
{
    EtfAtom name;
    return etf_leading_atom(module, &name) &&
           (secret_is_module(name.bytes, name.size) || is_named_as_secret(name));
}

GArray *secrets_find(const Secrets *secrets, const TraceEvent *event, const TraceMessage *message)
{
    /* A refusal has no secret, and says why. */
    bool is_answer = secrets_is_answer(secrets, message) &&
                     !etf_leads_with_one_of(message->body, (const char *[]){ "error", NULL });
    Search search = { secrets, .answer = is_answer ? message->body.start : NULL };
    search.recipient = event->elements[ELEMENT_TO].start;
    TraceMfa mfa;
    if (trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA])) {
        search.arguments = mfa.arguments.start;
        if (event->kind == EVENT_RETURN && (secrets_is_their_module(event->elements[ELEMENT_MFA]) ||
                                            is_named_as_secret(mfa.function)))
            search.answer = event->elements[ELEMENT_RESULT].start;
    }
    if (event->kind == EVENT_STATE &&
        secrets_is_their_module(etf_lookup(event->elements[ELEMENT_DETAILS], "module")))
        search.answer = event->elements[ELEMENT_STATE].start;
    return find(search, event->term);
}

GArray *secrets_find_in_term(const Secrets *secrets, EtfTerm term)
{
    return find((Search){ .secrets = secrets }, term);
}

static int place_secret(const void *key, const void *element)
{
    const EtfTerm *span = key;
    const Secret *secret = element;
    return span->end <= secret->start ? -1 : span->start >= secret->end;
}

bool secrets_overlap(const GArray *found, EtfTerm span)
{
    return bsearch(&span, found->data, found->len, sizeof(Secret), place_secret) != NULL;
}

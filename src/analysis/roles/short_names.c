/* Keys and labels go from the general to the particular, as in {rabbit_channel, {Connection, 1}}.
 * So their last values are those that single a process out.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "etf/alias.h"
#include "etf/term.h"
#include "event/sockets/endpoint_text.h"
#include "syntax/escape.h"

/* A detail has as many values as fit in this. Its last value may be longer, up to VALUE_SIZE. */
#define DETAIL_SIZE 24
#define VALUE_SIZE 48

/* The rest of a larger key is not looked at. */
#define MOST_TOKENS 200

ROW_ACCESSORS(RoleTracker, short_names, ShortNameId, ShortName, short_name_at, edit_short_name);

static ShortName *keep(RoleTracker *tracker, const Role *kind, const char *words)
{
    const char *detail = words && *words ? texts_keep(&tracker->texts, words) : NULL;
    if (!kind && !detail)
        return NULL;
    uint64_t key = etf_mix(etf_mix(0, (uintptr_t)kind), (uintptr_t)detail);
    ShortNameId id = table_get(&tracker->short_name_by_words, key);
    if (!id) {
        id = rows_new_id(&tracker->short_names);
        *edit_short_name(tracker, id) = (ShortName){ kind, .detail = detail };
        table_set(&tracker->short_name_by_words, key, id);
    }
    return edit_short_name(tracker, id);
}

const ShortName *role_short_name_of(RoleTracker *tracker, const char *detail)
{
    return keep(tracker, NULL, detail);
}

/* Of a connection's name, as in "10.0.0.7:39176 -> 10.0.0.1:5672", the peer is enough. */
static void add_text(Text *value, EtfChars chars)
{
    etf_add_escaped(value, chars);
    const char *arrow = strstr(text_string(value), " -> ");
    if (arrow)
        value->length = (size_t)(arrow - value->data);
}

static void add_atom(Text *value, EtfTerm term, EtfAtom atom)
{
    static const char *const blanks[] = { "undefined", "nil", "none", NULL };
    if (!etf_leads_with_one_of(term, blanks))
        etf_add_name(value, etf_atom_as_alias(atom));
}

/* Adds the term that begins with this token if it is one value, and says whether it is. */
static bool add_value(Text *value, const EtfToken *token, const uint8_t *end)
{
    EtfTerm term = { token->start, end };
    SocketEndpoint peer =
        token->kind == ETF_TUPLE ? socket_endpoint_of_term(term) : (SocketEndpoint){ 0 };
    if (peer.address_size && peer.port)
        socket_endpoint_add(value, &peer);
    else if (etf_text_kind(token, end, VALUE_SIZE) != ETF_NOT_TEXT)
        add_text(value, etf_token_chars(token, end));
    else if (token->kind == ETF_ATOM)
        add_atom(value, term, token->atom);
    else if (token->kind == ETF_INTEGER)
        text_add_int(value, token->integer);
    else
        return false;
    return true;
}

/* Appends a value, and drops earlier ones until the detail fits. */
static void push_value(GPtrArray *values, const char *value)
{
    g_ptr_array_add(values, g_strdup(value));
    size_t size = 0;
    guint first = values->len;
    while (first > 0 && (size += strlen(values->pdata[first - 1]) + 1) <= DETAIL_SIZE + 1)
        first--;
    g_ptr_array_remove_range(values, 0, MIN(first, values->len - 1));
}

/* The arguments in {Module, Function, Arguments} are settings, of which the last is often a
 * password that has no name. So such a key has no values. */
static EtfTerm without_arguments(EtfTerm key)
{
    EtfTerm parts[3];
    bool is_call = etf_tuple(key, parts, 3) && etf_is(parts[0], ETF_ATOM) &&
                   etf_is(parts[1], ETF_ATOM) && etf_is(parts[2], ETF_LIST);
    return is_call ? (EtfTerm){ key.start, parts[1].start } : key;
}

const ShortName *role_gist_of(RoleTracker *tracker, EtfTerm term)
{
    g_autoptr(GPtrArray) values = g_ptr_array_new_with_free_func(g_free);
    EtfReader reader = etf_reader(without_arguments(term));
    EtfToken token;
    bool opens_tuple = false;
    for (int count = 0; count < MOST_TOKENS && etf_next(&reader, &token); count++) {
        TEXT_ON_STACK(value, VALUE_SIZE);
        bool is_tag = opens_tuple && token.kind == ETF_ATOM;
        bool is_value = !is_tag && add_value(&value, &token, term.end);
        opens_tuple = token.kind == ETF_TUPLE && !is_value;
        if (is_value)
            etf_skip_until(&reader, reader.terms_owed - token.children);
        /* A text such as "/" tells nothing. */
        if (value.length > strspn(text_string(&value), "/ "))
            push_value(values, text_string(&value));
    }
    g_ptr_array_add(values, NULL);
    g_autofree char *detail = g_strjoinv(" ", (char **)values->pdata);
    EtfAtom head;
    return keep(tracker, etf_leading_atom(term, &head) ? role_of_module(tracker, head) : NULL,
                detail);
}

/* Whether one of the kind's words ends so, as "amqqueue" does with "queue". */
static bool says(const Role *kind, const char *word)
{
    size_t size = strlen(word);
    for (const char *at = kind->text; g_ascii_isalpha(*word) && *at; at++) {
        if (g_ascii_strncasecmp(at, word, size) == 0 && !g_ascii_islower(at[size]))
            return true;
    }
    return false;
}

/* Adds what the gist has to say beyond the kind. */
static void add_detail(Text *detail, const Role *kind, const ShortName *gist, bool wants_head)
{
    const char *values = gist->detail ? gist->detail : "";
    const char *head = gist->kind && wants_head ? gist->kind->in_elixir : "";
    const char *space = strchr(values, ' ');
    g_autofree char *first = g_strndup(values, space ? (size_t)(space - values) : strlen(values));
    if (kind && says(kind, first))
        values += strlen(first) + (space != NULL);
    else if (kind && *head && !says(kind, head) && strlen(head) + strlen(values) < DETAIL_SIZE)
        text_add(detail, head);
    text_add(detail, detail->length > 0 && *values ? " " : "");
    text_add(detail, values);
}

static const Role *kind_of(const Actor *actor, const Role *role, const ShortName *gist)
{
    if (!gist || actor->key.is_atom)
        return role;
    /* A fun or a function on the stack says less than the word that the program has chosen. */
    return actor->code_source <= CODE_FUN && gist->kind ? gist->kind : actor->code;
}

static void add_bearer(RoleTracker *tracker, ShortName *name)
{
    name->bearers++;
    if (!name->detail)
        return;
    const char *joint = strchr(name->detail, '\0') - 1;
    while (!short_name_has_joint(name->detail, joint))
        joint--;
    ShortName *ending = keep(tracker, name->kind, joint);
    ending->endings++;
    name->sharers = &ending->endings;
}

const ShortName *role_compose_short_name(RoleTracker *tracker, const Actor *actor, const Role *role,
                                         const ShortName *former)
{
    const ShortName *gist = actor->label ? actor->label : actor->key.gist;
    const Role *kind = kind_of(actor, role, gist);
    TEXT_ON_STACK(detail, DETAIL_SIZE + VALUE_SIZE);
    if (gist)
        add_detail(&detail, kind, gist, !actor->key.is_atom);
    ShortName *name = keep(tracker, kind, detail.length > 0 ? text_string(&detail) : actor->peer);
    if (name && name != former)
        add_bearer(tracker, name);
    return name;
}

void roles_review(RoleTracker *tracker)
{
    const GPtrArray *cookies = secrets_distinct_cookies(tracker->secrets);
    for (; tracker->cookies_hidden < cookies->len; tracker->cookies_hidden++) {
        for (ShortNameId id = 1; id <= tracker->short_names.last_id; id++) {
            const char *detail = short_name_at(tracker, id)->detail;
            if (detail && strstr(detail, cookies->pdata[tracker->cookies_hidden]))
                edit_short_name(tracker, id)->detail = NULL;
        }
    }
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/redact/cookies.h"

#include "analysis/storage/table.h"
#include "etf/term.h"
#include "event/protocol.h"

/* Erlang generates 20 capital letters. Mix generates base32, or base64 with padding. */
#define SHORTEST_GENERATED 20

/* Each table is a set of hashes. */
struct Cookies {
    Table known;
    Table asking_tags; /* the tags of the requests for a cookie */
    Table auth_servers;
};

/* What the auth server answers, and its functions take and return, besides cookies. */
static const char *const harmless[] = { "nocookie",  "true", "false", "ok",      "error",
                                        "undefined", "yes",  "no",    "timeout", NULL };

Cookies *cookies_new(void)
{
    return g_new0(Cookies, 1);
}

void cookies_free(Cookies *cookies)
{
    table_clear(&cookies->known);
    table_clear(&cookies->asking_tags);
    table_clear(&cookies->auth_servers);
    g_free(cookies);
}

static bool is_one_of(EtfAtom atom, const char *const *names)
{
    while (*names && !etf_atom_is(atom, *names))
        names++;
    return *names != NULL;
}

void cookies_add(Cookies *cookies, EtfAtom cookie)
{
    if (!is_one_of(cookie, harmless))
        table_set(&cookies->known, etf_hash_atom(cookie), true);
}

static void add_if_atom(Cookies *cookies, EtfTerm term)
{
    EtfToken token;
    if (etf_match(term, ETF_ATOM, &token))
        cookies_add(cookies, token.atom);
}

/* A cookie, or the pair of them that dist_util has for the two directions of a connection. */
static void add_result(Cookies *cookies, EtfTerm result)
{
    EtfTerm pair[2];
    add_if_atom(cookies, result);
    if (etf_tuple(result, pair, 2)) {
        add_if_atom(cookies, pair[0]);
        add_if_atom(cookies, pair[1]);
    }
}

/* The node is left out, since its name changes when distribution starts. */
static uint64_t any_node(void *data G_GNUC_UNUSED, const EtfIdentifier *id G_GNUC_UNUSED)
{
    return 0;
}

static uint64_t hash_of(EtfTerm term)
{
    return etf_hash(&(EtfHasher){ .node = any_node }, term);
}

/* The same numbers are another process on another node. */
static uint64_t key_of_process(EtfTerm process)
{
    EtfToken pid;
    return etf_match(process, ETF_PID, &pid) ? etf_mix(hash_of(process), etf_hash_atom(pid.id.node))
                                             : 0;
}

static void learn_from_message(Cookies *cookies, const TraceEvent *event)
{
    TraceMessage message;
    EtfTerm parts[3];
    EtfAtom request;
    trace_message_parse(&message, event->elements[ELEMENT_MESSAGE]);
    if (message.kind == MESSAGE_CALL && etf_leading_atom(message.body, &request)) {
        if (etf_atom_is(request, "get_cookie"))
            table_set(&cookies->asking_tags, hash_of(message.tag), true);
        else if (etf_atom_is(request, "set_cookie") && etf_tuple(message.body, parts, 3))
            add_if_atom(cookies, parts[2]);
    } else if (message.kind == MESSAGE_REPLY && etf_is(message.body, ETF_ATOM) &&
               (table_get(&cookies->asking_tags, hash_of(message.tag)) ||
                (event->from.start &&
                 table_get(&cookies->auth_servers, key_of_process(event->from))))) {
        add_if_atom(cookies, message.body);
    }
}

/* In all of these that take a cookie, it is the last argument. */
static void learn_from_call(Cookies *cookies, const TraceMfa *mfa, EtfTerm result)
{
    static const char *const modules[] = { "erlang", "auth", "dist_util", "Elixir.Node", NULL };
    static const char *const getters[] = { "get_cookie", "get_cookies", "cookie", NULL };
    static const char *const takers[] = { "set_cookie", "cookie", "node_cookie", "gen_digest",
                                          NULL };
    EtfTerm arguments[2];
    if (!is_one_of(mfa->module, modules))
        return;
    if (is_one_of(mfa->function, getters))
        add_result(cookies, result);
    size_t count = etf_list_elements(mfa->arguments, arguments, G_N_ELEMENTS(arguments));
    if (count > 0 && is_one_of(mfa->function, takers))
        add_if_atom(cookies, arguments[count - 1]);
}

/* The auth server's state is {state, OurCookie, Table}. It shows in the traces of its callbacks. */
static void learn_from_auth_state(Cookies *cookies, const TraceMfa *mfa)
{
    EtfTerm arguments[3], state[3];
    size_t count = etf_atom_is(mfa->module, "auth")
                       ? etf_list_elements(mfa->arguments, arguments, G_N_ELEMENTS(arguments))
                       : 0;
    if (count > 0 && etf_tuple(arguments[count - 1], state, 3) && etf_is_atom(state[0], "state"))
        add_if_atom(cookies, state[1]);
}

void cookies_learn(Cookies *cookies, const TraceEvent *event)
{
    TraceMfa mfa;
    if (etf_is_atom(event->elements[ELEMENT_NAME], "auth"))
        table_set(&cookies->auth_servers, key_of_process(event->elements[ELEMENT_WHO]), true);
    if (event->elements[ELEMENT_MESSAGE].start)
        learn_from_message(cookies, event);
    if (trace_mfa_parse(&mfa, event->elements[ELEMENT_MFA])) {
        learn_from_call(cookies, &mfa, event->elements[ELEMENT_RESULT]);
        learn_from_auth_state(cookies, &mfa);
    }
}

static bool looks_generated(EtfAtom atom)
{
    if (atom.size < SHORTEST_GENERATED)
        return false;
    bool is_padded = atom.bytes[atom.size - 1] == '=';
    for (size_t i = 0; i < atom.size; i++) {
        char letter = (char)atom.bytes[i];
        bool is_base32 = g_ascii_isupper(letter) || g_ascii_isdigit(letter);
        bool is_base64 = g_ascii_isalnum(letter) || (letter && strchr("+/-_=", letter));
        if (!(is_padded ? is_base64 : is_base32))
            return false;
    }
    return true;
}

bool cookies_has(const Cookies *cookies, EtfAtom atom)
{
    return looks_generated(atom) ||
           (cookies->known.used > 0 && table_get(&cookies->known, etf_hash_atom(atom)));
}

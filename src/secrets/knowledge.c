/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "secrets/knowledge.h"

#include "etf/hash.h"
#include "etf/term.h"

/* Erlang generates 20 capital letters. Mix generates base32, or base64 with padding. */
#define SHORTEST_GENERATED 20
#define SHORTEST_DISTINCT 8

/* Every text is searched for each of so many cookies. */
#define MOST_SOUGHT_COOKIES 16

#define LATEST_REQUESTS 100000

typedef enum {
    ASKS_FOR_NOTHING,
    ASKS_FOR_SECRET,
    ASKS_FOR_COOKIE,
} Request;

/* The key of each table is a hash. */
struct Secrets {
    SecretEndings endings;
    GHashTable *cookies;
    GPtrArray *distinct_cookies;
    GHashTable *requests[2]; /* a Request for each tag: the latest, and those before them */
    GHashTable *auth_servers;
};

Secrets *secrets_new(void)
{
    Secrets *secrets = g_new(Secrets, 1);
    *secrets = (Secrets){
        .cookies = g_hash_table_new(NULL, NULL),
        .distinct_cookies = g_ptr_array_new_with_free_func(g_free),
        .requests = { g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL) },
        .auth_servers = g_hash_table_new(NULL, NULL),
    };
    secret_endings_add_names(&secrets->endings);
    return secrets;
}

void secrets_free(Secrets *secrets)
{
    g_hash_table_unref(secrets->cookies);
    g_ptr_array_unref(secrets->distinct_cookies);
    g_hash_table_unref(secrets->requests[0]);
    g_hash_table_unref(secrets->requests[1]);
    g_hash_table_unref(secrets->auth_servers);
    g_free(secrets);
}

/* Names */

bool secrets_is_harmless(EtfAtom atom)
{
    static const char *const harmless[] = { "true",     "false",     "nil",     "null",
                                            "none",     "ok",        "error",   "yes",
                                            "no",       "undefined", "timeout", "auto",
                                            "nocookie", SECRET_MARK, NULL };
    return etf_atom_is_one_of(atom, harmless);
}

const SecretName *secrets_name_of(const Secrets *secrets, const EtfToken *token)
{
    return secret_name_of_term(&secrets->endings, token->start, token->end);
}

/* Cookies */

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

static bool is_distinct(EtfAtom cookie)
{
    size_t plain = 0;
    while (plain < cookie.size &&
           (g_ascii_islower(cookie.bytes[plain]) || cookie.bytes[plain] == '_'))
        plain++;
    return cookie.size >= (plain == cookie.size ? SHORTEST_GENERATED : SHORTEST_DISTINCT);
}

void secrets_add_cookie(Secrets *secrets, EtfAtom cookie)
{
    if (g_hash_table_add(secrets->cookies, GSIZE_TO_POINTER(etf_hash_atom(cookie))) &&
        is_distinct(cookie) && secrets->distinct_cookies->len < MOST_SOUGHT_COOKIES)
        g_ptr_array_add(secrets->distinct_cookies,
                        g_strndup((const char *)cookie.bytes, cookie.size));
}

CookieKind secrets_cookie_kind(const Secrets *secrets, EtfAtom atom)
{
    if (looks_generated(atom))
        return COOKIE_DISTINCT;
    if (g_hash_table_size(secrets->cookies) == 0 ||
        !g_hash_table_contains(secrets->cookies, GSIZE_TO_POINTER(etf_hash_atom(atom))))
        return COOKIE_NONE;
    return is_distinct(atom) ? COOKIE_DISTINCT : COOKIE_COMMON;
}

const GPtrArray *secrets_distinct_cookies(const Secrets *secrets)
{
    return secrets->distinct_cookies;
}

static void learn_cookie(Secrets *secrets, EtfTerm term)
{
    EtfToken token;
    if (etf_match(term, ETF_ATOM, &token) && !secrets_is_harmless(token.atom))
        secrets_add_cookie(secrets, token.atom);
}

/* Requests and replies */

/* The same numbers are another process on another node. */
static void *key_of_process(EtfTerm process)
{
    EtfToken pid;
    return etf_match(process, ETF_PID, &pid)
               ? GSIZE_TO_POINTER(
                     etf_mix(etf_hash_without_nodes(process), etf_hash_atom(pid.id.node)))
               : NULL;
}

/* A request names what it wants among the plain terms with which it starts. */
static bool names_a_secret(const Secrets *secrets, EtfTerm request)
{
    EtfReader reader = etf_reader(request);
    for (EtfToken token; etf_next(&reader, &token);) {
        const SecretName *name = secrets_name_of(secrets, &token);
        if (name && name->least_size == 0)
            return true;
        if (token.children > 0 && token.start != request.start)
            break;
    }
    return false;
}

static void learn_from_request(Secrets *secrets, const TraceMessage *request)
{
    EtfTerm parts[3];
    EtfAtom label = { 0 };
    if (!request->tag.start || !names_a_secret(secrets, request->body))
        return;
    etf_leading_atom(request->body, &label);
    Request kind = etf_atom_is(label, "get_cookie") ? ASKS_FOR_COOKIE : ASKS_FOR_SECRET;
    g_hash_table_insert(secrets->requests[0],
                        GSIZE_TO_POINTER(etf_hash_without_nodes(request->tag)),
                        GUINT_TO_POINTER(kind));
    if (etf_atom_is(label, "set_cookie") && etf_tuple(request->body, parts, 3))
        learn_cookie(secrets, parts[2]);
}

static Request request_of(const Secrets *secrets, const TraceMessage *reply)
{
    if (reply->kind != MESSAGE_REPLY || (g_hash_table_size(secrets->requests[0]) == 0 &&
                                         g_hash_table_size(secrets->requests[1]) == 0))
        return ASKS_FOR_NOTHING;
    void *tag = GSIZE_TO_POINTER(etf_hash_without_nodes(reply->tag));
    void *latest = g_hash_table_lookup(secrets->requests[0], tag);
    return GPOINTER_TO_UINT(latest ? latest : g_hash_table_lookup(secrets->requests[1], tag));
}

bool secrets_is_answer(const Secrets *secrets, const TraceMessage *message)
{
    return request_of(secrets, message) != ASKS_FOR_NOTHING;
}

void secrets_forget_old_requests(Secrets *secrets)
{
    if (g_hash_table_size(secrets->requests[0]) < LATEST_REQUESTS)
        return;
    g_hash_table_unref(secrets->requests[1]);
    secrets->requests[1] = secrets->requests[0];
    secrets->requests[0] = g_hash_table_new(NULL, NULL);
}

/* Most replies are `ok`, which is ruled out before any hashing. */
static void learn_from_reply(Secrets *secrets, const TraceMessage *reply, EtfTerm sender)
{
    EtfToken answer;
    if (etf_match(reply->body, ETF_ATOM, &answer) && !etf_atom_is(answer.atom, "ok") &&
        (request_of(secrets, reply) == ASKS_FOR_COOKIE ||
         (g_hash_table_size(secrets->auth_servers) > 0 && sender.start &&
          g_hash_table_contains(secrets->auth_servers, key_of_process(sender)))))
        learn_cookie(secrets, reply->body);
}

/* Calls */

/* A cookie, or the pair of them that dist_util has for the two directions of a connection. */
static void learn_from_result(Secrets *secrets, EtfTerm result)
{
    EtfTerm pair[2];
    learn_cookie(secrets, result);
    if (etf_tuple(result, pair, 2)) {
        learn_cookie(secrets, pair[0]);
        learn_cookie(secrets, pair[1]);
    }
}

/* The last argument is the cookie, or in a callback of auth the state {state, Cookie, Table}. */
static void learn_from_call(Secrets *secrets, EtfTerm function, EtfTerm result)
{
    static const char *const modules[] = { "erlang", "auth", "dist_util", "Elixir.Node", NULL };
    static const char *const getters[] = { "get_cookie", "get_cookies", "cookie", NULL };
    static const char *const takers[] = { "set_cookie", "cookie", "node_cookie", "gen_digest",
                                          NULL };
    TraceMfa mfa;
    EtfTerm arguments[3], state[3];
    if (!etf_leads_with_one_of(function, modules) || !trace_mfa_parse(&mfa, function))
        return;
    if (etf_atom_is_one_of(mfa.function, getters))
        learn_from_result(secrets, result);
    size_t count = etf_list_elements(mfa.arguments, arguments, G_N_ELEMENTS(arguments));
    EtfTerm last = count > 0 ? arguments[count - 1] : (EtfTerm){ 0 };
    if (etf_atom_is_one_of(mfa.function, takers))
        learn_cookie(secrets, last);
    if (etf_atom_is(mfa.module, "auth") && etf_tuple(last, state, 3) &&
        etf_is_atom(state[0], "state"))
        learn_cookie(secrets, state[1]);
}

void secrets_learn(Secrets *secrets, const TraceEvent *event, const TraceMessage *message)
{
    const EtfTerm *elements = event->elements;
    if (trace_is_request(message->kind))
        learn_from_request(secrets, message);
    else if (message->kind == MESSAGE_REPLY)
        learn_from_reply(secrets, message, event->from);
    else if (elements[ELEMENT_MFA].start)
        learn_from_call(secrets, elements[ELEMENT_MFA], elements[ELEMENT_RESULT]);
    else if (etf_is_atom(elements[ELEMENT_NAME], "auth"))
        g_hash_table_add(secrets->auth_servers, key_of_process(elements[ELEMENT_WHO]));
}

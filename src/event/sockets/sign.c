/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/sockets/sign.h"

#include "etf/term.h"

#include <glib.h>

#define MOST_ELEMENTS 6

/* Takes what a read gave: bytes, a parsed piece of HTTP, or a datagram with its sender. */
static void take_read(SocketSign *sign, EtfTerm data)
{
    EtfTerm parts[4];
    size_t count = etf_tuple_elements(data, parts, 4);
    sign->kind = SIGN_DATA;
    sign->content = data;
    if (count >= 3 && etf_is(parts[0], ETF_TUPLE)) {
        sign->is_datagram = true;
        sign->peer = socket_endpoint_of_terms(parts[0], parts[1]);
        sign->content = parts[count - 1];
    } else if (count == 2 && !etf_is(parts[0], ETF_ATOM)) { /* with ancillary data after it */
        sign->is_datagram = true;
        sign->content = parts[0];
    }
}

/* {ok, Data} or {error, closed} */
static bool take_result(SocketSign *sign, EtfTerm result)
{
    EtfTerm pair[2];
    if (!etf_tuple(result, pair, 2))
        return false;
    if (etf_is_atom(pair[0], "ok")) {
        take_read(sign, pair[1]);
        return true;
    }
    sign->kind = SIGN_END;
    return etf_is_atom(pair[0], "error") && etf_is_atom(pair[1], "closed");
}

/* {error, Reason} */
static bool take_failure(SocketSign *sign, EtfTerm result)
{
    EtfTerm pair[2];
    if (!etf_tuple(result, pair, 2) || !etf_is_atom(pair[0], "error"))
        return false;
    sign->kind = SIGN_FAILURE;
    sign->content = pair[1];
    return true;
}

/* Each of the next four is given the elements of a message that fits its row of `deliveries`. */

static void take_stream_data(SocketSign *sign, const EtfTerm *elements, size_t count)
{
    sign->content = elements[count - 1];
}

static void take_datagram(SocketSign *sign, const EtfTerm *elements, size_t count)
{
    sign->is_datagram = true;
    sign->peer = socket_endpoint_of_terms(elements[2], elements[3]);
    sign->content = elements[count - 1];
}

static void take_async_result(SocketSign *sign, const EtfTerm *elements, size_t count)
{
    sign->wrapping = WRAPPED_AS_READ;
    if (!take_result(sign, elements[count - 1]))
        sign->kind = SIGN_MENTION;
    else if (etf_is(sign->content, ETF_PORT))
        sign->kind = SIGN_ACCEPT;
}

static void take_write_result(SocketSign *sign, const EtfTerm *elements, size_t count G_GNUC_UNUSED)
{
    take_failure(sign, elements[2]);
}

/* The messages {Label, Socket, ...} that a socket sends to its owner. */
static const struct {
    EtfAtom label;
    uint32_t arity;
    SocketSignKind kind;
    void (*take)(SocketSign *sign, const EtfTerm *elements, size_t count);
} deliveries[] = {
    { ETF_ATOM_OF("tcp"), 3, SIGN_DATA, take_stream_data },
    { ETF_ATOM_OF("ssl"), 3, SIGN_DATA, take_stream_data },
    { ETF_ATOM_OF("http"), 3, SIGN_DATA, take_stream_data },
    { ETF_ATOM_OF("udp"), 5, SIGN_DATA, take_datagram },
    { ETF_ATOM_OF("udp"), 6, SIGN_DATA, take_datagram },
    { ETF_ATOM_OF("inet_async"), 4, SIGN_DATA, take_async_result },
    { ETF_ATOM_OF("tcp_closed"), 2, SIGN_END, NULL },
    { ETF_ATOM_OF("ssl_closed"), 2, SIGN_END, NULL },
    { ETF_ATOM_OF("inet_reply"), 3, SIGN_MENTION, take_write_result },
    { ETF_ATOM_OF("inet_reply"), 4, SIGN_MENTION, take_write_result },
};

static bool parse_delivery(SocketSign *sign, EtfTerm message, uint32_t arity, EtfAtom label)
{
    for (size_t i = 0; i < G_N_ELEMENTS(deliveries); i++) {
        EtfTerm elements[MOST_ELEMENTS];
        if (deliveries[i].arity != arity || !etf_atom_is_ascii(label, deliveries[i].label) ||
            !etf_tuple(message, elements, arity))
            continue;
        sign->kind = deliveries[i].kind;
        sign->socket = elements[1];
        sign->is_delivery = true;
        if (deliveries[i].take)
            deliveries[i].take(sign, elements, arity);
        return true;
    }
    return false;
}

/* {Port, {Verb, Content}} from a port, or {Pid, {Verb, Content}} to one. */
static bool parse_port_message(SocketSign *sign, const TraceObservation *seen, bool is_from_port)
{
    EtfTerm outer[2], inner[2];
    EtfTerm recipient = seen->inbound ? seen->who : seen->other;
    if ((!is_from_port && !etf_is(recipient, ETF_PORT)) ||
        !etf_tuple(seen->content.term, outer, 2) || !etf_tuple(outer[1], inner, 2))
        return false;
    sign->naming = NAMED_BY_ANY_PORT;
    sign->socket = is_from_port ? outer[0] : recipient;
    sign->content = inner[1];
    if (etf_is_atom(inner[0], "control")) {
        sign->kind = is_from_port ? SIGN_CONTROL_REPLY : SIGN_CONTROL;
        return true;
    }
    sign->direction = is_from_port ? SOCKET_READ : SOCKET_WRITE;
    sign->wrapping = is_from_port ? WRAPPED_AS_READ : WRAPPED_AS_COMMAND;
    sign->is_delivery = is_from_port;
    return etf_is_atom(inner[0], is_from_port ? "data" : "command");
}

/* The calls {Verb, Content, ...} that the processes of ssl and of the socket backend serve. */
static const struct {
    EtfAtom verb;
    uint32_t arity;
    SocketSignKind kind;
    SocketDirection direction;
    SocketNaming naming;
} requests[] = {
    { ETF_ATOM_OF("application_data"), 2, SIGN_DATA, SOCKET_WRITE, NAMED_BY_SERVER },
    { ETF_ATOM_OF("recv"), 3, SIGN_ASK_TO_READ, SOCKET_READ, NAMED_BY_SERVER },
    { ETF_ATOM_OF("set_opts"), 2, SIGN_OPTIONS, SOCKET_READ, NAMED_BY_ANY_SERVER },
    { ETF_ATOM_OF("setopts"), 2, SIGN_OPTIONS, SOCKET_READ, NAMED_BY_ANY_SERVER },
    { ETF_ATOM_OF("close"), 2, SIGN_END, SOCKET_WRITE, NAMED_BY_ANY_SERVER },
};

/* Whether the term is a tuple that may be one of ours. Gives its size and its first token. */
static bool peek_inside(EtfTerm term, uint32_t *arity, EtfToken *first)
{
    EtfReader reader = etf_reader(term);
    EtfToken tuple;
    if (!etf_next(&reader, &tuple) || tuple.kind != ETF_TUPLE || tuple.count > MOST_ELEMENTS)
        return false;
    *arity = tuple.count;
    return etf_next(&reader, first);
}

static bool parse_request(SocketSign *sign, const TraceObservation *seen)
{
    uint32_t arity;
    EtfToken verb;
    EtfTerm body = seen->content.parts->body, elements[MOST_ELEMENTS];
    if (!peek_inside(body, &arity, &verb) || verb.kind != ETF_ATOM)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(requests); i++) {
        if (requests[i].arity != arity || !etf_atom_is_ascii(verb.atom, requests[i].verb) ||
            !etf_tuple(body, elements, arity))
            continue;
        sign->kind = requests[i].kind;
        sign->direction = requests[i].direction;
        sign->naming = requests[i].naming;
        sign->wrapping = WRAPPED_FOR_TLS;
        sign->socket = seen->inbound ? seen->who : seen->other;
        sign->content = elements[1];
        bool is_length = etf_is(sign->content, ETF_INTEGER);
        return etf_is(sign->socket, ETF_PID) && (sign->kind != SIGN_ASK_TO_READ || is_length);
    }
    return false;
}

static bool parse_message(SocketSign *sign, const TraceObservation *seen)
{
    const TraceMessage *message = seen->content.parts;
    uint32_t arity;
    EtfToken first;
    sign->witness = seen->inbound ? WITNESS_RECEIVE : WITNESS_SEND;
    if (message->kind == MESSAGE_CALL)
        return parse_request(sign, seen);
    if (message->kind == MESSAGE_REPLY) {
        sign->naming = NAMED_BY_REQUEST;
        return take_result(sign, message->body);
    }
    if (!peek_inside(seen->content.term, &arity, &first))
        return false;
    if (first.kind == ETF_ATOM)
        return parse_delivery(sign, seen->content.term, arity, first.atom);
    return arity == 2 && (first.kind == ETF_PORT || first.kind == ETF_PID) &&
           parse_port_message(sign, seen, first.kind == ETF_PORT);
}

#define LAST_ARGUMENT (-1)

/* Each takes the socket as its first argument. */
typedef struct {
    EtfAtom module, name;
    SocketSignKind kind;
    SocketDirection direction;
    int content; /* the index of that argument */
} Function;

/* clang-format off */
static const Function functions[] = {
    { ETF_ATOM_OF("gen_tcp"), ETF_ATOM_OF("send"),    SIGN_DATA,        SOCKET_WRITE, 1 },
    { ETF_ATOM_OF("ssl"),     ETF_ATOM_OF("send"),    SIGN_DATA,        SOCKET_WRITE, 1 },
    { ETF_ATOM_OF("socket"),  ETF_ATOM_OF("send"),    SIGN_DATA,        SOCKET_WRITE, 1 },
    { ETF_ATOM_OF("gen_udp"), ETF_ATOM_OF("send"),    SIGN_DATA,        SOCKET_WRITE, LAST_ARGUMENT },
    { ETF_ATOM_OF("gen_tcp"), ETF_ATOM_OF("recv"),    SIGN_ASK_TO_READ, SOCKET_READ,  1 },
    { ETF_ATOM_OF("ssl"),     ETF_ATOM_OF("recv"),    SIGN_ASK_TO_READ, SOCKET_READ,  1 },
    { ETF_ATOM_OF("socket"),  ETF_ATOM_OF("recv"),    SIGN_ASK_TO_READ, SOCKET_READ,  0 },
    { ETF_ATOM_OF("gen_udp"), ETF_ATOM_OF("recv"),    SIGN_ASK_TO_READ, SOCKET_READ,  1 },
    { ETF_ATOM_OF("gen_tcp"), ETF_ATOM_OF("close"),   SIGN_END,         SOCKET_WRITE, 0 },
    { ETF_ATOM_OF("ssl"),     ETF_ATOM_OF("close"),   SIGN_END,         SOCKET_WRITE, 0 },
    { ETF_ATOM_OF("socket"),  ETF_ATOM_OF("close"),   SIGN_END,         SOCKET_WRITE, 0 },
    { ETF_ATOM_OF("inet"),    ETF_ATOM_OF("setopts"), SIGN_OPTIONS,     SOCKET_READ,  1 },
    { ETF_ATOM_OF("ssl"),     ETF_ATOM_OF("setopts"), SIGN_OPTIONS,     SOCKET_READ,  1 },
};
/* clang-format on */

static const Function *find_function(EtfTerm mfa)
{
    EtfReader reader = etf_reader(mfa);
    EtfToken tuple, module, name;
    if (!etf_next(&reader, &tuple) || !etf_next(&reader, &module) || module.kind != ETF_ATOM ||
        !etf_next(&reader, &name) || name.kind != ETF_ATOM)
        return NULL;
    for (const Function *row = functions; row < functions + G_N_ELEMENTS(functions); row++) {
        if (etf_atom_is_ascii(name.atom, row->name) && etf_atom_is_ascii(module.atom, row->module))
            return row;
    }
    return NULL;
}

static bool parse_call(SocketSign *sign, const TraceObservation *seen)
{
    const Function *function = find_function(seen->function);
    TraceMfa mfa;
    EtfTerm arguments[MOST_ELEMENTS] = { 0 };
    if (!function || !trace_mfa_parse(&mfa, seen->function))
        return false;
    size_t count = etf_list_elements(mfa.arguments, arguments, MOST_ELEMENTS);
    if (count == 0)
        return false;
    sign->kind = function->kind;
    sign->direction = function->direction;
    sign->witness = (SocketWitness)MIN(WITNESS_FUNCTION + MAX(count, 2) - 2, WITNESS_COUNT - 1);
    sign->socket = arguments[0];
    sign->content =
        arguments[function->content == LAST_ARGUMENT ? (int)count - 1 : function->content];
    sign->is_datagram = etf_atom_is(function->module, "gen_udp");
    if (sign->is_datagram && count > 2) {
        sign->peer = etf_is(arguments[2], ETF_INTEGER) && count > 3
                         ? socket_endpoint_of_terms(arguments[1], arguments[2])
                         : socket_endpoint_of_term(arguments[1]);
    }
    return true;
}

static bool parse_return(SocketSign *sign, const TraceObservation *seen)
{
    const Function *function = find_function(seen->function);
    if (function && function->kind == SIGN_DATA) {
        sign->naming = NAMED_BY_WRITE;
        return take_failure(sign, seen->result);
    }
    sign->naming = NAMED_BY_CALL;
    sign->witness = WITNESS_FUNCTION;
    return function && function->kind == SIGN_ASK_TO_READ && take_result(sign, seen->result);
}

/* Our recorder has a datagram as {Peer, Data}. */
static bool parse_recorded_data(SocketSign *sign, const TraceObservation *seen)
{
    EtfTerm pair[2];
    sign->direction = seen->action == ACTION_WRITE ? SOCKET_WRITE : SOCKET_READ;
    sign->wrapping = seen->action == ACTION_WRITE ? WRAPPED_BY_WRITER : WRAPPED_IN_NOTHING;
    sign->witness = WITNESS_RECORDER;
    sign->socket = seen->socket.handle;
    sign->content = seen->socket.data;
    if (etf_tuple(sign->content, pair, 2) && !etf_is(pair[0], ETF_ATOM)) {
        sign->is_datagram = true;
        sign->peer = socket_endpoint_of_term(pair[0]);
        sign->content = pair[1];
    }
    return true;
}

/* A record of something that happens to a socket has that as its only fact. */
static bool parse_recorded_facts(SocketSign *sign, const TraceObservation *seen)
{
    EtfTerm first = { 0 }, fact[2] = { 0 };
    etf_list_elements(seen->facts, &first, 1);
    etf_tuple(first, fact, 2);
    bool is_closed_by_peer = etf_is_atom(fact[0], "read_failed") && etf_is_atom(fact[1], "closed");
    sign->kind = is_closed_by_peer || etf_is_atom(fact[0], "closed") ? SIGN_END
                 : etf_is_atom(fact[0], "reading")                   ? SIGN_ASK_TO_READ
                 : etf_is_atom(fact[0], "write_failed")              ? SIGN_FAILURE
                                                                     : SIGN_OPTIONS;
    sign->direction = is_closed_by_peer ? SOCKET_READ : SOCKET_WRITE;
    sign->socket = seen->socket.handle;
    sign->content = sign->kind == SIGN_FAILURE ? fact[1] : seen->facts;
    sign->is_datagram = etf_is_atom(etf_lookup(seen->facts, "protocol"), "udp");
    return true;
}

static bool is_string(EtfTerm term, const char *text)
{
    EtfToken token;
    return etf_match(term, ETF_BYTE_LIST, &token) && token.count == strlen(text) &&
           memcmp(token.data.bytes, text, token.count) == 0;
}

static bool parse_open(SocketSign *sign, const TraceObservation *seen)
{
    sign->kind = SIGN_OPEN;
    sign->socket = seen->who;
    sign->is_datagram = etf_is_atom(seen->name, "udp_inet");
    return sign->is_datagram || etf_is_atom(seen->name, "tcp_inet");
}

static bool parse_description(SocketSign *sign, const TraceObservation *seen)
{
    if (!etf_is(seen->who, ETF_PORT))
        return false;
    EtfTerm driver = etf_lookup(seen->facts, "driver");
    sign->kind = SIGN_MENTION;
    sign->socket = seen->who;
    sign->is_datagram = is_string(driver, "udp_inet");
    return sign->is_datagram || is_string(driver, "tcp_inet");
}

static bool parse_close(SocketSign *sign, const TraceObservation *seen)
{
    sign->kind = SIGN_END;
    sign->direction = SOCKET_WRITE;
    sign->naming = NAMED_BY_ANY_PORT;
    sign->socket = seen->who;
    return true;
}

bool socket_sign_parse(SocketSign *sign, const TraceObservation *seen)
{
    static bool (*const parsers[ACTION_COUNT])(SocketSign *, const TraceObservation *) = {
        [ACTION_SEND] = parse_message,
        [ACTION_RECEIVE] = parse_message,
        [ACTION_CALL] = parse_call,
        [ACTION_RETURN] = parse_return,
        [ACTION_WRITE] = parse_recorded_data,
        [ACTION_READ] = parse_recorded_data,
        [ACTION_DESCRIBE_SOCKET] = parse_recorded_facts,
        [ACTION_OPEN] = parse_open,
        [ACTION_DESCRIBE] = parse_description,
        [ACTION_CLOSE] = parse_close,
    };
    bool is_message = seen->action == ACTION_SEND || seen->action == ACTION_RECEIVE;
    if (!parsers[seen->action] || (is_message && !seen->content.parts))
        return false;
    *sign = (SocketSign){ .kind = SIGN_DATA };
    return parsers[seen->action](sign, seen);
}

bool socket_read_is_unasked(const TraceObservation *seen)
{
    static const char *const tags[] = { "tcp", "ssl", "http", NULL };
    return etf_leads_with_one_of(seen->content.term, tags);
}

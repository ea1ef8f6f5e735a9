/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/sockets/handle.h"

#include "etf/term.h"

#define MOST_ELEMENTS 12

/* {'$socket', Ref} */
static bool parse_nif(SocketHandle *handle, EtfTerm term)
{
    EtfTerm pair[2];
    if (!etf_tuple(term, pair, 2) || !etf_is_atom(pair[0], "$socket") || !etf_is(pair[1], ETF_REF))
        return false;
    *handle = (SocketHandle){ HANDLE_NIF, .core = pair[1] };
    return true;
}

/* {'$inet', Module, {Server, {'$socket', Ref}}} */
static bool parse_backend(SocketHandle *handle, EtfTerm term)
{
    EtfTerm outer[3], inner[2];
    if (!etf_tuple(term, outer, 3) || !etf_is_atom(outer[0], "$inet") ||
        !etf_tuple(outer[2], inner, 2) || !parse_nif(handle, inner[1]))
        return false;
    handle->kind = HANDLE_BACKEND;
    handle->server = inner[0];
    return true;
}

static bool parse_plain(SocketHandle *handle, EtfTerm term)
{
    *handle = (SocketHandle){ HANDLE_PORT, .core = term };
    return etf_is(term, ETF_PORT) || parse_backend(handle, term) || parse_nif(handle, term);
}

/* {sslsocket, {Module, Socket, ...}, [Connection, Sender]}, or in newer releases
 * {sslsocket, Socket, Connection, Sender, Module, ...} */
static bool parse_tls(SocketHandle *handle, EtfTerm term)
{
    EtfTerm outer[MOST_ELEMENTS], inner[MOST_ELEMENTS], pids[2] = { 0 };
    size_t count = etf_tuple_elements(term, outer, MOST_ELEMENTS);
    if (count < 3 || !etf_is_atom(outer[0], "sslsocket"))
        return false;
    EtfTerm module = { 0 }, underneath = { 0 };
    if (count > 4) {
        underneath = outer[1];
        pids[0] = outer[2];
        pids[1] = outer[3];
        module = outer[4];
    } else if (etf_tuple_elements(outer[1], inner, MOST_ELEMENTS) >= 2) {
        module = inner[0];
        underneath = inner[1];
        etf_list_elements(outer[2], pids, 2);
    }
    if (!etf_is(pids[0], ETF_PID) || !etf_is(pids[1], ETF_PID) || etf_is_atom(module, "gen_udp"))
        return false;
    EtfTerm core = parse_plain(handle, underneath) ? handle->core : (EtfTerm){ 0 };
    *handle = (SocketHandle){ HANDLE_TLS, core, pids[0], pids[1] };
    return true;
}

bool socket_handle_parse(SocketHandle *handle, EtfTerm term)
{
    return parse_plain(handle, term) || parse_tls(handle, term);
}

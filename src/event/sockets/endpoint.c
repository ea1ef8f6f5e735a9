/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/sockets/endpoint.h"

#include "etf/term.h"

#define IPV6_GROUPS 8

/* The inet driver's numbers for the address families. */
enum {
    FAMILY_IPV4 = 1,
    FAMILY_IPV6 = 2,
    FAMILY_ANY = 3,
    FAMILY_LOOPBACK = 4,
    FAMILY_LOCAL = 5,
};

static void set_address(SocketEndpoint *endpoint, const uint8_t *address, size_t size)
{
    static const uint8_t wildcard[IPV6_SIZE];
    if (memcmp(address, wildcard, size) == 0)
        return;
    memcpy(endpoint->address, address, size);
    endpoint->address_size = (uint8_t)size;
}

static bool read_number(EtfTerm term, int64_t most, uint16_t *number)
{
    EtfToken token;
    if (!etf_match(term, ETF_INTEGER, &token) || token.integer < 0 || token.integer > most)
        return false;
    *number = (uint16_t)token.integer;
    return true;
}

SocketEndpoint socket_endpoint_of_terms(EtfTerm address, EtfTerm port)
{
    SocketEndpoint endpoint = { 0 };
    read_number(port, UINT16_MAX, &endpoint.port);

    EtfTerm groups[IPV6_GROUPS];
    size_t count = etf_tuple_elements(address, groups, IPV6_GROUPS), size = 0;
    if (count != IPV4_SIZE && count != IPV6_GROUPS)
        return endpoint;
    uint8_t bytes[IPV6_SIZE];
    for (size_t i = 0; i < count; i++) {
        uint16_t group;
        if (!read_number(groups[i], count == IPV4_SIZE ? UINT8_MAX : UINT16_MAX, &group))
            return endpoint;
        if (count == IPV6_GROUPS)
            bytes[size++] = (uint8_t)(group >> 8);
        bytes[size++] = (uint8_t)group;
    }
    set_address(&endpoint, bytes, size);
    return endpoint;
}

SocketEndpoint socket_endpoint_of_term(EtfTerm term)
{
    EtfTerm pair[2];
    return etf_tuple(term, pair, 2)
               ? socket_endpoint_of_terms(pair[0], pair[1])
               : socket_endpoint_of_terms(etf_lookup(term, "addr"), etf_lookup(term, "port"));
}

size_t socket_endpoint_of_bytes(SocketEndpoint *endpoint, const uint8_t *bytes, size_t size)
{
    *endpoint = (SocketEndpoint){ 0 };
    if (size < 2 || bytes[0] < FAMILY_IPV4 || bytes[0] > FAMILY_LOCAL)
        return 0;
    if (bytes[0] == FAMILY_LOCAL) /* a path, after its length */
        return size >= 2u + bytes[1] ? 2u + bytes[1] : 0;

    size_t address_size = bytes[0] == FAMILY_IPV4   ? IPV4_SIZE
                          : bytes[0] == FAMILY_IPV6 ? IPV6_SIZE
                                                    : 0;
    if (size < 3 + address_size)
        return 0;
    endpoint->port = (uint16_t)etf_u16(bytes + 1);
    set_address(endpoint, bytes + 3, address_size);
    return 3 + address_size;
}

void socket_endpoint_update(SocketEndpoint *endpoint, const SocketEndpoint *news)
{
    if (news->address_size) {
        memcpy(endpoint->address, news->address, sizeof endpoint->address);
        endpoint->address_size = news->address_size;
    }
    if (news->port)
        endpoint->port = news->port;
}

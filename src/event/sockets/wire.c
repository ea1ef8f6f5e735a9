/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/sockets/wire.h"

#include "etf/token.h"

#include <glib.h>

#define MOST_PORTS 6
#define LONGEST_TLS_RECORD (16384 + 2048)

static WireBytes after(WireBytes bytes, size_t count)
{
    count = MIN(count, bytes.size);
    return (WireBytes){ bytes.data + count, bytes.size - count };
}

static bool starts_with(WireBytes bytes, const char *text)
{
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

/* The size of the first line with its end. 0 if that is not there. */
static size_t size_of_line(WireBytes bytes)
{
    const uint8_t *end = bytes.size > 0 ? memchr(bytes.data, '\n', bytes.size) : NULL;
    return end ? (size_t)(end - bytes.data) + 1 : 0;
}

static uint32_t u24(const uint8_t *at)
{
    return (uint32_t)at[0] << 16 | etf_u16(at + 1);
}

bool wire_starts_http_request(WireBytes bytes)
{
    static const char *const methods[] = { "GET ",   "POST ",    "PUT ",     "DELETE ", "HEAD ",
                                           "PATCH ", "OPTIONS ", "CONNECT ", "TRACE " };
    size_t known = 0;
    while (known < G_N_ELEMENTS(methods) && !starts_with(bytes, methods[known]))
        known++;
    if (known == G_N_ELEMENTS(methods))
        return false;
    size_t line = size_of_line(bytes), version = strlen(" HTTP/1.1\r\n");
    if (line == 0) /* the rest comes with the next read */
        return starts_with(after(bytes, strlen(methods[known])), "/");
    return line > version && starts_with(after(bytes, line - version), " HTTP/1.");
}

bool wire_has_several_http_requests(WireBytes bytes)
{
    for (size_t line; (line = size_of_line(bytes)) > 0;) {
        bytes = after(bytes, line);
        if (size_of_line(bytes) > 0 && wire_starts_http_request(bytes))
            return true;
    }
    return false;
}

bool wire_add_http_name(Text *name, WireBytes bytes)
{
    for (size_t at = 0; at < bytes.size && !name->cut; at++) {
        char next = (char)bytes.data[at];
        bool ends_method = next == ' ' && !memchr(name->data, ' ', name->length);
        if (!ends_method && (!g_ascii_isgraph(next) || next == '?'))
            return true;
        text_add_char(name, next);
    }
    return name->cut;
}

static bool starts_http_response(WireBytes bytes)
{
    return starts_with(bytes, "HTTP/1.1 ") || starts_with(bytes, "HTTP/1.0 ");
}

static bool starts_http(WireBytes bytes)
{
    return wire_starts_http_request(bytes) || starts_http_response(bytes);
}

static bool opens_http2(WireBytes bytes)
{
    return starts_with(bytes, "PRI * HTTP/2.0\r\n");
}

/* CONNECT, a length of one to four bytes, and the protocol's name. */
static bool opens_mqtt(WireBytes bytes)
{
    size_t at = 1;
    while (at < MIN(bytes.size, 4) && bytes.data[at] & 0x80)
        at++;
    WireBytes name = after(bytes, at + 2);
    return starts_with(bytes, "\x10") &&
           (starts_with(name, "\4MQTT") || starts_with(name, "\6MQIsdp"));
}

/* A StartupMessage of version 3, or an SSLRequest. */
static bool opens_postgresql(WireBytes bytes)
{
    return bytes.size >= 8 && etf_u32(bytes.data) == bytes.size &&
           (etf_u16(bytes.data + 4) == 3 || etf_u32(bytes.data + 4) == 80877103);
}

static uint32_t mysql_length(const uint8_t *at)
{
    return (uint32_t)at[2] << 16 | (uint32_t)at[1] << 8 | at[0];
}

/* Packet 0, with protocol 10 and the server's version. */
static bool greets_as_mysql(WireBytes bytes)
{
    return bytes.size > 8 && mysql_length(bytes.data) + 4 == bytes.size && bytes.data[3] == 0 &&
           bytes.data[4] == 10 && g_ascii_isdigit(bytes.data[5]);
}

/* An array of bulk strings. A reply can look the same, but is seldom the first to be seen. */
static bool opens_redis(WireBytes bytes)
{
    size_t line = size_of_line(bytes);
    return starts_with(bytes, "*") && line >= 4 && line <= 8 && g_ascii_isdigit(bytes.data[1]) &&
           starts_with(after(bytes, line - 2), "\r\n$");
}

static bool starts_redis(WireBytes bytes)
{
    size_t line = size_of_line(bytes);
    return line >= 3 && bytes.data[line - 2] == '\r' && bytes.data[0] &&
           strchr("+-:$*_#,%~>", bytes.data[0]);
}

static bool opens_amqp(WireBytes bytes)
{
    return bytes.size >= 8 && starts_with(bytes, "AMQP");
}

/* Each of the next six gives the size of the frame that the bytes start with, or 0 if they start
 * with none. The frame may be longer than the bytes. */

static uint64_t size_of_http2_frame(WireBytes bytes)
{
    bool is_frame = bytes.size >= 9 && bytes.data[3] <= 9 && !(bytes.data[5] & 0x80);
    return is_frame ? 9 + u24(bytes.data) : 0;
}

static uint64_t size_of_websocket_frame(WireBytes bytes)
{
    if (bytes.size < 2 || (bytes.data[0] & 0x30) || (bytes.data[0] & 0x07) > 2)
        return 0;
    uint64_t length = bytes.data[1] & 0x7F, header = bytes.data[1] & 0x80 ? 6 : 2;
    if (length == 126)
        return bytes.size >= 4 ? header + 2 + etf_u16(bytes.data + 2) : 0;
    if (length == 127)
        return bytes.size >= 10 ? header + 8 + etf_u32(bytes.data + 6) : 0;
    return header + length;
}

static uint64_t size_of_mqtt_frame(WireBytes bytes)
{
    uint64_t length = 0;
    for (size_t at = 1; at < MIN(bytes.size, 5) && bytes.data[0] >= 0x10; at++) {
        length |= (uint64_t)(bytes.data[at] & 0x7F) << 7 * (at - 1);
        if (!(bytes.data[at] & 0x80))
            return at + 1 + length;
    }
    return 0;
}

static uint64_t size_of_postgresql_frame(WireBytes bytes)
{
    bool is_frame = bytes.size >= 5 && g_ascii_isalnum(bytes.data[0]);
    return is_frame && etf_u32(bytes.data + 1) >= 4 ? 1 + (uint64_t)etf_u32(bytes.data + 1) : 0;
}

static uint64_t size_of_mysql_frame(WireBytes bytes)
{
    return bytes.size > 4 ? 4 + mysql_length(bytes.data) : 0;
}

static uint64_t size_of_amqp_frame(WireBytes bytes)
{
    bool is_frame = bytes.size >= 8 && bytes.data[0] > 0 && bytes.data[0] <= 8;
    return is_frame ? 8 + (uint64_t)etf_u32(bytes.data + 3) : 0;
}

typedef struct {
    bool (*opens_as_client)(WireBytes bytes);
    bool (*opens_as_server)(WireBytes bytes);
    bool (*starts)(WireBytes bytes);            /* for a protocol of text */
    uint64_t (*size_of_frame)(WireBytes bytes); /* for one of lengths */
    bool is_unmistakable; /* its lengths have 32 bits, so other bytes do not fit them by chance */
    WireProtocol upgrade_of;
    uint16_t ports[MOST_PORTS];
} Protocol;

static const Protocol protocols[WIRE_COUNT] = {
    [WIRE_HTTP] = { wire_starts_http_request, starts_http_response, starts_http,
                    .ports = { 80, 443, 3128, 8080, 8088, 8443 } },
    [WIRE_HTTP2] = { opens_http2, .size_of_frame = size_of_http2_frame, .upgrade_of = WIRE_HTTP },
    [WIRE_WEBSOCKET] = { .size_of_frame = size_of_websocket_frame, .upgrade_of = WIRE_HTTP },
    [WIRE_MQTT] = { opens_mqtt, .size_of_frame = size_of_mqtt_frame, .ports = { 1883, 8883 } },
    [WIRE_POSTGRESQL] = { opens_postgresql, .size_of_frame = size_of_postgresql_frame,
                          .is_unmistakable = true, .ports = { 5432 } },
    [WIRE_MYSQL] = { .opens_as_server = greets_as_mysql,
                     .size_of_frame = size_of_mysql_frame,
                     .ports = { 3306 } },
    [WIRE_REDIS] = { opens_redis, .starts = starts_redis, .ports = { 6379 } },
    [WIRE_AMQP] = { opens_amqp, .size_of_frame = size_of_amqp_frame, .is_unmistakable = true,
                    .ports = { 5672, 5671 } },
};

WireProtocol wire_recognise(WireBytes bytes, bool *is_from_client)
{
    for (WireProtocol each = WIRE_UNKNOWN; each < WIRE_COUNT; each++) {
        const Protocol *protocol = &protocols[each];
        *is_from_client = protocol->opens_as_client && protocol->opens_as_client(bytes);
        if (*is_from_client || (protocol->opens_as_server && protocol->opens_as_server(bytes)))
            return each;
    }
    return WIRE_UNKNOWN;
}

WireProtocol wire_of_port(uint16_t port)
{
    for (WireProtocol each = WIRE_UNKNOWN; port && each < WIRE_COUNT; each++) {
        for (size_t i = 0; i < MOST_PORTS; i++) {
            if (protocols[each].ports[i] == port)
                return each;
        }
    }
    return WIRE_UNKNOWN;
}

/* Any bytes look like the header of some long frame. So the frames must end where the bytes do. */
static bool starts_message(const Protocol *protocol, WireBytes bytes)
{
    if (protocol->starts)
        return protocol->starts(bytes);
    while (bytes.size > 0) {
        uint64_t size = protocol->size_of_frame(bytes);
        if (size == 0 || size > bytes.size)
            return false;
        bytes = after(bytes, (size_t)size);
    }
    return true;
}

WireProtocol wire_resume(WireProtocol expected, WireBytes bytes)
{
    for (WireProtocol each = WIRE_HTTP; each < WIRE_COUNT; each++) {
        const Protocol *protocol = &protocols[each];
        bool is_possible = expected ? each == expected || protocol->upgrade_of == expected
                                    : protocol->is_unmistakable;
        if (is_possible && starts_message(protocol, bytes))
            return each;
    }
    return WIRE_UNKNOWN;
}

bool wire_is_tls(WireBytes bytes, bool must_be_hello)
{
    enum {
        CHANGE_CIPHER_SPEC = 20,
        HANDSHAKE = 22,
        APPLICATION_DATA = 23,
        CLIENT_HELLO = 1
    };
    const uint8_t *at = bytes.data;
    if (bytes.size < 5 || at[0] < CHANGE_CIPHER_SPEC || at[0] > APPLICATION_DATA || at[1] != 3 ||
        at[2] > 4 || etf_u16(at + 3) > LONGEST_TLS_RECORD)
        return false;
    return !must_be_hello || (bytes.size >= 9 && at[0] == HANDSHAKE && at[5] == CLIENT_HELLO &&
                              u24(at + 6) + 4 == etf_u16(at + 3));
}

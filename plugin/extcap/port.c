/* erltrace-port: the client of a node's dbg:trace_port(ip, Port).
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "extcap/capture.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    HOST,
    PORT,
    ON_CLOSE
};

static int try_to_connect(const struct addrinfo *addresses)
{
    const int on = 1;
    for (const struct addrinfo *address = addresses; address; address = address->ai_next) {
        int descriptor = socket(address->ai_family, address->ai_socktype, address->ai_protocol);
        if (descriptor < 0)
            continue;
        /* We never write, so nothing else would notice a host that has vanished. */
        setsockopt(descriptor, SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
        if (connect(descriptor, address->ai_addr, address->ai_addrlen) == 0)
            return descriptor;
        close(descriptor);
    }
    return -1;
}

/* Waits until the port is open, and then relays its records to their end. */
static StreamEnd relay_next_connection(Capture *capture, const struct addrinfo *addresses)
{
    for (; !capture->stopped; capture_wait(capture, -1)) {
        int descriptor = try_to_connect(addresses);
        if (descriptor < 0)
            continue;
        StreamEnd end = capture_relay(capture, descriptor);
        close(descriptor);
        return end;
    }
    return (StreamEnd){ 0 };
}

/* In words for the user, or NULL if the node closed its port cleanly. */
static char *describe_loss(StreamEnd end, const char *const *values)
{
    if (!end.error && !end.cut)
        return NULL;
    return g_strdup_printf("the connection to %s:%s was lost (%s)", values[HOST], values[PORT],
                           end.error ? g_strerror(end.error) : "it ended inside a record");
}

static int capture_once(Capture *capture, const struct addrinfo *addresses,
                        const char *const *values)
{
    StreamEnd end = relay_next_connection(capture, addresses);
    g_autofree char *loss = describe_loss(end, values);
    if (capture->stopped)
        return EXIT_SUCCESS;
    if (loss)
        return capture_break_off(capture, loss);
    if (end.size == 0)
        return capture_fail("%s:%s closed the connection before any event. A trace port serves one "
                            "client at a time",
                            values[HOST], values[PORT]);
    return EXIT_SUCCESS;
}

static int capture_until_stopped(Capture *capture, const struct addrinfo *addresses,
                                 const char *const *values)
{
    for (; !capture->stopped; capture_wait(capture, -1)) {
        StreamEnd end = relay_next_connection(capture, addresses);
        g_autofree char *loss = describe_loss(end, values);
        /* A tunnel to a node that is down may reset every attempt, which loses nothing. */
        if (loss && end.size > 0 && !capture->stopped)
            capture_notice(capture, "Reconnecting: %s", loss);
    }
    return EXIT_SUCCESS;
}

static int capture_port(Capture *capture, const char *const *values)
{
    struct addrinfo *addresses;
    bool reconnect = strcmp(values[ON_CLOSE], "reconnect") == 0;
    if (!g_ascii_string_to_unsigned(values[PORT], 10, 1, G_MAXUINT16, NULL, NULL))
        return capture_fail("the port must be a number from 1 to 65535, not \"%s\"", values[PORT]);
    if (!reconnect && strcmp(values[ON_CLOSE], "stop") != 0)
        return capture_fail("--on-close must be stop or reconnect, not \"%s\"", values[ON_CLOSE]);
    int failure = getaddrinfo(values[HOST], values[PORT],
                              &(struct addrinfo){ .ai_socktype = SOCK_STREAM }, &addresses);
    if (failure)
        return capture_fail("host %s: %s", values[HOST], gai_strerror(failure));

    int status = reconnect ? capture_until_stopped(capture, addresses, values)
                           : capture_once(capture, addresses, values);
    freeaddrinfo(addresses);
    return status;
}

static const LiveOption options[LIVE_MOST_OPTIONS] = {
    [HOST] = { "host", "Host", OPTION_TEXT, "127.0.0.1",
               "Where the node runs, or the near end of an ssh tunnel" },
    [PORT] = { "port", "Port", OPTION_NUMBER, NULL, "The port given to dbg:trace_port(ip, Port)" },
    [ON_CLOSE] = { "on-close", "When the node goes away", OPTION_TEXT, "stop",
                   "stop, or reconnect to wait for it to come back" },
};

const Interface port_interface = { "erltrace-port", "Erlang trace port", capture_port, options };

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

    guint64 size = 0;
    for (; !capture->stopped; capture_wait(capture, -1)) {
        int descriptor = try_to_connect(addresses);
        if (descriptor < 0)
            continue;
        size += capture_relay(capture, descriptor);
        close(descriptor);
        if (!reconnect)
            break;
    }
    freeaddrinfo(addresses);
    if (size == 0 && !capture->stopped)
        return capture_fail("%s:%s closed the connection before any event. A trace port serves one "
                            "client at a time",
                            values[HOST], values[PORT]);
    return EXIT_SUCCESS;
}

static const LiveOption options[LIVE_MOST_OPTIONS] = {
    [HOST] = { "host", "Host", OPTION_TEXT, "127.0.0.1",
               "Where the node runs, or the near end of an ssh tunnel" },
    [PORT] = { "port", "Port", OPTION_NUMBER, NULL, "The port given to dbg:trace_port(ip, Port)" },
    [ON_CLOSE] = { "on-close", "When the node goes away", OPTION_TEXT, "stop",
                   "stop, or reconnect to wait for it to come back" },
};

const Interface port_interface = { "erltrace-port", "Erlang trace port", capture_port, options };

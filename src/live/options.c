/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/options.h"

#include <glib.h>

#define TERM_SIZES G_STRINGIFY(USUAL_TERM_SIZE) ", or with sockets " G_STRINGIFY(SOCKETS_TERM_SIZE)

const LiveOption live_options[LIVE_MOST_OPTIONS] = {
    [LIVE_NODE] = { "node", "Node", OPTION_TEXT, NULL, "The node's full name, such as app@host" },
    [LIVE_COOKIE_FILE] = { "cookie-file", "Cookie file", OPTION_FILE, "~/.erlang.cookie",
                           "A file that holds the node's cookie" },
    [LIVE_PROCESSES] = { "processes", "Processes", OPTION_TEXT, "",
                         "all, new, registered names, pids, roles, parts of labels, or peers such "
                         "as "
                         "10.0.0.7 or 10.0.0.7:39176, with commas between. With + before it, one "
                         "need not match yet. The default is all, unless an application or a "
                         "supervisor is given" },
    [LIVE_APP] = { "app", "Applications", OPTION_TEXT, "",
                   "Trace the processes of these applications, with commas between" },
    [LIVE_SUPERVISOR] = { "supervisor", "Supervisors", OPTION_TEXT, "",
                          "Trace these supervisors and all below them: names or pids, with commas "
                          "between" },
    [LIVE_EVENTS] = { "events", "Events", OPTION_TEXT, "send,receive,procs,call,callback_return",
                      "Any of send, receive, procs, call, gc, running; return, or callback_return "
                      "for "
                      "only those that are safe on a loop; children to trace "
                      "what the processes spawn; sender, took, log, mailbox, vitals, telemetry, "
                      "or evidence for "
                      "those six; sockets for what they read and write, with send, receive and "
                      "procs" },
    [LIVE_FUNCTIONS] = { "functions", "Functions", OPTION_TEXT, "",
                         "m, m:f, m:f/1, MyApp.Worker.run/2, shop_* or Shop.*, with commas "
                         "between" },
    [LIVE_STATE] = { "state", "States", OPTION_TEXT, "",
                     "Record how the states of these servers change. Each is given as a process "
                     "is, and may have a path to one part, as in cart:items or "
                     "ShopWeb.CartLive:socket.assigns" },
    [LIVE_NO_SNAPSHOT] = { "no-snapshot", "No snapshot", OPTION_SWITCH, "",
                           "Do not record what each process is and who supervises it" },
    [LIVE_COPY_DICTIONARIES] = { "copy-dictionaries", "Copy dictionaries", OPTION_SWITCH, "",
                                 "Before OTP 26.2, read labels, child ids and supervisors too. "
                                 "That copies dictionaries whole, which can stall the node" },
    [LIVE_KEEP_SECRETS] = { "keep-secrets", "Keep secrets", OPTION_SWITCH, "",
                            "Record the cookie, keys and passwords as they are" },
    [LIVE_MAX_EVENTS] = { "max-events", "Stop after events", OPTION_NUMBER, "100000",
                          "Tracing stops after this many events" },
    [LIVE_MAX_SECONDS] = { "max-seconds", "Stop after seconds", OPTION_NUMBER, "60",
                           "Tracing stops after this long" },
    [LIVE_MAX_RATE] = { "max-rate", "Stop above events a second", OPTION_NUMBER, "",
                        "Tracing stops when one second has more events. The default is none" },
    [LIVE_MAX_CPU] = { "max-cpu", "Pause above CPU percent", OPTION_NUMBER, "10",
                       "Messages and calls pause while tracing would take more than this "
                       "percentage "
                       "of the node's schedulers" },
    [LIVE_MAX_SIZE] = { "max-size", "Most megabytes", OPTION_NUMBER, "200",
                        "Messages and calls pause so that the recording stays within this many "
                        "MB" },
    [LIVE_MAX_TERM_SIZE] = { "max-term-size", "Cut terms at KiB", OPTION_NUMBER, "",
                             "A term of more KiB is cut. The default is " TERM_SIZES },
    [LIVE_TRACER] = { "tracer", "Tracer", OPTION_TEXT, "",
                      "native or erlang. The default is the native one where it has been tested" },
    [LIVE_IPV6] = { "ipv6", "IPv6", OPTION_SWITCH, "",
                    "For a node with -proto_dist inet6_tcp or inet6_tls" },
    [LIVE_TLS_OPTIONS] = { "tls-options", "TLS options file", OPTION_FILE, "",
                           "For a node with TLS distribution: a file as for -ssl_dist_optfile, "
                           "with the client's options" },
    [LIVE_DIST_PORT] = { "dist-port", "Distribution port", OPTION_NUMBER, "",
                         "For a node without epmd: the port that it listens on" },
    [LIVE_ESCRIPT] = { "escript", "escript", OPTION_FILE, "",
                       "The escript of the Erlang to attach with, if it is not on the PATH" },
};

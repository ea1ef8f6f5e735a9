/* What the two live capture interfaces, erltrace-port and erltrace-node, share. Wireshark runs this
 * extcap program, and reads the capture from it as pcap through a pipe.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/time.h"
#include "live/options.h"

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

typedef struct {
    FILE *pipe;         /* to Wireshark */
    pid_t parent;       /* the process that started us; if that changes, it has died */
    const char *folder; /* where this program is, and the Erlang helper with it */
    bool stopped;       /* nobody is reading any more */
    TraceTime latest;   /* the last timestamp of the present stream, if it has had one */
} Capture;

typedef struct {
    const char *name;  /* for tshark -i */
    const char *title; /* in Wireshark's list of interfaces */
    /* Runs the capture and returns the exit status. `values` has a string for each option, in their
     * order, and ends with NULL. */
    int (*capture)(Capture *capture, const char *const *values);
    /* Wireshark shows these in a dialog, and passes them on the command line. */
    const LiveOption *options;
} Interface;

extern const Interface port_interface, node_interface;

/* Prints a message to standard error, which Wireshark shows to the user. Returns EXIT_FAILURE. */
int capture_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Writes the pcap file header to the pipe. */
void capture_begin(Capture *capture);

/* How a stream of records ended. */
typedef struct {
    guint64 size; /* how many bytes it had */
    int error;    /* the errno of the read that failed, or 0 */
    bool cut;     /* its last bytes are not the end of a record */
} StreamEnd;

/* Reads trace records from `descriptor` and writes them to Wireshark as packets, until the stream
 * ends or the capture stops. The descriptor stays open. */
StreamEnd capture_relay(Capture *capture, int descriptor);

/* Adds one whole record. With a time of 0 it inherits the last. */
void capture_record(Capture *capture, const uint8_t *record, size_t size, int64_t ns);

/* Adds a frame with the tag `notice`. */
void capture_notice(Capture *capture, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* For a capture that ends against the user's will: gives `cause` in a last frame, where it stays
 * with a saved capture, and as an error. Returns EXIT_FAILURE. */
int capture_break_off(Capture *capture, const char *cause);

/* Flushes the pipe and waits a moment for input, or just waits if `descriptor` is -1. Returns
 * whether a read would return at once. Sets `stopped` if Wireshark has gone. */
bool capture_wait(Capture *capture, int descriptor);

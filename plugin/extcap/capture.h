/* What the two interfaces share.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#define MOST_OPTIONS 10

typedef struct {
    FILE *pipe; /* to Wireshark */
    pid_t parent;
    const char *folder; /* of this program */
    bool stopped;       /* nobody is reading any more */
} Capture;

typedef struct {
    const char *name, *title, *type;
    const char *fallback; /* NULL if the option is required */
    const char *help;
} Option;

typedef struct {
    const char *name, *title;
    int (*capture)(Capture *capture, const char *const *values); /* in the order of the options */
    Option options[MOST_OPTIONS];
} Interface;

extern const Interface port_interface, node_interface;

/* Wireshark shows the message. Returns the exit status. */
int capture_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

void capture_begin(Capture *capture);

/* Passes a stream of trace records on, until it ends or the capture stops. Returns its size. */
guint64 capture_relay(Capture *capture, int descriptor);

/* Waits a moment for input, or with -1 just waits. False if there is none yet. */
bool capture_wait(Capture *capture, int descriptor);

/* What a recording is asked to do: the values of `live_options`, checked and with their meaning.
 * The words of --events are known here alone.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/options.h"
#include "live/release.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define LIVE_MEGABYTE 1000000

typedef enum {
    SUBJECT_NODE,    /* erltrace record, on running nodes */
    SUBJECT_CAPTURE, /* Wireshark's live capture */
    SUBJECT_COMMAND, /* erltrace record, on a command's own VM */
} LiveSubject;

/* The kinds of event that can be recorded. */
enum {
    TRACES_SEND = 1 << 0,
    TRACES_RECEIVE = 1 << 1,
    TRACES_PROCS = 1 << 2,
    TRACES_CALL = 1 << 3,
    TRACES_RETURN = 1 << 4,
    TRACES_CALLBACK_RETURN = 1 << 5,
    TRACES_GC = 1 << 6,
    TRACES_RUNNING = 1 << 7,
    TRACES_CHILDREN = 1 << 8,
    TRACES_SENDER = 1 << 9,
    TRACES_TOOK = 1 << 10,
    TRACES_LOG = 1 << 11,
    TRACES_MAILBOX = 1 << 12,
    TRACES_SOCKETS = 1 << 13,
    TRACES_VITALS = 1 << 14,
    TRACES_TELEMETRY = 1 << 15,
    TRACES_STATE = 1 << 16, /* no word of --events asks for this, but --state does */
};

typedef struct {
    LiveSubject subject;
    const char *const *values; /* borrowed; that of LIVE_NODE may have several, with commas */
    unsigned events;
    uint64_t limits[LIVE_MOST_OPTIONS]; /* the value of each option that is a limit; 0 for none */

    bool cluster;               /* the nodes that these are connected to are recorded too */
    const LiveRelease *release; /* may be NULL; else an empty node or cookie file is its own */
} LiveJob;

/* `values` has a string for each of `live_options`. False if one of them is wrong. */
bool live_job_parse(LiveJob *job, LiveSubject subject, const char *const *values, GError **error);

/* The job for erltrace_job.erl, as strings of the form name=value. The caller frees them. */
GStrv live_job_words(const LiveJob *job);

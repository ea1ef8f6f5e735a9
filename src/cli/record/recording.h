/* One run of erltrace record. It is given the channel's packets, and takes their records this way:
 *
 *     clock correction → order of time → watch for a crash → window of --keep → file
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "cli/record/channel.h"
#include "cli/record/crash.h"
#include "cli/record/file.h"
#include "cli/record/order.h"
#include "cli/record/settings.h"
#include "cli/record/window.h"

/* How long a loop may wait between two calls of recording_tick. */
#define RECORDING_TICK_MS 100

typedef enum {
    NODE_STARTING,
    NODE_TRACING,
    NODE_ENDED,
    NODE_REFUSED,
} NodeState;

typedef struct {
    char *name;
    NodeState state;
    bool is_measured; /* its clock has been compared with the first node's */
    int64_t shift_ns; /* added to its times */
} RecordedNode;

typedef struct {
    uint64_t events, evidence, dropped;
} RecordCounts;

typedef struct {
    GPtrArray *nodes; /* RecordedNodes, by their number on the channel */
    TimeOrder *order;
    CrashWatch *watch; /* NULL unless a crash is awaited */
    Window *window;    /* NULL unless entries are being held */
    RecordFile file;

    int64_t started_us;  /* when the first records came, or 0 */
    int64_t stop_due_us; /* when the nodes should be asked to finish, or 0 */
    char *stop_reason;   /* the first one, as a sentence; NULL while there is none */
    char *refusal;       /* the first failure of a node, to be told if none starts */
    bool met_fault;      /* a crash was awaited, and has come */
    bool broke_off;      /* a node was lost before it was asked to stop */
    bool met_limit;      /* a limit has ended the recording of a node */
    bool has_default_event_limit;

    RecordCounts received, written;
    GPtrArray *notices; /* the texts of the first ones that were written */
    uint64_t notice_count;
} Recording;

/* Clear the recording even if this fails. */
bool recording_init(Recording *recording, const RecordSettings *settings, Command *command);
void recording_clear(Recording *recording);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, recording_clear)

/* Reads the channel once, and takes its packets. False at its end. */
bool recording_read(Recording *recording, Channel *channel);

/* Writes whatever is ready. Returns whether the nodes should be asked to finish. */
bool recording_tick(Recording *recording);

/* Makes the nodes due to finish, and gives the reason unless there is one. */
void recording_stop(Recording *recording, const char *reason);

guint recording_count_nodes(const Recording *recording, NodeState state);

/* Writes the rest, once the channel has ended. Any node that had not was broken off, by `cause`. */
void recording_end(Recording *recording, const char *cause);

/* Adds a notice after recording_end, unless nothing was recorded. */
void recording_add_postscript(Recording *recording, const char *text);

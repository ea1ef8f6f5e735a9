/* The stream of a recording, for the command and the extcap alike. It reads the channel, and takes
 * each node's records this way:
 *
 *     shaper → limits → order of time → the caller
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/channel.h"
#include "live/stream/limits.h"
#include "live/stream/order.h"
#include "live/stream/shaper.h"

/* How long a loop may wait between two calls of live_stream_tick. */
#define LIVE_TICK_MS 25

typedef enum {
    NODE_STARTING,
    NODE_TRACING,
    NODE_ENDED,
    NODE_REFUSED,
} NodeState;

typedef struct {
    char *name;
    NodeState state;
    bool was_asked;   /* it has been asked to finish */
    bool is_measured; /* its clock has been compared with the first node's */
    int64_t shift_ns; /* this is added to its times */
    uint64_t fetched; /* the bytes that have come from its tracer */
    Shaper *shaper;
    NodeCounts counts;
} LiveNode;

/* The caller may read all of this. Each text is the first of its kind, and NULL while there is
 * none. */
typedef struct {
    const LiveJob *job;
    Channel channel;
    GPtrArray *nodes; /* LiveNodes, by their number on the channel */
    TimeOrder *order;

    int64_t started_us; /* when the first records came, or 0 */
    uint64_t events, dropped, size;
    char *limit;   /* the notice of a limit that has ended a node's recording, and so all others' */
    char *failure; /* why a node was refused or broke off */
    char *breakage; /* the notice that a node was lost before it was asked to stop */
} LiveStream;

/* The caller opens the channel. The job must outlive the stream. */
void live_stream_init(LiveStream *stream, const LiveJob *job);
void live_stream_clear(LiveStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(LiveStream, live_stream_clear)

/* Reads the channel once, and takes its packets. False at its end. */
bool live_stream_read(LiveStream *stream);

/* Does what is due by the clock, and sends the nodes what we have to ask. */
void live_stream_tick(LiveStream *stream);

/* Asks each node to finish, unless it has been asked. */
void live_stream_finish(LiveStream *stream);

/* Call this once the channel has ended. Any node that had not was broken off, by `cause`. */
void live_stream_end(LiveStream *stream, const char *cause);

/* For a node whose last records have not come through the channel. The second says that they were
 * all, so that live_stream_end does not call it broken off. */
void live_stream_add_records(LiveStream *stream, guint node, const GByteArray *records);
void live_stream_end_in_order(LiveStream *stream, guint node);

/* The next entry, which the caller takes over. NULL if there is none, or it must still wait. */
Entry *live_stream_pop(LiveStream *stream);

static inline LiveNode *live_stream_node(const LiveStream *stream, guint number)
{
    return stream->nodes->pdata[number];
}

guint live_stream_count_nodes(const LiveStream *stream, NodeState state);

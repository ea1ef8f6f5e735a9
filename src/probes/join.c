/* The join reads the probe log twice.
 *
 * In the first pass, trace_join_new sorts the trace's sends and the log's message-send probes into
 * lanes by sender. It keeps little more than their times and recipients in memory, and writes the
 * messages to a temporary file. align.c then decides which probe belongs to which send.
 *
 * In the second pass, the source from trace_join_source finds each probe in its lane again by its
 * time, and rewrites the record with the trace's node, the trace's clock and the message.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "probes/join.h"

#include "etf/hash.h"
#include "etf/term.h"
#include "etf/writer.h"
#include "event/probe.h"
#include "event/record.h"
#include "platform/platform.h"
#include "probes/align.h"
#include "probes/probe_log.h"

#include <errno.h>
#include <stdio.h>

typedef struct {
    gint64 key; /* of sender and remoteness; stands first, so that g_int64_hash can take a Lane */
    AlignLane lane;
} Lane;

struct TraceJoin {
    TraceSource base;     /* set up by trace_join_source */
    TraceSource *probes;  /* the log, for the second pass */
    GHashTable *lanes;    /* a set of Lanes */
    GByteArray *node;     /* owns the bytes of `writer.node` */
    GByteArray *record;   /* the probe record that was last rewritten */
    EtfIdentifier writer; /* the trace's first traced pid, which gives its node and creation */
    FILE *contents;       /* each send's size and message, since they may not fit in memory */
    uint64_t contents_size;
    TraceClock clock; /* the trace's */
    int64_t offset;   /* subtracted from a probe's time to put it on that clock */
    size_t joined;    /* how many probes have a send */
};

static void free_lane(void *data)
{
    Lane *lane = data;
    g_array_unref(lane->lane.sends);
    g_array_unref(lane->lane.probes);
    g_free(lane);
}

void trace_join_free(TraceJoin *join)
{
    g_clear_pointer(&join->probes, trace_source_free);
    g_clear_pointer(&join->contents, fclose);
    g_hash_table_unref(join->lanes);
    g_byte_array_unref(join->node);
    g_byte_array_unref(join->record);
    g_free(join);
}

size_t trace_join_count(const TraceJoin *join)
{
    return join->joined;
}

/* A pid without its node, which a probe log does not know. One is added, because an AlignItem's
 * recipient of 0 means that there is no local pid. */
static uint64_t numbers_of(const EtfToken *pid)
{
    return (pid->id.number << 32 | pid->id.serial) + 1;
}

/* Makes the item for a dbg send or a send probe, and returns the lane that it belongs in, which is
 * created if need be. Returns NULL if the event cannot be joined: it has no time, is not from a
 * process, or goes to an alias or a port, for which no probe fires. */
static AlignLane *lane_of(TraceJoin *join, const TraceEvent *event, AlignItem *item)
{
    EtfToken from, to, node;
    EtfTerm pair[2];
    if (event->time.clock == CLOCK_NONE || !etf_match(event->from, ETF_PID, &from) ||
        !etf_peek(event->to, &to) || to.kind == ETF_REF || to.kind == ETF_PORT)
        return NULL;
    bool named_node = etf_tuple(event->to, pair, 2) && etf_match(pair[1], ETF_ATOM, &node);
    bool remote = to.kind == ETF_PID ? !etf_atoms_equal(to.id.node, from.id.node)
                                     : named_node && !etf_atoms_equal(node.atom, join->writer.node);
    /* The time is capped, so that the sums and differences in align.c cannot overflow. */
    *item = (AlignItem){ .ns = MIN(event->time.ns, TRACE_LATEST_NS / 4),
                         .recipient = to.kind == ETF_PID && !remote ? numbers_of(&to) : 0,
                         .send = NOT_JOINED };

    gint64 key = (gint64)etf_mix(numbers_of(&from), remote);
    Lane *lane = g_hash_table_lookup(join->lanes, &key);
    if (!lane) {
        lane = g_new(Lane, 1);
        *lane = (Lane){ key,
                        { g_array_new(false, false, sizeof *item),
                          g_array_new(false, false, sizeof *item), remote } };
        g_hash_table_add(join->lanes, lane);
    }
    return &lane->lane;
}

static void add_send(TraceJoin *join, const TraceEvent *event)
{
    EtfTerm message = event->elements[ELEMENT_MESSAGE];
    EtfToken who;
    AlignItem item;
    if (trace_is_listing(event->kind) || !etf_match(event->elements[ELEMENT_WHO], ETF_PID, &who))
        return;
    if (!join->writer.node.bytes && who.id.node.size > 0) {
        join->writer = who.id;
        join->writer.node.bytes =
            g_byte_array_append(join->node, who.id.node.bytes, who.id.node.size)->data;
    }
    bool usable = event->kind == EVENT_SEND && event->time.clock == join->clock &&
                  etf_atoms_equal(who.id.node, join->writer.node);
    AlignLane *lane = usable ? lane_of(join, event, &item) : NULL;
    if (!lane)
        return;
    size_t size = etf_size(message);
    item.content = join->contents_size;
    g_array_append_val(lane->sends, item);
    join->contents_size += fwrite(&size, 1, sizeof size, join->contents);
    join->contents_size += fwrite(message.start, 1, size, join->contents);
}

static void add_probe(TraceJoin *join, const TraceEvent *event)
{
    AlignItem item;
    AlignLane *lane = trace_is_probe(event, "message-send") ? lane_of(join, event, &item) : NULL;
    if (lane)
        g_array_append_val(lane->probes, item);
}

static bool read_all(TraceJoin *join, TraceSource *source,
                     void (*add)(TraceJoin *, const TraceEvent *), GError **error)
{
    GError *failure = NULL;
    TraceRecord record;
    for (TraceFrame frame; source->next(source, &frame, &failure); trace_record_clear(&record)) {
        g_autofree char *fault = trace_frame_decode(&record, &frame);
        if (!fault)
            add(join, &record.event);
    }
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

static bool fail_on_contents(GError **error)
{
    g_set_error(error, TRACE_ERROR, 0, "the temporary file for the join: %s", g_strerror(errno));
    return false;
}

TraceJoin *trace_join_new(TraceSource *trace, TraceSource *probes, GError **error)
{
    TraceJoin *join = g_new(TraceJoin, 1);
    *join = (TraceJoin){
        .lanes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_lane),
        .node = g_byte_array_new(),
        .record = g_byte_array_new(),
        .contents = platform_open_nameless_stream(error),
        .clock = trace->first_time.clock,
    };
    if (!join->contents || !read_all(join, trace, add_send, error) ||
        !read_all(join, probes, add_probe, error) ||
        !((fflush(join->contents) == 0 && !ferror(join->contents)) || fail_on_contents(error))) {
        trace_join_free(join);
        return NULL;
    }
    g_autoptr(GPtrArray) lanes = g_ptr_array_new();
    GHashTableIter all;
    g_hash_table_iter_init(&all, join->lanes);
    for (void *lane; g_hash_table_iter_next(&all, &lane, NULL);)
        g_ptr_array_add(lanes, &((Lane *)lane)->lane);
    join->joined = trace_align(lanes, &join->offset);
    return join;
}

static const AlignItem *send_of(TraceJoin *join, const TraceEvent *event)
{
    AlignItem item;
    const AlignLane *lane =
        trace_is_probe(event, "message-send") ? lane_of(join, event, &item) : NULL;
    return lane ? trace_aligned_send(lane, &item) : NULL;
}

/* Writes a probe's sender or recipient, with the trace's node in place of PROBE_NODE. */
static void write_party(TraceJoin *join, EtfTerm party)
{
    EtfToken pid;
    if (!party.start) {
        etf_write_u8(join->record, TAG_NIL_EXT);
    } else if (join->writer.node.bytes && etf_peek(party, &pid) &&
               (pid.kind == ETF_PID || pid.kind == ETF_PORT) &&
               etf_atom_is(pid.id.node, PROBE_NODE)) {
        pid.id.node = join->writer.node;
        pid.id.creation = join->writer.creation;
        etf_write_process(join->record, pid.kind, &pid.id);
    } else {
        etf_write_term(join->record, party);
    }
}

/* Writes {NanosecondsToItsSend, Message}. False if the temporary file cannot be read. */
static bool write_content(TraceJoin *join, const AlignItem *send, TraceTime time)
{
    GByteArray *out = join->record;
    size_t size;
    etf_write_tuple(out, 2);
    etf_write_integer(out, send->ns - time.ns);
    if (fseeko(join->contents, (off_t)send->content, SEEK_SET) != 0 ||
        fread(&size, sizeof size, 1, join->contents) != 1)
        return false;
    g_byte_array_set_size(out, out->len + (guint)size);
    return fread(out->data + out->len - size, 1, size, join->contents) == size;
}

static TraceTime on_trace_clock(const TraceJoin *join, TraceTime time)
{
    return join->joined > 0
               ? (TraceTime){ join->clock,
                              MAX(MIN(time.ns, TRACE_LATEST_NS / 4) - join->offset, 0) }
               : time;
}

static bool next_joined(TraceSource *source, TraceFrame *frame, GError **error)
{
    TraceJoin *join = (TraceJoin *)source;
    TraceRecord record;
    const TraceEvent *event = &record.event;
    if (!join->probes->next(join->probes, frame, error))
        return false;
    trace_record_decode(&record, frame->bytes, frame->size);
    if (event->kind != EVENT_PROBE)
        return true;
    const AlignItem *send = send_of(join, event);
    TraceTime time = on_trace_clock(join, event->time);
    trace_record_begin(join->record);
    etf_write_tuple(join->record, send ? 7 : 6);
    etf_write_term(join->record, (EtfTerm){ event->elements[ELEMENT_TAG].start,
                                            event->elements[ELEMENT_PROBE].end });
    write_party(join, event->from);
    write_party(join, event->to);
    etf_write_term(join->record, event->elements[ELEMENT_DETAILS]);
    if (send && !write_content(join, send, time))
        return fail_on_contents(error);
    trace_write_time(join->record, time, true);
    trace_record_finish(join->record, frame);
    return true;
}

static void free_source(TraceSource *source)
{
    trace_join_free((TraceJoin *)source);
}

TraceSource *trace_join_source(TraceJoin *join, TraceSource *probes)
{
    join->probes = probes;
    join->base = *probes;
    join->base.next = next_joined;
    join->base.free = free_source;
    join->base.first_time = on_trace_clock(join, probes->first_time);
    return &join->base;
}

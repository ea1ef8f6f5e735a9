/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/rescue.h"

#include "etf/writer.h"
#include "event/source.h"
#include "live/stream/terms.h"

#include <sys/shm.h>
#include <unistd.h>

#define OWNER_ONLY 0600

/* A VM that halts closes its sockets first, and then takes a moment to end. */
#define PATIENCE_US (2 * G_USEC_PER_SEC)
#define STEP_US 1000

static bool give_to(const Rescue *rescue, uid_t user)
{
    struct shmid_ds details = { .shm_perm = { .uid = user, .gid = getegid(), .mode = OWNER_ONLY } };
    return shmctl(rescue->id, IPC_SET, &details) == 0;
}

Rescue rescue_prepare(uid_t user)
{
    Rescue rescue = { .id = shmget(IPC_PRIVATE, REFUGE_SIZE, OWNER_ONLY) };
    if (rescue.id < 0)
        return rescue;
    void *memory = shmat(rescue.id, NULL, 0);
    give_to(&rescue, user);
    /* On Linux, which alone has a native tracer, the VM can still attach it after this. */
    shmctl(rescue.id, IPC_RMID, NULL);
    if ((intptr_t)memory != -1) {
        rescue.refuge = memory;
        rescue.refuge->key = (uint64_t)g_random_int() << 32 | g_random_int();
    }
    return rescue;
}

void rescue_clear(Rescue *rescue)
{
    if (rescue->refuge)
        shmdt(g_steal_pointer(&rescue->refuge));
}

char *rescue_address(const Rescue *rescue)
{
    return rescue->refuge
               ? g_strdup_printf("%d,%" G_GUINT64_FORMAT, rescue->id, rescue->refuge->key)
               : g_strdup("");
}

/* False if the VM lives on, or did so when its tracer was unloaded: what it did then is unseen. */
static bool has_ended_while_traced(const Rescue *rescue)
{
    struct shmid_ds details;
    int64_t due_us = g_get_monotonic_time() + PATIENCE_US;
    /* The VM's user must not come back to change what we are reading. */
    if (!give_to(rescue, geteuid()))
        return false;
    while (rescue->refuge->is_in_use && shmctl(rescue->id, IPC_STAT, &details) == 0 &&
           g_get_monotonic_time() < due_us) {
        if (details.shm_nattch == 1)
            return rescue->refuge->is_in_use;
        g_usleep(STEP_US);
    }
    return false;
}

/* Appends the bytes between two positions. The VM may be another user's, so nothing that it has
 * written is relied on. */
static bool add_span(GByteArray *out, const Ring *ring, size_t room, uint64_t from, uint64_t to)
{
    if (ring->capacity == 0 || ring->capacity > room || from > to || to - from > ring->capacity)
        return false;
    guint held = out->len;
    g_byte_array_set_size(out, held + (guint)(to - from));
    ring_copy(ring, from, out->data + held, to - from);
    return true;
}

/* erltrace_inside.erl makes a halt leave this atom. Other processes may add events for a moment. */
static bool has_halted(Refuge *refuge, const GByteArray *last_records)
{
    static const char mark[] = "erltrace_halts";
    uint64_t taken = refuge_ring(refuge)->taken;
    g_autoptr(GByteArray) earlier = g_byte_array_new();
    add_span(earlier, refuge_copy(refuge), REFUGE_COPY,
             taken - MIN(taken - refuge->first, REFUGE_KEPT), taken);
    return (last_records->len > 0 && term_holds(term_in(last_records), mark)) ||
           (earlier->len > 0 && term_holds(term_in(earlier), mark));
}

/* Writes {stopped, Node, Time}, as the agent would have. */
static void write_end(GByteArray *record, const char *node)
{
    int64_t now_us = g_get_real_time(), seconds = now_us / G_USEC_PER_SEC;
    TraceFrame frame;
    trace_record_begin(record);
    etf_write_tuple(record, 3);
    etf_write_name(record, "stopped");
    etf_write_name(record, node);
    etf_write_tuple(record, 3);
    etf_write_integer(record, seconds / 1000000);
    etf_write_integer(record, seconds % 1000000);
    etf_write_integer(record, now_us % G_USEC_PER_SEC);
    trace_record_finish(record, &frame);
}

/* Appends the events that the stream lacks. False if they are not all there. */
static bool add_last_events(GByteArray *out, Refuge *refuge, const LiveNode *node)
{
    const Ring *ring = refuge_ring(refuge);
    uint64_t next = refuge->first + node->fetched;
    if (ring->taken - next > REFUGE_KEPT ||
        !add_span(out, refuge_copy(refuge), REFUGE_COPY, next, ring->taken) ||
        !add_span(out, ring, REFUGE_RING, ring->taken, ring->written))
        return false;
    if (refuge->unnoted_drops > 0) {
        etf_write_u8(out, RECORD_OF_DROP);
        etf_write_u32(out, refuge->unnoted_drops);
    }
    return true;
}

const char *rescue_last_events(const Rescue *rescue, LiveStream *stream, bool has_status)
{
    g_autoptr(GByteArray) records = g_byte_array_new(), end = g_byte_array_new();
    if (!rescue->refuge || live_stream_count_nodes(stream, NODE_TRACING) == 0 ||
        !has_ended_while_traced(rescue) ||
        !add_last_events(records, rescue->refuge, live_stream_node(stream, 0)))
        return "the VM ended abruptly, so its last events may be missing";
    if (records->len > 0)
        live_stream_add_records(stream, 0, records);
    if (has_status || has_halted(rescue->refuge, records)) {
        write_end(end, live_stream_node(stream, 0)->name);
        live_stream_add_records(stream, 0, end);
        live_stream_end_in_order(stream, 0);
    }
    return "the VM ended without a halt that we could see, as when it is killed or crashes";
}

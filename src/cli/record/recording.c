/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/recording.h"

#include "event/coverage/loss.h"
#include "event/coverage/notice.h"
#include "syntax/text.h"

#include <errno.h>

/* Time for a crash's consequences: the exits of linked processes, the logs and the restarts. */
#define AFTERMATH_US G_USEC_PER_SEC
#define MOST_NOTICES_KEPT 20

static void free_node(void *node)
{
    g_free(((RecordedNode *)node)->name);
    g_free(node);
}

bool recording_init(Recording *recording, const RecordSettings *settings, Command *command)
{
    *recording = (Recording){ .nodes = g_ptr_array_new_with_free_func(free_node),
                              .order = order_new(),
                              .has_default_event_limit = settings->has_default_event_limit,
                              .notices = g_ptr_array_new_with_free_func(g_free) };
    if (settings->until_crash)
        recording->watch = crash_watch_new();
    if (settings->keep_ns)
        recording->window = window_new(settings->keep_ns, settings->keep_megabytes);
    return record_file_open(&recording->file, command->output_path, &command->error);
}

void recording_clear(Recording *recording)
{
    GQueue unwritten = G_QUEUE_INIT;
    if (recording->window)
        window_close(recording->window, &unwritten);
    g_queue_clear_full(&unwritten, g_free);
    if (recording->file.pending)
        record_file_close(&recording->file, NULL);
    g_clear_pointer(&recording->nodes, g_ptr_array_unref);
    g_clear_pointer(&recording->order, order_free);
    g_clear_pointer(&recording->watch, crash_watch_free);
    g_clear_pointer(&recording->notices, g_ptr_array_unref);
    g_free(recording->stop_reason);
    g_free(recording->refusal);
}

static RecordedNode *node_at(const Recording *recording, guint number)
{
    return recording->nodes->pdata[number];
}

guint recording_count_nodes(const Recording *recording, NodeState state)
{
    guint count = 0;
    for (guint i = 0; i < recording->nodes->len; i++)
        count += node_at(recording, i)->state == state;
    return count;
}

static void stop_at(Recording *recording, int64_t due_us, const char *reason)
{
    if (!recording->stop_due_us || due_us < recording->stop_due_us)
        recording->stop_due_us = due_us;
    if (!recording->stop_reason)
        recording->stop_reason = g_strdup(reason);
}

void recording_stop(Recording *recording, const char *reason)
{
    stop_at(recording, g_get_monotonic_time(), reason);
}

/* From the order to the file. */

static void count(RecordCounts *counts, const Entry *entry)
{
    counts->events += entry->kind == ENTRY_EVENT;
    counts->evidence += entry->kind == ENTRY_EVIDENCE;
    counts->dropped += entry->kind == ENTRY_DROP ? etf_u32(entry->bytes + 1) : 0;
}

/* Frees the entry. */
static void write_entry(Recording *recording, Entry *entry)
{
    /* Among several nodes, a loss would otherwise count against all of them. */
    if (entry->kind == ENTRY_DROP && recording->nodes->len > 1) {
        g_autoptr(GByteArray) record = g_byte_array_new();
        TraceFrame frame;
        trace_write_lost_on(record, node_at(recording, entry->node)->name, &frame);
        record_file_add(&recording->file, frame.bytes, frame.size);
    }
    if (entry->kind == ENTRY_NOTICE && recording->notice_count++ < MOST_NOTICES_KEPT)
        g_ptr_array_add(recording->notices, entry_notice_text(entry));
    count(&recording->written, entry);
    record_file_add(&recording->file, entry->bytes, entry->size);
    g_free(entry);
}

/* From here on, entries go straight to the file. */
static void write_window(Recording *recording)
{
    GQueue entries = G_QUEUE_INIT;
    if (recording->window)
        window_close(g_steal_pointer(&recording->window), &entries);
    while (!g_queue_is_empty(&entries))
        write_entry(recording, g_queue_pop_head(&entries));
}

static void meet_fault(Recording *recording, const char *reason, int64_t seen_us)
{
    recording->met_fault = true;
    g_clear_pointer(&recording->watch, crash_watch_free);
    write_window(recording);
    stop_at(recording, seen_us + AFTERMATH_US, reason);
}

static void pass_on(Recording *recording, Entry *entry)
{
    if (recording->window)
        window_push(recording->window, entry);
    else
        write_entry(recording, entry);
}

static void pass_on_crash(Recording *recording, Entry *exit)
{
    g_autofree char *crash = crash_describe(exit);
    g_autofree char *reason = g_strconcat(trace_notice_words(NOTICE_AWAITED_CRASH), crash, NULL);
    Entry *notice = entry_new_notice(reason, exit->node);
    int64_t seen_us = exit->arrived_us;
    pass_on(recording, exit);
    meet_fault(recording, reason, seen_us);
    write_entry(recording, notice);
}

/* Passes on what is ready. With `is_last`, the watch for a crash holds nothing back. */
static void advance(Recording *recording, bool is_last)
{
    int64_t now_us = g_get_monotonic_time();
    /* Until some node has started, there may only be refusals, and no file is made for those. */
    for (Entry *entry; recording->started_us && (entry = order_pop(recording->order, now_us));) {
        if (!recording->watch || !crash_watch_hold(recording->watch, entry))
            pass_on(recording, entry);
    }
    if (!recording->watch)
        return;
    GQueue released = G_QUEUE_INIT;
    const Entry *crash = crash_watch_judge(recording->watch, recording->window, is_last, &released);
    for (Entry *entry; (entry = g_queue_pop_head(&released));)
        (entry == crash ? pass_on_crash : pass_on)(recording, entry);
}

bool recording_tick(Recording *recording)
{
    advance(recording, false);
    record_file_flush(&recording->file);
    if (recording->file.failure)
        recording_stop(recording, recording->file.failure == EPIPE ? "The reader has gone"
                                                                   : "Writing has failed");
    return recording->stop_due_us && g_get_monotonic_time() >= recording->stop_due_us;
}

/* From the channel to the order. */

/* The caller frees the result. */
static char *about_node(const Recording *recording, guint node, const char *text)
{
    return recording->nodes->len > 1 ? g_strconcat(node_at(recording, node)->name, ": ", text, NULL)
                                     : g_strdup(text);
}

static void add_notice(Recording *recording, guint node, const char *text)
{
    g_autofree char *whole = about_node(recording, node, text);
    order_push(recording->order, entry_new_notice(whole, node), g_get_monotonic_time());
}

static void take_records(Recording *recording, const Packet *packet)
{
    int64_t now_us = g_get_monotonic_time(), shift_ns = node_at(recording, packet->node)->shift_ns;
    const uint8_t *at = packet->content, *end = at + packet->size;
    if (!recording->started_us)
        recording->started_us = now_us;
    while (end - at >= TRACE_HEADER_SIZE && trace_stated_size(at) <= (size_t)(end - at)) {
        size_t size = (size_t)trace_stated_size(at);
        g_autofree Entry *entry = entry_new(at, size, packet->node, shift_ns);
        count(&recording->received, entry);
        if (entry->kind == ENTRY_NOTICE && recording->nodes->len > 1) {
            g_autofree char *text = entry_notice_text(entry);
            add_notice(recording, packet->node, text);
        } else {
            order_push(recording->order, g_steal_pointer(&entry), now_us);
        }
        at += size;
    }
}

static int64_t read_ns(const uint8_t *bytes)
{
    return (int64_t)((uint64_t)etf_u32(bytes) << 32 | etf_u32(bytes + 4));
}

/* A correction is changed only when a measurement rules it out. Clocks that agree, as on one host,
 * would otherwise be pulled apart by the error of measuring. */
static void take_clock(Recording *recording, const Packet *packet)
{
    RecordedNode *node = node_at(recording, packet->node);
    int64_t ahead_ns = read_ns(packet->content), error_ns = read_ns(packet->content + 8);
    bool still_fits = ABS(ahead_ns + node->shift_ns) <= error_ns;
    if (node->state >= NODE_ENDED || (still_fits && node->is_measured))
        return;
    node->is_measured = true;
    if (!still_fits)
        node->shift_ns = -ahead_ns;
    g_autofree char *text = g_strdup_printf(
        "its clock is %+.6f s from that of %s, give or take %.6f s; its times are %s",
        (double)ahead_ns / NS_PER_SECOND, node_at(recording, 0)->name,
        (double)error_ns / NS_PER_SECOND, still_fits ? "left as they are" : "corrected");
    add_notice(recording, packet->node, text);
}

static void end_node(Recording *recording, guint node, NodeState state)
{
    node_at(recording, node)->state = state;
    order_end_node(recording->order, node);
}

static void break_off(Recording *recording, guint node, const char *cause)
{
    g_autofree char *text = g_strconcat(trace_notice_words(NOTICE_BROKEN_OFF), cause, NULL);
    add_notice(recording, node, text);
    end_node(recording, node, NODE_ENDED);
    recording->broke_off = true;
    /* A node that goes down is as much the awaited fault as a process that does. */
    if (recording->watch) {
        g_autofree char *reason = about_node(recording, node, text);
        advance(recording, true);
        if (recording->watch && recording->started_us)
            meet_fault(recording, reason, g_get_monotonic_time());
    }
}

static void take_ending(Recording *recording, const Packet *packet)
{
    g_autofree char *text = entry_safe_text(packet->content, packet->size);
    g_autofree char *named = about_node(recording, packet->node, text);
    if ((packet->kind == PACKET_REFUSED || packet->kind == PACKET_BROKEN) && !recording->refusal)
        recording->refusal = g_strdup(named);
    if (packet->kind == PACKET_BROKEN) {
        break_off(recording, packet->node, text);
        return;
    }
    if (packet->kind == PACKET_REFUSED) {
        g_autofree char *notice = g_strconcat(trace_notice_words(NOTICE_NOT_RECORDED), text, NULL);
        add_notice(recording, packet->node, notice);
    } else if (packet->kind == PACKET_LIMIT) {
        /* The others stop too, so that the file covers the same time for all. */
        add_notice(recording, packet->node, text);
        if (recording->has_default_event_limit && g_str_has_suffix(text, "(--max-events)"))
            add_notice(recording, packet->node, trace_notice_words(NOTICE_DEFAULT_LIMIT));
        recording->met_limit = true;
        recording_stop(recording, named);
    }
    end_node(recording, packet->node, packet->kind == PACKET_REFUSED ? NODE_REFUSED : NODE_ENDED);
}

static void take_packet(Recording *recording, const Packet *packet)
{
    if (packet->kind == PACKET_NODE) {
        RecordedNode *node = g_new0(RecordedNode, 1);
        node->name = entry_safe_text(packet->content, packet->size);
        g_ptr_array_add(recording->nodes, node);
        order_add_node(recording->order);
    } else if (packet->node >= recording->nodes->len) {
        return;
    } else if (packet->kind == PACKET_RECORDS) {
        take_records(recording, packet);
    } else if (packet->kind == PACKET_TRACING) {
        node_at(recording, packet->node)->state = NODE_TRACING;
    } else if (packet->kind != PACKET_CLOCK) {
        take_ending(recording, packet);
    } else if (packet->size == 2 * sizeof(int64_t)) {
        take_clock(recording, packet);
    }
}

bool recording_read(Recording *recording, Channel *channel)
{
    bool goes_on = channel_read(channel);
    for (Packet packet; channel_next(channel, &packet);)
        take_packet(recording, &packet);
    return goes_on;
}

void recording_end(Recording *recording, const char *cause)
{
    if (!recording->started_us)
        return;
    for (guint i = 0; i < recording->nodes->len; i++) {
        if (node_at(recording, i)->state < NODE_ENDED)
            break_off(recording, i, cause);
    }
    advance(recording, true);
    recording_tick(recording);
    write_window(recording);
    uint64_t late = order_late_events(recording->order);
    if (late > 0) {
        g_autofree char *text = g_strdup_printf(
            "%" G_GUINT64_FORMAT " events arrived too late for their place in the order of time",
            late);
        write_entry(recording, entry_new_notice(text, 0));
    }
    record_file_flush(&recording->file);
}

void recording_add_postscript(Recording *recording, const char *text)
{
    if (!recording->started_us)
        return;
    write_entry(recording, entry_new_notice(text, 0));
    record_file_flush(&recording->file);
}

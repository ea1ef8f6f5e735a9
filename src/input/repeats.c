/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/repeats.h"

#include "etf/hash.h"
#include "etf/term.h"
#include "event/record.h"
#include "input/first_event.h"

/* Schedulers write their events slightly out of order, but never by this many nanoseconds. */
#define MOST_DISORDER NS_PER_SECOND

/* All that is compared of an event, as one hash. */
static uint64_t fingerprint(const TraceFrame *frame)
{
    TraceRecord record;
    EtfToken who;
    EtfAtom first;
    g_free(trace_frame_decode(&record, frame));
    /* The mark of a cut changes the size of all that comes before the first atom's name. */
    EtfTerm measured = record.event.term;
    if (etf_leading_atom(measured, &first))
        measured.start = first.bytes;
    uint64_t hash = etf_mix(etf_size(measured), etf_hash_atom(record.event.tag));
    if (etf_peek(record.event.elements[ELEMENT_WHO], &who) && who.kind != ETF_REF &&
        etf_is_identifier(&who))
        hash = etf_mix(etf_mix(hash, who.id.number), who.id.serial);
    trace_record_clear(&record);
    return hash;
}

/* Looks for an event of this time. With `*print` 0 any will do, and that is set to its fingerprint.
 */
static bool find_event(TraceFile *file, TraceTime wanted, uint64_t *print)
{
    bool found = false;
    TraceFrame frame;
    if (!trace_file_open(file, NULL))
        return false;
    while (!found && trace_file_next(file, &frame)) {
        TraceTime time = trace_frame_time(&frame);
        if (time.clock == wanted.clock && time.ns - wanted.ns > MOST_DISORDER)
            break;
        if (time.clock == wanted.clock && time.ns == wanted.ns) {
            *print = *print ? *print : fingerprint(&frame);
            found = *print == fingerprint(&frame);
        }
    }
    trace_file_close(file, NULL);
    return found;
}

/* Only the part before the @ is compared, as redact can rename the rest. */
static bool have_one_node_name(const TraceFile *file, const TraceFile *other)
{
    return file->node && other->node &&
           strncmp(file->node, other->node, strcspn(file->node, "@") + 1) == 0;
}

bool trace_starts_within(TraceFile *file, TraceFile *other)
{
    TraceTime start = file->first_time;
    uint64_t print = 0;
    return start.clock != CLOCK_NONE && start.clock == other->first_time.clock &&
           start.ns >= other->first_time.ns && file->creation == other->creation &&
           have_one_node_name(file, other) && !file->is_pipe && !other->is_pipe &&
           start.ns <= trace_file_last_time(other).ns && find_event(file, start, &print) &&
           find_event(other, start, &print);
}

/* Names and probes are passed over, since a command may add those. */
static TraceShare share_of(TraceFile *file)
{
    static const char *const probe[] = { "probe", NULL };
    size_t name_size = strcspn(file->node, "@") + 1;
    TraceShare *share = &file->own_share;
    if (share->records > 0 || file->is_pipe || !trace_file_open(file, NULL))
        return *share;
    for (TraceFrame frame; trace_file_next(file, &frame);) {
        EtfAtom node = trace_frame_writer(&frame).node;
        if (node.size < name_size || memcmp(node.bytes, file->node, name_size) != 0 ||
            etf_leads_with_one_of(
                (EtfTerm){ frame.bytes + TRACE_HEADER_SIZE + 1, frame.bytes + frame.size }, probe))
            continue;
        int64_t ns = trace_frame_time(&frame).ns;
        share->records++;
        share->latest_ns = MAX(share->latest_ns, ns);
    }
    trace_file_close(file, NULL);
    return *share;
}

bool trace_has_news(TraceFile *file, const GPtrArray *files)
{
    TraceShare others = { 0 };
    for (guint i = 0; i < files->len; i++) {
        if (files->pdata[i] == file || !have_one_node_name(file, files->pdata[i]))
            continue;
        TraceShare other = share_of(files->pdata[i]);
        others.records += other.records;
        others.latest_ns = MAX(others.latest_ns, other.latest_ns);
    }
    return share_of(file).records > others.records || share_of(file).latest_ns > others.latest_ns;
}

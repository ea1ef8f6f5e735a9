/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/story/senders.h"

#define MOST_MAILBOXES 3
#define NAME_SIZE 200

/* A process and the messages in its mailbox at its fullest. */
typedef struct {
    ProcessId process;
    uint32_t messages;
    FrameNumber seen_in;
} Share;

static int largest_first(gconstpointer left, gconstpointer right)
{
    const Share *one = left, *other = right;
    if (one->messages != other->messages)
        return one->messages > other->messages ? -1 : 1;
    return (one->process > other->process) - (one->process < other->process);
}

void write_backlogs(const Writer *writer)
{
    g_autoptr(GArray) peaks = g_array_new(false, false, sizeof(Share));
    for (ProcessId id = 1; id <= analysis_process_count(writer->analysis); id++) {
        Peak peak = peaks_of(analysis_peaks(writer->analysis), id);
        if (peak.seen_in && peak.length >= NOTABLE_BACKLOG)
            g_array_append_val(peaks, ((Share){ id, peak.length, peak.seen_in }));
    }
    g_array_sort(peaks, largest_first);
    outline_add(writer->outline, DEPTH_SECTION, "mailboxes", NO_FRAME, "%s",
                peaks->len > 0 ? "Fullest mailboxes" : "");
    for (guint i = 0; i < MIN(peaks->len, writer_most(writer, MOST_MAILBOXES)); i++) {
        const Share *peak = &g_array_index(peaks, Share, i);
        Party owner = writer_find(writer, peak->seen_in).who;
        TEXT_ON_STACK(name, NAME_SIZE);
        report_add_process(&name, &owner, owner.node, &writer->style);
        outline_add_count(outline_add(writer->outline, DEPTH_ITEM, "mailbox", peak->seen_in,
                                      "%u messages waited at %s in #%u", peak->messages,
                                      text_string(&name), peak->seen_in),
                          "length", peak->messages);
        write_senders(writer, peak->process, ARRIVALS_AT_PEAK);
    }
}

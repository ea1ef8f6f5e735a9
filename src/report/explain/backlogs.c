/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/explain/sections.h"
#include "report/party.h"

#define MOST_MAILBOXES 3
#define MOST_SENDERS 2
#define NAME_SIZE 200

/* A process and a number of messages: those in its mailbox, or those from it and its like. */
typedef struct {
    ProcessId process;
    uint32_t messages;
    FrameNumber seen_in; /* of a mailbox */
} Share;

static int largest_first(gconstpointer left, gconstpointer right)
{
    const Share *one = left, *other = right;
    if (one->messages != other->messages)
        return one->messages > other->messages ? -1 : 1;
    return (one->process > other->process) - (one->process < other->process);
}

typedef struct {
    const Analysis *analysis;
    GArray *shares;
    Table numbers; /* of those, from 1, by their likeness */
} Senders;

static void count_sender(void *data, ProcessId sender)
{
    Senders *senders = data;
    uint64_t likeness = likeness_of_process(senders->analysis, sender);
    if (!table_get(&senders->numbers, likeness)) {
        g_array_append_val(senders->shares, ((Share){ .process = sender }));
        table_set(&senders->numbers, likeness, senders->shares->len);
    }
    g_array_index(senders->shares, Share, table_get(&senders->numbers, likeness) - 1).messages++;
}

static void write_senders(const Writer *writer, ProcessId process)
{
    g_autoptr(GArray) shares = g_array_new(false, false, sizeof(Share));
    Senders senders = { writer->analysis, .shares = shares };
    peaks_visit_senders(analysis_peaks(writer->analysis), process, count_sender, &senders);
    table_clear(&senders.numbers);
    g_array_sort(shares, largest_first);
    for (guint i = 0; i < MIN(shares->len, writer_most(writer, MOST_SENDERS)); i++) {
        const Share *share = &g_array_index(shares, Share, i);
        Party sender = analysis_process(writer->analysis, share->process);
        sender.role = roles_kind(analysis_roles(writer->analysis), sender.process);
        TEXT_ON_STACK(name, NAME_SIZE);
        report_add_role(&name, &sender, &writer->style);
        if (!sender.role)
            text_add(&name, sender.process ? sender.local : "timers or unknown senders");
        outline_add_count(outline_add(writer->outline, DEPTH_DETAIL, "sender", NO_FRAME,
                                      "%u from %s", share->messages, text_string(&name)),
                          "count", share->messages);
    }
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
        write_senders(writer, peak->process);
    }
}

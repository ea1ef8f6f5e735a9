/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/story/senders.h"

#include "report/story/groups.h"

#define MOST_SENDERS 2
#define NAME_SIZE 200

typedef struct {
    const Analysis *analysis;
    Groups kinds;
    GArray *examples; /* of ProcessId. A group's `first` is the index of its own, from 1 */
} Senders;

static void count_sender(void *data, ProcessId sender)
{
    Senders *senders = data;
    Group *kind = groups_add(&senders->kinds, likeness_of_process(senders->analysis, sender),
                             senders->examples->len + 1);
    if (kind->count == 1)
        g_array_append_val(senders->examples, sender);
    kind->worst++;
}

void write_senders(const Writer *writer, ProcessId process, Arrivals which)
{
    g_autoptr(GArray) examples = g_array_new(false, false, sizeof(ProcessId));
    Senders senders = { writer->analysis, .examples = examples };
    peaks_visit_senders(analysis_peaks(writer->analysis), process, which, count_sender, &senders);
    groups_rank(&senders.kinds);
    for (guint i = 0; i < MIN(groups_count(&senders.kinds), writer_most(writer, MOST_SENDERS));
         i++) {
        const Group *kind = groups_at(&senders.kinds, i);
        Party sender =
            analysis_process(writer->analysis, g_array_index(examples, ProcessId, kind->first - 1));
        sender.role = roles_kind(analysis_roles(writer->analysis), sender.process);
        TEXT_ON_STACK(name, NAME_SIZE);
        report_add_role(&name, &sender, &writer->style);
        if (!sender.role)
            text_add(&name, sender.process ? sender.local : "timers or unknown senders");
        outline_add_count(outline_add(writer->outline, DEPTH_DETAIL, "sender", NO_FRAME,
                                      "%s%" G_GUINT64_FORMAT " from %s",
                                      which == ARRIVALS_ALL ? "of its messages, " : "", kind->count,
                                      text_string(&name)),
                          "count", (int64_t)kind->count);
    }
    groups_clear(&senders.kinds);
}

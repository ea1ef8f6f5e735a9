/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/states/history.h"

#include "report/states/changes.h"

#define USUAL_CHANGES 4
#define CHANGES_SIZE 100

static void quote_changes(Text *text, const ReportFrame *frame, const EtfStyle *style, uint32_t id)
{
    ChangeReport report = { analysis_states(frame->analysis), id, style, .hides_secrets = true };
    TEXT_ON_STACK(notes, STATE_NOTES_SIZE);
    report_add_changes(text, &report, CHANGES_SIZE);
    report_add_state_notes(&notes, &report, frame);
    if (notes.length == 0)
        return;
    text_add(text, " [");
    text_add(text, text_string(&notes));
    text_add_char(text, ']');
}

static void write_version(const Writer *writer, const StateTracker *states, VersionId id)
{
    const Blame *blame = states_blame(states, id);
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_DETAIL, "state_change",
                    writer_frame(writer, states_version(states, id)->event), "state changed");
    row->quoter = quote_changes;
    row->part = id;
    writer_quote(writer, DEPTH_DETAIL + 1, "changed_by", "by", blame->message, 1, blame->is_guess);
}

void write_state_history(const Writer *writer, FrameNumber frame)
{
    const StateTracker *states = analysis_blamed_states(writer->analysis, true);
    g_autoptr(GArray) newest_first = g_array_new(false, false, sizeof(VersionId));
    for (VersionId id = states_latest(states, analysis_event_of(writer->analysis, frame));
         id && newest_first->len < writer_most(writer, USUAL_CHANGES);
         id = states_version(states, id)->previous) {
        if (states_version(states, id)->has_changed)
            g_array_append_val(newest_first, id);
    }
    for (guint i = newest_first->len; i > 0; i--)
        write_version(writer, states, g_array_index(newest_first, VersionId, i - 1));
}

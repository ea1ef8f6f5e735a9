/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/grep/sought_change.h"

#include "report/states/changes.h"

struct SoughtChange {
    const char *path;
    EtfStyle style;
    const Analysis *analysis;
    bool complete;
};

SoughtChange *sought_change_new(const char *path, const EtfRecords *records)
{
    SoughtChange *sought = g_new(SoughtChange, 1);
    *sought = (SoughtChange){ path, .style.records = records };
    return sought;
}

void sought_change_begin(SoughtChange *sought, const Analysis *analysis, bool complete)
{
    sought->analysis = analysis;
    sought->complete = complete;
}

static PathFate fate_in(const SoughtChange *sought, VersionId id)
{
    return report_path_fate(&(ChangeReport){ analysis_states(sought->analysis), id, &sought->style,
                                             .path = sought->path });
}

bool sought_change_is_in(const SoughtChange *sought, FrameNumber frame)
{
    const Analysis *analysis = sought->analysis;
    VersionId id = states_shown_in(analysis_states(analysis), analysis_event_of(analysis, frame));
    if (id || !sought->complete)
        return fate_in(sought, id) == PATH_CHANGED;
    const StateTracker *states = analysis_blamed_states(analysis, true);
    id = states_blamed_on(states, frame);
    while (id && fate_in(sought, id) != PATH_CHANGED)
        id = states_blame(states, id)->next;
    return id != NO_VERSION;
}

void sought_change_warn(Command *command, const SoughtChange *sought)
{
    if (!sought->analysis)
        return;
    uint32_t count = states_count(analysis_states(sought->analysis)), cut = 0;
    for (VersionId id = 1; id <= count; id++)
        cut += fate_in(sought, id) == PATH_CUT;
    if (count == 0)
        command_warn(command, "the trace shows no server's state. Record with --state, or trace "
                              "the callbacks with their returns");
    if (cut > 0)
        command_warn(command, "%s is cut in %u of the states, so it may have changed unseen",
                     sought->path, cut);
}

/* Connects the events of a trace. It shows each event to all trackers, and gathers their answers.
 * A frame can be asked about at any time and any number of times. A question may make a tracker
 * revise its conclusions, but after the final review no answer depends on what was asked before.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/causes/causes.h"
#include "analysis/coverage.h"
#include "analysis/faults.h"
#include "analysis/findings.h"
#include "analysis/peaks.h"
#include "analysis/reloads.h"
#include "analysis/roles/roles.h"
#include "analysis/states/states.h"
#include "analysis/streams.h"
#include "analysis/tests/tests.h"
#include "analysis/vitals/growth.h"
#include "analysis/vitals/holdups.h"
#include "analysis/vitals/sightings.h"
#include "analysis/work/holds.h"
#include "event/record.h"

typedef struct Analysis Analysis;

Analysis *analysis_new(void);
void analysis_free(Analysis *analysis);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Analysis, analysis_free)

/* Takes each frame once and in order, damaged ones too. `ns` is the frame's time, which a user may
 * have shifted. A number that is given again withdraws the earlier frame, as a read filter does. */
void analysis_add(Analysis *analysis, FrameNumber frame, int64_t ns, const TraceRecord *record,
                  const TraceMessage *message);

/* Corrects in hindsight what the frames' order had suggested. Call it before asking with
 * `complete`. Without `is_final`, it may put that off while frames are still being added. */
void analysis_review(Analysis *analysis, bool is_final);

/* `complete` says that the whole file has been added, so that what is missing will not come.
 * False, with NO_FINDINGS, if the frame is about no process. */
bool analysis_find(const Analysis *analysis, FrameNumber frame, bool complete, Findings *findings);

/* For a frame whose findings have a `socket_part`. Few have, so this is apart from those. */
SocketFindings analysis_socket(const Analysis *analysis, FrameNumber frame);

/* Few traces have tests, and this needs the causes, so it is apart from the findings too. */
TestFindings analysis_test(const Analysis *analysis, FrameNumber frame, bool complete);

/* Whether the frame belongs to a test with this text in its name. NULL selects every frame. The
 * whole file must have been added. */
bool analysis_is_in_tests(const Analysis *analysis, FrameNumber frame, const char *name);

/* For a frame that is about no process, and so has no findings. */
Shortfall analysis_shortfall(const Analysis *analysis, FrameNumber frame, bool complete);

/* For questions that are not about one frame. */
Coverage analysis_coverage(const Analysis *analysis);
const AnnouncementTracker *analysis_announcements(const Analysis *analysis);
const Secrets *analysis_secrets(const Analysis *analysis);
const ReloadTracker *analysis_reloads(const Analysis *analysis);
const CallTracker *analysis_calls(const Analysis *analysis);
const CauseTracker *analysis_causes(const Analysis *analysis, bool complete); /* works them out */
const Clocks *analysis_clocks(const Analysis *analysis); /* as of the latest review */
const PeakTracker *analysis_peaks(const Analysis *analysis);
const ReadingTracker *analysis_readings(const Analysis *analysis);
const StillTracker *analysis_stills(const Analysis *analysis);
const LoanTracker *analysis_loans(const Analysis *analysis);
const GrowthTracker *analysis_growth(const Analysis *analysis);
const DeadlockTracker *analysis_deadlocks(const Analysis *analysis);
const HoldupTracker *analysis_holdups(const Analysis *analysis);
const FaultTracker *analysis_faults(const Analysis *analysis);
const HoldTracker *analysis_holds(const Analysis *analysis);
const NodeTracker *analysis_nodes(const Analysis *analysis);
const RoleTracker *analysis_roles(const Analysis *analysis);
const SightingTracker *analysis_sightings(const Analysis *analysis);
const StateTracker *analysis_states(const Analysis *analysis);
const StateTracker *analysis_blamed_states(const Analysis *analysis, bool complete); /* settled */
const StreamTracker *analysis_streams(const Analysis *analysis);
const TestTracker *analysis_tests(const Analysis *analysis);

/* What is known of a frame at little cost, for a pass over all of them. */
typedef struct {
    TraceAction action;

    /* It may be an exit, a wait, the first record of a request or a reply, part of a deadlock, a
     * holdup or growth, a logged warning or error, an announcement, a test's failure, the sign of
     * a skewed clock, or about no process. */
    bool is_notable;
} Glance;

Glance analysis_glance(const Analysis *analysis, FrameNumber frame);

/* Whether any request is no message. If none is, no frame needs to look for one up its chain. */
bool analysis_has_work(const Analysis *analysis);

/* See languages_is_elixir. */
bool analysis_is_of_elixir(const Analysis *analysis);

/* Gives what analysis_find would return, without the work. */
bool analysis_is_about_process(const Analysis *analysis, FrameNumber frame);

FrameNumber analysis_frame_of(const Analysis *analysis, EventId event);
EventId analysis_event_of(const Analysis *analysis, FrameNumber frame);
FrameNumber analysis_last_frame(const Analysis *analysis);

/* See horizons_time_after. */
int64_t analysis_time_after(const Analysis *analysis, FrameNumber frame);

/* Processes are numbered from 1 to this. */
uint32_t analysis_process_count(const Analysis *analysis);

/* A process in its latest spelling, with the last name that it had. */
Party analysis_process(const Analysis *analysis, ProcessId process);
bool analysis_has_exited(const Analysis *analysis, ProcessId process);
bool analysis_is_traced(const Analysis *analysis, ProcessId process);

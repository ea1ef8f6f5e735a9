/* Knows where the trace has gaps, and whose events are missing there. The other trackers ask it
 * before they conclude anything from an event that they have not seen.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/event_log.h"
#include "analysis/identity/namings.h"
#include "event/coverage/cut.h"
#include "event/coverage/loss.h"

typedef struct LossTracker LossTracker;

LossTracker *losses_new(const Namings *namings);
void losses_free(LossTracker *tracker);

/* Takes every frame, before anything else is done with it. */
void losses_track_frame(LossTracker *tracker, EventId frame, TraceLoss loss);

/* Another recording of a node begins. What happened since the last one is missing. */
void losses_note_pause(LossTracker *tracker, EtfAtom node);

/* A record bears the mark of a cut. Of several, the one that hides most counts. */
void losses_note_cut(LossTracker *tracker, TraceCut cut);

/* Whether the trace was cut from one that goes on, so that what is open at its end need not have
 * lasted. */
bool losses_hide_the_end(const LossTracker *tracker);

/* Whether grep has picked the records one by one. Those that go together, as a call and its return
 * do, are still paired, but no outcome may rest on a record that is absent. */
bool losses_may_be_anywhere(const LossTracker *tracker);

/* A node's gap lasts until its next event, however many events of other nodes come between. In a
 * pause it lasts until the first event after that. */
void losses_track(LossTracker *tracker, const Event *event);

/* Whether events of this party's node may be missing at some place after `since`.
 * With NO_NAMING, for a party that is not known, a gap on any node counts. */
bool losses_since(const LossTracker *tracker, EventId since, NamingId party);

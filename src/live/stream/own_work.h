/* Tells which events the agent has caused itself, by asking an idle supervisor for its children.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/storage/table.h"
#include "event/event.h"

/* A zeroed one is ready for use. */
typedef struct {
    Table asked; /* the supervisors that have done nothing for anyone else since our request */
} OwnWork;

void own_work_clear(OwnWork *work);

/* For a request that no event shows, as it was made before tracing began. */
void own_work_note_request(OwnWork *work, EtfTerm supervisor);

/* It must see every event. */
bool own_work_has_caused(OwnWork *work, const TraceEvent *event);

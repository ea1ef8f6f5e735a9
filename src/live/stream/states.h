/* Makes the `state` records of what the hooks of erltrace_agent_state_hooks.erl have built. It
 * leaves out repeats, and adds a notice where a state is not what its reader would expect.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "live/stream/hooks.h"

typedef struct StateBook StateBook;

StateBook *state_book_new(void);
void state_book_free(StateBook *book);

/* Takes every event and every note of the agent. True for a note that only this needs. */
bool state_book_add_records(StateBook *book, const Hook *hook, const TraceEvent *event,
                            const EventSink *sink);

/* After a gap, each server's state is written again even if it is the same. */
void state_book_note_gap(StateBook *book);

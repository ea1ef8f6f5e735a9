/* A callback works on one message from its call to its return. One that resumes earlier work does
 * not turn the server back to that: a reply that follows is still released by the present work.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/causes/cause_state.h"

/* `earlier` is the call of a callback, a take or a birth. */
static Cause work_at(const CauseTracker *tracker, EventId earlier)
{
    if (event_log_at(tracker->basics->log, earlier)->action == ACTION_CALL)
        return *cause_of(tracker, earlier);
    EventId receive = takes_receive(tracker->takes, earlier);
    return (Cause){ .work = receive ? receive : earlier };
}

Cause cause_runs_blame(const CauseTracker *tracker, const Worker *worker, Guesses guesses)
{
    const Run *run = callbacks_run(tracker->callbacks, worker->run);
    Cause cause = run->resumes ? work_at(tracker, run->resumes)
                               : (Cause){ worker->work, .guesses = guesses_pack(guesses),
                                          .is_withheld = worker->is_withheld };
    cause.guesses |= guesses_pack(run->is_guess ? guess_bit(GUESS_RESUMED) : 0);
    return cause;
}

void cause_runs_follow_call(CauseTracker *tracker, Worker *worker, EventId call)
{
    const Run *run = callbacks_run(tracker->callbacks, call);
    if (run->start)
        worker->run = run->receive || run->resumes ? call : NO_EVENT;
    if (run->receive) {
        bool is_guess = callbacks_receive_is_guess(tracker->callbacks, run);
        cause_work_begin(tracker, worker, cause_choice_reach(tracker, worker, run->receive),
                         is_guess ? guess_bit(GUESS_WHICH_MESSAGE) : 0, call);
    }
    cause_work_act(tracker, worker, call, call);
    if (run->start)
        worker->run = run->will_end ? call : NO_EVENT;
}

void cause_runs_follow_return(CauseTracker *tracker, Worker *worker, EventId event)
{
    const Run *run = callbacks_run(tracker->callbacks, event);
    if (!run->start) {
        cause_work_stay(tracker, worker, event);
        return;
    }
    *edit_cause(tracker, event) = *cause_of(tracker, run->start);
    worker->run = NO_EVENT;
}

/* A state that was found before a callback has no run, and no cause. */
void cause_runs_follow_state(CauseTracker *tracker, Worker *worker, EventId event)
{
    if (!callbacks_run(tracker->callbacks, event)->start)
        return;
    worker->run = event;
    cause_work_stay(tracker, worker, event);
    worker->run = NO_EVENT;
}

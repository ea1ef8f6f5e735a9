/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wording.h"

const char *outcome_name(Outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {
        [OUTCOME_ANSWERED] = "answered",       [OUTCOME_LATE] = "late",
        [OUTCOME_SERVER_DIED] = "server_died", [OUTCOME_NO_REPLY] = "no_reply",
        [OUTCOME_PENDING] = "pending",         [OUTCOME_UNKNOWN] = "unknown",
    };
    return names[outcome];
}

const char *guess_text(Guess guess)
{
    static const char *const texts[GUESS_COUNT] = {
        [GUESS_BY_CONTENT] =
            "The name or alias is unknown, so the message was paired by node and content",
        [GUESS_EQUAL_MESSAGES] =
            "Equal messages from several senders were under way, and were paired in order",
        [GUESS_ACROSS_GAP] = "Events were lost nearby, and the true partner may be among them",
        [GUESS_RECEIVED_FIRST] =
            "The receive was recorded first, and may be of an equal message from elsewhere",
        [GUESS_REPLIER] = "The reply's send is not in the trace, so it is credited to the server",
        [GUESS_TIMEOUT] =
            "The caller did other work first, so its timeout may not be this request's",
        [GUESS_RETURN_TO] = "return_to does not say how many calls it ends",
        [GUESS_STILL_OPEN] = "No return of the enclosing function is traced, so it may have ended",
        [GUESS_SERVED] = "The trace does not show which request the server had reached",
        [GUESS_MAILBOX] = "Another message of the same size may have been in the mailbox",
        [GUESS_EXIT_ORDER] =
            "The linked exits are on two nodes, whose clocks decided which came first",
        [GUESS_UNTRACED_ARRIVAL] =
            "The first of these equal sends may be from before the receiver was traced",
        [GUESS_CAUGHT] =
            "An untraced exception may have ended this call, and an outer one returned",
        [GUESS_TRAPPED_EXIT] =
            "The process trapped the exit signal, then ended with the same reason",
    };
    return texts[guess];
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/wording.h"

bool outcome_is_failure(Outcome outcome)
{
    return outcome == OUTCOME_LATE || outcome == OUTCOME_NO_REPLY ||
           outcome == OUTCOME_SERVER_DIED || outcome == OUTCOME_CONNECTION_LOST;
}

const char *outcome_name(Outcome outcome)
{
    static const char *const names[OUTCOME_COUNT] = {
        [OUTCOME_ANSWERED] = "answered",       [OUTCOME_LATE] = "late",
        [OUTCOME_SERVER_DIED] = "server_died", [OUTCOME_CONNECTION_LOST] = "connection_lost",
        [OUTCOME_CANCELLED] = "cancelled",     [OUTCOME_NO_REPLY] = "no_reply",
        [OUTCOME_PENDING] = "pending",         [OUTCOME_UNKNOWN] = "unknown",
    };
    return names[outcome];
}

/* Statistics whose rows are roles and not pids, so that those of two runs can be compared. A role
 * can be learned late, so they are best when the whole file is known.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/statistics/statistics.h"

/* The processes, messages and crashes of each role; the supervision tree; and the mailboxes' peaks,
 * with the senders of what was waiting then. */
Statistic statistics_count_roles;

/* The requests to each role by their tag, with their reply times and the outcomes that went wrong.
 */
Statistic statistics_count_responses;

/* For each server, the requests that it has been sent and has not got past, oldest first.
 * A server takes its requests in order. So once it has answered one, it is past all before that,
 * even those that it has put aside to answer later.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/ids.h"
#include "analysis/storage/rows.h"

#include <stdbool.h>

/* A zeroed Backlog is empty. */
typedef struct {
    Rows places; /* by RequestId */
    Rows lines;  /* by ProcessId */
} Backlog;

void backlog_clear(Backlog *backlog);

/* The request must not be waiting at any server. */
void backlog_add(Backlog *backlog, ProcessId server, RequestId request);

/* Removes the request and all before it. False, with nothing done, if it is not waiting. */
bool backlog_pass(Backlog *backlog, RequestId request);

/* Each gives NO_REQUEST if there is none. */
RequestId backlog_oldest(const Backlog *backlog, ProcessId server);
RequestId backlog_newest(const Backlog *backlog, ProcessId server);
RequestId backlog_next(const Backlog *backlog, RequestId request);

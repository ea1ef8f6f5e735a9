/* Ties what went over a socket to the work that it led to: the HTTP request behind an event, and
 * the crash behind a response.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/analysis.h"

/* Each is NO_FRAME if there is none. */
typedef struct {
    FrameNumber crash_in; /* of several, the first */
    FrameNumber error_in; /* a logged error */
    bool is_guess;
} WriteFaults;

/* For a frame that writes to a socket: what went wrong before it, since the socket last read, in
 * work that has the same first cause. */
WriteFaults faults_behind_write(const Analysis *analysis, FrameNumber write, bool complete);

typedef struct {
    HttpRequest request;
    bool is_guess;
} HttpCause;

/* The nearest HTTP request up the frame's chain of causes. The whole file must be tracked. */
HttpCause http_cause_of(const Analysis *analysis, FrameNumber frame);

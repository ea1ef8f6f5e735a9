/* The part of a crash's story that tells how the server's state had changed.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "report/story/writer.h"

/* Adds the last few changes in the frame's process before it, each with its message. */
void write_state_history(const Writer *writer, FrameNumber frame);

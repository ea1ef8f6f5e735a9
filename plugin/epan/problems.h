/* Expert items for what went wrong in the traced system: one item for each problem.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"
#include "report/problems/problems.h"

#include <epan/prefs.h>

void problems_register(int protocol, module_t *preferences);
void problems_add(const EventFrame *frame, proto_tree *tree);

/* As the preferences have them now. */
ProblemRules problems_rules(void);

/* The frame by which the problem is known that this frame is part of, or NO_FRAME. */
FrameNumber problems_known_by(FrameNumber frame);

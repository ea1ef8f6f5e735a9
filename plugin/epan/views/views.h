/* Registers all views, and passes each frame to those that are open.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void views_register(int protocol);
void views_tap(const EventFrame *frame);

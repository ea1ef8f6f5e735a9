/* The packet list's Source, Destination and Info.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "epan/frame.h"

void columns_set(const EventFrame *frame);

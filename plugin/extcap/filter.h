/* Capture filters. They select network packets, so none can be applied to trace records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdbool.h>

/* True for an empty filter, and for the one that Wireshark's GUI fills in by itself when it is used
 * from another machine. That one only leaves out the packets of the user's own connection, so a
 * capture that ignores it still does what it says. */
bool filter_passes_everything(const char *filter);

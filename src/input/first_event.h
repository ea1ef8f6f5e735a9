/* What the first events of a trace say about it. These look ahead in the framer's window, within
 * the first megabyte, and consume nothing.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/time.h"
#include "framing/framer.h"

/* The time of the first record that has one. */
TraceTime trace_first_time(TraceFramer *framer);

/* The traced process of the first event, which shows the node that wrote the file. The node's
 * name points into the window, and so is valid only until the framer is used again. */
EtfIdentifier trace_first_writer(TraceFramer *framer);

/* The traced process of one frame's event. Its node's `bytes` is NULL if there is none. A list of
 * names can hold processes of other nodes, so those do not count. */
EtfIdentifier trace_frame_writer(const TraceFrame *frame);

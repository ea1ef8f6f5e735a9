/* Tells a trace from other files by its content, since a trace has no magic number. The three tests
 * accept more and more damage at the start. They read ahead in the framer's window and consume
 * nothing, so the same framer can then read the file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/framer.h"

/* Whether a record stands at the very start. Reads only a few bytes of any other file. */
bool trace_starts_with_record(TraceFramer *framer);

/* Whether the file looks like a stream that was joined in the middle of a record. An event must
 * start within `reach` bytes, the end of a record or zero fill must stand before it, and a long
 * unbroken run of records must follow. A network capture that carries a trace fails this, because
 * packet headers interrupt the records. */
bool trace_starts_inside_record(TraceFramer *framer, size_t reach);

/* Whether a few events in a row start anywhere in the first 16 MiB. Other kinds of file can pass
 * this test, so use it only on files that no other reader wants. */
bool trace_has_late_start(TraceFramer *framer);

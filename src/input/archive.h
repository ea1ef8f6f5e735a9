/* Takes the inputs out of a tar or zip archive. They go to a spool, so nothing is ever written
 * under a name that comes from the archive.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "input/file.h"

/* Adds a TraceFile to `files` for each member that is an input, in the order of their names, and a
 * message to `notes` for each other one. Fails only if the archive or the spool cannot be used. */
bool trace_unpack_archive(TraceFile *archive, TraceSpool *spool, GPtrArray *files, GPtrArray *notes,
                          GError **error);

/* Whether a file of this name is passed over in silence, in a folder or an archive. */
bool trace_is_ignored_name(const char *name);

/* Takes over the refusal of a file that was found in a folder or an archive, and makes a note of
 * it. A file that inflates past the limit may be a trace, so its refusal becomes the error instead.
 */
bool trace_note_skipped(GPtrArray *notes, GError *refusal, GError **error);

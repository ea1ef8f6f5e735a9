/* Gives the bytes inside a file that may be compressed with gzip, zstd, lz4, xz or bzip2, or be a
 * tar or zip archive. Any other file passes through as it is. It never seeks.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/inflation.h"
#include "input/decompress.h"

#include <time.h>

typedef struct Unpacker Unpacker;

/* Reads the start of the stream, to see how it is packed. All that is unpacked is charged to
 * `inflation`, and the bytes end where its limit is exceeded. `weight` is how much of a packed byte
 * each byte of the stream stands for: 1, unless the stream has itself been unpacked. */
Unpacker *unpacker_new(TraceRead *read, void *stream, TraceInflation *inflation, double weight);
void unpacker_free(Unpacker *unpacker);

/* Gives the unpacked bytes or, of an archive, those of the current member. */
TraceRead unpacker_read;

/* Of the stream so far or, in an archive, of the current member. The cause is valid until the
 * unpacker is used again. */
UnpackFault unpacker_fault(const Unpacker *unpacker);

/* Whether the stream is not packed at all, so that a place in it is a place in the file. */
bool unpacker_is_plain(const Unpacker *unpacker);

/* Whether the window starts as a packed file does. Consumes nothing. */
bool unpacker_knows(TraceWindow *window);

bool unpacker_is_archive(const Unpacker *unpacker);

typedef struct {
    const char *name; /* text from the archive: not to be used as a path on this machine */
    time_t modified;
} ArchiveMember;

/* Goes on to an archive's next regular file. The name is valid until the next call. When this
 * returns false, the fault is that of the archive as a whole. */
bool unpacker_next_member(Unpacker *unpacker, ArchiveMember *member);

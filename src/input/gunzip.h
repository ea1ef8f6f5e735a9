/* Inflates a gzip stream. zlib's own gzread, like libarchive, discards the last bytes that it has
 * inflated when it meets a bad checksum, and those are good records.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/window.h"

/* What went wrong in unpacking. All bytes up to that place are delivered all the same. */
typedef struct {
    const char *cause; /* NULL if nothing did */
    bool ends_early;   /* so bytes are missing. If not, there was only a bad checksum */
} UnpackFault;

typedef struct Gunzip Gunzip;

/* NULL if the window does not start with a gzip header. Borrows the window. */
Gunzip *gunzip_new(TraceWindow *packed);
void gunzip_free(Gunzip *gunzip);

/* Its stream is a Gunzip. */
TraceRead gunzip_read;

UnpackFault gunzip_fault(const Gunzip *gunzip);

/* Undoes one layer of compression. Streams that were joined, as by cat or a parallel compressor,
 * are read as one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/window.h"

/* What went wrong in unpacking. All bytes up to that place are delivered all the same. */
typedef struct {
    const char *cause; /* NULL if nothing did */
    bool ends_early;   /* so bytes are missing. If not, there was only a bad checksum */
} UnpackFault;

typedef struct Decompressor Decompressor;

/* NULL if the window does not start with a compressed stream. Borrows the window. */
Decompressor *decompressor_new(TraceWindow *packed);
void decompressor_free(Decompressor *decompressor);

/* Its stream is a Decompressor. */
TraceRead decompressor_read;

UnpackFault decompressor_fault(const Decompressor *decompressor);

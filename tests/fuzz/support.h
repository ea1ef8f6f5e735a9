/* What the fuzz targets and the unit tests share.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/framer.h"
#include "syntax/text.h"

/* Unlike assert, it cannot be compiled away. */
#define REQUIRE(condition) require(condition, G_STRLOC ": " #condition)

static inline void require(bool holds, const char *condition)
{
    if (!holds)
        g_error("%s", condition);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

typedef struct {
    const uint8_t *bytes;
    size_t left;
    bool like_a_pipe; /* gives no more than it must */
} Memory;

TraceRead read_memory;

/* The TraceFrames of a file, checked to account for each of its bytes once. Their bytes are the
 * file's. */
GArray *frames_of(const uint8_t *bytes, size_t size, bool like_a_pipe);

/* Valid UTF-8 on one line, without controls. */
void require_harmless(Text *text);

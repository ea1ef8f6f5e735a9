/* The limit on what a file may inflate to. At no point may more have come out of it than 256 MiB
 * and 250,000 times what has been read of it. Every layer of compression counts, as do the holes of
 * sparse members and compressed terms. So a hostile file is refused near its start.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "framing/frame.h"

#include <glib.h>

#define TRACE_INFLATION_ERROR g_quark_from_static_string("erltrace-inflation")

/* The account of one file. It starts as all zeros. */
typedef struct TraceInflation TraceInflation;
struct TraceInflation {
    uint64_t packed;   /* bytes that have been read of the file; its reader keeps this current */
    uint64_t unpacked; /* bytes that have come out of those */
    bool has_nested;   /* a compressed term has been found to hold another */
    bool is_exceeded;  /* once set, it stays set */

    /* The archive or pipe that this file came out of, or NULL. It is charged too, since it must not
     * gain an allowance with each member. */
    TraceInflation *origin;
    uint64_t passed_on; /* how much that has been charged, however often the file is read */
};

/* Readies the account for reading its file from the start. */
void trace_inflation_rewind(TraceInflation *inflation);

/* These charge bytes that have been unpacked, and the compressed terms of a frame. They return
 * false if the limit is exceeded. */
bool trace_inflation_add(TraceInflation *inflation, uint64_t size);
bool trace_inflation_add_terms(TraceInflation *inflation, const TraceFrame *frame);

/* Returns false, with an error that states the limit, if it is exceeded. */
bool trace_inflation_check(const TraceInflation *inflation, const char *path, GError **error);

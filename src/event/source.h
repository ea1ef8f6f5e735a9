/* The interface of anything that gives frames one after another: a file, a wrap set, a list of
 * names, a probe log, or a merge of those. An implementation has a TraceSource as its first member.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/time.h"
#include "framing/frame.h"

#include <glib.h>

/* The domain of erltrace's own GErrors. Only their messages matter; the code is always 0. */
#define TRACE_ERROR g_quark_from_static_string("erltrace")

typedef struct TraceSource TraceSource;
struct TraceSource {
    /* Gives the next frame, which is valid until the next call. Returns false at the end, and also
     * on failure, which sets `error`. Damage is not a failure: it is given as a frame. */
    bool (*next)(TraceSource *source, TraceFrame *frame, GError **error);
    void (*free)(TraceSource *source);
    const char *path;     /* of its first file */
    const char *node;     /* of its first event, or NULL */
    uint32_t creation;    /* of that node */
    TraceTime first_time; /* CLOCK_NONE if no record near the start has a time */
    bool is_probe_log;
    bool only_names; /* it holds only names or losses, so a merge does not compare its clock */
    bool goes_last;  /* it stands for files that were lost whole, and so has no place in time */
};

static inline void trace_source_free(TraceSource *source)
{
    source->free(source);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceSource, trace_source_free)

/* These are for a source that makes its own records. The first empties `record` and writes a header
 * and the version byte. The caller then appends one term. The second fills in the length and points
 * `frame` at the record, but leaves the frame's offset and path as they are. */
void trace_record_begin(GByteArray *record);
void trace_record_finish(GByteArray *record, TraceFrame *frame);

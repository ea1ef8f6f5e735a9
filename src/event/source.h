/* Anything that gives frames: a file, a wrap set, a list of names, a merge of those.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "event/time.h"
#include "framing/frame.h"

#include <glib.h>

#define TRACE_ERROR g_quark_from_static_string("erltrace")

typedef struct TraceSource TraceSource;
struct TraceSource {
    /* False at the end, and then `error` is set if that is not the true end. */
    bool (*next)(TraceSource *source, TraceFrame *frame, GError **error);
    void (*free)(TraceSource *source);
    const char *path; /* of its first file */
    const char *node; /* of its first event, or NULL */
    uint32_t creation;
    TraceTime first_time; /* if there is one near the start */
    bool is_probe_log;
    bool only_names; /* its clock, or lack of one, does not matter */
};

static inline void trace_source_free(TraceSource *source)
{
    source->free(source);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(TraceSource, trace_source_free)

/* For a source that makes records: begin one, append its term, and finish it as a frame. */
void trace_record_begin(GByteArray *record);
void trace_record_finish(GByteArray *record, TraceFrame *frame);

/* Detection, framing and recovery, on a whole file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "framing/detect.h"
#include "input/first_event.h"

static void detect(const uint8_t *bytes, size_t size)
{
    Memory memory = { bytes, size, true };
    TraceFramer framer;
    trace_framer_init(&framer, read_memory, &memory);
    if (trace_starts_with_record(&framer) || trace_starts_inside_record(&framer, 500) ||
        trace_has_late_start(&framer))
        REQUIRE(trace_first_time(&framer).ns >= 0);
    REQUIRE(framer.window.offset == 0);
    trace_framer_clear(&framer);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GArray) from_file = frames_of(bytes, size, false);
    g_autoptr(GArray) from_pipe = frames_of(bytes, size, true);
    REQUIRE(from_file->len == from_pipe->len);
    for (guint i = 0; i < from_file->len; i++) {
        TraceFrame a = g_array_index(from_file, TraceFrame, i),
                   b = g_array_index(from_pipe, TraceFrame, i);
        REQUIRE(a.kind == b.kind && a.span == b.span);
    }
    detect(bytes, size);
    return 0;
}

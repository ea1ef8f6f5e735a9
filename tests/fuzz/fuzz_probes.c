/* The probe log's two line parsers, on a whole file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "event/record.h"
#include "probes/probe_log.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    Memory memory = { bytes, size, true };
    TraceWindow window = { .read = read_memory, .stream = &memory };
    TraceTime first;
    if (trace_starts_probe_log(&window, &first)) {
        g_autoptr(TraceSource) source = trace_probe_source(&window);
        for (TraceFrame frame; source->next(source, &frame, NULL);) {
            TraceRecord record;
            REQUIRE(!trace_frame_decode(&record, &frame));
            REQUIRE(record.event.kind == EVENT_PROBE || record.event.kind == EVENT_DROP);
        }
    }
    trace_window_clear(&window);
    return 0;
}

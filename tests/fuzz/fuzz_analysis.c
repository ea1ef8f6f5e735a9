/* The trackers, on a whole file.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "analysis/findings.h"

static void check_findings(const Analysis *analysis, uint32_t frame)
{
    Findings found, other;
    analysis_find(analysis, frame, true, &found);
    if (found.sent_in) {
        analysis_find(analysis, found.sent_in, true, &other);
        REQUIRE(other.received_in == frame);
    }
    REQUIRE(found.call_in < frame && found.parent_in < frame && found.exit_root <= frame);
    for (uint32_t id = found.open_call; id; id = analysis_call(analysis, id).parent)
        REQUIRE(analysis_call(analysis, id).depth == found.depth--);
    REQUIRE(found.depth == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GArray) frames = frames_of(bytes, size, false);
    Analysis *analysis = analysis_new();
    for (guint i = 0; i < frames->len; i++) {
        const TraceFrame *frame = &g_array_index(frames, TraceFrame, i);
        TraceRecord record;
        TraceMessage message;
        trace_record_decode(&record, frame->bytes, frame->size);
        trace_message_parse(&message, record.event.roles[ROLE_MESSAGE]);
        analysis_add(analysis, i + 1, record.event.time.ns, &record, &message);
        trace_record_clear(&record);
    }
    for (guint i = 0; i < frames->len; i++)
        check_findings(analysis, i + 1);
    analysis_free(analysis);
    return 0;
}

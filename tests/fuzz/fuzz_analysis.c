/* The trackers and the reports, on a whole file, in two passes.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "support.h"

#include "analysis/queries/work_story.h"
#include "report/lines/line.h"
#include "report/problems/problems.h"
#include "report/statistics/statistics.h"

static const ProblemRules rules = { .slow_reply = 1, .harmless_reasons = "boom, a" };

static void check_links(const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    const CallTracker *calls = analysis_calls(frame->analysis);
    Findings other;
    if (found->message.sent_in) {
        analysis_find(frame->analysis, found->message.sent_in, true, &other);
        REQUIRE(other.message.received_in == frame->number);
    }
    REQUIRE(found->call.call_in < frame->number && found->call.parent_in < frame->number &&
            found->exit.root_in <= frame->number);
    uint32_t depth = found->call.depth;
    for (CallId id = found->call.open; id; id = calls_describe(calls, id).parent)
        REQUIRE(calls_describe(calls, id).depth == depth--);
    REQUIRE(depth == 0);
}

/* The bytes that are handed to TCP must be as many as its sequence numbers have counted. */
static void check_socket(const ReportFrame *frame)
{
    SocketFindings socket = analysis_socket(frame->analysis, frame->number);
    const RequestFindings *request = &frame->found.request;
    REQUIRE(!request->kind || g_utf8_validate(request->name, -1, NULL));
    REQUIRE(work_cause_of(frame->analysis, frame->number, frame->complete).request !=
            frame->number);
    if (socket.part != SOCKET_PART_DATA)
        return;
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    TraceObservation seen;
    trace_observe(&seen, &frame->record.event, &frame->message);
    sockets_add_bytes(bytes, &socket, &seen);
    REQUIRE(bytes->len == socket.size && socket.data_in == frame->number);
    REQUIRE(socket.local.address_size == socket.remote.address_size &&
            socket.local.address_size > 0);
    REQUIRE(faults_behind_write(frame->analysis, frame->number, frame->complete).crash_in <
                frame->number ||
            request->work.has_failed);
}

static void check_reports(const ReportFrame *frame, Tally *tally)
{
    const Symptom *symptoms[MOST_SYMPTOMS];
    TEXT_ON_STACK(text, REPORT_LINE_SIZE + MOST_SYMPTOMS * SYMPTOM_TEXT_SIZE);
    report_add_line(&text, frame, DAMAGE_NONE, &etf_plain_style,
                    (LineForm){ .with_parties = true });
    for (size_t left = report_symptoms(frame, &rules, symptoms); left-- > 0;)
        report_add_symptom(&text, frame, symptoms[left], &etf_plain_style);
    require_harmless(&text);
    statistics_count_events(tally, frame, &etf_plain_style);
    statistics_count_processes(tally, frame, &etf_plain_style);
    statistics_count_functions(tally, frame, &etf_plain_style);
}

static void make_pass(Analysis *analysis, const GArray *frames, bool complete)
{
    g_autoptr(Tally) tally = tally_new(3, NULL, NULL);
    for (guint i = 0; i < frames->len; i++) {
        const TraceFrame *bytes = &g_array_index(frames, TraceFrame, i);
        ReportFrame frame = { .number = i + 1, .complete = complete };
        trace_record_decode(&frame.record, bytes->bytes, bytes->size);
        report_frame_analyse(&frame, analysis, frame.record.event.time.ns);
        check_links(&frame);
        check_socket(&frame);
        check_reports(&frame, tally);
        trace_record_clear(&frame.record);
    }
}

/* Each problem's frames must lead back to it, and the frame that it is known by must be one. */
static void check_problems(const Analysis *analysis)
{
    g_autoptr(Problems) problems = problems_find(analysis, &rules);
    for (size_t i = 0; i < problems_count(problems); i++) {
        const Problem *problem = problems_at(problems, i);
        uint32_t size = 0;
        for (FrameNumber at = problem->first_member; at;
             at = problems_next_member(problems, at), size++)
            REQUIRE(problems_of_frame(problems, at) == problem);
        REQUIRE(size == problem->size && problems_of_frame(problems, problem->frame) == problem);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    g_autoptr(GArray) frames = frames_of(bytes, size, false);
    g_autoptr(Analysis) analysis = analysis_new();
    make_pass(analysis, frames, false);
    analysis_review(analysis, true);
    make_pass(analysis, frames, true);
    check_problems(analysis);
    return 0;
}

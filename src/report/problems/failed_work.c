/* An HTTP request that ends with a 5xx, a job or a span that raises, and a query that gets an
 * error. A failure is part of the crash that it comes from, or of the failed work that it was made
 * for. The others are one problem if they are alike and failed alike.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/queries/work_story.h"
#include "analysis/requests/request_work.h"
#include "report/lines/reason_line.h"
#include "report/problems/kind.h"

#define MOST_NESTING 8
#define NAME_SIZE 100
#define FAILURE_SIZE (2 * WORK_DETAIL_SIZE + TITLE_SIZE)

/* Where the time went says nothing of a failure that came sooner. */
#define SLOW_FAILURE_NS 100000000

/* Only the message is cut. It follows the exception and its place. */
static void add_exception(Text *text, const char *failure, const EtfStyle *style)
{
    const char *message = strstr(failure, ": ");
    size_t kept = message ? (size_t)(message - failure) : strlen(failure);
    text_add_bytes(text, failure, kept);
    Text rest = text_part(text, style->is_whole ? text->room : ERROR_SIZE);
    text_add(&rest, failure + kept);
    text_join(text, &rest);
}

/* Such as "GET /cart failed with 500: badarith in cart:total/1". */
static void add_failure(Text *text, const Analysis *analysis, const Findings *found,
                        const char *verb, const EtfStyle *style)
{
    const char *const *details = found->request.work.details;
    Text name = etf_lesser_part(text, NAME_SIZE, style);
    report_add_request(&name, analysis, found, style);
    text_join(text, &name);
    text_add(text, verb);
    if (details[DETAIL_STATUS] && found->request.kind == REQUEST_HTTP) {
        text_add(text, " with ");
        text_add(text, details[DETAIL_STATUS]);
    }
    if (details[DETAIL_FAILURE]) {
        text_add(text, ": ");
        add_exception(text, details[DETAIL_FAILURE], style);
    }
}

static void add_details(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    text_add(text, ": ");
    add_failure(text, frame->analysis, &frame->found, "", style);
}

static const Symptom failed[REQUEST_KIND_COUNT] = {
    [REQUEST_HTTP] = { "Failed request", "erltrace.request.failed", add_details },
    [REQUEST_QUERY] = { "Failed query", "erltrace.request.failed", add_details },
    [REQUEST_JOB] = { "Failed job", "erltrace.request.failed", add_details },
    [REQUEST_SPAN] = { "Exception in a span", "erltrace.request.failed", add_details },
};

/* The failure of the nearest work above the frame that has one. */
static FrameNumber failure_around(const Suspect *suspect, FrameNumber frame)
{
    for (int depth = 0; frame && depth < MOST_NESTING; depth++) {
        frame = work_cause_of(suspect->analysis, frame, suspect->complete).request;
        FrameNumber failure = suspect_find(suspect, frame).request.work.failure_in;
        if (failure)
            return failure;
    }
    return NO_FRAME;
}

static Claim claim_failure(const Suspect *suspect)
{
    const RequestFindings *request = &suspect->found->request;
    const char *const *details = request->work.details;
    if (suspect->found->action == ACTION_EXIT && suspect->found->incident.is_crash)
        return (Claim){ 0 };
    if (suspect->number != request->work.failure_in)
        return (Claim){ .part_of = request->is_first_record ? request->work.failure_in : NO_FRAME };
    FrameNumber crash =
        faults_behind_failure(suspect->analysis, suspect->found, suspect->complete).crash_in;
    Findings death = suspect_find(suspect, crash);
    Claim claim = { &failed[request->kind], .blamed = suspect->found->who.process,
                    .part_of = exit_counts(suspect, &death)
                                   ? crash
                                   : failure_around(suspect, request->request_in) };
    claim.is_consequence = claim.part_of != NO_FRAME;
    const char *how =
        details[DETAIL_EXCEPTION] ? details[DETAIL_EXCEPTION] : details[DETAIL_STATUS];
    how = how ? how : details[DETAIL_FAILURE];
    if (!claim.part_of)
        claim.key = etf_mix(likeness_of_request(suspect->analysis, request), (uintptr_t)how);
    return claim;
}

static Claim claim_request(const Suspect *suspect)
{
    const Findings *found = suspect->found;
    if (found->log.is_new_error)
        return (Claim){ .part_of = failure_around(suspect, suspect->number) };
    bool is_ours = found->request.work.has_failed && found->request.kind != REQUEST_QUERY;
    return is_ours ? claim_failure(suspect) : (Claim){ 0 };
}

static Claim claim_query(const Suspect *suspect)
{
    const RequestFindings *request = &suspect->found->request;
    bool is_ours = request->work.has_failed && request->kind == REQUEST_QUERY;
    return is_ours ? claim_failure(suspect) : (Claim){ 0 };
}

/* The failures of the work that this one was made of, and the errors that it logged. */
static void write_faults(const Writer *writer, const Findings *failure)
{
    FrameNumber request = failure->request.request_in;
    for (FrameNumber made = causes_first_made(writer->causes, request); made;
         made = causes_next_made(writer->causes, made)) {
        Findings found = writer_find(writer, made);
        const char *exception = found.request.work.details[DETAIL_EXCEPTION];
        if (!found.request.work.has_failed)
            continue;
        if (exception && exception == failure->request.work.details[DETAIL_EXCEPTION]) {
            writer_quote(writer, DEPTH_DETAIL, "failed_within", "failed in", made, 1, false);
            break;
        }
        TEXT_ON_STACK(quote, FAILURE_SIZE);
        add_failure(&quote, writer->analysis, &found, " failed", &writer->style);
        outline_add(writer->outline, DEPTH_DETAIL, "failed_within", made, "within it")->quote =
            g_strdup(text_string(&quote));
        break;
    }
    FaultsBehind faults = faults_behind_failure(writer->analysis, failure, true);
    writer_quote(writer, DEPTH_DETAIL, "log", "logged", faults.error_in, 1, faults.is_guess);
}

static void tell(const Writer *writer, const Problems *problems, const Problem *problem)
{
    Findings failure = writer_find(writer, problem->frame);
    FrameNumber request = failure.request.request_in;
    uint64_t likeness = likeness_of_request(writer->analysis, &failure.request), count = 0;
    for (FrameNumber at = problem->first_member; at; at = problems_next_member(problems, at)) {
        RequestFindings member = writer_find(writer, at).request;
        count += member.work.failure_in == at &&
                 likeness_of_request(writer->analysis, &member) == likeness;
    }
    TEXT_ON_STACK(title, FAILURE_SIZE);
    text_add(&title, failure.request.kind == REQUEST_JOB ? "The job " : "");
    add_failure(&title, writer->analysis, &failure, " failed", &writer->style);
    OutlineRow *row =
        outline_add(writer->outline, DEPTH_ITEM,
                    failure.request.kind == REQUEST_QUERY ? "failed_query" : "failed_request",
                    problem->frame, "%s", text_string(&title));
    outline_add_count(row, "repeats", (int64_t)count);
    if (failure.request.work.is_made)
        write_work(writer, request);
    else
        write_served_work(writer, request);
    writer_quote(writer, DEPTH_DETAIL, "request", "request", request, count, false);
    if (failure.ns - writer_find(writer, request).request.work.began_ns >= SLOW_FAILURE_NS)
        write_request_story(writer, DEPTH_DETAIL, request);
    write_faults(writer, &failure);
}

const ProblemKind failed_request_kind = { "failed-request", .fails_by_default = true, claim_request,
                                          tell };
const ProblemKind failed_query_kind = { "failed-query", .fails_by_default = false, claim_query,
                                        tell };

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/request_state.h"
#include "event/work_text.h"

static void name_work(RequestTracker *tracker, RequestId id)
{
    Request *request = edit_request(tracker, id);
    WorkRow *work = edit_work_row(tracker, id);
    TEXT_ON_STACK(name, WORK_DETAIL_SIZE);
    TEXT_ON_STACK(likeness, WORK_DETAIL_SIZE);
    work_add_name(&name, request->kind, work->details);
    work_add_likeness(&likeness, request->kind, work->details);
    work->name = texts_keep(&tracker->texts, text_string(&name));
    request->tag = texts_keep(&tracker->texts, text_string(&likeness));
}

RequestId requests_open_work(RequestTracker *tracker, EventId event, NamingId process,
                             RequestKind kind, bool is_performed)
{
    RequestId id = rows_new_id(&tracker->requests);
    bool is_own = process_of(tracker->basics, event) == process_named(tracker->basics, process);
    Request *request = edit_request(tracker, id);
    *request = (Request){ .kind = (uint8_t)kind, .is_performed = is_performed };
    *(is_performed && is_own ? &request->received : &request->sent) = event;
    if (is_performed)
        request->server = request->handler = process;
    else
        request->caller = process;
    edit_work_row(tracker, id)->noted =
        (Work){ NO_DURATION, NO_DURATION, .is_made = !is_performed, .would_show_end = true };
    *edit_work_membership(tracker, event) = (Membership){ id, PART_REQUEST };
    name_work(tracker, id);
    return id;
}

Work *requests_edit_work(RequestTracker *tracker, RequestId id)
{
    return &edit_work_row(tracker, id)->noted;
}

void requests_tell_work(RequestTracker *tracker, RequestId id, WorkDetail detail, const char *text)
{
    Request *request = edit_request(tracker, id);
    WorkRow *work = edit_work_row(tracker, id);
    TEXT_ON_STACK(kept, WORK_DETAIL_SIZE);
    if (request->kind == REQUEST_QUERY && detail == DETAIL_NAME)
        work_add_query(&kept, text, work->details[DETAIL_SYSTEM]);
    else if (request->kind == REQUEST_QUERY && detail == DETAIL_FAILURE)
        work_add_query_error(&kept, text, work->details[DETAIL_NAME]);
    else
        text_add(&kept, text);
    const char *known = work->details[detail];
    work->details[detail] = texts_keep(&tracker->texts, text_string(&kept));
    if (work->details[detail] != known && work_detail_names(request->kind, detail))
        name_work(tracker, id);
}

const char *requests_detail_of(const RequestTracker *tracker, RequestId id, WorkDetail detail)
{
    return work_row_at(tracker, id)->details[detail];
}

int64_t requests_duration_of(const RequestTracker *tracker, RequestId id)
{
    return request_at(tracker, id)->kind ? work_row_at(tracker, id)->noted.duration : NO_DURATION;
}

void requests_join_work(RequestTracker *tracker, RequestId id, EventId event)
{
    if (event && !work_membership_of(tracker, event)->request)
        *edit_work_membership(tracker, event) = (Membership){ id, PART_MORE };
}

void requests_repeat_work(RequestTracker *tracker, EventId first, const Event *receive)
{
    Membership membership = *work_membership_of(tracker, first);
    if (!membership.request)
        return;
    Request *request = edit_request(tracker, membership.request);
    *edit_work_membership(tracker, receive->id) = membership;
    if (membership.part == PART_REQUEST)
        request->received = receive->id;
    else if (membership.part == PART_REPLY)
        request->reply_received = receive->id;
}

/* The event no longer begins or ends the request that it is part of. */
static void demote(RequestTracker *tracker, EventId event, RequestId from, RequestId to)
{
    if (event && work_membership_of(tracker, event)->request == from)
        *edit_work_membership(tracker, event) = (Membership){ to, PART_MORE };
}

void requests_end_work(RequestTracker *tracker, RequestId id, EventId event)
{
    Request *request = edit_request(tracker, id);
    demote(tracker, request->reply_sent, id, id);
    demote(tracker, request->reply_received, id, id);
    bool is_callers =
        process_of(tracker->basics, event) == process_named(tracker->basics, request->caller);
    request->reply_sent = is_callers ? NO_EVENT : event;
    request->reply_received = is_callers ? event : NO_EVENT;
    /* One read can end several requests. It shows the oldest, which is the slowest. */
    RequestPart part = work_membership_of(tracker, event)->part;
    if (part == PART_NONE || part == PART_MORE)
        *edit_work_membership(tracker, event) = (Membership){ id, PART_REPLY };
}

void requests_abandon_work(RequestTracker *tracker, RequestId id, EventId event, Outcome outcome)
{
    if (!requests_is_open_work(tracker, id))
        return;
    edit_request(tracker, id)->work_outcome = (uint8_t)outcome;
    edit_work_row(tracker, id)->abandoned = event;
    requests_join_work(tracker, id, event);
}

bool requests_is_open_work(const RequestTracker *tracker, RequestId id)
{
    const Request *request = request_at(tracker, id);
    return request->kind && !has_reply(request) && !request->work_outcome;
}

void requests_hand_on_work(RequestTracker *tracker, RequestId id, EventId birth, NamingId child)
{
    edit_request(tracker, id)->handler = child;
    requests_join_work(tracker, id, birth);
}

void requests_fold_work(RequestTracker *tracker, RequestId earlier, RequestId later)
{
    Request *rest = edit_request(tracker, later);
    EventId records[] = { rest->sent, rest->received, rest->reply_sent, rest->reply_received };
    for (size_t i = 0; i < G_N_ELEMENTS(records); i++)
        demote(tracker, records[i], later, earlier);
    rest->is_withdrawn = true;
    edit_work_row(tracker, later)->folded_into = earlier;
    if (has_reply(rest)) {
        requests_end_work(tracker, earlier, first_reply_record(rest));
        edit_request(tracker, earlier)->reply_received = rest->reply_received;
    }
}

static Membership work_of_event(const RequestTracker *tracker, EventId event)
{
    Membership membership = *work_membership_of(tracker, event);
    if (!membership.request) {
        membership = *work_membership_of(tracker, takes_receive(tracker->takes, event));
        if (membership.part != PART_REQUEST)
            return (Membership){ 0 };
        membership.part = PART_TAKEN;
    }
    RequestId whole = work_row_at(tracker, membership.request)->folded_into;
    return whole ? (Membership){ whole, PART_MORE } : membership;
}

bool requests_has_work(const RequestTracker *tracker)
{
    return tracker->work_memberships.page_count > 0;
}

Membership requests_shown_in(const RequestTracker *tracker, EventId event)
{
    Membership message = requests_of_event(tracker, event);
    if (!requests_has_work(tracker))
        return message;
    Membership work = work_of_event(tracker, event);
    bool is_incidental =
        work.part == PART_MORE && event != work_row_at(tracker, work.request)->noted.failure_end;
    return !work.request || (is_incidental && message.request) ? message : work;
}

static Outcome outcome_of(const RequestTracker *tracker, const Request *request,
                          const WorkRow *work)
{
    if (has_reply(request))
        return work->noted.was_in_vain ? OUTCOME_CANCELLED : OUTCOME_ANSWERED;
    if (request->work_outcome)
        return request->work_outcome;
    NamingId process = request->is_performed ? request->server : request->caller;
    bool is_unseen = !work->noted.would_show_end ||
                     losses_may_be_anywhere(tracker->basics->losses) ||
                     losses_hide_the_end(tracker->basics->losses) ||
                     losses_since(tracker->basics->losses, first_request_record(request), process);
    return is_unseen ? OUTCOME_UNKNOWN : OUTCOME_PENDING;
}

void request_work_find(const RequestTracker *tracker, RequestId id, bool complete,
                       RequestFindings *found)
{
    const Request *request = request_at(tracker, id);
    const WorkRow *work = work_row_at(tracker, id);
    const EventLog *log = tracker->basics->log;
    int64_t duration = work->noted.duration;
    /* Web frameworks raise an exception to answer with a 404, and clients try again after a 503. */
    const char *status = request->kind == REQUEST_HTTP ? work->details[DETAIL_STATUS] : NULL;
    bool has_failed = work->noted.failure &&
                      !(status && (work->noted.is_made ? status[0] < '5' : status[0] == '4'));
    /* A single pass has reported the failure before it sees the rest of that reply. */
    EventId failure =
        complete && work->noted.failure_end ? work->noted.failure_end : work->noted.failure;
    found->name = work->name;
    found->work = (WorkFindings){
        .details = work->details,
        .began_ns = event_log_at(log, first_request_record(request))->ns - MAX(duration, 0),
        .given_up_after =
            request->work_outcome == OUTCOME_CANCELLED && !has_reply(request)
                ? MAX(event_log_time_between(log, first_request_record(request), work->abandoned),
                      0)
                : 0,
        .pool_wait = work->noted.pool_wait,
        .failure_in = has_failed ? event_log_frame(log, failure) : NO_FRAME,
        .is_made = work->noted.is_made,
        .is_performed = request->is_performed,
        .has_failed = has_failed,
        .is_housekeeping = work->noted.is_housekeeping,
        .has_others = work->noted.has_others,
    };
    found->tag = request->tag;
    found->server = work->noted.is_made ? work->details[DETAIL_PEER] : NULL;
    if (found->part != PART_REQUEST && found->part != PART_REPLY)
        return;
    if (duration != NO_DURATION)
        found->reply_time = duration;
    found->server_process =
        work->noted.is_made ? NO_PROCESS : process_named(tracker->basics, request->handler);
    if (complete || !requests_is_open_work(tracker, id))
        found->outcome = outcome_of(tracker, request, work);
    if (found->outcome == OUTCOME_SERVER_DIED)
        found->server_exit_in = event_log_frame(log, work->noted.failure);
}

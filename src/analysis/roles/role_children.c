/* A supervisor names its children in its replies to which_children and start_child.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/roles/role_state.h"
#include "event/children.h"

ROW_ACCESSORS(RoleTracker, inquiries, InquiryId, Inquiry, inquiry_at, edit_inquiry);

static uint64_t key_of_request(RequestId request)
{
    return key_of_pair(request, 0);
}

static void track_request(RoleTracker *tracker, const Event *event)
{
    EtfTerm body = event->seen->content.parts->body, child_id = { 0 };
    bool lists_children = etf_is_atom(body, "which_children");
    if (!lists_children && !trace_starts_child(body, &child_id))
        return;
    uint64_t key = key_of_request(requests_of_event(tracker->requests, event->id).request);
    if (table_get(&tracker->inquiry_by_request, key))
        return;
    InquiryId id = rows_new_id(&tracker->inquiries);
    *edit_inquiry(tracker, id) = (Inquiry){ role_key_of_term(tracker, child_id), lists_children };
    table_set(&tracker->inquiry_by_request, key, id);
}

static void learn_children(RoleTracker *tracker, ProcessId supervisor, EtfTerm list)
{
    EtfElements elements = etf_elements(list);
    TraceChild child;
    for (EtfTerm element; etf_next_element(&elements, &element);) {
        if (!trace_child_parse(&child, element))
            continue;
        ProcessId process = process_with_pid(tracker->basics, child.pid);
        role_learn_supervisor(tracker, process, supervisor);
        role_learn_key(tracker, process, role_key_of_term(tracker, child.id), KEY_CHILD_ID);
        if (child.module.bytes)
            role_learn_code(tracker, process, role_of_module(tracker, child.module), CODE_LISTED);
        edit_actor(tracker, process)->is_supervisor |= child.is_supervisor;
    }
}

static void track_reply(RoleTracker *tracker, const Event *event)
{
    Membership membership = requests_of_event(tracker->requests, event->id);
    InquiryId id = membership.part == PART_REPLY
                       ? table_set(&tracker->inquiry_by_request, key_of_request(membership.request),
                                   NO_INQUIRY)
                       : NO_INQUIRY;
    if (!id)
        return;
    EtfTerm body = event->seen->content.parts->body;
    ProcessId supervisor = requests_describe(tracker->requests, membership.request).server;
    if (inquiry_at(tracker, id)->lists_children) {
        learn_children(tracker, supervisor, body);
        return;
    }
    ProcessId child = process_with_pid(tracker->basics, trace_started_child(body));
    role_learn_supervisor(tracker, child, supervisor);
    role_learn_key(tracker, child, inquiry_at(tracker, id)->child_id, KEY_CHILD_ID);
}

void role_children_track(RoleTracker *tracker, const Event *event)
{
    TraceMessageKind kind = event->seen->content.parts->kind;
    if (kind == MESSAGE_CALL)
        track_request(tracker, event);
    else if (kind == MESSAGE_REPLY && tracker->inquiry_by_request.used > 0)
        track_reply(tracker, event);
}

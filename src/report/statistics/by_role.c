/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/statistics/by_role.h"

#include "report/party.h"
#include "report/wording.h"

#define ROLES_ROW "Events by role"
#define TREE_ROW "Supervision tree"
#define PEAKS_ROW "Longest mailboxes"
#define RESPONSES_ROW "Requests by role"

/* No real tree is as deep, and a trace can claim that supervisors form a circle. */
#define MOST_LEVELS 24

/* What tally_is_new is asked about. */
enum {
    PROCESS_IN_ROLE,
    PROCESS_IN_TREE,
    REQUEST,
};

static void add_role(Text *text, const char *prefix, const Party *party, const EtfStyle *style)
{
    text_add(text, prefix);
    report_add_role(text, party, style);
    if (!party->role)
        text_add(text, "(unknown)");
}

static TallyRow *row_of_role(Tally *tally, TallyRow *parent, const char *prefix, const Party *party,
                             TallyRowKind kind, const EtfStyle *style)
{
    TEXT_ON_STACK(key, REPORT_PARTY_SIZE);
    TEXT_ON_STACK(title, REPORT_PARTY_SIZE);
    add_role(&key, prefix, party, &etf_plain_style);
    add_role(&title, prefix, party, style);
    return tally_keyed_row(tally, parent, text_string(&key), text_string(&title), kind);
}

static void count_event(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->found;
    TallyRow *role = row_of_role(tally, tally_count(tally, NULL, ROLES_ROW, ROW_GROUP), "",
                                 &found->who, ROW_GROUP, style);
    tally_add_one(tally, role);
    if (tally_is_new(tally, PROCESS_IN_ROLE, found->who.process))
        tally_count(tally, role, "processes", ROW_COUNT);
    if (trace_is_message(event->kind) && !found->message.is_timeout)
        tally_count(tally, role, event->kind == EVENT_RECEIVE ? "messages in" : "messages out",
                    ROW_COUNT);
    if (event->kind == EVENT_SPAWNED)
        tally_count(tally, role, "started", ROW_COUNT);
    if (event->kind == EVENT_EXIT)
        tally_count(tally, role, report_frame_is_crash(frame) ? "crashed" : "ended", ROW_COUNT);
}

/* Each process counts once, in the row of its role below the rows of its supervisors. */
static void place_in_tree(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const RoleTracker *roles = analysis_roles(frame->analysis);
    ProcessId path[MOST_LEVELS], process = frame->found.who.process;
    if (!(roles_supervisor(roles, process) ||
          (frame->complete && roles_is_supervisor(roles, process))) ||
        tally_has_seen(tally, PROCESS_IN_TREE, process))
        return;
    size_t levels = 0;
    for (; process && levels < MOST_LEVELS; process = roles_supervisor(roles, process))
        path[levels++] = process;

    TallyRow *top = tally_row(tally, NULL, TREE_ROW, ROW_GROUP), *row = top;
    while (levels-- > 0) {
        Party party = analysis_process(frame->analysis, path[levels]);
        row = row_of_role(tally, row, "", &party, ROW_LEVEL, style);
        if (tally_is_new(tally, PROCESS_IN_TREE, path[levels])) {
            tally_add_one(tally, row);
            tally_add_one(tally, top);
        }
    }
}

typedef struct {
    const Analysis *analysis;
    const EtfStyle *style;
    Tally *senders;
} SenderCount;

static void count_sender(void *data, ProcessId sender)
{
    const SenderCount *count = data;
    Party party = analysis_process(count->analysis, sender);
    tally_add_one(count->senders,
                  row_of_role(count->senders, NULL, "from ", &party, ROW_ITEM, count->style));
}

/* Every count here is the highest that any one process of the role had. */
static void note_peak(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const PeakTracker *peaks = analysis_peaks(frame->analysis);
    Peak peak = peaks_of(peaks, frame->found.who.process);
    if (peak.seen_in != frame->number)
        return;
    TallyRow *top = tally_row(tally, NULL, PEAKS_ROW, ROW_GROUP);
    TallyRow *role = row_of_role(tally, top, "", &frame->found.who, ROW_GROUP, style);
    tally_raise(tally, top, peak.length);
    tally_raise(tally, role, peak.length);
    /* In a single pass every step of a growing mailbox is a peak, and each would be walked. */
    if (!frame->complete)
        return;
    g_autoptr(Tally) senders = tally_new(G_MAXUINT, NULL, NULL);
    peaks_visit_senders(peaks, frame->found.who.process, ARRIVALS_AT_PEAK, count_sender,
                        &(SenderCount){ frame->analysis, style, senders });
    const GPtrArray *rows = tally_rows(senders);
    for (guint i = 0; i < rows->len; i++) {
        const TallyRow *sender = rows->pdata[i];
        tally_raise(tally, tally_row(tally, role, sender->title, ROW_ITEM), sender->count);
    }
}

void statistics_count_roles(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    if (!frame->found.who.process)
        return;
    if (!trace_is_evidence(frame->record.event.kind))
        count_event(tally, frame, style);
    place_in_tree(tally, frame, style);
    note_peak(tally, frame, style);
}

/* An rpc's worker lives for that one request, and a server that is not traced may have only a name.
 */
static TallyRow *row_of_server(Tally *tally, TallyRow *top, const ReportFrame *frame,
                               const EtfStyle *style)
{
    const RequestFindings *request = &frame->found.request;
    Party server = analysis_process(frame->analysis, request->server_process);
    if (request->server && (!server.process || request->is_rpc))
        return statistics_named_row(tally, top, request->server, ROW_GROUP, style);
    return row_of_role(tally, top, "", &server, ROW_GROUP, style);
}

void statistics_count_responses(Tally *tally, const ReportFrame *frame, const EtfStyle *style)
{
    const RequestFindings *request = &frame->found.request;
    if (request->outcome == OUTCOME_NONE || !tally_is_new(tally, REQUEST, request->request_in))
        return;
    TallyRow *top = tally_count(tally, NULL, RESPONSES_ROW, ROW_GROUP);
    TallyRow *server = row_of_server(tally, top, frame, style);
    tally_add_one(tally, server);
    TallyRow *tag = statistics_named_row(tally, server, request->tag ? request->tag : "(untagged)",
                                         ROW_GROUP, style);
    tally_add_one(tally, tag);
    if (request->reply_time != NO_DURATION) {
        tally_add_time(tally, server, request->reply_time);
        tally_add_time(tally, tag, request->reply_time);
    }
    if (request->outcome != OUTCOME_ANSWERED)
        tally_count(tally, tag, outcome_name(request->outcome), ROW_COUNT);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/line_notes.h"

#include "event/callers.h"
#include "report/states/changes.h"

/* Remarks in brackets. */
typedef struct {
    Text *line;
    bool has_any;
} Notes;

static void note(Notes *notes, const char *text)
{
    if (notes->has_any)
        text_add(notes->line, "; ");
    else
        text_add(notes->line, notes->line->length > 0 ? " [" : "[");
    text_add(notes->line, text);
    notes->has_any = true;
}

static void end_notes(Notes *notes)
{
    if (notes->has_any)
        text_add_char(notes->line, ']');
}

static void add_link(Notes *notes, const char *text, FrameNumber frame, int64_t duration)
{
    note(notes, text);
    text_add(notes->line, " #");
    text_add_uint(notes->line, frame);
    if (duration != NO_DURATION) {
        text_add(notes->line, ", ");
        text_add_duration(notes->line, duration);
    }
}

/* A frame has few of the links that it could have, so this check is kept apart to be inlined. */
ETF_INLINE void note_link(Notes *notes, const char *text, FrameNumber frame, int64_t duration)
{
    if (frame)
        add_link(notes, text, frame, duration);
}

static void note_request(Notes *notes, const RequestFindings *request)
{
    if (request->part == PART_REQUEST && request->reply_in != request->request_in)
        note_link(notes, "reply", request->reply_in, request->reply_time);
    else if (request->part == PART_REPLY)
        note_link(notes, request->kind ? "request" : "call", request->request_in,
                  request->reply_time);
    else if (request->part == PART_DOWN)
        note_link(notes, "ends call", request->request_in, NO_DURATION);
    else if (request->part == PART_SERVER_EXIT)
        note_link(notes, "during call", request->request_in, NO_DURATION);
    else if (request->part == PART_WORKER_STOPPED)
        note_link(notes, "ended by the owner of task", request->request_in, NO_DURATION);
}

/* NULL unless the request went wrong. */
static const char *fate_of(const RequestFindings *request)
{
    static const char *const fates[OUTCOME_COUNT] = {
        [OUTCOME_LATE] = "late",
        [OUTCOME_SERVER_DIED] = "server died",
        [OUTCOME_CONNECTION_LOST] = "connection lost",
        [OUTCOME_CANCELLED] = "cancelled",
        [OUTCOME_NO_REPLY] = "no reply",
    };
    return request->never_received && request->part == PART_REPLY ? "late, never received"
                                                                  : fates[request->outcome];
}

static void note_exit(Notes *notes, const ReportFrame *frame)
{
    static const char *const ties[TIE_COUNT] = {
        [TIE_LINK] = "linked to exit",
        [TIE_CALL] = "follows exit",
        [TIE_NEWS] = "follows exit",
        [TIE_TABLE] = "table went with exit",
        [TIE_DEADLOCK] = "like exit",
        [TIE_RESTART] = "restarted after exit",
        [TIE_FAILED_START] = "failed to start after exit",
        [TIE_SAME_LIMIT] = "counted with exit",
        [TIE_STOPPED] = "stopped after exit",
        [TIE_GAVE_UP] = "gave up after exit",
    };
    const ExitFindings *exit = &frame->found.exit;
    const IncidentFindings *incident = &frame->found.incident;
    if (exit->root_in && exit->root_in != frame->number)
        note_link(notes, ties[TIE_LINK], exit->root_in, NO_DURATION);
    else if (incident->tie)
        note_link(notes, ties[incident->tie], incident->follows_in, NO_DURATION);
    else if (incident->gave_up)
        note(notes, "gave up");
    if (exit->linked_exits) {
        note(notes, "");
        text_add_uint(notes->line, exit->linked_exits);
        text_add(notes->line, " linked died");
    }
}

static void note_outside_cause(Notes *notes, const Findings *found)
{
    static const char *const kills[KILL_COUNT] = {
        [KILL_SIGNAL] = "by signal",
        [KILL_PURGE] = "by code purge",
        [KILL_HEAP_LIMIT] = "by heap limit",
        [KILL_SLOW_STOP] = "by shutdown timeout",
    };
    note_link(notes, kills[found->kill.kind], found->kill.shown_in, NO_DURATION);
    if (found->incident.tie != TIE_TABLE)
        note_link(notes, found->table.owner ? "table went with exit" : "table removed",
                  found->table.gone_in, NO_DURATION);
}

static void note_deadlock(Notes *notes, const DeadlockFindings *deadlock)
{
    if (deadlock->next_in)
        note_link(notes, "deadlock with", deadlock->next_in, NO_DURATION);
    else
        note_link(notes, "held by deadlock", deadlock->closed_in, NO_DURATION);
}

static void note_caller(Notes *notes, const TraceEvent *event, const EtfStyle *style)
{
    TraceCallers callers = trace_callers(event);
    TracePlace caller;
    if (!trace_next_caller(&callers, &caller))
        return;
    note(notes, "from ");
    trace_add_place(notes->line, &caller, style);
}

static void note_mailbox(Notes *notes, const ReportFrame *frame)
{
    const Findings *found = &frame->found;
    TraceEventKind kind = frame->record.event.kind;
    int64_t stay = kind == EVENT_RECEIVE ? NO_DURATION : report_frame_stay(frame);
    if (stay != NO_DURATION) {
        note(notes, "in the mailbox for ");
        text_add_duration(notes->line, stay);
    }
    if (kind == EVENT_MAILBOX && frame->complete && found->who.process &&
        peaks_of(analysis_peaks(frame->analysis), found->who.process).seen_in == frame->number)
        note(notes, "its peak");
}

/* Returns whether the line tells of a callback's changes in place of its return. */
static bool note_state(Notes *notes, const ReportFrame *frame, const EtfStyle *style)
{
    VersionId id = report_frame_version(frame);
    if (!id)
        return false;
    const StateTracker *states = analysis_states(frame->analysis);
    TEXT_ON_STACK(words, STATE_NOTES_SIZE);
    report_add_state_notes(&words, &(ChangeReport){ states, id, .style = style }, frame);
    if (words.length > 0)
        note(notes, text_string(&words));
    return states_version(states, id)->has_changed && frame->record.event.kind != EVENT_CALL;
}

static void note_links(Notes *notes, const ReportFrame *frame, const EtfStyle *style)
{
    const Findings *found = &frame->found;
    if (note_state(notes, frame, style))
        return;
    size_t before = notes->line->length;
    /* A port's acknowledgement does not say what was written. */
    if (found->request.kind && frame->message.kind == MESSAGE_SOCKET_REPLY)
        note(notes, found->request.name);
    Findings first_piece;
    bool is_last_piece =
        found->piece.began_in &&
        analysis_find(frame->analysis, found->piece.began_in, frame->complete, &first_piece);
    note_request(notes, is_last_piece ? &first_piece.request : &found->request);
    note_link(notes, "whole in", found->piece.whole_in, NO_DURATION);
    /* The other end of a message matters less than its request's fate, and the line is short. */
    if (notes->line->length == before && !found->deadlock.closed_in && !fate_of(&found->request)) {
        note_link(notes, "sent", found->message.sent_in, found->message.delivery_time);
        note_link(notes, "received", found->message.received_in, NO_DURATION);
        note_link(notes, "sent", found->take.sent_in, NO_DURATION);
    }
    if (frame->record.event.kind == EVENT_CALL)
        note_caller(notes, &frame->record.event, style);
    note_link(notes, "returns", found->call.return_in, found->call.duration);
    note_link(notes, "call", found->call.call_in, found->call.duration);
    note_link(notes, "since", found->slice.start_in, found->slice.duration);
    note_link(notes, "content", found->twin.content_in, NO_DURATION);
    note_mailbox(notes, frame);
    note_outside_cause(notes, found);
    note_exit(notes, frame);
    if (found->message.is_timeout)
        note(notes, "after expired");
    else if (trace_is_from_timer(&frame->record.event))
        note(notes, "from a timer");
}

static void note_warnings(Notes *notes, const ReportFrame *frame, Damage damage)
{
    const Findings *found = &frame->found;
    note_deadlock(notes, &found->deadlock);
    if (fate_of(&found->request))
        note(notes, fate_of(&found->request));
    if (found->request.work.has_failed &&
        (found->request.part != PART_MORE || found->piece.began_in) && !fate_of(&found->request))
        note(notes, "failed");
    if (found->early_wait.failure)
        note(notes, fate_of(&(RequestFindings){ .outcome = found->early_wait.failure }));
    if (found->early_wait.lasts && !found->deadlock.closed_in)
        note(notes, "lasts to the end");
    if (frame->record.event.kind == EVENT_SEND_TO_DEAD)
        note(notes, "to a dead process");
    /* GUESS_STILL_OPEN is about the enclosing call, which the line does not show. */
    if (found->guesses & ~guess_bit(GUESS_STILL_OPEN) || found->deadlock.guesses ||
        found->incident.guesses)
        note(notes, "guess");
    if (damage != DAMAGE_NONE)
        note(notes, damage_note(damage));
}

void report_add_warnings(Text *line, const ReportFrame *frame, Damage damage)
{
    Notes warnings = { line, false };
    note_warnings(&warnings, frame, damage);
    end_notes(&warnings);
    if (warnings.has_any)
        text_add_char(line, ' ');
}

void report_add_links(Text *line, const ReportFrame *frame, const EtfStyle *style)
{
    Notes links = { line, false };
    note_links(&links, frame, style);
    end_notes(&links);
}

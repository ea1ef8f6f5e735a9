/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/line.h"

#include "etf/term.h"
#include "event/callers.h"
#include "event/log.h"
#include "event/start.h"
#include "event/telemetry.h"
#include "report/reason_line.h"
#include "report/summary.h"
#include "syntax/escape.h"

/* The payload is cut here, so that the notes after it stay in sight. */
#define SUMMARY_SIZE 160

/* What tells of an exception cuts its own long parts, and this holds all the rest. */
#define EXCEPTION_SIZE 1200

/* In columns. A quote that is longer gets shorter names, and a line whose summary would get fewer
 * loses its links. */
#define QUOTE_WIDTH 130
#define NARROWEST_SUMMARY 40

/* Deeper calls are indented no further, and show their depth as a number. */
#define MOST_INDENTS 12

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

static void note_links(Notes *notes, const ReportFrame *frame, const EtfStyle *style)
{
    const Findings *found = &frame->found;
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

/* What a reader must not miss. */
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
    /* That one doubt is about the enclosing call, which the line does not show. */
    if (found->guesses & ~guess_bit(GUESS_STILL_OPEN) || found->deadlock.guesses ||
        found->incident.guesses)
        note(notes, "guess");
    if (damage != DAMAGE_NONE)
        note(notes, damage_note(damage));
}

void report_add_summary(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    Findings death;
    if (frame->found.incident.tie != TIE_CALL ||
        !analysis_find(frame->analysis, frame->found.incident.follows_in, frame->complete,
                       &death)) {
        trace_add_summary(text, event, &frame->message, style);
        return;
    }
    TEXT_ON_STACK(server, REPORT_PARTY_SIZE);
    report_add_process(&server, &death.who, frame->found.who.node, style);
    text_add(text, event->shape->verb);
    text_add_char(text, ' ');
    trace_add_callers_reason(text, event->elements[ELEMENT_REASON], text_string(&server), style);
}

static void add_fitted_parties(Text *text, const ReportFrame *frame, const EtfStyle *style,
                               size_t width)
{
    const TraceEvent *event = &frame->record.event;
    const Findings *found = &frame->found;
    bool has_from = event->from.start || found->from.process;
    if (has_from)
        report_add_party(text, frame, &found->from, event->from, style, width);
    if (event->to.start) {
        text_add(text, has_from ? " → " : "→ ");
        report_add_party(text, frame, &found->to, event->to, style, width);
    }
}

void report_add_parties(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    add_fitted_parties(text, frame, style, REPORT_PARTY_WIDTH);
}

static size_t columns_of(const Text *text)
{
    return text_columns(text->data, text->length);
}

/* Takes the widest names with which the parties fit in `room`, but none under `narrowest`. */
static void add_parties_and_gap(Text *line, const ReportFrame *frame, const EtfStyle *style,
                                size_t room, size_t narrowest)
{
    static const size_t widths[] = { REPORT_PARTY_WIDTH, REPORT_QUOTED_PARTY_WIDTH,
                                     REPORT_COLUMN_PARTY_WIDTH, REPORT_BRIEF_PARTY_WIDTH };
    Text parties;
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        parties = text_part(line, line->room);
        add_fitted_parties(&parties, frame, style, widths[i]);
        text_add(&parties, parties.length > 0 ? "  " : "");
        if (parties.length <= room || widths[i] <= narrowest || columns_of(&parties) <= room)
            break;
    }
    text_join(line, &parties);
}

/* A stack sample counts too, since its place is all that it has to tell. */
static bool tells_of_exception(const ReportFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    TraceLog log;
    if (event->kind == EVENT_TELEMETRY)
        return trace_telemetry_has_failed(event->elements[ELEMENT_NAME],
                                          event->elements[ELEMENT_DETAILS]);
    if (frame->message.kind == MESSAGE_DOWN || frame->message.kind == MESSAGE_EXIT)
        return !etf_is(frame->message.body, ETF_ATOM);
    if (event->kind == EVENT_EXIT)
        return !etf_is(event->elements[ELEMENT_REASON], ETF_ATOM);
    return event->kind == EVENT_EXCEPTION || event->kind == EVENT_WAITING ||
           event->kind == EVENT_STACK || event->kind == EVENT_STILL ||
           (trace_log_of_event(&log, event, &frame->message) && trace_log_is_error(&log));
}

void report_add_short_summary(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    const TraceEvent *event = &frame->record.event;
    if (!event->term.start && event->kind != EVENT_DROP)
        return;
    size_t size = style->is_whole             ? text->room
                  : tells_of_exception(frame) ? EXCEPTION_SIZE
                                              : SUMMARY_SIZE;
    Text summary = text_part(text, size);
    report_add_summary(&summary, frame, style);
    text_join(text, &summary);
}

/* A call and its return are level with each other, and all between them is further in. */
static void add_indent(Text *line, const ReportFrame *frame)
{
    const CallFindings *call = &frame->found.call;
    uint32_t levels = call->depth - (call->depth > 0 && (call->started || call->ended));
    for (uint32_t level = 0; level < MIN(levels, MOST_INDENTS); level++)
        text_add(line, "  ");
    if (levels > MOST_INDENTS) {
        text_add_uint(line, call->depth);
        text_add(line, ": ");
    }
}

static size_t left_of(size_t width, size_t used)
{
    return width > used ? width - used : 0;
}

void report_add_plain_line(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    TEXT_ON_STACK(summary, QUOTE_WIDTH);
    report_add_short_summary(&summary, frame, style);
    size_t room = style->is_whole ? SIZE_MAX : left_of(QUOTE_WIDTH, columns_of(&summary));
    add_parties_and_gap(text, frame, style, room, REPORT_QUOTED_PARTY_WIDTH);
    report_add_short_summary(text, frame, style);
}

static void add_what_happened(Text *text, const ReportFrame *frame, Damage damage,
                              const EtfStyle *style, const char *decoded)
{
    add_indent(text, frame);
    Text line = text_part(text, text->room);
    Notes warnings = { &line, false };
    note_warnings(&warnings, frame, damage);
    end_notes(&warnings);
    if (warnings.has_any)
        text_add_char(&line, ' ');
    if (decoded)
        text_add(&line, decoded);
    else
        report_add_short_summary(&line, frame, style);
    text_join(text, &line);
}

static void add_links(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    Notes links = { text, false };
    note_links(&links, frame, style);
    end_notes(&links);
}

static void add_fitted_line(Text *text, const ReportFrame *frame, Damage damage,
                            const EtfStyle *style, LineForm form)
{
    TEXT_ON_STACK(rest, REPORT_LINE_SIZE);
    add_what_happened(&rest, frame, damage, style, form.decoded);
    size_t summary_size = rest.length;
    add_links(&rest, frame, style);
    const char *links = text_string(&rest) + summary_size;

    Text parties = text_part(text, text->room);
    if (form.with_parties)
        add_parties_and_gap(&parties, frame, style, left_of(form.width, columns_of(&rest)), 0);
    text_join(text, &parties);
    size_t room = left_of(form.width, columns_of(&parties));
    if (columns_of(&rest) <= room || tells_of_exception(frame)) {
        text_add(text, text_string(&rest));
        return;
    }
    size_t room_beside_links = left_of(room, text_columns(links, strlen(links)));
    bool has_links = room_beside_links >= NARROWEST_SUMMARY;
    text_add_fitted(text, rest.data, summary_size, has_links ? room_beside_links : MAX(room, 1));
    text_add(text, has_links ? links : "");
}

void report_add_line(Text *text, const ReportFrame *frame, Damage damage, const EtfStyle *style,
                     LineForm form)
{
    EtfStyle own = *style;
    own.is_whole |= form.is_whole;
    if (form.width && !own.is_whole) {
        add_fitted_line(text, frame, damage, &own, form);
        return;
    }
    if (form.with_parties)
        add_parties_and_gap(text, frame, &own, SIZE_MAX, 0);
    Text line = text_part(text, text->room);
    add_what_happened(&line, frame, damage, &own, form.decoded);
    add_links(&line, frame, &own);
    text_join(text, &line);
}

void report_add_subject(Text *text, const ReportFrame *frame)
{
    TraceMfa mfa;
    EtfAtom tag;
    if (frame->found.request.tag && !frame->found.request.kind)
        text_add(text, frame->found.request.tag);
    else if (frame->message.kind == MESSAGE_DOWN)
        text_add(text, "DOWN");
    else if (frame->message.kind == MESSAGE_EXIT)
        text_add(text, "EXIT");
    else if (etf_leading_atom(frame->message.body, &tag))
        etf_add_name(text, tag);
    else if (trace_mfa_parse(&mfa, frame->record.event.elements[ELEMENT_MFA]))
        etf_add_name(text, mfa.function);
}

void report_add_shown_subject(Text *text, const ReportFrame *frame)
{
    TraceEventKind kind = frame->record.event.kind;
    TraceStart start;
    TraceLog log;
    if (trace_log_of_event(&log, &frame->record.event, &frame->message)) {
        text_add(text, log.level ? trace_level_name(log.level) : "log");
    } else if ((kind == EVENT_SPAWN || kind == EVENT_SPAWNED) &&
               trace_start_parse(&start, frame->record.event.elements[ELEMENT_MFA])) {
        if (!start.fun.start)
            etf_add_name(text, start.mfa.function);
    } else if (frame->found.request.kind && frame->found.request.part != PART_MORE) {
        text_add(text, frame->found.request.name);
    } else if (frame->found.request.tag && g_str_has_prefix(frame->found.request.tag, "#Fun<")) {
        text_add(text, "fun");
    } else if (frame->found.request.tag && g_str_has_prefix(frame->found.request.tag, "Elixir.") &&
               strchr(frame->found.request.tag, ':')) {
        text_add(text, strchr(frame->found.request.tag, ':') + 1);
    } else {
        report_add_subject(text, frame);
    }
}

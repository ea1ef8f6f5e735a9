/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/lines/line.h"

#include "etf/term.h"
#include "event/log.h"
#include "event/telemetry.h"
#include "report/lines/abridge.h"
#include "report/lines/line_notes.h"
#include "report/lines/reason_line.h"
#include "report/lines/summary.h"
#include "report/lines/wire_line.h"
#include "report/states/changes.h"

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

static size_t columns_of(const Text *text)
{
    return text_columns(text->data, text->length);
}

/* Takes the widest names with which the parties fit in `room`, but none under `narrowest`. */
static void add_parties_and_gap(Text *line, const ReportFrame *frame, const EtfStyle *style,
                                size_t room, size_t narrowest)
{
    static const size_t widths[] = { REPORT_PARTY_WIDTH, REPORT_QUOTED_PARTY_WIDTH,
                                     REPORT_COLUMN_PARTY_WIDTH, REPORT_BRIEF_PARTY_WIDTH,
                                     REPORT_LEAST_PARTY_WIDTH };
    Text parties;
    for (size_t i = 0; i < G_N_ELEMENTS(widths); i++) {
        parties = text_part(line, line->room);
        report_add_parties(&parties, frame, style, widths[i], NO_TEST);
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

void report_add_plain_line(Text *text, const ReportFrame *frame, const EtfStyle *style)
{
    TEXT_ON_STACK(summary, QUOTE_WIDTH);
    report_add_short_summary(&summary, frame, style);
    size_t room = style->is_whole ? SIZE_MAX : text_room_left(QUOTE_WIDTH, columns_of(&summary));
    add_parties_and_gap(text, frame, style, room, REPORT_QUOTED_PARTY_WIDTH);
    report_add_short_summary(text, frame, style);
}

/* Its summary is words already, and no term with texts in it. */
static bool is_prose(const ReportFrame *frame)
{
    const TraceEvent *event = &frame->record.event;
    TraceLog log;
    return event->kind == EVENT_LOG || event->kind == EVENT_NOTICE || event->kind == EVENT_PROBE ||
           event->kind == EVENT_TELEMETRY || trace_log_of_message(&log, &frame->message);
}

/* A row may go on past `size` for its texts, since a search may have found it by one of them. */
static void add_row_summary(Text *text, const ReportFrame *frame, const EtfStyle *style,
                            size_t size)
{
    if (style->is_whole || !frame->record.event.term.start || tells_of_exception(frame)) {
        report_add_short_summary(text, frame, style);
        return;
    }
    Text summary = text_part(text, ABRIDGED_SIZE);
    report_add_summary(&summary, frame, style);
    if (summary.length > size && !is_prose(frame))
        report_abridge(&summary, size, frame->record.event.term);
    text_join(text, &summary);
}

/* Most dissectors name their messages and leave out the content. Of a request, its name says more
 * than its headers would. */
static void add_decoded(Text *text, const ReportFrame *frame, const char *decoded)
{
    const RequestFindings *request = &frame->found.request;
    Text line = text_part(text, MAX(strlen(decoded), ABRIDGED_SIZE));
    text_add(&line, decoded);
    if (!request->kind) {
        report_add_texts(&line, frame->record.event.term);
    } else if (request->kind == REQUEST_QUERY && request->part == PART_REQUEST &&
               request->work.details[DETAIL_NAME] && !strstr(decoded, request->name)) {
        text_add_char(&line, ' ');
        text_add(&line, request->name);
    }
    text_join(text, &line);
}

/* Returns whether that says all. A callback's call shows a change that was made before it. */
static bool add_changes(Text *line, const ReportFrame *frame, const EtfStyle *style, LineForm form,
                        size_t size)
{
    VersionId id = report_frame_version(frame);
    if (!id || !states_version(analysis_states(frame->analysis), id)->has_changed)
        return false;
    TraceEventKind kind = frame->record.event.kind;
    bool says_all = kind != EVENT_CALL && !style->is_whole;
    text_add(line, "STATE ");
    report_add_changes(
        line, &(ChangeReport){ analysis_states(frame->analysis), id, style, .path = form.changed },
        size / 2);
    text_add(line, says_all ? "" : kind == EVENT_CALL ? ", before " : ", in ");
    return says_all;
}

static void add_what_happened(Text *text, const ReportFrame *frame, Damage damage,
                              const EtfStyle *style, LineForm form, size_t size)
{
    add_indent(text, frame);
    Text line = text_part(text, text->room);
    report_add_warnings(&line, frame, damage);
    if (form.decoded)
        add_decoded(&line, frame, form.decoded);
    else if (!add_changes(&line, frame, style, form, size) &&
             (!form.spells_bytes || !report_add_wire_summary(&line, frame)))
        add_row_summary(&line, frame, style, size);
    for (char *const *sought = form.sought; sought && *sought; sought++)
        report_add_sought(&line, SIZE_MAX, &frame->record, *sought);
    text_join(text, &line);
}

static void add_narrow_summary(Text *text, const ReportFrame *frame, Damage damage,
                               const EtfStyle *style, LineForm form, size_t width)
{
    TEXT_ON_STACK(summary, REPORT_LINE_SIZE);
    add_what_happened(&summary, frame, damage, style, form, width);
    Text fitted = text_part(text, text->room);
    text_add_fitted(&fitted, summary.data, summary.length, width);
    if (form.sought)
        report_add_sought(&fitted, width, &frame->record, *form.sought);
    text_join(text, &fitted);
}

static void add_fitted_line(Text *text, const ReportFrame *frame, Damage damage,
                            const EtfStyle *style, LineForm form)
{
    TEXT_ON_STACK(rest, REPORT_LINE_SIZE);
    add_what_happened(&rest, frame, damage, style, form, SUMMARY_SIZE);
    size_t summary_size = rest.length;
    report_add_links(&rest, frame, style);
    const char *links = text_string(&rest) + summary_size;

    Text parties = text_part(text, text->room);
    bool is_cramped =
        form.width < 2 * REPORT_BRIEF_PARTY_WIDTH + NARROWEST_SUMMARY && !tells_of_exception(frame);
    if (form.with_parties)
        add_parties_and_gap(&parties, frame, style, text_room_left(form.width, columns_of(&rest)),
                            is_cramped ? REPORT_LEAST_PARTY_WIDTH : REPORT_BRIEF_PARTY_WIDTH);
    text_join(text, &parties);
    size_t room = text_room_left(form.width, columns_of(&parties));
    if (columns_of(&rest) <= room || tells_of_exception(frame)) {
        text_add(text, text_string(&rest));
        return;
    }
    size_t room_beside_links = text_room_left(room, text_columns(links, strlen(links)));
    bool has_links = room_beside_links >= NARROWEST_SUMMARY;
    add_narrow_summary(text, frame, damage, style, form,
                       has_links ? room_beside_links : MAX(room, 1));
    text_add(text, has_links ? links : "");
}

void report_add_line(Text *text, const ReportFrame *frame, Damage damage, const EtfStyle *style,
                     LineForm form)
{
    if (form.width && !style->is_whole) {
        add_fitted_line(text, frame, damage, style, form);
        return;
    }
    if (form.with_parties)
        add_parties_and_gap(text, frame, style, SIZE_MAX, 0);
    Text line = text_part(text, text->room);
    add_what_happened(&line, frame, damage, style, form, SUMMARY_SIZE);
    report_add_links(&line, frame, style);
    text_join(text, &line);
}

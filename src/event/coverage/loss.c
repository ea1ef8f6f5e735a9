/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "event/coverage/loss.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/source.h"

/* Saved files hold the atoms, so those must not change. */
static const struct {
    const char *atom, *text;
} causes[] = {
    [LOST_TO_DAMAGE] = { "damaged", "damaged bytes were left out" },
    [LOST_TO_END] = { "truncated", "the original file was cut short here" },
    [LOST_TO_MALFORMED_TERM] = { "malformed", "a malformed record was left out" },
    [LOST_TO_SIZE] = { "too_large", "a record over 256 MiB was left out" },
    [LOST_TO_SNAPSHOT] = { "snapshot", "a record was left out, as only its start was captured" },
};

static const struct {
    const char *atom, *text;
} pauses[] = {
    [PAUSE_MESSAGES] = { "messages", "messages and calls" },
    [PAUSE_ALL_BUT_CRASHES] = { "all_but_crashes", "all but crashes, logs and alarms" },
};

TraceLoss trace_record_loss(const TraceRecord *record)
{
    static const TraceLossKind of_node[EVENT_KIND_COUNT] = {
        [EVENT_LOST_ON] = LOSS_ATTRIBUTION,
        [EVENT_PAUSED] = LOSS_PAUSE,
        [EVENT_RESUMED] = LOSS_RESUMPTION,
    };
    const TraceEvent *event = &record->event;
    EtfToken node;
    if (!trace_record_is_sound(record))
        return (TraceLoss){ .kind = record->damaged ? LOSS_CERTAIN : LOSS_UNLESS_END };
    if (event->kind == EVENT_LOST &&
        etf_is_atom(event->elements[ELEMENT_REASON], causes[LOST_TO_END].atom))
        return (TraceLoss){ .kind = LOSS_UNLESS_END };
    if (event->kind == EVENT_LOST || event->kind == EVENT_LOST_UNTIL || event->kind == EVENT_DROP)
        return (TraceLoss){ .kind = LOSS_CERTAIN };
    if (of_node[event->kind] && etf_match(event->elements[ELEMENT_NODE], ETF_ATOM, &node))
        return (TraceLoss){ of_node[event->kind], node.atom };
    return (TraceLoss){ .kind = LOSS_NONE };
}

/* The size of a tuple follows the version byte and its tag. Most records of a loss are pairs. */
static bool may_tell_of_loss(const TraceFrame *tuple)
{
    const uint8_t *term = tuple->bytes + TRACE_HEADER_SIZE + 1;
    return term[1] == 2 ||
           (term[1] <= 4 && etf_leads_with_one_of((EtfTerm){ term, tuple->bytes + tuple->size },
                                                  (const char *[]){ "paused", "resumed", NULL }));
}

TraceLossKind trace_frame_loss_kind(const TraceFrame *frame)
{
    if (trace_frame_is_sound_tuple(frame) && !may_tell_of_loss(frame))
        return LOSS_NONE;
    TraceRecord record;
    g_free(trace_frame_decode(&record, frame));
    TraceLossKind kind = trace_record_loss(&record).kind;
    trace_record_clear(&record);
    return kind;
}

TraceLossCause trace_loss_cause(TraceFrameKind kind, EtfStatus term_status)
{
    static const TraceLossCause of_kind[] = {
        [FRAME_WHOLE] = LOST_TO_MALFORMED_TERM, [FRAME_TRUNCATED] = LOST_TO_END,
        [FRAME_TOO_LARGE] = LOST_TO_SIZE,       [FRAME_DAMAGED] = LOST_TO_DAMAGE,
        [FRAME_SNAPPED] = LOST_TO_SNAPSHOT,
    };
    return term_status == ETF_TOO_LARGE ? LOST_TO_SIZE : of_kind[kind];
}

const char *trace_lost_text(const TraceEvent *event)
{
    for (size_t i = 0; i < G_N_ELEMENTS(causes); i++) {
        if (etf_is_atom(event->elements[ELEMENT_REASON], causes[i].atom))
            return causes[i].text;
    }
    return "something was left out";
}

static void write_pair(GByteArray *record, const char *tag, const char *value, TraceFrame *frame)
{
    trace_record_begin(record);
    etf_write_tuple(record, 2);
    etf_write_name(record, tag);
    etf_write_name(record, value);
    trace_record_finish(record, frame);
}

void trace_write_lost(GByteArray *record, TraceLossCause cause, TraceFrame *frame)
{
    write_pair(record, "lost", causes[cause].atom, frame);
}

void trace_write_lost_on(GByteArray *record, const char *node, TraceFrame *frame)
{
    write_pair(record, "lost_on", node, frame);
}

void trace_write_lost_until(GByteArray *record, TraceTime time, TraceFrame *frame)
{
    trace_record_begin(record);
    etf_write_tuple(record, 2);
    etf_write_name(record, "lost_until");
    if (time.clock == CLOCK_NONE)
        etf_write_u8(record, TAG_NIL_EXT);
    else
        trace_write_time(record, time, false);
    trace_record_finish(record, frame);
}

void trace_write_pause(GByteArray *out, EtfTerm node, TracePause pause, EtfTerm time)
{
    etf_write_tuple(out, pause ? 4 : 3);
    etf_write_name(out, pause ? "paused" : "resumed");
    etf_write_term(out, node);
    if (pause)
        etf_write_name(out, pauses[pause].atom);
    etf_write_term(out, time);
}

TracePause trace_pause_of(const TraceEvent *event)
{
    if (event->kind != EVENT_PAUSED)
        return PAUSE_NONE;
    bool is_usual = etf_is_atom(event->elements[ELEMENT_STATE], pauses[PAUSE_MESSAGES].atom);
    return is_usual ? PAUSE_MESSAGES : PAUSE_ALL_BUT_CRASHES;
}

const char *trace_pause_text(const TraceEvent *event)
{
    return pauses[trace_pause_of(event)].text;
}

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

TraceLoss trace_record_loss(const TraceRecord *record)
{
    const TraceEvent *event = &record->event;
    EtfToken node;
    if (!trace_record_is_sound(record))
        return (TraceLoss){ .kind = record->damaged ? LOSS_CERTAIN : LOSS_UNLESS_END };
    if (event->kind == EVENT_LOST &&
        etf_is_atom(event->elements[ELEMENT_REASON], causes[LOST_TO_END].atom))
        return (TraceLoss){ .kind = LOSS_UNLESS_END };
    if (event->kind == EVENT_LOST || event->kind == EVENT_LOST_UNTIL || event->kind == EVENT_DROP)
        return (TraceLoss){ .kind = LOSS_CERTAIN };
    if (event->kind == EVENT_LOST_ON && etf_match(event->elements[ELEMENT_NODE], ETF_ATOM, &node))
        return (TraceLoss){ LOSS_ATTRIBUTION, node.atom };
    return (TraceLoss){ .kind = LOSS_NONE };
}

TraceLossKind trace_frame_loss_kind(const TraceFrame *frame)
{
    /* The size of a tuple follows the version byte and its tag. Each record of a loss is a pair. */
    if (trace_frame_is_sound_tuple(frame) && frame->bytes[TRACE_HEADER_SIZE + 2] != 2)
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

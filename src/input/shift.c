/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/shift.h"

#include "etf/term.h"
#include "etf/writer.h"
#include "event/record.h"
#include "syntax/escape.h"

typedef struct {
    TraceSource base;
    TraceSource *inner;
    GArray *shifts;
    /* The shift for the node of the latest record that named one, or NULL. It also applies to
     * records that name no process. */
    TraceShift *current;
    GByteArray *record;
} Shifted;

static TraceShift *shift_of(const GArray *shifts, const char *node)
{
    for (guint i = 0; i < shifts->len; i++) {
        if (g_strcmp0(g_array_index(shifts, TraceShift, i).node, node) == 0)
            return &g_array_index(shifts, TraceShift, i);
    }
    return NULL;
}

static bool add_shift(TraceTime *time, const TraceShift *shift)
{
    if (shift->ns < -time->ns || shift->ns > TRACE_LATEST_NS - time->ns)
        return false;
    time->ns += shift->ns;
    if (time->clock != CLOCK_SINCE_START)
        time->clock = trace_clock_of_tuple(time->ns / NS_PER_SECOND);
    return true;
}

/* Copies the record up to its timestamp, which is always the last element, and appends the new one.
 * A strict monotonic timestamp keeps its unique integer. */
static void restamp(Shifted *shifted, const TraceEvent *event, TraceTime time, TraceFrame *frame)
{
    EtfTerm stamp = event->elements[ELEMENT_TIME], strict[2];
    trace_record_begin(shifted->record);
    etf_write_term(shifted->record, (EtfTerm){ event->term.start, stamp.start });
    bool is_strict = etf_tuple(stamp, strict, 2);
    if (is_strict)
        etf_write_tuple(shifted->record, 2);
    trace_write_time(shifted->record, time, event->kind == EVENT_PROBE);
    if (is_strict)
        etf_write_term(shifted->record, strict[1]);
    trace_record_finish(shifted->record, frame);
}

static bool next_shifted(TraceSource *source, TraceFrame *frame, GError **error)
{
    Shifted *shifted = (Shifted *)source;
    TraceRecord record;
    if (!shifted->inner->next(shifted->inner, frame, error))
        return false;
    if (frame->kind != FRAME_WHOLE)
        return true;
    trace_record_decode(&record, frame->bytes, frame->size);
    EtfAtom node = trace_event_node(&record.event);
    if (node.bytes) {
        TEXT_ON_STACK(name, ETF_NAME_SIZE);
        etf_add_name(&name, node);
        shifted->current = shift_of(shifted->shifts, text_string(&name));
    }
    TraceTime time = record.event.time;
    bool fits = true;
    if (shifted->current && time.clock != CLOCK_NONE && trace_record_is_sound(&record)) {
        shifted->current->used = true;
        fits = add_shift(&time, shifted->current);
        if (fits)
            restamp(shifted, &record.event, time, frame);
        else
            g_set_error(error, TRACE_ERROR, 0,
                        "%s: offset %" G_GUINT64_FORMAT
                        ": the shift takes the time out of its clock's range",
                        frame->path, frame->offset);
    }
    trace_record_clear(&record);
    return fits;
}

static void free_shifted(TraceSource *source)
{
    Shifted *shifted = (Shifted *)source;
    trace_source_free(shifted->inner);
    g_byte_array_unref(shifted->record);
    g_free(shifted);
}

TraceSource *trace_shift(TraceSource *source, GArray *shifts)
{
    Shifted *shifted = g_new(Shifted, 1);
    *shifted =
        (Shifted){ *source, source, shifts, shift_of(shifts, source->node), g_byte_array_new() };
    shifted->base.next = next_shifted;
    shifted->base.free = free_shifted;
    if (shifted->current)
        add_shift(&shifted->base.first_time, shifted->current);
    return &shifted->base;
}

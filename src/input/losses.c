/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/losses.h"

#include "etf/term.h"
#include "event/coverage/loss.h"
#include "input/first_event.h"
#include "input/merge.h"

/* What both sources have: a source that they wrap, and room to hold back one of its frames while
 * they give a record of their own. */
typedef struct {
    TraceSource base;
    TraceSource *inner;
    GByteArray *record;
    TraceFrame held;
    bool is_holding;
    GError *failure; /* what the inner source gave in place of a frame to hold */
} Wrapper;

static bool next_inner(Wrapper *wrapper, TraceFrame *frame, GError **error)
{
    if (wrapper->failure) {
        g_propagate_error(error, g_steal_pointer(&wrapper->failure));
        return false;
    }
    if (!wrapper->is_holding)
        return wrapper->inner->next(wrapper->inner, frame, error);
    *frame = wrapper->held;
    wrapper->is_holding = false;
    return true;
}

static void hold(Wrapper *wrapper, const TraceFrame *frame)
{
    wrapper->held = *frame;
    wrapper->is_holding = true;
}

static void free_wrapper(TraceSource *source)
{
    Wrapper *wrapper = (Wrapper *)source;
    trace_source_free(wrapper->inner);
    g_clear_error(&wrapper->failure);
    g_byte_array_unref(wrapper->record);
    g_free(wrapper);
}

static Wrapper wrap(TraceSource *inner, bool (*next)(TraceSource *, TraceFrame *, GError **))
{
    Wrapper wrapper = { *inner, inner, .record = g_byte_array_new() };
    wrapper.base.next = next;
    wrapper.base.free = free_wrapper;
    return wrapper;
}

typedef struct {
    Wrapper wrapper;
    TraceLossListener *listener;
    void *listener_data;
} Recorder;

static bool next_recorded(TraceSource *source, TraceFrame *frame, GError **error)
{
    Recorder *recorder = (Recorder *)source;
    Wrapper *wrapper = &recorder->wrapper;
    if (!next_inner(wrapper, frame, error))
        return false;
    if (trace_frame_is_sound_tuple(frame))
        return true;
    TraceRecord record;
    g_autofree char *fault = trace_frame_decode(&record, frame);
    trace_record_clear(&record);
    if (!fault)
        return true;
    recorder->listener(recorder->listener_data, frame, fault);

    /* A cut is a gap only if more follows. That must be settled here, since whatever follows may
     * be filtered out. */
    TraceLossCause cause = trace_loss_cause(frame->kind, record.status);
    if (cause == LOST_TO_END) {
        wrapper->is_holding =
            wrapper->inner->next(wrapper->inner, &wrapper->held, &wrapper->failure);
        cause = wrapper->is_holding ? LOST_TO_DAMAGE : cause;
    }
    trace_write_lost(wrapper->record, cause, frame);
    return true;
}

TraceSource *trace_record_losses(TraceSource *source, TraceLossListener *listener, void *data)
{
    Recorder *recorder = g_new(Recorder, 1);
    *recorder = (Recorder){ wrap(source, next_recorded), listener, data };
    return &recorder->wrapper.base;
}

typedef struct {
    Wrapper wrapper;
    bool has_other_nodes;    /* the source is a merge itself, so its losses are of no one node */
    bool had_loss;           /* one that the source does not itself give to a node */
    bool next_is_attributed; /* by a record that the source has itself */
} Attributor;

/* A loss of no one node would count only at its own place in the merge. But it lasts until the
 * source's next event, so that place is marked too. A source shows that it has several nodes only
 * when the second turns up, and then the same goes for the losses before. */
static void pass_event(Attributor *attributor, TraceFrame *frame)
{
    Wrapper *wrapper = &attributor->wrapper;
    if (!attributor->has_other_nodes) {
        EtfAtom node = trace_frame_writer(frame).node;
        attributor->has_other_nodes = node.bytes && !etf_atom_is(node, wrapper->base.node);
    }
    if (attributor->has_other_nodes && attributor->had_loss) {
        hold(wrapper, frame);
        trace_write_lost_until(wrapper->record, trace_frame_time(frame), frame);
        attributor->had_loss = false;
    }
}

static bool next_attributed(TraceSource *source, TraceFrame *frame, GError **error)
{
    Attributor *attributor = (Attributor *)source;
    Wrapper *wrapper = &attributor->wrapper;
    bool was_held = wrapper->is_holding;
    if (!next_inner(wrapper, frame, error))
        return false;
    if (was_held)
        return true;

    TraceLossKind loss = trace_frame_loss_kind(frame);
    if (loss == LOSS_NONE) {
        pass_event(attributor, frame);
    } else if (trace_is_gap(loss) && !attributor->next_is_attributed) {
        attributor->had_loss = true;
        if (!attributor->has_other_nodes) {
            hold(wrapper, frame);
            trace_write_lost_on(wrapper->record, source->node, frame);
        }
    }
    attributor->next_is_attributed = loss == LOSS_ATTRIBUTION;
    return true;
}

void trace_attribute_losses(GPtrArray *sources)
{
    if (!trace_has_several_nodes(sources))
        return;
    for (guint i = 0; i < sources->len; i++) {
        TraceSource *source = sources->pdata[i];
        /* A node's name is kept with escapes. One that has any could not be written back. */
        if (!source->node || strchr(source->node, '\\') || strlen(source->node) > UINT8_MAX)
            continue;
        Attributor *attributor = g_new(Attributor, 1);
        *attributor = (Attributor){ .wrapper = wrap(source, next_attributed) };
        sources->pdata[i] = attributor;
    }
}

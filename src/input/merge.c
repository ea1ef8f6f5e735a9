/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "input/merge.h"

#include "event/record.h"

/* One source, and the frame of it that is waiting for its turn. */
typedef struct {
    TraceSource *source;
    TraceFrame frame; /* valid if the lane is primed and has not ended */
    /* The time by which that frame is merged. A frame without a time on the merge's clock keeps the
     * previous value, and so stays with the frame before it. */
    int64_t ns;
    bool primed; /* the source has been asked for its next frame */
    bool ended;
} Lane;

typedef struct {
    TraceSource base;
    GPtrArray *sources;
    bool by_time;
    Lane lanes[];
} Merge;

/* Returns why the times of two sources cannot be compared, or NULL if they can. */
static const char *clock_fault(const TraceSource *first, const TraceSource *other, bool aligned)
{
    TraceClock clock = first->first_time.clock;
    if (clock == CLOCK_NONE || other->first_time.clock == CLOCK_NONE)
        return "a trace without timestamps has no place on a timeline";
    if (clock == CLOCK_CPU || other->first_time.clock == CLOCK_CPU) {
        if (aligned && clock == other->first_time.clock)
            return NULL;
        return "CPU time says nothing about order. A wall clock that stands before March 1973, as "
               "on a board without a battery, looks the same; set it right with merge --shift";
    }
    if (clock != other->first_time.clock)
        return "they are stamped by different kinds of clock";
    /* All VMs without distribution are nonode@nohost with creation 0, so that proves nothing. A
     * probe log has a node only once it has been joined to a trace, and is then on its clock. */
    bool same_vm = g_strcmp0(first->node, other->node) == 0 && first->creation == other->creation &&
                   (first->creation != 0 || other->is_probe_log || first->is_probe_log) &&
                   first->node;
    if (clock == CLOCK_SINCE_START && !aligned && !same_vm)
        return "monotonic time starts anew in each VM; align the nodes with merge --shift or "
               "--align";
    return NULL;
}

bool trace_clocks_agree(const GPtrArray *sources, bool aligned, GError **error)
{
    const TraceSource *first = NULL;
    for (guint i = 0; i < sources->len; i++) {
        const TraceSource *source = sources->pdata[i];
        const char *fault =
            first && !source->only_names ? clock_fault(first, source, aligned) : NULL;
        if (fault) {
            g_set_error(error, TRACE_ERROR, 0,
                        "the clocks of %s (%s) and %s (%s) cannot be compared: %s", first->path,
                        trace_clock_name(first->first_time.clock), source->path,
                        trace_clock_name(source->first_time.clock), fault);
            return false;
        }
        if (!first && !source->only_names)
            first = source;
    }
    return true;
}

bool trace_has_several_nodes(const GPtrArray *sources)
{
    const char *first = NULL;
    for (guint i = 0; i < sources->len; i++) {
        const char *node = ((const TraceSource *)sources->pdata[i])->node;
        if (first && node && strcmp(first, node) != 0)
            return true;
        first = first ? first : node;
    }
    return false;
}

static bool prime(Merge *merge, Lane *lane, GError **error)
{
    GError *failure = NULL;
    lane->primed = true;
    lane->ended = !lane->source->next(lane->source, &lane->frame, &failure);
    if (failure) {
        g_propagate_error(error, failure);
        return false;
    }
    TraceTime time = lane->ended || !merge->by_time ? (TraceTime){ CLOCK_NONE, 0 }
                                                    : trace_frame_time(&lane->frame);
    if (time.clock != CLOCK_NONE && time.clock == merge->base.first_time.clock)
        lane->ns = time.ns;
    return true;
}

static bool next_merged(TraceSource *source, TraceFrame *frame, GError **error)
{
    Merge *merge = (Merge *)source;
    Lane *earliest = NULL;
    for (guint i = 0; i < merge->sources->len && (merge->by_time || !earliest); i++) {
        Lane *lane = &merge->lanes[i];
        if (!lane->primed && !prime(merge, lane, error))
            return false;
        if (!lane->ended && (!earliest || lane->ns < earliest->ns))
            earliest = lane;
    }
    if (!earliest)
        return false;
    *frame = earliest->frame;
    /* The source is read again only in the next call, which keeps this frame's bytes valid. */
    earliest->primed = false;
    return true;
}

static void free_merge(TraceSource *source)
{
    g_ptr_array_unref(((Merge *)source)->sources);
    g_free(source);
}

TraceSource *trace_merge(GPtrArray *sources, bool by_time)
{
    if (sources->len == 1) {
        TraceSource *only = g_ptr_array_steal_index(sources, 0);
        g_ptr_array_unref(sources);
        return only;
    }
    Merge *merge = g_malloc0(sizeof *merge + sources->len * sizeof(Lane));
    merge->base = (TraceSource){ .next = next_merged, .free = free_merge };
    merge->sources = sources;
    merge->by_time = by_time;
    for (guint i = 0; i < sources->len; i++) {
        TraceSource *source = sources->pdata[i];
        TraceTime *first = &merge->base.first_time;
        int64_t untimed = source->goes_last ? INT64_MAX : INT64_MIN;
        merge->lanes[i] =
            (Lane){ source, .ns = source->only_names ? untimed : source->first_time.ns };
        if (source->first_time.clock != CLOCK_NONE &&
            (first->clock == CLOCK_NONE || (by_time && source->first_time.ns < first->ns)))
            *first = source->first_time;
    }
    return &merge->base;
}

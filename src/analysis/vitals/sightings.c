/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/vitals/sightings.h"

#include "analysis/storage/texts.h"
#include "event/exits/reason.h"
#include "event/gauges.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* The VM cuts a stack at its backtrace_depth, which is the first of these by default and can be
 * raised to the second. */
#define USUAL_DEPTH 8
#define HIGHEST_DEPTH 64

struct SightingTracker {
    GArray *work, *stalls;
    Texts names;
};

static void clear_sighting(void *sighting)
{
    g_free(((Sighting *)sighting)->stack);
}

SightingTracker *sightings_new(void)
{
    SightingTracker *tracker = g_new(SightingTracker, 1);
    *tracker = (SightingTracker){ .work = g_array_new(false, false, sizeof(Sighting)),
                                  .stalls = g_array_new(false, false, sizeof(Stall)) };
    g_array_set_clear_func(tracker->work, clear_sighting);
    return tracker;
}

void sightings_free(SightingTracker *tracker)
{
    g_array_unref(tracker->work);
    g_array_unref(tracker->stalls);
    texts_clear(&tracker->names);
    g_free(tracker);
}

static const char *keep_function(SightingTracker *tracker, const TracePlace *place)
{
    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_mfa(&name, &place->function);
    return texts_keep(&tracker->names, text_string(&name));
}

static void track_work(SightingTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts, stack = etf_lookup(facts, "stack"), frames[HIGHEST_DEPTH];
    size_t count = etf_list_elements(stack, frames, HIGHEST_DEPTH);
    Sighting seen = { event->id, event->process, MAX(trace_sample_number(facts, "looks"), 1),
                      trace_sample_time(facts), .stack = g_new(const char *, count) };
    TracePlace place;
    for (; seen.depth < count && trace_place_parse(&place, frames[seen.depth]); seen.depth++)
        seen.stack[seen.depth] = keep_function(tracker, &place);
    /* Most processes have a function of proc_lib at the bottom, which shows the stack to be whole.
     */
    seen.may_be_cut =
        seen.depth >= USUAL_DEPTH && !g_str_has_prefix(seen.stack[seen.depth - 1], "proc_lib:");
    if (trace_stack_place(stack, &place))
        seen.place = keep_function(tracker, &place);
    g_array_append_val(tracker->work, seen);
}

static void track_stall(SightingTracker *tracker, const Event *event)
{
    EtfTerm facts = event->seen->facts;
    TEXT_ON_STACK(kind, ETF_NAME_SIZE);
    trace_add_party(&kind, etf_lookup(facts, "kind"));
    Stall stall = { event->id, event->process, texts_keep(&tracker->names, text_string(&kind)),
                    MAX(trace_sample_number(facts, "count"), 1), trace_sample_time(facts) };
    g_array_append_val(tracker->stalls, stall);
}

void sightings_track(SightingTracker *tracker, const Event *event)
{
    if (event->seen->action == ACTION_SHOW_BUSY)
        track_work(tracker, event);
    else if (event->seen->action == ACTION_SHOW_STALL)
        track_stall(tracker, event);
}

const GArray *sightings_of_work(const SightingTracker *tracker)
{
    return tracker->work;
}

const GArray *sightings_of_stalls(const SightingTracker *tracker)
{
    return tracker->stalls;
}

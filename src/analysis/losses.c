/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/losses.h"

#include "analysis/storage/rows.h"
#include "analysis/storage/table.h"

/* A node name that has had a loss. A loss does not say which creation of the node it was. */
DEFINE_ID(LosingNodeId, NO_LOSING_NODE);

typedef enum {
    GAP_CLOSED,
    GAP_OPEN,     /* events are missing, and none has come since */
    GAP_POSSIBLE, /* a record was cut short, which is a gap only if more follows */
    GAP_PAUSED,   /* events are missing, and will be until the recorder says otherwise */
} GapState;

typedef struct {
    EventId end; /* the first event after the latest gap that has closed */
    GapState state;
} Gaps;

struct LossTracker {
    const Namings *namings;
    Gaps of_file; /* those that could be any node's */
    Rows of_nodes;
    Table node_by_name;
    LosingNodeId attributed; /* the node that the frame before this one has named */
    EventId latest_node_gap_end;
    uint32_t open_node_gaps;
    TraceCut cut;
};

ROW_ACCESSORS(LossTracker, of_nodes, LosingNodeId, Gaps, gaps_of, edit_gaps);

LossTracker *losses_new(const Namings *namings)
{
    LossTracker *tracker = g_new(LossTracker, 1);
    *tracker = (LossTracker){ .namings = namings };
    return tracker;
}

void losses_free(LossTracker *tracker)
{
    rows_clear(&tracker->of_nodes);
    table_clear(&tracker->node_by_name);
    g_free(tracker);
}

static LosingNodeId identify_node(LossTracker *tracker, EtfAtom name)
{
    uint64_t key = etf_hash_atom(name);
    LosingNodeId node = table_get(&tracker->node_by_name, key);
    if (!node) {
        node = rows_new_id(&tracker->of_nodes);
        table_set(&tracker->node_by_name, key, node);
    }
    return node;
}

static bool is_open(GapState state)
{
    return state == GAP_OPEN || state == GAP_PAUSED;
}

static void set_state(LossTracker *tracker, LosingNodeId node, GapState state)
{
    Gaps *gaps = edit_gaps(tracker, node);
    assert(!is_open(gaps->state) || tracker->open_node_gaps > 0);
    tracker->open_node_gaps += is_open(state);
    tracker->open_node_gaps -= is_open(gaps->state);
    gaps->state = state;
}

static void open_node_gap(LossTracker *tracker, LosingNodeId node, GapState state)
{
    GapState before = gaps_of(tracker, node)->state;
    /* A second loss is more that follows the first, which so was not the end. */
    if (!is_open(before))
        set_state(tracker, node, before == GAP_POSSIBLE ? GAP_OPEN : state);
}

void losses_track_frame(LossTracker *tracker, EventId frame, TraceLoss loss)
{
    LosingNodeId node = tracker->attributed;
    tracker->attributed = NO_LOSING_NODE;
    if (tracker->of_file.state != GAP_CLOSED)
        tracker->of_file = (Gaps){ .end = frame, .state = GAP_CLOSED };
    if (loss.kind == LOSS_NONE)
        return;

    GapState state = loss.kind == LOSS_CERTAIN ? GAP_OPEN : GAP_POSSIBLE;
    if (loss.kind == LOSS_ATTRIBUTION)
        tracker->attributed = identify_node(tracker, loss.node);
    else if (loss.kind == LOSS_PAUSE || loss.kind == LOSS_RESUMPTION)
        set_state(tracker, identify_node(tracker, loss.node),
                  loss.kind == LOSS_PAUSE ? GAP_PAUSED : GAP_OPEN);
    else if (node)
        open_node_gap(tracker, node, state);
    else
        tracker->of_file.state = state;
}

void losses_note_pause(LossTracker *tracker, EtfAtom node)
{
    set_state(tracker, identify_node(tracker, node), GAP_OPEN);
}

void losses_note_cut(LossTracker *tracker, TraceCut cut)
{
    tracker->cut = MAX(tracker->cut, cut);
}

bool losses_hide_the_end(const LossTracker *tracker)
{
    return tracker->cut >= CUT_SHORT;
}

bool losses_may_be_anywhere(const LossTracker *tracker)
{
    return tracker->cut == CUT_SIEVED;
}

static LosingNodeId node_of(const LossTracker *tracker, NamingId party)
{
    return table_get(&tracker->node_by_name, namings_node_hash(tracker->namings, party));
}

void losses_track(LossTracker *tracker, const Event *event)
{
    LosingNodeId node = tracker->node_by_name.used ? node_of(tracker, event->who) : NO_LOSING_NODE;
    GapState state = gaps_of(tracker, node)->state;
    if (state == GAP_CLOSED || state == GAP_PAUSED)
        return;
    set_state(tracker, node, GAP_CLOSED);
    tracker->latest_node_gap_end = edit_gaps(tracker, node)->end = event->id;
}

static bool has_gap_since(const Gaps *gaps, EventId since)
{
    return is_open(gaps->state) || since < gaps->end;
}

bool losses_since(const LossTracker *tracker, EventId since, NamingId party)
{
    if (has_gap_since(&tracker->of_file, since))
        return true;
    bool on_some_node = tracker->open_node_gaps > 0 || since < tracker->latest_node_gap_end;
    return on_some_node &&
           (!party || has_gap_since(gaps_of(tracker, node_of(tracker, party)), since));
}

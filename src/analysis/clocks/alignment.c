/* Each bound says that one node's clock is at most so far ahead of another's. Bounds add up along a
 * path, so the shortest path from the reference to a node is the most that the node can be ahead,
 * and the shortest path back gives the least. Each extreme fits all bounds at once, and therefore
 * so does the middle between them.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/clocks/alignment.h"

#define NO_REFERENCE SIZE_MAX

typedef struct {
    size_t from, to;
    int64_t most_ahead; /* `to` of `from` */
    int64_t drift;      /* by how much this bound and the opposite one had crossed */
} Bound;

typedef struct {
    NodeAlignment *nodes;
    size_t count;
    GArray *bounds;
} Graph;

/* Bounds that cross would make a path ever shorter, so they are made to meet in the middle. */
static void add_bounds(Graph *graph, const ClockOffset *offset, size_t base, size_t other)
{
    int64_t least = offset_least(offset), most = offset_most(offset), drift = 0;
    if (least > most) {
        drift = time_sum(least, -most);
        least = most = least / 2 + most / 2;
    }
    if (most != UNBOUNDED)
        g_array_append_val(graph->bounds, ((Bound){ base, other, most, drift }));
    if (least != -UNBOUNDED)
        g_array_append_val(graph->bounds, ((Bound){ other, base, -least, drift }));
}

static void list_bounds(Graph *graph, const Clocks *clocks)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < graph->count; i++)
        g_hash_table_insert(numbers, (gpointer)graph->nodes[i].node, GSIZE_TO_POINTER(i + 1));
    for (uint32_t i = 0; i < clocks->count; i++) {
        const ClockOffset *offset = &clocks->offsets[i];
        size_t base = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, offset->base.node));
        size_t other = GPOINTER_TO_SIZE(g_hash_table_lookup(numbers, offset->other.node));
        if (base && other)
            add_bounds(graph, offset, base - 1, other - 1);
    }
}

static bool starts_path(const Graph *graph, size_t node, size_t reference)
{
    return node == reference || (graph->nodes[reference].is_fixed && graph->nodes[node].is_fixed);
}

/* The length of the shortest path from the reference to each node, or with `back` the other way.
 * Each round looks only at the one before, so that drift around a ring is added few times. */
static int64_t *shortest_paths(const Graph *graph, size_t reference, bool back)
{
    int64_t *lengths = g_new(int64_t, graph->count);
    for (size_t i = 0; i < graph->count; i++)
        lengths[i] = starts_path(graph, i, reference) ? 0 : UNBOUNDED;
    bool has_changed = true;
    for (size_t round = 1; round < graph->count && has_changed; round++) {
        g_autofree int64_t *before = g_memdup2(lengths, graph->count * sizeof *lengths);
        has_changed = false;
        for (guint i = 0; i < graph->bounds->len; i++) {
            const Bound *bound = &g_array_index(graph->bounds, Bound, i);
            size_t from = back ? bound->to : bound->from, to = back ? bound->from : bound->to;
            int64_t length = time_sum(before[from], bound->most_ahead);
            if (length < lengths[to] && !starts_path(graph, to, reference)) {
                lengths[to] = length;
                has_changed = true;
            }
        }
    }
    return lengths;
}

static void align_group(Graph *graph, size_t reference)
{
    int64_t *ahead = shortest_paths(graph, reference, false);
    int64_t *behind = shortest_paths(graph, reference, true);
    for (size_t i = 0; i < graph->count; i++) {
        NodeAlignment *node = &graph->nodes[i];
        if (node->reference != NO_REFERENCE || ahead[i] == UNBOUNDED || behind[i] == UNBOUNDED)
            continue;
        int64_t half_width = ahead[i] / 2 + behind[i] / 2;
        node->reference = reference;
        node->shift = behind[i] / 2 - ahead[i] / 2;
        node->uncertainty = ABS(half_width);
        if (!starts_path(graph, i, reference))
            node->kind = half_width < 0 ? ALIGNED_WITH_DRIFT : ALIGNED_BOTH_WAYS;
    }
    g_free(ahead);
    g_free(behind);
}

static void note_drift(Graph *graph)
{
    for (guint i = 0; i < graph->bounds->len; i++) {
        const Bound *bound = &g_array_index(graph->bounds, Bound, i);
        NodeAlignment *node = &graph->nodes[bound->to];
        if (bound->drift > 0 && node->kind != ALIGNED_AS_REFERENCE) {
            node->kind = ALIGNED_WITH_DRIFT;
            node->uncertainty = MAX(node->uncertainty, bound->drift / 2);
        }
    }
}

static void push_group(Graph *graph, size_t reference, int64_t ns)
{
    for (size_t i = 0; i < graph->count; i++) {
        if (graph->nodes[i].reference == reference) {
            graph->nodes[i].shift = time_sum(graph->nodes[i].shift, ns);
            graph->nodes[i].was_pushed = true;
        }
    }
}

/* Between groups, messages go in one direction only. Where one would still arrive before it is
 * sent, the receiving group moves later, or if that is the main one, the sending group earlier. */
static bool push_apart(Graph *graph, size_t main_group)
{
    bool has_pushed = false;
    for (guint i = 0; i < graph->bounds->len; i++) {
        const Bound *bound = &g_array_index(graph->bounds, Bound, i);
        const NodeAlignment *from = &graph->nodes[bound->from], *to = &graph->nodes[bound->to];
        int64_t delay = time_sum(bound->most_ahead, time_sum(to->shift, -from->shift));
        if (from->reference == to->reference || delay >= 0)
            continue;
        if (to->reference == main_group)
            push_group(graph, from->reference, delay);
        else
            push_group(graph, to->reference, -delay);
        has_pushed = true;
    }
    return has_pushed;
}

void alignment_solve(const Clocks *clocks, NodeAlignment *nodes, size_t count)
{
    g_autoptr(GArray) bounds = g_array_new(false, false, sizeof(Bound));
    Graph graph = { nodes, count, bounds };
    size_t main_group = 0;
    for (size_t i = count; i-- > 0;) {
        nodes[i] = (NodeAlignment){ nodes[i].node, nodes[i].is_fixed, .reference = NO_REFERENCE };
        main_group = nodes[i].is_fixed ? i : main_group;
    }
    if (count == 0)
        return;
    list_bounds(&graph, clocks);
    align_group(&graph, main_group);
    for (size_t i = 0; i < count; i++) {
        if (nodes[i].reference == NO_REFERENCE)
            align_group(&graph, i);
    }
    note_drift(&graph);
    for (size_t round = 0; round < count && push_apart(&graph, main_group); round++)
        continue;
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/compare.h"

#include "analysis/states/parts.h"
#include "analysis/storage/table.h"
#include "event/coverage/term_cut.h"

/* After a difference in a list, this many elements are searched for where both go on alike. */
#define MOST_LOOKED_AHEAD 16

#define ABSENT ((EtfTerm){ 0 })

typedef struct {
    NodeTracker *nodes;
    DifferenceVisit *visit;
    void *data;
    bool has_cuts, has_ended;
    uint64_t reported;
    Path path;
} Comparison;

static bool has_same_bytes(EtfTerm one, EtfTerm other)
{
    return etf_size(one) == etf_size(other) &&
           (!one.start || memcmp(one.start, other.start, etf_size(one)) == 0);
}

static uint64_t hash_of(const Comparison *comparison, EtfTerm term)
{
    return nodes_hash_term(comparison->nodes, term, NULL);
}

/* Equal terms can have different encodings. */
static bool are_equal(const Comparison *comparison, EtfTerm one, EtfTerm other)
{
    return has_same_bytes(one, other) || hash_of(comparison, one) == hash_of(comparison, other);
}

static bool is_cut(const Comparison *comparison, EtfTerm term)
{
    return comparison->has_cuts && trace_has_cut(term);
}

static void report(Comparison *comparison, Difference difference)
{
    difference.path = &comparison->path;
    comparison->reported++;
    comparison->has_ended =
        comparison->has_ended || !comparison->visit(comparison->data, &difference);
}

static bool may_descend(const Comparison *comparison)
{
    return comparison->path.length < MOST_PATH_STEPS && !comparison->has_ended;
}

static void descend(Comparison *comparison, const Parts *parts, uint32_t index)
{
    comparison->path.steps[comparison->path.length++] = parts_step(parts, index);
}

static Difference coming_or_going(ChangeKind kind, EtfTerm value, bool is_implied)
{
    return (Difference){ kind, is_implied, .old = kind == CHANGE_REMOVED ? value : ABSENT,
                         .new = kind == CHANGE_ADDED ? value : ABSENT };
}

/* NOLINTBEGIN(misc-no-recursion): MOST_PATH_STEPS limits it */

/* Reports the keys and the fields inside a value that has come or gone. */
static void report_inside(Comparison *comparison, ChangeKind kind, EtfTerm value)
{
    g_auto(Parts) parts = parts_of(value);
    if (parts_are_keywords(&parts))
        parts_take_as_map(&parts);
    if (parts.shape != SHAPE_MAP && (parts.shape != SHAPE_TUPLE || !parts.type.start))
        return;
    for (uint32_t i = 0; i < parts.count && may_descend(comparison); i++) {
        const Part *part = &parts.all[i];
        if (part->value.start == parts.type.start)
            continue;
        descend(comparison, &parts, i);
        report(comparison, coming_or_going(kind, part->value, true));
        report_inside(comparison, kind, part->value);
        comparison->path.length--;
    }
}

static void report_part(Comparison *comparison, ChangeKind kind, const Parts *parts, uint32_t index)
{
    descend(comparison, parts, index);
    report(comparison, coming_or_going(kind, parts->all[index].value, false));
    report_inside(comparison, kind, parts->all[index].value);
    comparison->path.length--;
}

static void report_replaced(Comparison *comparison, EtfTerm old, EtfTerm new)
{
    report(comparison, (Difference){ CHANGE_REPLACED, .old = old, .new = new });
    report_inside(comparison, CHANGE_REMOVED, old);
    report_inside(comparison, CHANGE_ADDED, new);
}

static void compare(Comparison *comparison, EtfTerm old, EtfTerm new);

static void compare_part(Comparison *comparison, EtfTerm old, const Parts *new, uint32_t index)
{
    descend(comparison, new, index);
    compare(comparison, old, new->all[index].value);
    comparison->path.length--;
}

/* The keys of both are nearly always in the same order, and then need no table. */
static void compare_maps(Comparison *comparison, Parts *old, const Parts *new)
{
    uint32_t aligned = 0;
    while (aligned < MIN(old->count, new->count) &&
           has_same_bytes(old->all[aligned].key, new->all[aligned].key))
        aligned++;
    Table old_positions = { 0 };
    for (uint32_t i = aligned; i < old->count; i++)
        table_set(&old_positions, hash_of(comparison, old->all[i].key), i + 1);

    for (uint32_t i = 0; i < new->count; i++) {
        uint32_t position =
            i < aligned ? i + 1
                        : table_set(&old_positions, hash_of(comparison, new->all[i].key), 0);
        if (!position) {
            report_part(comparison, CHANGE_ADDED, new, i);
            continue;
        }
        compare_part(comparison, old->all[position - 1].value, new, i);
        old->all[position - 1].value = ABSENT;
    }
    for (uint32_t i = aligned; i < old->count; i++) {
        if (old->all[i].value.start)
            report_part(comparison, CHANGE_REMOVED, old, i);
    }
    table_clear(&old_positions);
}

/* What is left of one list to be compared, from `at` up to `end`. */
typedef struct {
    const Parts *parts;
    uint64_t *hashes;
    uint32_t at, end;
} Rest;

static Rest rest_of(const Comparison *comparison, const Parts *list)
{
    Rest rest = { list, g_new(uint64_t, list->count), 0, list->count };
    for (uint32_t i = 0; i < list->count; i++)
        rest.hashes[i] = hash_of(comparison, list->all[i].value);
    return rest;
}

/* Whether both go on alike after so many elements of each. Their ends count as alike. */
static bool meet_after(const Rest *old, uint32_t old_count, const Rest *new, uint32_t new_count)
{
    uint32_t in_old = old->at + old_count, in_new = new->at + new_count;
    return in_old < old->end && in_new < new->end ? old->hashes[in_old] == new->hashes[in_new]
                                                  : in_old == old->end &&in_new == new->end;
}

/* How many elements of each list come before the nearest place where they go on alike. */
typedef struct {
    uint32_t old, new;
} Stretch;

static Stretch next_stretch(const Rest *old, const Rest *new)
{
    if (old->at == old->end || new->at == new->end)
        return (Stretch){ old->end - old->at, new->end - new->at };
    for (uint32_t most = 0; most <= MOST_LOOKED_AHEAD; most++) {
        for (uint32_t less = 0; less <= most; less++) {
            if (meet_after(old, most - less, new, most))
                return most > 0 ? (Stretch){ most - less, most } : (Stretch){ 1, 1 };
            if (meet_after(old, most, new, most - less))
                return (Stretch){ most, most - less };
        }
    }
    return (Stretch){ 1, 1 };
}

/* Elements that stand in each other's place are compared, and the others have come or gone. */
static void compare_stretch(Comparison *comparison, Rest *old, Rest *new, Stretch stretch)
{
    for (; stretch.old > 0 && stretch.new > 0; stretch.old--, stretch.new --)
        compare_part(comparison, old->parts->all[old->at++].value, new->parts, new->at++);
    for (; stretch.old > 0; stretch.old--)
        report_part(comparison, CHANGE_REMOVED, old->parts, old->at++);
    for (; stretch.new > 0; stretch.new --)
        report_part(comparison, CHANGE_ADDED, new->parts, new->at++);
}

/* The common ends are set aside first, so that any number of elements can come or go in one place.
 */
static void compare_lists(Comparison *comparison, const Parts *old_list, const Parts *new_list)
{
    Rest old = rest_of(comparison, old_list), new = rest_of(comparison, new_list);
    uint32_t common_end = 0;
    for (; MIN(old.end, new.end) > 0 && old.hashes[old.end - 1] == new.hashes[new.end - 1];
         old.end--, new.end--)
        common_end++;
    while (old.at < old.end || new.at < new.end)
        compare_stretch(comparison, &old, &new, next_stretch(&old, &new));
    compare_stretch(comparison, &old, &new, (Stretch){ common_end, common_end });
    g_free(old.hashes);
    g_free(new.hashes);
}

/* Elixir moves a key to the front when it sets it, so the order counts only if nothing else does.
 */
static void compare_keywords(Comparison *comparison, Parts *old, Parts *new)
{
    uint64_t before = comparison->reported;
    parts_take_as_map(old);
    parts_take_as_map(new);
    compare_maps(comparison, old, new);
    bool has_same_order = old->count == new->count;
    for (uint32_t i = 0; has_same_order && i < new->count; i++)
        has_same_order = are_equal(comparison, old->all[i].key, new->all[i].key);
    if (comparison->reported == before && !has_same_order)
        report(comparison, (Difference){ CHANGE_REPLACED, .old = old->term, .new = new->term });
}

/* The size that a mark tells of a map or a binary, or -1. */
static int64_t size_behind(const Parts *mark)
{
    EtfTerm parts[3] = { 0 };
    EtfToken size;
    if (mark->count == 1)
        parts[1] = mark->all[0].value;
    else
        etf_tuple(mark->term, parts, 3);
    return etf_match(parts[1], ETF_INTEGER, &size) ? size.integer : -1;
}

/* Whether what is left of two terms, of which at least one is cut, proves that they differ. */
static bool differ_despite_cut(const Comparison *comparison, const Parts *old, const Parts *new)
{
    if (old->shape == SHAPE_CUT && new->shape == SHAPE_CUT)
        return size_behind(old) != size_behind(new) && MIN(size_behind(old), size_behind(new)) >= 0;
    if (old->shape == SHAPE_CUT || new->shape == SHAPE_CUT) {
        const Parts *mark = old->shape == SHAPE_CUT ? old : new, *other = mark == old ? new : old;
        EtfToken map;
        if (etf_is(other->term, ETF_ATOM) ||
            etf_is(other->term, ETF_INTEGER)) /* No cut takes these. */
            return true;
        return mark->count == 1 &&
               (!etf_match(other->term, ETF_MAP, &map) || map.count != size_behind(mark));
    }
    for (uint32_t i = 0; i < MIN(old->count, new->count); i++) {
        EtfTerm one = old->all[i].value, other = new->all[i].value;
        if (!is_cut(comparison, one) && !is_cut(comparison, other) &&
            !are_equal(comparison, one, other))
            return true;
    }
    return old->shape != new->shape;
}

/* A cut gives each element of a list less room than the one before. So when they shift, the same
 * element is cut in another way, and cannot be recognised. */
static bool is_beyond_comparing(const Comparison *comparison, const Parts *old, const Parts *new)
{
    if (old->shape == SHAPE_CUT || new->shape == SHAPE_CUT)
        return true;
    if (old->shape == SHAPE_TUPLE && new->shape == SHAPE_TUPLE && old->count != new->count)
        return old->may_lack_end || new->may_lack_end;
    bool goes_by_position = old->shape == SHAPE_LIST && new->shape == SHAPE_LIST &&
                            !(parts_are_keywords(old) && parts_are_keywords(new));
    bool is_one_value = old->shape == SHAPE_VALUE && new->shape == SHAPE_VALUE;
    return (goes_by_position || is_one_value || !may_descend(comparison)) &&
           (is_cut(comparison, old->term) || is_cut(comparison, new->term));
}

static bool are_of_one_type(const Comparison *comparison, const Parts *old, const Parts *new)
{
    if (old->shape != new->shape || old->shape == SHAPE_VALUE ||
        (old->shape == SHAPE_TUPLE && old->count != new->count))
        return false;
    bool is_native = etf_is(old->term, ETF_RECORD) || etf_is(new->term, ETF_RECORD);
    return has_same_bytes(old->type, new->type) ||
           (!is_native && old->type.start &&
            new->type.start &&are_equal(comparison, old->type, new->type));
}

static void compare(Comparison *comparison, EtfTerm old_term, EtfTerm new_term)
{
    if (comparison->has_ended ||
        (has_same_bytes(old_term, new_term) && !is_cut(comparison, new_term)))
        return;
    g_auto(Parts) old = parts_of(old_term), new = parts_of(new_term);
    if (comparison->has_cuts && is_beyond_comparing(comparison, &old, &new)) {
        if (differ_despite_cut(comparison, &old, &new))
            report(comparison, (Difference){ CHANGE_REPLACED, .old = old_term, .new = new_term });
        report(comparison, (Difference){ .kind = CHANGE_UNKNOWN });
    } else if (!may_descend(comparison) || !are_of_one_type(comparison, &old, &new)) {
        if (!are_equal(comparison, old_term, new_term))
            report_replaced(comparison, old_term, new_term);
    } else if (old.shape == SHAPE_MAP) {
        compare_maps(comparison, &old, &new);
    } else if (old.shape == SHAPE_TUPLE) {
        for (uint32_t i = 0; i < new.count; i++)
            compare_part(comparison, old.all[i].value, &new, i);
    } else if (parts_are_keywords(&old) && parts_are_keywords(&new)) {
        compare_keywords(comparison, &old, &new);
    } else {
        compare_lists(comparison, &old, &new);
    }
}

/* NOLINTEND(misc-no-recursion) */

bool compare_states(NodeTracker *nodes, EtfTerm old, EtfTerm new, DifferenceVisit *visit,
                    void *data)
{
    Comparison comparison = { nodes, visit, data,
                              .has_cuts = trace_has_cut(old) || trace_has_cut(new) };
    compare(&comparison, old, new);
    return !comparison.has_ended;
}

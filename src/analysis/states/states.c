/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/states/state_rows.h"

#include "event/coverage/term_cut.h"
#include "secrets/find.h"

/* A value inside one that has come or gone gets less room, since the outer one shows it too. */
#define IMPLIED_VALUE_SIZE 64

StateTracker *states_new(const Basics *basics, const Secrets *secrets,
                         const MessageTracker *messages, const CallbackTracker *callbacks,
                         const CauseTracker *causes)
{
    StateTracker *tracker = g_new(StateTracker, 1);
    *tracker = (StateTracker){ basics, secrets, messages, callbacks, .causes = causes };
    return tracker;
}

/* Copies */

static void drop_copy(StateTracker *tracker, StateCopy *copy)
{
    tracker->held_bytes -= etf_size(copy->term);
    g_free((void *)copy->term.start);
    g_clear_pointer(&copy->secrets, g_array_unref);
    *copy = (StateCopy){ 0 };
}

/* The copy is empty if the term is faulty, or would not fit in place of `old`. */
static StateCopy make_copy(StateTracker *tracker, EtfTerm span, const StateCopy *old)
{
    EtfReader reader = etf_reader(span);
    EtfTerm term = etf_skip_term(&reader);
    size_t size = etf_size(term);
    if (!term.start || reader.status != ETF_OK ||
        tracker->held_bytes - etf_size(old->term) + size > MOST_HELD_BYTES)
        return (StateCopy){ 0 };
    const uint8_t *bytes = g_memdup2(term.start, size);
    tracker->held_bytes += size;
    return (StateCopy){ { bytes, bytes + size }, .has_cut = trace_has_cut(term) };
}

static void forget_held(StateTracker *tracker, Holder *holder)
{
    GHashTableIter all;
    g_hash_table_iter_init(&all, holder->held);
    for (void *held; g_hash_table_iter_next(&all, NULL, &held);)
        drop_copy(tracker, &((Held *)held)->copy);
    g_clear_pointer(&holder->held, g_hash_table_unref);
}

void states_free(StateTracker *tracker)
{
    for (ProcessId id = 1; id <= processes_count(tracker->basics->processes); id++) {
        if (holder_at(tracker, id)->held)
            forget_held(tracker, edit_holder(tracker, id));
        if (holder_at(tracker, id)->versions)
            g_array_unref(holder_at(tracker, id)->versions);
    }
    state_blames_forget(tracker);
    archive_clear(&tracker->archive);
    rows_clear(&tracker->holders);
    rows_clear(&tracker->versions);
    rows_clear(&tracker->version_ids);
    rows_clear(&tracker->changes);
    g_free(tracker);
}

/* Changes */

typedef struct {
    StateTracker *tracker;
    StateCopy *old, new;
    StateVersion version;
    bool is_all_secret;
} Comparing;

/* Whether a value is secret can depend on all that stands around it, which is not kept. */
static bool touches_secret(const StateTracker *tracker, StateCopy *copy, EtfTerm value)
{
    if (value.start && !copy->was_searched)
        copy->secrets = secrets_find_in_term(tracker->secrets, copy->term);
    copy->was_searched |= value.start != NULL;
    if (!value.start || !copy->secrets)
        return false;
    /* An element of a list of bytes is not in the copy, and so cannot be placed. */
    bool is_in_copy = (uintptr_t)value.start - (uintptr_t)copy->term.start < etf_size(copy->term);
    return !is_in_copy || secrets_overlap(copy->secrets, value);
}

static void add_change(Comparing *comparing, Change change)
{
    StateTracker *tracker = comparing->tracker;
    *edit_change(tracker, rows_new_id(&tracker->changes)) = change;
    comparing->version.end_of_changes++;
    comparing->version.has_changed |= change.kind != CHANGE_UNKNOWN;
}

static bool keep_difference(void *data, const Difference *difference)
{
    Comparing *comparing = data;
    StateTracker *tracker = comparing->tracker;
    size_t size = difference->is_implied ? IMPLIED_VALUE_SIZE : KEPT_VALUE_SIZE;
    Change change = {
        archive_keep_path(&tracker->archive, difference->path),
        archive_keep_value(&tracker->archive, difference->old, size),
        archive_keep_value(&tracker->archive, difference->new, size),
        (uint8_t)difference->kind,
        difference->is_implied,
        comparing->is_all_secret || touches_secret(tracker, comparing->old, difference->old) ||
            touches_secret(tracker, &comparing->new, difference->new),
    };
    add_change(comparing, change);
    return comparing->version.end_of_changes - comparing->version.first_change < MOST_CHANGES;
}

/* No encoded term is the start of another, so the span need not be narrowed first. */
static bool is_copy_of(const StateCopy *copy, EtfTerm span)
{
    return copy->term.start && etf_size(span) >= etf_size(copy->term) &&
           memcmp(span.start, copy->term.start, etf_size(copy->term)) == 0;
}

static void find_changes(Comparing *comparing)
{
    EtfTerm old = comparing->old->term, new = comparing->new.term;
    if (!old.start || !new.start ||
        !compare_states(comparing->tracker->basics->nodes, old, new, keep_difference, comparing))
        add_change(comparing, (Change){ WHOLE_STATE, .kind = CHANGE_UNKNOWN });
}

static void follow_state(Comparing *comparing, EtfTerm state)
{
    StateCopy *old = comparing->old;
    if (!state.start || (is_copy_of(old, state) && !old->has_cut))
        return;
    comparing->new = make_copy(comparing->tracker, state, old);
    find_changes(comparing);
    drop_copy(comparing->tracker, old);
    *old = comparing->new;
}

/* Returns the name that the gen_statem has left, if it has. */
static ValueId follow_name(StateTracker *tracker, Held *held, EtfTerm name)
{
    uint64_t hash = name.start ? nodes_hash_term(tracker->basics->nodes, name, NULL) : 0;
    ValueId before = held->name;
    if (!name.start || hash == held->name_hash)
        return NO_VALUE;
    held->name = archive_keep_value(&tracker->archive, etf_alone(name), KEPT_VALUE_SIZE);
    held->name_hash = hash;
    return before;
}

/* Versions */

static Comparing begin_version(StateTracker *tracker, Held *held, EventId event, StateOrigin origin)
{
    ChangeId next = tracker->changes.last_id + 1;
    return (Comparing){ tracker, &held->copy,
                        .version = { event, origin, next, .end_of_changes = next } };
}

static void add_version(const Comparing *comparing, Holder *holder, const Held *held)
{
    StateTracker *tracker = comparing->tracker;
    VersionId id = rows_new_id(&tracker->versions);
    *edit_version(tracker, id) = comparing->version;
    edit_version(tracker, id)->name = held->name;
    edit_version(tracker, id)->previous = states_latest(tracker, comparing->version.event);
    *edit_version_of(tracker, comparing->version.event) = id;
    if (!holder->versions)
        holder->versions = g_array_new(false, false, sizeof id);
    g_array_append_val(holder->versions, id);
}

static void hold_first(StateTracker *tracker, Held *held, const Glimpse *glimpse, EventId event)
{
    drop_copy(tracker, &held->copy);
    held->copy = make_copy(tracker, glimpse->state, &held->copy);
    held->seen_in = event;
    follow_name(tracker, held, glimpse->name);
}

/* The first state is compared with itself, which finds where it is cut. */
static void prove_first(StateTracker *tracker, Holder *holder, Held *held)
{
    Comparing comparing = begin_version(tracker, held, held->seen_in, ORIGIN_FIRST);
    held->is_proved = true;
    comparing.new.term = held->copy.term;
    find_changes(&comparing);
    add_version(&comparing, holder, held);
}

static StateOrigin origin_of(const StateTracker *tracker, const Held *held, GlimpseKind kind)
{
    if (kind == GLIMPSE_RESULT)
        return ORIGIN_CALLBACK;
    if (has_gap_after(tracker->basics, held->seen_in) ||
        losses_may_be_anywhere(tracker->basics->losses))
        return ORIGIN_GAP;
    return kind == GLIMPSE_LEFT ? ORIGIN_CALLBACK : ORIGIN_ELSEWHERE;
}

static void follow_glimpse(StateTracker *tracker, Holder *holder, Held *held,
                           const Glimpse *glimpse, EventId event)
{
    Comparing comparing =
        begin_version(tracker, held, event, origin_of(tracker, held, glimpse->kind));
    StateVersion *version = &comparing.version;
    comparing.is_all_secret = secrets_is_their_module(glimpse->module);
    version->left_name = follow_name(tracker, held, glimpse->name);
    version->has_changed = version->left_name != NO_VALUE;
    follow_state(&comparing, glimpse->state);
    held->seen_in = event;
    if (version->has_changed || version->end_of_changes > version->first_change ||
        holder->is_recorded)
        add_version(&comparing, holder, held);
}

static Held *held_of(Holder *holder, uint64_t owner)
{
    if (!holder->held)
        holder->held = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    Held *held = g_hash_table_lookup(holder->held, &owner);
    if (!held) {
        held = g_new0(Held, 1);
        held->owner = owner;
        g_hash_table_insert(holder->held, &held->owner, held);
    }
    return held;
}

void states_track(StateTracker *tracker, const Event *event, const Glimpse *glimpse)
{
    if (event->seen->action == ACTION_EXIT && holder_at(tracker, event->process)->held)
        forget_held(tracker, edit_holder(tracker, event->process));
    if (glimpse->kind == GLIMPSE_NONE)
        return;
    Holder *holder = edit_holder(tracker, event->process);
    bool is_recorded = glimpse->kind == GLIMPSE_FOUND || glimpse->kind == GLIMPSE_LEFT;
    if (holder->is_recorded && !is_recorded)
        return;
    holder->is_recorded = is_recorded;
    Held *held = held_of(holder, glimpse->owner);
    if (held->is_proved) {
        follow_glimpse(tracker, holder, held, glimpse, event->id);
    } else if (glimpse->kind != GLIMPSE_RESULT) {
        hold_first(tracker, held, glimpse, event->id);
        if (is_recorded)
            prove_first(tracker, holder, held);
    } else if (held->seen_in) {
        prove_first(tracker, holder, held);
        follow_glimpse(tracker, holder, held, glimpse, event->id);
    }
}

/* Questions */

uint32_t states_count(const StateTracker *tracker)
{
    return tracker->versions.last_id;
}

const StateVersion *states_version(const StateTracker *tracker, VersionId id)
{
    return version_at(tracker, id);
}

const Change *states_change(const StateTracker *tracker, ChangeId id)
{
    return change_at(tracker, id);
}

const StateArchive *states_archive(const StateTracker *tracker)
{
    return &tracker->archive;
}

VersionId states_shown_in(const StateTracker *tracker, EventId event)
{
    return *version_of(tracker, event);
}

VersionId states_latest(const StateTracker *tracker, EventId event)
{
    const GArray *ids = holder_at(tracker, process_of(tracker->basics, event))->versions;
    guint low = 0, high = ids ? ids->len : 0;
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (version_at(tracker, g_array_index(ids, VersionId, middle))->event <= event)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 ? g_array_index(ids, VersionId, low - 1) : NO_VERSION;
}

ValueId states_name_in(const StateTracker *tracker, EventId event)
{
    bool shows_it = *version_of(tracker, event) || callbacks_run(tracker->callbacks, event)->start;
    return shows_it ? version_at(tracker, states_latest(tracker, event))->name : NO_VALUE;
}

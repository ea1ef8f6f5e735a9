/* The search takes the arrivals in order. A state says which letters have arrived so far, and each
 * arrival leads from every state to those in which one more has. A state that cannot explain an
 * arrival is a dead end, so later messages settle earlier ones. Once a single state is left, the
 * steps that led to it are all the ways that there are.
 *
 * The limits below keep the time linear. Whatever they cut off makes the pairs near it guesses.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/interleavings.h"

#define WINDOW 64         /* letters that can be under way at once: the bits of a mask */
#define MOST_STATES 48    /* after each arrival */
#define FEWEST_STATES 8   /* the same, while the pairs are guesses anyway */
#define MOST_CHOICES 6    /* of a letter, for one arrival in one state */
#define MOST_STEPS 100000 /* that are kept before their pairs are settled */

/* Messages from another node are often late, so it says this much less when one is overtaken. */
#define REMOTE_LATENESS 16

typedef struct {
    Letter *letter;
    uint64_t follows; /* bit N: it cannot arrive before the letter N + 1 places before it */
} Entry;

typedef struct {
    uint32_t oldest;    /* the first entry that has not arrived */
    uint64_t arrived;   /* bit N: the entry N places after that one has */
    double cost;        /* of the likeliest way here: by how long its letters overtook others */
    uint32_t best_step; /* the last of that way */
    bool leads_on;      /* it is not known to be a dead end */
} State;

typedef struct {
    uint32_t from, to; /* states */
    Arrival *arrival;
    Letter *letter;
} Step;

typedef struct {
    Entry *entries;
    uint32_t entry_count;
    GArray *states; /* since pairs were last settled; the first is where that left off */
    GArray *steps;
    GArray *front;   /* the numbers of the states after the latest arrival */
    bool is_partial; /* some way was cut off, and the mailbox has not caught up since */
} Search;

static State *state_at(const Search *search, uint32_t number)
{
    return &g_array_index(search->states, State, number);
}

static State *front_at(const Search *search, uint32_t place)
{
    return state_at(search, g_array_index(search->front, uint32_t, place));
}

/* One sender's messages keep their order. So do those of one node, and a local one before any
 * other, if the first sender had gone on to something else before the second began. */
static bool must_precede(const Letter *first, const Letter *second)
{
    if (first->sender == second->sender)
        return true;
    if (first->system == second->system)
        return first->done < second->stamp;
    return !first->is_remote && first->done < second->earliest;
}

static void list_entries(Search *search, Inbox *inbox)
{
    search->entries = g_new(Entry, inbox->letter_count);
    for (uint32_t i = 0; i < inbox->letter_count; i++) {
        Letter *letter = &inbox->letters[i];
        if (letter->arrived_unseen || letter->batch->arrivals == 0)
            continue;
        uint32_t place = search->entry_count++;
        Entry entry = { letter, 0 };
        for (uint32_t back = 1; back < WINDOW && back <= place; back++) {
            if (must_precede(search->entries[place - back].letter, letter))
                entry.follows |= UINT64_C(1) << (back - 1);
        }
        search->entries[place] = entry;
    }
    for (uint32_t i = 0; i < inbox->batch_count; i++)
        inbox->batches[i].cursor = inbox->batches[i].first_letter;
}

static bool has_arrived(const State *state, uint32_t place)
{
    return state->arrived >> (place - state->oldest) & 1;
}

static void let_arrive(State *state, uint32_t place)
{
    state->arrived |= UINT64_C(1) << (place - state->oldest);
    for (; state->arrived & 1; state->arrived >>= 1)
        state->oldest++;
}

/* How unlikely it is that this entry arrives next. Negative if it cannot. */
static double cost_of(const Search *search, const State *state, uint32_t place,
                      const Arrival *arrival)
{
    const Entry *entry = &search->entries[place];
    double cost = MAX((double)entry->letter->likely - (double)arrival->stamp, 0);
    for (uint32_t before = place; before-- > state->oldest;) {
        if (has_arrived(state, before))
            continue;
        if (entry->follows >> (place - before - 1) & 1)
            return -1;
        const Letter *passed = search->entries[before].letter;
        double lead = (double)entry->letter->likely - (double)passed->likely + 1;
        bool is_other_route = passed->is_remote && passed->system != entry->letter->system;
        cost += is_other_route ? lead / REMOTE_LATENESS : lead;
    }
    return cost;
}

/* The states from `layer` on are those of the same arrival, where two ways can meet. */
static void add_step(Search *search, uint32_t layer, Step step, State next)
{
    for (step.to = layer; step.to < search->states->len; step.to++) {
        const State *known = state_at(search, step.to);
        if (known->oldest == next.oldest && known->arrived == next.arrived)
            break;
    }
    next.best_step = search->steps->len;
    if (step.to == search->states->len)
        g_array_append_val(search->states, next);
    else if (next.cost < state_at(search, step.to)->cost)
        *state_at(search, step.to) = next;
    g_array_append_val(search->steps, step);
}

static void step_from(Search *search, uint32_t from, uint32_t layer, Arrival *arrival)
{
    const State state = *state_at(search, from);
    uint32_t end = MIN(state.oldest + WINDOW, search->entry_count), choices = 0;
    if (end < search->entry_count && search->entries[end].letter->earliest <= arrival->stamp)
        search->is_partial = true;
    for (uint32_t place = state.oldest; place < end; place++) {
        Letter *letter = search->entries[place].letter;
        if (letter->batch != arrival->batch || letter->earliest > arrival->stamp ||
            has_arrived(&state, place))
            continue;
        double cost = cost_of(search, &state, place, arrival);
        if (cost < 0)
            continue;
        if (choices++ == MOST_CHOICES) {
            state_at(search, from)->leads_on = search->is_partial = true;
            return;
        }
        State next = { state.oldest, state.arrived, .cost = state.cost + cost };
        let_arrive(&next, place);
        add_step(search, layer, (Step){ .from = from, .arrival = arrival, .letter = letter }, next);
    }
}

static int compare_costs(gconstpointer left, gconstpointer right, gpointer search)
{
    double one = state_at(search, *(const uint32_t *)left)->cost;
    double other = state_at(search, *(const uint32_t *)right)->cost;
    return (one > other) - (one < other);
}

/* Makes the states from `layer` on the front, with the likeliest first. */
static void advance_front(Search *search, uint32_t layer)
{
    uint32_t most = search->is_partial ? FEWEST_STATES : MOST_STATES;
    g_array_set_size(search->front, 0);
    for (uint32_t number = layer; number < search->states->len; number++)
        g_array_append_val(search->front, number);
    g_array_sort_with_data(search->front, compare_costs, search);
    for (uint32_t place = most; place < search->front->len; place++)
        front_at(search, place)->leads_on = search->is_partial = true;
    g_array_set_size(search->front, MIN(most, search->front->len));
}

static void restart(Search *search, State state)
{
    const State first = { .oldest = state.oldest, .arrived = state.arrived };
    const uint32_t number = 0;
    g_array_append_val(g_array_set_size(search->states, 0), first);
    g_array_append_val(g_array_set_size(search->front, 0), number);
    g_array_set_size(search->steps, 0);
}

/* Pairs along the likeliest way, and doubts each pair that another way makes differently. */
static void settle(Search *search)
{
    for (const State *state = front_at(search, 0); state != state_at(search, 0);) {
        const Step *step = &g_array_index(search->steps, Step, state->best_step);
        step->arrival->letter = step->letter;
        step->letter->arrival = step->arrival;
        state = state_at(search, step->from);
    }
    for (uint32_t place = 0; place < search->front->len; place++)
        front_at(search, place)->leads_on = true;
    for (uint32_t i = search->steps->len; i-- > 0;) {
        const Step *step = &g_array_index(search->steps, Step, i);
        const Letter *chosen = step->arrival->letter;
        if (!state_at(search, step->to)->leads_on)
            continue;
        state_at(search, step->from)->leads_on = true;
        if (step->letter != chosen)
            step->arrival->guesses |= guess_bit(
                step->letter->sender == chosen->sender ? GUESS_WHICH_SEND : GUESS_EQUAL_MESSAGES);
    }
    search->is_partial |= search->front->len > 1;
    restart(search, *front_at(search, 0));
}

/* The oldest entry that the times allow for this arrival, or `entry_count`. */
static uint32_t oldest_candidate(const Search *search, const State *state, const Arrival *arrival)
{
    uint32_t place = state->oldest, end = MIN(place + WINDOW, search->entry_count);
    for (; place < end; place++) {
        const Letter *letter = search->entries[place].letter;
        if (letter->batch == arrival->batch && letter->earliest <= arrival->stamp &&
            !has_arrived(state, place))
            return place;
    }
    if (end == search->entry_count)
        return end;

    Batch *batch = arrival->batch;
    while (batch->cursor &&
           (batch->cursor < search->entries[end].letter || batch->cursor->arrived_unseen))
        batch->cursor = batch->cursor->next_equal;
    if (!batch->cursor || batch->cursor->earliest > arrival->stamp)
        return search->entry_count;
    while (place < search->entry_count && search->entries[place].letter != batch->cursor)
        place++;
    return place;
}

/* No way explains the arrival. If an equal letter is under way all the same, those that had to come
 * before it have left no record. If none is, the sender is not traced. */
static void force(Search *search, Arrival *arrival)
{
    State state = *front_at(search, 0);
    uint32_t place = oldest_candidate(search, &state, arrival);
    if (place == search->entry_count)
        return;
    settle(search);
    while (place - state.oldest >= WINDOW)
        let_arrive(&state, state.oldest);
    for (uint32_t before = state.oldest; before < place; before++) {
        if (before >= state.oldest && search->entries[place].follows >> (place - before - 1) & 1)
            let_arrive(&state, before);
    }
    let_arrive(&state, place);
    arrival->letter = search->entries[place].letter;
    arrival->letter->arrival = arrival;
    search->is_partial = true;
    restart(search, state);
}

/* Whether all that can have been sent by now has arrived, so that the past no longer matters. */
static bool has_caught_up(const Search *search, const Arrival *arrival)
{
    const State *state = front_at(search, 0);
    return search->front->len == 1 && state->arrived == 0 &&
           (state->oldest == search->entry_count ||
            search->entries[state->oldest].letter->earliest > arrival->stamp);
}

static void take_arrival(Search *search, Arrival *arrival)
{
    const Batch *batch = arrival->batch;
    uint32_t layer = search->states->len;
    for (uint32_t place = 0; place < search->front->len; place++)
        step_from(search, g_array_index(search->front, uint32_t, place), layer, arrival);
    if (search->states->len > layer)
        advance_front(search, layer);
    else
        force(search, arrival);

    if (search->is_partial && (batch->has_several_senders || batch->letters != batch->arrivals))
        arrival->guesses |= batch_doubt(batch);
    if (search->front->len == 1 || search->steps->len > MOST_STEPS)
        settle(search);
    if (has_caught_up(search, arrival))
        search->is_partial = false;
}

void interleavings_pair(Inbox *inbox)
{
    g_autoptr(GArray) states = g_array_new(false, false, sizeof(State));
    g_autoptr(GArray) steps = g_array_new(false, false, sizeof(Step));
    g_autoptr(GArray) front = g_array_new(false, false, sizeof(uint32_t));
    Search search = { .states = states, .steps = steps, .front = front };
    list_entries(&search, inbox);
    restart(&search, (State){ 0 });
    for (uint32_t i = 0; i < inbox->arrival_count; i++) {
        if (inbox->arrivals[i].batch->letters > 0)
            take_arrival(&search, &inbox->arrivals[i]);
    }
    settle(&search);
    g_free(search.entries);
}

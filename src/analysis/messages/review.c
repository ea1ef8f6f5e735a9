/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/review.h"

/* A send or receive of a receiver that is under review. */
typedef struct {
    EventId event;
    EventId next_of_sender; /* for a send */
} Item;

typedef struct {
    GArray *items; /* of the messages to this process, if it is under review */
    EventId first_event;
    GArray *open_items; /* where its latest send is listed, until its next event */
    uint32_t open_index;
    bool is_doubted;
} Participant;

/* What is needed only while the review runs. */
typedef struct {
    Review *review;
    Rows participants;
    Table holders; /* by address: the first event under that name, or SEVERAL_HOLDERS */
} Pass;

#define SEVERAL_HOLDERS UINT32_MAX

ROW_ACCESSORS(Pass, participants, ProcessId, Participant, participant_at, edit_participant);

void review_clear(Review *review)
{
    rows_clear(&review->revisions);
    clock_bounds_clear(&review->clocks);
    table_clear(&review->skews);
}

static const LoggedEvent *event_at(const Pass *pass, EventId event)
{
    return event_log_at(pass->review->basics->log, event);
}

static const End *end_at(const Pass *pass, EventId event)
{
    return ends_at(pass->review->ends, event);
}

static Party party_of(const Pass *pass, EventId event)
{
    return namings_party(pass->review->basics->namings, event_at(pass, event)->who);
}

/* Names. One that was unknown at a send may have been learned since, as when its holder exits. */

static void find_holders(Pass *pass)
{
    const Namings *namings = pass->review->basics->namings;
    for (EventId event = 1; event <= pass->review->last_reviewed; event++) {
        NamingId who = event_at(pass, event)->who;
        const char *name = namings_name(namings, who);
        if (!name)
            continue;
        uint64_t key = key_of_pair(hash_of_name(name), (uint32_t)namings_node_hash(namings, who));
        uint32_t known = table_get(&pass->holders, key);
        if (!known)
            table_set(&pass->holders, key, event);
        else if (known != SEVERAL_HOLDERS &&
                 process_of(pass->review->basics, known) != process_of(pass->review->basics, event))
            table_set(&pass->holders, key, SEVERAL_HOLDERS);
    }
}

/* The only process that the trace shows with the name that this send went to. */
static ProcessId holder_for(const Pass *pass, EventId send)
{
    const Address *address = ends_address(pass->review->ends, send);
    uint32_t first =
        address->name ? table_get(&pass->holders, key_of_pair(address->name, address->node)) : 0;
    if (!first || first == SEVERAL_HOLDERS)
        return NO_PROCESS;
    /* On one node the order can be trusted, and the name may have been another's at the time. */
    ProcessId holder = process_of(pass->review->basics, first);
    EventId birth = processes_birth(pass->review->basics->processes, holder);
    EventId exit = processes_exit(pass->review->basics->processes, holder);
    bool is_out_of_time =
        event_at(pass, first)->action == ACTION_REGISTER || send < birth || (exit && exit < send);
    bool is_local = party_of(pass, first).system == party_of(pass, send).system;
    return is_local && is_out_of_time ? NO_PROCESS : holder;
}

/* For a send whose address is not explained, this is the process that it was first paired with. */
static ProcessId recipient_of(const Pass *pass, EventId event)
{
    const End *end = end_at(pass, event);
    if (event_at(pass, event)->action == ACTION_RECEIVE)
        return process_of(pass->review->basics, event);
    if (end->named_party)
        return process_named(pass->review->basics, end->named_party);
    ProcessId holder = holder_for(pass, event);
    return holder ? holder : process_of(pass->review->basics, end->partner);
}

/* Gathering each receiver's messages. */

static void doubt_holders(Pass *pass)
{
    for (EventId event = 1; event <= pass->review->last_reviewed; event++) {
        ProcessId holder = holder_for(pass, event);
        if (!holder)
            continue;
        edit_participant(pass, holder)->is_doubted = true;
        if (end_at(pass, event)->partner)
            edit_participant(pass, process_of(pass->review->basics, end_at(pass, event)->partner))
                ->is_doubted = true;
    }
}

/* The two halves of a seq_trace message surely belong together. */
static void note_token(Pass *pass, EventId received)
{
    EventId sent = end_at(pass, received)->partner;
    const LoggedEvent *send = event_at(pass, sent), *receive = event_at(pass, received);
    Party sender = party_of(pass, sent), receiver = party_of(pass, received);
    if (sent && sender.system != receiver.system && send->clock == receive->clock)
        clocks_note(&pass->review->clocks.proved, send->clock,
                    (ClockReading){ sender.node, send->ns, sent },
                    (ClockReading){ receiver.node, receive->ns, received });
}

static void gather(Pass *pass, EventId event)
{
    const End *end = end_at(pass, event);
    TraceAction action = event_at(pass, event)->action;
    Participant *who = edit_participant(pass, process_of(pass->review->basics, event));
    if (!who->first_event && !trace_action_is_look(action))
        who->first_event = event;
    /* Scheduling, a collection, a probe or seq_trace can leave a record in the midst of a send. */
    bool is_next_step = end->has_content || action == ACTION_CALL || action == ACTION_EXIT;
    if (who->open_items && is_next_step) {
        g_array_index(who->open_items, Item, who->open_index).next_of_sender = event;
        who->open_items = NULL;
    }
    if (!end->has_content && action == ACTION_RECEIVE)
        note_token(pass, event);
    /* Nearly every `timeout` is an expired `after`, which must not be given a sender. */
    if (!end->has_content || end->kind == MESSAGE_TIMEOUT)
        return;

    ProcessId id = recipient_of(pass, event);
    if (!participant_at(pass, id)->is_doubted && !*ends_doubted(pass->review->ends, id))
        return;
    Participant *recipient = edit_participant(pass, id);
    if (!recipient->items)
        recipient->items = g_array_new(false, false, sizeof(Item));
    if (action == ACTION_SEND) {
        who->open_items = recipient->items;
        who->open_index = recipient->items->len;
    }
    g_array_append_val(recipient->items, ((Item){ .event = event }));
}

/* Filling an inbox. */

static Letter letter_of(const Pass *pass, Item item, ProcessId receiver, SystemId system)
{
    const ProcessTracker *processes = pass->review->basics->processes;
    const LoggedEvent *send = event_at(pass, item.event),
                      *next = event_at(pass, item.next_of_sender);
    const End *end = end_at(pass, item.event);
    Party sender = party_of(pass, item.event);
    bool is_remote = sender.system != system;
    return (Letter){
        .event = item.event,
        .sender = sender.process,
        .system = sender.system,
        .node = sender.node,
        .stamp = send->ns,
        .done = next->clock == send->clock ? MAX(next->ns, send->ns) : UNBOUNDED,
        .earliest = send->ns,
        .likely = send->ns,
        .latest = send->ns,
        .is_remote = is_remote,
        .has_unknown_address =
            !end->named_party && !end->is_unique && !holder_for(pass, item.event),
        .has_whole_history =
            processes_birth(processes, sender.process) &&
            (processes_birth(processes, receiver) || processes_exit(processes, sender.process)),
    };
}

/* Lists the contents of which some receive has no recorded sender. */
static void find_anonymous(const Pass *pass, const GArray *items, Table *anonymous)
{
    for (guint i = 0; i < items->len; i++) {
        EventId event = g_array_index(items, Item, i).event;
        if (event_at(pass, event)->action == ACTION_RECEIVE &&
            !end_at(pass, event)->has_recorded_sender)
            table_set(anonymous, *ends_content(pass->review->ends, event), true);
    }
}

/* Equal messages compete, unless their receives all say who sent them. */
static uint64_t key_of_batch(const Pass *pass, EventId event, const Table *anonymous)
{
    uint64_t content = *ends_content(pass->review->ends, event);
    if (table_get(anonymous, content))
        return content;
    NamingId sender = event_at(pass, event)->action == ACTION_SEND
                          ? event_at(pass, event)->who
                          : end_at(pass, event)->named_party;
    return etf_mix(content, process_named(pass->review->basics, sender));
}

static void fill_inbox(const Pass *pass, ProcessId receiver, Inbox *inbox)
{
    const Participant *participant = participant_at(pass, receiver);
    const GArray *items = participant->items;
    const LoggedEvent *first = event_at(pass, participant->first_event);
    Party party = party_of(pass, participant->first_event);
    Table anonymous = { 0 }, batch_numbers = { 0 };
    uint32_t sends = 0;
    find_anonymous(pass, items, &anonymous);
    for (guint i = 0; i < items->len; i++) {
        EventId event = g_array_index(items, Item, i).event;
        uint64_t key = key_of_batch(pass, event, &anonymous);
        sends += event_at(pass, event)->action == ACTION_SEND;
        if (!table_get(&batch_numbers, key))
            table_set(&batch_numbers, key, (uint32_t)batch_numbers.used + 1);
    }
    *inbox = (Inbox){
        .letters = g_new(Letter, sends),
        .arrivals = g_new(Arrival, items->len - sends),
        .batches = g_new0(Batch, batch_numbers.used),
        .batch_count = (uint32_t)batch_numbers.used,
        .node = party.node,
        .clock = first->clock == CLOCK_CPU ? CLOCK_NONE : first->clock,
        .traced_since =
            processes_birth(pass->review->basics->processes, receiver) ? -UNBOUNDED : first->ns,
    };
    for (guint i = 0; i < items->len; i++) {
        Item item = g_array_index(items, Item, i);
        const LoggedEvent *event = event_at(pass, item.event);
        uint32_t number = table_get(&batch_numbers, key_of_batch(pass, item.event, &anonymous));
        Batch *batch = &inbox->batches[number - 1];
        batch->has_reference = end_at(pass, item.event)->has_reference;
        if (event->clock != inbox->clock)
            inbox->clock = CLOCK_NONE;
        if (event->action == ACTION_SEND) {
            inbox->letters[inbox->letter_count] = letter_of(pass, item, receiver, party.system);
            inbox->letters[inbox->letter_count++].batch = batch;
        } else {
            inbox->arrivals[inbox->arrival_count++] =
                (Arrival){ .event = item.event, .stamp = event->ns, .batch = batch };
        }
    }
    table_clear(&batch_numbers);
    table_clear(&anonymous);
}

static void clear_inbox(Inbox *inbox)
{
    g_free(inbox->letters);
    g_free(inbox->arrivals);
    g_free(inbox->batches);
}

/* Keeping the result. */

static void revise(Pass *pass, EventId event, EventId partner, Guesses guesses)
{
    /* Most pairs come out as they were, and a row that is never written takes no memory. */
    const End *end = end_at(pass, event);
    bool is_same = end->partner == partner && (!partner || end->guesses == guesses);
    bool is_early = early_sends_has(&pass->review->ends->early, event) ||
                    early_sends_has(&pass->review->ends->early, partner);
    if (is_same && !(partner && is_early) && !review_of(pass->review, event)->is_revised)
        return;
    *review_edit(pass->review, event) = (Revision){ partner, guesses_pack(guesses), true };
}

/* Where events are missing, counting and the order of the mailbox prove nothing. */
static bool has_gap(const Pass *pass, ProcessId receiver)
{
    const GArray *items = participant_at(pass, receiver)->items;
    for (guint i = 0; i < items->len; i++) {
        NamingId who = event_at(pass, g_array_index(items, Item, i).event)->who;
        if (losses_since(pass->review->basics->losses, g_array_index(items, Item, 0).event, who))
            return true;
    }
    return false;
}

/* The first pairing stands, but it took the order of two nodes' events on trust. */
static void doubt_first_pairing(Pass *pass, const Inbox *inbox)
{
    for (uint32_t i = 0; i < inbox->arrival_count; i++) {
        const Arrival *arrival = &inbox->arrivals[i];
        const End *end = end_at(pass, arrival->event);
        if (!end->partner || !batch_needs_clock(arrival->batch))
            continue;
        Guesses guesses = end->guesses | guess_bit(GUESS_CLOCKS);
        if (arrival->batch->has_several_senders)
            guesses |= guess_bit(GUESS_EQUAL_MESSAGES);
        revise(pass, arrival->event, end->partner, guesses);
        revise(pass, end->partner, arrival->event, guesses);
    }
}

static Guesses guesses_about(const Pass *pass, const Inbox *inbox, const Arrival *arrival)
{
    const Letter *letter = arrival->letter;
    const Batch *batch = arrival->batch;
    Guesses guesses = batch_is_single(batch) ? 0 : arrival->guesses;
    if (letter->has_unknown_address)
        guesses |= guess_bit(GUESS_BY_CONTENT);
    if (batch_is_single(batch) && batch->has_unknown_clock && !batch->has_reference &&
        arrival->event < letter->event)
        guesses |= guess_bit(GUESS_RECEIVED_FIRST);
    /* Had the rival been for this process, one more receive would follow, unless the trace ends. */
    if (end_at(pass, arrival->event)->had_named_rival && !batch->has_unknown_address &&
        arrival == &inbox->arrivals[inbox->arrival_count - 1] && batch->letters == 1)
        guesses |= guess_bit(GUESS_EQUAL_MESSAGES);
    /* The wider doubt includes the narrower. */
    if (has_guess(guesses, GUESS_EQUAL_MESSAGES))
        guesses &= ~guess_bit(GUESS_WHICH_SEND);
    return guesses;
}

/* A reference is better evidence than any clock, so its one send and one receive stay a pair. */
static bool keeps_first_pairing(const Pass *pass, const Batch *batch)
{
    return batch_is_single(batch) && batch->has_reference &&
           end_at(pass, batch->first_arrival->event)->partner == batch->first_letter->event;
}

static void keep_pairs(Pass *pass, const Inbox *inbox)
{
    for (uint32_t i = 0; i < inbox->letter_count; i++) {
        if (!inbox->letters[i].arrival && !keeps_first_pairing(pass, inbox->letters[i].batch))
            revise(pass, inbox->letters[i].event, NO_EVENT, 0);
    }
    for (uint32_t i = 0; i < inbox->arrival_count; i++) {
        const Arrival *arrival = &inbox->arrivals[i];
        if (keeps_first_pairing(pass, arrival->batch))
            continue;
        if (arrival->letter) {
            Guesses guesses = guesses_about(pass, inbox, arrival);
            revise(pass, arrival->event, arrival->letter->event, guesses);
            revise(pass, arrival->letter->event, arrival->event, guesses);
        } else if (end_at(pass, arrival->event)->partner) {
            revise(pass, arrival->event, NO_EVENT, 0);
        }
    }
}

/* A send that was given to the holder of its name may have left a receive of another process. */
static void release_abandoned(Pass *pass)
{
    for (EventId event = 1; event <= pass->review->last_reviewed; event++) {
        EventId partner = review_partner(pass->review, event);
        if (partner && review_partner(pass->review, partner) != event)
            revise(pass, event, NO_EVENT, 0);
    }
}

static void measure_clocks(Pass *pass, Inbox *inbox, ProcessId receiver)
{
    inbox_arrange(inbox);
    /* With a gap, equal numbers are chance. A reference still proves its pair. */
    if (has_gap(pass, receiver)) {
        for (uint32_t i = 0; i < inbox->batch_count; i++)
            inbox->batches[i].has_remote_sender &=
                inbox->batches[i].has_reference && batch_is_single(&inbox->batches[i]);
    }
    clock_bounds_add(&pass->review->clocks, inbox);
}

static void pair_again(Pass *pass, Inbox *inbox, ProcessId receiver)
{
    clock_bounds_apply(&pass->review->clocks, inbox);
    inbox_arrange(inbox);
    if (inbox->clock == CLOCK_NONE || has_gap(pass, receiver)) {
        doubt_first_pairing(pass, inbox);
    } else {
        inbox_pair(inbox);
        keep_pairs(pass, inbox);
    }
}

/* Only one inbox exists at a time, since it takes far more memory than its list of items. */
static void visit_inboxes(Pass *pass, void (*visit)(Pass *, Inbox *, ProcessId))
{
    for (ProcessId id = 1; id <= processes_count(pass->review->basics->processes); id++) {
        if (!participant_at(pass, id)->items || !participant_at(pass, id)->first_event)
            continue;
        Inbox inbox;
        fill_inbox(pass, id, &inbox);
        visit(pass, &inbox, id);
        clear_inbox(&inbox);
    }
}

static void list_skews(Review *review)
{
    for (uint32_t i = 0; i < review->clocks.proved.count; i++) {
        const ClockOffset *offset = &review->clocks.proved.offsets[i];
        const ClockSide *behind =
            offset->base.most_ahead < offset->other.most_ahead ? &offset->base : &offset->other;
        if (offset_is_skew(offset))
            table_set(&review->skews, key_of_pair(behind->witness, 0), i + 1);
    }
}

void review_run(Review *review)
{
    Pass pass = { .review = review };
    review_clear(review);
    review->last_reviewed = event_log_latest(review->basics->log);
    if (!review->ends->has_doubts)
        return;
    if (review->ends->addresses.page_count > 0) {
        find_holders(&pass);
        doubt_holders(&pass);
    }
    for (EventId event = 1; event <= review->last_reviewed; event++) {
        if (event_at(&pass, event)->who)
            gather(&pass, event);
    }
    if (review->ends->has_crossed_nodes)
        visit_inboxes(&pass, measure_clocks);
    clock_bounds_conclude(&review->clocks);
    list_skews(review);
    visit_inboxes(&pass, pair_again);
    if (pass.holders.used > 0)
        release_abandoned(&pass);

    for (ProcessId id = 1; id <= processes_count(review->basics->processes); id++) {
        if (participant_at(&pass, id)->items)
            g_array_unref(participant_at(&pass, id)->items);
    }
    rows_clear(&pass.participants);
    table_clear(&pass.holders);
}

const ClockOffset *review_skew(const Review *review, EventId event)
{
    uint32_t number = table_get(&review->skews, key_of_pair(event, 0));
    return number ? &review->clocks.proved.offsets[number - 1] : NULL;
}

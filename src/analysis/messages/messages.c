/* Whichever end of a message comes first waits in a queue for the other. The queue's key is the
 * hash of the content and the destination. That is the recipient or, for a send to a name or an
 * alias that the trace does not explain, just the recipient's node. A receive cannot know how
 * it was addressed, so it looks in both queues, and waits in both.
 *
 * That is the first pairing, which is all that a single pass has. review.h corrects it in
 * hindsight.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/messages/message_state.h"
#include "etf/term.h"
#include "event/spelling.h"
#include "syntax/escape.h"

/* How many events before its send an untimed receive on the same node can be recorded. */
#define MOST_REORDERING 64

/* How far back to look for an equal receive, when a send was written later than it was stamped. */
#define MOST_RIVALS_SOUGHT 256

/* How many waiting sends to unknown names are tried for a receiver whose name is known. */
#define MOST_NAMES_TRIED 8

/* How many equal sends of others are passed over for a receive whose sender was recorded. */
#define MOST_SENDERS_TRIED 256

static End *edit_end(MessageTracker *tracker, EventId event)
{
    return ends_edit(&tracker->ends, event);
}

MessageTracker *messages_new(const Basics *basics, const NameTracker *names)
{
    MessageTracker *tracker = g_new(MessageTracker, 1);
    *tracker = (MessageTracker){ .basics = basics, .names = names };
    tracker->review = (Review){ .basics = basics, .ends = &tracker->ends };
    return tracker;
}

void messages_free(MessageTracker *tracker)
{
    review_clear(&tracker->review);
    rows_clear(&tracker->ends.ends);
    rows_clear(&tracker->ends.contents);
    rows_clear(&tracker->ends.addresses);
    rows_clear(&tracker->ends.doubted);
    rows_clear(&tracker->correspondents);
    table_clear(&tracker->latest_unsent);
    early_sends_clear(&tracker->ends.early);
    queues_clear(&tracker->sends);
    queues_clear(&tracker->receives[TO_PROCESS]);
    queues_clear(&tracker->receives[TO_NODE]);
    queues_clear(&tracker->token_holders);
    g_free(tracker);
}

/* A message's content and destination, which together pick its queue. */
typedef struct {
    Addressing addressing;
    uint64_t key;
} Route;

static Route route_to(Addressing addressing, uint64_t destination, uint64_t content)
{
    return (Route){ addressing, etf_mix(etf_mix(content, addressing), destination) };
}

static void add_guess(End *end, Guess guess)
{
    end->guesses |= guesses_pack(guess_bit(guess));
}

static void ask_for_review(MessageTracker *tracker, ProcessId receiver)
{
    *ends_edit_doubted(&tracker->ends, receiver) = tracker->ends.has_doubts = true;
}

static void undo_provisional_pair(MessageTracker *tracker, End *send)
{
    End *mistaken = edit_end(tracker, send->partner);
    mistaken->partner = NO_EVENT;
    mistaken->guesses = 0;
    send->partner = NO_EVENT;
    send->guesses &= (uint16_t)~guess_bit(GUESS_RECEIVED_FIRST);
    send->is_provisional = false;
}

/* Both ends share the doubts about their pair. */
static void pair(MessageTracker *tracker, EventId sent, EventId received)
{
    End *send = edit_end(tracker, sent), *receive = edit_end(tracker, received);
    NamingId sender = who_of(tracker, sent), receiver = who_of(tracker, received);
    EventId first = earlier_event(sent, received);
    if (send->is_provisional)
        undo_provisional_pair(tracker, send);
    assert(!send->partner && !receive->partner);

    if (losses_since(tracker->basics->losses, first, sender) ||
        losses_since(tracker->basics->losses, first, receiver))
        add_guess(send, GUESS_ACROSS_GAP);
    if (!send->named_party && !send->is_unique)
        add_guess(send, GUESS_BY_CONTENT);
    if (!on_one_system(tracker, sent, received)) {
        tracker->ends.has_crossed_nodes = true;
        ask_for_review(tracker, process_of(tracker->basics, received));
    }
    send->partner = received;
    receive->partner = sent;
    receive->guesses = send->guesses;

    if (send->has_content && !send->guesses && send->kind != MESSAGE_TIMEOUT && sent < received)
        edit_correspondent(tracker, process_of(tracker->basics, received))->latest_certain_send =
            sent;
}

/* A process has only one local name, so a send to another name was not for it. */
static bool could_reach(const MessageTracker *tracker, EventId send, NamingId receiver)
{
    uint32_t addressed = ends_address(&tracker->ends, send)->name;
    const char *name = namings_name(tracker->basics->namings, receiver);
    return !addressed || !name || name_is_global(name) || hash_of_name(name) == addressed;
}

static bool could_be_sender(const MessageTracker *tracker, EventId send, EventId receive)
{
    const End *end = end_at(tracker, receive);
    return !end->has_recorded_sender ||
           process_named(tracker->basics, end->named_party) == process_of(tracker->basics, send);
}

/* One sender's messages arrive in order. If a later one has arrived, then this one, which was sent
 * before its receiver was traced, has come and gone without a record. */
static bool is_overtaken(const MessageTracker *tracker, EventId send, ProcessId receiver)
{
    EventId later = correspondent_at(tracker, receiver)->latest_certain_send;
    return send < later && early_sends_has(&tracker->ends.early, send) &&
           process_of(tracker->basics, send) == process_of(tracker->basics, later);
}

/* Stops at the oldest send on this route that can be the receive's own, or else at NO_EVENT. */
static QueueWalk find_waiting_send(MessageTracker *tracker, const Event *receive, Route route)
{
    QueueWalk walk = queue_walk(&tracker->sends, route.key);
    while (walk.at && is_overtaken(tracker, walk.at, receive->process))
        queue_take(&walk);
    int most =
        end_at(tracker, receive->id)->has_recorded_sender ? MOST_SENDERS_TRIED : MOST_NAMES_TRIED;
    for (int tried = 0; walk.at && tried < most; tried++, queue_advance(&walk)) {
        if (could_be_sender(tracker, walk.at, receive->id) &&
            (route.addressing == TO_PROCESS || could_reach(tracker, walk.at, receive->who)))
            return walk;
    }
    if (walk.at && route.addressing == TO_PROCESS)
        ask_for_review(tracker, receive->process);
    return (QueueWalk){ 0 };
}

static uint64_t note_content(MessageTracker *tracker, const Event *event)
{
    bool has_reference;
    uint64_t content =
        nodes_hash_term(tracker->basics->nodes, event->seen->content.term, &has_reference);
    End *end = edit_end(tracker, event->id);
    end->has_content = !event->seen->content.to_dead;
    end->has_reference = has_reference;
    return *ends_edit_content(&tracker->ends, event->id) = content;
}

/* A send to this very process has the better claim, since one to a name may be for another. */
static bool take_waiting_send(MessageTracker *tracker, const Event *receive, Route to_process,
                              Route to_node)
{
    QueueWalk direct = find_waiting_send(tracker, receive, to_process), by_name = { 0 };
    if (!direct.at || tracker->ends.addresses.page_count > 0)
        by_name = find_waiting_send(tracker, receive, to_node);
    QueueWalk *walk = direct.at ? &direct : &by_name;
    if (!walk->at)
        return false;

    bool has_rival = direct.at && by_name.at;
    bool has_rival_sender = end_at(tracker, walk->newest)->is_contested &&
                            !end_at(tracker, receive->id)->has_recorded_sender;
    edit_end(tracker, receive->id)->had_named_rival = has_rival;
    if (has_rival || has_rival_sender) {
        add_guess(edit_end(tracker, walk->at), GUESS_EQUAL_MESSAGES);
        ask_for_review(tracker, receive->process);
    }
    pair(tracker, queue_take(walk), receive->id);
    return true;
}

static void track_receive(MessageTracker *tracker, const Event *receive)
{
    uint64_t content = note_content(tracker, receive);
    Correspondent *receiver = edit_correspondent(tracker, receive->process);
    receiver->latest_receive = receive->id;
    if (receive->seen->content.from_timer)
        return;

    Route to_process = route_to(TO_PROCESS, receive->process, content);
    Route to_node =
        route_to(TO_NODE, namings_node_hash(tracker->basics->namings, receive->who), content);
    if (take_waiting_send(tracker, receive, to_process, to_node))
        return;
    receiver->has_waiting_receive = true;
    queue_push(&tracker->receives[TO_PROCESS], to_process.key, receive->id);
    queue_push(&tracker->receives[TO_NODE], to_node.key, receive->id);
}

typedef enum {
    FIT_NONE,
    FIT_POSSIBLE,
    FIT_CERTAIN
} Fit;

/* Whether a receive that stands before this send in the file can be of the same message. */
static Fit fit_of_earlier_receive(const MessageTracker *tracker, const Event *send,
                                  EventId received)
{
    const LoggedEvent *receive = event_log_at(tracker->basics->log, received);
    Fit unproved = end_at(tracker, received)->kind == MESSAGE_TIMEOUT ? FIT_NONE : FIT_POSSIBLE;
    if (end_at(tracker, received)->partner || !could_reach(tracker, send->id, receive->who) ||
        !could_be_sender(tracker, send->id, received))
        return FIT_NONE;

    /* Another node's clock proves nothing, but a reference is unlikely to be sent twice. */
    if (!on_one_system(tracker, send->id, received))
        return end_at(tracker, send->id)->has_reference ? FIT_CERTAIN : unproved;

    /* On one node, only the events of different processes can be written out of order. */
    if (process_of(tracker->basics, received) == send->process)
        return FIT_NONE;
    TraceClock clock = send->seen->clock;
    if (clock == receive->clock && clock != CLOCK_NONE && clock != CLOCK_CPU)
        return receive->ns >= send->ns ? FIT_CERTAIN : FIT_NONE;
    return send->id - received <= MOST_REORDERING ? unproved : FIT_NONE;
}

/* Tries the oldest and the newest receive on this route. True if the send need not wait. */
static bool take_waiting_receive(MessageTracker *tracker, const Event *send, Route route)
{
    /* A receive stays in its queues when it is paired, and is cleared out here. */
    QueueWalk walk = queue_walk(&tracker->receives[route.addressing], route.key);
    while (walk.at && end_at(tracker, walk.at)->partner)
        queue_take(&walk);
    if (!walk.at)
        return false;

    EventId received = walk.at;
    Fit fit = fit_of_earlier_receive(tracker, send, received);
    if (fit == FIT_NONE) {
        received = walk.newest;
        fit = fit_of_earlier_receive(tracker, send, received);
    }
    if (fit == FIT_NONE)
        return false;

    End *end = edit_end(tracker, send->id);
    bool provisional = fit == FIT_POSSIBLE && on_one_system(tracker, send->id, received);
    if (fit == FIT_POSSIBLE)
        add_guess(end, GUESS_RECEIVED_FIRST);
    if (provisional && route.addressing == TO_NODE)
        return false;
    pair(tracker, send->id, received);
    end->is_provisional = provisional;
    return !provisional;
}

/* Looks up the process behind a name. Where that fails, the route is to the addressee's node. */
static Route route_of_send(MessageTracker *tracker, const Event *send, uint64_t content)
{
    End *end = edit_end(tracker, send->id);
    EtfTerm addressee = send->seen->other, name_and_node[2];
    EtfToken token;
    if (end->named_party)
        return route_to(TO_PROCESS, process_named(tracker->basics, end->named_party), content);
    if (etf_match(addressee, ETF_REF, &token))
        return route_to(TO_NODE, etf_hash_atom(token.id.node), content);

    NodeId node = namings_node(tracker->basics->namings, send->who);
    uint64_t node_hash = nodes_name_hash(tracker->basics->nodes, node);
    if (etf_tuple(addressee, name_and_node, 2) && etf_match(name_and_node[1], ETF_ATOM, &token)) {
        addressee = name_and_node[0];
        node_hash = etf_hash_atom(token.atom);
        node = nodes_latest_named(tracker->basics->nodes, node_hash);
    }
    if (!etf_match(addressee, ETF_ATOM, &token))
        return route_to(TO_NODE, 0, content);
    end->named_party =
        names_owner(tracker->names, nodes_system(tracker->basics->nodes, node), token.atom);
    if (end->named_party)
        return route_to(TO_PROCESS, process_named(tracker->basics, end->named_party), content);

    TEXT_ON_STACK(name, ETF_NAME_SIZE);
    trace_add_party(&name, addressee);
    *ends_edit_address(&tracker->ends, send->id) =
        (Address){ hash_of_name(text_string(&name)), (uint32_t)node_hash };
    tracker->ends.has_doubts = true;
    return route_to(TO_NODE, node_hash, content);
}

static void wait_for_receive(MessageTracker *tracker, const Event *send, Route route)
{
    End *end = edit_end(tracker, send->id);
    EventId before = queue_newest(&tracker->sends, route.key);
    /* Sends from before a gap may have been received in it. Behind them, this send and every
     * later one would be paired with the wrong receive. */
    if (before && losses_since(tracker->basics->losses, before, end->named_party)) {
        queue_abandon(&tracker->sends, route.key);
        add_guess(end, GUESS_ACROSS_GAP);
    }
    before = queue_push(&tracker->sends, route.key, send->id);

    /* Only one sender's messages are sure to arrive in order. */
    end->is_contested = before && (end_at(tracker, before)->is_contested ||
                                   process_of(tracker->basics, before) != send->process);

    ProcessId recipient = process_named(tracker->basics, end->named_party);
    if (before)
        early_sends_continue(&tracker->ends.early, before, send->id);
    else if (recipient && !processes_is_traced(tracker->basics->processes, recipient) &&
             !processes_birth(tracker->basics->processes, recipient))
        early_sends_begin(&tracker->ends.early, send->id);
}

/* Whether the file's order may hide that this send competed for a receive that stands before it. */
static bool is_out_of_order(MessageTracker *tracker, const Event *send, NamingId recipient)
{
    if (namings_system(tracker->basics->namings, recipient) !=
        namings_system(tracker->basics->namings, send->who)) {
        tracker->ends.has_crossed_nodes = true;
        return true;
    }
    ProcessId process = process_named(tracker->basics, recipient);
    EventId latest = correspondent_at(tracker, process)->latest_receive;
    if (!latest || event_log_at(tracker->basics->log, latest)->ns <= send->ns)
        return false;
    uint64_t content = *ends_content(&tracker->ends, send->id);
    for (EventId event = latest; event && latest - event < MOST_RIVALS_SOUGHT; event--) {
        if (*ends_content(&tracker->ends, event) == content && end_at(tracker, event)->partner &&
            event_log_at(tracker->basics->log, event)->ns > send->ns &&
            process_of(tracker->basics, event) == process)
            return true;
    }
    return false;
}

static void track_send(MessageTracker *tracker, const Event *send)
{
    Route route = route_of_send(tracker, send, note_content(tracker, send));
    End *end = edit_end(tracker, send->id);
    edit_correspondent(tracker, send->process)->latest_send = send->id;
    if (send->seen->content.to_dead)
        return;

    ProcessId recipient = process_named(tracker->basics, end->named_party);
    if (recipient && is_out_of_order(tracker, send, end->named_party))
        ask_for_review(tracker, recipient);
    bool could_be_waiting = !recipient || correspondent_at(tracker, recipient)->has_waiting_receive;
    if (!could_be_waiting || !take_waiting_receive(tracker, send, route))
        wait_for_receive(tracker, send, route);
}

/* A seq_trace token is the same at both ends, and no other message has it. */
static void track_by_token(MessageTracker *tracker, const Event *event)
{
    const TraceObservation *seen = event->seen;
    bool sending = seen->action == ACTION_SEND;
    uint64_t token = nodes_hash_term(tracker->basics->nodes, seen->token.label, NULL);
    token = etf_mix(token, nodes_hash_term(tracker->basics->nodes, seen->token.serial, NULL));
    token = etf_mix(token, nodes_hash_term(tracker->basics->nodes, seen->token.sender, NULL));
    edit_end(tracker, event->id)->is_unique = true;

    QueueWalk other_ends = queue_walk(&tracker->token_holders, etf_mix(token, !sending));
    if (!other_ends.at)
        queue_push(&tracker->token_holders, etf_mix(token, sending), event->id);
    else if (sending)
        pair(tracker, event->id, queue_take(&other_ends));
    else
        pair(tracker, queue_take(&other_ends), event->id);
}

/* What this end says by itself, from the best evidence down. */
static void note_other_party(MessageTracker *tracker, const Event *event, const MessageHint *hint,
                             End *end)
{
    const TraceObservation *seen = event->seen;
    bool is_full_receive = seen->action == ACTION_RECEIVE && seen->content.parts;
    end->has_recorded_sender = is_full_receive && (event->other || seen->content.from_timer);
    end->named_party = event->other;
    if (end->has_recorded_sender)
        return;
    if (hint->other_party) {
        end->named_party = hint->other_party;
        end->party_is_guess = hint->is_guess;
    } else if (is_full_receive && seen->match_result.start) {
        end->named_party = processes_identify(tracker->basics->processes, seen->match_result);
        end->party_is_match_result = end->named_party != NO_NAMING;
    }
}

void messages_track(MessageTracker *tracker, const Event *event, const MessageHint *hint)
{
    const TraceObservation *seen = event->seen;
    if (seen->action != ACTION_SEND && seen->action != ACTION_RECEIVE)
        return;
    End *end = edit_end(tracker, event->id);
    *end = (End){
        .kind = (seen->content.parts ? seen->content.parts->kind : MESSAGE_PLAIN) & 31,
        .is_unique = hint->is_unique,
    };
    note_other_party(tracker, event, hint, end);
    if (seen->content.parts)
        (seen->action == ACTION_SEND ? track_send : track_receive)(tracker, event);
    else if (seen->token.serial.start)
        track_by_token(tracker, event);
}

/* Pairs each send with its receive.
 * Whichever comes first waits in a queue, keyed by the message's hash and where it goes:
 * to a process, or, if the name or alias is unknown, just to a node.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/trackers.h"
#include "etf/term.h"
#include "event/reason.h"
#include "event/spelling.h"
#include "syntax/print.h"

/* How far before its send an untimed receive of the same node can be recorded. */
#define MOST_REORDERING 64

/* How many waiting sends to unknown names are tried for a receiver whose name is known. */
#define MOST_NAMES_TRIED 8

typedef enum {
    TO_PROCESS,
    TO_NODE
} Reach;
typedef enum {
    SENDS,
    RECEIVES,
    SEQUENCE
} Side;

static Queue queue_of(Side side, Reach reach, uint64_t message, uint64_t destination)
{
    return (Queue){ etf_mix(etf_mix(message, side * 2 + reach), destination), reach,
                    side == RECEIVES };
}

uint64_t messages_stream_key(Id process, Id other)
{
    return pair_key(MIN(process, other), MAX(process, other));
}

void messages_note_stream(Analysis *analysis, const Event *event)
{
    if (!event->peer)
        return;
    uint64_t key = messages_stream_key(process_id_of(analysis, event->who),
                                       process_id_of(analysis, event->peer));
    if (!table_get(&analysis->streams, key))
        table_set(&analysis->streams, key, (Id)analysis->streams.used + 1);
}

static void pair(Analysis *analysis, Id sent, Id received)
{
    const unsigned shared = 1 << GUESS_BY_CONTENT | 1 << GUESS_EQUAL_MESSAGES |
                            1 << GUESS_ACROSS_GAP | 1 << GUESS_RECEIVED_FIRST;
    Event *send = event_at(analysis, sent), *receive = event_at(analysis, received);
    if (send->provisional) {
        Event *mistaken = event_at(analysis, send->partner);
        mistaken->partner = mistaken->peer = 0;
        mistaken->guesses &= ~shared;
        send->guesses &= ~(1u << GUESS_RECEIVED_FIRST);
        send->provisional = false;
    }
    if (MIN(sent, received) < analysis->last_gap)
        add_guess(send, GUESS_ACROSS_GAP);
    /* Only a reply's own tag makes its way to an unknown alias certain. */
    if (!send->peer && !send->is_reply)
        add_guess(send, GUESS_BY_CONTENT);
    send->partner = received;
    receive->partner = sent;
    if (!send->guesses && !send->timeout && send->kind == EVENT_SEND && sent < received)
        process_of(analysis, receive->who)->last_arrival = sent;
    if (!send->peer)
        send->peer = receive->who;
    receive->peer = send->who;
    receive->guesses = (receive->guesses & ~(1u << GUESS_REPLIER)) | (send->guesses & shared);
}

/* A process has one name, so a send to another name was not for it. */
static bool could_reach(const Analysis *analysis, uint32_t addressed_name, Id receiver)
{
    const char *name = naming_at(analysis, receiver)->name;
    return !addressed_name || !name || name[0] == '{' || g_str_hash(name) == addressed_name;
}

/* A waiting send uses only one of its links. The other holds the hash of the name it went to. */
static uint32_t *addressed_name(Event *send)
{
    return &send->next[TO_PROCESS];
}

/* One sender's messages arrive in order, so this one has come and gone unrecorded. */
static bool is_overtaken(const Step *step, Id sent)
{
    const Analysis *analysis = step->analysis;
    Id later = step_process(step)->last_arrival;
    return sent < later && event_at(analysis, sent)->in_early_row &&
           process_id_of(analysis, event_at(analysis, sent)->who) ==
               process_id_of(analysis, event_at(analysis, later)->who);
}

static bool take_send(Step *step, Queue queue)
{
    Analysis *analysis = step->analysis;
    Id last;
    while ((last = queue_newest(analysis, queue)) &&
           is_overtaken(step, queue_after(analysis, queue, last)))
        queue_remove_after(analysis, queue, last, last);
    Id before = last;
    for (int tried = 0; last && tried < MOST_NAMES_TRIED; tried++) {
        Id id = queue_after(analysis, queue, before);
        Event *send = event_at(analysis, id);
        if (queue.link == TO_PROCESS ||
            could_reach(analysis, *addressed_name(send), step->event->who)) {
            if (event_at(analysis, last)->contested)
                add_guess(send, GUESS_EQUAL_MESSAGES);
            pair(analysis, queue_remove_after(analysis, queue, last, before), step->id);
            return true;
        }
        if (id == last)
            break;
        before = id;
    }
    return false;
}

static void track_receive(Step *step, uint64_t message)
{
    Analysis *analysis = step->analysis;
    uint64_t node = node_at(analysis, naming_at(analysis, step->event->who)->node)->name_hash;
    step_process(step)->receives = true;
    if (take_send(step, queue_of(SENDS, TO_PROCESS, message, step->process)) ||
        take_send(step, queue_of(SENDS, TO_NODE, message, node)))
        return;
    step_process(step)->has_unpaired_receive = true;
    queue_push(analysis, queue_of(RECEIVES, TO_PROCESS, message, step->process), step->id);
    queue_push(analysis, queue_of(RECEIVES, TO_NODE, message, node), step->id);
}

/* Another node's clock proves nothing. On one node, a receive's time is never before its send's. */
static bool could_follow(const Step *step, Id received, bool *certain)
{
    const Analysis *analysis = step->analysis;
    const Event *send = step->event, *receive = event_at(analysis, received);
    if (receive->partner ||
        (!send->peer && !could_reach(analysis, *addressed_name(step->event), receive->who)))
        return false;
    if (vm_of(analysis, send->who) != vm_of(analysis, receive->who)) {
        *certain = analysis->hasher.met_reference;
        return !receive->timeout;
    }
    if (process_id_of(analysis, receive->who) == step->process)
        return false;
    *certain =
        send->clock == receive->clock && send->clock != CLOCK_NONE && send->clock != CLOCK_CPU;
    if (*certain)
        return receive->ns >= send->ns;
    return !receive->timeout && step->id - received <= MOST_REORDERING;
}

/* True if the send needs no other receive. */
static bool take_receive(Step *step, Queue queue)
{
    Analysis *analysis = step->analysis;
    Id last;
    /* A receive waits in two queues, and may have been taken from the other. */
    while ((last = queue_newest(analysis, queue)) &&
           event_at(analysis, queue_after(analysis, queue, last))->partner)
        queue_remove_after(analysis, queue, last, last);
    if (!last)
        return false;

    bool certain = false;
    Id oldest = queue_after(analysis, queue, last);
    Id id = could_follow(step, oldest, &certain) ? oldest
            : could_follow(step, last, &certain) ? last
                                                 : 0;
    if (!id)
        return false;
    bool local = vm_of(analysis, step->event->who) == vm_of(analysis, event_at(analysis, id)->who);
    if (!certain)
        add_guess(step->event, GUESS_RECEIVED_FIRST);
    if (local && !certain && queue.link == TO_NODE)
        return false;
    pair(analysis, step->id, id);
    /* Without times, a later receive has the better claim. */
    step->event->provisional = local && !certain;
    return !step->event->provisional;
}

/* Finds the process behind a name, or else returns the hash of the node that the send went to. */
static uint64_t resolve(Step *step)
{
    Analysis *analysis = step->analysis;
    EtfTerm name = step->parsed->to, parts[2];
    EtfToken token;
    Id node = naming_at(analysis, step->event->who)->node;
    uint64_t node_hash = node_at(analysis, node)->name_hash;
    if (etf_match(name, ETF_REF, &token))
        return etf_hash_atom(token.id.node);
    if (etf_tuple(name, parts, 2) && etf_match(parts[1], ETF_ATOM, &token)) {
        name = parts[0];
        node_hash = etf_hash_atom(token.atom);
        node = nodes_latest_named(analysis, node_hash);
    }
    if (!etf_match(name, ETF_ATOM, &token))
        return 0;
    step->event->peer = names_owner(analysis, node_at(analysis, node)->vm, token.atom);
    if (!step->event->peer) {
        TEXT_ON_STACK(text, KEPT_TEXT_SIZE);
        trace_add_party(&text, name);
        *addressed_name(step->event) = g_str_hash(text_string(&text));
    }
    return node_hash;
}

/* A send to a process has a spare link too. In a row, it leads to the row's first send,
 * and from that to the newest. */
static Id *row_link(const Analysis *analysis, Id send)
{
    return &event_at(analysis, send)->next[TO_NODE];
}

static Id first_in_row(const Analysis *analysis, Id send)
{
    return MIN(send, *row_link(analysis, send));
}

static void extend_early_row(Step *step, Id before)
{
    Analysis *analysis = step->analysis;
    const Process *receiver = process_of(analysis, step->event->peer);
    step->event->in_early_row = before ? event_at(analysis, before)->in_early_row
                                       : !receiver->has_acted && !receiver->spawned;
    if (!step->event->in_early_row)
        return;
    Id first = before ? first_in_row(analysis, before) : step->id;
    *row_link(analysis, step->id) = first;
    *row_link(analysis, first) = step->id;
}

bool messages_could_be_shifted(const Analysis *analysis, const Event *send)
{
    if (!send->in_early_row)
        return false;
    Id first = first_in_row(analysis, (Id)(send - event_at(analysis, 0)));
    return !event_at(analysis, *row_link(analysis, first))->partner;
}

static void wait_for_receive(Step *step, Queue queue)
{
    Analysis *analysis = step->analysis;
    Id last = queue_newest(analysis, queue);
    /* Sends from before a gap may have been received in it, so this one does not queue behind them.
     */
    if (last && last < analysis->last_gap) {
        table_set(&analysis->queues[queue.lasting], queue.key, 0);
        add_guess(step->event, GUESS_ACROSS_GAP);
    }
    last = queue_push(analysis, queue, step->id);
    const Event *before = event_at(analysis, last);
    if (queue.link == TO_PROCESS)
        extend_early_row(step, last);
    /* Only one sender's messages are sure to arrive in order. */
    step->event->contested =
        before->who && (before->contested || process_id_of(analysis, before->who) != step->process);
}

static void track_send(Step *step, uint64_t message)
{
    Event *send = step->event;
    uint64_t node = send->peer ? 0 : resolve(step);
    Reach reach = send->peer ? TO_PROCESS : TO_NODE;
    uint64_t destination = send->peer ? process_id_of(step->analysis, send->peer) : node;
    step_process(step)->sends = true;
    bool could_be_waiting =
        !send->peer || process_of(step->analysis, send->peer)->has_unpaired_receive;
    if (send->kind == EVENT_SEND &&
        !(could_be_waiting && take_receive(step, queue_of(RECEIVES, reach, message, destination))))
        wait_for_receive(step, queue_of(SENDS, reach, message, destination));
}

void messages_track(Step *step)
{
    Analysis *analysis = step->analysis;
    analysis->hasher.met_reference = false;
    uint64_t message = etf_hash(&analysis->hasher, step->parsed->roles[ROLE_MESSAGE]);
    step->event->timeout = step->message->kind == MESSAGE_TIMEOUT;
    if (step->parsed->kind == EVENT_RECEIVE)
        track_receive(step, message);
    else
        track_send(step, message);
    messages_note_stream(analysis, step->event);
}

/* Both halves have the same label, serial and sender. */
void messages_track_sequence(Step *step)
{
    Analysis *analysis = step->analysis;
    const EtfTerm *roles = step->parsed->roles;
    bool sending = step->parsed->kind == EVENT_SEQ_SEND;
    uint64_t token = etf_mix(etf_hash(&analysis->hasher, roles[ROLE_LABEL]),
                             etf_hash(&analysis->hasher, roles[ROLE_SERIAL]));
    token = etf_mix(token, etf_hash(&analysis->hasher, roles[ROLE_FROM]));
    Queue others = queue_of(SEQUENCE, TO_PROCESS, token, !sending);
    Id last = queue_newest(analysis, others);
    if (last) {
        Id other = queue_remove_after(analysis, others, last, last),
           sent = sending ? step->id : other;
        if (!event_at(analysis, sent)->peer)
            event_at(analysis, sent)->peer = event_at(analysis, sending ? other : step->id)->who;
        pair(analysis, sent, sending ? other : step->id);
    } else {
        queue_push(analysis, queue_of(SEQUENCE, TO_PROCESS, token, sending), step->id);
    }
    messages_note_stream(analysis, step->event);
}

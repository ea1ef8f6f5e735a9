/* A message of an unknown protocol may be a request, a subscription or neither. If it holds a
 * fresh reference it is remembered as an offer, and becomes a request when a message brings that
 * reference back. So an offer is never unanswered. A second message with the reference shows a
 * stream, and the request is withdrawn.
 *
 * A port command is alike: it becomes a request when the port, being a socket, replies.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/requests/request_state.h"
#include "etf/term.h"

/* A tag and a return address stand near the start of a message, and not deep in its data. */
#define MOST_TOKENS_SEARCHED 64
#define MOST_REFERENCES 4

typedef struct {
    EventId sent, received;
    EventId timeout; /* the caller's, if that was the next thing to happen to it */
    NamingId caller;
    RequestId request; /* once it has a reply */
    bool has_return_address;
    bool is_spent; /* the reference is no longer fresh */
    const char *tag;
} Offer;

ROW_ACCESSORS(RequestTracker, offers, OfferId, Offer, offer_at, edit_offer);

/* What a message holds. */
typedef struct {
    uint64_t references[MOST_REFERENCES];
    size_t reference_count;
    EtfTerm pids[MOST_REFERENCES];
    size_t pid_count;
} Identifiers;

static Identifiers find_identifiers(RequestTracker *tracker, EtfTerm message)
{
    Identifiers found = { 0 };
    EtfReader reader = etf_reader(message);
    EtfToken token;
    for (int i = 0; i < MOST_TOKENS_SEARCHED && etf_next(&reader, &token); i++) {
        EtfTerm term = { token.start, token.end };
        if (token.kind == ETF_REF && found.reference_count < MOST_REFERENCES)
            found.references[found.reference_count++] =
                nodes_hash_term(tracker->basics->nodes, term, NULL);
        else if (token.kind == ETF_PID && found.pid_count < MOST_REFERENCES)
            found.pids[found.pid_count++] = term;
    }
    return found;
}

static bool holds_pid(RequestTracker *tracker, const Identifiers *found, ProcessId process)
{
    for (size_t i = 0; i < found->pid_count; i++) {
        if (process_with_pid(tracker->basics, found->pids[i]) == process)
            return true;
    }
    return false;
}

/* A protocol may put a tag before the request, as {Ref, {pop, ReplyTo}} does. */
static const char *spell_tag(RequestTracker *tracker, EtfTerm body)
{
    EtfTerm parts[3];
    const char *tag = request_spell_tag(tracker, body);
    size_t count = tag ? 0 : etf_tuple_elements(body, parts, G_N_ELEMENTS(parts));
    return count > 0 ? request_spell_tag(tracker, parts[count - 1]) : tag;
}

static OfferId add_offer(RequestTracker *tracker, const Event *event, const Identifiers *found)
{
    bool sending = event->seen->action == ACTION_SEND;
    NamingId caller = sending ? event->who : messages_other_party(tracker->messages, event->id);
    /* Where only the server is traced, the caller is the process that the message names. */
    if (!caller && found->pid_count > 0)
        caller = processes_identify(tracker->basics->processes, found->pids[0]);
    ProcessId recipient =
        process_named(tracker->basics, messages_recipient(tracker->messages, event->id));

    OfferId id = rows_new_id(&tracker->offers);
    *edit_offer(tracker, id) = (Offer){
        .sent = sending ? event->id : NO_EVENT,
        .received = sending ? NO_EVENT : event->id,
        .caller = caller,
        .has_return_address = holds_pid(tracker, found, process_named(tracker->basics, caller)),
        .is_spent = !caller || process_named(tracker->basics, caller) == recipient,
        .tag = spell_tag(tracker, event->seen->content.parts->body),
    };
    if (sending)
        edit_participant(tracker, event->process)->latest_offer = id;
    return id;
}

static RequestId accept_offer(RequestTracker *tracker, const Offer *offer)
{
    NamingId server =
        messages_recipient(tracker->messages, earlier_event(offer->sent, offer->received));
    return request_add(tracker, (Request){ .sent = offer->sent,
                                           .received = offer->received,
                                           .timeout = offer->timeout,
                                           .caller = offer->caller,
                                           .server = server,
                                           .handler = server,
                                           .protocol = PROTOCOL_UNKNOWN,
                                           .lacks_return_address = !offer->has_return_address,
                                           .tag = offer->tag });
}

static void bring_back(RequestTracker *tracker, const Event *event, Offer *offer)
{
    if (!offer->request)
        offer->request = accept_offer(tracker, offer);
    if (request_has_reply_record(tracker, event, offer->request))
        edit_request(tracker, offer->request)->is_withdrawn = offer->is_spent = true;
    else
        request_note_reply(tracker, event, offer->request);
}

/* True if the message brings the reference back. Any other may be the offer's second record. */
static bool follow_reference(RequestTracker *tracker, const Event *event, OfferId id)
{
    Offer *offer = edit_offer(tracker, id);
    ProcessId caller = process_named(tracker->basics, offer->caller);
    bool sending = event->seen->action == ACTION_SEND;
    if (offer->is_spent || membership_of(tracker, event->id)->request)
        return false;
    if (process_named(tracker->basics, messages_recipient(tracker->messages, event->id)) ==
        caller) {
        bring_back(tracker, event, offer);
        return true;
    }
    if (sending && event->process == caller && offer->sent) {
        /* It names something lasting, such as a table or a channel. */
        offer->is_spent = !offer->request;
    } else if (!offer->request && (sending ? event->process == caller : !offer->received)) {
        *(sending ? &offer->sent : &offer->received) = event->id;
    }
    return false;
}

/* A table that changes hands and a result such as {Tag, {ok, Handle}} ask for nothing. The
 * references in them name something lasting, which comes back whenever it is used. */
static bool hands_over(const Event *event)
{
    static const char *const transfer[] = { "ETS-TRANSFER", NULL }, *const ok[] = { "ok", NULL };
    const TraceMessage *message = event->seen->content.parts;
    return etf_leads_with_one_of(event->seen->content.term, transfer) ||
           (message->kind == MESSAGE_REPLY && etf_leads_with_one_of(message->body, ok));
}

static void track_references(RequestTracker *tracker, const Event *event)
{
    Identifiers found = find_identifiers(tracker, event->seen->content.term);
    bool is_reply = false, is_handover = found.reference_count > 0 && hands_over(event);
    EtfTerm tag = event->seen->content.parts->monitor;
    uint64_t key_of_tag =
        is_handover && tag.start ? nodes_hash_term(tracker->basics->nodes, tag, NULL) : 0;
    for (size_t i = 0; i < found.reference_count; i++) {
        OfferId known = table_get(&tracker->offers_by_reference, found.references[i]);
        if (known && (!is_handover || found.references[i] == key_of_tag))
            is_reply |= follow_reference(tracker, event, known);
    }
    /* Each fresh reference has an offer of its own, since only one of them may be the tag. */
    for (size_t i = 0; i < found.reference_count && (is_handover || !is_reply); i++) {
        uint64_t key = found.references[i];
        if (table_get(&tracker->offers_by_reference, key) || table_get(&tracker->by_tag, key))
            continue;
        OfferId fresh = add_offer(tracker, event, &found);
        edit_offer(tracker, fresh)->is_spent |= is_handover;
        table_set(&tracker->offers_by_reference, key, fresh);
    }
}

/* The offers of one message have consecutive ids. */
static void time_out_offers(RequestTracker *tracker, OfferId latest, EventId timeout)
{
    EventId sent = offer_at(tracker, latest)->sent;
    for (OfferId id = latest; offer_at(tracker, id)->sent == sent; id--) {
        Offer *offer = edit_offer(tracker, id);
        offer->timeout = timeout;
        if (offer->request && !request_at(tracker, offer->request)->reply_received)
            edit_request(tracker, offer->request)->timeout = timeout;
    }
}

static void follow_caller(RequestTracker *tracker, const Event *event)
{
    OfferId latest = participant_at(tracker, event->process)->latest_offer;
    if (!latest)
        return;
    if (messages_is_timeout(tracker->messages, event->id))
        time_out_offers(tracker, latest, event->id);
    edit_participant(tracker, event->process)->latest_offer = NO_OFFER;
}

static EventId take_oldest(Queues *queues, uint64_t key)
{
    QueueWalk walk = queue_walk(queues, key);
    return walk.at ? queue_take(&walk) : NO_EVENT;
}

/* A socket answers the commands of one process in order. */
static void track_socket_reply(RequestTracker *tracker, const Event *event)
{
    NamingId socket =
        processes_identify(tracker->basics->processes, event->seen->content.parts->sender);
    NamingId caller = messages_recipient(tracker->messages, event->id);
    uint64_t key =
        key_of_pair(process_named(tracker->basics, caller), process_named(tracker->basics, socket));
    bool receiving = event->seen->action == ACTION_RECEIVE;
    EventId command = receiving ? take_oldest(&tracker->commands_answered, key) : NO_EVENT;
    RequestId id = membership_of(tracker, command)->request;
    if (!command) {
        command = take_oldest(&tracker->commands, key);
        if (!command || losses_since(tracker->basics->losses, command, socket)) {
            queue_abandon(&tracker->commands, key);
            return;
        }
        id = request_add(tracker, (Request){ .received = command,
                                             .caller = caller,
                                             .server = socket,
                                             .handler = socket,
                                             .protocol = PROTOCOL_SOCKET,
                                             .tag = "command" });
    }
    request_note_reply(tracker, event, id);
    if (!receiving)
        queue_push(&tracker->commands_answered, key, command);
}

static void track_port_command(RequestTracker *tracker, const Event *event)
{
    ProcessId caller =
        process_named(tracker->basics, messages_other_party(tracker->messages, event->id));
    if (event->seen->action == ACTION_RECEIVE && etf_is(event->seen->who, ETF_PORT))
        queue_push(&tracker->commands, key_of_pair(caller, event->process), event->id);
}

void request_offers_track(RequestTracker *tracker, const Event *event)
{
    const TraceMessage *message = event->seen->content.parts;
    if (!message)
        return;
    follow_caller(tracker, event);
    if (membership_of(tracker, event->id)->request)
        return;
    if (message->kind == MESSAGE_PORT_COMMAND)
        track_port_command(tracker, event);
    else if (message->kind == MESSAGE_SOCKET_REPLY)
        track_socket_reply(tracker, event);
    else if (message->kind < MESSAGE_DOWN || message->kind == MESSAGE_STREAM_TIMEOUT)
        track_references(tracker, event);
}

/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/clocks/clock_sample.h"

#include "analysis/identity/nodes.h"
#include "etf/term.h"

/* With its table, this many take about 8 MB. */
#define MOST_MESSAGES 100000

typedef struct {
    int64_t ns;
    NodeId node;
    uint8_t clock; /* a TraceClock */
    uint8_t count; /* 2 stands for any more than one */
} SampledEnd;

typedef struct {
    uint64_t key; /* of its content and the node that it went to */
    SampledEnd send, receive;
} Message;

struct ClockSample {
    NodeTracker *nodes;
    GArray *messages;
    Table by_key;         /* the index plus one */
    uint64_t highest_key; /* that is kept */
    Clocks clocks;
};

ClockSample *clock_sample_new(void)
{
    ClockSample *sample = g_new(ClockSample, 1);
    *sample = (ClockSample){ nodes_new(), g_array_new(false, false, sizeof(Message)),
                             .highest_key = UINT64_MAX };
    return sample;
}

void clock_sample_free(ClockSample *sample)
{
    nodes_free(sample->nodes);
    g_array_unref(sample->messages);
    table_clear(&sample->by_key);
    clocks_clear(&sample->clocks);
    g_free(sample);
}

static void keep_half(ClockSample *sample)
{
    guint kept = 0;
    sample->highest_key /= 2;
    table_clear(&sample->by_key);
    for (guint i = 0; i < sample->messages->len; i++) {
        Message message = g_array_index(sample->messages, Message, i);
        if (message.key > sample->highest_key)
            continue;
        g_array_index(sample->messages, Message, kept++) = message;
        table_set(&sample->by_key, message.key, kept);
    }
    g_array_set_size(sample->messages, kept);
}

/* The node of a pid, a port, an alias or {Name, Node}. A bare name is on the sender's. */
static EtfAtom node_of_address(EtfTerm address, EtfAtom own)
{
    EtfTerm name_and_node[2];
    EtfToken token;
    if (etf_tuple(address, name_and_node, 2) && etf_match(name_and_node[1], ETF_ATOM, &token))
        return token.atom;
    bool is_identifier = etf_peek(address, &token) &&
                         (token.kind == ETF_PID || token.kind == ETF_PORT || token.kind == ETF_REF);
    return is_identifier ? token.id.node : own;
}

void clock_sample_add(ClockSample *sample, const TraceEvent *event)
{
    bool is_send = event->kind == EVENT_SEND, has_reference;
    EtfToken who;
    if ((!is_send && event->kind != EVENT_RECEIVE) || !event->elements[ELEMENT_MESSAGE].start ||
        !etf_peek(event->elements[ELEMENT_WHO], &who) ||
        (who.kind != ETF_PID && who.kind != ETF_PORT))
        return;
    uint64_t content =
        nodes_hash_term(sample->nodes, event->elements[ELEMENT_MESSAGE], &has_reference);
    EtfAtom destination = is_send ? node_of_address(event->to, who.id.node) : who.id.node;
    uint64_t key = etf_mix(content, etf_hash_atom(destination));
    if (!has_reference || key > sample->highest_key)
        return;

    uint32_t number = table_get(&sample->by_key, key);
    if (!number) {
        g_array_append_val(sample->messages, ((Message){ .key = key }));
        table_set(&sample->by_key, key, number = sample->messages->len);
    }
    Message *message = &g_array_index(sample->messages, Message, number - 1);
    SampledEnd *end = is_send ? &message->send : &message->receive;
    *end = (SampledEnd){ event->time.ns, nodes_identify(sample->nodes, &who.id),
                         (uint8_t)event->time.clock, end->count == 0 ? 1 : 2 };
    if (sample->messages->len >= MOST_MESSAGES)
        keep_half(sample);
}

static ClockReading reading_of(const ClockSample *sample, const SampledEnd *end)
{
    return (ClockReading){ .node = nodes_name(sample->nodes, end->node), .ns = end->ns };
}

const Clocks *clock_sample_conclude(ClockSample *sample)
{
    for (guint i = 0; i < sample->messages->len; i++) {
        const Message *message = &g_array_index(sample->messages, Message, i);
        if (message->send.count == 1 && message->receive.count == 1 &&
            message->send.clock == message->receive.clock)
            clocks_note(&sample->clocks, message->send.clock, reading_of(sample, &message->send),
                        reading_of(sample, &message->receive));
    }
    return &sample->clocks;
}

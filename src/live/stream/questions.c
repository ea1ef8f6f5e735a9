/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "live/stream/questions.h"

#include "analysis/storage/table.h"
#include "etf/term.h"
#include "etf/writer.h"
#include "event/protocol.h"
#include "live/stream/terms.h"

/* Most short-lived processes have exited within so long, and the node need not look for them. */
#define INTERVAL_US 20000

/* A question has at most so many of each. A party that finds no room comes with its next event. */
#define MOST_PARTIES 10000
#define MOST_RECEIVERS 200

/* One message in so many makes its receiver's mailbox worth a look. */
#define SAMPLING 8

/* When more parties than this are known, all are forgotten. The agent knows the living itself. */
#define MOST_KNOWN 2000000

/* What is known of a party. */
enum {
    MET = 1,
    EXITED,
};

/* Encoded terms, one after another. */
typedef struct {
    GByteArray *terms;
    Table keys;
} TermSet;

struct Questions {
    bool wants_parties, wants_receivers;
    Table known;
    TermSet parties, receivers, sockets;
    int64_t due_us;
};

Questions *questions_new(bool wants_parties, bool wants_receivers)
{
    Questions *questions = g_new(Questions, 1);
    *questions =
        (Questions){ wants_parties, wants_receivers, .parties.terms = g_byte_array_new(),
                     .receivers.terms = g_byte_array_new(), .sockets.terms = g_byte_array_new() };
    return questions;
}

void questions_free(Questions *questions)
{
    TermSet *sets[] = { &questions->parties, &questions->receivers, &questions->sockets };
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++) {
        g_byte_array_unref(sets[i]->terms);
        table_clear(&sets[i]->keys);
    }
    table_clear(&questions->known);
    g_free(questions);
}

static bool add(TermSet *set, EtfTerm term, size_t most)
{
    if (set->keys.used >= most)
        return false;
    if (!table_set(&set->keys, term_key(term), true))
        etf_write_term(set->terms, etf_alone(term));
    return true;
}

/* A message can be sent to a name, which only the node can look up. */
static bool is_name(EtfTerm term)
{
    EtfTerm pair[2];
    return etf_is(term, ETF_ATOM) ||
           (etf_tuple(term, pair, 2) && etf_is(pair[0], ETF_ATOM) && etf_is(pair[1], ETF_ATOM));
}

static void meet(Questions *questions, EtfTerm party, EtfTerm who)
{
    if (is_name(party)) {
        add(&questions->parties, party, MOST_PARTIES);
    } else if (term_is_local(party, who)) {
        uint64_t key = term_key(party);
        if (!table_get(&questions->known, key) && add(&questions->parties, party, MOST_PARTIES))
            table_set(&questions->known, key, MET);
    }
}

static EtfTerm other_party(const TraceEvent *event)
{
    EtfTerm who = event->elements[ELEMENT_WHO];
    EtfTerm other = event->from.start == who.start ? event->to : event->from;
    if (other.start || event->kind != EVENT_RECEIVE)
        return other;
    TraceMessage message;
    trace_message_parse(&message, event->elements[ELEMENT_MESSAGE]);
    return message.kind == MESSAGE_CALL ? message.process : other;
}

static void see_parties(Questions *questions, const TraceEvent *event)
{
    EtfTerm who = event->elements[ELEMENT_WHO];
    if (questions->known.used > MOST_KNOWN)
        table_clear(&questions->known);
    if (event->kind == EVENT_EXIT || event->kind == EVENT_PROCESS) {
        table_set(&questions->known, term_key(who), event->kind == EVENT_EXIT ? EXITED : MET);
    } else if (trace_is_stamped(event->term)) {
        meet(questions, who, who);
        meet(questions, other_party(event), who);
    }
}

void questions_see(Questions *questions, const TraceEvent *event)
{
    if (questions->wants_parties)
        see_parties(questions, event);
    /* The time's last digits pick the sample, as good as at random. */
    if (questions->wants_receivers && trace_is_message(event->kind) &&
        event->time.ns / 1000 % SAMPLING == 0 &&
        (is_name(event->to) || term_is_local(event->to, event->elements[ELEMENT_WHO])))
        add(&questions->receivers, event->to, MOST_RECEIVERS);
}

void questions_add_socket(Questions *questions, EtfTerm core)
{
    add(&questions->sockets, core, SIZE_MAX);
}

/* Appends the set as a list, without those that have exited, and empties it. */
static void move_list(GByteArray *out, TermSet *set, const Table *known)
{
    for (EtfTerm rest = term_in(set->terms), term; rest.start != rest.end; rest.start = term.end) {
        term = etf_alone(rest);
        if (table_get(known, term_key(term)) != EXITED) {
            etf_write_list(out, 1); /* A list's tail may be a list again. */
            etf_write_term(out, term);
        }
    }
    etf_write_u8(out, TAG_NIL_EXT);
    g_byte_array_set_size(set->terms, 0);
    table_clear(&set->keys);
}

GByteArray *questions_take(Questions *questions, int64_t now_us, bool is_last)
{
    bool has_processes = questions->parties.terms->len > 0 || questions->receivers.terms->len > 0;
    if (questions->sockets.terms->len == 0 &&
        !(has_processes && (is_last || now_us >= questions->due_us)))
        return NULL;
    questions->due_us = now_us + INTERVAL_US;
    GByteArray *out = g_byte_array_new();
    etf_write_u8(out, ETF_VERSION);
    etf_write_tuple(out, 3);
    move_list(out, &questions->parties, &questions->known);
    move_list(out, &questions->receivers, &questions->known);
    move_list(out, &questions->sockets, &questions->known);
    return out;
}

/* All that was sent to one process and all that it received, and the pairing of the two.
 * review.c fills an inbox, and takes the result from its arrivals.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/guess.h"
#include "analysis/messages/clocks.h"

typedef struct Letter Letter;
typedef struct Arrival Arrival;

/* The messages of one inbox that are equal. */
typedef struct {
    Letter *first_letter;
    Arrival *first_arrival;
    uint32_t letters, arrivals; /* how many of each */
    bool has_reference;
    bool has_several_senders;
    bool has_remote_sender;
    bool has_unknown_clock;   /* some sender's clock has no bounds */
    bool has_unknown_address; /* some send went to a name or an alias that is not explained */
    Letter *cursor;           /* for whoever is walking through the letters */
} Batch;

/* A send. */
struct Letter {
    EventId event;
    ProcessId sender;
    SystemId system;
    const char *node;
    Batch *batch;
    Letter *next_equal;
    Arrival *arrival; /* its partner */

    /* On the sender's clock. The message was put on its way between these two. */
    int64_t stamp;
    int64_t done; /* the sender's next event, or UNBOUNDED */

    /* The stamp on the receiver's clock, which for another node is known only within bounds. */
    int64_t earliest, likely, latest;

    bool is_remote;
    bool has_unknown_address;
    bool has_whole_history; /* no equal message between these two can be outside the trace */
    bool arrived_unseen;    /* before the receiver was traced */
};

/* A receive. */
struct Arrival {
    EventId event;
    Guesses guesses;
    int64_t stamp;
    Batch *batch;
    Arrival *next_equal;
    Letter *letter; /* its partner */
};

typedef struct {
    Letter *letters;
    Arrival *arrivals; /* in the order of the mailbox */
    Batch *batches;
    uint32_t letter_count, arrival_count, batch_count;
    const char *node;
    TraceClock clock;     /* CLOCK_NONE unless one clock that gives an order stamped everything */
    int64_t traced_since; /* the receiver's first event, or -UNBOUNDED if its birth is traced */
} Inbox;

static inline bool batch_is_single(const Batch *batch)
{
    return batch->letters == 1 && batch->arrivals == 1;
}

/* The doubt to have when any letter of the batch could be the right one. */
static inline Guesses batch_doubt(const Batch *batch)
{
    return guess_bit(batch->has_several_senders ? GUESS_EQUAL_MESSAGES : GUESS_WHICH_SEND);
}

/* Sorts the letters by `likely`, and fills in the batches and the links between equal messages. */
void inbox_arrange(Inbox *inbox);

/* Pairs an arranged inbox that has a clock. */
void inbox_pair(Inbox *inbox);

/* Whether it would take the offset of another node's clock to pair this batch with certainty. */
bool batch_needs_clock(const Batch *batch);

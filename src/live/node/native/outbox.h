/* Holds the encoded events until the courier fetches them, and decides which to keep when there is
 * too little room or time. Any thread may call these functions.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <erl_nif.h>
#include <stdbool.h>
#include <stdint.h>

/* How much an event matters. erltrace_agent_budget.erl has the same numbers as its levels. */
typedef enum {
    RANK_COMMON, /* messages, calls, collections and turns on a scheduler */
    RANK_LIFE,   /* births, links, names and ordinary exits */
    RANK_RARE,   /* other exits, log events and alarms */
} Rank;

/* The courier need not be woken for less than this many bytes, and takes about so many at once. */
#define OUTBOX_BATCH ((size_t)128 << 10)

/* The bytes that a record must leave free at its end, for the outbox to write the time there. */
#define OUTBOX_TIME_SIZE 17

/* False if memory is lacking, and nothing is then left to close. */
bool outbox_open(size_t capacity);
void outbox_close(void);

/* Whether events of this rank are recorded just now. */
bool outbox_wants(Rank rank);

typedef enum {
    OUTBOX_LEFT_OUT,
    OUTBOX_KEPT,
    OUTBOX_WAKE_COURIER, /* the record was kept, and the caller must see that it is fetched soon */
} OutboxAnswer;

/* Takes the record of an event at the monotonic time `at_ns`, which has cost the node so much. */
OutboxAnswer outbox_put(Rank rank, uint8_t *record, size_t size, int64_t at_ns, int64_t cost_ns);

/* Counts the cost of an event that needs no record. */
void outbox_charge(int64_t cost_ns);

/* A number that changes whenever events have been lost, or a pause ends. */
unsigned outbox_gaps(void);

/* Counts an event that could not be encoded. */
void outbox_lose(void);

/* Returns {Records, Level, CostNs, BytesLeft}. The records are whole, and take about `wanted`
 * bytes. The cost is that of all events since the last call. */
ERL_NIF_TERM outbox_fetch(ErlNifEnv *env, size_t wanted);

/* From now on, events below this rank are left out. Common ones are also left out once the cost or
 * the bytes that have not been fetched pass these limits, and until the level is set again. */
void outbox_set_level(Rank level);
void outbox_allow(int64_t cost_ns, int64_t size);

/* The reasons why a link could be wrong.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    GUESS_BY_CONTENT,
    GUESS_EQUAL_MESSAGES,
    GUESS_ACROSS_GAP,
    GUESS_RECEIVED_FIRST,
    GUESS_REPLIER,
    GUESS_TIMEOUT,
    GUESS_PAUSE,
    GUESS_REPLY_AFTER_DEATH,
    GUESS_NO_RETURN_ADDRESS,
    GUESS_UNTAGGED_REPLY,
    GUESS_RETURN_TO,
    GUESS_STILL_OPEN,
    GUESS_SERVED,
    GUESS_TRAPPED_EXIT,
    GUESS_MAILBOX,
    GUESS_EXIT_ORDER,
    GUESS_UNTRACED_ARRIVAL,
    GUESS_CAUGHT,
    GUESS_PARENT,
    GUESS_STACK,
    GUESS_SCHEDULER,
    GUESS_WHICH_SEND,
    GUESS_CLOCKS,
    GUESS_UNREVIEWED,
    GUESS_MATCHED_SENDER,
    GUESS_TAKEN,
    GUESS_COMMON_REASON,
    GUESS_EARLIER_TIE,
    GUESS_UNSEEN_REPLY,
    GUESS_FORWARDED,
    GUESS_MONITORED,
    GUESS_COUNT,
} Guess;

/* A set, with a bit for each Guess. */
typedef uint32_t Guesses;

static_assert(GUESS_COUNT <= 32, "Guesses must have a bit for each Guess");

static inline Guesses guess_bit(Guess guess)
{
    return (Guesses)1 << guess;
}

static inline bool has_guess(Guesses guesses, Guess guess)
{
    return (guesses & guess_bit(guess)) != 0;
}

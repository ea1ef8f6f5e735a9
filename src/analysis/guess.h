/* The reasons why a finding could be wrong. report/guesses.c has the words for each.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <assert.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    /* These are about the pairing of a send with a receive. */
    GUESS_BY_CONTENT,
    GUESS_EQUAL_MESSAGES,
    GUESS_ACROSS_GAP,
    GUESS_RECEIVED_FIRST,
    GUESS_UNTRACED_ARRIVAL,
    GUESS_WHICH_SEND,
    GUESS_CLOCKS,

    /* These are about the cause of an event. */
    GUESS_INFERRED,
    GUESS_WHICH_MESSAGE,
    GUESS_CAUSE_IN_GAP,
    GUESS_NO_RECEIVES,
    GUESS_OUTSIDE_EXIT,
    GUESS_TIMER,
    GUESS_RESUMED,

    /* No guess from here on is kept for each event, so none needs room in PackedGuesses. */
    GUESS_FIRST_UNPACKED,
    GUESS_REPLIER = GUESS_FIRST_UNPACKED,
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
    GUESS_CAUGHT,
    GUESS_PARENT,
    GUESS_STACK,
    GUESS_SCHEDULER,
    GUESS_UNREVIEWED,
    GUESS_UNTRACED_RIVAL,
    GUESS_MATCHED_SENDER,
    GUESS_TAKEN,
    GUESS_COMMON_REASON,
    GUESS_EARLIER_TIE,
    GUESS_STOPPED_AFTER,
    GUESS_RESTART_PERIOD,
    GUESS_UNSEEN_REPLY,
    GUESS_SLEEP,
    GUESS_FORWARDED,
    GUESS_MONITORED,
    GUESS_RAN_UNSEEN,
    GUESS_TIME,
    GUESS_BEHIND,
    GUESS_CYCLE_WAITING,
    GUESS_CYCLE_REPLY,
    GUESS_CYCLE_SERVER,
    GUESS_SUPERVISOR,
    GUESS_NO_LIMIT_REPORT,
    GUESS_CUT_AWAY,
    GUESS_KILL_IN_PAUSE,
    GUESS_TABLE_END,
    GUESS_COUNT,
} Guess;

/* A set, with a bit for each Guess. */
typedef uint64_t Guesses;

/* A set in less room, for the trackers that keep one for every event. */
typedef uint16_t PackedGuesses;

static_assert(GUESS_COUNT <= 64, "Guesses must have a bit for each Guess");
static_assert(GUESS_FIRST_UNPACKED <= 16, "PackedGuesses must have a bit for each that it keeps");

static inline Guesses guess_bit(Guess guess)
{
    return (Guesses)1 << guess;
}

static inline PackedGuesses guesses_pack(Guesses guesses)
{
    assert(guesses < guess_bit(GUESS_FIRST_UNPACKED));
    return (PackedGuesses)guesses;
}

static inline bool has_guess(Guesses guesses, Guess guess)
{
    return (guesses & guess_bit(guess)) != 0;
}

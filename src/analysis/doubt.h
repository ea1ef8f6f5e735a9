/* The reasons why a cause, a wait or a part of a request's time could be wrong. They are kept apart
 * from the guesses, since in a plain trace nearly every frame has one.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include <stdint.h>

typedef enum {
    /* About a cause. */
    DOUBT_INFERRED,
    DOUBT_WHICH_MESSAGE,
    DOUBT_GAP,
    DOUBT_NO_RECEIVES,
    DOUBT_OUTSIDE_EXIT,
    /* About a request. */
    DOUBT_TIME,
    DOUBT_BEHIND,
    DOUBT_WAITING,
    DOUBT_UNSEEN_REPLY,
    DOUBT_MONITORED,
    /* About an exit. */
    DOUBT_SUPERVISOR,
    DOUBT_COUNT,
} Doubt;

/* A set, with a bit for each Doubt. */
typedef uint16_t Doubts;

static inline Doubts doubt_bit(Doubt doubt)
{
    return (Doubts)(1U << doubt);
}

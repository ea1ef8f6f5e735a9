/* What messages.c notes about each send and receive as it reads on. The review reads it too.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "analysis/guess.h"
#include "analysis/ids.h"
#include "analysis/messages/early_sends.h"
#include "analysis/storage/rows.h"
#include "analysis/storage/texts.h"
#include "event/protocol.h"

/* One end of a message. There is one for nearly every event, so it is packed. */
typedef struct {
    EventId partner;       /* the other end */
    NamingId named_party;  /* the other party, if this end shows it without its partner */
    PackedGuesses guesses; /* both ends of a pair have the same */
    uint8_t kind : 5;      /* a TraceMessageKind */
    bool has_content : 1;  /* dbg saw it, and if it is a send, its recipient was alive */
    bool has_reference : 1;
    bool is_unique : 1;             /* see MessageHint */
    bool party_is_guess : 1;        /* of `named_party`: see MessageHint */
    bool party_is_match_result : 1; /* `named_party` is a pid that a match specification added */
    bool has_recorded_sender : 1;   /* it is `named_party`, or with NO_NAMING a timer */
    bool had_named_rival : 1;       /* an equal send to an unknown name could be this receive's */

    /* When this send joined its queue, equal sends of more than one sender were in it. */
    bool is_contested : 1;

    /* This send's partner was recorded before it, with no times to prove their order. The send
     * goes on waiting, since a later receive would have the better claim. */
    bool is_provisional : 1;
} End;

static_assert(MESSAGE_KIND_COUNT <= 32, "an End must have room for every kind");

/* Where a send to an unknown name went. */
typedef struct {
    uint32_t name; /* its hash_of_name; 0 for any other send */
    uint32_t node; /* the low half of the hash of the node's name */
} Address;

static inline uint32_t hash_of_name(const char *name)
{
    return (uint32_t)hash_of_text(name);
}

/* A zeroed MessageEnds is empty. */
typedef struct {
    Rows ends;
    Rows contents; /* the hash of each message */
    Rows addresses;
    EarlySends early;
    Rows doubted; /* by ProcessId: the order of the file may not tell which message it got when */
    bool has_doubts;        /* there is something to review */
    bool has_crossed_nodes; /* some message has */
} MessageEnds;

ROW_ACCESSORS(MessageEnds, ends, EventId, End, ends_at, ends_edit);
ROW_ACCESSORS(MessageEnds, contents, EventId, uint64_t, ends_content, ends_edit_content);
ROW_ACCESSORS(MessageEnds, addresses, EventId, Address, ends_address, ends_edit_address);
ROW_ACCESSORS(MessageEnds, doubted, ProcessId, bool, ends_doubted, ends_edit_doubted);

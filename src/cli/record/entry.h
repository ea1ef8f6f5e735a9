/* One record on its way from a node to the file, with the little that the recorder must know of it.
 * An entry is one allocation, which g_free frees.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#pragma once

#include "etf/token.h"

#include <glib.h>
#include <stdbool.h>

/* What an entry counts as in the summary. */
typedef enum {
    ENTRY_EVENT,
    ENTRY_EVIDENCE,
    ENTRY_DROP,
    ENTRY_NOTICE,
} EntryKind;

/* What it tells, where that matters to the recorder, and what its `detail` then is. */
typedef enum {
    TELLS_OTHER,
    TELLS_RECORDING, /* how its node is traced */
    TELLS_STOP,      /* when that ended */
    TELLS_FACTS,     /* the snapshot of a process */
    TELLS_WAIT,      /* a call from before the recording, or where its server is */
    TELLS_ALARM,     /* an alarm from before the recording */
    TELLS_NAME,      /* the name that a process had already or has just taken */
    TELLS_NO_NAME,   /* the name that it has given up */
    TELLS_START,     /* the function that it was spawned to run */
    TELLS_EXIT,      /* the reason */
} EntryTopic;

typedef struct {
    EntryKind kind;
    EntryTopic topic;
    bool is_traced;     /* it is a {trace_ts, ...}, and not an observation made apart from those */
    uint32_t node;      /* its number on the channel */
    int64_t ns;         /* its time, corrected; 0 until it has one of its own or a neighbour's */
    int64_t arrived_us; /* by g_get_monotonic_time */
    EtfTerm who;        /* the process that it is about, if any */
    EtfTerm detail;     /* the element before the time; of a notice, the text */
    size_t size;
    uint8_t bytes[]; /* the record, with its header */
} Entry;

/* Copies a record, and adds `shift_ns` to its time if it has one. */
Entry *entry_new(const uint8_t *record, size_t size, uint32_t node, int64_t shift_ns);

Entry *entry_new_notice(const char *text, uint32_t node);

/* A name record that says what an entry about a name or a start does, but is no event. */
Entry *entry_new_name(const Entry *source);

/* A notice's text, safe for a terminal. The caller frees it. */
char *entry_notice_text(const Entry *notice);

/* The same for any UTF-8 from a node. */
char *entry_safe_text(const uint8_t *bytes, size_t size);

/* The memory that an entry takes in a queue, with what the allocator adds. */
static inline size_t entry_weight(const Entry *entry)
{
    return sizeof *entry + entry->size + sizeof(GList) + 4 * sizeof(size_t);
}

/* For a hash table of entries, where two are equal if they are about the same process. */
guint entry_hash_who(const void *entry);
gboolean entry_has_same_who(const void *one, const void *other);

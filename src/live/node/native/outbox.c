/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "outbox.h"

#include "encoder.h"
#include "refuge.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/shm.h>

/* The notes of a drop and of a change of level need less than this together. */
#define NOTES_SIZE 64

static struct {
    /* Only these two may be read without the lock. */
    _Atomic Rank level;
    _Atomic unsigned gaps;

    ErlNifMutex *lock;
    Ring *ring;
    Refuge *refuge;         /* if there is one, the ring is inside it */
    Rank noted_level;       /* the level that the records so far tell of */
    uint32_t unnoted_drops; /* the events that were lost since the last record */
    bool has_woken_courier; /* it has been woken since it last fetched */
    int64_t cost_ns;        /* of the events since the last fetch */
    int64_t allowed_ns, allowed_size;
    int64_t latest_ns;      /* the monotonic time of the last record */
    int64_t time_offset_ns; /* from monotonic time to the time of day */
} box;

/* Reads a decimal number, and steps over it and the character after it. */
static uint64_t read_number(const char **text)
{
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text != '\0';
    return number;
}

/* NULL unless this is the VM of a recorded command, and the recorder's memory is within reach. */
static Refuge *find_refuge(size_t capacity)
{
    char text[64];
    const char *at = text;
    size_t size = sizeof text;
    if (enif_getenv("ERLTRACE_REFUGE", text, &size) != 0 || size == 0 || capacity > REFUGE_RING)
        return NULL;
    Refuge *refuge = shmat((int)read_number(&at), NULL, 0);
    if ((intptr_t)refuge == -1)
        return NULL;
    if (refuge->key == read_number(&at))
        return refuge;
    shmdt(refuge);
    return NULL;
}

bool outbox_open(size_t capacity)
{
    box.lock = enif_mutex_create((char *)"erltrace_outbox");
    if (!box.lock)
        return false;
    box.refuge = find_refuge(capacity);
    box.ring = box.refuge ? refuge_ring(box.refuge) : enif_alloc(sizeof(Ring) + capacity);
    if (!box.ring) {
        enif_mutex_destroy(box.lock);
        return false;
    }
    *box.ring = (Ring){ .capacity = capacity };
    box.allowed_ns = box.allowed_size = INT64_MAX;
    box.latest_ns = enif_monotonic_time(ERL_NIF_NSEC);
    box.time_offset_ns = enif_time_offset(ERL_NIF_NSEC);
    return true;
}

void outbox_close(void)
{
    if (box.refuge) {
        box.refuge->is_in_use = false;
        shmdt(box.refuge);
    } else {
        enif_free(box.ring);
    }
    enif_mutex_destroy(box.lock);
}

bool outbox_wants(Rank rank)
{
    return rank >= atomic_load_explicit(&box.level, memory_order_relaxed);
}

/* The functions from here to the next public one need the lock. */

/* No record gets an earlier time than the one before it. A thread that is no scheduler gets an
 * error for the time, which is the lowest number. */
static void advance_clock(int64_t now_ns)
{
    box.latest_ns = now_ns > box.latest_ns ? now_ns : box.latest_ns;
}

static void set_unnoted_drops(uint32_t count)
{
    box.unnoted_drops = count;
    if (box.refuge)
        box.refuge->unnoted_drops = count;
}

/* Fills in a record's header, and its last element as the flag `timestamp` would. */
static void put_record(uint8_t *record, size_t size)
{
    uint64_t micro = (uint64_t)(box.latest_ns + box.time_offset_ns) / 1000, whole = micro / 1000000;
    const uint64_t parts[] = { whole / 1000000, whole % 1000000, micro % 1000000 };
    uint8_t *at = record + size - OUTBOX_TIME_SIZE;
    *at++ = SMALL_TUPLE_EXT;
    *at++ = 3;
    for (size_t i = 0; i < 3; i++) {
        *at = INTEGER_EXT;
        at = put_u32(at + 1, (uint32_t)parts[i]);
    }
    record[0] = RECORD_OF_TERM;
    put_u32(record + 1, (uint32_t)(size - RECORD_HEADER_SIZE));
    ring_put(box.ring, record, size);
}

/* Writes a drop record and {level, Level, Time}, if they are due and have room. */
static void put_notes(void)
{
    if (box.ring->capacity - ring_used(box.ring) < NOTES_SIZE)
        return;
    if (box.unnoted_drops > 0) {
        uint8_t drop[RECORD_HEADER_SIZE] = { RECORD_OF_DROP };
        put_u32(drop + 1, box.unnoted_drops);
        ring_put(box.ring, drop, sizeof drop);
        set_unnoted_drops(0);
    }
    if (box.noted_level != box.level) {
        box.noted_level = box.level;
        const uint8_t term[] = { VERSION_MAGIC,
                                 SMALL_TUPLE_EXT,
                                 3,
                                 SMALL_ATOM_UTF8_EXT,
                                 5,
                                 'l',
                                 'e',
                                 'v',
                                 'e',
                                 'l',
                                 SMALL_INTEGER_EXT,
                                 (uint8_t)box.level };
        uint8_t note[RECORD_HEADER_SIZE + sizeof term + OUTBOX_TIME_SIZE];
        memcpy(note + RECORD_HEADER_SIZE, term, sizeof term);
        put_record(note, sizeof note);
    }
}

/* Common events may fill four sixths of the ring and those of life five, so no flood of either can
 * take the room of the rare ones. */
static bool has_room(Rank rank, size_t size)
{
    return ring_used(box.ring) + NOTES_SIZE + size <= box.ring->capacity / 6 * (4 + (size_t)rank);
}

static void count_drop(void)
{
    box.gaps++;
    set_unnoted_drops(box.unnoted_drops + (box.unnoted_drops < UINT32_MAX));
}

static OutboxAnswer keep(Rank rank, uint8_t *record, size_t size)
{
    if (!has_room(rank, size)) {
        count_drop();
        return OUTBOX_LEFT_OUT;
    }
    put_notes();
    put_record(record, size);
    bool must_pause = box.level == RANK_COMMON && (box.cost_ns > box.allowed_ns ||
                                                   (int64_t)ring_used(box.ring) > box.allowed_size);
    if (must_pause) {
        box.level = RANK_LIFE;
        put_notes();
    }
    /* A crash is sent at once, since the node may be about to halt. */
    if (box.has_woken_courier ||
        !(must_pause || rank == RANK_RARE || ring_used(box.ring) > OUTBOX_BATCH))
        return OUTBOX_KEPT;
    box.has_woken_courier = true;
    return OUTBOX_WAKE_COURIER;
}

OutboxAnswer outbox_put(Rank rank, uint8_t *record, size_t size, int64_t at_ns, int64_t cost_ns)
{
    if (enif_mutex_trylock(box.lock) != 0) {
        int64_t began_ns = enif_monotonic_time(ERL_NIF_NSEC);
        enif_mutex_lock(box.lock);
        cost_ns += enif_monotonic_time(ERL_NIF_NSEC) - began_ns;
    }
    advance_clock(at_ns);
    box.cost_ns += cost_ns;
    /* A pause may have begun while this event was encoded. */
    OutboxAnswer answer = outbox_wants(rank) ? keep(rank, record, size) : OUTBOX_LEFT_OUT;
    enif_mutex_unlock(box.lock);
    return answer;
}

void outbox_charge(int64_t cost_ns)
{
    enif_mutex_lock(box.lock);
    box.cost_ns += cost_ns;
    enif_mutex_unlock(box.lock);
}

unsigned outbox_gaps(void)
{
    return box.gaps;
}

void outbox_lose(void)
{
    enif_mutex_lock(box.lock);
    count_drop();
    enif_mutex_unlock(box.lock);
}

ERL_NIF_TERM outbox_fetch(ErlNifEnv *env, size_t wanted)
{
    ERL_NIF_TERM records;
    enif_mutex_lock(box.lock);
    advance_clock(enif_monotonic_time(ERL_NIF_NSEC));
    box.time_offset_ns = enif_time_offset(ERL_NIF_NSEC);
    put_notes();
    size_t size = ring_measure(box.ring, wanted);
    uint8_t *bytes = enif_make_new_binary(env, size, &records);
    if (size > 0) {
        ring_copy(box.ring, box.ring->taken, bytes, size);
        if (box.refuge)
            refuge_keep_copy(box.refuge, bytes, size);
        ring_remove(box.ring, size);
    }
    /* Notes that found no room count as a byte, so that the courier comes back for them. */
    size_t left = ring_used(box.ring) + (box.unnoted_drops > 0 || box.noted_level != box.level);
    int64_t cost_ns = box.cost_ns;
    Rank level = box.level;
    box.cost_ns = 0;
    box.has_woken_courier = left > 0;
    enif_mutex_unlock(box.lock);
    return enif_make_tuple4(env, records, enif_make_uint(env, level), enif_make_int64(env, cost_ns),
                            enif_make_uint64(env, left));
}

void outbox_set_level(Rank level)
{
    enif_mutex_lock(box.lock);
    box.gaps++;
    box.level = level;
    advance_clock(enif_monotonic_time(ERL_NIF_NSEC));
    put_notes();
    enif_mutex_unlock(box.lock);
}

void outbox_allow(int64_t cost_ns, int64_t size)
{
    enif_mutex_lock(box.lock);
    box.allowed_ns = cost_ns;
    box.allowed_size = size;
    /* What was fetched before the courier's first allowance was only a check of the tracer. */
    if (box.refuge && !box.refuge->is_in_use)
        refuge_begin(box.refuge);
    enif_mutex_unlock(box.lock);
}

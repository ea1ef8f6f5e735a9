/* The native tracer: a library that the agent loads into the traced VM. OTP's page on erl_tracer is
 * its contract, and erltrace_agent_native.erl is its Erlang half. The VM calls it in the traced
 * process, with the terms where they lie, so nothing is copied before we know its size.
 *
 * It runs in other people's production systems. So it uses only documented calls of OTP 25, takes
 * nothing from the C library but shmat, memcpy and their like, and does nothing but encode.
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "encoder.h"
#include "outbox.h"
#include "repeats.h"
#include "ring.h"

#include <stdatomic.h>
#include <string.h>

/* A record has room for this many terms that use up their budget, and for the small ones beside. */
#define LARGE_TERMS_A_RECORD 3
#define SMALL_TERMS_SIZE 8192
#define MOST_BUDGET ((unsigned long)16 << 20)

/* The match specifications of erltrace_agent_hooks.erl build no larger tuple. */
#define MOST_HOOK_PARTS 6
#define HOOK_ARGUMENTS 1 /* the index of the arguments, if the user has asked for the function */
#define HOOK_KIND 2      /* the index of the atom that says what a hook has caught */
#define SIGNAL_TARGET 3  /* the index of the target of exit/2; the reason follows */
#define IS_FAILURE 5     /* the index of whether an event of telemetry tells of a failure */

/* Changing the node's name stops all schedulers, which takes longer than this. */
#define MEMOS_TRUSTED_NS 20000

/* What each event is charged beside a nanosecond a byte, which is for sending it. That covers the
 * VM's work to call us and to run a match specification, and all of ours for a small event. Our
 * time is measured only for a larger one, since reading the clock is dear too. */
#define EVENT_NS 1000
#define SMALL_EVENT 256

/* The match specification for telemetry has many clauses, and takes about this much more. */
#define TELEMETRY_NS 2000

/* A state is also charged for the call before its callback, which is nearly always passed over. */
#define STATE_NS 500

/* A process may run for about a millisecond at a time. This is a hundredth of that. */
#define TURN_PERCENT_NS 10000

/* What one thread needs to encode an event. It is allocated when it is first used. */
typedef struct {
    Encoder encoder;
    int64_t memos_checked_ns;
    size_t evidence_at; /* where the parts of a hook's evidence start in the record */
    uint8_t record[];
} Desk;

/* Thread-specific data would outlive the library, so threads take turns at these. */
#define LANES 64
typedef struct {
    _Alignas(64) atomic_bool is_taken;
    Desk *desk;
} Lane;

static Lane lanes[LANES];
static size_t term_budget, record_capacity;
static bool cuts_code;
static ErlNifEnv *constants;

/* clang-format off */
#define ATOMS(X)                                                                                   \
    X(ok) X(trace) X(discard) X(remove) X(trace_status) X(trace_ts) X(extra) X(match_spec_result)  \
    X(send) X(receive) X(call) X(return_from) X(exception_from) X(exit) X(spawn) X(spawned)        \
    X(link) X(unlink) X(getting_linked) X(getting_unlinked) X(register) X(unregister)              \
    X(normal) X(shutdown) X(log) X(alarm) X(signal) X(purge) X(opened) X(fetch) X(telemetry)    \
    X(none) X(state_before) X(state_left) X(state_found)
/* clang-format on */
#define DECLARE_ATOM(name) static ERL_NIF_TERM atom_##name;
#define MAKE_ATOM(name) atom_##name = enif_make_atom(env, #name);
ATOMS(DECLARE_ATOM)
static ERL_NIF_TERM atom_true; /* `true` is a macro, so it cannot be in that list */

/* Lanes */

static bool try_lane(Lane *lane)
{
    return !atomic_exchange_explicit(&lane->is_taken, true, memory_order_acquire);
}

/* A thread's stack tells it from the others, and so it nearly always gets the same lane. */
static Lane *take_lane(void)
{
    uint64_t stack = (uintptr_t)__builtin_frame_address(0) >> 18;
    size_t i = (size_t)(stack * UINT64_C(0x9E3779B97F4A7C15) >> 40);
    while (!try_lane(&lanes[i % LANES]))
        i++;
    Lane *lane = &lanes[i % LANES];
    if (!lane->desk && (lane->desk = enif_alloc(sizeof(Desk) + record_capacity + ENCODER_SLACK))) {
        memset(lane->desk, 0, sizeof(Desk));
        lane->desk->encoder.bytes = lane->desk->record;
        lane->desk->memos_checked_ns = INT64_MIN;
    }
    return lane;
}

/* Events */

/* The terms of {trace_ts, Who, Tag, Term, [Extra], [Result], Time}, but for the first and last. */
typedef struct {
    ERL_NIF_TERM terms[4];
    int count;
    const ERL_NIF_TERM *result; /* the parts of the tuple that our match specification has built */
    int result_count;
    ERL_NIF_TERM courier;
} Event;

static Event read_event(ErlNifEnv *env, const ERL_NIF_TERM *arguments)
{
    ERL_NIF_TERM options = arguments[4], result;
    Event event = { .terms = { arguments[2], arguments[0], arguments[3] },
                    .count = 3,
                    .courier = arguments[1] };
    size_t count = 0;
    if (!enif_get_map_size(env, options, &count) || count == 0)
        return event;
    if (enif_get_map_value(env, options, atom_extra, &event.terms[3]))
        event.count++;
    if (!enif_get_map_value(env, options, atom_match_spec_result, &result) ||
        !enif_get_tuple(env, result, &event.result_count, &event.result) ||
        event.result_count > MOST_HOOK_PARTS)
        event.result_count = 0;
    return event;
}

static bool is_from_hook(const Event *event, ERL_NIF_TERM kind)
{
    return event->result_count > HOOK_KIND && event->result[HOOK_KIND] == kind;
}

/* A hook on one of the user's functions has the arguments too, and is more than a state. */
static bool is_only_state(const Event *event)
{
    return (is_from_hook(event, atom_state_left) || is_from_hook(event, atom_state_before) ||
            is_from_hook(event, atom_state_found)) &&
           event->result[HOOK_ARGUMENTS] == atom_none;
}

/* Whether the event has the arguments or the result of a function, or a server's state. */
static bool is_of_function(ErlNifEnv *env, const Event *event)
{
    ERL_NIF_TERM tag = event->terms[1];
    return tag == atom_return_from || tag == atom_exception_from || is_only_state(event) ||
           (tag == atom_call && event->result_count > HOOK_ARGUMENTS &&
            enif_is_list(env, event->result[HOOK_ARGUMENTS]));
}

/* The highest rank that an event with this tag can have. */
static Rank rank_of_tag(ERL_NIF_TERM tag)
{
    if (tag == atom_send || tag == atom_receive)
        return RANK_COMMON;
    if (tag == atom_call || tag == atom_exit)
        return RANK_RARE;
    return tag == atom_spawn || tag == atom_spawned || tag == atom_link || tag == atom_unlink ||
                   tag == atom_getting_linked || tag == atom_getting_unlinked ||
                   tag == atom_register || tag == atom_unregister
               ? RANK_LIFE
               : RANK_COMMON;
}

/* Connections end with {shutdown, Why}, and an rpc hands over its result as {Reference, ...}. */
static bool is_ordinary_exit(ErlNifEnv *env, ERL_NIF_TERM reason)
{
    const ERL_NIF_TERM *parts;
    int arity;
    return reason == atom_normal || (enif_get_tuple(env, reason, &arity, &parts) && arity > 1 &&
                                     (parts[0] == atom_shutdown || enif_is_ref(env, parts[0])));
}

/* A signal is as rare as the exit that it can bring about. But a supervisor sends `shutdown` to
 * every child that it stops, and clean-up code signals processes that have long ended. */
static Rank rank_of_signal(ErlNifEnv *env, ERL_NIF_TERM target, ERL_NIF_TERM reason)
{
    ErlNifPid pid;
    if (enif_is_port(env, target) ||
        (enif_get_local_pid(env, target, &pid) && !enif_is_process_alive(env, &pid)))
        return RANK_COMMON;
    return reason == atom_shutdown || is_ordinary_exit(env, reason) ? RANK_LIFE : RANK_RARE;
}

static Rank rank_of(ErlNifEnv *env, const Event *event)
{
    ERL_NIF_TERM tag = event->terms[1];
    if (tag == atom_call && is_from_hook(event, atom_signal) &&
        event->result_count > SIGNAL_TARGET + 1)
        return rank_of_signal(env, event->result[SIGNAL_TARGET], event->result[SIGNAL_TARGET + 1]);
    if (tag == atom_call && is_from_hook(event, atom_telemetry) && event->result_count > IS_FAILURE)
        return event->result[IS_FAILURE] == atom_true ? RANK_RARE : RANK_COMMON;
    if (tag == atom_call && !is_from_hook(event, atom_log) && !is_from_hook(event, atom_alarm) &&
        !is_from_hook(event, atom_purge))
        return RANK_COMMON;
    return tag == atom_exit && is_ordinary_exit(env, event->terms[2]) ? RANK_LIFE
                                                                      : rank_of_tag(tag);
}

static void add_tuple_head(Encoder *encoder, int arity)
{
    encoder->bytes[encoder->size++] = SMALL_TUPLE_EXT;
    encoder->bytes[encoder->size++] = (uint8_t)arity;
}

/* Each term has a budget of its own, so that a message is cut alike in all its events. Whatever it
 * takes, it leaves enough for the least budget of all that may follow. */
static void add_terms(Encoder *encoder, const ERL_NIF_TERM *terms, int count)
{
    const size_t last_resort = (MOST_HOOK_PARTS + 6) * ENCODER_LEAST_BUDGET;
    for (int i = 0; i < count; i++) {
        size_t room = record_capacity - encoder->size;
        room =
            room > last_resort + ENCODER_LEAST_BUDGET ? room - last_resort : ENCODER_LEAST_BUDGET;
        encoder_add(encoder, terms[i], room < term_budget ? room : term_budget);
    }
}

/* Leaves the header and the time to the outbox. Returns the record's size. */
static size_t encode(Desk *desk, ErlNifEnv *env, const Event *event, int64_t now_ns)
{
    Encoder *encoder = &desk->encoder;
    encoder->env = env;
    /* Whoever traces a function that handles code wants to see that code. */
    encoder->cuts_code = cuts_code && !is_of_function(env, event);
    encoder->marks = 0;
    encoder->binary_bytes = 0;
    if (now_ns > desk->memos_checked_ns + MEMOS_TRUSTED_NS) {
        encoder_check_memos(encoder, event->courier);
        desk->memos_checked_ns = now_ns;
    }
    encoder->size = RECORD_HEADER_SIZE;
    encoder->bytes[encoder->size++] = VERSION_MAGIC;
    add_tuple_head(encoder, 1 + event->count + (event->result_count > 0) + 1);
    add_terms(encoder, &atom_trace_ts, 1);
    add_terms(encoder, event->terms, event->count);
    if (event->result_count > 0) {
        add_tuple_head(encoder, event->result_count);
        int leading = event->result_count > HOOK_KIND ? HOOK_KIND + 1 : event->result_count;
        add_terms(encoder, event->result, leading);
        desk->evidence_at = encoder->size;
        add_terms(encoder, event->result + leading, event->result_count - leading);
    }
    return encoder->size + OUTBOX_TIME_SIZE;
}

/* Once a binary has been looked at, the next append to it must copy it. Sending it has the same
 * effect, so we are to blame only with a function's arguments and results. A large binary is
 * counted in both passes, so this comes to half a nanosecond a byte. */
static int64_t later_copies_ns(ErlNifEnv *env, const Event *event, const Encoder *encoder)
{
    return is_of_function(env, event) ? (int64_t)(encoder->binary_bytes / 4) : 0;
}

/* Our time costs no reductions by itself, so a process that sends or calls with large terms in a
 * loop would keep its scheduler from all others. This charges its turn for that time. Other events
 * may come while the VM is switching processes or collecting garbage, and are left alone. */
static void shorten_turn(ErlNifEnv *env, const Event *event, int64_t spent_ns)
{
    int64_t percent = spent_ns / TURN_PERCENT_NS;
    ErlNifPid self;
    if (percent > 0 && (event->terms[1] == atom_send || event->terms[1] == atom_call) &&
        enif_thread_type() == ERL_NIF_THR_NORMAL_SCHEDULER && enif_self(env, &self))
        enif_consume_timeslice(env, percent < 100 ? (int)percent : 100);
}

static OutboxAnswer record(ErlNifEnv *env, const Event *event, Rank rank)
{
    bool is_state = is_only_state(event);
    RepeatKey server = is_state ? repeats_key(event->terms[0], outbox_gaps()) : 0;
    /* A callback gets the state that the one before it has left. */
    if (is_state && is_from_hook(event, atom_state_before) && repeats_have_any(server))
        return OUTBOX_LEFT_OUT;
    int64_t now_ns = enif_monotonic_time(ERL_NIF_NSEC);
    OutboxAnswer answer = OUTBOX_LEFT_OUT;
    Lane *lane = take_lane();
    if (lane->desk) {
        size_t size = encode(lane->desk, env, event, now_ns);
        const Encoder *encoder = &lane->desk->encoder;
        size_t start = lane->desk->evidence_at;
        uint64_t digest =
            is_state ? repeats_digest(server, encoder->bytes + start, encoder->size - start) : 0;
        int64_t spent_ns = later_copies_ns(env, event, encoder) + (is_state ? STATE_NS : 0);
        if (is_from_hook(event, atom_telemetry))
            spent_ns += TELEMETRY_NS;
        /* An event with a cut may have taken long, however small it is. */
        if (size > SMALL_EVENT || encoder->marks > 0)
            spent_ns += enif_monotonic_time(ERL_NIF_NSEC) - now_ns;
        if (is_state && repeats_have(server, digest))
            outbox_charge(EVENT_NS + spent_ns);
        else
            answer = outbox_put(rank, lane->desk->record, size, now_ns,
                                EVENT_NS + (int64_t)size + spent_ns);
        if (is_state && answer != OUTBOX_LEFT_OUT)
            repeats_note(server, digest);
        shorten_turn(env, event, spent_ns);
    } else {
        outbox_lose();
    }
    atomic_store_explicit(&lane->is_taken, false, memory_order_release);
    return answer;
}

/* The functions that Erlang calls. The tracer's state is the courier's pid. */

/* enabled(Tag, Courier, Who). Once the courier has ended, the VM removes the flags by itself. */
static ERL_NIF_TERM enabled(ErlNifEnv *env, int count, const ERL_NIF_TERM *arguments)
{
    (void)count;
    ErlNifPid courier;
    bool asks_status = arguments[0] == atom_trace_status;
    if (!asks_status && !outbox_wants(rank_of_tag(arguments[0])))
        return atom_discard;
    if (enif_get_local_pid(env, arguments[1], &courier) && enif_is_process_alive(env, &courier))
        return atom_trace;
    return asks_status ? atom_remove : atom_discard;
}

/* trace(Tag, Courier, Who, Term, Options) */
static ERL_NIF_TERM trace(ErlNifEnv *env, int count, const ERL_NIF_TERM *arguments)
{
    (void)count;
    ErlNifPid courier;
    Event event = read_event(env, arguments);
    Rank rank = rank_of(env, &event);
    OutboxAnswer answer = outbox_wants(rank) ? record(env, &event, rank) : OUTBOX_LEFT_OUT;
    if (answer == OUTBOX_LEFT_OUT || !enif_get_local_pid(env, arguments[1], &courier))
        return atom_ok;
    /* A socket may be closed within a millisecond, and its addresses are then gone. */
    if (is_from_hook(&event, atom_opened) && event.result_count > HOOK_KIND + 1 &&
        enif_is_port(env, event.result[HOOK_KIND + 1]))
        enif_send(env, &courier, NULL, event.result[HOOK_KIND + 1]);
    if (answer == OUTBOX_WAKE_COURIER)
        enif_send(env, &courier, NULL, atom_fetch);
    return atom_ok;
}

/* native_fetch(Bytes) */
static ERL_NIF_TERM fetch(ErlNifEnv *env, int count, const ERL_NIF_TERM *arguments)
{
    (void)count;
    unsigned long wanted;
    return enif_get_ulong(env, arguments[0], &wanted) ? outbox_fetch(env, wanted)
                                                      : enif_make_badarg(env);
}

/* native_set_level(Level) */
static ERL_NIF_TERM set_level(ErlNifEnv *env, int count, const ERL_NIF_TERM *arguments)
{
    (void)count;
    unsigned level;
    if (!enif_get_uint(env, arguments[0], &level) || level > RANK_RARE)
        return enif_make_badarg(env);
    outbox_set_level(level);
    return atom_ok;
}

/* native_allow(Nanoseconds, Bytes) */
static ERL_NIF_TERM allow(ErlNifEnv *env, int count, const ERL_NIF_TERM *arguments)
{
    (void)count;
    ErlNifSInt64 cost_ns, size;
    if (!enif_get_int64(env, arguments[0], &cost_ns) || !enif_get_int64(env, arguments[1], &size))
        return enif_make_badarg(env);
    outbox_allow(cost_ns, size);
    return atom_ok;
}

/* `settings` is {TermBudget, RingSize, LeastInteger, MostInteger, Cookie, CutsCode}, with [] in
 * place of the cookie if secrets are kept. It returns 0 on success. */
static int load(ErlNifEnv *env, void **private_data, ERL_NIF_TERM settings)
{
    (void)private_data;
    const ERL_NIF_TERM *parts;
    unsigned long budget, ring_size;
    int arity;
    if (!enif_get_tuple(env, settings, &arity, &parts) || arity != 6 ||
        !enif_get_ulong(env, parts[0], &budget) || !enif_get_ulong(env, parts[1], &ring_size) ||
        budget < ENCODER_LEAST_BUDGET || budget > MOST_BUDGET || !outbox_open(ring_size))
        return 1;
    term_budget = budget;
    record_capacity = LARGE_TERMS_A_RECORD * budget + SMALL_TERMS_SIZE;
    constants = enif_alloc_env();
    ATOMS(MAKE_ATOM)
    atom_true = enif_make_atom(env, "true");
    cuts_code = parts[5] == atom_true;
    encoder_set_up(env, enif_make_copy(constants, parts[2]), enif_make_copy(constants, parts[3]));
    if (enif_is_atom(env, parts[4]))
        encoder_hide_secrets(parts[4]);
    return 0;
}

/* The VM waits for all callbacks before a purge, but does not promise so for dirty schedulers. So
 * this takes each lane before it frees anything, and never gives one back. */
static void unload(ErlNifEnv *env, void *private_data)
{
    (void)env;
    (void)private_data;
    for (size_t i = 0; i < LANES; i++) {
        while (!try_lane(&lanes[i]))
            continue;
        if (lanes[i].desk)
            enif_free(lanes[i].desk);
    }
    outbox_close();
    enif_free_env(constants);
}

static ErlNifFunc functions[] = {
    { "enabled", 3, enabled, 0 },    { "trace", 5, trace, 0 },
    { "native_fetch", 1, fetch, 0 }, { "native_set_level", 1, set_level, 0 },
    { "native_allow", 2, allow, 0 },
};

/* Each recording's module has a name of its own, which erltrace_tracers.erl writes over this. */
ERL_NIF_INIT(erltrace_agent_with_room_for_any_other_name, functions, load, NULL, NULL, unload)

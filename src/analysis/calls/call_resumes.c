/* The work is done on one run of moves at a time, in three passes:
 *
 * 1. Forward, each return_to ends as few calls as it can. Any stack that fits the events is a part
 *    of the one that this gives, which is here called the fullest.
 * 2. Backward, each return_to ends as many calls as the later ones can spare. Where both passes
 *    agree, the choice is proved. Elsewhere the likeliest one between the two is taken.
 * 3. Forward, the choices and the doubts are written to the calls.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later */
#include "analysis/calls/call_resumes.h"

/* A move's number in its run. As the top of a stack, NO_MOVE means that no call is open. */
DEFINE_ID(MoveId, NO_MOVE);

/* Searches down a stack get so many steps for each move, which keeps the time linear. One that
 * runs out proves nothing, and so leaves a guess. */
#define SEARCH_STEPS 64

/* A call or a return_to. */
typedef struct {
    EventId event;
    EventId seen_running;    /* the latest event that surely found a call on top of the stack */
    FunctionId function;     /* the one that is called, or that goes on */
    FunctionId continuation; /* of a call, if the trace says */
    MoveId fullest;          /* the top of the fullest stack, once the move has ended its calls */
    MoveId emptiest;         /* the move cannot have ended this call or any further out */
    MoveId chosen;           /* the top of the likeliest stack at that moment */
    MoveId frame;            /* the call with which a call's chain of sure tail calls began.
                              * NO_MOVE for a return_to */
} Move;

/* The moves of one process from an empty stack up to a gap, hibernation or exit. */
typedef struct {
    CallRows *rows;
    Move *moves; /* from index 1 */
    MoveId last;
    bool follows_gap;
    bool ends_in_exit;
    bool places_are_known; /* false while the file is searched for where functions run */

    /* An untraced function may be running between traced ones. An exception that passes it can
     * then end calls without any event. */
    bool has_hidden_frames;
    int64_t steps_left;
} Run;

typedef enum {
    PLACE_TRACED,  /* its calls are on the stack, unless they began before the trace */
    PLACE_OUTSIDE, /* untraced, and seen only outside all traced calls */
    PLACE_INSIDE,  /* untraced, and seen inside a traced call */
    PLACE_UNKNOWN,
} Place;

static Place place_of(const Run *run, FunctionId id)
{
    const Function *function = function_at(run->rows, id);
    if (function->is_traced)
        return PLACE_TRACED;
    if (id == BOTTOM_OF_STACK)
        return PLACE_OUTSIDE;
    if (!run->places_are_known)
        return PLACE_UNKNOWN;
    if (function->seen_inside)
        return PLACE_INSIDE;
    return function->seen_outside ? PLACE_OUTSIDE : PLACE_UNKNOWN;
}

/* Whether the function may be running anywhere in a stack without showing in it. */
static bool is_hidden(const Run *run, FunctionId function)
{
    return function && place_of(run, function) >= PLACE_INSIDE;
}

static bool is_resume(const Run *run, MoveId id)
{
    return id && id <= run->last && !run->moves[id].frame;
}

/* The next call further out in the fullest stack that may have a frame in the VM, and so may go
 * on. A call that has made a tail call has none. */
static MoveId next_frame(const Run *run, MoveId call)
{
    return run->moves[run->moves[call].frame].fullest;
}

/* Whether a return_to `function` can end `call` with its chain of tail calls, and no more. */
static bool can_stop_after(const Run *run, MoveId call, FunctionId function)
{
    FunctionId continuation = run->moves[run->moves[call].frame].continuation;
    MoveId top = next_frame(run, call);
    if (continuation && continuation != function)
        return false;
    if (is_hidden(run, function))
        return true;
    return top ? run->moves[top].function == function
               : continuation || place_of(run, function) == PLACE_OUTSIDE;
}

/* Where the call that goes on must return to, if the next move is its tail call. */
static FunctionId tail_call_after(const Run *run, MoveId resume)
{
    FunctionId next = resume < run->last ? run->moves[resume + 1].continuation : NO_FUNCTION;
    FunctionId function = run->moves[resume].function;
    bool is_tail_call =
        next != function && !is_hidden(run, next) && place_of(run, function) == PLACE_TRACED;
    return is_tail_call ? next : NO_FUNCTION;
}

/* The first place from `top` down to `floor` where the return_to can stop in a call that returns to
 * `continuation`. If there is none, `top`. */
static MoveId find_returning_to(Run *run, MoveId resume, MoveId top, MoveId floor,
                                FunctionId continuation)
{
    FunctionId known = run->moves[top].continuation;
    if (!continuation || !known || known == continuation)
        return top;
    for (MoveId at = top; at && next_frame(run, at) >= floor && run->steps_left-- > 0;
         at = next_frame(run, at)) {
        if (run->moves[next_frame(run, at)].continuation == continuation &&
            can_stop_after(run, at, run->moves[resume].function))
            return next_frame(run, at);
    }
    return top;
}

static MoveId end_fewest(Run *run, MoveId resume, MoveId top)
{
    while (top && !can_stop_after(run, top, run->moves[resume].function))
        top = next_frame(run, top);
    top = next_frame(run, top);
    if (run->has_hidden_frames)
        return top;
    return find_returning_to(run, resume, top, 1, tail_call_after(run, resume));
}

/* A call is made by the function that it returns to, or is a tail call of one that returns there.
 * Calls above that one have ended without an event. */
static MoveId find_caller(Run *run, MoveId top, FunctionId continuation)
{
    if (!continuation || is_hidden(run, continuation))
        return top;
    for (MoveId at = top; at; at = next_frame(run, at)) {
        const Move *open = &run->moves[at];
        if (!open->continuation || open->continuation == continuation ||
            open->function == continuation)
            return at;
        if (run->steps_left-- <= 0)
            return top;
    }
    return place_of(run, continuation) == PLACE_OUTSIDE ? NO_MOVE : top;
}

static void find_fullest(Run *run)
{
    MoveId top = NO_MOVE;
    for (MoveId id = 1; id <= run->last; id++) {
        Move *move = &run->moves[id];
        if (is_resume(run, id)) {
            top = move->fullest = end_fewest(run, id, top);
            continue;
        }
        move->fullest = find_caller(run, top, move->continuation);
        const Move *caller = &run->moves[move->fullest];
        bool is_tail_call = move->continuation && move->continuation == caller->continuation &&
                            move->continuation != caller->function &&
                            !is_hidden(run, move->continuation);
        move->frame = is_tail_call ? caller->frame : id;
        top = id;
    }
}

/* The lowest top that the return_to can leave, if that must not be below `floor`. */
static MoveId end_most(const Run *run, MoveId resume, MoveId floor)
{
    const Move *move = &run->moves[resume];
    FunctionId wanted = run->has_hidden_frames ? NO_FUNCTION : tail_call_after(run, resume);
    MoveId lowest = move->fullest, at = lowest;
    for (int steps = 0; at && next_frame(run, at) >= floor; at = next_frame(run, at)) {
        if (++steps > SEARCH_STEPS)
            return floor;
        FunctionId known = run->moves[next_frame(run, at)].continuation;
        if (can_stop_after(run, at, move->function) && (!wanted || !known || known == wanted))
            lowest = next_frame(run, at);
    }
    return lowest;
}

/* Tail calls are likelier than exceptions, and than an untraced function running inside itself.
 * `later` is the next return_to whose function is hidden. */
static MoveId end_likeliest(Run *run, MoveId resume, MoveId floor, MoveId later)
{
    const Move *move = &run->moves[resume];
    MoveId top = move->fullest;
    if (!is_hidden(run, move->function)) {
        FunctionId wanted = is_resume(run, resume + 1) ? run->moves[resume + 1].function
                                                       : tail_call_after(run, resume);
        return find_returning_to(run, resume, top, MAX(floor, 1), wanted);
    }
    if (!run->moves[top].continuation && place_of(run, move->function) == PLACE_INSIDE)
        return top;
    /* In a loop of the untraced function, this saves searching again for each round. */
    const Move *next = &run->moves[later];
    MoveId lowest = MAX(floor, move->emptiest);
    if (next->function == move->function && next->fullest > top && next->chosen <= top &&
        next->chosen >= lowest)
        return next->chosen;
    while (top && next_frame(run, top) >= lowest && can_stop_after(run, top, move->function) &&
           run->steps_left-- > 0)
        top = next_frame(run, top);
    return top;
}

static MoveId last_of(const GArray *moves)
{
    return moves->len ? g_array_index(moves, MoveId, moves->len - 1) : NO_MOVE;
}

static MoveId take_last(GArray *moves)
{
    MoveId last = last_of(moves);
    g_array_set_size(moves, moves->len - 1);
    return last;
}

static GArray *new_moves(void)
{
    return g_array_new(false, false, sizeof(MoveId));
}

/* What a later return_to asks of the earlier ones. */
typedef struct {
    MoveId goes_on; /* it concerns only those after which this call is open */
    MoveId floor;   /* their top must not be lower */
} Demand;

static MoveId floor_for(GArray *demands, MoveId top)
{
    for (; demands->len; g_array_set_size(demands, demands->len - 1)) {
        Demand nearest = g_array_index(demands, Demand, demands->len - 1);
        if (nearest.goes_on <= top)
            return nearest.floor;
    }
    return NO_MOVE;
}

static void add_demand(GArray *demands, MoveId goes_on, MoveId floor)
{
    Demand demand = { goes_on, floor };
    g_array_append_val(demands, demand);
}

static void find_emptiest(Run *run)
{
    /* The demands in every stack that fits, and those in the likeliest. */
    g_autoptr(GArray) sure = g_array_new(false, false, sizeof(Demand));
    g_autoptr(GArray) likely = g_array_new(false, false, sizeof(Demand));
    MoveId later_hidden = NO_MOVE;
    for (MoveId id = run->last; id; id--) {
        if (!is_resume(run, id))
            continue;
        Move *move = &run->moves[id];
        MoveId sure_floor = floor_for(sure, move->fullest);
        MoveId likely_floor = floor_for(likely, move->fullest);

        /* A return_to that follows at once needs a call to end, unless a gap has swallowed it. */
        bool spares_one = is_resume(run, id + 1) && move->fullest;
        if (spares_one) {
            const Move *next = move + 1;
            sure_floor = next->emptiest + (next->emptiest || !run->follows_gap);
            likely_floor = next->chosen + 1;
        }
        move->emptiest = end_most(run, id, sure_floor);
        move->chosen = move->emptiest == move->fullest
                           ? move->fullest
                           : end_likeliest(run, id, likely_floor, later_hidden);

        /* A hidden function needs no traced call to go on in, so it adds no demand of its own. */
        bool hidden = is_hidden(run, move->function);
        add_demand(sure, move->fullest, hidden ? sure_floor : move->emptiest);
        if (!hidden || spares_one)
            add_demand(likely, move->chosen, move->chosen);
        if (hidden) {
            later_hidden = id;
            edit_function(run->rows, move->function)->seen_inside |=
                sure_floor && !run->places_are_known;
        }
    }
}

static void note_outside(Run *run)
{
    for (MoveId id = 1; id <= run->last; id++) {
        const Move *move = &run->moves[id];
        FunctionId named = is_resume(run, id) ? move->function : move->continuation;
        if (!named)
            continue;
        Function *function = edit_function(run->rows, named);
        bool exits = is_resume(run, id) && id == run->last && run->ends_in_exit;
        function->seen_outside |= !move->fullest || exits;
    }
}

static Call *call_of(const Run *run, MoveId id)
{
    return edit_call(run->rows, step_at(run->rows, run->moves[id].event)->call);
}

/* Takes the calls above `top` from those that are surely open. An exception may have ended some of
 * them unseen: those from `exposed` up. */
static void doubt_calls_above(const Run *run, GArray *open, MoveId top, MoveId exposed)
{
    while (last_of(open) > top) {
        MoveId id = take_last(open);
        Call *call = call_of(run, id);
        call->end_is_guess = true;
        if (id >= exposed)
            call->surely_open_until = run->moves[id].seen_running;
    }
}

/* The outermost of the calls above `top` that a hidden function may have made, apart from `needed`,
 * which is known to be open. If there is none, a number above all calls. */
static MoveId first_exposed(const Run *run, const GArray *open, MoveId top, MoveId needed)
{
    MoveId exposed = NO_MOVE_HIGHEST;
    for (guint left = open->len; run->has_hidden_frames && left-- > 0;) {
        MoveId id = g_array_index(open, MoveId, left);
        FunctionId continuation = run->moves[id].continuation;
        if (id <= top)
            break;
        if (id != needed && (!continuation || is_hidden(run, continuation)))
            exposed = id;
    }
    return exposed;
}

/* The one call that the return_to must have found open, or NO_MOVE if any of several would do. */
static MoveId needed_call(const Run *run, MoveId resume)
{
    const Move *move = &run->moves[resume];
    MoveId at = is_resume(run, resume - 1) ? run->moves[resume - 1].fullest : resume - 1;
    if (!at || move->emptiest != move->fullest)
        return NO_MOVE;
    if (!run->moves[at].continuation)
        return run->moves[at].fullest == move->fullest ? at : NO_MOVE;
    while (next_frame(run, at) > move->fullest)
        at = next_frame(run, at);
    return run->moves[at].frame;
}

static void write_resume(const Run *run, MoveId id, GArray *shown, GArray *open)
{
    const Move *move = &run->moves[id];
    MoveId exposed = first_exposed(run, open, move->emptiest, needed_call(run, id));
    /* The end is proved for a call that was surely open until now, and cannot be any longer. */
    while (last_of(open) > move->fullest && last_of(open) >= exposed)
        doubt_calls_above(run, open, last_of(open) - 1, exposed);
    while (last_of(open) > move->fullest)
        take_last(open);
    /* The function that goes on may be a later call of one that ended unseen, with its callees. */
    doubt_calls_above(run, open, move->emptiest,
                      run->has_hidden_frames ? NO_MOVE : NO_MOVE_HIGHEST);

    while (last_of(shown) > move->chosen) {
        Call *call = call_of(run, take_last(shown));
        call->end = move->event;
        call->returned = true;
    }
    if (move->fullest && move->emptiest == move->fullest && !is_hidden(run, move->function))
        run->moves[move->fullest].seen_running = move->event;
    edit_step(run->rows, move->event)->leaves_doubt = last_of(open) != move->fullest;
}

static void write_choices(const Run *run)
{
    g_autoptr(GArray) shown = new_moves(); /* the likeliest stack */
    g_autoptr(GArray) open = new_moves();  /* its calls that no return_to can have ended */
    for (MoveId id = 1; id <= run->last; id++) {
        const Move *move = &run->moves[id];
        if (is_resume(run, id)) {
            write_resume(run, id, shown, open);
            continue;
        }
        doubt_calls_above(run, open, move->fullest, NO_MOVE);
        while (last_of(shown) > move->fullest)
            call_of(run, take_last(shown))->end = move->event;
        Call *call = call_of(run, id);
        call->end = call->surely_open_until = NO_EVENT;
        call->returned = call->end_is_guess = false;
        g_array_append_val(shown, id);
        g_array_append_val(open, id);
    }
    doubt_calls_above(run, open, NO_MOVE, first_exposed(run, open, NO_MOVE, NO_MOVE));
}

/* The steps of each process, as lists. */
typedef struct {
    Rows first_of_process;
    Rows next_of_event;
    ProcessId last_process;
} Threads;

typedef struct {
    EventId first;
    bool has_return_to;
    bool has_return_from;
} Thread;

ROW_ACCESSORS(Threads, first_of_process, ProcessId, Thread, thread_of, edit_thread);
ROW_ACCESSORS(Threads, next_of_event, EventId, EventId, next_step, edit_next_step);

static void find_threads(const CallRows *rows, Threads *threads)
{
    for (EventId event = event_log_latest(rows->basics->log); event; event--) {
        if (!step_at(rows, event)->is_noted)
            continue;
        ProcessId process = process_of(rows->basics, event);
        TraceAction action = action_of(rows, event);
        Thread *thread = edit_thread(threads, process);
        *edit_next_step(threads, event) = thread->first;
        thread->first = event;
        thread->has_return_to |= action == ACTION_RESUME;
        thread->has_return_from |= action == ACTION_RETURN || action == ACTION_RAISE;
        threads->last_process = MAX(threads->last_process, process);
    }
}

/* Reads the run that starts at `event` into `moves`, and returns the event that starts the next. */
static EventId read_run(Run *run, const Threads *threads, EventId event, GArray *moves)
{
    const CallRows *rows = run->rows;
    run->follows_gap = step_at(rows, event)->follows_gap;
    g_array_set_size(moves, 1);
    for (EventId first = event; event; event = *next_step(threads, event)) {
        const Step *step = step_at(rows, event);
        if (event != first && (step->follows_gap || step->discards_stack))
            break;
        Move move = { .event = event, .seen_running = event, .function = step->function };
        if (starts_call(rows, event)) {
            move.continuation = call_at(rows, step->call)->continuation;
            move.frame = moves->len;
        } else if (action_of(rows, event) != ACTION_RESUME) {
            continue;
        }
        run->has_hidden_frames |= is_hidden(run, move.frame ? move.continuation : move.function);
        g_array_append_val(moves, move);
    }
    run->ends_in_exit = action_of(rows, event) == ACTION_EXIT && !step_at(rows, event)->follows_gap;
    run->moves = &g_array_index(moves, Move, 0);
    run->last = moves->len - 1;
    run->steps_left = (int64_t)SEARCH_STEPS * run->last;
    return event;
}

static void solve_runs(CallRows *rows, const Threads *threads, bool places_are_known)
{
    g_autoptr(GArray) moves = g_array_new(false, true, sizeof(Move));
    for (ProcessId process = 1; process <= threads->last_process; process++) {
        const Thread *thread = thread_of(threads, process);
        if (!thread->has_return_to || thread->has_return_from)
            continue;
        for (EventId event = thread->first; event;) {
            Run run = { .rows = rows, .places_are_known = places_are_known };
            event = read_run(&run, threads, event, moves);
            find_fullest(&run);
            find_emptiest(&run);
            if (places_are_known)
                write_choices(&run);
            else
                note_outside(&run);
        }
    }
}

void call_resumes_settle(CallRows *rows)
{
    Threads threads = { 0 };
    find_threads(rows, &threads);
    for (FunctionId id = 1; id <= rows->functions.last_id; id++)
        edit_function(rows, id)->seen_inside = edit_function(rows, id)->seen_outside = false;
    /* The first round assumes nothing about untraced functions, and finds where they run. */
    solve_runs(rows, &threads, false);
    solve_runs(rows, &threads, true);
    rows_clear(&threads.first_of_process);
    rows_clear(&threads.next_of_event);
}

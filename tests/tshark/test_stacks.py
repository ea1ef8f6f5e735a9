"""Which calls are open, what ends them, and whose time it is."""
from events import A, B, send
from shark import erltrace
from stories import Stories, at, monotonic, stamped, untimed

FIELDS = "call_in", "return_in", "parent_in", "depth", "stack", "duration", "own_time", "start_in", "end_in", "guess"
FIELDS += "guess.about", "scheduler", "match_result"
story, story_with_exceptions = Stories(*FIELDS), Stories(*FIELDS)

F, G, H, MAIN, EACH = (("m", name, 0) for name in ("f", "g", "h", "main", "each"))


def enter(function, *match_result):
    return A, "call", function, *match_result


def leave(function):
    return A, "return_from", function, "ok"


def resume(function):
    return A, "return_to", function


def timed(*events):
    """Each event takes twice as long as the one before, so a sum shows which were counted."""
    return [at(2**index - 1, item) for index, item in enumerate(events)]


def doubted(shown, field):
    """The frames on which the field is marked as a guess."""
    about = {frame: [names] if isinstance(names, str) else names for frame, names in shown.guess_about.items()}
    return {frame for frame, names in about.items() if f"erltrace.{field}" in names}


def folded(path):
    lines = erltrace("export", "--format", "folded", path).stdout.decode().splitlines()
    return {stack: int(micros) for stack, micros in map(str.split, lines)}


@story
def test_an_event_knows_the_calls_of_its_process_that_are_open_around_it():
    shown = yield [enter(F), enter(G), send(A, "x", B), send(B, "y", A), leave(G), leave(F), send(A, "z", B)]
    assert (shown.depth, shown.parent_in) == ({1: 1, 2: 2, 3: 2, 5: 2, 6: 1}, {2: 1, 3: 2, 5: 1})
    assert (shown.return_in, shown.call_in, shown.guess) == ({1: 6, 2: 5}, {5: 2, 6: 1}, {})
    assert shown.stack[3] == ["m:g/0", "m:f/0"]


@story
def test_a_stack_shows_its_innermost_32_calls():
    shown = yield [enter(("m", "f", arity)) for arity in range(33)]
    assert shown.stack[32] == [f"m:f/{arity}" for arity in range(31, -1, -1)]
    assert shown.stack[33] == [f"m:f/{arity}" for arity in range(32, 0, -1)]
    assert shown.depth[33] == 33


@story
def test_a_return_is_of_the_same_module_name_and_arity():
    others = ("other", "f", 2), ("m", "g", 2), ("m", "f", 1)
    shown = yield [enter(("m", "f", [1, 2])), *map(leave, others), leave(("m", "f", 2))]
    assert shown.call_in == {5: 1}


@story
def test_own_time_leaves_out_callees_collections_and_time_scheduled_out():
    cases = yield tuple(
        timed(enter(F), start, end, leave(F))
        for start, end in [
            (enter(G), leave(G)),
            ((A, "gc_major_start", []), (A, "gc_major_end", [])),
            ((A, "out", F), (A, "in", F)),
        ]
    )
    assert [(shown.duration[1], shown.own_time[1]) for shown in cases] == [(1 + 2 + 4, 1 + 4)] * 3


@story
def test_a_collection_while_scheduled_out_does_not_restart_own_time():
    shown = yield timed(enter(F), (A, "out", F), (A, "gc_start", []), (A, "gc_end", []), (A, "in", F), leave(F))
    assert shown.own_time[1] == 1 + 16


@story
def test_a_process_that_calls_is_running_again():
    cases = yield tuple(
        timed(enter(F), stop, enter(G), leave(G), leave(F)) for stop in ((A, "out", F), (A, "gc_minor_start", []))
    )
    assert [(shown.own_time[1], shown.own_time[3]) for shown in cases] == [(1 + 8, 4)] * 2


@story
def test_the_time_of_calls_that_never_return_stays_with_their_caller():
    shown = yield timed(enter(F), enter(G), enter(H), leave(F))
    assert shown.own_time == shown.duration == {1: 7, 4: 7}
    assert shown.return_in == {1: 4}


@story
def test_own_time_is_unknown_if_a_part_of_it_has_no_times():
    cases = yield (
        [enter(F), untimed(enter(G)), untimed(leave(G)), leave(F)],
        [enter(F), enter(G), untimed(enter(H)), leave(F)],
    )
    assert [(shown.duration, shown.own_time) for shown in cases] == [({1: 3, 4: 3}, {})] * 2


@story
def test_an_exit_ends_all_calls_without_a_return():
    shown = yield [enter(F), enter(G), (A, "exit", "boom"), (A, "unregister", "n")]
    assert (shown.depth, shown.parent_in) == ({1: 1, 2: 2, 3: 2}, {2: 1, 3: 2})
    assert shown.call_in == shown.return_in == shown.duration == {}


@story
def test_the_enclosing_call_is_a_guess_unless_a_later_event_shows_it_open():
    never, once, by_return_to = yield (
        [enter(F), send(A, "x", B), enter(G), leave(G)],
        [enter(F), leave(F), enter(F), send(A, "x", B)],
        [enter(F), enter(G), resume(F), send(A, "x", B)],
    )
    assert never.guess == dict.fromkeys((2, 3, 4), "still open")
    assert (once.guess, by_return_to.guess) == ({4: "still open"}, {})


@story
def test_return_to_ends_every_call_above_the_function_that_goes_on():
    shown = yield [enter(F), enter(G), enter(H), resume(F)]
    assert (shown.return_in, shown.call_in, shown.guess) == ({2: 4, 3: 4}, {4: 3}, {})


@story
def test_return_to_an_untraced_function_is_a_guess_unless_the_calls_name_their_callers():
    single, bare, tail, body = yield (
        [enter(F), resume(MAIN)],
        [enter(F), enter(G), resume(MAIN)],
        [enter(F, ("cp", MAIN)), enter(G, ("cp", MAIN)), resume(MAIN)],
        [enter(F, MAIN), enter(G, H), resume(H)],
    )
    assert (bare.return_in, doubted(bare, "return_in")) == ({1: 3, 2: 3}, {1, 2})
    assert [shown.return_in for shown in (single, tail, body)] == [{1: 2}, {1: 3, 2: 3}, {2: 3}]
    assert single.guess == tail.guess == body.guess == {}


@story
def test_return_to_out_of_a_loop_is_certain_if_the_process_then_exits():
    shown = yield [enter(F), enter(F), enter(F), resume(MAIN), (A, "exit", "normal")]
    assert (shown.return_in, shown.guess) == ({1: 4, 2: 4, 3: 4}, {})


@story
def test_return_to_into_a_recursion_is_a_guess_unless_the_later_ones_need_every_call():
    start = [enter(F, MAIN), enter(F, F), enter(G, F), resume(F)]
    body, either = yield [*start, resume(F), resume(MAIN)], [*start, enter(H, F), resume(F), resume(MAIN)]
    assert (body.return_in, body.guess) == ({1: 6, 2: 5, 3: 4}, {})
    assert (doubted(either, "return_in"), 5 in doubted(either, "parent_in")) == ({2}, True)


@story
def test_a_tail_call_after_a_recursion_shows_that_the_recursion_is_over():
    shown = yield [enter(F, MAIN), enter(F, F), enter(F, F), resume(F), enter(G, MAIN), resume(MAIN)]
    assert (shown.return_in, shown.parent_in[5], shown.guess) == ({1: 6, 2: 4, 3: 4, 5: 6}, 1, {})


@story
def test_an_untraced_function_can_run_both_outside_and_inside_a_call():
    cell = [enter(G, EACH), resume(EACH)]
    shown = yield [enter(F, EACH), *cell, *cell, resume(EACH)]
    assert (shown.return_in, shown.parent_in[2], shown.parent_in[4]) == ({1: 6, 2: 3, 4: 5}, 1, 1)


@story
def test_a_call_that_names_an_outer_caller_shows_that_an_exception_went_unseen():
    shown = yield [enter(F, MAIN), enter(G, EACH), enter(H, F), resume(F), resume(MAIN)]
    assert (shown.return_in, shown.parent_in[3]) == ({1: 5, 3: 4}, 1)


@story
def test_a_second_call_from_an_untraced_function_may_follow_an_unseen_exception():
    attempt = [enter(G, EACH), enter(H, G)]
    shown = yield [enter(F, MAIN), *attempt, *attempt, resume(G), resume(MAIN)]
    assert 4 in doubted(shown, "parent_in")


@story
def test_a_call_that_never_returns_is_a_doubtful_parent():
    shown = yield [enter(G), leave(G), enter(F), enter(G), enter(H), leave(H), leave(F)]
    assert doubted(shown, "parent_in") == {5, 6}


@story
def test_a_return_in_recursion_is_certain_if_every_call_has_one():
    every, one_short = yield [enter(F)] * 3 + [leave(F)] * 3, [enter(F)] * 3 + [leave(F)] * 2
    assert (every.guess, doubted(one_short, "call_in")) == ({}, {4, 5})


@story
def test_a_loop_does_not_deepen_the_stack():
    named, bare = yield (
        [enter(F, MAIN), enter(G, MAIN), enter(H, G), resume(G)] * 3,
        [enter(F), enter(G), enter(H), leave(H)] * 3,
    )
    for shown in named, bare:
        assert [shown.depth[frame] for frame in range(1, 13)] == [1, 2, 3, 3] * 3
        assert (shown.stack[11], shown.parent_in[9]) == (["m:h/0", "m:g/0", "m:f/0"], 6)
    assert named.guess == {} and 11 in doubted(bare, "depth")


@story
def test_hibernation_ends_all_calls_without_a_return():
    shown = yield [enter(F), enter(G), (A, "out", ("erlang", "hibernate", 3)), (A, "in", 0), enter(H), leave(H)]
    assert (shown.depth[5], shown.return_in) == (1, {5: 6})


@story
def test_a_lone_small_number_is_a_guess_unless_other_events_settle_it():
    alone, scheduler, result = yield (
        [enter(F, 42)],
        [enter(F, 2), (*leave(F), 2)],
        [enter(F, 42), leave(F)],
    )
    assert doubted(alone, "scheduler") == {1}
    assert (scheduler.scheduler, result.match_result) == ({1: 2, 2: 2}, {1: 42})
    assert scheduler.guess == result.guess == {}


@story
def test_return_to_does_not_end_again_what_return_from_has_ended():
    to_caller, to_untraced, further, after_call = yield (
        [enter(F), enter(G), leave(G), resume(F)],
        [enter(F), enter(G), leave(G), resume(MAIN)],
        [enter(F), enter(G), enter(H), leave(H), resume(F)],
        [enter(F), leave(F), enter(G), resume(MAIN)],
    )
    assert to_caller.return_in == to_untraced.return_in == {2: 3}
    assert (further.return_in, after_call.return_in) == ({2: 5, 3: 4}, {1: 2, 3: 4})


@story
def test_an_outer_call_that_never_returns_casts_doubt_only_once_the_file_is_known():
    shown = yield [enter(F), enter(F), leave(F)]
    assert (doubted(shown, "return_in"), doubted(shown, "call_in")) == ({2}, {3})
    assert 3 not in shown.in_one_pass.guess


@story_with_exceptions
def test_a_return_in_recursion_is_certain_where_exceptions_are_traced():
    raising, recursive = yield [enter(G), (A, "exception_from", G, ("error", "x"))], [enter(F), enter(F), leave(F)]
    assert (raising.call_in, recursive.call_in, recursive.guess) == ({2: 1}, {3: 2}, {})


@story
def test_a_slice_runs_from_its_processes_latest_start_to_its_first_end():
    shown = yield timed((A, "in", 0), (A, "in", 0), (B, "out", 0), (A, "gc_end", []), (A, "out", 0), (A, "out", 0))
    assert (shown.end_in, shown.start_in, shown.duration) == ({2: 5}, {5: 2}, {2: 14, 5: 14})


def test_folded_stacks_are_at_most_256_deep_and_lose_no_time(write):
    names = [f"m:f/{arity}" for arity in range(258)]
    functions = [("m", "f", arity) for arity in range(258)]
    events = [*map(enter, functions), *map(leave, reversed(functions))]
    assert folded(write(*(at(micros, item) for micros, item in enumerate(events)))) == {
        **{";".join(names[:depth]): 2 for depth in range(1, 257)},
        ";".join([*names[:255], names[256]]): 2,
        ";".join([*names[:255], names[257]]): 1,
    }


def test_a_function_whose_returns_are_not_traced_is_in_no_folded_stack(write):
    assert folded(write(*timed(enter(F), enter(G), enter(H), leave(H), leave(F)))) == {
        "m:f/0": 1 + 2 + 8,
        "m:f/0;m:h/0": 4,
    }


def test_a_call_that_must_have_raised_holds_no_later_call_in_a_folded_stack(write):
    path = write(*timed(enter(F), enter(G), leave(G), enter(G), enter(H), leave(H), leave(F)))
    assert folded(path) == {"m:f/0": 1 + 4 + 8 + 32, "m:f/0;m:g/0": 2, "m:f/0;m:h/0": 16}


def test_folded_times_are_summed_over_processes_and_then_rounded(write):
    calls = [(A, F, 499), (A, G, 500), (A, H, 800), (B, H, 800), (B, H, 800)]
    records = [
        stamped(monotonic(1000 * index + ns), item)
        for index, (who, function, duration) in enumerate(calls)
        for ns, item in [(0, (who, "call", function)), (duration, (who, "return_from", function, 1))]
    ]
    assert folded(write(*records)) == {"m:g/0": 1, "m:h/0": 2}

"""Which calls are open, what ends them, and whose time it is."""
from events import A, B, send
from shark import erltrace
from stories import Stories, at, monotonic, stamped, untimed

FIELDS = "call_in", "return_in", "parent_in", "depth", "stack", "duration", "own_time", "start_in", "end_in", "guess"
story, story_with_exceptions = Stories(*FIELDS), Stories(*FIELDS)

F, G, H, MAIN = (("m", name, 0) for name in ("f", "g", "h", "main"))


def enter(function, *match_result):
    return A, "call", function, *match_result


def leave(function):
    return A, "return_from", function, "ok"


def resume(function):
    return A, "return_to", function


def timed(*events):
    """Each event takes twice as long as the one before, so a sum shows which were counted."""
    return [at(2**index - 1, item) for index, item in enumerate(events)]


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
def test_the_enclosing_call_is_a_guess_unless_its_return_would_show():
    never, once, by_return_to = yield (
        [enter(F), send(A, "x", B), enter(G), leave(G)],
        [enter(F), leave(F), enter(F), send(A, "x", B)],
        [enter(F), enter(G), resume(F), send(A, "x", B)],
    )
    assert never.guess == dict.fromkeys((2, 3, 4), "still open")
    assert once.guess == by_return_to.guess == {}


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
    assert (bare.return_in, bare.guess) == ({1: 3, 2: 3}, dict.fromkeys((1, 2, 3), "return_to"))
    assert [shown.return_in for shown in (single, tail, body)] == [{1: 2}, {1: 3, 2: 3}, {2: 3}]
    assert single.guess == tail.guess == body.guess == {}


@story
def test_return_to_out_of_a_loop_of_one_function_is_certain():
    shown = yield [enter(F), enter(F), enter(F), resume(MAIN)]
    assert (shown.return_in, shown.guess) == ({1: 4, 2: 4, 3: 4}, {})


@story
def test_return_to_into_a_recursion_is_a_guess_unless_the_call_names_its_caller():
    bare, named = yield (
        [enter(F), enter(F), enter(G), resume(F)],
        [enter(F, ("cp", MAIN)), enter(F, ("cp", H)), enter(G, ("cp", F)), resume(F)],
    )
    assert bare.return_in == named.return_in == {3: 4}
    assert (bare.guess, named.guess) == ({3: "return_to", 4: "return_to"}, {})


@story
def test_a_call_from_its_own_function_may_be_a_tail_call_even_if_it_names_its_caller():
    shown = yield [enter(F, ("cp", MAIN)), enter(F, ("cp", F)), enter(F, ("cp", F)), resume(F)]
    assert (shown.return_in, shown.guess) == ({3: 4}, {3: "return_to", 4: "return_to"})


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
    assert shown.guess == {2: "caught", 3: "caught"}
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


def test_folded_times_are_summed_over_processes_and_then_rounded(write):
    calls = [(A, F, 499), (A, G, 500), (A, H, 800), (B, H, 800), (B, H, 800)]
    records = [
        stamped(monotonic(1000 * index + ns), item)
        for index, (who, function, duration) in enumerate(calls)
        for ns, item in [(0, (who, "call", function)), (duration, (who, "return_from", function, 1))]
    ]
    assert folded(write(*records)) == {"m:g/0": 1, "m:h/0": 2}

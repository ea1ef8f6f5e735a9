"""Calls that began before the recording: from built traces, and from a node that has really hung."""
import json

import pytest

from events import A, B, C, call, described, receive, reply, send
from recording import ERLTRACE, arguments_for
from shark import INFO, dissect, erltrace
from shopping import recording, shop_node, until
from stories import Stories, at
from terms import drop, pid, record, ref, wall

FIELDS = INFO, "still_waiting", "deadlock", "stuck_behind", "guess", "guess.about", "cause.guess"
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)

D = pid(4)
SECOND = 10**6
STACK = ("stack", [("gen", "do_call", 4, [("line", 9)]), ("m", "order", 1, [("file", "m.erl".encode()), ("line", 7)])])


def waiting(caller, *server, **facts):
    return record(("waiting", caller, *server, [STACK, *facts.items()], wall(0)))


def stack(server):
    return record(("stack", server, [STACK], wall(0)))


@story
def test_a_wait_lasts_though_others_write_to_the_caller():
    others = [receive(A, call(C, 1)), receive(A, "tick"), (A, "getting_linked", C), (A, "gc_minor_start", [])]
    known, unknown = yield [waiting(A, B), *others], [waiting(A)]
    assert list(known.still_waiting) == list(unknown.still_waiting) == [1]
    assert known.info[1] == "<0.1.0> → <0.2.0>  WAITING in m:order/1 (m.erl:7) [lasts to the end]"
    assert known.in_one_pass.still_waiting == {}


ENDS = [
    receive(A, reply(1)),
    receive(A, reply(1, ref(1))),
    receive(A, "timeout"),
    send(A, "next", C),
    (A, "call", ("m", "next", [])),
    (A, "exit", "killed"),
]


@story
def test_a_wait_ends_with_whatever_shows_the_caller_going_on_even_if_that_is_written_first():
    cases = yield tuple(events for end in ENDS for events in ([waiting(A, B), end], [end, waiting(A, B)]))
    assert [shown.still_waiting for shown in cases] == [{}] * 2 * len(ENDS)


@story
def test_only_the_death_of_what_may_be_its_server_ends_a_wait():
    def down(who):
        return receive(A, ("DOWN", ref(1), "process", who, "killed"))

    cases = yield [waiting(A, B), down(B)], [waiting(A), down(C)], [down(C), waiting(A, B, monitors=2), down(D)]
    assert [list(shown.still_waiting) for shown in cases] == [[], [], [2]]


@story_with_gap
def test_across_a_gap_no_wait_is_said_to_last_and_their_cycle_is_a_guess():
    shown = yield [waiting(A, B), waiting(B, A), drop(3), receive(C, "x")]
    assert (shown.still_waiting, shown.cause_guess) == ({}, {1: "unseen reply", 2: "unseen reply"})


HEADING = record(("recording", "a@h", [], wall(0)))


@story
def test_a_call_may_have_ended_between_two_recordings():
    first, second = call(A, 1, ref(1)), call(B, 2, ref(2))
    later = [HEADING, receive(B, "go"), send(B, second, A), receive(A, second)]
    early, traced = yield [HEADING, waiting(A, B), *later], [HEADING, send(A, first, B), receive(B, first), *later]
    assert (early.still_waiting, early.deadlock, traced.deadlock) == ({}, {}, {})


@story
def test_an_earlier_recording_hides_no_deadlock():
    shown = yield [HEADING, waiting(A, C), send(B, "x", C), HEADING, waiting(A, B), waiting(B, A)]
    assert (list(shown.deadlock), list(shown.still_waiting), shown.cause_guess) == ([5, 6], [5, 6], {})


@story
def test_a_cycle_of_early_waits_is_a_deadlock_that_holds_later_requests_too():
    shown = yield [waiting(C, A), waiting(A, B), waiting(B, A), send(D, call(D, 1), B)]
    assert (list(shown.deadlock), shown.stuck_behind.keys(), shown.cause_guess) == ([2, 3], {1, 4}, {})


@story
def test_a_request_in_the_trace_can_close_a_cycle_with_an_early_wait():
    request = call(B, 1, ref(1))
    shown = yield [waiting(A, B), receive(B, "go"), send(B, request, A), receive(A, request)]
    assert list(shown.deadlock) == [1, 3]


@story
def test_a_cycle_that_a_reply_ends_is_no_deadlock_but_one_that_a_timeout_ends_is():
    cycle = [waiting(A, B), waiting(B, A)]
    answered, timed_out = yield tuple([*cycle, at(SECOND, receive(A, end))] for end in (reply(1), "timeout"))
    assert (list(answered.deadlock), list(timed_out.deadlock)) == ([], [1, 2])


@story
def test_a_server_that_was_picked_among_several_monitors_is_a_guess():
    picked, unknown = yield [waiting(A, B, monitors=3), waiting(B, A)], [waiting(A, monitors=3)]
    assert (picked.guess, picked.guess_about) == ({1: "monitored"}, {1: "erltrace.to"})
    assert (picked.cause_guess, unknown.guess) == ({1: "monitored", 2: "monitored"}, {})


def waits_in(path):
    items = json.loads(erltrace("explain", "--json", path).stdout)["waiting"]
    return [(item["count"], [detail["frame"] for detail in item["details"]]) for item in items]


def test_explain_counts_the_calls_to_each_server_and_says_where_that_is(write):
    path = write(waiting(pid(5)), waiting(A, C), waiting(B, C), waiting(C, D), stack(D))
    assert waits_in(path) == [(2, [2, 4]), (1, [1]), (1, [4, 5])]
    assert b"No problems" not in erltrace("explain", path).stdout
    erltrace("check", path)


def test_a_record_from_after_tracing_has_stopped_makes_no_request_seem_old(write):
    under_way = [at(0, send(A, call(A, 1), B)), at(1, receive(B, call(A, 1))), at(2, receive(A, "tick"))]
    assert waits_in(write(*under_way, record(("waiting", C, [], wall(SECOND))))) == [(1, [4])]


def test_check_fails_on_an_early_deadlock_unless_its_servers_are_allowed(write):
    path = write(described(A, name="cart"), described(B, name="cash"), waiting(A, B), waiting(B, A))
    assert b"Deadlock" in erltrace("check", path, status=1).stdout
    erltrace("check", "--allow-role", "ca*", path)


def test_a_cut_has_no_wait_without_the_reply_that_ends_it(write):
    crash = [at(2, receive(B, "go")), at(3, (B, "exit", "oops"))]
    path = write(at(0, send(C, "go", B)), waiting(A, D), at(1, send(C, "go", A)), *crash, at(4, receive(A, reply(1))))
    for frame in 2, 3, 5:
        cut = write(erltrace("grep", "--around", frame, path).stdout, name="cut.trace")
        assert not any(shown["still_waiting"] for shown in dissect(cut, "still_waiting", options=["-2"]).values())


@pytest.fixture
def node(tmp_path):
    with shop_node(tmp_path) as running:
        yield running


WAITS = (
    "lists:sort([list_to_tuple(lists:sublist(tuple_to_list(R), 2, tuple_size(R) - 3)) "
    "|| R <- Read(), element(1, R) == waiting])"
)
DEADLOCK = "gen_server:cast(cart, fun() -> gen_statem:call(till, fun() -> shop:run(cart, ping) end) end)"
IS_CALLING = "process_info(%s, current_function) == {current_function, {gen, do_call, 4}}"


def test_a_node_that_hung_before_the_recording(node):
    """cart and till call each other. shelf hangs in a cast, and Client, which monitors others too, calls it."""
    node("Cart = whereis(cart), Till = whereis(till), Shelf = whereis(shelf)")
    node(DEADLOCK)
    node("gen_server:cast(shelf, fun shop:idle/0)")
    node("Client = spawn(fun() -> monitor(process, order_sup), shop:run(shelf, ping) end)")
    node("register(client, Client)")
    until(node, " andalso ".join(IS_CALLING % caller for caller in ("Cart", "Till", "Client")))
    with recording(node, processes="cart,till,shelf,client"):
        until(node, "lists:keymember(stack, 1, Read())")
    assert node(WAITS) == node("lists:sort([{Cart, Till}, {Till, Cart}, {Client, Shelf}])")
    assert node("[{P, hd(S)} || {stack, P, [{stack, S}], _} <- Read()]") == node(
        "[{Shelf, hd(element(2, process_info(Shelf, current_stacktrace)))}]"
    )
    told = json.loads(erltrace("explain", "--json", node.output).stdout)
    assert [(item["kind"], item["members"], item["guess"]) for item in told["problems"]] == [("deadlock", 2, False)]
    (wait,) = told["waiting"]
    assert wait["guess"] and wait["details"][1]["line"].startswith("shelf  STACK in shop:wait/0")
    node.wait_until_clean()


def problems(path):
    return [item["kind"] for item in json.loads(erltrace("explain", "--json", path).stdout)["problems"]]


def test_callers_that_only_seem_to_wait(node):
    """One calls again and again, and hides its events. The other is suspended, and has its reply."""
    node("Nap = fun() -> timer:sleep(400) end, Again = fun Loop() -> shop:run(shelf, Nap), Loop() end, ok")
    node("proc_lib:spawn(fun() -> process_flag(sensitive, true), Again() end)")
    node("Held = spawn(shop, run, [cart, fun shop:idle/0])")
    until(node, IS_CALLING % "Held")
    node("erlang:suspend_process(Held), cart ! {stop, now}")
    with recording(node):
        node("timer:sleep(800)")
    assert b"\7waiting" not in node.output.read_bytes()


def test_a_server_is_found_below_a_deep_stack_among_several_monitors(node):
    node("Deep = fun Down(0) -> shop:run(cart, ping); Down(N) -> lists:foreach(Down, [N - 1]), [N] end, ok")
    node("gen_server:cast(cart, fun() -> monitor(process, order_sup), shop:run(shelf, fun() -> Deep(9) end) end)")
    until(node, IS_CALLING % "whereis(shelf)")
    with recording(node, processes="cart,shelf"):
        until(node, "lists:keymember(waiting, 1, Read())")
    assert problems(node.output) == ["deadlock"]


@pytest.mark.parametrize("options", [["--max-events", 20], ["--keep", 0.2, "--max-seconds", 1]], ids=["limit", "keep"])
def test_a_busy_node_still_shows_its_deadlock(node, tmp_path, options):
    node(DEADLOCK)
    node("spawn(fun Loop() -> shop:run(shelf, ping), timer:sleep(1), Loop() end)")
    until(node, IS_CALLING % "whereis(till)")
    erltrace("record", node.name, *arguments_for(node, *options), env=node.env)
    assert problems(tmp_path / "out.trace") == ["deadlock"]


def test_keep_lets_go_of_a_wait_that_has_ended(node, tmp_path):
    node("spawn(fun() -> shop:run(cart, fun shop:idle/0), shop:idle() end)")
    node("spawn(fun Loop() -> shop:run(shelf, ping), timer:sleep(1), Loop() end)")
    options = arguments_for(node, "--keep", 0.2, "--max-seconds", 2)
    with node.capturing([ERLTRACE, "record", node.name, *options]) as recorder:
        node("timer:sleep(700), cart ! {stop, now}")
        assert recorder.wait(30) == 0
    assert waits_in(tmp_path / "out.trace") == []


def test_no_wait_is_noted_if_its_end_would_not_show(node):
    node("gen_server:cast(shelf, fun shop:idle/0), Client = spawn(shop, run, [shelf, ping])")
    until(node, IS_CALLING % "Client")
    with recording(node, events="send,procs"):
        node("timer:sleep(400)")
    assert node(WAITS) == "[]"

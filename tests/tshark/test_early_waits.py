"""Calls that began before the recording: as built traces show them."""
import json

import pytest

from events import A, B, C, call, described, receive, reply, send
from shark import INFO, dissect, erltrace, matching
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
    assert known.info[1] == "[lasts to the end] WAITING in m:order/1 (m.erl:7)"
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


def down(server, reason):
    return at(9, receive(A, ("DOWN", ref(1), "process", server, reason)))


TIMEOUT = at(9, receive(A, "timeout"))


@pytest.mark.parametrize("records, problems", [
    ([waiting(A, B), TIMEOUT], ["no_reply"]),
    ([waiting(A), TIMEOUT], ["no_reply"]),
    ([waiting(A, B), at(8, (B, "exit", "normal")), down(B, "normal")], ["server_died"]),
    ([waiting(A, B), down(B, "noconnection")], ["connection_lost"]),
    ([waiting(A, B), TIMEOUT, at(10, (A, "exit", ("timeout", ("gen_server", "call", [B, "ping"]))))], ["crash"]),
    ([waiting(A, B), at(8, (B, "exit", "broken")), down(B, "broken")], ["crash"]),
    ([waiting(A, B), at(8, receive(A, reply(1))), TIMEOUT], []),
    ([waiting(A), down(C, "normal")], []),
    ([waiting(A, B), drop(1), TIMEOUT], ["incomplete"]),
])
def test_a_wait_that_fails_is_a_problem_as_any_failed_request_is(write, records, problems):
    path = write(*records)
    assert [item["kind"] for item in json.loads(erltrace("explain", "--json", path).stdout)["problems"]] == problems
    erltrace("check", path, status=len(problems))
    assert (1 in matching(path, "erltrace.problem", "-2")) == (problems not in ([], ["incomplete"]))

"""Requests of protocols other than gen's, and of protocols that erltrace has never been told of."""
import pytest

from events import A, B, C, receive, send
from shark import dissect, matching, trace
from stories import Stories
from terms import port, ref

story = Stories("outcome", "reply_in", "request_in", "request.tag", "from", "guess", "unanswered")

GIVE_UP = receive(A, "timeout")


def requests(name, field):
    frames = dissect(trace(name), field, options=["-2", "-Y", f"erltrace.{field}"])
    return {number: frame.one(field) for number, frame in frames.items()}


@pytest.mark.parametrize(
    "name, replies",
    [
        ("otp-servers", {2: 5, 8: 10, 16: 23, 26: 28, 30: 32}),  # mnesia twice, dets, a file, the code server
        ("gen-fsm", {2: 5, 7: 9, 11: 13}),  # the start, and two synchronous events
        ("db-connection", {4: 6, 10: 15}),
        ("gleam", {3: 6, 8: 12}),
        ("rpc-local", {2: 4, 6: 8, 10: 13, 15: 17, 19: 21}),
        ("erpc", {2: 4, 6: 9, 11: 13, 15: 19}),
    ],
)
def test_a_recorded_request_finds_its_reply(name, replies):
    assert requests(name, "reply_in").items() >= {request: str(reply) for request, reply in replies.items()}.items()


@pytest.mark.parametrize(
    "name, outcomes",
    [
        ("gen-fsm", {15: "no_reply", 19: None}),
        ("gleam", {2: None, 3: "answered", 8: "late", 14: None}),  # a cast, two calls and a subscription
        ("erpc", {2: "answered", 11: "answered", 15: "late"}),
        ("multi-call", {6: "answered", 7: "answered", 21: "answered", 22: "late"}),
        ("netsplit", {2: "answered", 7: "connection_lost", 16: "connection_lost", 28: "server_died"}),
        # Task.shutdown, Enum.take on a stream, on_timeout: :kill_task, and yield followed by shutdown.
        ("task-cancel", {6: "answered", 11: "cancelled", 54: "cancelled", 89: "no_reply", 114: "no_reply"}),
        ("task-cancel", {34: None, 79: None}),  # these open the two streams
        ("task-await", {6: "no_reply"}),
    ],
)
def test_a_recorded_outcome_is_what_the_caller_saw(name, outcomes):
    found = requests(name, "outcome")
    assert {request: found.get(request) for request in outcomes} == outcomes


@pytest.mark.parametrize("passes", [[], ["-2"]], ids=["one pass", "two"])
@pytest.mark.parametrize(
    "name, crashes", [("rpc-local", [17]), ("erpc", [13]), ("multi-call", []), ("task-cancel", [])]
)
def test_only_real_failures_are_crashes(name, crashes, passes):
    assert matching(trace(name), "erltrace.abnormal_exit || erltrace.linked_exit", *passes) == crashes


def test_the_tag_of_a_task_or_an_rpc_is_its_function():
    tasks = requests("task-cancel", "request.tag")
    assert tasks[89] == "Elixir.Process:sleep/1" and tasks[6].startswith("#Fun<elixir_compiler_0.")
    assert requests("erpc", "request.tag")[2] == "far:add/2"


@story
def test_a_reference_that_comes_back_is_the_reply():
    ask, answer = ("get", A, ref(1)), ("got", 7, ref(1))
    both, caller, server = yield (
        [send(A, ask, B), receive(B, ask), send(B, answer, A), receive(A, answer)],
        [send(A, ask, B), receive(A, answer)],
        [receive(B, ask), send(B, answer, A)],
    )
    assert (both.reply_in, both.request_in, both.guess) == ({1: 3, 2: 3}, {3: 1, 4: 1}, {})
    for shown in caller, server:
        assert (shown.reply_in, shown.outcome, shown.request_tag[1]) == ({1: 2}, {1: "answered"}, "get")


@story
def test_a_subscription_or_a_stream_is_no_request():
    subscribe, news = send(A, ("subscribe", A, ref(1)), B), receive(A, ("news", ref(1)))
    for shown in (yield [subscribe, GIVE_UP, (B, "exit", "boom")], [subscribe, GIVE_UP, news, news]):
        assert (shown.outcome, shown.request_in, shown.unanswered) == ({}, {}, {})


@story
def test_a_reference_that_is_not_fresh_or_does_not_come_back_makes_no_request():
    use, mention = send(A, ("use", A, ref(1)), B), ("full", ref(1))
    for shown in (
        yield [use, use, receive(A, mention)],
        [use, send(B, mention, C)],
        [use, receive(A, ("DOWN", ref(1), "process", B, "boom"))],
        [send(A, mention, A), receive(A, mention)],
    ):
        assert shown.outcome == {}


@story
def test_what_an_unknown_protocol_leaves_open_is_a_guess():
    answer = receive(A, ("got", ref(1)))
    paused, nameless = yield (
        [send(A, ("get", A, ref(1), ref(2)), B), GIVE_UP, answer],
        [send(A, ("get", ref(1)), B), answer],
    )
    assert (paused.outcome, paused.guess[1]) == ({1: "late"}, "pause")
    assert (nameless.outcome, nameless.guess[1]) == ({1: "answered"}, "no return address")


@story
def test_a_socket_answers_commands_in_order():
    socket = port(1)
    command, done = receive(socket, (A, ("command", b"x"))), ("inet_reply", socket, "ok")
    answered, silent = yield [command, command, send(socket, done, A), receive(A, done), receive(A, done)], [command]
    assert (answered.reply_in, answered.request_in) == ({1: 3, 2: 5}, {3: 1, 4: 1, 5: 2})
    assert silent.outcome == {}


@story
def test_only_the_table_that_was_asked_answers_a_dets_call():
    shown = yield [send(A, ("$dets_call", A, "sync"), B), GIVE_UP, receive(A, (C, "ok")), receive(A, (B, "ok"))]
    assert (shown.reply_in, shown.outcome) == ({1: 4}, {1: "answered"})


@story
def test_each_call_without_a_tag_is_a_request_of_its_own():
    ask = send(A, ("code_call", A, "get_mode"), B)
    shown = yield [ask, ask, receive(A, ("code_server", "interactive")), receive(A, ("code_server", "stray"))]
    assert shown.request_in == {3: 2}


@story
def test_only_the_parent_is_answered_by_an_ack():
    spawn, ack = (A, "spawn", B, ("proc_lib", "init_p", 5)), ("ack", B, "ok")
    parent, other, silent = yield [spawn, send(B, ack, A)], [spawn, send(B, ack, C)], [spawn]
    assert (parent.reply_in, parent.request_tag[1]) == ({1: 2}, "start")
    assert other.outcome == silent.outcome == {}


@story
def test_a_message_from_the_vm_names_its_sender():
    shown = yield [
        receive(A, ("ETS-TRANSFER", "table", B, "gift")),
        receive(port(1), (B, ("command", b"x"))),
        receive(A, ("DOWN", ref(1), "process", B, "boom")),
        receive(A, ("DOWN", ref(2), "process", B, "noconnection")),
        receive(A, (B, ("command", b"x"))),
    ]
    assert getattr(shown, "from") == dict.fromkeys((1, 2, 3), "<a@h.2.0>")


@story
def test_a_table_that_changes_hands_is_no_request():
    def checkin(table):
        return receive(B, ("ETS-TRANSFER", ref(table), A, ("checkin", ref(9), 0)))

    def ping(table):
        return send(B, ("$gen_cast", ("ping", ref(table), "state")), A)

    shown = yield [checkin(1), ping(1), checkin(1), ping(2), checkin(2)]
    assert shown.outcome == {}


@story
def test_the_subject_that_a_gleam_actor_starts_with_is_no_request():
    shown = yield [send(B, (ref(1), ("ok", ("subject", B, ref(2)))), A),
                   send(A, (ref(2), ("total", ("subject", A, ref(3)))), B), send(B, (ref(3), 7), A)]
    assert shown.outcome == {2: "answered"}

"""Requests and their outcomes, on recordings and on files built to hold one trap each."""
import pytest

from events import A, B, C, FAR, call, receive, reply, send
from shark import content, dissect, trace
from terms import cons, event, pid, record, ref, split


@pytest.mark.long
@pytest.mark.parametrize("release", [18, 23, 24, 29])
@pytest.mark.parametrize("side", ["both", "client", "server"])
def test_requests_on_each_release(write, release, side):
    """The sections of the recording: four calls that are answered, a timeout, and at the end a crash."""
    path = trace(f"otp{release}-gen_server")
    frames = dissect(path, "pid", "name")
    server = next(frame["pid"] for frame in frames.values() if frame["name"] == ["counter"])
    kept = [
        data
        for data, frame in zip(split(content(path)), frames.values())
        if side == "both" or (frame["pid"] == server) == (side == "server")
    ]
    calls = 'erltrace.outcome && erltrace.message.tag in {"$gen_call", "system"}'
    requests = dissect(write(*kept), "outcome", "message", options=["-2", "-Y", calls]).values()
    outcomes = {frame.one("message").rsplit("},", 1)[1][:-1]: frame.one("outcome") for frame in requests}
    assert [outcomes[request] for request in ("{add,1}", "{add,3}", "{add,5}", "get_state", "{divide,0}")] == [
        "answered"
    ] * 4 + ["server_died"]
    assert (
        outcomes["{slow,60}"]
        == {"both": "late", "server": "answered", "client": "late" if release < 24 else "unknown"}[side]
    )


def test_statem_event_io_and_task_requests_are_answered(write):
    path = write(content(trace("otp29-protocols")), content(trace("elixir-genserver-task")))
    requests = dissect(
        path, "outcome", "message", options=["-2", "-Y", 'erltrace.outcome && erltrace.tag == "send"']
    ).values()
    for word in ("with_timeout", "sync_notify", "question", "io_request", "block_call", "'Elixir.Enum'|erlang,apply"):
        assert {
            frame.one("outcome") for frame in requests if any(part in frame.one("message") for part in word.split("|"))
        } >= {"answered"}


def test_every_shape_of_tag(analyse):
    tags = [
        ref(1),
        cons("alias", ref(2)),
        cons(cons("alias", ref(3)), ref(4)),
        (ref(5), "x@h"),
        (ref(5), "y@h"),
        ("$gen_request_id", ref(6)),
    ]
    events = [send(A, call(A, 0, tag), B) for tag in tags] + [receive(A, reply(0, tag)) for tag in reversed(tags)]
    assert analyse(events, "request_in")[6:] == [6, 5, 4, 3, 2, 1]


def test_a_tag_written_by_hand_is_good_for_one_reply_to_its_caller(analyse):
    asking, answer = send(A, call(A, 0, "tag"), B), receive(A, ("tag", 1))
    assert analyse([asking, receive(C, ("tag", 1)), answer, answer, asking, answer], "request_in") == [
        None,
        None,
        1,
        None,
        None,
        5,
    ]


def test_outcomes_without_a_reply(analyse):
    outcome = analyse(
        [
            send(B, "x", C),
            send(A, call(A, 1), B),
            receive(A, "timeout"),
            send(A, call(A, 2), C),
            receive(A, "timeout"),
            (A, "send_to_non_existing_process", call(A, 3), pid(9)),
            send(A, call(A, 4), B),
        ],
        "outcome",
    )
    assert [text for text in outcome if text] == ["no_reply", "unknown", "server_died", "pending"]


def test_a_reply_that_comes_through_its_alias_is_not_late(analyse):
    assert analyse([send(A, call(A, 1), B), receive(A, "timeout"), receive(A, reply(1))], "outcome")[0] == "answered"


def test_reply_time_keeps_to_one_clock(analyse):
    events = [
        event(*send(A, call(A, 1), FAR), at=0),
        event(*receive(FAR, call(A, 1)), at=5000),
        event(*send(FAR, reply(1), ref(1)), at=5001),
        event(*receive(A, reply(1)), at=7),
    ]
    assert analyse(events, "reply_time")[0] == "0.000007000"


def test_a_reply_is_late_whatever_the_servers_clock_says(analyse):
    events = [receive(FAR, call(A, 1)), send(FAR, reply(1), ref(1)), send(A, call(A, 1), FAR), receive(A, "timeout")]
    assert analyse(events, "outcome")[2] == "late"


def test_the_older_of_two_requests_can_time_out(analyse):
    events = [
        send(A, call(A, 1), B),
        send(A, call(A, 2), C),
        receive(A, reply(2)),
        receive(A, "timeout"),
        send(B, reply(1), ref(1)),
    ]
    assert analyse(events, "outcome")[:2] == ["late", "answered"]


def test_io_cannot_time_out(analyse):
    events = [send(A, ("io_request", A, ref(1), "x"), B), receive(A, "timeout"), receive(A, ("io_reply", ref(1), "ok"))]
    assert analyse(events, "outcome")[0] == "answered"


def test_reply_time_passes_over_a_different_kind_of_clock(analyse):
    monotonic = record(("trace_ts", B, "send", reply(1), ref(1), -576460751000000000))
    assert analyse([send(A, call(A, 1), B), monotonic, receive(A, reply(1))], "reply_time")[0] == "0.000002000"


def test_each_task_of_a_stream_is_a_request(analyse):
    tasks = [send(A, (A, (ref(1), number), A, [A], ("m", "f", [])), pid(5 + number)) for number in (0, 1)]
    assert analyse([*tasks, *(receive(A, ((ref(1), number), "ok")) for number in (1, 0, 2))], "request_in")[2:] == [
        2,
        1,
        None,
    ]


def test_which_request_a_server_died_of(analyse):
    def during(*events, reason="boom"):
        return analyse([send(B, "x", C), *events, (B, "exit", reason)], "exit_during")[-1]

    asking = send(A, call(A, 1), B)
    assert during(asking, reason=("boom", [("m", "handle_call", 3, [])])) == 2
    assert during(asking, reason=("boom", [("m", "f", 1, []), ("m", "handle_cast", 2, [])])) is None
    assert during(asking, send(A, ("system", (A, ref(2)), "resume"), B), send(B, (ref(2), "ok"), A)) == 2
    assert during(send(A, call(A, 1), C), send(C, call(A, 1), B)) == 2

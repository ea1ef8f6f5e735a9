"""erltrace.noise, which leaves one row for each thing that happened."""
import re

import pytest

from events import A, B, C, call, receive, receive_from, send, took
from shark import INFO, dissect, erlang
from terms import ref


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_a_real_vm_is_left_with_what_its_program_did(tmp_path, passes):
    erlang("chatter.escript", tmp_path / "chatter.trace")
    frames = list(dissect(tmp_path / "chatter.trace", "noise", "message", INFO, options=passes).values())
    messages = [frame.one("message") for frame in frames]
    during_the_work = frames[messages.index("go") : messages.index("done")]
    left = [
        re.sub(r" \[(reply|received) .*| #Fun.*", "", frame.one(INFO))
        for frame in during_the_work
        if not frame["noise"]
    ]
    assert left == [
        "SEND go",
        "LOG warning first line",
        'IO {put_chars,unicode,io_lib,format,["printed~n",[]]}',
        "SPAWN",
        "EXIT normal",
        "LOG warning second line",
    ]
    assert {"repeat", "link", "scheduling", "gc", "logger", "io", "code"} <= {frame.one("noise") for frame in frames}


def test_a_message_keeps_the_one_row_that_shows_it_first(analyse):
    events = [send(A, "x", B), receive_from(B, "x", A), took(B, "x"), receive_from(B, "y", C), took(B, "y")]
    assert analyse(events, "noise") == [None, "repeat", "repeat", None, "repeat"]


def test_a_problem_is_never_noise(analyse):
    load = ("code_call", A, ("ensure_loaded", "m"))
    events = [send(A, load, B), receive(B, load), (B, "exit", "boom"), (A, "exit", "normal")]
    noise, problems = analyse(events, "noise", "_ws.expert.message")
    assert problems[0] and noise == [None, "code", None, None]


def test_a_process_that_takes_io_requests_keeps_its_other_messages(analyse):
    printing = ("io_request", A, ref(1), ("put_chars", "unicode", b"hi"))
    events = [send(A, printing, B), send(B, call(B, 2), C), send(B, ("io_reply", ref(1), "ok"), A), send(C, "x", B)]
    assert analyse(events, "noise") == [None, None, "io", None]


def test_only_a_normal_end_is_skipped_by_those_who_are_told(analyse):
    events = [receive(A, ("EXIT", B, "normal")), receive(A, ("EXIT", C, "boom"))]
    assert analyse(events, "noise") == ["link", None]

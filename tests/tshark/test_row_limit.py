"""Views stop adding rows at erltrace.max_rows, and count the rest in one."""
import re

import pytest

from events import A, B, call, reply, send
from shark import dissect, tshark
from terms import event, pid, ref

MANY = 12


def events_of(number):
    function = "m", f"f{number}", 0
    return [
        (A, "call", function),
        (A, "return_from", function, "ok"),
        send(A, (*call(A, number)[:2], f"tag{number}"), B),
        send(B, reply(number), ref(number)),
        send(A, f"tag{number}", B),
        (pid(100 + number), "exit", "boom"),
    ]


@pytest.fixture
def path(write):
    return write(*(event(*item, at=at) for at, item in enumerate(sum(map(events_of, range(MANY)), []))))


@pytest.mark.parametrize(
    "view, own_row, rest_count, fixed_rows",
    [
        ("erltrace_functions,tree", r"m:f\d+/0", r"max_rows\) +(\d+)", 0),
        ("erltrace_processes,tree", r"<a@h\.1\d\d\.0>", r"max_rows\) +(\d+)", 2),
        ("erltrace_events,tree", r"tag\d+", r"max_rows\) +(\d+)", 2),
        ("erltrace,srt", r"tag\d+", r"max_rows\) +(\d+)", 0),
        ("expert", r"EXIT boom", r"(\d+) .*Abnormal exit \(others", 0),
    ],
    ids=lambda value: value if "erltrace" in str(value) or value == "expert" else "",
)
def test_the_rest_share_a_row_unless_the_limit_is_lifted(path, view, own_row, rest_count, fixed_rows):
    """`fixed_rows` of the limit go to the two processes, or the tags of the call and its reply, that come first."""
    limited, lifted = (tshark(path, "-2", "-q", "-z", view, "-o", f"erltrace.max_rows:{most}") for most in (5, 0))
    assert len(re.findall(own_row, limited)) == 5 - fixed_rows
    assert re.findall(rest_count, limited) == [str(MANY - 5 + fixed_rows)]
    assert len(re.findall(own_row, lifted)) == MANY and "max_rows" not in lifted


def test_a_frames_own_expert_item_is_never_cut(path):
    frames = dissect(path, "_ws.expert.message", options=["-o", "erltrace.max_rows:1", "-Y", "erltrace.abnormal_exit"])
    assert [frame.one("_ws.expert.message")[-9:] for frame in frames.values()] == ["EXIT boom"] * MANY

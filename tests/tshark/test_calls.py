"""Function calls and slices of time, on recordings and on files built to hold one trap each."""
import re

from events import A, B
from shark import DATA, content, dissect, erlang, trace, tshark


def test_calls_through_recursion_and_frames_that_never_return(analyse):
    f, g = ("m", "f", 0), ("m", "g", 0)
    call_in, depth, duration, own = analyse(
        [
            (A, "call", f),
            (A, "call", f),
            (B, "call", f),
            (A, "call", g),
            (A, "return_from", f, 1),
            (A, "return_from", g, 1),
            (A, "return_from", f, 1),
        ],
        "call_in",
        "depth",
        "duration",
        "own_time",
    )
    assert call_in == [None] * 4 + [2, None, 1] and depth == [1, 2, 1, 3, 2, 1, 1]
    assert (duration[0], own[0], duration[1], own[1], duration[3]) == (
        "0.000006000",
        "0.000003000",
        "0.000003000",
        "0.000003000",
        None,
    )


def test_return_to_ends_a_chain_of_tail_calls():
    frames = dissect(trace("tail"), "return_in", "stack", options=["-2"])
    assert [frame.number("return_in") for frame in frames.values()] == [5, 4, 4, None, None, 9, 9, 9, None]
    assert frames[3]["stack"] == ["edge:c/1", "edge:b/1", "edge:a/1"]


def test_calls_without_any_return_are_not_called_nested(analyse):
    assert analyse([(A, "call", ("m", "f", 0))] * 2, "parent_in") == [None, None]


def test_collections_and_turns_are_timed(analyse):
    assert analyse(
        [
            (A, "out", 0),
            (A, "in", 0),
            (A, "gc_minor_start", []),
            (A, "gc_minor_end", []),
            (A, "out", 0),
            (A, "gc_major_start", []),
        ],
        "duration",
    ) == [None, "0.000003000", "0.000001000", "0.000001000", "0.000003000", None]


def functions_statistic(path):
    """The count, total time and own time of each function, with the times in µs."""
    text = tshark(path, "-2", "-q", "-z", "erltrace_functions,tree")
    row = r"^ (\S+) +(\d+) .*(?:\n  \w.*)+\n   total time \S+ +(\d+) .*\n   own time \S+ +(\d+) "
    rows = re.findall(row, text, re.M)
    return {function.replace("'", ""): tuple(map(int, figures)) for function, *figures in rows}


def test_the_functions_statistic_agrees_with_fprof_on_tail_recursion(write):
    path = write(content(DATA / "calls/recursion.trace.gz"))
    expected = {
        function: (int(count), round(1000 * float(total)), round(1000 * float(own)))
        for function, count, total, own in map(str.split, erlang("fprof.escript", path, "totals").splitlines())
        if count != "0"
    }
    assert "lists:do_flatten/2" in expected and functions_statistic(path) == expected


def test_a_server_wakes_from_hibernation_with_an_empty_stack():
    frames = dissect(DATA / "calls/hibernation.trace.gz", "tag", "mfa", "depth", "parent_in", options=["-2"])
    calls = [frame for frame in frames.values() if frame.one("tag") == "call"]
    wakings = [(call.one("depth"), call.one("parent_in")) for call in calls if call["mfa"] == ["proc_lib:wake_up/3"]]
    assert wakings == [("1", None)] * 3
    assert len({call.one("depth") for call in calls if call["mfa"] == ["record:handle_call/3"]}) == 1

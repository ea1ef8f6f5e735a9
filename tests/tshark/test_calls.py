"""Function calls and slices of time, on recordings and on files built to hold one trap each."""
from events import A, B
from shark import dissect, trace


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


def test_a_return_in_recursion_is_a_guess_if_an_exception_would_not_show(analyse):
    enter, leave = (A, "call", ("m", "f", 0)), (A, "return_from", ("m", "f", 0), 1)
    assert "exception" in analyse([enter, enter, leave], "guess")[2]
    assert analyse([enter, enter, leave, leave], "guess") == [None] * 4

"""What the analysis still concludes where events are missing."""
from events import A, B, C, FAR, call, receive, reply, send
from stories import Stories, at
from terms import Raw, drop, record, ref, wall

story = Stories(
    *("sent_in", "guess", "outcome", "exit_during", "exit_root", "start_in", "end_in", "duration"),
    *("call_in", "depth", "mailbox_time"),
)

GAP = drop(1)
F, G = ("m", "f", 0), ("m", "g", 0)


@story
def test_only_a_message_that_spans_a_gap_is_in_doubt():
    whole = [send(A, "x", B), receive(B, "x")]
    shown = yield [*whole, send(A, "y", B), GAP, *whole, receive(B, "y")]
    assert (shown.sent_in, shown.guess) == ({2: 1, 6: 5, 7: 3}, {3: "gap", 7: "gap"})


@story
def test_a_drop_term_and_an_unreadable_record_are_gaps_too():
    cases = yield tuple(
        [send(A, "x", B), gap, receive(B, "x")] for gap in (record(("drop", 1)), record(("trace", A, Raw(b"\1"))))
    )
    assert [shown.guess for shown in cases] == [{1: "gap", 3: "gap"}] * 2


@story
def test_a_receive_before_a_gap_and_its_send_after_it_are_in_doubt():
    shown = yield [receive(FAR, ref(1)), GAP, send(A, ref(1), FAR)]
    assert (shown.sent_in, shown.guess) == ({1: 3}, {1: "gap", 3: "gap"})


@story
def test_a_send_that_was_lost_in_a_gap_does_not_shift_the_equal_ones_after_it():
    whole = [send(A, "x", B), receive(B, "x")]
    shown = yield [send(A, "x", B), GAP, *whole, *whole]
    assert (shown.sent_in, shown.guess) == ({4: 3, 6: 5}, {3: "gap", 4: "gap"})


@story
def test_after_a_gap_only_a_reply_or_a_down_settles_a_request():
    ends = (
        send(B, reply(1), ref(1)),
        receive(A, ("DOWN", ref(1), "process", B, "boom")),
        receive(A, "timeout"),
        (B, "exit", "boom"),
    )
    cases = yield tuple([send(B, "x", C), send(A, call(A, 1), B), GAP, end] for end in ends)
    assert [shown.outcome[2] for shown in cases] == ["answered", "server_died", "unknown", "unknown"]
    assert (cases[3].exit_during, cases[3].guess) == ({4: 2}, {4: "served"})


@story
def test_a_remote_reply_is_not_late_if_its_receive_may_be_lost():
    shown = yield [send(A, call(A, 1), FAR), send(FAR, reply(1), ref(1)), GAP, receive(A, "timeout")]
    assert shown.outcome == {1: "answered"}


@story
def test_a_link_outlasts_a_gap_but_an_exit_across_one_is_a_guess():
    link, first, second = (A, "link", B), (A, "exit", "boom"), (B, "exit", "boom")
    after, across = yield [link, GAP, first, second], [link, first, GAP, second]
    assert (after.exit_root, after.guess) == ({3: 3, 4: 3}, {})
    assert (across.exit_root, across.guess) == ({2: 2, 4: 2}, {4: "gap"})


@story
def test_collections_and_turns_are_not_paired_across_a_gap():
    start, end = (A, "gc_minor_start", []), (A, "gc_minor_end", [])
    shown = yield [(A, "in", 0), start, GAP, end, start, end, (A, "out", 0)]
    assert (shown.end_in, shown.start_in, shown.duration) == ({5: 6}, {6: 5}, {5: 1, 6: 1})


@story
def test_a_stack_starts_afresh_after_a_gap():
    leave = A, "return_from", F, 1
    shown = yield [(A, "call", F), (A, "call", G), GAP, send(A, "x", B), (A, "call", F), leave, leave]
    assert (shown.depth, shown.call_in) == ({1: 1, 2: 2, 5: 1, 6: 1}, {6: 5})
    assert 6 not in shown.guess


@story
def test_a_time_in_the_mailbox_across_a_gap_is_a_guess():
    details = [("size", 5), ("queue_length", 1)]
    entered, left = (record(("probe", f"message-{kind}", [], A, details, wall(0))) for kind in ("queued", "receive"))
    shown = yield [entered, GAP, left]
    assert shown.guess == {1: "mailbox", 3: "mailbox"}


def test_a_file_that_ends_inside_a_record_has_no_gap_but_one_that_ends_with_a_drop_has(analyse):
    asking = [send(B, "x", C), send(A, call(A, 1), B)]
    cut = at(2, receive(C, "x"))[:-3]
    assert [analyse([*asking, end], "outcome")[1] for end in (cut, GAP)] == ["pending", "unknown"]

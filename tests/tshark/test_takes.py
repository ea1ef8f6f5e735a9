"""What the analysis makes of a recorded sender, and of the moment when a behaviour takes a message."""
from events import A, B, C, FAR, call, described, receive, receive_from, reply, send, took
from shark import INFO
from stories import Stories
from terms import drop, pid, ref

FIELDS = ("from", "sent_in", "received_in", "taken_in", "mailbox_time", "guess", "timeout", "match_result",
          "request.id", "exit_during", INFO)
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)

CRASH = "badarith", [("m", "f", 1, [("line", 3)])]


def senders(shown):
    return getattr(shown, "from")


@story
def test_a_recorded_sender_is_certain_and_is_no_match_result():
    shown = yield [receive_from(B, "hi", A), receive_from(B, "hi", "undefined")]
    assert senders(shown) == {1: "<a@h.1.0>"}
    assert shown.guess == shown.match_result == {}


@story
def test_a_pid_that_another_match_specification_added_is_a_guess():
    alone, paired = yield ([(B, "receive", "hi", A)], [send(C, "hi", B), (B, "receive", "hi", A)])
    assert (senders(alone), alone.guess) == ({1: "<a@h.1.0>"}, {1: "matched sender"})
    assert (senders(paired)[2], paired.guess) == ("<a@h.3.0>", {})


@story
def test_recorded_senders_tell_equal_messages_apart():
    cases = yield tuple(
        [send(first, "x", B), send(C, "x", B), receive_from(B, "x", C), receive_from(B, "x", first)]
        for first in (A, FAR)
    )
    assert [shown.sent_in for shown in cases] == [{3: 2, 4: 1}] * 2
    assert [shown.guess for shown in cases] == [{}] * 2
    assert cases[0].in_one_pass.sent_in == {3: 2, 4: 1}


@story
def test_a_sender_is_found_behind_any_number_of_others():
    crowd = [pid(100 + number) for number in range(300)]
    shown = yield [*(send(who, "x", B) for who in crowd), receive_from(B, "x", crowd[-1])]
    assert (shown.sent_in, shown.guess) == ({301: 300}, {})


@story
def test_neither_a_timer_nor_an_untraced_process_takes_the_send_of_another():
    cases = yield tuple(
        [send(A, "tick", B), receive_from(B, "tick", other), receive_from(B, "tick", A)] for other in ("timer", C)
    )
    assert [shown.sent_in for shown in cases] == [{3: 1}] * 2
    assert "from a timer" in cases[0].info[2]


@story
def test_a_timeout_that_a_process_sent_is_no_expired_after():
    shown = yield [receive_from(B, "timeout", A), receive_from(B, "timeout", "timer")]
    assert list(shown.timeout) == [2]


@story
def test_a_reply_is_credited_to_its_recorded_sender():
    shown = yield [send(A, call(A, 1), B), receive_from(A, reply(1), C)]
    assert (senders(shown)[2], shown.guess) == ("<a@h.3.0>", {})


@story
def test_a_take_leads_to_its_message_and_tells_how_long_that_waited():
    shown = yield [send(A, call(A, 1), B), receive(B, call(A, 1)), send(B, "other", C), took(B, call(A, 1))]
    assert (shown.sent_in[4], shown.received_in[4], senders(shown)[4]) == (1, 2, "<a@h.1.0>")
    assert shown.taken_in == {1: 4, 2: 4}
    assert shown.mailbox_time == {2: 3, 4: 3}
    assert shown.request_id == {1: 1, 2: 1, 4: 1}
    assert shown.info[4] == "TOOK CALL ping [sent #1; in the mailbox for 3 µs]"


@story
def test_equal_messages_are_taken_in_order():
    shown = yield [receive(B, "x"), receive(B, "x"), took(B, "x"), took(B, "x")]
    assert (shown.taken_in, shown.guess) == ({1: 3, 2: 4}, {})


@story
def test_a_message_that_a_callback_consumed_is_not_taken_later():
    shown = yield [receive(B, "x"), receive(B, "y"), took(B, "y"), receive(B, "x"), took(B, "x")]
    assert shown.taken_in == {2: 3, 4: 5}
    assert shown.guess == {4: "taken", 5: "taken"}


@story
def test_a_server_with_priorities_comes_back_to_what_it_passed_over():
    shown = yield [
        *(receive(B, message) for message in ("low", "high")), took(B, "high"), took(B, "low"),
        *(receive(B, message) for message in ("low", "high", "low")), took(B, "high"), took(B, "low"), took(B, "low"),
    ]
    assert (shown.taken_in, shown.guess) == ({1: 4, 2: 3, 5: 9, 6: 8, 7: 10}, {})


@story
def test_a_servers_timeout_is_the_latest_one():
    shown = yield [receive(B, "timeout"), receive(B, "timeout"), took(B, "timeout")]
    assert shown.taken_in == {2: 3}


@story
def test_equal_messages_from_before_the_trace_put_takes_in_doubt():
    told, found_out, drained = yield (
        [described(B, queue_length=1), receive(B, "x"), took(B, "x")],
        [receive(B, "x"), took(B, "x"), took(B, "x")],
        [described(B, queue_length=1), receive(B, ref(1)), took(B, ref(1)), receive(B, "x"), took(B, "x")],
    )
    assert told.guess == {2: "taken", 3: "taken"}
    assert found_out.guess == {1: "taken", 2: "taken"}
    assert drained.guess == {}


@story_with_gap
def test_a_gap_puts_equal_messages_in_doubt():
    shown = yield [receive(B, "x"), receive(B, ref(1)), drop(2), took(B, "x"), took(B, ref(1))]
    assert shown.guess == {1: "taken", 4: "taken"}


@story
def test_a_crash_is_blamed_on_what_was_taken_last():
    waiting = [receive(B, call(A, 1)), receive(B, "cast"), receive(B, call(C, 2)), send(B, "busy", A)]
    second_call, cast, killed = yield (
        [*waiting, took(B, call(A, 1)), took(B, "cast"), took(B, call(C, 2)), (B, "exit", CRASH)],
        [*waiting, took(B, call(A, 1)), took(B, "cast"), (B, "exit", CRASH)],
        [*waiting, took(B, call(A, 1)), (B, "exit", "killed")],
    )
    assert (second_call.exit_during, second_call.guess.get(8)) == ({8: 3}, None)
    assert cast.exit_during == {}
    assert (killed.exit_during, killed.guess[6]) == ({6: 1}, "served")

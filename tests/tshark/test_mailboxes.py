"""What the analysis makes of probes: the time in a mailbox, and the send that has a probe's content."""
from events import A, B, C, receive, send
from shark import INFO
from stories import Stories, at
from terms import record, wall

story = Stories("mailbox_time", "content_in", "guess", INFO)


def mailbox(*steps):
    """Each step is a probe's name, the message's size and the mailbox's length, and perhaps another process than A."""
    return [
        record(("probe", f"message-{kind}", [], *(who or [A]), [("size", size), ("queue_length", length)], wall(time)))
        for time, (kind, size, length, *who) in enumerate(steps)
    ]


def joined_probe(micros, distance):
    return record(("probe", "message-send", A, B, [("size", 1)], (distance, "x"), wall(micros)))


@story
def test_a_message_leaves_the_mailbox_of_its_own_process():
    shown = yield mailbox(("queued", 5, 1), ("queued", 5, 1, B), ("receive", 5, 1, C), ("receive", 5, 1))
    assert (shown.mailbox_time, shown.guess) == ({1: 3, 4: 3}, {})
    assert shown.info[4].endswith(" [in the mailbox for 3 µs]")


@story
def test_a_time_in_the_mailbox_is_a_guess_if_another_message_entered_unseen():
    shown = yield mailbox(("queued", 5, 2), ("receive", 5, 2))
    assert (shown.mailbox_time, shown.guess) == ({1: 1, 2: 1}, {1: "mailbox", 2: "mailbox"})


@story
def test_of_two_messages_of_one_size_the_older_leaves_first_as_a_guess():
    shown = yield mailbox(("queued", 5, 1), ("queued", 5, 2), ("queued", 9, 3), ("receive", 5, 3), ("receive", 9, 2))
    assert (shown.mailbox_time, shown.guess) == ({1: 3, 4: 3, 3: 2, 5: 2}, {1: "mailbox", 4: "mailbox"})


@story
def test_what_left_unseen_is_forgotten_once_the_mailbox_has_been_empty():
    shown = yield mailbox(("queued", 5, 1), ("queued", 5, 1), ("receive", 5, 1))
    assert (shown.mailbox_time, shown.guess) == ({2: 1, 3: 1}, {})


@story
def test_a_probes_content_is_from_its_senders_send_at_the_stated_distance():
    def decoys(micros):
        return [at(micros + 1, send(A, "x", B)), at(micros, send(C, "x", B)), at(micros, receive(A, "y"))]

    before, after = yield (
        [at(3, send(A, "x", B)), *decoys(3), joined_probe(5, -2000)],
        [joined_probe(5, 2000), *decoys(7), at(7, send(A, "x", B))],
    )
    assert (before.content_in, after.content_in) == ({5: 1}, {1: 5})
    assert before.info[5].endswith(" [content #1]")

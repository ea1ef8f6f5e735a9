"""What counts as stuck, in traces that are built to lie on either side of each rule. Times are in seconds."""
import json

import pytest

from events import A, B, C, call, described, receive, reply, send, took
from samples import sample, stack, vitals
from shark import dissect, erltrace
from terms import drop, event, pid, port, record, ref, wall

D, ITEM, GLOBAL = pid(4), pid(5), pid(6)
END = 10
PLACE = stack("wait", "work")


def at(second, happening):
    return event(*happening, at=round(second * 10**6))


def still(who, wait, on=None, seconds=5, second=END, **facts):
    facts = {"wait": wait, "time": round(seconds * 1000), "stack": PLACE} | facts
    return record(("still", who, *([on] if on else []), list(facts.items()), wall(second * 10**6)))


def trace(events, *last_census):
    start = [described(A, name="a"), described(B, name="b"), vitals(0, census="true")]
    return [*start, *events, vitals(END, census="true"), *last_census, record(("stopped", "a@h", wall(END * 10**6)))]


def asks(second, caller, number, server=B, request="ping"):
    message = *call(caller, number)[:2], request
    return [at(second, send(caller, message, server)), at(second, receive(server, message))]


def answered(second, caller, number, server, request, answer):
    message = reply(number)[0], answer
    sent = [at(second, send(server, message, ref(number))), at(second, receive(caller, message))]
    return asks(second, caller, number, server, request) + sent


@pytest.fixture
def problems(write):
    def found(records):
        told = json.loads(erltrace("explain", "--json", write(*records)).stdout)["problems"]
        return [item for item in told if item["kind"] != "incomplete"]

    return found


@pytest.fixture
def headings(problems):
    return lambda records: [item["text"][3:] + "?" * item["guess"] for item in problems(records)]


TWO_CALLS = asks(1, A, 1) + asks(2, C, 2)
PILES_UP = "b stands still while work piles up"


@pytest.mark.parametrize(
    "events, census, expected",
    [
        (TWO_CALLS, [still(B, "callback")], [PILES_UP + ", and holds up 2 processes"]),
        (asks(1, A, 1), [still(B, "read", queue_length=1)], [PILES_UP + ", and holds up 1 process"]),
        (TWO_CALLS, [still(B, "accept")], [PILES_UP + ", and holds up 2 processes"]),
        ([], [still(B, "callback", queue_length=10)], [PILES_UP]),
        ([drop(1)], [still(B, "callback", queue_length=10)], [PILES_UP + "?"]),
        ([], [still(B, "send", port(7))], ["b is blocked in a send that is not taken"]),
        ([], [still(A, "stop", B), still(B, "sleep")], ["a waits for a child to start or stop"]),
        ([], [still(A, "task", B), still(B, "other")], ["b stands still in a receive, and holds up 1 process?"]),
        # Long polls.
        (TWO_CALLS, [still(B, "loop", seconds=0)], []),
        (asks(1, A, 1), [still(B, "sleep")], []),
        ([], [still(A, "task", B), still(B, "read")], []),
        ([], [still(A, "task", B, seconds=4), still(B, "other")], []),
        # A loop may leave messages lying.
        ([], [still(B, "other", queue_length=500)], []),
        ([], [still(B, "sleep", queue_length=15)], []),
        # It has not lasted, or it is over.
        (TWO_CALLS, [still(B, "callback", seconds=0.9)], []),
        (asks(9.5, A, 1) + asks(9.6, C, 2), [still(B, "callback")], []),
        (TWO_CALLS + [still(B, "callback", second=6)], [], []),
        (TWO_CALLS + [at(7, receive(B, "timeout"))], [still(B, "callback")], []),
        (TWO_CALLS + [drop(1)], [still(B, "callback")], []),
    ],
)
def test_a_wait_is_a_problem_only_if_it_is_more_than_a_long_poll(headings, events, census, expected):
    assert headings(trace(events, *census)) == expected


def test_a_chain_of_waits_is_one_problem_and_is_told_to_its_end(problems, write):
    records = trace([], still(C, "call", A), still(D, "call", A), still(A, "task", B), still(B, "read"))
    (item,) = problems(records)
    assert (item["frame"], item["waiting"]) == (7, 2)
    rows = [(row["kind"], row["frame"]) for row in item["details"]]
    assert rows == [("still", 7), ("still", 8), ("held_up", 5)]
    frames = dissect(write(*records), "problem", "stuck", options=["-2"])
    assert [number for number, frame in frames.items() if frame["problem"] == ["7"]] == [5, 6, 7, 8]
    assert [number for number, frame in frames.items() if frame["stuck"]] == [7]


@pytest.mark.parametrize("facts, mark", [({}, ""), ({"among": 2}, "?")])
def test_samples_close_a_cycle_whatever_was_lost(headings, facts, mark):
    records = trace(asks(1, A, 1) + [drop(1)], still(A, "call", B), still(B, "start", A, **facts))
    assert headings(records) == ["Deadlock: 2 processes wait for each other" + mark]


def test_a_cut_around_a_holdup_keeps_it_and_an_earlier_cut_claims_none(headings, write):
    records = trace(TWO_CALLS, still(B, "callback"))
    around = erltrace("grep", "--around", 4, write(*records)).stdout
    assert headings([around]) == headings(records) != []
    early = trace(TWO_CALLS + [vitals(6, census="true"), still(B, "callback", second=6)])
    assert headings([erltrace("grep", "--before", 1_700_000_007, write(*early)).stdout]) == []


def locks(second, who, number, answer, resource="tree"):
    return answered(second, who, number, GLOBAL, ("set_lock", (resource, who)), answer)


def retries(who, resource="tree"):
    sleep = at(2.5, receive(who, "timeout"))
    return locks(2, who, 2, "false", resource) + [sleep] + locks(3, who, 3, "false", resource)


HOLDS = "a does not release a lock, and holds up 1 process"
OLD_LOCK = sample("lock", A, END, resource="tree", time=9000)


@pytest.mark.parametrize(
    "events, census, expected",
    [
        (locks(1, A, 1, "true") + retries(B), [still(B, "lock")], [HOLDS]),
        (locks(1, A, 1, "true") + retries(B), [], [HOLDS + "?"]),
        (retries(B), [OLD_LOCK, still(B, "lock")], [HOLDS]),
        # A leader keeps its lock, and goes on with its work.
        (retries(B) + [at(9, send(A, "work", C))], [OLD_LOCK, still(B, "lock")], [HOLDS + "?"]),
        ([], [OLD_LOCK, still(B, "lock")], [HOLDS + "?"]),
        ([], [OLD_LOCK, sample("lock", C, END, resource="other"), still(B, "lock")], []),
        (locks(1, A, 1, "true") + retries(B, "other"), [], []),
        (locks(1, A, 1, "true") + locks(2, B, 2, "false"), [], []),
        (locks(1, A, 1, "true") + retries(B) + [at(4, send(B, "gave_up", C))], [], []),
        (locks(1, A, 1, "true") + retries(B) + answered(4, A, 4, GLOBAL, ("del_lock", ("tree", A)), "true"), [], []),
        (locks(1, A, 1, "true") + retries(B) + [at(4, (A, "exit", "normal"))], [], []),
    ],
)
def test_the_holder_of_a_lock_is_named_while_another_keeps_asking(headings, events, census, expected):
    assert headings(trace(events, *census)) == expected


def borrows(second, who, number):
    return answered(second, who, number, B, "take", ("ok", ITEM))


GIVES_BACK = [at(2, receive(B, ("$gen_cast", ("give", ITEM))))]
DRY = "b does not get back what it has lent, and holds up 1 process"


@pytest.mark.parametrize(
    "events, expected",
    [
        (borrows(1, D, 1) + GIVES_BACK + borrows(3, A, 2), [DRY]),
        (borrows(3, A, 2), [DRY + "?"]),
        (borrows(1, A, 1) + GIVES_BACK, []),
        # The borrower is using it.
        (borrows(1, D, 1) + GIVES_BACK + borrows(3, A, 2) + asks(3, A, 3, ITEM), []),
        # A registry names one process to all who ask.
        (borrows(1, D, 1) + borrows(3, A, 2), []),
        (answered(1, A, 1, B, "whereis", ITEM), []),
        (borrows(1, A, 1) + [drop(1)], []),
    ],
)
def test_a_pool_is_dry_if_what_it_has_lent_does_not_come_back(headings, events, expected):
    assert headings(trace([described(ITEM), *events, *asks(4, C, 9, request="take")])) == expected


def test_a_borrower_that_asks_its_dry_pool_again_closes_a_cycle(headings):
    events = [described(ITEM), *borrows(1, D, 1), *GIVES_BACK, *borrows(3, A, 2), *asks(4, A, 3, request="take")]
    assert headings(trace(events, still(A, "call", B))) == ["Deadlock: 2 processes wait for each other"]


@pytest.mark.parametrize("later, count", [([], 1), ([at(3, took(B, "connected"))], 0)])
def test_a_state_machine_postpones_until_it_takes_a_message_without_doing_so(headings, later, count):
    events = [*asks(1, A, 1), at(1, took(B, call(A, 1))), at(1, (B, "postponed", "offline")), *later]
    words = "b postpones calls in a state that it does not leave, and holds up 1 process"
    assert headings(trace(events)) == [words] * count


@pytest.mark.parametrize(
    "drained, expected",
    [
        (1000, ["it drains by 100 a second, and so needs 990 s more"]),
        (0, ["it has become no shorter in 10 s"]),
        (50000, []),
    ],
)
def test_a_long_mailbox_is_a_problem_if_it_drains_slowly(problems, drained, expected):
    lengths = [sample("usage", B, second, queue_length=100000 - drained * second // END) for second in range(END + 1)]
    found = problems(trace(lengths[:-1], lengths[-1]))
    assert [item["details"][1]["text"] for item in found] == expected


@pytest.mark.parametrize("lengths, count", [((2, 2), 1), ((2, 5), 1), ((3, 2), 0), ((1, 1), 0)])
def test_a_server_that_runs_is_deaf_if_the_calls_stay_in_its_mailbox(headings, lengths, count):
    first, last = (sample("usage", B, second, queue_length=length) for second, length in zip((5, END), lengths))
    found = headings(trace([first], last, still(A, "call", B), still(C, "call", B)))
    assert found == ["b takes none of the calls in its mailbox, and holds up 2 processes?"] * count


@pytest.mark.parametrize("later, is_healthy", [([], False), ([at(9, send(B, "done", A))], True)])
def test_a_process_that_runs_on_without_an_event_is_not_called_healthy(write, later, is_healthy):
    looks = [sample("busy", B, second, looks=25, time=500, stack=PLACE) for second in (2, 3)]
    text = erltrace("explain", write(*trace([at(0, send(A, "hi", B)), *looks, *later]))).stdout
    assert (b"No problems" in text) == is_healthy


@pytest.mark.parametrize(
    "news, place, count",
    [([], PLACE, 1), ([], stack("loop"), 0), ([at(3, receive(A, ("DOWN", ref(1), "process", C, "oops")))], PLACE, 0)],
)
def test_a_parent_that_has_heard_nothing_of_a_crash_may_wait_for_that_child(headings, news, place, count):
    events = [at(1, (A, "spawn", C, ("m", "f", []))), at(2, (C, "exit", "oops")), *news]
    found = headings(trace(events, still(A, "other", stack=place)))
    assert found[1:] == ["a may wait for a process that has crashed?"] * count


def test_a_request_that_timed_out_shows_where_its_server_stood_meanwhile(problems):
    events = [*asks(1, A, 1), still(B, "read", seconds=2, second=3), at(4, receive(A, "timeout"))]
    timed_out = "timeout", ("gen_server", "call", [B, "ping"])
    later = [at(4, (A, "exit", timed_out)), still(B, "sleep", seconds=4, second=9)]
    (item,) = problems(trace(events + later))
    assert [row["frame"] for row in item["details"] if row["kind"] == "still"] == [6]


@pytest.mark.parametrize("wait, is_healthy", [("other", True), ("callback", False)])
def test_what_only_stands_still_is_a_remark(write, wait, is_healthy):
    text = erltrace("explain", write(*trace([at(0, send(A, "hi", B))], still(B, wait, alike=40)))).stdout.decode()
    assert "stands ×40  #6  b  STILL for 5 s in m:wait/0 (m.erl:7)" in text
    assert ("No problems" in text) == is_healthy and "Problems" not in text


@pytest.mark.parametrize("later, frames", [([], [12]), ([at(3, send(A, "done", B))], [])])
def test_a_request_to_an_idle_server_shows_who_was_served_before_and_stands_still(write, later, frames):
    events = answered(1, A, 1, B, "take", "yours") + later + asks(4, C, 2, request="take")
    path = write(*trace(events, still(B, "loop", seconds=0), still(A, "read")))
    (item,) = json.loads(erltrace("explain", "--json", path).stdout)["waiting"]
    assert [row["frame"] for row in item["details"] if row["kind"] == "served" and row["guess"]] == frames


def test_the_mailbox_of_a_process_that_is_stuck_is_part_of_that_problem(problems, write):
    lengths = [sample("usage", B, second, queue_length=100 * second) for second in range(END + 1)]
    records = trace(lengths[:-1], lengths[-1], still(B, "send", queue_length=1000))
    (item,) = problems(records)
    assert item["details"][1]["text"] == "The mailbox of b grew from 0 to 1000 in 10 s, by 100 a second"
    erltrace("check", "--fail-on", "growth", write(*records), status=1)


@pytest.mark.parametrize("reason, count", [("killed", 1), ("oops", 0)])
def test_a_kill_without_a_signal_has_a_guess_at_its_cause(problems, reason, count):
    (item,) = problems(trace([at(1, (A, "exit", reason))]))
    assert sum(row["guess"] and "max_heap_size" in row["text"] for row in item["details"]) == count


@pytest.mark.parametrize("wait, is_healthy", [("send", False), ("sleep", True)])
def test_a_blocked_send_that_a_timer_has_just_woken_is_not_called_healthy(write, wait, is_healthy):
    events = [at(0, send(A, "hi", B)), still(B, wait, second=9), at(9.5, receive(B, "timeout"))]
    assert (b"No problems" in erltrace("explain", write(*trace(events))).stdout) == is_healthy

"""A server that hangs leaves nothing in a trace but requests that are still open at its end."""
import json
import signal
import time

import pytest

from capturing import running_node
from events import A, B, C, FAR, call, described, receive, receive_from, reply, send, took
from recording import arguments_for, recording, records, summary
from shark import erltrace
from stories import at, cpu, stamped
from terms import drop, record, wall

SECOND = 10**6
HANG = "$gen_cast", "hang"


def stopped(micros, node="a@h"):
    return record(("stopped", node, wall(micros)))


def hanging():
    """B takes a cast in frame 3 and nothing after it. A calls it in frames 4 and 6, a second apart."""
    return [
        at(0, send(C, HANG, B)),
        at(0, receive(B, HANG)),
        at(0, took(B, HANG)),
        at(SECOND, send(A, call(A, 1), B)),
        at(SECOND, receive(B, call(A, 1))),
        at(2 * SECOND, send(A, call(A, 2), B)),
        at(2 * SECOND, receive(A, "news")),
    ]


def waiting(path):
    return json.loads(erltrace("explain", "--json", path).stdout)["waiting"]


def test_the_oldest_open_request_is_told_with_what_its_server_last_took(write):
    (item,) = waiting(write(*hanging(), stopped(5 * SECOND)))
    text = erltrace("explain", write(*hanging(), stopped(5 * SECOND))).stdout.decode()
    assert "time: 5 s from" in text and "No problems" not in text
    assert (item["frame"], item["wait"], item["count"]) == (4, 4, 2)
    assert [(row["kind"], row["frame"], row["guess"]) for row in item["details"]] == [
        ("request", 4, False),
        ("latest_work", 1, False),
    ]


@pytest.mark.parametrize(
    "ending, waits",
    [
        ([], [1]),
        ([at(3 * SECOND, send(C, "hi", A))], [2]),
        ([at(9 * SECOND, send(FAR, "hi", FAR)), stopped(9 * SECOND, "b@h")], [1]),
        ([record(("process", C, [], wall(9 * SECOND)))], [1]),
        ([at(2 * SECOND, (A, "exit", "normal")), stopped(5 * SECOND)], []),
        ([drop(1), stopped(5 * SECOND)], []),
        ([record(("recording", "a@h", [], wall(60 * SECOND))), stopped(61 * SECOND)], []),
    ],
    ids=["last event", "another process", "another node", "a late snapshot", "caller gone", "loss", "recorded again"],
)
def test_a_wait_lasts_only_as_long_as_its_own_node_is_known_to_be_traced(write, ending, waits):
    assert [item["wait"] for item in waiting(write(*hanging(), *ending))] == waits


def test_a_request_that_is_just_under_way_is_not_told_of(write):
    answered = [at(0, send(A, call(A, 1), B)), at(1, receive(A, reply(1)))]
    assert waiting(write(*answered, at(2, send(A, call(A, 2), B)), stopped(SECOND // 20))) == []


def test_a_request_to_oneself_or_from_a_timer_is_no_wait(write):
    timer = "$dets_call", B, ("delayed_write", 1)
    assert waiting(write(at(0, send(B, "hi", A)), at(0, receive(B, timer)), stopped(SECOND))) == []
    timer = "$dets_call", C, ("delayed_write", 1)
    assert waiting(write(at(0, send(B, "hi", A)), at(0, receive_from(B, timer, "timer")), stopped(SECOND))) == []


def test_a_wait_is_a_guess_if_a_helper_may_have_replied_unseen(write):
    path = write(at(0, receive(B, call(A, 1))), at(1, send(B, ("job", A), C)), stopped(SECOND))
    assert [item["guess"] for item in waiting(path)] == [True]
    assert erltrace("check", "--slow-ms", 100, path).stdout == b"Passed.\n"


def test_check_counts_an_open_request_as_slow_and_its_server_as_stuck(write):
    path = write(*hanging(), described(B, name="mailer"), stopped(5 * SECOND))
    assert erltrace("check", "--slow-ms", 3500, path, status=1).stdout.decode().splitlines() == [
        "#4 No reply yet when the trace ends, after 4 s: mailer ping",
        "Failed: 1 problem. erltrace explain tells why.",
    ]
    for options in [], ["--slow-ms", 4000], ["--slow-ms", 100, "--allow-role", "mailer"]:
        assert erltrace("check", *options, path).stdout == b"Passed.\nIt would fail with --fail-on stuck.\n"


@pytest.mark.long
@pytest.mark.parametrize("options", [[], ["--keep", "1"]], ids=str)
def test_a_node_that_hangs_in_silence_is_recorded_up_to_the_end(tmp_path, options):
    with running_node(tmp_path) as node:
        node("register(deaf, spawn(timer, sleep, [infinity]))")
        with recording(node.name, *arguments_for(node, *options), env=node.env) as process:
            began = time.time()
            node("spawn(gen_server, call, [deaf, ping, infinity])")
            time.sleep(2)
            process.send_signal(signal.SIGINT)
            summary(process)
    assert records(tmp_path / "out.trace")[-1].startswith("{stopped,target@localhost,")
    (item,) = waiting(tmp_path / "out.trace")
    assert 1.5 < item["wait"] < time.time() - began


def test_a_cpu_clock_does_not_tell_how_long_a_request_has_waited(write):
    def trace(stamp):
        return write(stamped(stamp(0), send(A, call(A, 1), B)), stamped(stamp(1), receive(B, call(A, 1))),
                     stamped(stamp(900_000), send(B, "busy", C)), stamped(stamp(900_000), receive(A, "news")))

    assert [item["wait"] for item in waiting(trace(wall))] == [0.9]
    assert waiting(trace(cpu)) == []

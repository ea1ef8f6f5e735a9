"""A capture must not use up the memory of the node that it traces."""
import os
import pathlib
import re
import signal
import subprocess

import pytest

from capturing import TRACED, helper_of, running_node
from desktop import wait_for
from shark import INFO, dissect

pytestmark = pytest.mark.long

# The VM rebalances after some millions of reductions, and then moves a quiet node's work to its first scheduler.
SETTLE = "[begin erlang:bump_reductions(4000), N rem 200 =:= 0 andalso timer:sleep(5) end || N <- lists:seq(1, 8000)]"


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        yield running


def peak_memory(node):
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{node.process.pid}/status").read_text())[1])


@pytest.mark.parametrize("settled", [False, True], ids=["a new node", "a quiet node"])
def test_a_flood_of_large_events_is_cut_short(node, settled):
    """One turn of the worker would copy 1.6 GB. Every other event is small, so a sample says nothing of the rest."""
    count, size = 200, 8_000_000
    if settled:
        node(f"{SETTLE}, ok")
    before = peak_memory(node)
    with node.capturing(node.command(max_events=2 * count)) as capture:
        node(f"worker ! {{flood, {count}, fun() -> [small, lists:duplicate({size // 16}, 0)] end}}, ok")
        assert capture.wait(30) == 0
    assert peak_memory(node) - before < count * size / 4
    frames = list(dissect(node.output, INFO, "dropped").values())
    assert "to protect the node's memory" in frames[-1].one(INFO) and frames[-2].number("dropped") >= 1
    node.wait_until_clean()


def test_large_events_that_come_one_by_one_do_not_add_up(node):
    """Each waits until the one before has been captured. Together they are twice the backlog that is allowed."""
    with node.capturing(node.command(max_events=8)) as capture:
        for sent in range(1, 9):
            node("worker ! {flood, 1, fun() -> [lists:duplicate(500000, some_long_atom)] end}, ok")
            wait_for("the event", lambda: node.output.read_bytes().count(b"$erltrace_too_large") == sent, 10)
        assert capture.wait(30) == 0
    assert b"limit of 8 events" in node.output.read_bytes()


def test_a_busy_connection_does_not_hold_up_the_limits(tmp_path):
    """With such small buffers, whoever sends the first event waits until the helper reads again."""
    flags = "+zdbbl 1 -kernel inet_dist_listen_options [{sndbuf,4096}]"
    with running_node(tmp_path, flags) as node, node.capturing(node.command(max_events=100)) as capture:
        os.kill(helper_of(capture), signal.SIGSTOP)
        try:
            node("worker ! {burst, 100, binary:copy(<<0>>, 4000000)}, ok")
            wait_for("the limit", lambda: node(TRACED) == "false", 10)
        finally:
            os.kill(helper_of(capture), signal.SIGCONT)
        assert capture.wait(30) == 0
    assert b"limit of 100 events" in node.output.read_bytes()


def test_tracing_stops_if_the_tracer_may_have_lost_its_scheduler(node):
    node(f"{SETTLE}, ok")
    with node.capturing(node.command(), stderr=subprocess.DEVNULL) as capture:
        node("erlang:system_flag(schedulers_online, 1)")
        wait_for("the notice", lambda: b"down to 1 scheduler" in node.output.read_bytes(), 10)
        assert node(TRACED) == "false"
        node("erlang:system_flag(schedulers_online, 2)")
        assert capture.wait(30) == 1
    node.wait_until_clean()


def test_a_stopped_reader_costs_events_and_not_memory(node):
    """40,000 events of 4 kB would take 160 MB."""
    with node.capturing(node.command(max_rate=10**6, max_events=40000)) as capture:
        capture.send_signal(signal.SIGSTOP)
        before = int(node("erlang:memory(total)"))
        node("worker ! {burst, 40000, lists:duplicate(250, abcdefghijklm)}")
        peak = max(int(node("timer:sleep(20), erlang:memory(total)")) for _ in range(50))
        wait_for("the last event", lambda: node(TRACED) == "false")
        capture.send_signal(signal.SIGCONT)
        assert capture.wait(30) == 0
    assert peak - before < 40_000_000
    frames = dissect(node.output, "dropped", options=["-Y", 'erltrace.tag in {"send", "drop"}']).values()
    assert sum(frame.number("dropped") or 1 for frame in frames) == 40000 > 10 * len(frames)


def test_a_huge_message_is_not_copied_whole(node):
    with node.capturing(node.command(max_events=1, no_snapshot=True)) as capture:
        node("worker ! {burst, 1, lists:duplicate(100, binary:copy(<<0>>, 3000000))}, ok")
        assert capture.wait(30) == 0
    frame = dissect(node.output, "message", "erlterm.integer", "to", "clock")[3]
    assert frame.one("message").startswith("{'$erltrace_too_large',3000005") and frame["clock"] == ["wall"]
    assert frame["to"] == ["{nobody,target@localhost}"]

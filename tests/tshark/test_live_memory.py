"""A capture must not use up the memory of the node that it traces."""
import signal

import pytest

from capturing import TRACED, running_node
from desktop import wait_for
from shark import dissect


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        yield running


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
    with node.capturing(node.command(max_events=1)) as capture:
        node("worker ! {burst, 1, lists:duplicate(100, binary:copy(<<0>>, 3000000))}, ok")
        assert capture.wait(30) == 0
    frame = dissect(node.output, "message", "erlterm.integer", "to", "clock")[2]
    assert frame.one("message").startswith("{'$erltrace_too_large',3000005") and frame["clock"] == ["wall"]
    assert frame["to"] == ["{nobody,target@localhost}"]

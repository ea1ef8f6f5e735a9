"""erltrace record on several nodes."""
import contextlib
import os
import re
import signal
import subprocess

import pytest

from capturing import COOKIE, Node, helper_of, running_node, started
from recording import arguments_for, bursts, notices, recording, records, seconds, summary, wait_for_bytes
from shark import TOOLS

pytestmark = pytest.mark.long

AHEAD = 1000


@contextlib.contextmanager
def peer_of(first, name, **variables):
    """A further node on the epmd of the first, and connected to that."""
    command = ["escript", TOOLS / "node.escript", COOKIE, name, "127.0.0.1"]
    with started(*command, env=first.env | variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as vm:
        peer = Node(name, vm, first.env, first.folder)
        assert peer(f"net_kernel:connect_node('{first.name}')") == "true"
        yield peer


def clock_ahead():
    """The variables with which faketime runs a program. Its own process would outlive ours."""
    library = subprocess.check_output(["faketime", "-m", "-f", "+0", "printenv", "LD_PRELOAD"], text=True).strip()
    return {"LD_PRELOAD": library, "FAKETIME": f"+{AHEAD}", "DONT_FAKE_MONOTONIC": "1"}


def test_a_cluster_goes_into_one_file_on_one_clock_and_outlives_a_node(tmp_path):
    with running_node(tmp_path) as first, peer_of(first, "fast@localhost", **clock_ahead()) as fast:
        assert abs(int(fast("erlang:system_time(second)")) - int(first("erlang:system_time(second)")) - AHEAD) < 30
        arguments = arguments_for(first, "--cluster", "--processes", "worker", "--events", "send")
        with recording(first.name, *arguments, env=first.env) as process:
            assert "target@localhost, fast@localhost" in process.announcement
            for turn in range(10):
                node = (first, fast)[turn % 2]
                node(f"worker ! {{apply, erlang, send, [self(), {{{turn}, turn}}]}}, receive _ -> timer:sleep(50) end")
            wait_for_bytes(tmp_path / "out.trace", rb"h\x02a\x09(d\0|w)\x04turn")  # {9, turn}
            fast.process.kill()
            first("worker ! {apply, erlang, send, [self(), {10, turn}]}, receive _ -> ok end")
            first("(fun Wait() -> nodes() =:= [] orelse Wait() end)()")
            process.terminate()
            text = summary(process, 2)
        first.wait_until_clean()
    lines = records(tmp_path / "out.trace")
    times = [seconds(line) for line in lines if ",turn}," in line]
    assert sorted(times) == times and times[-1] - times[0] < AHEAD / 10
    assert bursts(lines, "turn") == list(range(11))
    clock = re.search(r"fast@localhost: its clock is (\S+) s from .* give or take (\S+) s; .* corrected", text)
    assert abs(float(clock[1]) - AHEAD) < float(clock[2]) + 0.01 and clock[0] in notices(lines)
    assert "fast@localhost: Tracing stopped: the connection to the node was lost" in notices(lines)


def test_losses_belong_to_their_node_and_a_refusal_stops_no_other(tmp_path):
    with running_node(tmp_path) as first, peer_of(first, "busy@localhost") as busy:
        with peer_of(first, "bare@localhost") as bare:
            bare("unregister(worker)")
            arguments = arguments_for(first, "--processes", "worker", "--events", "send", "--max-cpu", "none",
                                      "--max-size", "none")
            with recording(first.name, busy.name, bare.name, *arguments, env=first.env) as process:
                os.kill(helper_of(process), signal.SIGSTOP)
                busy("worker ! {burst, 2000, <<0:80000>>}, worker ! {apply, erlang, send, [self(), x]}")
                busy("receive _ -> ok end")
                os.kill(helper_of(process), signal.SIGCONT)
                process.terminate()
                text = summary(process)
    lines = records(tmp_path / "out.trace")
    drops = {at: int(line[6:-1]) for at, line in enumerate(lines) if line.startswith("{drop,")}
    assert drops and all(lines[at - 1] == "{lost_on,busy@localhost}" for at in drops)
    assert sum(",send," in line for line in lines if line.startswith("{trace_ts,")) + sum(drops.values()) == 2001
    assert f" {sum(drops.values())} lost" in text
    assert "bare@localhost: not recorded: the node has no process worker" in text

"""Live capture from real nodes on loopback. ERLTRACE_NODE_BIN picks another release for the node."""
import contextlib
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import time

import pytest

from desktop import wait_for
from shark import BUILD, INFO, TOOLS, bare_environment, dissect, matching, run
from terms import drop, event, pid

EXTCAP = BUILD / "extcap/erltrace-capture"
COOKIE = "c00kie-for-tests"
TRACED = (
    'erlang:system_info(otp_release) >= "27" andalso length(trace:session_info(all)) > 1 orelse '
    "erlang:trace_info(whereis(worker), flags) =/= {flags, []}"
)
REMAINS = (
    "{erlang:trace_info(new_processes, flags), erlang:trace_info({lists, seq, 2}, all), "
    '[M || M <- erlang:loaded(), lists:prefix("erltrace", atom_to_list(M))], '
    "[P || P <- processes(), {_, Leader} <- [process_info(P, group_leader)], node(Leader) =/= node()]}"
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Node:
    def __init__(self, process, env, folder):
        self.process, self.env, self.folder = process, env, folder
        self.output = folder / "live.pcap"
        (folder / "cookie").write_text(COOKIE + "\n")

    def __call__(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def options(self, **options):
        defaults = {
            "node": "target@localhost",
            "cookie_file": self.folder / "cookie",
            "processes": "worker",
            "events": "send",
        }
        return {name.replace("_", "-"): value for name, value in (defaults | options).items()}

    def command(self, **options):
        return [
            EXTCAP,
            "--extcap-interface",
            "erltrace-node",
            "--capture",
            "--fifo",
            self.output,
            *(f"--{name}={value}" for name, value in self.options(**options).items()),
        ]

    @contextlib.contextmanager
    def capturing(self, command):
        with started(*command, env=self.env) as process:
            wait_for("tracing to start", lambda: self(TRACED) == "true")
            time.sleep(0.1)
            yield process

    def wait_until_clean(self):
        wait_for(
            "the node to be clean",
            lambda: (self(TRACED), self(REMAINS)) == ("false", "{{flags,[]},{all,false},[],[]}"),
            10,
        )


@pytest.fixture
def node(tmp_path):
    port = free_port()
    env = dict(os.environ, ERL_EPMD_PORT=str(port), ERL_EPMD_ADDRESS="127.0.0.1")
    escript = shutil.which("escript", path=os.environ.get("ERLTRACE_NODE_BIN"))
    with started("epmd", "-port", port, env=env):
        wait_for("epmd", lambda: subprocess.run(["epmd", "-names"], env=env, capture_output=True).returncode == 0)
        with started(
            escript, TOOLS / "node.escript", COOKIE, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as process:
            running = Node(process, env, tmp_path)
            assert running("node()") == "target@localhost"
            yield running


def command_lines():
    for process in pathlib.Path("/proc").iterdir():
        with contextlib.suppress(OSError):  # it is no process, or has just ended
            yield (process / "cmdline").read_bytes()


def tshark_command(interface, options, output):
    preferences = [
        f"-oextcap.{interface.replace('-', '_')}.{name.replace('-', '')}:{value}" for name, value in options.items()
    ]
    return [BUILD / "run", "tshark", "-Q", "-i", interface, *preferences, "-w", output]


def test_both_interfaces_are_listed():
    listed = run("tshark", "-D").stdout.decode()
    assert "erltrace-port (Erlang trace port)" in listed and "erltrace-node (Erlang node)" in listed


def test_a_port_that_listens_late_starts_inside_a_record_and_goes_away(tmp_path):
    port, good = free_port(), event(pid(1), "receive", "good", at=1)
    with started(*tshark_command("erltrace-port", {"port": port}, tmp_path / "out")) as tshark:
        wait_for("the capture to start", (tmp_path / "out").exists)
        with socket.create_server(("127.0.0.1", port)) as listener, listener.accept()[0] as peer:
            peer.sendall(good[25:] + good + event(pid(1), "receive", bytes(300_000), at=7) + good + drop(5))
            wait_for("the drop to show before more comes", lambda: drop(5) in (tmp_path / "out").read_bytes())
            peer.sendall(good[:40])
        assert tshark.wait(30) == 0
    frames = list(
        dissect(tmp_path / "out", "damaged", "truncated", "dropped", "message.tag", "frame.time_epoch").values()
    )
    assert [
        [name for name in ("damaged", "truncated", "dropped", "message.tag") if frame[name]] for frame in frames
    ] == [["damaged"], ["message.tag"], ["truncated"], ["message.tag"], ["dropped"], ["truncated"]]
    assert frames[2].one("frame.time_epoch") == "1700000000.000007000"


def test_a_port_can_be_reconnected(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener, started(
        EXTCAP,
        "--extcap-interface=erltrace-port",
        "--capture",
        "--fifo",
        tmp_path / "out",
        "--on-close=reconnect",
        f"--port={listener.getsockname()[1]}",
    ):
        for word in ("first", "second"):
            with listener.accept()[0] as peer:
                peer.sendall(event(pid(1), "receive", word))
        wait_for("both events", lambda: b"second" in (tmp_path / "out").read_bytes())
    assert [frame["message"] for frame in dissect(tmp_path / "out", "message").values()] == [["first"], ["second"]]


def test_a_real_trace_port_accounts_for_every_event(tmp_path):
    """The driver listens on every interface, so this runs in a network namespace that has only loopback."""
    produce = (
        "code:ensure_loaded(timer), Port = (dbg:trace_port(ip, {4711, 50}))(), "
        "erlang:trace(self(), true, [send, timestamp, {tracer, Port}]), "
        "[[{nobody, node()} ! N || N <- lists:seq(1, 10000)] =/= timer:sleep(400) || _ <- [1, 2]], halt()."
    )
    subprocess.run(
        [
            "unshare",
            "--net",
            "--map-root-user",
            "sh",
            "-ec",
            'ip link set lo up; erl -noinput -eval "$0" & "$@"; wait',
            produce,
            EXTCAP,
            "--extcap-interface=erltrace-port",
            "--capture",
            "--fifo",
            tmp_path / "out",
            "--port=4711",
        ],
        check=True,
        timeout=60,
    )
    frames = dissect(tmp_path / "out", "dropped").values()
    assert sum(frame.number("dropped") or 1 for frame in frames) == 20000 > len(frames)


def test_a_node_through_tshark_stops_at_its_count(node):
    options = node.options(
        processes="worker", events="receive,return", functions="lists:seq/2, :lists.last", max_events=6
    )
    with node.capturing(tshark_command("erltrace-node", options, node.output)) as tshark:
        assert node("nodes()") == "[]"
        lines = list(command_lines())
        assert any(b"erltrace_helper" in line for line in lines)
        assert [line for line in lines if COOKIE.encode() in line and b"node.escript" not in line] == []
        node(
            "worker ! {apply, lists, seq, [1, 2]}, timer:sleep(20), "
            "[worker ! {apply, lists, seq, [1, 1]} || _ <- [1, 2]]"
        )
        assert tshark.wait(30) == 0
    frames = dissect(node.output, INFO, "call_in", "tag")
    assert len(frames) == 8 and frames[1]["tag"] == ["name"] and frames[4]["call_in"] == ["3"]
    assert frames[4].one(INFO).startswith("worker  RETURN lists:seq/2 → [1,2]")
    assert "limit of 6 events" in frames[8].one(INFO) and COOKIE.encode() not in node.output.read_bytes()
    node.wait_until_clean()


@pytest.mark.parametrize(
    "options, reason", [({"max_seconds": 1}, "limit of 1 seconds"), ({"max_rate": 100}, "100 events a second")], ids=str
)
def test_it_stops_by_itself_and_never_sees_itself(node, options, reason):
    with node.capturing(node.command(processes="all", events="send,receive,procs", **options)) as capture:
        node("worker ! {burst, 500, x}")
        assert capture.wait(30) == 0
    frames = list(dissect(node.output, INFO, "erlterm.node").values())
    assert reason in frames[-1].one(INFO) and {name for frame in frames for name in frame["erlterm.node"]} == {
        "target@localhost"
    }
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


@pytest.mark.parametrize("end", ["SIGTERM", "SIGKILL", "helper", "connection"])
def test_the_node_is_left_as_it_was(node, end):
    with node.capturing(node.command(processes="all", functions="lists")) as capture:
        assert node(REMAINS) != "{{flags,[]},{all,false},[],[]}"
        if end == "connection":
            node("[erlang:disconnect_node(Node) || Node <- nodes(hidden)]")
        elif end == "helper":
            os.kill(int(pathlib.Path(f"/proc/{capture.pid}/task/{capture.pid}/children").read_text()), signal.SIGKILL)
        else:
            capture.send_signal(getattr(signal, end))
        capture.wait(30)
        node.wait_until_clean()


def test_another_tracer_is_not_disturbed(node):
    node("erlang:trace(whereis(worker), true, [procs])")
    result = subprocess.run(node.command(max_seconds=1), env=node.env, capture_output=True, text=True)
    assert (
        ("another tracer" in result.stderr)
        == (result.returncode != 0)
        == (node("erlang:system_info(otp_release)") < '"27"')
    )
    assert node("erlang:trace_info(whereis(worker), flags)") == "{flags,[procs]}"


def test_a_huge_message_is_not_copied_whole(node):
    with node.capturing(node.command(max_events=1)) as capture:
        node("worker ! {burst, 1, lists:duplicate(100, binary:copy(<<0>>, 3000000))}, ok")
        assert capture.wait(30) == 0
    frame = dissect(node.output, "message", "erlterm.integer", "to", "clock")[2]
    assert frame.one("message").startswith("{'$erltrace_too_large',3000005") and frame["clock"] == ["wall"]
    assert frame["to"] == ["{nobody,target@localhost}"]


def test_two_captures_do_not_feed_on_each_other(node, tmp_path):
    options = dict(processes="all", events="send,receive", max_seconds=2)
    with node.capturing(node.command(**options)) as first:
        node.output = tmp_path / "second.pcap"
        subprocess.run(node.command(**options), env=node.env, capture_output=True)
        assert first.wait(30) == 0
    assert matching(tmp_path / "live.pcap", 'erltrace.message.tag == "trace_ts" || erltrace.dropped') == []


def test_each_mistake_is_named(node, write):
    for options, cause in [
        ({"cookie_file": write(b"wrong")}, "cookie is wrong"),
        ({"node": "other@localhost"}, "unknown node"),
        ({"functions": "My.App.run/2"}, "My.App.run/2 matches no function"),
        ({"processes": "<0.9999.0>"}, "no process"),
        ({"processes": "<other@h.0.0>"}, "another node"),
        ({"functions": "lists:'_'/2"}, "needs a function's name"),
        ({"functions": 'os:cmd("true")'}, "is no function"),
    ]:
        result = subprocess.run(node.command(**options), env=node.env, capture_output=True, text=True)
        assert result.returncode == 1 and cause in result.stderr and COOKIE not in result.stderr
    assert (
        "needs Erlang"
        in subprocess.run(node.command(), env=bare_environment(PATH="/nowhere"), capture_output=True, text=True).stderr
    )
    node.wait_until_clean()

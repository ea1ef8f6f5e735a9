"""erltrace-port, against mock trace ports and a real one."""
import socket
import subprocess

from capturing import EXTCAP, free_port, started, tshark_command
from desktop import wait_for
from shark import dissect
from terms import drop, event, pid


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

"""erltrace-port, against mock trace ports and a real one."""
import socket
import struct
import subprocess

import pytest

from capturing import EXTCAP, free_port, started, tshark_command
from desktop import wait_for
from shark import INFO, dissect
from terms import drop, event, pid

GOOD = event(pid(1), "receive", "good", at=1)


def capture_from(listener, output, *options):
    port = f"--port={listener.getsockname()[1]}"
    command = [EXTCAP, "--extcap-interface=erltrace-port", "--capture", "--fifo", output, port, *options]
    return started(*command, stderr=subprocess.PIPE, text=True)


def reset_on_close(peer):
    peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def test_a_port_that_listens_late_starts_inside_a_record_and_goes_away(tmp_path):
    port, good = free_port(), event(pid(1), "receive", "good", at=1)
    command = tshark_command("erltrace-port", {"port": port}, tmp_path / "out")
    with started(*command, stderr=subprocess.PIPE, text=True) as tshark:
        wait_for("the capture to start", (tmp_path / "out").exists)
        with socket.create_server(("127.0.0.1", port)) as listener, listener.accept()[0] as peer:
            peer.sendall(good[25:] + good + event(pid(1), "receive", bytes(300_000), at=7) + good + drop(5))
            wait_for("the drop to show before more comes", lambda: drop(5) in (tmp_path / "out").read_bytes())
            peer.sendall(good[:40])
        assert "it ended inside a record" in tshark.communicate(timeout=30)[1]
    frames = list(
        dissect(tmp_path / "out", "damaged", "truncated", "dropped", "message.tag", "frame.time_epoch", INFO).values()
    )
    assert "NOTICE Capture stopped: the connection to 127.0.0.1" in frames.pop().one(INFO)
    assert [
        [name for name in ("damaged", "truncated", "dropped", "message.tag") if frame[name]] for frame in frames
    ] == [["damaged"], ["message.tag"], ["truncated"], ["message.tag"], ["dropped"], ["truncated"]]
    assert frames[2].one("frame.time_epoch") == "1700000000.000007000"


@pytest.mark.parametrize(
    "rest, reset, cause",
    [
        (b"", False, None),
        (drop(5), False, None),
        (b"", True, "Connection reset by peer"),
        (GOOD[:3], False, "it ended inside a record"),
        (GOOD[:-1], False, "it ended inside a record"),
        (b"no record", False, "it ended inside a record"),
    ],
    ids=["clean", "clean after a drop", "reset", "in a header", "in a term", "in damage"],
)
def test_only_a_clean_close_is_a_normal_end(tmp_path, rest, reset, cause):
    output = tmp_path / "out"
    with socket.create_server(("127.0.0.1", 0)) as listener, capture_from(listener, output) as capture:
        with listener.accept()[0] as peer:
            peer.sendall(GOOD)
            wait_for("the event", lambda: GOOD in output.read_bytes())
            peer.sendall(rest)
            if reset:
                reset_on_close(peer)
        errors = capture.communicate(timeout=30)[1]
    if cause:
        assert capture.returncode == 1 and cause in errors
        assert output.read_bytes().endswith(f"was lost ({cause})".encode())
    else:
        assert (capture.returncode, errors) == (0, "") and output.read_bytes().endswith(rest or GOOD)


def test_a_port_can_be_reconnected_however_it_went_away(tmp_path):
    output = tmp_path / "out"
    with socket.create_server(("127.0.0.1", 0)) as listener, capture_from(listener, output, "--on-close=reconnect"):
        for word in ("closed", "aborted", "last"):
            with listener.accept()[0] as peer:
                peer.sendall(event(pid(1), "receive", word))
                wait_for("the event", lambda: word.encode() in output.read_bytes())
                if word == "aborted":
                    reset_on_close(peer)
    frames = dissect(output, "message", "tag").values()
    assert [frame["message"] or frame["tag"] for frame in frames] == [["closed"], ["aborted"], ["notice"], ["last"]]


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

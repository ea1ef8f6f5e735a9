"""What a recording costs the traced node. The figures are the node's own, without the helper's."""
import contextlib
import functools
import pathlib
import re
import subprocess
import tempfile
import time

from shopping import load, recording, shop_node

HERE = pathlib.Path(__file__).resolve().parent
BURSTS, CALLS_A_BURST, CROWD = 100, 300, 100_000
UNLIMITED = dict(max_events="none", max_rate="none", max_seconds="none")


@contextlib.contextmanager
def bench_node():
    """Schedulers that spin while they wait would hide the cost."""
    with tempfile.TemporaryDirectory() as folder:
        with shop_node(pathlib.Path(folder), "+sbwt none +sbwtdcpu none +sbwtdio none") as node:
            load(node, HERE / "busy.erl")
            yield node


def cpu_seconds(node):
    threads = pathlib.Path(f"/proc/{node.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def peak_megabytes(node):
    return int(re.search(r"VmHWM:\s*(\d+)", pathlib.Path(f"/proc/{node.process.pid}/status").read_text())[1]) / 1024


def timed(node, work):
    cpu, start = cpu_seconds(node), time.monotonic()
    work()
    return cpu_seconds(node) - cpu, time.monotonic() - start, peak_megabytes(node)


def bursts(node, capture=None):
    """Dropping an event costs less than writing it. So we stay at most two bursts ahead of the capture."""
    arrived, rest = 0, b""
    for done in range(BURSTS):
        while capture and arrived < done - 1:
            *ends, rest = (rest[-20:] + capture.read()).split(b"end_of_burst")
            arrived += len(ends)
            time.sleep(0.001)
        node(f"busy:burst({CALLS_A_BURST})")


def calls(crowd, **options):
    with bench_node() as node:
        node(f"busy:crowd({crowd}), busy:start()")
        if not options:
            return timed(node, lambda: bursts(node))
        with recording(node, processes="all", **UNLIMITED, **options), node.output.open("rb") as capture:
            node("busy:settle()")
            capture.read()
            result = timed(node, lambda: bursts(node, capture))
        assert node("lists:keymember(drop, 1, Read())") == "false"
        return result


def evidence(crowd):
    return {
        "send and receive": functools.partial(calls, crowd, events="send,receive", no_snapshot=True),
        "with evidence and snapshot": functools.partial(calls, crowd, events="send,receive,evidence"),
        "untraced": functools.partial(calls, crowd),
    }


def bare_reading():
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        return timed(node, lambda: node("busy:read_all()"))


def first_snapshot():
    """The time is from the first record to that of the last server, and includes waiting for the helper."""
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        subprocess.run(node.command(processes="all", events="procs", max_seconds=2), env=node.env, check=True)
        peak = peak_megabytes(node)
        seconds = int(node(f"busy:snapshot_time(Read(), {CROWD})")) / 1e6
        return seconds, seconds, peak


def snapshot():
    return {"process_info alone": bare_reading, "snapshot (elapsed)": first_snapshot}

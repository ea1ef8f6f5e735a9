"""What a recording costs the traced node. The figures are the node's own, without the helper's."""
import contextlib
import functools
import pathlib
import re
import tempfile
import time

from shopping import load, recording, shop_node

HERE = pathlib.Path(__file__).resolve().parent
CALLS, CROWD = 100_000, 100_000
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


def timed(node, expression):
    cpu, start = cpu_seconds(node), time.monotonic()
    node(expression)
    return cpu_seconds(node) - cpu, time.monotonic() - start, peak_megabytes(node)


def calls(crowd, **options):
    with bench_node() as node:
        node(f"busy:crowd({crowd})")
        if not options:
            return timed(node, f"busy:calls({CALLS})")
        with recording(node, processes="all", **UNLIMITED, **options):
            node("busy:settle()")
            result = timed(node, f"busy:calls({CALLS})")
        # Dropping an event costs less than writing it, so such a round does not count.
        return result if node("lists:keymember(drop, 1, Read())") == "false" else (float("inf"), *result[1:])


def evidence():
    plain, everything = dict(events="send,receive", no_snapshot=True), dict(events="send,receive,evidence")
    return {
        "send and receive": functools.partial(calls, 0, **plain),
        "with evidence and snapshot": functools.partial(calls, 0, **everything),
        "untraced": functools.partial(calls, 0),
        "send and receive, in a crowd": functools.partial(calls, CROWD, **plain),
        "with evidence, in a crowd": functools.partial(calls, CROWD, **everything),
    }


def bare_reading():
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        return timed(node, "busy:read_all()")


def first_snapshot():
    """The time is from the first record to that of the last server, and includes waiting for the helper."""
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        with recording(node, processes="all", events="procs"):
            node("busy:settle()")
        seconds = int(node(f"busy:snapshot_time(Read(), {CROWD})")) / 1e6
        return seconds, seconds, peak_megabytes(node)


def snapshot():
    return {"process_info alone": bare_reading, "snapshot (elapsed)": first_snapshot}

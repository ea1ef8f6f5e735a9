"""What a recording costs the traced node. The figures are the node's own, without the helper's."""
import contextlib
import functools
import pathlib
import subprocess
import tempfile
import time

from capturing import peak_megabytes
from recording import arguments_for, recording, summary
from shopping import load, shop_node

HERE = pathlib.Path(__file__).resolve().parent
CROWD, FLAT_OUT_MS = 100_000, 10_000
# On the crowd, the snapshot and the first rounds of samples are over within so long, and each stretch has a census.
STRETCH_SECONDS = 20
UNLIMITED = ["--max-cpu", "none", "--max-size", "none"]
# The rounds, and each client's calls in one. A round fits the tracer's ring.
WORK = {"small": (40, 500), "map": (40, 100), "megabyte": (10, 3)}
# By the keys of a state: each client's calls in a round, where dbg and where we record all of it.
STATE_CALLS = {5: (500, 500), 1000: (25, 25), 100_000: (1, 500)}
# The time between rounds in which the recorder catches up. A slow disk needs a longer one.
RESTS_MS = [20, 80, 320]


@contextlib.contextmanager
def bench_node(schedulers=2):
    """Schedulers that spin while they wait would hide the cost."""
    with tempfile.TemporaryDirectory() as folder:
        with shop_node(pathlib.Path(folder), "+sbwt none +sbwtdcpu none +sbwtdio none") as node:
            load(node, HERE / "busy.erl")
            node(f"erlang:system_flag(schedulers_online, {schedulers}), busy:start()")
            yield node


def cpu_seconds(node):
    threads = pathlib.Path(f"/proc/{node.process.pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def timed(node, work):
    cpu, start = cpu_seconds(node), time.monotonic()
    work()
    return cpu_seconds(node) - cpu, time.monotonic() - start, peak_megabytes(node.process)


class EventsLost(Exception):
    """The recorder was held up, so the node did less work than it should have."""


@contextlib.contextmanager
def recorded(node, *options):
    with recording(node.name, *arguments_for(node, *options), env=node.env) as process:
        yield
        process.terminate()
        if " 0 lost" not in (said := summary(process)):
            raise EventsLost(said)


@contextlib.contextmanager
def under_dbg(node, function="dbg"):
    node(f'busy:{function}("{node.folder}/dbg.trace")')
    yield


def added_cost(work_size, kind, schedulers, tracing, setup, rest_ms):
    """The same node does the work twice, and this is what it takes more while it is traced."""
    def work():
        node("busy:rounds(%d, %d, %s, %d)" % (*work_size, kind, rest_ms))

    with bench_node(schedulers) as node:
        node(setup)
        work()
        alone = timed(node, work)
        with tracing(node):
            return [traced - plain for traced, plain in zip(timed(node, work), alone)]


def cost_without_loss(*arguments):
    """A longer rest counts against us, since the agent is never quite idle."""
    for rest_ms in RESTS_MS[:-1]:
        with contextlib.suppress(EventsLost):
            return added_cost(*arguments, rest_ms)
        print(f"A run with rests of {rest_ms} ms lost events, and is repeated.", flush=True)
    return added_cost(*arguments, RESTS_MS[-1])


def cost(kind, schedulers):
    ways = {
        "dbg's file port": under_dbg,
        "no evidence": lambda node: recorded(node, *UNLIMITED, "--no-evidence"),
        "all evidence": lambda node: recorded(node, *UNLIMITED),
    }
    return {
        name: functools.partial(cost_without_loss, WORK[kind], kind, schedulers, tracing, "ok")
        for name, tracing in ways.items()
    }


def cost_of_calls(keys, calls, tracing):
    """The times are for a million calls, each of which changes the state. Each client makes `calls` in a round."""
    rounds = 10 if calls < 10 else 40
    cpu, elapsed, memory = cost_without_loss((rounds, calls), "small", 2, tracing, f"busy:hold({keys})")
    return [seconds * 10**6 / (8 * rounds * calls) for seconds in (cpu, elapsed)] + [memory]


def state_cost(keys):
    whole_with_dbg, whole = STATE_CALLS[keys]
    ways = {
        "dbg, callbacks with returns": (whole_with_dbg, lambda node: under_dbg(node, "dbg_callbacks")),
        "without --state": (500, lambda node: recorded(node, *UNLIMITED)),
        "--state busy": (whole, lambda node: recorded(node, *UNLIMITED, "--state", "busy")),
        "--state busy:total": (500, lambda node: recorded(node, *UNLIMITED, "--state", "busy:total")),
    }
    return {name: functools.partial(cost_of_calls, keys, *way) for name, way in ways.items()}


def seconds_a_million(schedulers, is_recorded):
    with bench_node(schedulers) as node:
        with recorded(node) if is_recorded else contextlib.nullcontext():
            seconds = FLAT_OUT_MS * 1000 / int(node(f"busy:flat_out({FLAT_OUT_MS})"))
        assert not is_recorded or b"the_one_crash" in (node.folder / "out.trace").read_bytes()
        return seconds, seconds, peak_megabytes(node.process)


def flat_out(schedulers):
    """The times are elapsed ones, for a million calls. The node keeps as much of its pace as the ratio says."""
    return {
        "recorded, default options": functools.partial(seconds_a_million, schedulers, True),
        "untraced": functools.partial(seconds_a_million, schedulers, False),
    }


def bare_reading():
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        return timed(node, lambda: node("busy:read_all()"))


def first_snapshot():
    """The time is from the first record to that of the last server, and includes waiting for the helper."""
    with bench_node() as node:
        node(f"busy:crowd({CROWD})")
        command = node.command(processes="all", events="procs", max_seconds=2, copy_dictionaries=True)
        subprocess.run(command, env=node.env, check=True)
        peak = peak_megabytes(node.process)
        seconds = int(node(f"busy:snapshot_time(Read(), {CROWD})")) / 1e6
        return seconds, seconds, peak


def snapshot():
    return {"process_info alone": bare_reading, "snapshot (elapsed)": first_snapshot}


def idle_cost(is_of_start, *options):
    """What the idle crowd's node takes in a recording's first stretch, or else in its second."""
    with bench_node() as node, contextlib.ExitStack() as stack:
        def start():
            stack.enter_context(recorded(node, *options))
            time.sleep(STRETCH_SECONDS)

        node(f"busy:crowd({CROWD})")
        cost = timed(node, start)
        if not is_of_start:
            cost = timed(node, lambda: time.sleep(STRETCH_SECONDS))
        stack.close()
        assert ("--no-evidence" in options) != (b"scheduler_use" in (node.folder / "out.trace").read_bytes())
        return cost


def vitals(is_of_start):
    """The goal is that the two differ by under 5% of a core, which is one second of CPU. Without the evidence
    there is no snapshot, so the start is measured without one on both sides."""
    without = ["--no-evidence", "--events", "send,receive,procs,call,callback_return,sender,took,log,mailbox"]
    return {
        "without vitals": functools.partial(idle_cost, is_of_start, *without),
        "with vitals": functools.partial(idle_cost, is_of_start, *(["--no-snapshot"] if is_of_start else [])),
    }

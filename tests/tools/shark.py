"""Runs real Wireshark tools with this build's plugins."""
import gzip
import itertools
import json
import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("ERLTRACE_BUILD", ROOT / "build"))
DATA, SAMPLES, TOOLS = ROOT / "tests/data", ROOT / "samples", ROOT / "tests/tools"
SERIES = next((BUILD / "plugins").iterdir()).name
SANITIZED_BUILD = pathlib.Path(os.environ.get("ERLTRACE_SANITIZED_BUILD", ROOT / f"build-sanitized-{SERIES}"))
INFO, SOURCE, DESTINATION = (
    f"_ws.col.{name}"
    for name in (("Info", "Source", "Destination") if SERIES == "4.0" else ("info", "def_src", "def_dst"))
)
# Info starts with the parties in a list that has no Source column.
WITH_PARTIES = ["-o", "gui.column.format:Info,%i"]
OTHER_PROTOCOLS = tuple(
    "frame erlterm _ws exported ip. ipv6. tcp. udp. dns. http mqtt. pgsql. resp. websocket.".split()
)


def bare_environment(**variables):
    """Only these variables, and those that tell the sanitizers where to report."""
    return {name: os.environ[name] for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")} | variables


def trace(name):
    """A file of tests/data by its bare name, or else one of the samples."""
    return next(itertools.chain(DATA.glob(f"*/{name}.trace*"), SAMPLES.glob(f"{name}.trace*")))


def content(path):
    data = path.read_bytes()
    return gzip.decompress(data) if path.suffix == ".gz" else data


def run(*command, status=0, **options):
    result = subprocess.run([BUILD / "run", *map(str, command)], capture_output=True, timeout=200, **options)
    assert result.returncode == status, result.stderr.decode(errors="replace")
    assert b"Dissector bug," not in result.stderr + result.stdout
    assert b"CRITICAL" not in result.stderr
    return result


def tshark(path, *options, **more):
    return run("tshark", "-r", path, *options, **more).stdout.decode()


def erltrace(*arguments, **options):
    return run("erltrace", *arguments, **options)


class Frame(dict):
    """Fields without the prefix "erltrace.". A missing one is an empty list."""

    def __missing__(self, name):
        return self.get(f"erltrace.{name}", [])

    def one(self, name):
        assert len(self[name]) <= 1
        return self[name][0] if self[name] else None

    def number(self, name):
        return None if self.one(name) is None else float(self.one(name))


def dissect(path, *fields, options=(), **more):
    """Frames by their numbers."""
    names = [name if name.startswith(OTHER_PROTOCOLS) else f"erltrace.{name}" for name in fields]
    text = tshark(path, *options, "-T", "json", *(f"-e{name}" for name in ["frame.number", *names]), **more)
    frames = [Frame(packet["_source"]["layers"]) for packet in json.loads(text or "[]")]
    return {int(frame.one("frame.number")): frame for frame in frames}


def matching(path, display_filter, *options):
    """The numbers of the frames that match. The tree is not shown, as when a user filters."""
    text = tshark(path, "-Y", display_filter, "-o", 'gui.column.format:"No.","%m"', *options)
    return [int(number) for number in text.split()]


def microseconds_in(duration):
    """The least that a duration in our text, such as "171 ms" or "2.50 s", can stand for."""
    number, unit = duration.split()
    return round(float(number) * {"µs": 1, "ms": 10**3, "s": 10**6}[unit])


def traced(script, way, folder):
    """The trace of a script of ours that runs dbg itself if given a file. `way` is "dbg" or "record"."""
    path = folder / f"{script}.trace"
    if way == "dbg":
        erlang(f"{script}.escript", path)
    else:
        erltrace("record", "-o", path, "--", "escript", TOOLS / f"{script}.escript", "-")
    return path


def erlang(script, *arguments):
    return subprocess.run(
        ["escript", TOOLS / script, *map(str, arguments)], stdout=subprocess.PIPE, check=True, timeout=200
    ).stdout.decode()

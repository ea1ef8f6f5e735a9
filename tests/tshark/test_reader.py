"""Which files open, and the frames and times that they give."""
import gzip
import io
import random
import subprocess
import tarfile

import pytest

from shark import BUILD, content, dissect, run, trace, tshark
from terms import drop, event, pid, record, udp_capture

CHAT = content(trace("ejabberd-chat"))
CERTIFICATE = b"\n-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"


def count(path, **options):
    return len(tshark(path, "-Y", "erltrace.pid", **options).splitlines())


@pytest.mark.parametrize("name", ["node@host-ttb", "redbug.trc", "misnamed.pcap"])
def test_any_name_opens(write, name):
    assert count(write(event(pid(1), "receive", CERTIFICATE), CHAT, name=name)) == 226


@pytest.mark.parametrize("data", [CHAT, gzip.compress(CHAT)], ids=["plain", "gzip"])
def test_standard_input_opens(data):
    assert count("-", input=data) == 225


def test_a_file_may_begin_with_a_drop_or_any_term(write):
    assert dissect(write(drop(7), CHAT), "dropped")[1]["dropped"] == ["7"]
    assert dissect(write(record(("hello", 1))), "erlterm.tag", "tag")[1] == {
        "frame.number": ["1"],
        "erlterm.tag": ["hello"],
    }


def file_types(*paths):
    return [line.split("\t")[1] for line in run("capinfos", "-T", "-r", "-t", *paths).stdout.decode().splitlines()]


def test_a_capture_that_carries_a_trace_stays_a_capture(write, tmp_path):
    """The first two have a magic number, and a heuristic finds the last."""
    formats = ["pcap", "pcapng", "commview-ncf"]
    for name in formats:
        run("editcap", "-T", "ether", "-F", name, write(udp_capture(CHAT)), tmp_path / name)
    assert "erlang-trace" not in file_types(*(tmp_path / name for name in formats))


def test_no_other_reader_takes_a_trace_that_starts_anywhere(write):
    starts = random.Random(1).sample(range(1, 20000), 200)
    assert file_types(*(write(CHAT[start:], name=str(start)) for start in starts)) == ["erlang-trace"] * 200


def archive():
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        member = tarfile.TarInfo("chat.trace")
        member.size = len(CHAT)
        tar.addfile(member, io.BytesIO(bytes(reversed(CHAT))))
    return data.getvalue()


@pytest.mark.parametrize(
    "data",
    [archive(), b"\1\2\3\4cXM" + CHAT, random.Random(1).randbytes(50000), bytes(50000)],
    ids=["tar without a trace", "ets table", "noise", "zeros"],
)
def test_other_files_are_not_claimed(write, data):
    path = write(data)
    result = subprocess.run([BUILD / "run", "capinfos", "-t", path], capture_output=True, text=True)
    assert "Erlang" not in result.stdout and str(path) in result.stdout + result.stderr


def test_each_clock_measures_the_same_sleep(write):
    """Each file has a 50 ms sleep between two calls, in which CPU time stands still."""
    clocks = {
        "timestamp": "wall",
        "monotonic_timestamp": "monotonic",
        "strict_monotonic_timestamp": "monotonic",
        "cpu_timestamp": "cpu",
        "none": "none",
    }
    path = write(*(content(trace(f"otp29-time-{flag}")) for flag in clocks))
    calls = list(
        dissect(
            path, "clock", "frame.time_epoch", "args", options=["-Y", 'erltrace.function == "clocks" && erltrace.args']
        ).values()
    )
    assert [call.one("clock") for call in calls[::2]] == list(clocks.values())
    for first, second in zip(calls[:6:2], calls[1:6:2]):
        system, monotonic = map(int, first.one("args").strip("[]").split(","))
        reading = system if first.one("clock") == "wall" else monotonic + 576460752000000000
        assert first.number("frame.time_epoch") == pytest.approx(reading / 1e9, abs=0.005)
        assert second.number("frame.time_epoch") - first.number("frame.time_epoch") >= 0.05


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_untimed_records_take_a_neighbours_time(write, passes):
    untimed = event(pid(1), "receive", "x")
    path = write(
        untimed, drop(1), event(pid(1), "exit", "a", at=5), untimed, event(pid(1), "exit", "b", at=9), drop(2), untimed
    )
    times = tshark(path, *passes, "-T", "fields", "-e", "frame.time_epoch").split()
    assert times == [f"1700000000.00000{micros}000" for micros in (5, 5, 5, 5, 9, 9, 9)]


def test_pcapng_keeps_frames_and_times(write, tmp_path):
    path = write(CHAT, b"garbage", drop(3), CHAT[:100])
    tshark(path, "-w", tmp_path / "saved.pcapng")
    fields = ("frame.time_epoch", "message", "dropped", "_ws.expert.message")
    assert dissect(tmp_path / "saved.pcapng", *fields) == dissect(path, *fields)

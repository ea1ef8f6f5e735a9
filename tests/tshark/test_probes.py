"""Probe logs, alone and joined to a trace. tests/data/probes/wl.erl made the recordings."""
import collections
import json
import random
import re

import pytest

from shark import DATA, INFO, content, dissect, erlang, erltrace, matching, run, tshark
from terms import event, pid

PROBES = DATA / "probes"
CLOCK = b"#clock\t1000\t1700000000.5\n"


def test_each_line_of_a_probe_log_is_a_frame():
    lines = [
        line.split("\t") for line in content(PROBES / "small.probes.gz").decode().splitlines() if line[:1].isdigit()
    ]
    frames = dissect(PROBES / "small.probes.gz", "probe", "pid.local", "queue_length", options=["-2"]).values()
    assert [(frame.one("probe"), frame.one("pid.local")) for frame in frames] == [
        (words[2], words[3]) for words in lines
    ]
    assert [frame.one("queue_length") for frame in frames if frame["queue_length"]] == [
        words[5] for words in lines if words[2] in ("message-queued", "message-receive")
    ]
    sends = sum(words[2:5] == ["message-send", "<0.9.0>", "<0.66.0>"] for words in lines)
    assert re.search(
        rf"<nonode@nohost.9.0> +<-> <nonode@nohost.66.0> +\d+ \S+ \w+ +{sends} ",
        tshark(PROBES / "small.probes.gz", "-q", "-z", "conv,erltrace"),
    )


def test_lttng():
    path = PROBES / "lttng.txt.gz"
    text = content(path).decode()
    assert json.loads(erltrace("info", "--json", path).stdout)["events"] == {"probe": len(text.splitlines())}
    frames = dissect("-", "probe", "from", "to", "message", "frame.time_epoch", "erlterm.text", input=text.encode())
    assert [frames[4].one(name) for name in ("probe", "from", "to", "message", "frame.time_epoch")] == [
        "message_send",
        "<nonode@nohost.80.0>",
        "<nonode@nohost.81.0>",
        "{<0.80.0>,{by_pid,[1,2,3]}}",
        "1798175640.488900593",
    ]
    assert (frames[2].one("from"), frames[2].one("to")) == ("<nonode@nohost.80.0>", "<nonode@nohost.81.0>")
    assert any('{bye,"tab\there\\nnewline"}' in frame["erlterm.text"] for frame in frames.values())
    assert len(matching(path, 'erlterm.pid.local == "<0.81.0>"')) == len(re.findall(r'^.*= "<0.81.0>"', text, re.M))


def test_untidy_logs(write):
    lines = [
        b"\xef\xbb\xbfAttaching 3 probes...",
        CLOCK.strip(),
        b"",
        b"2000\t1\tprocess-exit\t<0.1.0>\ta\tb",
        b"Lost 12 events",
        b"3000\t1\tnovel-probe\t<0.2.0>\t7\t8",
        b"what is \xff this",
        b"4000\t1\tmessage-send\t<0.1.0>\t{n,'b@h.x'}\t3",
        b"5000\t1\tmessage-send\t<0.1.0>\t<0.",
    ]
    path = write(b"\r\n".join(lines))
    frames = dissect(path, "probe", "dropped", "unreadable", "to", "erlterm.text", "frame.time_epoch", INFO)
    assert [frame.one("probe") or frame.one("dropped") for frame in frames.values()] == [
        "process-exit",
        "12",
        "novel-probe",
        "unreadable",
        "message-send",
        "unreadable",
    ]
    assert frames[1]["erlterm.text"] == ["a\tb"] and frames[1].one("frame.time_epoch") == "1700000000.500001000"
    assert (
        frames[4]["unreadable"]
        and frames[5]["to"] == ["{n,'b@h.x'}"]
        and frames[6]["erlterm.text"] == [lines[-1].decode()]
    )
    assert len(erlang("client.escript", write(erltrace("merge", path).stdout, name="merged")).splitlines()) == 6


def test_mailbox_times_and_their_doubts(write):
    steps = [
        ("queued", 5, 1),
        ("queued", 9, 2),
        ("receive", 9, 2),
        ("queued", 5, 2),
        ("receive", 5, 2),
        ("receive", 5, 1),
        ("receive", 7, 1),
    ]
    path = write(
        CLOCK,
        *(
            f"{2000 + 1000 * at}\t1\tmessage-{kind}\t<0.1.0>\t{size}\t{length}\n".encode()
            for at, (kind, size, length) in enumerate(steps)
        ),
    )
    frames = dissect(path, "mailbox_time", "guess", options=["-2"]).values()
    assert [frame.number("mailbox_time") for frame in frames] == [4e-6, 1e-6, 1e-6, 2e-6, 4e-6, 2e-6, None]
    assert [bool(frame["guess"]) for frame in frames][:5] == [True, False, False, False, True]


def joined(write, trace, probes):
    merged = write(erltrace("merge", trace, probes).stdout, name="both")
    return dissect(
        merged,
        "probe",
        "content_in",
        "message",
        "pid",
        "erlterm.pair",
        "tag",
        options=["-2", "-Y", 'erltrace.probe == "message-send" || erltrace.tag == "send"'],
    )


def check_bursts(frames):
    """{burst,W,I,List} has a size of 5 + 2 * length(List) words, and each worker counts I up.

    Returns how many are joined.
    """
    latest, count = collections.Counter(), 0
    for frame in frames.values():
        if frame["content_in"]:
            send = frames[frame.number("content_in")]
            assert (send["tag"], send["pid"], send["message"]) == (["send"], frame["pid"], frame["message"])
        if frame["content_in"] and (burst := re.match(r"\{burst,(\d),(\d+),", frame.one("message"))):
            assert f"size={5 + 2 * (int(burst[2]) % 13)}" in frame["erlterm.pair"] and int(burst[2]) > latest[burst[1]]
            latest[burst[1]] = int(burst[2])
            count += 1
    return count


@pytest.mark.parametrize("name", ["small", "monotonic"])
def test_a_whole_run_joins(write, name):
    frames = joined(write, PROBES / f"{name}.trace.gz", PROBES / f"{name}.probes.gz")
    senders = {frame.one("pid") for frame in frames.values() if frame["tag"] == ["send"]}
    assert check_bursts(frames) == 100
    assert [
        frame for frame in frames.values() if frame["probe"] and frame.one("pid") in senders and not frame["content_in"]
    ] == []


@pytest.mark.exhaustive
def test_a_lossy_run_joins_though_its_clock_is_7_microseconds_off(write):
    text = re.sub(
        r"(#clock\t)(\d+)",
        lambda match: f"{match[1]}{int(match[2]) - 7000}",
        content(PROBES / "lossy.probes.gz").decode(),
    )
    frames = joined(write, PROBES / "lossy.trace.gz", write(text.encode()))
    workers = {
        frame.one("pid")
        for frame in frames.values()
        if frame["tag"] == ["send"] and frame.one("message").startswith("{burst")
    }
    surviving = sum(bool(frame["probe"]) and frame.one("pid") in workers for frame in frames.values())
    assert 19000 < surviving < 20000 and check_bursts(frames) >= 0.99 * surviving


def scattered_run(seed, burst, lost=()):
    """A send every 2 ms, whose probe comes 3 to 15 µs later; then a burst 4 µs apart. A probe's size is its number."""
    chance = random.Random(seed)
    sends = [(2000 * number + chance.randrange(200), chance.triangular(3, 15, 7)) for number in range(100)]
    sends += [(300_000 + 4 * number, chance.uniform(2, 3)) for number in range(burst)]
    trace = [event(pid(1), "send", number, pid(2), at=at) for number, (at, _) in enumerate(sends)]
    lines = [
        f"{int(1000 * (at + delay))}\t1\tmessage-send\t<0.1.0>\t<0.2.0>\t{number}\n"
        for number, (at, delay) in enumerate(sends)
        if number not in lost
    ]
    return b"".join(trace), b"#clock\t0\t1700000000.0\n" + "".join(lines).encode()


@pytest.mark.long
@pytest.mark.parametrize("lost", [(), (7, 120, 121, 122)], ids=["whole", "lossy"])
@pytest.mark.parametrize("seed, burst", [(1, 0), (3, 50), (4, 50), (5, 1000), (6, 1000)])
def test_scattered_delays_join_and_never_wrongly(write, seed, burst, lost):
    trace, probes = scattered_run(seed, burst, lost)
    frames = joined(write, write(trace), write(probes, name="probes")).values()
    found = [frame for frame in frames if frame["content_in"]]
    assert [frame for frame in found if f"size={frame.one('message')}" not in frame["erlterm.pair"]] == []
    assert len(found) >= (99 if lost else 100 + burst)


def test_another_run_of_a_periodic_program_is_not_joined(write):
    result = erltrace("merge", write(scattered_run(1, 0)[0]), write(scattered_run(2, 0)[1], name="probes"))
    assert b"no probe could be joined" in result.stderr


def test_another_runs_probes_are_not_joined(write):
    result = erltrace("merge", PROBES / "lossy.trace.gz", PROBES / "monotonic.probes.gz")
    assert (
        b"no probe could be joined" in result.stderr
        and matching(write(result.stdout), "erltrace.probe && erltrace.message") == []
    )


def test_a_last_line_without_its_end_is_marked(write):
    line = b"2000\t1\tmessage-queued\t<0.1.0>\t5\t12"
    frames = dissect(write(CLOCK, line, b"33\n", line), "queue_length", "unreadable").values()
    assert [(frame.number("queue_length"), bool(frame["unreadable"])) for frame in frames] == [
        (1233, False),
        (12, True),
    ]


def test_perfetto_has_each_probe():
    items = json.loads(erltrace("export", "--format", "perfetto", PROBES / "lttng.txt.gz").stdout)["traceEvents"]
    assert sum(item["ph"] == "X" for item in items) == len(content(PROBES / "lttng.txt.gz").splitlines())


def test_joins_survive_a_capture_format_that_keeps_only_microseconds(write, tmp_path):
    merged = write(erltrace("merge", DATA / "probes/small.trace.gz", DATA / "probes/small.probes.gz").stdout)
    run("editcap", "-F", "pcap", merged, tmp_path / "micro.pcap")
    exact, rounded = (dissect(path, "content_in", options=["-2"]) for path in (merged, tmp_path / "micro.pcap"))
    assert rounded == exact and sum(bool(frame["content_in"]) for frame in exact.values()) > 100


def test_a_probe_log_from_a_pipe_is_joined_too():
    trace, probes = DATA / "probes/small.trace.gz", DATA / "probes/small.probes.gz"
    assert erltrace("merge", trace, "-", input=content(probes)).stdout == erltrace("merge", trace, probes).stdout


@pytest.mark.parametrize("total, drops", [(7, ["7"]), (10, ["7", "3"])])
def test_bpftraces_total_of_lost_events_adds_only_what_was_not_reported(write, total, drops):
    log = f"1\t1\tmessage-send\t<0.1.0>\t<0.2.0>\t3\nLost 7 events\nWARNING: Total lost event count: {total}\n"
    frames = dissect(write(log.encode()), "dropped").values()
    assert [frame.one("dropped") for frame in frames] == [None, *drops]

"""The erltrace command."""
import collections
import json
import re
import resource

import pytest

from shark import ROOT, SAMPLES, content, erlang, erltrace, matching, trace
from terms import Raw, drop, event, lost, marked, pid, record, ref, split, term_to_binary

A, B = pid(1), pid(2)
CHAT = trace("ejabberd-chat")


def test_info(write):
    path = write(
        event(A, "send", 1, B, at=5),
        drop(7),
        b"garbage",
        event(pid(1, 'q"@h'), "exit", "x", at=1_000_007),
        record(("drop", 3)),
    )
    info = json.loads(erltrace("info", "--json", path).stdout)
    assert (info["records"], info["dropped"], info["nodes"]) == (4, 10, {"a@h": 1, 'q"@h': 1})
    assert info["events"] == {"send": 1, "exit": 1, "drop": 2} and info["clocks"]["wall"]["span"] == 1.000002
    assert info["damage"] == [
        {"file": str(path), "offset": path.read_bytes().index(b"garbage"), "cause": "7 bytes are no record"}
    ]
    text = erltrace("info", path).stdout.decode()
    assert "from 2023-11-14T22:13:20.000005Z" in text and "Lost: 10 events" in text


@pytest.mark.parametrize(
    "options, display_filter",
    [
        (["--pid", "<0.499.0>"], 'erlterm.pid.local == "<0.499.0>"'),
        (
            ["--pid", "<ejabberd@localhost.499.0>", "--pid", "<0.502.0>"],
            'erlterm.pid == "<ejabberd@localhost.499.0>" && erlterm.pid.local == "<0.502.0>"',
        ),
        (
            ["--pid", "#Port<0.17>", "--tag", "receive"],
            'erlterm.port.local == "#Port<0.17>" && erltrace.tag == "receive"',
        ),
        (
            ["--ref", "#Ref<0.2195200371.1559494658.164561>"],
            'erlterm.ref.local == "#Ref<0.2195200371.1559494658.164561>"',
        ),
        (["--module", "proc_lib"], 'erltrace.module == "proc_lib"'),
        (["--text", "hello"], 'frame contains "hello"'),
        (["--text", "こん"], 'erlterm.text contains "こん"'),
        (
            ["--after", "1798175641.136203", "--before", "2026-12-25T05:14:02Z"],
            "frame.number >= 17 && frame.time_relative < 1.034874 && frame.number < 226",
        ),
    ],
    ids=str,
)
def test_grep_agrees_with_the_display_filter(write, options, display_filter):
    wanted, other = pid(499, "ejabberd@localhost"), pid(499, "other@h")
    extra = [
        event(A, "exit", term_to_binary([wanted] * 9, compressed=True)),
        event(A, "exit", term_to_binary(other)),
        event(A, "exit", b"X" + wanted),
        record(Raw(term_to_binary(("x", wanted), compressed=True)[1:])),
        event(A, "exit", [0x3053, 0x3093]),
    ]
    records = split(content(CHAT)) + extra
    frames = matching(write(*records), display_filter)
    found = split(erltrace("grep", *options, write(*records)).stdout)
    atom_head = b"v\0" if "--before" in options else b"w"
    assert found == marked([records[number - 1] for number in frames], atom_head) != []
    assert erltrace("grep", "-c", *options, write(*records)).stdout == b"%d\n" % len(frames)


@pytest.mark.parametrize("extra", [1, 20, len(event(A, "exit", B)), len(event(A, "exit", B)) + 9])
def test_a_false_length_hides_no_match_from_grep(write, extra):
    plain, wanted = event(A, "exit", "x"), event(A, "exit", B)
    false = b"\0" + (len(plain) - 5 + extra).to_bytes(4, "big") + plain[5:]
    result = erltrace("grep", "--pid", "<0.2.0>", write(plain * 3, false, wanted * 2, plain))
    assert result.stdout == b"".join([lost("damaged"), *marked([wanted] * 2)])
    assert f"offset {3 * len(plain)}".encode() in result.stderr


def test_exit_statuses_and_messages(write, tmp_path):
    assert erltrace("grep", "-c", "--pid", "<0.4.0>", CHAT, status=1).stdout == b"0\n"
    for arguments, cause in [
        (["grep", "--pid", "499", CHAT], "expected a pid"),
        (["info", tmp_path / "gone"], "gone: No such file"),
        (["info", ROOT / "LICENSE"], "LICENSE: not an Erlang trace"),
        (["info"], "no input"),
        (["grep", "--tag", "send", "--tag", "exit", CHAT], "only one tag"),
        (["export", CHAT], "--format"),
        (["frobnicate"], "unknown command"),
        (["merge", CHAT, "-o", "/dev/full"], "No space left"),
    ]:
        assert cause in erltrace(*arguments, status=2).stderr.decode()
    assert re.fullmatch(rb"erltrace \d+\.\d+\.\d+\n", erltrace("--version").stdout)


def test_the_manual_has_every_option():
    manual = (ROOT / "docs/erltrace.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+) ", erltrace("--help").stdout.decode(), re.M)
    options = {
        option
        for command in commands
        for option in re.findall(r"--[a-z-]+", erltrace(command, "--help").stdout.decode())
    }
    assert len(commands) > 5 and [word for word in [*commands, *options] if word not in manual] == []


def test_damage_is_reported_and_left_out(write):
    result = erltrace("merge", trace("otp29-killed"))
    *records, last = split(result.stdout)
    assert len(records) == 329 and last == lost("truncated")
    assert f"otp29-killed.trace.gz: offset {len(b''.join(records))}: ".encode() in result.stderr


def test_an_input_is_never_overwritten_and_no_half_file_is_left(write, tmp_path):
    path = write(content(CHAT))
    (tmp_path / "link").symlink_to(path)
    for output in (path, tmp_path / "link"):
        assert b"overwrite" in erltrace("redact", path, "-o", output, status=2).stderr
    (tmp_path / "old").write_text("kept")
    erltrace(
        "merge",
        path,
        "-o",
        tmp_path / "old",
        status=2,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert path.read_bytes() == content(CHAT) and (tmp_path / "old").read_text() == "kept"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["link", "old", "test.trace"]


def test_folded_stacks_add_up_to_fprofs_own_times(write):
    path = write(content(trace("otp29-fprof")))
    own = collections.Counter()
    for line in erltrace("export", "--format", "folded", path).stdout.decode().splitlines():
        stack, micros = line.rsplit(" ", 1)
        own[stack.split(";")[-1]] += int(micros)
    expected = {
        function: round(1000 * float(time))
        for function, count, time in map(str.split, erlang("fprof.escript", path).splitlines())
        if function.startswith("subject:") and "nap" not in function
    }
    assert {function: own[function] for function in expected} == expected != {}
    assert b"no call" in erltrace("export", "--format", "folded", CHAT, status=2).stderr


def test_folded_stacks(write):
    f, g = ("m", "f", 0), ("m", "g;", 1)
    path = write(
        event(A, "call", f, at=0),
        event(A, "call", g, at=10),
        event(A, "return_from", g, 1, at=13),
        event(A, "return_from", f, 1, at=20),
    )
    assert erltrace("export", "--format", "folded", path).stdout == b"m:f/0 17\nm:f/0;m:g,/1 3\n"


def test_a_loop_of_tail_calls_is_one_frame_and_recursion_is_not(write):
    main, f, g = ("m", "main", 0), ("m", "f", 0), ("m", "g", 0)
    calls = [(f, main), (g, main), (f, main), (g, main), (g, g)]
    records = [event(A, "call", function, ("cp", caller), at=at) for at, (function, caller) in enumerate(calls)]
    path = write(*records, event(A, "return_to", g, at=5), event(A, "return_to", main, at=6))
    assert erltrace("export", "--format", "folded", path).stdout == b"m:f/0 2\nm:f/0;m:g/0 3\nm:f/0;m:g/0;m:g/0 1\n"


def test_perfetto():
    path = SAMPLES / "incident.trace"
    items = json.loads(erltrace("export", "--format", "perfetto", path).stdout)["traceEvents"]
    figures = [line.split("\t") for line in erlang("figures.escript", path).splitlines()]
    tracks = {item["tid"]: item["args"]["name"] for item in items if item["name"] == "thread_name"}
    starts, ends = (
        {item["id"]: tracks[item["tid"]].split()[0] for item in items if item["ph"] == phase} for phase in "sf"
    )
    assert sorted([starts[key], ends[key]] for key in starts | ends) == sorted(
        words[1:] for words in figures if words[0] == "message"
    )
    assert [(item["name"], item["dur"], tracks[item["tid"]].split()[1]) for item in items if item["cat"] == "call"] == [
        (words[1], int(words[2]), "prices") for words in figures if words[0].endswith("_from")
    ]


def exported(path):
    result = erltrace("export", "--format", "perfetto", path)
    return json.loads(result.stdout)["traceEvents"], result.stderr.decode()


def test_the_export_calls_a_pair_a_reply_only_if_the_packet_list_does(write):
    items, _ = exported(write(event(A, "send", (ref(1), "hello"), B, at=0)))
    assert items[0]["name"].startswith("SEND {#Ref")


def test_the_export_leaves_out_what_perfetto_would_drop_and_says_so(write):
    function, far = ("m", "f", 0), pid(1, "b@h")
    deep = [event(A, "call", function, at=0)] * 600 + [event(A, "return_from", function, 1, at=1)] * 600
    backward = [event(far, "receive", "x", at=2), event(A, "send", "x", far, at=3)]
    items, warnings = exported(write(*deep, *backward))
    assert collections.Counter(item["ph"] for item in items if item["ph"] != "M") == {"X": 500 + 2}
    assert "cannot show them: 100" in warnings and "no arrow: 1." in warnings

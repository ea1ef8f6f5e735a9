"""The erltrace command."""
import collections
import json
import re
import resource

import pytest

from shark import ROOT, SAMPLES, content, dissect, erlang, erltrace, matching, trace
from terms import Raw, cons, drop, event, pid, record, ref, split, string, term_to_binary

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
    assert split(erltrace("grep", *options, write(*records)).stdout) == [records[number - 1] for number in frames] != []
    assert erltrace("grep", "-c", *options, write(*records)).stdout == b"%d\n" % len(frames)


@pytest.mark.parametrize("extra", [1, 20, len(event(A, "exit", B)), len(event(A, "exit", B)) + 9])
def test_a_false_length_hides_no_match_from_grep(write, extra):
    plain, wanted = event(A, "exit", "x"), event(A, "exit", B)
    false = b"\0" + (len(plain) - 5 + extra).to_bytes(4, "big") + plain[5:]
    result = erltrace("grep", "--pid", "<0.2.0>", write(plain * 3, false, wanted * 2, plain))
    assert result.stdout == wanted * 2 and f"offset {3 * len(plain)}".encode() in result.stderr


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
        for option in re.findall(r"--[a-z]+", erltrace(command, "--help").stdout.decode())
    }
    assert len(commands) == 5 and [word for word in [*commands, *options] if word not in manual] == []


def test_damage_is_reported_and_left_out(write):
    result = erltrace("merge", trace("otp29-killed"))
    assert (
        len(split(result.stdout)) == 329
        and f"otp29-killed.trace.gz: offset {len(result.stdout)}: ".encode() in result.stderr
    )
    cut = erltrace("merge", write(CHAT.read_bytes()[:2000]))
    assert content(CHAT).startswith(cut.stdout) and len(cut.stdout) > 5000 and b"cut short" in cut.stderr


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


def test_redact_hides_text_and_keeps_the_story(write):
    redacted = erltrace("redact", CHAT).stdout
    fields = ("frame.len", "frame.time_epoch", "pid", "to", "message.tag", "mfa", "sent_in", "reply_in")
    assert dissect(write(redacted), *fields, options=["-2"]) == dissect(CHAT, *fields, options=["-2"])
    texts = {text.encode() for frame in dissect(CHAT, "erlterm.text").values() for text in frame["erlterm.text"]}
    atoms = " ".join(
        atom
        for frame in dissect(CHAT, "erlterm.atom", "erlterm.node").values()
        for atom in frame["erlterm.atom"] + frame["erlterm.node"]
    )
    assert (
        b"hello!" in texts
        and [text for text in texts if len(text) > 5 and text in redacted and text.decode() not in atoms] == []
    )
    assert (
        len(erlang("client.escript", write(redacted)).splitlines()) == 225
        and erltrace("redact", CHAT).stdout != redacted
    )


def test_redact_reaches_every_kind_of_text(write):
    secrets = [
        b"secret",
        string("secret"),
        string("\0secret\0"),
        [*b"secret", 0x3053],
        cons(115, cons(101, b"")),
        [[*b"secret", b"x"]],
        term_to_binary("secret"),
        Raw(b"M\0\0\0\7\3secret\x80"),
    ]
    keys = {bytes([number]): number for number in range(256)}
    path = write(
        *(event(A, "receive", secret) for secret in secrets[:4] + secrets[5:]),
        record(Raw(term_to_binary(b"secret", compressed=True)[1:])),
        event(A, "receive", (string("\1\2\3"), (104, 105, 106), 1.5)),
        event(A, "call", ("m", "f", string("hi"))),
        event(A, "receive", keys),
    )
    redacted = write(erltrace("redact", path).stdout, name="redacted")
    lines = erlang("client.escript", redacted).splitlines()
    assert len(lines) == 11 and not any("115,101,99" in line or "99,114,101" in line for line in lines)
    assert "{[1,2,3],{104,105,106},1.5}" in lines[8] and "[104,105]" in lines[9]
    pairs = re.findall(r"<<(\d+)>> => (\d+)", lines[10])
    assert len(pairs) == 256 and all(key != value for key, value in pairs)


def test_redact_reaches_encoded_text_and_loose_characters(write):
    secrets = [
        Raw(b"k\0\3" + "こ".encode()),
        Raw(b"k\0\10" + "word".encode("utf-16-le")),
        [ord("a"), b"", ord("b"), [b""], ord("c")],
        cons(ord("s"), cons(ord("e"), b"")),
    ]
    path = write(*(event(A, "receive", secret) for secret in [*secrets, [200, b"", 404], ["x", 65, "y"]]))
    before = erlang("client.escript", path).splitlines()
    after = erlang("client.escript", write(erltrace("redact", path).stdout, name="redacted")).splitlines()
    assert [old == new for old, new in zip(before, after)] == [False] * 4 + [True] * 2
    assert not re.search(r"\[97,|,98,|,99\]", after[2])


def test_redact_renames_hosts(write):
    a, b = pid(1, "a@secret.example"), pid(1, "b@hidden")
    path = write(
        event(b, "register", "n"),
        event(a, "send", ref(1, "a@secret.example"), ("n", "b@hidden")),
        event(b, "receive", ref(1, "a@secret.example")),
    )
    redacted = erltrace("redact", "--hosts", path).stdout
    assert b"secret" not in redacted and b"hidden" not in redacted
    assert dissect(write(redacted), "sent_in", "guess")[3] == {"frame.number": ["3"], "erltrace.sent_in": ["2"]}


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

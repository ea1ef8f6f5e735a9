"""Damaged, huge and hostile files."""
import gzip
import json
import random
import struct
import xml.etree.ElementTree as xml
import zlib

import pytest

import damage
from shark import INFO, SAMPLES, content, dissect, matching, run, trace, tshark
from terms import Raw, encode, event, pid, port, record, ref, split, term_to_binary

A = pid(1)
GOOD = event(A, "receive", "good", at=1)
EXPERTS = ("truncated", "damaged", "too_large", "erlterm.malformed", "erlterm.limit")


def experts(frame):
    return [name for name in EXPERTS if frame[name]]


def test_the_catalogue_of_damage(write):
    """The cases are joined end to end, so each must also leave the next one whole."""
    expected = {
        "garbage_between": ["damaged"],
        "garbage_inside": ["erlterm.malformed"],
        "length_4gb": ["damaged"],
        "zero_tail": ["damaged"],
        "zero_tail_1mb": ["damaged"],
        "cut_header": ["damaged"],
        "intact": [],
        "compressed": [],
        "dropped": [],
        "no_timestamps": [],
        "monotonic": [],
        "strict_monotonic": [],
        "bignum_100kb": [],
        "cut_body": ["truncated"],
    }
    cases = {name.removesuffix(".trace"): data for name, data in damage.cases()}
    data = b"".join(cases[name] for name in expected)
    fields = ("frame.time_epoch", "frame.len", "message.tag", *EXPERTS)
    frames = dissect(write(data), *fields)
    assert len(frames) == 21 * len(expected)
    for index, (name, wanted) in enumerate(expected.items()):
        own = [frames[21 * index + number] for number in range(1, 22)]
        assert [expert for frame in own for expert in experts(frame)] == wanted, name
        assert sum(frame.one("message.tag") in ("before", "after") for frame in own) == 20, name
    assert dissect(write(data), *fields, options=["-2"]) == frames
    assert dissect(write(gzip.compress(data)), *fields, options=["-2"]) == frames
    assert dissect("-", *fields, input=data) == frames


def test_a_killed_node_leaves_its_whole_records():
    frames = dissect(trace("otp29-killed"), INFO, *EXPERTS)
    assert [(number, experts(frame)) for number, frame in frames.items() if experts(frame)] == [(330, ["truncated"])]
    assert "cut short" in frames[330].one(INFO)


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize("skipped", [1, 3, 40, 150])
def test_a_stream_joined_inside_a_record(write, skipped, piped):
    data = content(trace("ejabberd-chat"))[skipped:]
    frames = (
        dissect("-", "damaged", "pid", input=data) if piped else dissect(write(data, name="stream"), "damaged", "pid")
    )
    assert frames[1]["damaged"] and [number for number in frames if frames[number]["pid"]] == list(range(2, 226))


def test_a_term_whose_header_was_hit_is_still_searchable(write):
    hit = b"\0\xff\xff\xff\xff" + event(A, "receive", ref(7))[5:]
    assert matching(write(GOOD, hit, GOOD), "erltrace.damaged && erlterm.ref") == [2]


def test_a_fault_is_given_with_its_offset(write):
    bad = event(A, "send", ("seen", Raw(b"\xee")), A)
    frame = dissect(write(GOOD, bad, GOOD), "_ws.expert.message", "erlterm.tag", "tag")[2]
    assert f"Malformed term at offset {bad.index(0xee)} of the record: unknown type byte" in frame["_ws.expert.message"]
    assert frame["erlterm.tag"] == ["trace", "seen"] and frame["tag"] == ["send"]


NEEDLES = encode(("needle", pid(77), ref(77), port(77)))
GIANTS = {
    "binary": lambda: (b"x" * 100_000_000, Raw(NEEDLES)),
    "list": lambda: Raw(b"l" + struct.pack(">I", 1_000_001) + b"b\0\1\0\0" * 1_000_000 + NEEDLES + b"j"),
    "tags": lambda: [*((f"t{number}",) for number in range(200_000)), Raw(NEEDLES)],
    "pids": lambda: [*(pid(number + 100) for number in range(150_000)), Raw(NEEDLES)],
    "tuples": lambda: Raw(b"h\1" * 100_000 + NEEDLES),
    "maps": lambda: Raw(b"t\0\0\0\1a\1" * 100_000 + NEEDLES),
    "compressed": lambda: term_to_binary(
        [*(pid(number + 100) for number in range(70_000)), Raw(NEEDLES)], compressed=True
    ),
    "integer": lambda: (1 << 800_000, Raw(NEEDLES)),
}


@pytest.mark.long
@pytest.mark.parametrize("kind", GIANTS)
def test_the_end_of_a_giant_term_is_found(write, kind):
    path = write(GOOD, event(A, "send", GIANTS[kind](), pid(2), at=2), GOOD)
    wanted = (
        'erlterm.pid == "<a@h.77.0>" && erlterm.ref.local == "#Ref<0.3.2.77>" && erlterm.port && '
        'erlterm.tag == "needle" && erltrace.to == "<a@h.2.0>"'
    )
    assert matching(path, wanted) == [2]
    printed = tshark(path, "-V", "-Y", wanted)
    assert "Frame 2:" in printed and "To: <a@h.2.0>" in printed
    assert ("The tree is cut" in printed) == (kind not in ("binary", "integer"))


def test_records_past_the_size_limit_show_their_start(write):
    size = 257 << 20
    term = encode(("trace", A, "receive", b""))[:-4] + struct.pack(">I", size)
    packer = zlib.compressobj(1)
    bomb = packer.compress(term) + packer.compress(bytes(size)) + packer.flush()
    path = write(
        GOOD,
        record(Raw(b"P" + struct.pack(">I", len(term) + size) + bomb)),
        struct.pack(">BIB", 0, 1 + len(term) + size, 131),
        term,
    )
    with path.open("r+b") as file:
        file.seek(size, 2)
        file.write(GOOD)
    frames = dissect(path, "pid", *EXPERTS, options=["-2"])
    assert [experts(frame) for frame in frames.values()] == [[], ["too_large"], ["too_large"], []]
    assert all(frame["pid"] == ["<a@h.1.0>"] for frame in frames.values())


def test_frames_cut_by_a_snapshot_length_decode_as_far_as_they_go(write, tmp_path):
    run("editcap", "-s", 80, write(event(A, "receive", b"hello, " * 100, at=1)), tmp_path / "cut.pcapng")
    frame = dissect(tmp_path / "cut.pcapng", "pid", "erlterm.text", "_ws.expert.message", *EXPERTS)[1]
    assert frame["pid"] == ["<a@h.1.0>"] and frame.one("erlterm.text").startswith("hello, ")
    assert experts(frame) == ["truncated"] and "snapshot length" in frame.one("_ws.expert.message")


def test_text_stays_text(write):
    hostile = "\x1b[2J\0%n%s\"'\\<&\n\udcff\x85"
    spelled = "\\x{1B}[2J\\x{00}%n%s\"'\\<&\\x{0A}\\x{FF}\\x{85}"
    who = pid(1, hostile)
    path = write(
        GOOD,
        event(who, "register", hostile),
        event(who, "call", (hostile, hostile, [])),
        event(who, hostile),
        event(
            who,
            "send",
            (hostile, hostile.encode("utf-8", "surrogateescape"), b'%n\t"<\n', "é" * 127, "é" * 127),
            hostile,
        ),
    )
    for options in ([], ["-V"], ["-T", "fields", "-e", "erlterm.atom", "-e", "erltrace.node"]):
        assert not {character for character in tshark(path, *options) if not character.isprintable()} - set("\n\t")
    assert len(json.loads(tshark(path, "-T", "json"))) == 5
    assert len(xml.fromstring(tshark(path, "-T", "pdml"))) == 5
    frame = dissect(path, "erlterm.tag", "node", "to", "erlterm.text")[5]
    assert frame["erlterm.tag"] == ["trace", spelled] and frame["node"] == frame["to"] == [spelled]
    assert frame["erlterm.text"] == ['%n\t"<\n']
    assert matching(
        path, f"erlterm.tag == {json.dumps(spelled)} && erlterm.pid == {json.dumps(f'<{spelled}.1.0>')}"
    ) == [3, 5]


@pytest.mark.parametrize("options", [[], ["-V"], ["-2", "-Y", "erlterm.pid || erltrace.message"]], ids=str)
def test_mutated_records_cost_no_others(write, options):
    generator = random.Random(4)
    originals = [
        data
        for name in ("otp18-events", "otp29-terms", "otp29-protocols", "otp29-seq-local", "otp29-fprof")
        for data in split(content(trace(name)))
        if len(data) < 1000
    ]
    parts = []
    for original in originals * 3:
        data = bytearray(original)
        for _ in range(generator.choice([1, 1, 2, 5])):
            data[generator.randrange(5, len(data))] = generator.choice(
                [generator.randrange(256), generator.randrange(97, 122)]
            )
        parts += [data, event(pid(4242), "receive", "survivor")]
    assert (
        tshark(write(GOOD, *parts), *options).count("Message tag: survivor" if options == ["-V"] else "RECV survivor")
        == len(parts) // 2
    )


def test_damage_among_socket_data_costs_only_the_messages_that_it_hits(write):
    """Each record of the recording's first two exchanges is damaged in turn, in a copy with a socket of its own."""
    records = split((SAMPLES / "web.trace").read_bytes())
    last_request = max(number for number, each in enumerate(records) if b"GET /price?0" in each)
    hits = [number for number, each in enumerate(records[:last_request]) if b"sslsocket" in each]
    assert len(hits) > 4
    copies = [
        b"".join(each[: len(each) // 2] if number == hit else each for number, each in enumerate(records)).replace(
            b"shop@localhost", b"s%03d@localhost" % hit
        )
        for hit in hits
    ]
    path = write(*copies)
    for passes in ([], ["-2"]):
        assert len(matching(path, "http.response.code == 500", *passes)) == len(hits)

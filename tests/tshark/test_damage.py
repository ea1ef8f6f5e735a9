"""Damaged, huge and hostile files."""
import gzip
import json
import random
import re
import struct
import subprocess
import xml.etree.ElementTree as xml
import zlib

import pytest

import damage
from containers import packet_of, pcapng, tar, zipped
from shark import BUILD, DATA, INFO, SAMPLES, content, dissect, erltrace, matching, run, trace, tshark
from terms import Raw, encode, event, lost, pid, port, record, ref, split, term_to_binary, wall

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
    assert split(erltrace("merge", path).stdout) == [GOOD, lost("too_large"), lost("too_large"), GOOD]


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
    ] + split((DATA / "formats/waiting-2.trace").read_bytes())
    parts = []
    for original in originals * 3:
        data = bytearray(original)
        for _ in range(generator.choice([1, 1, 2, 5])):
            data[generator.randrange(5, len(data))] = generator.choice(
                [generator.randrange(256), generator.randrange(97, 122)]
            )
        parts += [data, event(pid(4242), "receive", "survivor")]
    assert (
        tshark(write(GOOD, *parts), *options).count("Message: survivor" if options == ["-V"] else "RECV survivor")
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


def changed(data, at):
    return data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :]


def ticks(who, times):
    return [event(who, "receive", at, at=at) for at in times]


def merged(path):
    """The records that merge gives and its warnings, or None if it refuses the input."""
    result = subprocess.run([BUILD / "bin/erltrace", "merge", path], capture_output=True, timeout=60)
    assert result.returncode in (0, 2) and b"CRITICAL" not in result.stderr, result.stderr
    assert result.stderr or result.returncode == 0
    return (split(result.stdout) if result.returncode == 0 else None), result.stderr


@pytest.mark.parametrize("pack", [zipped, lambda members: tar(members, "w:gz"), tar], ids=["zip", "tar.gz", "tar"])
def test_a_cut_in_an_archives_second_member_spares_the_first(write, pack):
    first, second = ticks(A, range(0, 12, 2)), ticks(pid(1, "b@h"), range(1, 12, 2))
    whole = pack({"a": b"".join(first), "b": b"".join(second)})
    # The first member of a tar file ends at 1024, and the second's bytes start at 1536.
    start, end = (1536, 1800) if pack is tar else (len(pack({"a": b"".join(first)})), len(whole))
    for size in range(start + 1, end, 5):
        records, warnings = merged(write(whole[:size]))
        assert records, warnings
        assert [each for each in records if each in first] == first
        assert warnings or [each for each in records if each in second] == second


@pytest.mark.parametrize("pack", [zipped, lambda members: tar(members, "w:gz")], ids=["zip", "tar.gz"])
def test_a_changed_byte_in_an_archive_is_harmless_or_reported(write, pack):
    records = ticks(A, range(20))
    whole = pack({"a": b"".join(records)})
    for at in range(0, len(whole), 3):
        given, warnings = merged(write(changed(whole, at)))
        assert warnings or given == records, at


def pcap(records):
    packets = [struct.pack("<4I", 0, 0, len(packet), len(packet)) + packet for packet in map(packet_of, records)]
    return [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 252), *packets]


@pytest.mark.parametrize("build", [pcap, lambda records: pcapng("<", records)], ids=["pcap", "pcapng"])
def test_a_changed_byte_in_a_capture_costs_one_record_and_never_in_silence(write, build):
    records = ticks(A, range(3))
    head, before, middle, after = build(records)
    for at in range(len(middle)):
        given, warnings = merged(write(head, before, changed(middle, at), after))
        assert (given[0], given[-1]) == (records[0], records[2]) and (len(given) == 3 or warnings), at


def test_a_changed_byte_in_a_probe_log_costs_only_its_line(write):
    line = b"2000\t1\tmessage-send\t<0.1.0>\t<0.2.0>\t9"
    lines = [changed(line, at) for at in range(len(line))] + [line[:size] for size in range(1, len(line))]
    survivor = b"3000\t1\tprocess-exit\t<0.7.0>\tsurvivor\n"
    path = write(survivor, *(each + b"\n" + survivor for each in lines))
    assert matching(path, 'erltrace.probe == "process-exit"', "-2") == list(range(1, 2 * len(lines) + 2, 2))
    assert len(merged(path)[0]) == 2 * len(lines) + 1


def ttb_entry(term):
    return bytes([len(term_to_binary(term))]) + term_to_binary(term)


@pytest.mark.parametrize(
    "head, entry",
    [
        (ttb_entry(("node", "a@h")), lambda who, name: ttb_entry(("pid", (who, name)))),
        (b"", lambda who, name: record((who, name, "alias", wall(0)))),
    ],
    ids=["ttb", "inviso"],
)
def test_damage_in_a_list_of_names_is_reported_and_costs_no_event(write, head, entry):
    events = ticks(A, range(1, 4))
    write(*events, name="a@h-run")

    def read(middle):
        given, warnings = merged(write(head, entry(A, "first"), middle, entry(pid(3), "last"), name="a@h-run.ti"))
        assert [each for each in given if each in events] == events and b"first" in given[0]
        return any(b"last" in each for each in given), warnings

    for at in range(len(entry(pid(2), "middle"))):
        has_last, warnings = read(changed(entry(pid(2), "middle"), at))
        assert has_last or warnings, at
    has_last, warnings = read(entry(Raw(b"\xee"), "middle"))
    assert has_last and b"left out" in warnings


def test_damaged_header_files_cost_no_others(write, tmp_path):
    source = (DATA / "source/traps.hrl").read_bytes()
    for at in range(0, len(source), 7):
        write(source[:at], name=f"cut{at}.hrl"), write(changed(source, at), name=f"hit{at}.hrl")
    write(random.Random(1).randbytes(100_000), name="noise.hrl")
    write(b"-record(survivor, {x, y}).\n", name="sound.hrl")
    path = write(event(A, "receive", ("survivor", 1, 2)))
    assert "#survivor{x = 1,y = 2}" in tshark(path, "-o", f"erlterm.records:{tmp_path}")
    assert erltrace("grep", "-c", "--records", tmp_path, "--match", "#survivor{y = 2}", path).stdout == b"1\n"


def test_mutated_evidence_costs_no_other_record_and_stops_no_command(write):
    generator = random.Random(5)
    parts = []
    for original in split((DATA / "formats/evidence-2.trace").read_bytes()) * 10:
        data = bytearray(original)
        for _ in range(generator.choice([0, 1, 1, 2])):
            data[generator.randrange(6, len(data))] = generator.choice([generator.randrange(256), 97, 104, 106])
        parts += [data, event(pid(4242), "receive", "survivor")]
    path = write(GOOD, *parts)
    assert tshark(path, "-2", "-V").count("Message: survivor") == len(parts) // 2
    assert sum(b"survivor" in each for each in split(erltrace("redact", path).stdout)) == len(parts) // 2
    for command in ["info", "--json"], ["explain", "--json", "--all"], ["export", "--format", "perfetto"]:
        assert json.loads(erltrace(*command, path).stdout)
    erltrace("roles", path)
    assert re.search(rb"Failed: \d+", erltrace("check", "--fail-on", "loss", path, status=1).stdout)

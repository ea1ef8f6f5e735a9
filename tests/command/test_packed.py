"""A trace gives the same result however it was packed, in the command and in Wireshark."""
import bz2
import functools
import gzip
import lzma
import random
import re
import resource
import struct
import subprocess
import zipfile
import zlib

import pytest

from containers import flipped, pcapng, tar, through, zipped
from events import A
from shark import BUILD, DATA, SERIES, content, erltrace, run, trace, tshark
from terms import Raw, event, lost, record, split, term_to_binary, udp_capture

CHAT = content(trace("ejabberd-chat"))
RUN = next((DATA / "sets/otp29-ttb-wrap").iterdir())
NOISE = random.Random(1)
RECORDS = [event(A, "receive", NOISE.randbytes(8), at=at) for at in range(9000)]
LONG = b"".join(RECORDS)

# The blocks are small, so that a cut leaves some whole.
COMPRESSORS = {name.split()[0]: through(name) for name in ("gzip", "zstd", "lz4 -B4", "xz", "bzip2 -1")}
ZSTD = COMPRESSORS["zstd"]


def joined(first, second):
    return lambda data: first(data[:999]) + first(b"") + bytes(4) + second(data[999:]) + bytes(100)


PACKERS = {
    **COMPRESSORS,
    **{f"joined {name}": joined(pack, pack) for name, pack in COMPRESSORS.items()},
    "pzstd": through("pzstd -q"),
    "zstd with an index": lambda data: ZSTD(data) + struct.pack("<II", 0x184D2A5E, 300_000) + b"x" * 300_000,
    "zstd --long": through("zstd --long=31"),
    "lz4 -l": lambda data: through("lz4 -l")(data[:999]) + through("lz4 -l")(data[999:]),
    "gzip in xz": through("gzip | xz"),
    "zstd in gzip": through("zstd | gzip"),
    "zip": lambda data: zipped({"chat": data}),
    "piped zip": lambda data: zipped({".hidden": b"text", "chat": data}, piped=True),
    "bzip2 in zip": lambda data: zipped({"chat": data}, zipfile.ZIP_BZIP2),
    "tar": lambda data: tar({"BZh9.trace": data}),
    "gzip in tar.xz": lambda data: tar({"chat.gz": gzip.compress(data)}, "w:xz"),
}


def saved(path, *options, status=0):
    """The trace that tshark saves of the file, and what it says meanwhile."""
    result = run("tshark", "-r", path, *options, "-F", "erlang-trace", "-w", "-", status=status)
    return result.stdout, result.stderr


def merged(path, status=0):
    result = erltrace("merge", path, status=status)
    return result.stdout, result.stderr


def status_of_fault(tool, read):
    """For the formats that Wireshark knows, tshark ends with an error, as it does for any capture."""
    return 2 if read is saved and tool in ("gzip", "zstd", "lz4") else 0


@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_trace_is_read_from_a_file_from_a_pipe_and_by_wireshark(write, packer):
    packed = PACKERS[packer](CHAT)
    for result in erltrace("merge", write(packed)), erltrace("merge", "-", input=packed):
        assert (result.stdout, result.stderr) == (CHAT, b"")
    assert saved(write(packed), "-2")[0] == CHAT


def test_a_compressed_capture_keeps_its_network_packets_in_wireshark(write):
    assert len(tshark(write(ZSTD(udp_capture(b"x", b"y"))), "-Y", "udp").splitlines()) == 2


@pytest.mark.parametrize("pack", [zipped, lambda members: tar(members, "w:gz")], ids=["zip", "tar.gz"])
def test_a_packed_run_is_the_same_as_its_folder(write, tmp_path, pack):
    members = {f"run/{path.name}": path.read_bytes() for path in sorted(RUN.iterdir(), reverse=True)}
    junk = {"__MACOSX/run/._log": b"\0\5\26\7", "run/README": b"notes", "../escaped": b"x"}
    junk |= {"run/inner.zip": zipped({"a": b""}), "run/net.pcap": udp_capture(b"x")}
    (tmp_path / "work").mkdir()
    result = erltrace("merge", write(pack(members | junk)), cwd=tmp_path / "work")
    assert result.stdout == erltrace("merge", RUN).stdout
    skipped = re.findall(rb"([\w.]+): .*; skipped", result.stderr.replace(b"erltrace:", b""))
    assert skipped == [b"README", b"escaped", b"inner.zip", b"net.pcap"]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["test.trace", "work"]
    assert b"no Erlang trace in this archive" in erltrace("info", write(pack(junk)), status=2).stderr


def test_a_member_is_recognised_as_a_file_is(write):
    """The first event lies far from the start, behind damage."""
    for data in b"x" * 3_000_000 + CHAT, b"".join(pcapng("<", RECORDS[:3])):
        assert merged(write(tar({"a": ZSTD(data)})))[0] == merged(write(data))[0]


@pytest.mark.parametrize(
    "packed",
    [
        flipped(gzip.compress(LONG), -6),
        flipped(gzip.compress(LONG), -2),
        flipped(gzip.compress(LONG[:999]), -6) + gzip.compress(LONG[999:]),
        flipped(gzip.compress(tar({"chat": LONG})), -6),
        flipped(zipped({"chat": LONG}), 14),
    ],
    ids=["gzip's checksum", "gzip's length", "a first member", "tar.gz", "zip"],
)
def test_a_bad_checksum_is_a_warning_and_costs_no_record(write, packed):
    records, said = merged(write(packed))
    assert records.removesuffix(lost("truncated")) == LONG and re.search(rb"checksum|CRC", said)


@pytest.mark.parametrize("read", [merged, saved])
@pytest.mark.parametrize("tool", ["gzip", "zstd", "lz4"])
def test_a_bad_checksum_costs_neither_its_stream_nor_the_next(write, tool, read):
    first, second = (flipped(COMPRESSORS[tool](part), -1) for part in (LONG[:999], LONG[999:]))
    records, said = read(write(first, second), status=status_of_fault(tool, read))
    assert records == LONG + lost("truncated") and f"the {tool} checksum is wrong".encode() in said


@pytest.mark.parametrize("read", [merged, saved])
@pytest.mark.parametrize("tool", COMPRESSORS)
def test_a_cut_costs_only_what_the_compressor_cannot_give_either(write, tool, read):
    packed = COMPRESSORS[tool](LONG)
    cut = packed[: len(packed) * 3 // 4]
    had = len(subprocess.run([tool, "-dc"], input=cut, capture_output=True).stdout)
    records, said = read(write(cut), status=status_of_fault(tool, read))
    *kept, last = split(records)
    assert kept == RECORDS[: len(kept)] and last == lost("truncated") and b"cut short" in said
    assert len(b"".join(RECORDS[: len(kept) + 1])) > had and len(kept) > 3000


@pytest.mark.parametrize("tool", COMPRESSORS)
def test_no_cut_of_a_stream_passes_for_whole(write, tool):
    whole, last = COMPRESSORS[tool](RECORDS[0]), COMPRESSORS[tool](RECORDS[1])
    for size in {*range(1, len(last), 7), *range(len(last) - 9, len(last))}:
        assert merged(write(whole, last[:size]))[0] in (
            RECORDS[0] + kept + lost("truncated") for kept in (b"", RECORDS[1])
        )


def test_an_empty_stream_can_have_a_bad_checksum(write):
    assert merged(write(flipped(ZSTD(b""), -1), ZSTD(CHAT)))[0] == CHAT + lost("truncated")


def test_a_cut_tar_file_may_have_had_further_members(write):
    records, said = merged(write(tar({"a": LONG})[: 512 + len(b"".join(RECORDS[:5000])) + 20]))
    assert split(records) == [*RECORDS[:5000], lost("truncated"), lost("truncated")] and b"cut short" in said


@pytest.mark.parametrize("between", [b"", bytes(9)])
def test_bytes_after_a_stream_are_told_of(write, between):
    records, said = merged(write(lzma.compress(CHAT), between, b"more"))
    assert records == CHAT + lost("truncated") and b"followed by other bytes" in said


@pytest.mark.parametrize("read", [merged, saved])
def test_a_sound_file_that_cannot_be_unpacked_is_not_called_damaged(write, tmp_path, read):
    for number in range(100):
        write(*RECORDS[number::100], name=f"sample{number}")
    through(f"cd '{tmp_path}' && zstd -q --train sample* -o dictionary && zstd -q -D dictionary sample0")(b"")
    encrypted = write(flipped(zipped({"chat": CHAT}), 6))
    status = 3 if read is saved and SERIES != "4.0" else 2
    assert b"needs a dictionary" in read(tmp_path / "sample0.zst", status=status)[1]
    assert re.search(rb"unzip it first \(Passphrase required", read(encrypted, status=status)[1])


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
@pytest.mark.parametrize("stated", [0, len(CHAT)])
def test_a_piped_zip_file_is_read_or_names_what_libarchive_lacks(write, method, stated):
    """Later versions of libarchive read these. Info-ZIP states the unpacked size before the data too."""
    packed = zipped({"chat": CHAT}, method, piped=True)
    path = write(packed[:22], struct.pack("<I", stated), packed[26:])
    result = subprocess.run([BUILD / "run", "erltrace", "merge", path], capture_output=True)
    assert result.stdout == CHAT or re.search(rb"size follows the data.*(bzip|lzma)", result.stderr)
    assert b"cut short" not in result.stderr


def sparse_tar(folder, **members):
    """Each member is its first bytes, a hole of 50 GB, and its last bytes."""
    for name, (start, end) in members.items():
        with open(folder / name, "wb") as file:
            file.write(start)
            file.seek(50_000_000_000)
            file.write(end)
    (folder / "chat").write_bytes(CHAT)
    return through(f"cd '{folder}' && tar -S -c --remove-files {' '.join(members)} chat")(b"")


def limits(seconds, file_size):
    def apply():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_size, file_size))

    return apply


def test_members_that_are_no_trace_never_reach_the_disk(write, tmp_path):
    sparse = write(sparse_tar(tmp_path, core=(b"\x7fELF", b"x"), image=(b"x", b"x")), name="sparse")
    others = {"log.gz": gzip.compress(NOISE.randbytes(1_500_000)), "net.pcap": udp_capture(*[bytes(1000)] * 1500)}
    logs = write(tar(others | {"chat": CHAT}))
    for path in sparse, logs:
        for command in ["erltrace", "merge", path], ["tshark", "-r", path, "-F", "erlang-trace", "-w", "-"]:
            result = run(*command, preexec_fn=limits(20, 1_000_000))
            assert result.stdout == CHAT and result.stderr.count(b"; skipped") == 2


@functools.cache
def large_term():
    return term_to_binary(bytes(16_000_000), compressed=True)


def large_terms(count):
    return RECORDS[0] + record(Raw(large_term()[1:])) * count


def embedded(term):
    return RECORDS[0] + event(A, "receive", term) * 1000


# Each would inflate to 16 GB or more.
BOMBS = {
    "zeros": lambda _: bz2.compress(RECORDS[0]) + bz2.compress(bytes(40_000_000)) * 1000,
    "layers": lambda _: ZSTD(gzip.compress(RECORDS[0]) + gzip.compress(bytes(16_000_000)) * 1000),
    "terms": lambda _: ZSTD(large_terms(1000)),
    "terms in gzip": lambda _: gzip.compress(large_terms(1000)),
    "embedded terms": lambda _: ZSTD(embedded(large_term())),
    "terms in terms": lambda _: ZSTD(embedded(term_to_binary(large_term(), compressed=True))),
    "terms in a capture": lambda _: lzma.compress(b"".join(pcapng("<", split(large_terms(1000)))), preset=1),
    "terms in a member": lambda _: ZSTD(tar({"a": large_terms(1000)})),
    "members that each fit": lambda _: ZSTD(tar(dict.fromkeys(map(str, range(100)), ZSTD(large_terms(10))))),
    "a skipped member": lambda _: ZSTD(zipped({".hidden": bytes(16_000_000)}, piped=True).split(b"PK\1\2")[0] * 1000),
    "a hole": lambda folder: sparse_tar(folder, holey=(RECORDS[0], RECORDS[1])),
}
REFUSAL = b"inflates past the limit of 256 MiB plus 250,000 times its packed size"


@pytest.mark.long
@pytest.mark.parametrize("bomb", BOMBS)
def test_a_file_that_inflates_past_the_limit_is_refused_early(write, tmp_path, bomb):
    path = write(BOMBS[bomb](tmp_path))
    for command in ["erltrace", "check", tmp_path], ["tshark", "-q", "-r", path]:
        result = subprocess.run([BUILD / "run", *command], capture_output=True, preexec_fn=limits(30, 3_000_000_000))
        assert result.returncode in (2, 3) and REFUSAL in result.stderr and b"Passed" not in result.stdout


@pytest.mark.long
def test_what_was_read_before_a_refusal_ends_with_a_loss(write):
    packed = ZSTD(large_terms(1000))
    to_tshark = ["tshark", "-F", "erlang-trace", "-w", "-", "-r"]
    for command in ["erltrace", "merge"], to_tshark:
        for source in write(packed), "-":
            result = run(*command, source, input=packed, status=2)
            first, *_, last = split(result.stdout)
            assert (first, last) == (RECORDS[0], lost("truncated")) and REFUSAL in result.stderr
    assert REFUSAL in erltrace("explain", "-", input=packed, status=2).stderr


@pytest.mark.long
@pytest.mark.parametrize("pack", [ZSTD, lambda data: tar({"a.zst": ZSTD(data)}, "w:gz")], ids=["zstd", "in tar.gz"])
@pytest.mark.parametrize(
    "message, count",
    [(bytes(1_000_000), 300), (term_to_binary(list(range(3000)) * 4, compressed=True), 6000)],
    ids=["zeros", "compressed terms"],
)
def test_a_flood_of_equal_messages_is_within_the_limit(write, pack, message, count):
    """Each inflates to more than 256 MiB, and `explain` reads it twice."""
    path = write(pack(event(A, "receive", message) * count))
    assert erltrace("grep", "-c", path).stdout == b"%d\n" % count
    assert erltrace("explain", path).stderr == b""


def test_false_sizes_of_compressed_terms_are_damage_and_no_inflation(write):
    false = record(Raw(b"P\x0F\0\0\0" + zlib.compress(b"j")))
    assert split(merged(write(gzip.compress((RECORDS[0] + false) * 9)))[0]) == [RECORDS[0], lost("malformed")] * 9

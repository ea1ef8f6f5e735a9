"""A trace gives the same result however it was saved."""
import gzip
import json
import os
import re
import resource
import struct
import subprocess

import pytest

from containers import flipped, packet_of, pcapng, pcapng_block
from events import A, FAR
from shark import BUILD, ROOT, content, dissect, erlang, erltrace, run, trace
from terms import drop, event, lost, pid, record, split, udp_capture

CHAT = content(trace("ejabberd-chat"))


def ticks(who, times):
    return b"".join(event(who, "receive", at, at=at) for at in times)


@pytest.mark.parametrize("form", ["pcapng", "pcap", "nsecpcap"])
def test_a_capture_gives_back_its_records(write, tmp_path, form):
    run("editcap", "-F", form, write(CHAT, drop(3), CHAT, b"garbage", CHAT, CHAT[:30]), tmp_path / "saved")
    expected = CHAT + drop(3) + CHAT + lost("damaged") + CHAT + lost("truncated")
    assert erltrace("merge", "-", input=gzip.compress((tmp_path / "saved").read_bytes())).stdout == expected


def test_network_packets_are_left_out_with_a_note(write, tmp_path):
    """The packets carry records too, as those of a trace port do."""
    network = write(udp_capture(*[ticks(FAR, range(500))] * 40, second=1_600_000_000), name="net")
    run("mergecap", "-w", tmp_path / "both", network, write(ticks(A, [1, 3])))
    result = erltrace("merge", tmp_path / "both", write(ticks(FAR, [2]), name="other"))
    assert result.stdout == ticks(A, [1]) + ticks(FAR, [2]) + ticks(A, [3])
    assert result.stderr.decode() == f"erltrace: {tmp_path}/both: 40 network packets are left out\n"
    assert b"only network packets" in erltrace("info", network, status=2).stderr


@pytest.mark.parametrize("command", ["info", "explain", "check", "roles"])
def test_network_packets_after_the_last_record_count_though_the_input_is_read_again(write, tmp_path, command):
    network = write(udp_capture(*[b"x"] * 5, second=1_800_000_000), name="net")
    run("mergecap", "-w", tmp_path / "both", network, write(ticks(A, [1]), ticks(FAR, [2]), ticks(A, [3])))
    result = erltrace(command, tmp_path / "both")
    assert result.stderr.decode() == f"erltrace: {tmp_path}/both: 5 network packets are left out\n"


def test_captures_of_either_byte_order_and_with_simple_blocks(write):
    records = split(ticks(A, range(4)))
    simple = pcapng_block(">", 3, struct.pack(">I", len(packet_of(records[2]))) + packet_of(records[2]))
    sections = write(*pcapng("<", records[:1]), *pcapng(">", records[1:2]), simple)
    assert split(erltrace("merge", sections).stdout) == records[:3]
    packet = packet_of(records[3])
    pcap = struct.pack(">IHHiIII4I", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 252, 0, 0, len(packet), len(packet)) + packet
    assert erltrace("merge", write(pcap)).stdout == records[3]


@pytest.mark.parametrize("at", [4, 5, 6, 7, 20, 23])
def test_a_damaged_block_costs_only_its_own_record(write, at):
    records = split(ticks(A, range(4)))
    blocks = pcapng("<", records)
    blocks[2] = flipped(blocks[2], at)
    kept = split(erltrace("merge", write(*blocks)).stdout)
    assert [kept[0], *kept[2:]] == [records[0], *records[2:]] and b"lost" in kept[1]


def test_a_capture_that_is_cut_or_snapped_says_so(write, tmp_path):
    short, long = event(A, "exit", "x"), event(A, "exit", bytes(500))
    run("editcap", "-s", 200, write(short, long, short), tmp_path / "snapped")
    assert split(erltrace("merge", tmp_path / "snapped").stdout) == [short, lost("snapshot"), short]
    whole = b"".join(pcapng("<", [short, long]))
    for size in len(whole) - 100, len(b"".join(pcapng("<", [short]))) + 9:
        assert split(erltrace("merge", write(whole[:size])).stdout) == [short, lost("truncated")]


@pytest.fixture(scope="module")
def other_forms(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    (folder / "app.trace").write_bytes(ticks(A, range(5)))
    erlang("other_forms.escript", folder)
    return folder


@pytest.mark.parametrize(
    "name, words",
    [
        ("printed.txt", "text that dbg prints"),
        ("events.log", "a disk_log"),
        ("terms.bin", "bare terms"),
        ("doctor.ets", "Erlang Doctor"),
    ],
)
def test_other_forms_are_refused_by_name(other_forms, name, words):
    assert words in erltrace("info", other_forms / name, status=2).stderr.decode()
    result = subprocess.run([BUILD / "run", "tshark", "-r", other_forms / name], capture_output=True)
    assert result.returncode != 0 and words in result.stderr.decode()


@pytest.mark.parametrize("name", ["events.log", "terms.bin"])
def test_the_manuals_conversions_work(other_forms, tmp_path, name):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/recording.md").read_text(), re.S)
    (tmp_path / name).write_bytes((other_forms / name).read_bytes())
    subprocess.run(next(block for block in blocks if name in block), shell=True, cwd=tmp_path, check=True)
    assert erlang("client.escript", tmp_path / "app.trace") == erlang("client.escript", other_forms / "app.trace")


@pytest.mark.parametrize(
    "command", [["merge"], ["redact", "--hosts"], ["grep", "--after", "1700000000.000004"]], ids=lambda words: words[0]
)
def test_an_earlier_output_does_not_double_the_next_merge(write, tmp_path, command):
    write(ticks(A, [1, 4, 6]), name="a.trace"), write(ticks(FAR, [2, 5]), name="b.trace")
    whole, output = erltrace("merge", tmp_path).stdout, tmp_path / "all.trace"
    assert b"in an input folder" in erltrace(*command, tmp_path, "-o", output).stderr
    os.utime(output, (2e9, 2e9))
    result = erltrace("merge", tmp_path)
    assert result.stdout == whole and re.search(rb"all.trace: it repeats .*a.trace.*skipped", result.stderr)
    assert b"count twice" in erltrace("merge", *tmp_path.iterdir()).stderr


@pytest.mark.parametrize("name", ["cut", "other cut"])
@pytest.mark.parametrize("age", [-60, 0, 60])
@pytest.mark.parametrize("kept", [[1, 6], [4]])
def test_the_whole_trace_is_kept_beside_a_cut_of_any_age(write, tmp_path, name, age, kept):
    whole = write(ticks(A, [1, 4, 6]), name="full")
    os.utime(whole, (2e9, 2e9)), os.utime(write(ticks(A, kept), name=name), (2e9 - age, 2e9 - age))
    result = erltrace("merge", tmp_path)
    assert result.stdout == whole.read_bytes() and b"cut: it repeats" in result.stderr


@pytest.mark.parametrize("late", [[4, 6], [4, 6, 7, 8]])
@pytest.mark.parametrize("age", [-60, 60])
def test_a_file_that_overlaps_another_and_goes_on_is_kept_with_a_warning(write, tmp_path, late, age):
    os.utime(write(ticks(A, [1, 2, 4]), name="early"), (2e9, 2e9))
    os.utime(write(ticks(A, late), name="late"), (2e9 - age, 2e9 - age))
    result = erltrace("merge", tmp_path)
    assert len(split(result.stdout)) == 3 + len(late) and re.search(rb"late: it repeats.*count twice", result.stderr)


def test_a_folder_that_adds_nothing_is_named(write, tmp_path):
    (tmp_path / "empty").mkdir()
    result = erltrace("merge", write(CHAT), tmp_path / "empty")
    assert result.stdout == CHAT and b"empty: no further Erlang trace in this folder" in result.stderr


def test_a_subfolder_that_cannot_be_read_is_skipped(write, tmp_path):
    write(CHAT)
    (tmp_path / "lost+found").mkdir(mode=0)
    like_a_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.getuid() == 0 else []
    result = subprocess.run([*like_a_user, BUILD / "bin/erltrace", "merge", tmp_path], capture_output=True)
    (tmp_path / "lost+found").rmdir()
    assert result.stdout == CHAT and re.search(rb"lost\+found.*Permission denied; skipped", result.stderr)


def test_two_logs_of_one_node_and_time_are_no_repeats(write, tmp_path):
    write(ticks(A, [1, 2, 3]), name="one"), write(ticks(pid(2), [1, 2, 3]), name="other")
    result = erltrace("info", "--json", tmp_path)
    assert (json.loads(result.stdout)["records"], result.stderr) == (6, b"")


@pytest.mark.parametrize(
    "folder_mode, modes, expected",
    [
        (0o755, [0o644, 0o644], 0o644),
        (0o755, [0o644, 0o600], 0o600),
        (0o755, [0o640, 0o664], 0o640),
        (0o700, [0o644, 0o644], 0o600),
    ],
    ids=["public", "one private", "group", "a private folder"],
)
def test_an_output_is_no_more_readable_than_its_inputs(write, tmp_path, folder_mode, modes, expected):
    (tmp_path / "in").mkdir()
    (tmp_path / "in").chmod(folder_mode)
    for number, mode in enumerate(modes):
        write(ticks(pid(1, f"n{number}@h"), [number]), name=f"in/log{number}").chmod(mode)
    write(name="old").chmod(0o666)
    for output in tmp_path / "new", tmp_path / "old":
        erltrace("merge", tmp_path / "in", "-o", output, umask=0o022)
        assert output.stat().st_mode & 0o777 == expected


def test_an_output_made_from_a_pipe_is_private(tmp_path):
    erltrace("merge", "-", "-o", tmp_path / "out", input=CHAT, umask=0)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("prefix, suffix", [("node1", ".trace"), ("log", ".v2"), ("node1", "0.v2.gz"), ("n10-", "")])
def test_the_counter_of_a_wrap_set_may_stand_between_digits(write, tmp_path, prefix, suffix):
    order = [*range(5, 12), 0, 1, 2, 3]
    for number in order:
        write(event(A, "receive", number), name=f"{prefix}{number}{suffix}")
    assert split(erltrace("merge", tmp_path).stdout) == [event(A, "receive", number) for number in order]


def test_a_trace_may_be_named_like_an_information_file(write, tmp_path):
    path = write(ticks(A, [1, 2]), name="x.ti")
    assert erltrace("merge", path).stdout == erltrace("merge", tmp_path).stdout == path.read_bytes()
    assert len(dissect(path)) == 2


def test_more_nodes_than_the_soft_limit_on_open_files(write, tmp_path):
    for number in range(100):
        write(ticks(pid(1, f"n{number}@h"), [number, 100 + number]), name=f"node{number}")

    def limit(hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, hard))

    assert len(split(erltrace("merge", tmp_path, preexec_fn=limit(256)).stdout)) == 200
    assert b"ulimit -n" in erltrace("merge", tmp_path, preexec_fn=limit(32), status=2).stderr


def test_a_clock_that_stands_in_1970_can_be_set_right(write):
    early = [record(("trace_ts", who, "exit", "x", (0, at, 0))) for who, at in [(A, 43), (FAR, 42)]]
    paths = write(early[0], name="a"), write(early[1], name="b")
    assert b"March 1973" in erltrace("merge", *paths, status=2).stderr
    assert split(erltrace("merge", *paths, "--shift", "a@h=0").stdout) == early[::-1]
    merged = erltrace("merge", paths[0], write(ticks(FAR, [0, 2_000_000])), "--shift", "a@h=1699999958").stdout
    assert split(merged)[1] == event(A, "exit", "x", at=1_000_000)

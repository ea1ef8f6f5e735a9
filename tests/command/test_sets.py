"""Wrap sets, ttb and inviso runs and merging, in the command and in Wireshark; and the writer."""
import gzip
import subprocess

import pytest

from shark import BUILD, DATA, content, dissect, erlang, erltrace, run, trace, tshark
from terms import drop, event, lost, marked, pid, record, split, term_to_binary, udp_capture, wall

SETS = DATA / "sets"
A, FAR = pid(1), pid(1, "b@h")


def ticks(who, *times):
    return [event(who, "receive", at, at=at) for at in times]


def run_folder(name):
    return next((SETS / name).iterdir())


@pytest.mark.parametrize(
    "name, count", [("otp25-wrap", 4), ("otp25-wrap-gap-at-zero", 4), ("otp29-wrap-twelve", 12), ("otp29-wrap-time", 8)]
)
def test_wrap_sets_read_as_dbg_reads_them(write, name, count):
    merged = erltrace("merge", SETS / name).stdout
    assert (
        erlang("client.escript", write(merged)) == erlang("client.escript", SETS / name / "log", ".trace", count) != ""
    )
    assert erltrace("merge", *(SETS / name).iterdir()).stdout == merged


def test_an_untimed_ring_is_ordered_by_its_hole(write):
    members = {number: event(A, "receive", number) for number in (0, 1, 9, 10)}
    paths = [write(data, name=f"log{number}.trc") for number, data in members.items()]
    assert split(erltrace("merge", *paths).stdout) == [members[number] for number in (9, 10, 0, 1)]


def test_nodes_merge_by_time_and_keep_their_own_order(write):
    a, b = [*ticks(A, 1, 5, 3), drop(1)], [*ticks(FAR, 2, 4), event(FAR, "exit", "x"), *ticks(FAR, 6)]
    output = erltrace("merge", write(gzip.compress(b"".join(a)), name="node1.trace"), "-", input=b"".join(b)).stdout
    assert split(output) == [a[0], b[0], b[1], b[2], a[1], a[2], lost("a@h", "lost_on"), a[3], b[3]]
    assert erltrace("merge", write(*a, name="n1"), write(*b, name="n2")).stdout == output


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
def test_overlapping_files_of_one_node_are_no_wrap_set(write, pack):
    records = ticks(A, *range(0, 400_000, 100))
    paths = [write(pack(b"".join(records[half::2])), name=f"node{half + 1}.trace") for half in (0, 1)]
    assert split(erltrace("merge", *paths).stdout) == records


def test_pipes_are_no_wrap_set_though_a_shell_numbers_them(write, tmp_path):
    def through_pipes(command, first, second):
        write(*first, name="first"), write(*second, name="second")
        script = f'"$0" {command} <(cat first) <(cat second)'
        return split(subprocess.check_output(["bash", "-c", script, BUILD / "bin/erltrace"], cwd=tmp_path))

    assert through_pipes("merge", ticks(A, 2, 4), ticks(A, 1, 3)) == ticks(A, 1, 2, 3, 4)
    untimed = [event(A, "receive", 1), event(A, "receive", 2)]
    assert through_pipes("grep --tag receive", untimed[:1], untimed[1:]) == marked(untimed)


def test_a_run_whose_name_ends_alike_stays_out(write):
    for name, at in (("run", 1), ("dry-run", 2)):
        node = term_to_binary(("node", "a@h"))
        write(bytes([len(node)]), node, name=f"a@h-{name}.ti")
        folder = write(*ticks(A, at), name=f"a@h-{name}").parent
    assert erltrace("merge", folder / "a@h-run.ti").stdout == ticks(A, 1)[0]
    assert split(erltrace("merge", *sorted(folder.glob("*.ti"), reverse=True)).stdout) == ticks(A, 1, 2)


def test_shift_rewrites_one_nodes_times(write):
    paths = write(*ticks(A, 10, 30), name="a"), write(event(FAR, "exit", "x", at=2_000_020), name="b")
    frames = dissect(write(erltrace("merge", *paths, "--shift", "b@h=-2").stdout), "node", "frame.time_epoch").values()
    assert [(frame.one("node"), frame.one("frame.time_epoch")[-5:]) for frame in frames] == [
        ("a@h", "10000"),
        ("b@h", "20000"),
        ("a@h", "30000"),
    ]
    assert b"c@h" in erltrace("merge", *paths, "--shift", "c@h=1", status=2).stderr
    assert b"b@h is given twice" in erltrace("merge", *paths, "--shift", "b@h=1", "--shift", "b@h=2", status=2).stderr


@pytest.mark.parametrize(
    "stamps", [(wall(1), -576460751000000000), (-576460751000000000,) * 2, ((0, 1, 2),) * 2, (wall(1), None)], ids=str
)
def test_clocks_that_cannot_be_compared_are_refused(write, tmp_path, stamps):
    paths = [
        write(record(("trace_ts", who, "exit", "x", stamp)) if stamp else event(who, "exit", "x"), name=name)
        for who, stamp, name in zip((A, FAR), stamps, "ab")
    ]
    assert b"cannot be compared" in erltrace("merge", *paths, "-o", tmp_path / "out", status=2).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "name, events", [("otp19-ttb", 23 + 27), ("otp29-ttb-wrap", 56 + 40), ("otp29-ttb-local", 36 + 27)]
)
def test_a_ti_file_opens_the_whole_run(write, name, events):
    """The counts are those of dbg:trace_client on each log."""
    folder = run_folder(name)
    fields = ("tag", "node", "name", "sent_in", "frame.time_epoch", "frame.len")
    frames = dissect(folder / "beta@localhost-run.ti", *fields, options=["-2"])
    assert sum(frame.one("tag") not in ("name", "lost_on") for frame in frames.values()) == events
    assert any(
        frame["name"] == ["counter"]
        and frame["sent_in"]
        and frames[frame.number("sent_in")]["node"] == ["alpha@localhost"]
        for frame in frames.values()
    )
    merged = write(erltrace("merge", folder).stdout)
    assert dissect(merged, *fields, options=["-2"]) == frames
    assert len(erlang("client.escript", merged).splitlines()) == len(frames)
    assert erltrace("merge", *folder.iterdir()).stdout.count(b"trace_ts") == merged.read_bytes().count(b"trace_ts")


def test_a_log_opens_alone_and_a_run_keeps_to_its_name(write, tmp_path):
    for path in run_folder("otp19-ttb").iterdir():
        write(path.read_bytes(), name=path.name)
    write(*ticks(A, 1), name="alpha@localhost-other")
    assert len(dissect(tmp_path / "alpha@localhost-run")) == 23
    assert len(dissect(tmp_path / "alpha@localhost-run.ti", options=["-Y", 'erltrace.tag != "name"'])) == 50


def test_inviso_names_hold_for_their_time(write, tmp_path):
    """inviso is gone from OTP, so these files are built from its documented format."""
    write(*ticks(A, 1, 3, 5), name="log")
    info = write(
        record((A, "worker", "alias", wall(2))),
        record(("other", "term")),
        record(("undefined", "worker", "unalias", wall(4))),
        name="log.ti",
    )
    for path in (info, write(erltrace("merge", tmp_path).stdout, name=".merged")):
        frames = dissect(path, "name", options=["-2", "-Y", 'erltrace.tag == "receive"']).values()
        assert [frame.one("name") for frame in frames] == [None, "worker", None]


def test_trace_to_pcapng_and_back_is_the_same(write, tmp_path):
    data = content(trace("otp29-ip-drops")) + content(trace("otp18-events"))
    tshark(write(data), "-w", tmp_path / "saved.pcapng")
    run("editcap", "-F", "erlang-trace", tmp_path / "saved.pcapng", tmp_path / "back")
    assert (tmp_path / "back").read_bytes() == data


def test_the_writer_leaves_out_damage_and_refuses_cut_frames(write, tmp_path):
    good = ticks(A, 1, 2)
    result = run(
        "tshark", "-r", write(good[0], b"garbage", good[1], good[0][:30]), "-F", "erlang-trace", "-w", tmp_path / "out"
    )
    expected = [good[0], lost("damaged"), good[1], lost("truncated")]
    assert b"2 damaged" in result.stderr and split((tmp_path / "out").read_bytes()) == expected
    assert len(erlang("client.escript", tmp_path / "out").splitlines()) == 4
    run("editcap", "-s", 40, write(*good), tmp_path / "cut")
    assert (
        b"erltrace merge" in run("editcap", "-F", "erlang-trace", tmp_path / "cut", tmp_path / "out", status=2).stderr
    )


def test_a_trace_and_a_network_capture_share_a_timeline(write, tmp_path):
    run(
        "mergecap",
        "-w",
        tmp_path / "both",
        write(udp_capture(b"1", b"2"), name="net"),
        write(event(A, "send", "x", FAR, at=500_000), event(FAR, "receive", "x", at=1_500_000)),
    )
    frames = dissect(tmp_path / "both", "udp.length", "sent_in")
    assert [(frame.one("udp.length"), frame.one("sent_in")) for frame in frames.values()] == [
        ("9", None),
        (None, None),
        ("9", None),
        (None, "2"),
    ]

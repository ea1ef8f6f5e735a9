"""A rewritten file claims no more than the original, and a loss counts only against its own node."""
import json

import pytest

from events import A, B, FAR, call, receive, send
from shark import DATA, dissect, erlang, erltrace, matching, tshark
from terms import Raw, drop, event, pid, record, split

F = "m", "f", 0
LOSSES = {
    "drop": drop(2),
    "drop as a term": record(("drop", 2)),
    "damage": b"garbage",
    "malformed": event(pid(9), "exit", Raw(b"\xff")),
}


def request_with(middle):
    """The caller times out, and the server is seen to send nothing after the request."""
    events = [send(B, "hello", A), send(A, call(A, 1), B), receive(B, call(A, 1)), receive(A, "timeout")]
    return b"".join(event(*item, at=at) for at, item in enumerate(events)) + middle + event(pid(9), "exit", "x", at=9)


BEFORE_THE_LAST = "--before", "1700000000.000008"


def outcome(path):
    return next(iter(dissect(path, "outcome", options=["-2", "-Y", "erltrace.outcome"]).values())).one("outcome")


def test_without_a_loss_the_request_has_no_reply(write):
    assert outcome(write(erltrace("grep", *BEFORE_THE_LAST, write(request_with(b""))).stdout, name="out")) == "no_reply"


@pytest.mark.long
@pytest.mark.parametrize("loss", LOSSES)
def test_an_unknown_outcome_stays_unknown(write, tmp_path, loss):
    """grep leaves out the last event, so nothing follows the loss in its output."""
    path = write(request_with(LOSSES[loss]))
    outputs = [erltrace(*command, path).stdout for command in (["merge"], ["redact"], ["grep", *BEFORE_THE_LAST])]
    tshark(path, "-F", "erlang-trace", "-w", tmp_path / "saved")
    outputs.append((tmp_path / "saved").read_bytes())
    outputs.append(erltrace("grep", *BEFORE_THE_LAST, "-", input=outputs[0]).stdout)
    assert [outcome(write(output, name="out")) for output in outputs] == ["unknown"] * 5
    assert len(erlang("client.escript", write(*outputs)).splitlines()) == sum(len(split(data)) for data in outputs)


def test_a_file_that_was_cut_has_still_merely_ended(write):
    merged = write(erltrace("merge", write(request_with(b"")[:-5])).stdout, name="out")
    assert outcome(merged) == "no_reply" and matching(merged, 'erltrace.lost && erltrace.reason == "truncated"') == [5]
    info = json.loads(erltrace("info", "--json", merged).stdout)
    assert info["damaged"] == 1 and "cut short" in info["damage"][0]["cause"]


def test_a_cut_member_of_a_wrap_set_is_a_gap(write, tmp_path):
    write(request_with(b"")[:-5], name="log0"), write(event(pid(9), "exit", "x", at=20), name="log1")
    assert outcome(write(erltrace("grep", "--pid", "<0.1.0>", tmp_path).stdout, name=".out")) == "unknown"


@pytest.mark.parametrize("loss", LOSSES)
def test_grep_counts_and_reports_only_matches(write, loss):
    path = write(request_with(LOSSES[loss]))
    assert erltrace("grep", "-c", "--tag", "send", path).stdout == b"2\n"
    result = erltrace("grep", "--pid", "<0.77.0>", path, status=1)
    assert len(split(result.stdout)) == 1 and (b"offset" in result.stderr) == ("drop" not in loss)


def call_across(who, middle, name, write):
    return write(event(who, "call", F, at=0), middle, event(who, "return_from", F, "ok", at=10), name=name)


def durations(path):
    frames = dissect(path, "node", "duration", options=["-2", "-Y", 'erltrace.tag == "call"']).values()
    return {frame.one("node"): frame.number("duration") for frame in frames}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_loss_on_one_node_leaves_the_others_alone(write, loss):
    paths = call_across(FAR, b"", "sound", write), call_across(A, LOSSES[loss], "lossy", write)
    merged = erltrace("merge", *paths).stdout
    again = erltrace("merge", write(merged, name="merged"), call_across(pid(1, "c@h"), b"", "third", write)).stdout
    assert durations(write(merged)) == {"a@h": None, "b@h": 10e-6}
    cut_down = erltrace("grep", "--module", "m", "-", input=again).stdout
    assert durations(write(cut_down)) == {"a@h": None, "b@h": 10e-6, "c@h": 10e-6}
    assert len(matching(write(merged), "erltrace.lost")) == 1


def test_a_nodes_gap_lasts_until_its_next_event(write):
    """The request is sent after the drop record in the merged file, yet its reply may be among the dropped."""
    server = write(event(*send(FAR, "hello", FAR), at=0), drop(2), event(*send(FAR, "bye", FAR), at=9), name="server")
    caller = write(event(*send(A, call(A, 1), FAR), at=3), event(*receive(A, "timeout"), at=5), name="caller")
    assert outcome(write(erltrace("merge", server, caller).stdout)) == "unknown"


def test_a_loss_in_a_file_of_several_nodes_is_of_them_all(write):
    mixed = write(event(A, "exit", "x", at=0), drop(2), event(FAR, "exit", "x", at=9), name="mixed")
    caller = pid(1, "c@h")
    asking = [send(caller, call(caller, 1), FAR), receive(caller, "timeout")]
    other = write(*(event(*item, at=at) for at, item in enumerate(asking, 1)), name="other")
    merged = write(erltrace("merge", mixed, other).stdout, event(*send(FAR, "x", FAR), at=20))
    assert outcome(merged) == "unknown"


def test_a_ttb_run_in_wireshark_keeps_a_loss_to_its_node(write, tmp_path):
    for node, who, middle in ("a@h", A, drop(2)), ("b@h", FAR, b""):
        header = b"\x83" + record(("node", node))[6:]
        write(bytes([len(header)]), header, name=f"{node}-run.ti")
        call_across(who, middle, f"{node}-run", write)
    assert durations(tmp_path / "b@h-run.ti") == {"a@h": None, "b@h": 10e-6}


def test_records_of_losses_that_were_saved_open_whole():
    """Two nodes with a call of 10 µs each were merged. a@h had garbage inside its call, and b@h was cut short."""
    path = DATA / "formats/losses-2.trace"
    assert durations(path) == {"a@h": None, "b@h": 10e-6}
    frames = dissect(path, "reason", options=["-Y", "erltrace.lost"]).values()
    assert [frame.one("reason") for frame in frames] == ["damaged", "truncated"]

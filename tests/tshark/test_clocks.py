"""Clocks that differ: the pairs across them, the warning, info and merge --align.

Each trace is built in true time, in µs, and each node's stamps are then set wrong by a known amount."""
import json

import pytest

from events import receive, send
from shark import dissect, erltrace
from stories import at, monotonic, stamped
from terms import drop, pid, ref, split

MS = 1000
LATENCY = 100


def message(time, sender, receiver, content):
    """The two ends, each as (true time, node, event)."""
    source, target = pid(1, sender), pid(1, receiver)
    return [(time, sender, send(source, content, target)), (time + LATENCY, receiver, receive(target, content))]


def round_trip(time, one, other):
    request = message(time, one, other, ("ask", pid(1, one), ref(time)))
    return request + message(time + 2 * LATENCY, other, one, ("ok", ref(time)))


def beats(sender, receiver, sent, received, start=1000 * MS):
    """One every 100 ms, of which only those in the two ranges are traced."""
    ends = [message(start + number * 100 * MS, sender, receiver, "beat") for number in range(20)]
    return [ends[number][0] for number in sent] + [ends[number][1] for number in received]


def in_order(ends, **ahead):
    return sorted(((time + ahead.get(node[0], 0), node, item) for time, node, item in ends), key=lambda end: end[0])


def records(ends, only=None, **ahead):
    return [at(time, item) for time, node, item in in_order(ends, **ahead) if only in (None, node)]


def align(*arguments, **options):
    result = erltrace("merge", "--align", *arguments, **options)
    return split(result.stdout), result.stderr.decode()


def shown(path):
    fields = "sent_in", "delivery_time", "guess", "_ws.expert.message"
    frames = dissect(path, *fields, options=["-2"])
    return [{field: frames[number][field] for field in fields} for number in range(1, len(frames) + 1)]


CALL = round_trip(1650 * MS, "a@h", "b@h")


@pytest.mark.parametrize("sent, received", [(range(5, 15), range(0, 10)), (range(0, 10), range(5, 15))])
def test_heartbeats_pair_by_the_offset_whichever_node_was_traced_first(write, sent, received):
    frames = shown(write(*records(CALL + beats("a@h", "b@h", sent, received), b=450 * MS)))
    delays = [float(frame["delivery_time"][0]) for frame in frames if frame["sent_in"] and frame["delivery_time"]]
    assert delays == [0.4501] * 6  # the request, and the five beats that both nodes traced
    assert not any(frame["guess"] for frame in frames)
    assert [text for frame in frames for text in frame["_ws.expert.message"] if "Clocks" in text] == [
        "Clocks differ: b@h is 450 ms ahead of a@h, give or take 100 µs. erltrace merge --align corrects that"
    ]


def test_heartbeats_alone_prove_no_skew_and_no_pair(write):
    there = beats("a@h", "b@h", range(3, 13), range(0, 10))
    back = beats("b@h", "a@h", range(0, 10), range(3, 13), start=1050 * MS)
    frames = shown(write(*records(there + back)))
    assert all(frame["guess"] for frame in frames if frame["sent_in"])
    assert not any(frame["_ws.expert.message"] for frame in frames)


def test_irregular_messages_without_a_reference_align(write):
    times = [1000 * MS + gap * MS for gap in (0, 3, 4, 30, 32, 39)]
    ends = [end for time in times for end in message(time, "a@h", "b@h", "x") + message(time + 500, "b@h", "a@h", "y")]
    assert align(write(*records(ends, b=20 * MS)))[0] == records(ends)


@pytest.mark.parametrize("ahead, skew", [(450 * MS, True), (-450 * MS, True), (LATENCY, False)])
def test_info_bounds_the_offset(write, ahead, skew):
    apart = [write(*records(CALL, node, b=ahead), name=node) for node in ("a@h", "b@h")]
    bounds = {"least": (ahead - LATENCY) / 1e6, "most": (ahead + LATENCY) / 1e6}
    for inputs in (apart, [write(*records(CALL, b=ahead))]):
        offsets = json.loads(erltrace("info", "--json", *inputs).stdout)["offsets"]
        assert offsets == [{"node": "b@h", "ahead_of": "a@h", **bounds, "skew": skew}]
    assert ("--align" in erltrace("info", *apart).stdout.decode()) == skew


def test_a_merge_from_a_pipe_is_aligned_through_a_third_node_and_sorted_anew():
    ends = CALL + round_trip(1700 * MS, "b@h", "c@h") + round_trip(1800 * MS, "a@h", "b@h")
    output, said = align("-", input=b"".join(records(ends, b=450 * MS, c=70 * MS)))
    assert output == records(ends)
    assert "b@h: shifted by -0.450000 s to the clock of a@h, give or take 100 µs" in said
    assert "c@h: shifted by -0.070000 s to the clock of a@h, give or take 200 µs" in said


def test_a_shifted_node_keeps_its_clock_and_the_others_follow(write):
    output, _ = align("--shift", "b@h=1", write(*records(CALL, b=450 * MS)))
    assert output == records(CALL, a=1450 * MS, b=1450 * MS)


def test_nodes_that_cannot_be_aligned_are_named(write):
    ends = CALL + message(1700 * MS, "a@h", "c@h", [ref(1)]) + message(1800 * MS, "d@h", "d@h", "x")
    paths = [write(*records(ends, node, c=-5 * MS), name=node) for node in ("a@h", "b@h", "c@h", "d@h")]
    output, said = align(*paths)
    assert output == records(ends, c=-LATENCY)
    assert "c@h: not aligned with a@h, as messages go in one direction only" in said
    assert "d@h: not aligned with a@h" in said


def test_drift_is_reported(write):
    later = in_order(round_trip(9000 * MS, "a@h", "b@h"), b=10 * MS)
    _, said = align(write(*records(CALL + later)))
    assert "b@h: shifted by -0.005000 s to the clock of a@h. The clocks drift" in said


def test_monotonic_clocks_are_put_on_one_timeline(write):
    def stamps(only=None, **ahead):
        ends = in_order(CALL, **ahead)
        return [stamped(monotonic(time * 1000), item) for time, node, item in ends if only in (None, node)]

    paths = [write(*stamps(node, b=7000 * MS), name=node) for node in ("a@h", "b@h")]
    output, said = align(*paths)
    assert "b@h: shifted by -7.000000 s" in said
    assert [item[-8:] for item in output] == [item[-8:] for item in stamps()]  # the digits of each stamp


def test_a_loss_in_a_merge_is_counted_once_and_marked_for_each_node(write):
    before, after = records(CALL, b=MS), records(round_trip(1800 * MS, "a@h", "b@h"), b=MS)
    output, _ = align(write(*before, drop(3), *after))
    assert (output.count(drop(3)), sum(b"lost_until" in item for item in output)) == (1, 1)

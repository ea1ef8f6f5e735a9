"""Each view counts a message once, however many of its ends are traced and in whichever order they stand.

All cases are in one file. Case N is one message tagged caseN, from process N of one node to process N + 100.
"""
import collections
import functools
import json
import re
import typing

import pytest

from events import A, B, C, call, receive, reply, send
from shark import erltrace, tshark
from stories import at
from terms import pid, port, record, ref, wall


class Counts(typing.NamedTuple):
    by_tag: int  # in Events
    sent: int  # in Endpoints, Conversations and the Flow Graph
    received: int  # in Endpoints, for the recipient's pid
    followed: int


class Case:
    def __init__(self, number):
        self.number, self.tag = number, f"case{number}"
        self.sender, self.recipient = pid(number), pid(number + 100)

    def send(self, to=None, message=None):
        return at(1, send(self.sender, message or self.tag, to or self.recipient))

    def receive(self, message=None):
        return at(2, receive(self.recipient, message or self.tag))

    def seq(self, kind):
        return record(("seq_trace", 1, (kind, (0, 1), self.sender, self.recipient, self.tag), wall(0)))

    def probe(self, *joined):
        return record(("probe", "message-send", self.sender, self.recipient, [("size", self.tag)], *joined, wall(1)))

    def request(self):
        return "$gen_call", (self.sender, ref(self.number)), self.tag


ONCE = Counts(1, 1, 1, 1)
# A message's records, and its counts with the whole file known and in a single pass.
CASES = {
    "both ends": (lambda c: [c.send(), c.receive()], ONCE, ONCE),
    "send alone": (lambda c: [c.send()], ONCE, ONCE),
    "receive alone": (lambda c: [c.receive()], Counts(1, 0, 1, 0), Counts(1, 0, 1, 0)),
    "receive first": (lambda c: [c.receive(), c.send()], ONCE, ONCE),
    # In a single pass, the send is counted for the name before anything shows whose that is.
    "unknown name": (lambda c: [c.send(to="name"), c.receive()], ONCE, Counts(1, 1, 0, 1)),
    "request": (lambda c: [c.send(message=c.request()), c.receive(c.request())], ONCE, ONCE),
    "request's receive alone": (lambda c: [c.receive(c.request())], ONCE, ONCE),
    "request's receive first": (lambda c: [c.receive(c.request()), c.send(message=c.request())], ONCE, ONCE),
    # Events takes its messages from dbg's records, beside which seq_trace and probes may have seen the same one.
    "seq_trace": (lambda c: [c.seq("send"), c.seq("receive")], *[Counts(0, 1, 1, 1)] * 2),
    "seq_trace's receive alone": (lambda c: [c.seq("receive")], *[Counts(0, 1, 1, 1)] * 2),
    "seq_trace's receive first": (lambda c: [c.seq("receive"), c.seq("send")], *[Counts(0, 1, 1, 1)] * 2),
    "probe": (lambda c: [c.probe()], *[Counts(0, 1, 1, 1)] * 2),
    "joined probe": (lambda c: [c.probe((0, c.tag)), c.send(), c.receive()], ONCE, ONCE),
    "expired after": (lambda c: [c.receive("timeout")], *[Counts(0, 0, 0, 0)] * 2),
}
PASSES = pytest.mark.parametrize("passes", [(), ("-2",)], ids=["one pass", "two"])


def views(path, passes, *names):
    return tshark(path, *passes, "-q", *(f"-z{name}" for name in names))


def conversations(text):
    counted = collections.Counter()
    for left, right, back, forth in re.findall(r"^(\S+) +<-> (\S+) +(\d+) [\d,.]+ \w+ +(\d+)", text, re.M):
        counted.update({(left, right): int(forth), (right, left): int(back)})
    return +counted


def endpoints(text):
    """The messages that each has sent and received."""
    rows = re.findall(r"^(<\S+) +\d+ +\S+(?: bytes)? +(\d+) +\S+(?: bytes)? +(\d+) ", text, re.M)
    return collections.defaultdict(lambda: (0, 0), {name: (int(sent), int(got)) for name, sent, got in rows})


def tree(text):
    rows, titles = collections.Counter(), []
    for indent, title, count in re.findall(r"^( *)(\S.*?) {2,}(\d+)\b", text, re.M):
        titles[len(indent) :] = [title]
        rows[tuple(titles)] = int(count)
    return rows


def below(rows, *titles):
    return {path[-1]: count for path, count in rows.items() if path[:-1] == titles}


def records_of(names):
    return [data for number, name in enumerate(CASES, 1) if name in names for data in CASES[name][0](Case(number))]


@pytest.fixture(scope="module")
def all_views(tmp_path_factory):
    path = tmp_path_factory.mktemp("counts") / "cases.trace"
    path.write_bytes(b"".join(records_of(CASES)))
    follows = [f"follow,erltrace,ascii,{stream}" for stream in range(len(CASES))]
    names = "conv,erltrace", "endpoints,erltrace", "erltrace_events,tree", "flow,erltrace,standard", *follows
    return functools.cache(lambda passes: views(path, passes, *names))


@PASSES
@pytest.mark.parametrize("name", CASES)
def test_a_message_counts_once_in_each_view_that_can_show_it(all_views, name, passes):
    number, text = list(CASES).index(name) + 1, all_views(passes)
    sender, recipient, tag = f"<a@h.{number}.0>", f"<a@h.{number + 100}.0>", rf"case{number}\b"
    expected = CASES[name][1 if passes else 2]
    assert endpoints(text)[sender] == (expected.sent, 0) and endpoints(text)[recipient] == (0, expected.received)
    assert sum(count for pair, count in conversations(text).items() if sender in pair) == expected.sent
    assert len(re.findall(rf"^\|.*{tag}", text, re.M)) == expected.sent
    assert len(re.findall(rf"^\t?\d+\n.*{tag}", text, re.M)) == expected.followed


@PASSES
def test_events_counts_each_of_dbgs_messages_once_under_its_tag(all_views, passes):
    expected = collections.Counter()
    for number, (name, (_, *counts)) in enumerate(CASES.items(), 1):
        expected["$gen_call" if "request" in name else f"case{number}"] += counts[not passes].by_tag
    assert below(tree(all_views(passes)), "Messages by tag") == +expected


@PASSES
def test_a_reply_that_is_received_before_it_is_sent_counts_once(write, passes):
    answer = ref(1), "pong"
    path = write(
        at(0, send(A, ("$gen_call", (A, ref(1)), "ping"), B)),
        at(2, receive(A, answer)),
        at(1, send(B, answer, A)),
        at(3, send(C, (ref(2), "pong"), C)),
    )
    text = views(path, passes, "endpoints,erltrace", "erltrace_events,tree")
    assert endpoints(text) == dict.fromkeys(("<a@h.1.0>", "<a@h.2.0>", "<a@h.3.0>"), (1, 1))
    assert below(tree(text), "Messages by tag") == {"$gen_call": 1, "(reply)": 1, "(untagged)": 1}


def test_perfetto_has_one_arrow_for_each_message_with_two_ends(write):
    paired = "both ends", "receive first", "unknown name", "request's receive first"
    path = write(*records_of((*paired, "send alone", "receive alone", "expired after")))
    items = json.loads(erltrace("export", "--format", "perfetto", path).stdout)["traceEvents"]
    assert [item["ph"] for item in items if item["ph"] in ("s", "f")] == ["s", "f"] * len(paired)


@pytest.fixture(scope="module")
def busy_views(tmp_path_factory):
    f, g = ("m", "f", 0), ("m", "g", 0)
    events = [
        (A, "spawn", B, ("m", "run", [])),
        (B, "spawned", A, ("m", "run", [])),
        (port(1), "open", A, "efile"),
        (port(1), "closed", "done"),
        send(A, "x", B),
        receive(B, "x"),
        receive(B, "timeout"),
        (B, "register", "worker"),
        send(A, "timeout", B),
        receive(B, "timeout"),
        send(pid(1, "b@h"), "y", A),
        (pid(4), "spawned", A, ("m", "run", [])),
        *[(C, "call", f), (C, "call", f), (C, "call", g), (C, "return_to", ("m", "main", 0))],
    ]
    path = tmp_path_factory.mktemp("counts") / "busy.trace"
    path.write_bytes(b"".join(at(micros, item) for micros, item in enumerate(events)))
    names = "erltrace_processes,tree", "erltrace_functions,tree", "flow,erltrace,standard"
    return functools.cache(lambda passes: views(path, passes, *names))


@PASSES
def test_an_expired_after_is_no_message_of_its_process(busy_views, passes):
    rows = tree(busy_views(passes))
    assert below(rows, "Events by process", "<a@h.1.0>") == {"messages out": 2}
    assert below(rows, "Events by process", "<a@h.2.0>") == {
        "messages in": 2,
        "name: worker": 1,
        "initial call: m:run/0": 1,
    }


def test_a_port_is_listed_with_the_reason_why_it_closed(busy_views):
    assert below(tree(busy_views(())), "Events by process", "#Port<a@h.1>") == {"exit: done": 1}


@PASSES
def test_each_call_that_one_return_to_ends_is_timed_and_a_recursion_only_once(busy_views, passes):
    rows, top = tree(busy_views(passes)), "Calls, with durations in µs"
    assert below(rows, top) == {"m:f/0": 2, "m:g/0": 1}
    assert below(rows, top, "m:f/0", "times") == {"total time (µs)": 3, "own time (µs)": 2}
    assert below(rows, top, "m:g/0", "times") == {"total time (µs)": 1, "own time (µs)": 1}
    assert [rows[top, name, "guessed returns"] for name in ("m:f/0", "m:g/0")] == [2, 1]


@PASSES
def test_a_process_keeps_one_lane_when_it_gets_a_name(busy_views, passes):
    heading = re.search(r"^\|Time.*\n.*", busy_views(passes), re.M)[0]
    lanes = sorted(title.strip() for title in re.split(r"[|\n]", heading) if "<" in title)
    named = ["m:run/0 <0.4.0>", "worker <0.2.0>"] if passes else ["<0.4.0>", "<0.2.0>"]
    assert lanes == sorted(["<0.1.0>", "<0.1.0> b@h", *named])


@PASSES
def test_a_birth_is_one_arrow_whichever_sides_tell_it_and_a_ports_is_none(busy_views, passes):
    assert len(re.findall(r"^\|[\d.]+ *\| +spawn", busy_views(passes), re.M)) == 2
    assert len(re.findall(r"<---|--->", busy_views(passes))) == 2 + 3


@PASSES
def test_each_binary_that_is_not_empty_is_exported_once(write, tmp_path, passes):
    message = b"", b"text", b"\0\1"
    path = write(at(0, send(A, message, B)), at(1, receive(B, message)), at(2, receive(B, b"from nobody")))
    tshark(path, *passes, "-q", "--export-objects", f"erltrace,{tmp_path}/out")
    assert {file.name: file.read_bytes() for file in (tmp_path / "out").iterdir()} == {
        "frame1-1.txt": b"text",
        "frame1-2.bin": b"\0\1",
        "frame3-1.txt": b"from nobody",
    }


def test_a_single_pass_counts_a_reply_whose_receive_came_first_and_named_no_sender(write):
    path = write(at(0, send(A, call(A, 1), "n")), at(2, receive(A, reply(1))), at(1, send(B, reply(1), ref(1))))
    assert "<a@h.2.0>" in tshark(path, "-q", "-z", "conv,erltrace")


def test_a_single_pass_exports_a_binary_once_if_its_receive_came_first(write, tmp_path):
    path = write(at(2, receive(B, b"text")), at(1, send(A, b"text", B)))
    tshark(path, "-q", "--export-objects", f"erltrace,{tmp_path}/out")
    assert len(list((tmp_path / "out").iterdir())) == 1

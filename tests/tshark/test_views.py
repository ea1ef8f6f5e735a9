"""Each view against Erlang's own reading of the file."""
import collections
import functools
import re

import pytest

from events import A, B, receive, send
from shark import SAMPLES, SERIES, content, dissect, erlang, matching, trace, tshark
from terms import event, pid, ref, split

INCIDENT = SAMPLES / "incident.trace"
PASSES = pytest.mark.parametrize("passes", [[], ["-2"]], ids=["one pass", "two"])


@functools.cache
def figures(path):
    lines = collections.defaultdict(list)
    for line in erlang("figures.escript", path).splitlines():
        kind, *words = line.split("\t")
        lines[kind].append(tuple(int(word) if word.isdigit() and kind != "binary" else word for word in words))
    return lines


def statistic(path, name, *options):
    return tshark(path, *options, "-q", "-z", name)


def tree(path, name, *options):
    """The Count of each row, by the titles that lead to it."""
    rows, titles = {}, []
    for indent, title, count in re.findall(r"^( *)(\S.*?) {2,}(\d+)\b", statistic(path, name, *options), re.M):
        titles[len(indent) :] = [title]
        rows[tuple(titles)] = int(count)
    return rows


@PASSES
def test_conversations_and_endpoints_count_each_message_once(passes):
    messages = figures(INCIDENT)["message"] + figures(INCIDENT)["down"]
    counted = collections.Counter()
    for left, right, back, forth in re.findall(
        r"^(<\S+) +<-> (<\S+) +(\d+) [\d,.]+ \w+ +(\d+)", statistic(INCIDENT, "conv,erltrace", *passes), re.M
    ):
        counted.update({(left, right): int(forth), (right, left): int(back)})
    assert +counted == collections.Counter(pair for pair in messages if pair[1].startswith("<")) != {}

    sent = re.findall(
        r"^(<\S+) +\d+ +\S+(?: bytes| kB)? +(\d+) ", statistic(INCIDENT, "endpoints,erltrace", *passes), re.M
    )
    assert {name: int(count) for name, count in sent if count != "0"} == collections.Counter(
        sender for sender, _ in messages
    )


def test_a_conversation_filter_finds_replies_sent_to_an_alias():
    server, caller = next(
        (server, caller)
        for server, caller in figures(INCIDENT)["message"]
        if server == figures(INCIDENT)["reply"][0][0]
    )
    found = matching(INCIDENT, f'erltrace.src == "{server}" && erltrace.dst == "{caller}" && erltrace.tag == "send"')
    assert len(found) == figures(INCIDENT)["message"].count((server, caller))


def test_the_flow_graph_has_an_arrow_for_each_message_and_spawn(write):
    text = statistic(INCIDENT, "flow,erltrace,standard", "-2")
    spawns = [tag for tag, _ in figures(INCIDENT)["event"] if tag == "spawn"]
    messages = figures(INCIDENT)["message"] + figures(INCIDENT)["down"]
    assert len(re.findall(r"<---|--->", text)) == len(messages) + len(spawns)
    assert '{reserve,<<"saffron' in text and "checkout <0." in text
    assert "(itself)" in statistic(write(event(pid(1), "send", "x", pid(1))), "flow,erltrace,standard")


@PASSES
def test_follow_has_both_directions(passes):
    [stream] = {
        frame.one("stream")
        for frame in dissect(INCIDENT, "stream", options=["-Y", 'erltrace.request.tag == "reserve"']).values()
    }
    text = statistic(INCIDENT, f"follow,erltrace,ascii,{stream}", *passes)
    assert [(bool(tab), line.split(",")[-1]) for tab, line in re.findall(r"^(\t?)\d+\n(.*)", text, re.M)] == [
        (False, '<<"tea">>}}'),
        (True, "ok}"),
        (False, '<<"saffron">>}}'),
        (True, "ok}"),
        (False, '<<"tea">>}}'),
        (True, "ok}"),
    ]


@PASSES
def test_response_times(passes):
    expected = collections.defaultdict(list)
    for _, request, micros in figures(INCIDENT)["reply"]:
        expected[{"buy": "checkout", "reserve": "stock", "quote": "prices"}[request], request].append(micros)
    rows = re.findall(
        r"^ +\d+ +(\w+) (\w+) +(\d+) +(\S+) +(\S+) +\S+ +(\S+)", statistic(INCIDENT, "erltrace,srt", *passes), re.M
    )
    assert {
        (server, tag): (int(calls), *(round(float(time) * 1e6) for time in times))
        for server, tag, calls, *times in rows
        if tag != "start"
    } == {key: (len(times), min(times), max(times), sum(times)) for key, times in expected.items()}
    starts = [round(float(total) * 1e6) for _, tag, *_, total in rows if tag == "start"]
    assert sorted(starts) == sorted(micros for _, micros in figures(INCIDENT)["start"]) != []
    assert "checkout" not in statistic(INCIDENT, 'erltrace,srt,erltrace.request.server == "stock"', *passes)


@PASSES
def test_functions(write, passes):
    path = write(*split(content(trace("ejabberd-calls")))[11000:13000])
    frames = dissect(path, "call_in", options=["-Y", "(erltrace.result || erltrace.class) && !erltrace.call_in"])
    path = write(*(data for number, data in enumerate(split(content(path)), 1) if number not in frames), name="paired")
    rows = {titles[1:]: count for titles, count in tree(path, "erltrace_functions,tree", *passes).items()}
    ends = figures(path)["return_from"] + figures(path)["exception_from"]
    for function in ("jid:decode/1", "jid:encode/1"):
        expected = sum(total for name, total, _ in ends if name == function)
        assert rows[function, "times", "total time (µs)"] == expected > 0
    own = collections.Counter()
    for function, _, micros in ends:
        own[function] += micros
    assert {function: rows[function, "times", "own time (µs)"] for function in own} == own
    assert rows[()] == [tag for tag, _ in figures(path)["event"]].count("call")
    assert rows["jid:decode/1", "exceptions"] == [name for name, _, _ in figures(path)["exception_from"]].count(
        "jid:decode/1"
    )


def test_processes(write):
    rows = {titles[1:]: count for titles, count in tree(INCIDENT, "erltrace_processes,tree", "-2").items()}
    events = figures(INCIDENT)["event"]
    [prices] = [titles[0] for titles in rows if titles[1:] == ("name: prices",)]
    assert (rows[prices, "messages in"], rows[prices, "messages out"]) == (
        events.count(("receive", prices)),
        events.count(("send", prices)),
    )
    crash = "exit: badarith in incident:unit_price/2 (incident.escript:58)"
    assert {(prices, "initial call: incident:init/1"), (prices, crash)} <= set(rows)

    path = write(*(data for data in split(content(trace("otp29-fprof"))) if b"gc_m" in data))
    expected = collections.Counter()
    for process, micros in figures(path)["collection"]:
        expected[process] += micros
    assert (
        {titles[1]: count for titles, count in tree(path, "erltrace_processes,tree").items() if len(titles) == 4}
        == expected
        != {}
    )


def test_events():
    rows = tree(INCIDENT, "erltrace_events,tree")
    assert {
        titles[1]: count for titles, count in rows.items() if titles[0] == "Events by tag" and titles[1:]
    } == collections.Counter(tag for tag, _ in figures(INCIDENT)["event"])
    assert rows["Messages by tag", "$gen_call"] == 9
    assert tree(INCIDENT, 'erltrace_events,tree,erltrace.tag == "call"')["Events by tag",] == 3


def test_objects_have_names_of_our_own(write, tmp_path):
    path = write(content(INCIDENT), event(pid(1), "send", {b"../../name": b"\0\1"}, pid(2)))
    tshark(path, "-2", "-R", 'erltrace.tag == "send"', "-q", "--export-objects", f"erltrace,{tmp_path}/out")
    files = list((tmp_path / "out").iterdir())
    assert all(re.fullmatch(r"frame\d+-\d+\.(txt|bin)", file.name) for file in files)
    assert sorted(file.read_bytes() for file in files) == sorted(
        bytes.fromhex(text) for text, in figures(path)["binary"]
    )


@pytest.mark.parametrize("wanted", ["erltrace.reply_time > 0.1", "erltrace.slow", "erltrace.request.id in {36, 38}"])
def test_response_times_count_a_request_once_whichever_of_its_frames_match(wanted):
    """The incident has two slow requests, in frames 36 and 38."""
    rows = re.findall(r"^ +\d+ +(\w+ \w+) +(\d+) ", statistic(INCIDENT, f"erltrace,srt,{wanted}", "-2"), re.M)
    assert sorted(rows) == [("checkout buy", "1"), ("stock reserve", "1")]


def test_a_time_too_long_for_microseconds_is_given_in_seconds(write):
    f = ("m", "f", 0)
    path = write(event(pid(1), "call", f, at=0), event(pid(1), "return_from", f, 1, at=5000 * 10**6))
    rows = {titles[-1]: count for titles, count in tree(path, "erltrace_functions,tree").items()}
    assert rows["total time (s), too long for µs"] == rows["own time (s), too long for µs"] == 5000


TREES = [f"-zerltrace_{name},tree" for name in ("events", "processes", "roles", "responses", "functions")]


@PASSES
@pytest.mark.parametrize("sample", ["phoenix.trace.gz", "incident.trace"])
def test_no_share_is_over_100_percent(sample, passes):
    shares = re.findall(r" (\d+\.\d+)% ", tshark(SAMPLES / sample, *passes, "-q", *TREES))
    assert max(map(float, shares)) == 100


def test_both_types_of_flow_graph_leave_out_repeats_and_noise(write):
    down = "DOWN", ref(2), "process", B, "normal"
    events = [send(A, ("hello", ref(1)), B), receive(B, ("hello", ref(1))), (A, "link", B), receive(A, down)]
    path = write(*(event(*elements, at=micros) for micros, elements in enumerate(events)))
    # Wireshark 4.0's tshark has these two words the wrong way round.
    addresses = "network" if SERIES == "4.0" else "standard"
    ours, wiresharks = (statistic(path, f"flow,{kind},{addresses}", "-2") for kind in ("erltrace", "any"))
    assert len(re.findall(r"<---|--->", ours)) == len(re.findall(r"<---|--->", wiresharks)) == 1
    assert "{hello,_}" in ours
    assert tshark(path, "-2", f"-zflow,any,{addresses}").startswith(tshark(path, "-2")), "the list keeps its columns"


def test_the_flow_graph_names_the_requests_on_a_socket():
    wanted = 'erltrace.request.kind == "http"'
    text = statistic(SAMPLES / "phoenix.trace.gz", f"flow,erltrace,standard,{wanted}", "-2")
    assert "(sockets)" in text and "GET /api/products/" in text

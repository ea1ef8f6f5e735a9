"""What users saved with a released version opens whole. The files in tests/data/formats are never written again."""
import json

import pytest

from shark import DATA, dissect, erlang, erltrace


def test_a_capture_saved_by_the_first_release_opens_whole():
    """It was saved from a send, seven bytes of garbage, a drop, a receive and a cut exit."""
    frames = dissect(
        DATA / "formats/frames-1.pcapng", "message", "damaged", "dropped", "truncated", "_ws.expert.message"
    )
    assert [frames[1]["message"], frames[3]["dropped"], frames[4]["message"]] == [["{hi,1}"], ["3"], ["{hi,1}"]]
    assert frames[2]["damaged"] and frames[2].one("_ws.expert.message").startswith("7 bytes") and frames[5]["truncated"]


def test_a_probe_log_of_the_first_release_opens_whole():
    frames = dissect(DATA / "formats/probes-1.txt", "probe", "dropped", "frame.time_epoch").values()
    assert [frame.one("probe") or frame.one("dropped") for frame in frames] == [
        *["message-send"] * 3,
        "message-queued",
        "message-receive",
        "4",
    ]
    assert next(iter(frames)).one("frame.time_epoch") == "1700000000.001002000"


@pytest.mark.parametrize("name", ["merged-1", "redacted-1"])
def test_a_trace_merged_by_the_first_release_opens_whole(name):
    """A name, three sends of {hi, N, <<"secret">>} and a notice, merged with that probe log."""
    fields = ["tag", "content_in", "message", "to.name", "mailbox_time", "dropped"]
    frames = dissect(DATA / f"formats/{name}.trace", *fields, options=["-2"])
    assert [frame.one("tag") for frame in frames.values()] == (
        "name send probe send probe send notice probe probe probe drop".split()
    )
    for number, (send, probe) in enumerate([(2, 3), (4, 5), (6, 8)], 1):
        assert (frames[probe].number("content_in"), frames[probe].one("to.name")) == (send, "server")
        assert frames[probe].one("message") == frames[send].one("message")
        assert (frames[send].one("message") == f'{{hi,{number},<<"secret">>}}') == (name == "merged-1")
    assert (frames[10].number("mailbox_time"), frames[11].number("dropped")) == (5e-6, 4)


def test_a_recording_with_evidence_and_sockets_opens_whole():
    """erltrace record --events sockets, of a server that reads an HTTP request, logs it, and answers with a 500.
    Twenty messages wait for a process that takes none."""
    fields = ["tag", "role", "from", "log.text", "queue_length", "http.response.code", "socket.remote", "_ws.malformed"]
    frames = list(dissect(DATA / "formats/evidence-2.trace", *fields, options=["-2"]).values())

    def of(tag):
        return [frame for frame in frames if frame.one("tag") == tag]

    assert of("recording") and of("socket") and not any(frame["_ws.malformed"] for frame in frames)
    assert "counter" in [frame.one("role") for frame in of("process")] and of("took")[0].one("role") == "counter"
    assert [frame.one("log.text") for frame in of("log")] == ["refused"]
    assert max(frame.number("queue_length") for frame in of("mailbox")) == 20
    assert [(frame.one("http.response.code"), frame.one("socket.remote")[:10]) for frame in of("wrote")] == [
        ("500", "127.0.0.1:")
    ]


def test_each_kind_of_name_opens_whole():
    """A ttb list that names processes 1 and 2 was merged with an inviso list, in which 3 has a name from 2 to 4 µs,
    and a log in which each receives at 1, 3 and 5 µs. 4 has a start, as record --keep writes it."""
    path = DATA / "formats/names-2.trace"
    assert [line.split(",", 2)[2] for line in erlang("client.escript", path).splitlines() if line[:6] == "{name,"] == [
        "{global,shop}}",
        "{cart,init,1}}",
        "{stock,loop,[7]},{1700,0,0}}",
        "worker,{1700,0,2}}",
        "[],{1700,0,4}}",
    ]
    frames = dissect(path, "tag", "name", "role", "_ws.expert.message", options=["-2"]).values()
    receives = [frame for frame in frames if frame.one("tag") == "receive"]
    assert not any(frame["_ws.expert.message"] for frame in frames) and len(receives) == 12
    assert [frame.one("name") for frame in receives[2::4]] == [None, "worker", None]
    assert receives[0].one("name") == "{global,shop}"
    assert "cart" in receives[1].one("role") and "stock" in receives[3].one("role")


def test_each_kind_of_loss_opens_whole():
    """A capture of a@h and b@h was merged with a call of c@h that spans it all. Before each of its last three
    events, of which the middle one has no time, it had a malformed, an oversized and a snapped record."""
    path = DATA / "formats/gaps-2.trace"
    assert [line for line in erlang("client.escript", path).splitlines() if line[:5] == "{lost"] == [
        "{lost,malformed}",
        "{lost_until,{1700,0,3}}",
        "{lost,too_large}",
        "{lost_until,[]}",
        "{lost,snapshot}",
        "{lost_until,{1700,0,5}}",
    ]
    frames = dissect(path, "tag", "reason", "duration", "_ws.malformed", options=["-2"]).values()
    reasons = [frame.one("reason") for frame in frames if frame.one("tag") == "lost"]
    assert reasons == ["malformed", "too_large", "snapshot"]
    assert sum(frame.one("tag") == "lost_until" for frame in frames) == 3
    assert not any(frame["duration"] or frame["_ws.malformed"] for frame in frames)


def test_the_end_of_a_recording_opens_whole():
    """A program made a call that is never answered, slept for two seconds and ended."""
    path = DATA / "formats/stopped-2.trace"
    assert erlang("client.escript", path).splitlines()[-1].startswith("{stopped,nonode@nohost,{")
    *_, last = dissect(path, "tag", "node", "frame.time_relative", "_ws.expert.message").values()
    assert (last.one("tag"), last.one("node"), last["_ws.expert.message"]) == ("stopped", "nonode@nohost", [])
    assert last.number("frame.time_relative") > 2


def test_calls_from_before_a_recording_open_whole():
    """Of samples/stuck.trace: a call into a deadlock, its two members, and two calls to a server that hangs. The last
    of those has been given a second monitor and no server."""
    path = DATA / "formats/waiting-2.trace"
    frames = list(dissect(path, "tag", "to", "still_waiting", "deadlock", options=["-2"]).values())
    assert [frame.one("tag") for frame in frames] == ["waiting"] * 5 + ["stack", "stopped"]
    assert [bool(frame["to"]) for frame in frames[:5]] == [True] * 4 + [False]
    assert [number for number, frame in enumerate(frames, 1) if frame["deadlock"]] == [2, 3]
    assert all(frame["still_waiting"] for frame in frames[:5])


@pytest.mark.parametrize("name, ended, problems", [("alarm-3", "limit", ["alarm"]), ("live-3", "stopped", ["alarm"]),
                                                   ("outlived-3", "limit", ["incomplete"]),
                                                   ("failed-3", "stopped", ["failed_command"])])
def test_what_a_recording_says_of_alarms_and_of_its_end_opens_whole(name, ended, problems):
    """A node with one alarm was recorded up to a limit, and captured live. One command outlived its recording,
    and another halted with a crash dump."""
    told = json.loads(erltrace("explain", "--json", DATA / f"formats/{name}.trace").stdout)
    assert (told["coverage"]["ended"], [problem["kind"] for problem in told["problems"]]) == (ended, problems)


def test_a_recording_in_bursts_with_cut_terms_opens_whole():
    """A process sent a closure and then a long binary, string, list, tuple and map. Later it called a function with a
    buffer until messages and then more were paused, and sent one more message after the pause."""
    path = DATA / "formats/bursts-3.trace"
    frames = list(dissect(path, "tag", "erlterm.cut", "message", "_ws.malformed").values())
    sends = [frame for frame in frames if frame.one("tag") == "send"]
    assert [bool(frame["erlterm.cut"]) for frame in sends] == [False, True, True, True, True, True, False]
    assert "#Fun<erl_eval." in sends[0].one("message") and not any(frame["_ws.malformed"] for frame in frames)
    assert [frame.one("tag") for frame in frames][-6:] == ["paused"] * 3 + ["resumed", "send", "stopped"]
    assert erlang("client.escript", path).count("'$erltrace_cut'") >= 5


@pytest.mark.parametrize("kind, outcomes", [("to-end", ["no_reply", "pending"]), ("short", ["no_reply", "unknown"]),
                                            ("sieved", ["unknown", "unknown"])])
def test_each_kind_of_cut_opens_whole(kind, outcomes):
    """grep has kept all six records of a call that times out and of one that stays open."""
    frames = dissect(DATA / f"formats/cut-{kind}-3.trace", "tag", "outcome", options=["-2"])
    assert [frames[2].one("outcome"), frames[5].one("outcome")] == outcomes
    assert [frame.one("tag") for frame in frames.values()] == "send send receive receive send receive".split()


def test_a_recording_of_vital_signs_opens_whole():
    """For four seconds, spinner ran in spin/1. holder kept the lock `door` and the table `pages` with 1,000 rows.
    hoarder built a list of eight million, and gate postponed a cast in the state `closed`."""
    path = DATA / "formats/vitals-3.trace"
    fields = ["tag", "name", "state", "found_in", "table.name", "table.rows", "usage.memory", "vitals.processes"]
    frames = dissect(path, *fields, "_ws.malformed", options=["-2"]).values()
    assert len(frames) == len(erlang("client.escript", path).splitlines())
    assert not any(frame["_ws.malformed"] for frame in frames)
    last = {(frame.one("tag"), frame.one("name")): frame for frame in frames}
    assert {("lock", "holder"), ("still", "holder"), ("stall", "hoarder")} <= set(last)
    assert last["vitals", None].number("vitals.processes") > 4
    assert last["busy", "spinner"]["found_in"] == ["signs:spin/1 (signs.escript:10)"]
    assert (last["table", "holder"].one("table.name"), last["table", "holder"].number("table.rows")) == ("pages", 1000)
    assert last["usage", "hoarder"].number("usage.memory") > 8_000_000 * 16
    assert last["postponed", "gate"].one("state") == "closed"


def test_a_recording_of_a_kill_and_a_wait_opens_whole():
    """killer killed victim, and then made, renamed and deleted a table. waiter was in a call to deaf all the time."""
    path = DATA / "formats/kills-3.trace"
    frames = dissect(path, "tag", "name", "to.name", "killed_by", "_ws.malformed", options=["-2"])
    assert len(frames) == len(erlang("client.escript", path).splitlines())
    assert not any(frame["_ws.malformed"] for frame in frames.values())
    by_tag = {(frame.one("tag"), frame.one("name")): (number, frame) for number, frame in frames.items()}
    assert {(f"table_{what}", "killer") for what in ("new", "rename", "delete")} <= set(by_tag)
    assert by_tag["exit", "victim"][1].number("killed_by") == by_tag["signal", "killer"][0]
    assert by_tag["still", "waiter"][1].one("to.name") == "deaf"


def test_a_recording_with_telemetry_opens_whole():
    """Its client asked for /api/report, and the shop ran a job of Shop.InvoiceJob."""
    path = DATA / "formats/telemetry-4.trace"
    frames = dissect(path, "telemetry", "request.name", "_ws.malformed", options=["-2"]).values()
    assert len(frames) == len(erlang("client.escript", path).splitlines())
    assert not any(frame["_ws.malformed"] for frame in frames)
    assert {("bandit.request.start", "GET /api/report"), ("oban.job.exception", "Shop.InvoiceJob")} <= {
        (frame.one("telemetry"), frame.one("request.name")) for frame in frames}


def test_a_recording_with_states_opens_whole():
    """The gate of holder.erl got a push from ann and then a coin. Of basket, only {3}.tea was recorded."""
    path = DATA / "formats/states-4.trace"
    frames = dissect(path, "tag", "change", "state.name", "cause_in", "message", options=["-2"])
    assert len(frames) == len(erlang("client.escript", path).splitlines())
    states = [frame for frame in frames.values() if frame.one("tag") == "state"]
    assert [(frame.one("state.name"), frame.one("change")) for frame in states] == [
        ("locked", None),
        ("open", "coins=1"),
        ("passing", "last=ann"),
        ("passing", "passed=1"),
        ("locked", None),
        (None, None),
        (None, "{3}.tea=2"),
    ]
    assert frames[states[2].number("cause_in")].one("message") == "{'$gen_cast',{push,ann}}"

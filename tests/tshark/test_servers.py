"""Real servers. The answers come from Erlang's reading of the files and from how the faults were planted."""
import collections

import pytest

from shark import INFO, dissect, matching, run, trace, tshark

TWO = ["-2"]


def test_ejabberd_chat():
    frames = dissect(
        trace("ejabberd-chat"),
        INFO,
        "reply_in",
        "reply_time",
        "request_in",
        "name",
        "initial_call",
        "spawned_in",
        "parent",
        options=TWO,
    )
    assert (
        frames[1].one(INFO)
        == "RECV CALL {start_child,[gen_tcp,#Port<0.17>,[]]} [reply #17, 171 ms]"
    )
    assert (frames[1].number("reply_in"), frames[1].number("reply_time"), frames[17].number("request_in")) == (
        17,
        0.171077,
        1,
    )
    assert (frames[173].one("initial_call"), frames[173].number("spawned_in")) == ("xmpp_stream_in:init/1", 6)
    assert frames[173].one("parent") == "<ejabberd@localhost.496.0>"
    assert matching(trace("ejabberd-chat"), "erltrace.sent_in == 177") == [179]


def test_the_incident():
    frames = dissect(
        trace("incident"),
        INFO,
        "outcome",
        "reply_in",
        "received_in",
        "sent_in",
        "exit_root",
        "exit_in",
        "name",
        "exit_during",
        "linked_exits",
        "message.tag",
        "tag",
        "failed_request",
        options=TWO,
    )
    assert {
        number: frame.one("outcome")
        for number, frame in frames.items()
        if frame["outcome"] and frame["tag"] == ["send"] and number < 760
    } == {
        12: "answered",
        25: "answered",
        30: "answered",
        35: "no_reply",
        39: "late",
        46: "answered",
        753: "server_died",
    }
    assert [frames[number].number("reply_in") for number in (25, 35, 39, 46)] == [28, None, 44, 50]
    assert (frames[28].number("received_in"), frames[44].number("received_in")) == (29, None)
    assert [frames[number].number("exit_root") for number in (755, 759, 761)] == [755, 755, 755]
    crash = "EXIT badarith in rec:handle_call/3 (rec.erl:61) [during call #753; 2 linked died]"
    assert frames[755].one(INFO) == crash
    assert frames[758]["exit_in"] == [] and frames[760].number("failed_request") == 753
    casts = [frame.number("sent_in") for frame in frames.values() if "RECV CAST {job," in frame.one(INFO)]
    assert len(casts) == 500 and casts == sorted(set(casts))


def test_the_incident_as_a_list_of_problems():
    frames = dissect(
        trace("incident"), *(names := ("abnormal_exit", "linked_exit", "unanswered", "late", "slow")), options=TWO
    )
    assert {name: [number for number in frames if frames[number][name]] for name in names} == {
        "abnormal_exit": [755],
        "linked_exit": [759, 761],
        "unanswered": [35, 753],
        "late": [44],
        "slow": [28],
    }
    slow_calls = 'erltrace.slow && erltrace.request.tag != "ensure_loaded"'
    assert matching(trace("incident"), slow_calls, "-o", "erltrace.slow_ms:5") == [28, 33, 1177]
    assert "Abnormal exit: calc EXIT badarith in rec:handle_call/3" in tshark(trace("incident"), "-q", "-z", "expert")


def test_ejabberd_calls():
    path = trace("ejabberd-calls")
    # Custom columns build only the fields that they show.
    columns = ",".join(f'"{name}","%Cus:erltrace.{name}"' for name in ("mfa", "return_in", "duration"))
    lines = tshark(
        path, "-2", "-Y", 'erltrace.tag == "call"', "-o", f'gui.column.format:"No.","%m",{columns}'
    ).splitlines()
    calls = [
        (int(number), function, int(end), float(duration.rstrip("s")))
        for number, function, end, duration, *_ in map(str.split, lines)
    ]
    assert len(calls) == 12753
    assert max(calls, key=lambda call: call[3]) == (47845, "ejabberd_c2s:terminate/2", 49050, pytest.approx(0.108285))
    assert collections.Counter(call[1] for call in calls).most_common(1) == [("ejabberd_hooks:run_fold/4", 2122)]
    assert (11943, "jid:decode/1", 11944) in [call[:3] for call in calls]
    raises = matching(path, 'erltrace.exception && erltrace.mfa == "jid:decode/1"')
    assert (len(raises), raises[0]) == (15, 11944)


@pytest.mark.parametrize(
    "skew, order", [(0, []), (-5, []), (5, []), (0, ["-a"])], ids=["even", "behind", "ahead", "appended"]
)
def test_mnesia_across_nodes(tmp_path, skew, order):
    run("editcap", "-t", skew, trace("mnesia-b"), tmp_path / "b")
    run("mergecap", *order, "-w", tmp_path / "both", trace("mnesia-a"), tmp_path / "b")
    frames = dissect(tmp_path / "both", "node", "received_in", "guess", "message", options=TWO)
    a, b = (
        [number for number, frame in frames.items() if frame.one("node") == node]
        for node in sorted({frame.one("node") for frame in frames.values()})
    )
    a_to_b = [number for number in a if frames[number].number("received_in") in b]
    assert (len(a_to_b), len([number for number in b if frames[number].number("received_in") in a])) == (179, 178)
    assert frames[a[50]].number("received_in") == b[39]
    if skew >= 0:
        assert sum(any("by node and content" in text for text in frames[number]["guess"]) for number in a_to_b) >= 93
    if (skew, order) == (0, []):
        assert sum(any("has no tags" not in text for text in frames[number]["guess"]) for number in a_to_b) == 93

"""The fields, their spellings and the columns."""
import re
import subprocess
import xml.etree.ElementTree as xml

import pytest

from shark import BUILD, DESTINATION, INFO, SAMPLES, SOURCE, bare_environment, dissect, matching, run, trace, tshark
from terms import Raw, drop, encode, event, pid, port, record, ref, string, term_to_binary, udp_capture, wall

A, B = pid(1), pid(2)
MFA = ("m", "f", 2)


@pytest.mark.parametrize("passes", [[], ["-2"]])
def test_the_story(passes):
    chat = trace("ejabberd-chat")
    assert matching(chat, 'frame contains "hello"', *passes) == [173, 174, 175, 177, 179]
    assert matching(chat, 'erlterm.text contains "hello"', *passes) == [173, 174, 175, 177, 179]
    assert len(matching(chat, 'erltrace.pid == "<ejabberd@localhost.499.0>"', *passes)) == 119
    assert len(matching(chat, 'erlterm.pid.local == "<0.499.0>"', *passes)) == 125
    assert matching(chat, 'erlterm.ref.local == "#Ref<0.2195200371.1559494658.164561>"', *passes) == [1, 17]


def test_the_demo_ends_at_the_request_and_its_reply():
    env = bare_environment(PATH="/usr/bin", ERLTRACE_BUILD=BUILD)
    output = subprocess.run([SAMPLES / "demo"], env=env, check=True, capture_output=True).stdout.decode()
    last_step = output.split("\n3. ")[1].split("\n\n")[0].splitlines()[2:]
    assert len(last_step) == 2 and 'CALL {join,<<"user1">>}' in last_step[0] and "REPLY {ok," in last_step[1]


def test_filters_for_the_lua_plugin_still_match(write):
    path = write(event(A, "receive", ref(1)), event(A, "exit", ref(1)))
    assert matching(path, 'erlang_trace.event_type == "exit" && erlterm.reference == "#Ref<a@h.1.2.3>"') == [2]


EVENTS = [
    (
        event(A, "send", ("hi", 1), B),
        "SEND {hi,1}",
        {
            "tag": "send",
            "pid": "<a@h.1.0>",
            "pid.local": "<0.1.0>",
            "node": "a@h",
            "from": "<a@h.1.0>",
            "to": "<a@h.2.0>",
            "message": "{hi,1}",
            "message.tag": "hi",
            "clock": "none",
        },
    ),
    (
        event(A, "send", "x", ("calc", "b@h"), "note", 3, at=1),
        "SEND x",
        {"to": "{calc,b@h}", "match_result": "note", "scheduler": "3", "clock": "wall", "message.tag": "x"},
    ),
    (event(A, "send_to_non_existing_process", "x", "Some.Name"), "SEND x", {"to": "Some.Name"}),
    (
        event(A, "receive", [1000000], (1700, 1, 2)),
        "RECV [1000000]",
        {"from": None, "to": "<a@h.1.0>", "match_result": "{1700,1,2}", "clock": "none", "message.tag": None},
    ),
    (
        event(A, "call", ("Elixir.M", "f", string("hi"))),
        "ENTER 'Elixir.M':f(104,105)",
        {"mfa": "Elixir.M:f/2", "module": "Elixir.M", "function": "f", "arity": "2", "args": "[104,105]", "to": None},
    ),
    (event(A, "call", MFA, 5000), "ENTER m:f/2", {"args": None, "match_result": "5000", "scheduler": None}),
    (event(A, "return_from", MFA, b"ok"), 'RETURN m:f/2 → <<"ok">>', {"mfa": "m:f/2", "result": '<<"ok">>'}),
    (event(A, "exception_from", MFA, ("throw", ("x",))), "RAISE m:f/2 throw:{x}", {"class": "throw", "reason": "{x}"}),
    (event(A, "return_to", "undefined"), "RETURN TO undefined", {"mfa": None}),
    (event(A, "spawn", B, ("m", "f", [])), "SPAWN m:f()", {"from": "<a@h.1.0>", "to": "<a@h.2.0>", "mfa": "m:f/0"}),
    (
        event(B, "spawned", A, ("m", "f", [])),
        "SPAWNED m:f()",
        {"from": "<a@h.1.0>", "to": "<a@h.2.0>", "pid": "<a@h.2.0>"},
    ),
    (event(B, "getting_linked", port(4)), "LINKED", {"from": "#Port<a@h.4>", "to": "<a@h.2.0>"}),
    (event(pid(3), "in", 2, MFA), "IN m:f/2", {"scheduler": "2", "mfa": "m:f/2"}),
    (event(pid(3), "out", 0, 2), "OUT", {"scheduler": "2", "mfa": None}),
    (event(A, "gc_minor_start", [("heap_size", 233), ("wordsize", 0)]), "GC MINOR heap=233", {"gc.heap_size": "233"}),
    (
        event(port(4), "open", A, "tcp_inet"),
        "OPEN tcp_inet",
        {"from": "<a@h.1.0>", "to": "#Port<a@h.4>", "driver": "tcp_inet"},
    ),
    (event(A, "open", port(4), "efile"), "OPEN efile", {"from": "<a@h.1.0>", "to": "#Port<a@h.4>"}),
    (event(port(4), "closed", "normal"), "CLOSED normal", {"pid.local": "#Port<0.4>", "reason": "normal"}),
    (
        record(("seq_trace", ("l",), ("receive", (1, 2), A, B, "m"), wall(1))),
        "SEQ RECV label {l} serial {1,2} m",
        {
            "tag": "seq_trace",
            "seq.label": "{l}",
            "seq.kind": "receive",
            "seq.previous": "1",
            "seq.serial": "2",
            "pid": "<a@h.2.0>",
            "from": "<a@h.1.0>",
            "message": "m",
            "clock": "wall",
        },
    ),
    (
        record(("profile", A, "inactive", MFA, -576460751000000000)),
        "PROFILE inactive m:f/2",
        {"tag": "profile", "state": "inactive", "clock": "monotonic", "frame.time_epoch": "1.000000000"},
    ),
    (
        record(("profile", "scheduler", 2, "active", 1, wall(1))),
        "PROFILE scheduler 2 active",
        {"scheduler": "2", "pid": None},
    ),
    (drop(42), "DROP 42 events lost", {"tag": "drop", "dropped": "42"}),
    (record(("drop", 7)), "DROP 7 events lost", {"tag": "drop", "dropped": "7"}),
    (
        event(A, "novelty", 1, at=1),
        "EVENT {trace_ts,<0.1.0>,novelty,1,",
        {"tag": "novelty", "pid": "<a@h.1.0>", "clock": "wall"},
    ),
    (record(["other"]), "TERM [other]", {"tag": None, "erlterm.atom": "other"}),
    (
        event(A, "exit", ("badarith", [("erlang", "div", [1, 0], []), ("m", "f", 2, [("line", 3)])])),
        "EXIT badarith in m:f/2",
        {},
    ),
]


def test_each_event_has_its_fields_and_summary(write):
    names = {name for _, _, fields in EVENTS for name in fields}
    frames = dissect(write(*(data for data, _, _ in EVENTS)), INFO, *names, options=["-o", "erltrace.analysis:false"])
    for (_, summary, fields), frame in zip(EVENTS, frames.values(), strict=True):
        assert summary in frame.one(INFO)
        assert {name: frame.one(name) for name in fields} == fields


def test_the_parties_have_columns_for_people_and_addresses_for_filters(write):
    frame = dissect(write(event(A, "send", "x", pid(2, "b@h"))), SOURCE, DESTINATION, INFO, "process", "src", "dst")[1]
    assert [frame.one(name) for name in (SOURCE, DESTINATION, INFO)] == ["<0.1.0>", "<b@h.2.0>", "SEND x"]
    assert (frame.one("src"), frame.one("dst")) == ("<a@h.1.0>", "<b@h.2.0>")
    assert set(frame["process"]) == {"<a@h.1.0>", "<0.1.0>", "<b@h.2.0>", "<0.2.0>"}


FUN = Raw(b"p" + bytes(4) + b"\1" + bytes(20) + b"\0\0\0\1" + b"".join(map(encode, ["m", 3, 99, pid(7), pid(8)])))
TERMS = [
    (pid(5, "n@x"), {"pid": ["<n@x.5.0>"], "pid.local": ["<0.5.0>"], "node": ["n@x"], "atom": []}),
    (ref(1), {"ref": ["#Ref<a@h.3.2.1>"], "ref.local": ["#Ref<0.3.2.1>"]}),
    (port(17), {"port": ["#Port<a@h.17>"], "port.local": ["#Port<0.17>"]}),
    (
        ("$tag", -5, 2**70, 1.5),
        {"tag": ["$tag"], "tuple": ["4"], "integer": ["-5"], "bignum": [str(2**70)], "float": ["1.5"]},
    ),
    (Raw(b"d\0\2\xe5r"), {"atom": ["år"], "type": ["100"]}),
    (string("hi"), {"string": ["hi"], "text": ["hi"], "integer": ["104", "105"], "list": ["2"]}),
    ([0x3053, 33], {"string": ["こ!"], "integer": ["12371", "33"]}),
    (string("\1\2"), {"string": [], "integer": ["1", "2"]}),
    ("こ".encode(), {"text": ["こ"], "string": [], "size": ["3"]}),
    (b"a\0", {"text": []}),
    ({"k": []}, {"map": ["1"], "list": ["0"], "atom": ["k"]}),
    (FUN, {"fun": ["#Fun<m.3.99>"], "fun.creator": ["<a@h.7.0>"], "pid": ["<a@h.8.0>"]}),
    (Raw(b"C\0\0\0\1\1w\1mw\1rw\1xa\1"), {"record": ["m:r"], "tag": ["r"], "integer": ["1"]}),
    (Raw(b"y1234Xj" + bytes([0, 0, 0, 9]) + bytes(8)), {"pid": ["<0.9.0>"], "node": []}),
]


def test_each_term_has_its_fields(write):
    names = {f"erlterm.{name}" for _, fields in TERMS for name in fields}
    frames = dissect(write(*(record(term) for term, _ in TERMS)), *names)
    for (_, fields), frame in zip(TERMS, frames.values(), strict=True):
        assert {name: frame[f"erlterm.{name}"] for name in fields} == fields


def test_a_row_is_its_field_and_covers_its_bytes(write):
    message = ("tag", ref(1), [7, "x"], {"k": 1.5})
    data = event(A, "send", message, B)
    rows = [row for row in xml.fromstring(tshark(write(data), "-T", "pdml")).iter("field") if row.get("hide") != "yes"]
    assert next(row for row in rows if re.fullmatch(r"<.*>", row.get("show", ""))).get("name") == "erlterm.pid"
    by_label = {row.get("showname"): row for row in reversed(rows)}
    for label, name, term in [
        ("Message: {tag,#Ref<a@h.3.2.1>,[7,x],#{k => 1.5}}", "tag", message),
        ("7", "integer", 7),
        ("#Ref<a@h.3.2.1>", "ref", ref(1)),
        ("[7,x]", "list", [7, "x"]),
        ("To: <a@h.2.0>", "pid", B),
    ]:
        row = by_label[label]
        assert row.get("name") == f"erlterm.{name}"
        assert (int(row.get("pos")) - 16, int(row.get("size"))) == (data.index(encode(term)), len(encode(term)))


def test_decode_as_reaches_erlterm(write):
    path = write(udp_capture(b"\x83" + encode(("one", A)) + b"\x83" + encode(("two",)), b"\0\0\0\3\x83a\7"))
    frames = dissect(path, "erlterm.tag", "erlterm.integer", INFO, options=["-d", "udp.port==9999,erlterm"])
    assert frames[1]["erlterm.tag"] == ["one", "two"] and frames[1].one(INFO) == "{one,<a@h.1.0>} {two}"
    assert frames[2]["erlterm.integer"] == ["7"]


def test_both_plugins_show_their_version():
    listed = run("tshark", "-G", "plugins").stdout.decode()
    assert len(re.findall(r"^erltrace-(dissector|file)\.so\s+\d+\.\d+\.\d+\s", listed, re.M)) == 2


@pytest.mark.long
@pytest.mark.parametrize("name", ["otp29-terms", "ejabberd-chat"])
def test_a_filter_without_a_tree_sees_what_the_tree_has(name):
    """Asking for an atom as well makes the dissector walk as it does for a tree."""
    path = trace(name)
    for keys in ("erlterm.pid", "erlterm.ref.local", "erlterm.port", "erlterm.tag"):
        for wanted in (f"count({keys}) == 1", f"count({keys}) > 2", f"{keys} && erlterm.limit"):
            assert matching(path, wanted) == matching(path, f'({wanted}) || erlterm.atom == "no such atom"')
    assert matching(path, "count(erlterm.pid) > 2") != []


@pytest.mark.parametrize("prefix", [0, 1, 2, 4])
def test_a_length_prefix_is_found_though_lengths_and_terms_hold_the_version_byte(write, prefix):
    terms = [term_to_binary(term) for term in ("ok", 131, b"a" * 125, (131, 131))]
    packets = [(len(term).to_bytes(prefix, "big") if prefix else b"") + term for term in terms]
    path = write(udp_capture(*packets, b"".join(packets)))
    frames = dissect(path, "erlterm.integer", "erlterm.malformed", options=["-d", "udp.port==9999,erlterm"]).values()
    assert [len(frame["erlterm.integer"]) for frame in frames] == [0, 1, 0, 2, 3]
    assert not any(frame["erlterm.malformed"] for frame in frames)


def test_a_malformed_compressed_term_is_marked_also_if_another_follows(write):
    path = write(udp_capture(term_to_binary(("a", Raw(b"\xff")), compressed=True) + term_to_binary("ok")))
    assert matching(path, 'erlterm.malformed && erlterm.atom == "ok"', "-d", "udp.port==9999,erlterm") == [1]


def test_a_term_can_be_both_local_and_compressed(write):
    """term_to_binary puts the local format's tag and hash inside the compressed data."""
    both = term_to_binary(Raw(b"yHASH" + encode(("needle", 1))), compressed=True)
    assert matching(write(event(pid(1), "receive", both), record(Raw(both[1:]))), 'erlterm.atom == "needle"') == [1, 2]

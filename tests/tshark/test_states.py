"""The changes of servers' states in dbg traces. Each input's own source says what must change."""

import json
import xml.etree.ElementTree as ElementTree

import pytest

from changing import CART, CART_STEPS, GATE, GATE_STEPS, assert_follows, changes, lines
from events import A, B, receive, send, took
from shark import INFO, SERIES, dissect, erlang, erltrace, matching, tshark
from terms import Raw, drop, encode, event, string

CUT = "$erltrace_cut"


def traced(path, start, steps, flags="[m, c, p]", match="x"):
    erlang("holders.escript", path, flags, match, ", ".join([start, *(expression for expression, _ in steps)]))
    return path


@pytest.fixture(scope="module")
def basket(tmp_path_factory):
    return traced(tmp_path_factory.mktemp("states") / "basket.trace", f"holder:server(basket, {CART})", CART_STEPS)


@pytest.fixture(scope="module")
def gate(tmp_path_factory):
    return traced(tmp_path_factory.mktemp("states") / "gate.trace", f"holder:machine(gate, {GATE})", GATE_STEPS)


def cast(word, before, after, module="m"):
    """A cast with its callback, which is given one state and returns another."""
    return [
        send(A, ("$gen_cast", word), B),
        receive(B, ("$gen_cast", word)),
        (B, "call", (module, "handle_cast", [word, before])),
        (B, "return_from", (module, "handle_cast", 2), ("noreply", after)),
    ]


@pytest.fixture
def trace_of(write):
    return lambda events: write(*(item if isinstance(item, bytes) else event(*item) for item in events))


def test_each_change_of_a_server_has_its_message(basket):
    assert_follows(changes(basket), CART_STEPS)


def test_a_postponed_or_inserted_event_keeps_its_own_message(gate):
    assert_follows(changes(gate), GATE_STEPS)


def test_one_filter_lists_the_changes_and_their_messages(basket):
    every = lines(basket)
    found = [every[number] for number in matching(basket, 'erltrace.changed == "items"', "-2")]
    assert [line.split("  ")[1].split(",")[0].split(" [")[0] for line in found] == [
        "CAST {add",
        "STATE items.tea 1 → 2",
        "CALL {close",
        "STATE −items",
    ]
    assert list(lines(basket, "--changed", "items")) == matching(basket, 'erltrace.changed == "items"', "-2")
    assert len(matching(basket, 'erltrace.changed == "items.tea"')) == 2
    assert len(matching(basket, 'erltrace.change == "items.tea=2" && erltrace.change.old == "items.tea=1"', "-2")) == 2
    assert erltrace("grep", "-c", "--changed", "items", basket).stdout == b"4\n"


def test_show_follows_a_value_through_a_pipe(basket):
    text = erltrace("show", "--changed", "items.tea", "-", input=basket.read_bytes()).stdout.decode()
    assert [line.split("STATE ")[1].split(" [")[0] for line in text.splitlines()] == [
        "items.tea 1 → 2",
        "−items.tea, and 1 more",
    ]


def test_each_frame_of_the_server_links_to_its_latest_state(trace_of):
    path = trace_of([*cast("a", 1, 2), *cast("b", 2, 2), *cast("c", 2, 3), (B, "exit", "normal")])
    frames = dissect(path, "state_in", "changed_in", options=["-2"]).values()
    assert [frame.number("state_in") for frame in frames] == [None, None, 3, 4, None, 4, 4, 4, None, 4, 4, 12, 12]
    assert [frame["changed_in"] for frame in frames if frame["changed_in"]] == [["4"], ["12"]]


@pytest.mark.parametrize("kind", ["erltrace", "any"])
def test_transitions_are_in_the_flow_graph(gate, kind):
    # Wireshark 4.0's tshark has these two words the wrong way round.
    graph = tshark(gate, "-2", "-q", "-z", f"flow,{kind},{'network' if SERIES == '4.0' else 'standard'}")
    assert "(state)" in graph and graph.count("locked → open") >= 2


def test_a_machine_s_frames_name_its_state(gate):
    frames = [frame for frame in dissect(gate, "state.name", "state.left").values() if frame["state.left"]]
    names = [(frame.one("state.left"), frame.one("state.name")) for frame in frames]
    assert names == [("locked", "open"), ("open", "passing"), ("passing", "locked")] * 2


def test_after_a_throw_that_is_not_traced_the_next_call_shows_what_has_changed(tmp_path):
    steps = CART_STEPS[3:6]
    only_returns = "[{'_', [], [{return_trace}]}]"
    path = traced(tmp_path / "t", "holder:server(basket, #{total => 300})", CART_STEPS[1:2] + steps, match=only_returns)
    assert_follows(changes(path), [("", [("total 300 → 2", None)]), *steps[2:]])


def test_without_messages_a_change_has_only_its_topic(tmp_path):
    path = traced(tmp_path / "t", f"holder:server(basket, {CART})", CART_STEPS[:1], flags="[c]")
    assert changes(path) == [("total 0 → 300", "pay", None)]


def test_a_continue_belongs_to_its_message_without_returns_too(analyse):
    events = [
        *(step for word in ("first", "second") for step in (send(A, word, B), receive(B, word))),
        (B, "call", ("m", "handle_info", ["first", 1])),
        (B, "call", ("m", "handle_continue", ["more", 1])),
        (B, "call", ("m", "handle_info", ["second", 1])),
    ]
    causes, guesses = analyse(events, "cause_in", "cause.guess")
    assert causes[4:] == [1, 1, 3]
    assert [bool(guess) for guess in guesses[4:]] == [False, True, False]


def struct(name, **fields):
    return {"__struct__": f"Elixir.{name}", **fields}


def native_record(*values):
    names = b"".join(map(encode, ["shop", "cart", "owner", "total"]))
    return Raw(b"C\0\0\0\2\0" + names + b"".join(map(encode, values)))


@pytest.mark.parametrize(
    "before, after, words",
    [
        (1, 2, "1 → 2"),
        (1, 1.0, "1 → 1.0"),
        ({b"sku17": 1}, {b"sku17": 2}, '["sku17"] 1 → 2'),
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, None),
        (["a", "b"], ["x", "a", "b"], "+[1] x"),
        (["a", "b", "c"], ["x", "a", "b"], "+[1] x, −[3]"),
        (["a", "b", "c"], ["b", "c", "x"], "−[1], +[3] x"),
        (["a", "b", "c"], ["a", "x", "c"], "[2] b → x"),
        (list(range(300, 400)), list(range(301, 400)), "−[1]"),
        (string("\1\2\3"), [1, 2, 3, 300], "+[4] 300"),
        (string("\1\2\3"), [1, 2, 3], None),
        (string("ann"), string("bob"), '"ann" → "bob"'),
        ([("a", 1), ("b", 2)], [("b", 3), ("a", 1)], "b 2 → 3"),
        ([("a", 1), ("a", 2)], [("a", 1), ("a", 3)], "[2]{2} 2 → 3"),
        (("r", 1, 2), ("r", 1, 3), "{3} 2 → 3"),
        (("ok", 1), ("error", 1), "{ok,1} → {error,1}"),
        (struct("Cart", n=1), struct("Cart", n=2), "n 1 → 2"),
        (native_record("ann", 1), native_record("ann", 2), "total 1 → 2"),
        ({"__changed__": {}, "n": 1}, {"__changed__": {"n": "true"}, "n": 2}, "n 1 → 2"),
        ({"join_ref": 1, "fingerprints": 1}, {"join_ref": 1, "fingerprints": 2}, None),
        ({"fingerprints": 1}, {"fingerprints": 2}, "fingerprints 1 → 2"),
        ({"a": CUT, "n": 1}, {"a": [1, 2], "n": 2}, "n 1 → 2"),
        ({"a": CUT}, {"a": "none"}, f"a '{CUT}' → none"),
        ({"a": ["x", CUT]}, {"a": ["x", "y", CUT]}, None),
        ({"a": ["x", CUT]}, {"a": ["y", "x", CUT]}, f"a [x,'{CUT}'] → [y,x,'{CUT}']"),
    ],
)
def test_a_change_is_told_as_a_reader_would_tell_it(trace_of, before, after, words):
    assert [text for text, _, _ in changes(trace_of(cast("set", before, after)))] == [words] * bool(words)


def test_a_date_is_one_value(trace_of):
    last = struct("Date", calendar="Elixir.Calendar.ISO", year=2026, month=1, day=31)
    path = trace_of(cast("set", {"on": last}, {"on": last | {"month": 2, "day": 1}}))
    assert "STATE on ~D[2026-01-31] → ~D[2026-02-01] [set #1]" in tshark(path, "-oerlterm.syntax:elixir")


def test_records_have_their_fields_names(trace_of, write):
    folder = write(b"-record(cart, {owner, items}).", name="cart.hrl").parent
    path = trace_of(cast("add", ("cart", "ann", {"tea": 1}), ("cart", "ann", {"tea": 2})))
    assert dissect(path, "changed", options=[f"-oerlterm.records:{folder}"])[4]["changed"] == ["items", "items.tea"]
    assert dissect(path, "changed")[4]["changed"] == ["{3}", "{3}.tea"]
    assert list(lines(path, "--records", folder, "--changed", "items.tea")) == [1, 4]


def test_the_keys_of_a_replaced_map_are_found(trace_of):
    path = trace_of(cast("login", {"user": "nil"}, {"user": {"address": {"town": "york"}}}))
    frame = dissect(path, "changed", "change")[4]
    assert frame["changed"] == ["user", "user.address", "user.address.town"]
    assert "user.address.town=york" in frame["change"]


def test_only_the_outermost_callback_counts(trace_of):
    inner = cast("inner", "socket", "other", module="view")[2:]
    outer = cast("outer", {"n": 1}, {"n": 2})
    assert [text for text, _, _ in changes(trace_of([*outer[:3], *inner, outer[3]]))] == ["n 1 → 2"]


def test_a_callback_that_another_calls_does_not_take_an_equal_message_that_waits(trace_of):
    tick = [(B, "call", ("m", "handle_info", ["tick", 2])), (B, "return_from", ("m", "handle_info", 2), ("noreply", 3))]
    outer = cast("now", 2, 2)
    waiting = [send(A, "tick", B), receive(B, "tick")]
    found = changes(trace_of([*cast("first", 1, 2), *outer[:2], *waiting, outer[2], *tick, outer[3], *tick]))
    assert [(text, notes) for text, notes, _ in found] == [("1 → 2", "first #1"), ("2 → 3", "tick #7")]


def test_an_inserted_event_is_not_taken_for_an_equal_message_that_was_handled_before(trace_of):
    def handle(word, *states):
        message = "$gen_cast", word
        records = [(B, "state", {"n": n}, [("name", "on"), *details]) for n, details in states]
        return [send(A, message, B), receive(B, message), took(B, message), *records, (B, "postponed", "on")]

    events = [
        (B, "state", {"n": 0}, [("name", "on"), ("found", "true")]),
        *handle("later"),
        *handle("inc", (1, [])),
        *handle("insert", (2, [("event", ("cast", "inc"))])),
    ]
    assert [notes for _, notes, _ in changes(trace_of(events))] == ["inc #6", "insert #11, guess"]


def test_a_message_that_a_callback_may_have_flushed_is_blamed_only_by_a_guess(write):
    def handled(at, before):
        return [
            event(B, "call", ("m", "handle_info", ["tick", before]), at=at),
            event(B, "return_from", ("m", "handle_info", 2), ("noreply", before + 1), at=at + 1),
        ]

    *start, end = cast("flush", 0, 0)
    flush = [event(*step, at=at) for at, step in enumerate([*start, receive(B, "tick"), end])]
    path = write(*flush, event(B, "receive", "tick", at=50_000), *handled(50_005, 0))
    assert [notes.endswith("guess") for _, notes, _ in changes(path)] == [True]


def test_a_function_that_only_looks_like_a_callback_has_no_state(trace_of):
    events = [
        step
        for n in (1, 2)
        for step in [
            (B, "call", ("handler", "handle_info", ["tick", n])),
            (B, "return_from", ("handler", "handle_info", 2), ("ok", n + 5)),
        ]
    ]
    assert matching(trace_of(events), "erltrace.changed || erltrace.state_in", "-2") == []


def test_a_change_across_a_gap_is_blamed_on_no_message(trace_of):
    found = changes(trace_of([*cast("a", 1, 2), drop(9), *cast("b", 5, 6)]))
    assert [(text, notes.split(";")[0]) for text, notes, _ in found] == [
        ("1 → 2", "a #1"),
        ("2 → 5", "while events were missing"),
        ("5 → 6", "b #6"),
    ]


def test_many_changes_are_counted_in_the_line_and_all_found_by_filters(trace_of):
    path = trace_of(cast("all", {n: 0 for n in range(5000)}, {n: 1 for n in range(5000)}))
    line = dissect(path, INFO)[4].one(INFO)
    assert line.count("→") + int(line.split(", and ")[1].split()[0]) == 5000
    assert matching(path, 'erltrace.changed == "[4999]"', "-2") == [1, 4]
    assert "[4800 more changes, which filters find too]" in tshark(path, "-V", "-Y", "frame.number == 4")


def test_a_crash_s_story_has_the_last_changes_without_secrets(trace_of):
    states = [{"total": n, "login": {"password": b"hunter%d" % (n // 6)}} for n in range(7)]
    events = [step for before, after in zip(states, states[1:]) for step in cast("pay", before, after)]
    path = trace_of([*events, (B, "exit", "badarith")])
    details = json.loads(erltrace("explain", "--json", path).stdout)["problems"][0]["details"]
    assert [(row["frame"], row["line"]) for row in details if row["kind"] == "state_change"] == [
        (12, "total 2 → 3 [pay #9]"),
        (16, "total 3 → 4 [pay #13]"),
        (20, "total 4 → 5 [pay #17]"),
        (24, "total 5 → 6, login.password (secret) [pay #21]"),
    ]
    assert [row["frame"] for row in details if row["kind"] == "changed_by"] == [9, 13, 17, 21]
    assert b"hunter" not in erltrace("explain", "--all", path).stdout


def test_a_crash_s_story_hides_the_state_of_a_module_that_handles_secrets(trace_of):
    path = trace_of([*cast("rekey", [b"old-sesame"], [b"new-sesame"], module="ssl_manager"), (B, "exit", "badarg")])
    story = erltrace("explain", path).stdout
    assert b"[1] (secret)" in story and b"sesame" not in story


def test_a_text_is_a_topic_only_if_it_names_a_live_view_s_event(trace_of):
    socket = [{"assigns": {"total": total}} for total in (0, 1)]
    click = [
        (B, "call", ("view", "handle_event", [b"add", {}, socket[0]])),
        (B, "return_from", ("view", "handle_event", 3), ("noreply", socket[1])),
    ]
    path = trace_of([*click, *cast(b"ecto://shop:sesame@db/shop", 1, 2), (B, "exit", "badarg")])
    story = erltrace("explain", path).stdout.decode()
    assert "assigns.total 0 → 1 [add]" in story and "1 → 2 [message #3]" in story
    assert "sesame" not in story


def reported_changes(packet):
    for row in packet.iterfind(".//field[@name='erltrace.changed']"):
        if row.get("hide") != "yes":
            path, values = row.get("show"), {part.get("name"): part.get("show") for part in row}
            spelled = [values.get(f"erltrace.{name}", "") for name in ("change.old", "change")]
            texts = [path, *(text[len(path) + 1 :] if text.startswith(f"{path}=") else None for text in spelled)]
            yield "{%s}" % ",".join(str(list(map(ord, text))) if text else "none" for text in texts)


@pytest.mark.parametrize("seed, count", [(1, 500), pytest.param(2, 6000, marks=pytest.mark.long)])
def test_erlang_gets_each_random_state_from_the_one_before_and_its_changes(tmp_path, write, seed, count):
    erlang("random_states.escript", "record", seed, count + 1, tmp_path / "random.trace")
    tree = tshark(tmp_path / "random.trace", "-Y", 'erltrace.tag == "return_from"', "-T", "pdml")
    reports = [list(reported_changes(packet)) for packet in ElementTree.fromstring(tree).iter("packet")]
    assert sum(map(len, reports)) > count
    terms = write("".join(f"[{','.join(report)}].\n" for report in reports).encode(), name="changes")
    assert erlang("random_states.escript", "check", seed, count + 1, terms) == f"{count} right\n"

"""What a reader sees first, in the packet list and in the tree; and the profiles."""
import csv
import re

import pytest

from events import A, B, call, gen, receive, reply, send
from shark import INFO, ROOT, SAMPLES, WITH_PARTIES, dissect, matching, tshark
from terms import event, ref, string

ORDER = {"__struct__": "Elixir.Shop.Order", "items": [1, 2], "status": "failed"}


def timed(*events):
    return [event(*elements, at=at) for at, elements in events]


def tree(path, *options):
    text = tshark(path, "-2", "-V", "-Y", "frame.number == 1", *options)
    return text[text.index("\nErlang Trace") + 1 :].splitlines()


def test_encodings_are_out_of_sight_but_can_be_filtered(write):
    path = write(event(*send(A, ("buy", ORDER, ref(1)), B), at=1))
    assert not re.search("Encoding|Tuple size|Map size|Creation|trace_ts", "\n".join(tree(path)))
    text = 'erlterm.type == 116 && erlterm.tuple == 6 && erlterm.map == 3 && erlterm.tag == "trace_ts" && erlterm.entry'
    assert matching(path, text) == [1]


def test_arguments_are_rows_of_numbers_though_they_could_be_text(write):
    rows = [row.strip() for row in tree(write(event(A, "call", ("jobs", "nap", string("x")))))]
    assert rows[rows.index("nap") + 1 :][:2] == ["[120]", "120"]


def test_structs_and_entries_have_fields(write):
    frame = dissect(write(event(*receive(A, [ORDER, {"__struct__": 1}]))), "erlterm.struct", "erlterm.entry.text")[1]
    assert frame["erlterm.struct"] == ["Shop.Order"]
    assert frame["erlterm.entry.text"][1:3] == ["items => [1,2]", "status => failed"]


def test_calls_are_indented_by_their_depth(analyse):
    outer, inner = ("m", "outer", 0), ("m", "inner", 0)
    events = [(A, "call", outer), (A, "call", inner), send(A, "x", A), (A, "return_from", inner, 1)]
    lines = analyse(events + [(A, "return_from", outer, 1)], INFO)
    assert [len(line) - len(line.lstrip()) for line in lines] == [0, 2, 4, 2, 0]


def test_a_deep_call_has_its_depth_as_a_number(analyse):
    functions = [("m", f"f{depth}", 0) for depth in range(1, 21)]
    events = [(A, "call", mfa) for mfa in functions] + [(A, "return_from", mfa, 1) for mfa in reversed(functions)]
    assert analyse(events, INFO)[19].startswith(" " * 24 + "20: ENTER m:f20/0")


@pytest.mark.parametrize("options, parties", [
    ([], ""), (WITH_PARTIES, "<0.1.0> → <0.2.0>  "), ([*WITH_PARTIES, "-oerltrace.parties_in_info:false"], "")
])
def test_info_has_the_parties_only_if_no_column_has_and_then_a_warning(analyse, options, parties):
    events = [send(A, call(A, 1), B), receive(B, call(A, 1)), (B, "exit", "boom"), receive(A, "no reply")]
    lines = analyse(events, INFO, options=options)
    assert lines[:2] == [parties + "[server died] CALL ping", parties + "[server died] RECV CALL ping"]


def test_the_columns_have_milliseconds_and_what_a_spawn_will_run(write):
    spawn = A, "spawn", B, gen(module="cart")
    path = write(*timed((0, spawn), (10, send(A, call(A, 1), B)), (57, receive(A, reply(1)))))
    frames = dissect(path, "milliseconds", "subject.shown", options=["-2"])
    assert (frames[1].one("subject.shown"), frames[2].one("milliseconds")) == ("init", "0.047")


@pytest.mark.parametrize("profile, request_text", [("Erlang", "{reserve,"), ("Elixir", "{:reserve, ")])
def test_each_language_has_a_profile(profile, request_text):
    lines = tshark(SAMPLES / "incident.trace", "-C", profile, "-2").splitlines()
    row = re.compile(r" checkout +stock +reserve +18\d\.\d+ +CALL " + re.escape(request_text))
    assert any(map(row.search, lines))


def test_the_profiles_colours_and_buttons_find_frames():
    incident = SAMPLES / "incident.trace"
    colours = dissect(incident, "frame.coloring_rule.name", options=["-C", "Erlang", "-2", "--color"]).values()
    assert {"Abnormal exit", "Exception or logged error", "Slow or late", "Failed or unanswered request", "Noise"} <= {
        frame.one("frame.coloring_rule.name") for frame in colours
    }
    buttons = csv.reader((ROOT / "plugin/profile/dfilter_buttons").open())
    assert all(matching(incident, row[2].replace("\\x22", '"'), "-2") for row in buttons)

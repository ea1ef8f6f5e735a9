"""A frame in words: Info with its remarks in brackets, the subject, and the text of a problem."""
import re

from events import A, B, C, FAR, call, receive, reply, send
from shark import INFO, WITH_PARTIES
from stories import Stories, at, monotonic, stamped
from terms import drop, ref, string

OPTIONS = [*WITH_PARTIES, "-oerlterm.syntax:erlang"]
story = Stories(INFO, "subject", "from.label", "to.label", "_ws.expert.message", options=OPTIONS)

NAMES = [(A, "register", "a"), (B, "register", "b")]
ASK, ANSWER, GET_ANSWER = send(A, call(A, 1), B), send(B, reply(1), ref(1)), receive(A, reply(1))
GIVE_UP = receive(A, "timeout")
F = "m", "f", 0
LINE = [("file", b"m.erl"), ("line", 1)]


def parts_of(line):
    """The warnings, what happened, and the links."""
    return re.fullmatch(r"(?:\[(.*?)] )?(.*?)(?: \[(.*)])?", line.split("  ", 1)[-1]).groups()


def remarks(shown):
    """The links and then the warnings."""
    parts = {number: parts_of(line) for number, line in shown.info.items()}
    return {number: "; ".join(filter(None, (links, warnings)))
            for number, (warnings, _, links) in parts.items() if links or warnings}


def summaries(shown):
    return [parts_of(line)[1] for line in shown.info.values()]


@story
def test_a_party_is_shown_as_the_shell_of_the_frames_node_would_name_it():
    shown = yield [send(A, 1, B), send(A, 2, FAR), send(A, 3, "n"), (FAR, "register", "far"), send(A, 4, FAR)]
    assert shown.to_label == {1: "<0.2.0>", 2: "<b@h.1.0>", 3: "n", 5: "{far,b@h}"}
    assert (shown.from_label[4], shown.info[5]) == ("far", "<0.1.0> → {far,b@h}  SEND 4")


@story
def test_an_unknown_alias_is_shown_as_its_reference():
    shown = yield [send(A, 1, ref(1))]
    assert shown.to_label == {1: "#Ref<0.3.2.1>"}


@story
def test_a_message_remarks_on_its_other_end():
    shown = yield [*NAMES, send(A, "x", B), receive(B, "x"), receive(B, "y"), GIVE_UP]
    assert list(shown.info.values())[2:] == [
        "a → b  SEND x [received #4]",
        "a → b  RECV x [sent #3, 1 µs]",
        "→ b  RECV y",
        "→ a  RECV timeout [after expired]",
    ]


@story
def test_a_request_remarks_on_its_reply_in_place_of_its_other_end():
    shown = yield [ASK, receive(B, call(A, 1)), ANSWER, GET_ANSWER]
    assert summaries(shown) == ["CALL ping", "RECV CALL ping", "REPLY pong", "RECV REPLY pong"]
    assert remarks(shown) == {1: "reply #3, 2 µs", 2: "reply #3, 2 µs", 3: "call #1, 2 µs", 4: "call #1, 2 µs"}


@story
def test_a_bad_outcome_is_remarked_on():
    by_reference = [send(A, call(A, 0, ref(1)), B), GIVE_UP, send(B, (ref(1), 1), A), receive(A, (ref(1), 1))]
    dropped, received, died, silent = yield (
        [ASK, GIVE_UP, ANSWER],
        by_reference,
        [ASK, receive(B, "x"), send(B, "y", C), (B, "exit", "boom"), receive(A, ("DOWN", ref(1), "process", B, "x"))],
        [ASK, send(B, "y", C), GIVE_UP],
    )
    assert (remarks(dropped)[1], remarks(dropped)[3]) == ("reply #3, 2 µs; late", "call #1, 2 µs; late, never received")
    assert remarks(received)[3] == remarks(dropped.in_one_pass)[3] == "call #1, 2 µs; late"
    assert remarks(died) == {1: "server died", 4: "during call #1; guess", 5: "ends call #1"}
    assert remarks(silent)[1] == "no reply"


@story
def test_calls_and_slices_remark_on_their_times():
    shown = yield [(A, "call", F), (A, "gc_start", []), (A, "gc_end", []), (A, "return_from", F, 1)]
    assert remarks(shown) == {1: "returns #4, 3 µs", 3: "since #2, 1 µs", 4: "call #1, 3 µs"}


@story
def test_a_duration_has_three_digits_in_the_unit_that_suits_it():
    texts = {
        999: "999 ns",
        1000: "1 µs",
        1059: "1.05 µs",
        9999: "9.99 µs",
        10_590: "10.5 µs",
        99_999: "99.9 µs",
        100_900: "100 µs",
        10**6: "1 ms",
        25 * 10**8: "2.50 s",
        1234 * 10**9: "1234 s",
    }
    cases = yield tuple([stamped(monotonic(0), (A, "in", 0)), stamped(monotonic(ns), (A, "out", 0))] for ns in texts)
    assert [remarks(shown)[2] for shown in cases] == [f"since #1, {text}" for text in texts.values()]


@story
def test_exits_remark_on_their_chain():
    shown = yield [(A, "link", B), (A, "link", C), *((process, "exit", "boom") for process in (A, B, C))]
    assert remarks(shown) == {3: "2 linked died", 4: "linked to exit #3", 5: "linked to exit #3"}


@story
def test_a_guess_is_remarked_on_unless_it_is_about_the_enclosing_call():
    guessed, enclosed = yield (
        [send(A, "x", "n"), receive(B, "x")],
        [(A, "call", F), (A, "call", ("m", "g", 0)), (A, "return_from", ("m", "g", 0), 1)],
    )
    assert remarks(guessed) == {1: "received #2; guess", 2: "sent #1, 1 µs; guess"}
    assert remarks(enclosed) == {2: "returns #3, 1 µs", 3: "call #2, 1 µs"}


@story
def test_a_summary_is_cut_after_160_bytes_so_that_its_remarks_stay_in_sight():
    fits = "x" * (160 - len("SEND "))
    shown = yield [(A, "send_to_non_existing_process", message, B) for message in (fits, fits + "x")]
    assert summaries(shown) == [f"SEND {fits}", f"SEND {fits}…"]
    assert remarks(shown) == {1: "to a dead process", 2: "to a dead process"}


@story
def test_otps_wrapping_becomes_a_verb_and_the_tag_inside_is_the_subject():
    lines = [
        (("$gen_cast", ("add", 1)), "CAST {add,1}", "add"),
        (("system", (A, ref(1)), "resume"), "SYSTEM resume", "resume"),
        (("io_request", A, ref(2), "getopts"), "IO getopts", "getopts"),
        (("io_reply", ref(2), "ok"), "IO REPLY ok", "getopts"),
        ((A, ref(3), A, [A], ("job", "f", [])), "TASK {job,f,[]}", "job:f/0"),
        (("DOWN", ref(4), "process", C, "boom"), "DOWN <0.3.0> boom", "DOWN"),
        (("EXIT", C, "boom"), "EXIT SIGNAL <0.3.0> boom", "EXIT"),
        (("EXIT", "nobody", "boom"), "SEND {'EXIT',nobody,boom}", "EXIT"),
        (7, "SEND 7", None),
    ]
    shown = yield [send(A, message, B) for message, _, _ in lines]
    assert summaries(shown) == [summary for _, summary, _ in lines]
    assert [shown.subject.get(number) for number in shown.info] == [subject for _, _, subject in lines]


@story
def test_a_pair_with_a_reference_is_a_reply_only_if_it_has_a_request_or_an_alias():
    shown = yield [send(B, message, A) for message in ((ref(1), "x"), ((ref(2), 0), "x"), reply(3))]
    assert [summary.split()[0] for summary in summaries(shown)] == ["SEND", "SEND", "REPLY"]


@story
def test_a_crash_is_placed_in_the_first_of_twenty_frames_that_has_a_source_line():
    builtin, placed = ("erlang", "hd", [1], []), ("m", "f", 0, LINE)
    stacks = [[builtin] * 19 + [placed], [builtin] * 20 + [placed], [builtin, ("m", "f", 0, [("a", 1), *LINE])], []]
    shown = yield [(A, "exit", ("boom", stack)) for stack in stacks]
    assert summaries(shown) == [
        "EXIT boom in m:f/0 (m.erl:1)",
        "EXIT boom in erlang:hd/1",
        "EXIT boom in m:f/0 (m.erl:1)",
        "EXIT {boom,[]}",
    ]


@story
def test_each_kind_of_event_says_what_matters_about_it():
    lines = [
        ((A, "call", ("m", "f", ["a", "b"])), "ENTER m:f(a,b)"),
        ((A, "exception_from", ("m", "f", 2), ("throw", "x")), "RAISE m:f/2 throw:x"),
        ((A, "return_from", F, "ok"), "RETURN m:f/0 → ok"),
        ((A, "in", 0), "IN"),
        ((A, "out", F), "OUT m:f/0"),
        ((A, "gc_minor_start", [("old_heap_size", 2), ("stack_size", 3), ("heap_size", 0)]), "GC MINOR old=2 heap=0"),
    ]
    shown = yield [event for event, _ in lines]
    assert summaries(shown) == [summary for _, summary in lines]
    assert shown.subject[1] == "f"


@story
def test_a_problem_names_the_process_or_the_server_that_it_is_about():
    crash, slow = yield [*NAMES, (A, "exit", "boom"), (C, "exit", "boom")], [*NAMES, at(0, ASK), at(171_000, ANSWER)]
    assert crash._ws_expert_message == {3: "Abnormal exit: a EXIT boom", 4: "Abnormal exit: <0.3.0> EXIT boom"}
    assert {frame: text.split(" #")[0] for frame, text in slow._ws_expert_message.items()} == {
        4: "Slow reply, after 171 ms: b ping"
    }


def test_a_drop_says_how_many_events_were_lost(analyse):
    assert analyse([(A, "in", 0), drop(1), drop(2)], INFO)[1:] == ["DROP 1 event lost", "DROP 2 events lost"]


@story
def test_a_crash_in_a_mix_dependency_shows_the_code_that_called_it():
    def stack(*modules):
        return [(f"Elixir.{name}", "f", 0, [("file", string("lib/x.ex")), ("line", 1)]) for name in modules]

    shown = yield [(A, "exit", ("boom", stack(*modules))) for modules in (
        ["Ecto.Repo", "Shop.Cart", "ShopWeb.Page", "Phoenix.Router"], ["Money", "Money.Parser", "Enum", "Shop.Cart"]
    )]
    assert summaries(shown) == [
        "EXIT boom in 'Elixir.Shop.Cart':f/0 (lib/x.ex:1)",
        "EXIT boom in 'Elixir.Money':f/0 (lib/x.ex:1), from 'Elixir.Shop.Cart':f/0 (lib/x.ex:1)",
    ]

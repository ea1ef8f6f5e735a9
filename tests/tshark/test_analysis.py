"""Messages, processes and exits, on recordings and on files built to hold one trap each."""
import pytest

from events import A, B, C, FAR, call, receive, send
from shark import content, dissect, matching, trace
from terms import drop, event, pid, record, ref


def test_an_expired_after_has_no_sender():
    frames = dissect(trace("timeout"), "timeout", "from", "sent_in", options=["-2"])
    assert frames[2]["timeout"] and not frames[2]["from"]
    assert not frames[4]["timeout"] and frames[4]["sent_in"] == ["3"]


def test_every_way_to_address_a_message(analyse):
    sent_in, to_pid, guess = analyse(
        [
            (B, "register", "b"),
            send(A, 1, B),
            send(A, 2, "b"),
            send(A, 3, ("b", "a@h")),
            send(A, 4, ref(9)),
            send(A, 5, "other"),
            *(receive(B, number) for number in (1, 2, 3, 4, 5)),
        ],
        "sent_in",
        "to.pid",
        "guess",
    )
    assert sent_in[6:] == [2, 3, 4, 5, None]
    assert to_pid[1:6] == ["<a@h.2.0>"] * 4 + [None]
    assert [bool(text) for text in guess[6:]] == [False, False, False, True, False]


def test_equal_messages_pair_in_order_and_by_receiver(analyse):
    sent_in, guess = analyse(
        [
            send(A, "x", B),
            send(A, "x", C),
            send(A, "x", B),
            receive(C, "x"),
            receive(B, "x"),
            receive(B, "x"),
            send(A, "x", B),
            send(C, "x", B),
            receive(B, "x"),
            receive(B, "x"),
        ],
        "sent_in",
        "guess",
    )
    assert sent_in == [None, None, None, 2, 1, 3, None, None, 7, 8]
    assert [bool(text) for text in guess] == [False] * 6 + [True] * 4


def test_a_receive_before_its_send(analyse):
    assert analyse([receive(FAR, {"x": 1, "y": 2}), send(A, {"y": 2, "x": 1}, FAR)], "sent_in") == [2, None]
    assert analyse([receive(B, "x"), send(A, "x", B)], "sent_in") == [None, None]
    assert analyse([event(*receive(B, "x"), at=9), event(*send(A, "x", B), at=8)], "sent_in") == [2, None]
    assert analyse([receive(B, "x"), send(A, "x", B), receive(B, "x")], "sent_in", timed=False) == [None, None, 2]


@pytest.mark.parametrize("gap", [drop(5), b"garbage"])
def test_nothing_is_certain_across_a_gap(analyse, gap):
    sent_in, guess, call_in, outcome = analyse(
        [
            send(A, "x", B),
            send(A, "y", B),
            (A, "call", ("m", "f", 0)),
            send(A, call(A, 1), B),
            send(B, "z", C),
            gap,
            send(A, "x", B),
            receive(B, "x"),
            receive(B, "y"),
            (A, "return_from", ("m", "f", 0), 1),
            receive(A, "timeout"),
        ],
        "sent_in",
        "guess",
        "call_in",
        "outcome",
    )
    assert sent_in[7:9] == [7, 2] and all("lost" in text for text in guess[7:9])
    assert call_in[9] is None and outcome[3] == "unknown"


def test_names_hold_for_their_moment(analyse):
    assert analyse(
        [
            receive(A, 1),
            (A, "unregister", "old"),
            receive(A, 2),
            (A, "register", "new"),
            (A, "exit", "x"),
            (A, "unregister", "new"),
            (B, "register", "new"),
            send(C, 3, "new"),
        ],
        "name",
        "to.pid",
    ) == [["old", "old", None, "new", "new", "new", "new", None], [None] * 7 + ["<a@h.2.0>"]]


def test_initial_calls(analyse):
    def gen(*arguments):
        return "proc_lib", "init_p", [A, [], "gen", "init_it", list(arguments)]

    starts = [
        ("m", "f", [1000]),
        gen("gen_server", A, A, ("local", "n"), "callback", [], []),
        gen("gen_statem", A, A, "machine", [], []),
        gen("gen_server", A, A, "supervisor", ("self", "my_sup", []), []),
        ("erts_internal", "spawn_init", [("m", "g", [])]),
        ("Elixir.Task.Supervised", "noreply", [A, [A], ("m", "h", [])]),
    ]
    assert analyse(
        [(pid(10 + number), "spawned", A, start) for number, start in enumerate(starts)], "initial_call", "name"
    ) == [["m:f/1", "callback:init/1", "machine:init/1", "my_sup:init/1", "m:g/0", "m:h/0"], [None, "n", *[None] * 4]]


def test_identity_survives_distribution_but_not_a_restart(analyse):
    plain, named, again = pid(1, "nonode@nohost", 0), pid(1), pid(1, creation=2)
    assert (
        analyse([(plain, "register", "n"), receive(named, 1), receive(plain, 2), receive(again, 3)], "name")
        == ["n"] * 4
    )
    assert analyse([(named, "register", "n"), send(B, "x", named), receive(again, "x")], "name", "sent_in") == [
        ["n", None, None],
        [None] * 3,
    ]


@pytest.mark.parametrize("release", [22, 29])
def test_a_real_node_that_renames_itself_has_one_stream(release):
    frames = dissect(trace(f"otp{release}-rename"), "node", "stream", options=["-2"]).values()
    assert len({frame.one("node") for frame in frames}) > 1 and {frame.one("stream") for frame in frames} == {"0"}


def test_sequential_traces_pair_across_files(write):
    frames = dissect(
        write(content(trace("otp29-seq-beta")), content(trace("otp29-seq-alpha"))),
        "sent_in",
        "seq.kind",
        "seq.serial",
        "message",
        options=["-2"],
    )
    receives = [frame for frame in frames.values() if frame["seq.kind"] == ["receive"]]
    assert len(receives) > 8
    for frame in receives:
        assert [frames[frame.number("sent_in")][name] for name in ("seq.kind", "seq.serial")] == [
            ["send"],
            frame["seq.serial"],
        ]


def test_exits_chain_only_along_live_links_and_equal_reasons(analyse):
    d = pid(4)
    assert analyse(
        [
            (A, "link", B),
            (A, "link", C),
            (A, "link", d),
            (C, "unlink", A),
            (A, "exit", "boom"),
            (B, "exit", "boom"),
            (C, "exit", "boom"),
            (d, "exit", "other"),
        ],
        "exit_root",
    )[4:] == [5, 5, 7, 8]


def test_other_events_settle_scheduler_or_match_result(analyse):
    assert analyse(
        [(A, "call", ("m", "f", 0), 1), (A, "exit", "x", 1), (B, "call", ("m", "f", 0), 1), (B, "exit", "x")],
        "scheduler",
        "match_result",
    ) == [[1, 1, None, None], [None, None, 1, None]]


def test_a_read_filter_leaves_no_link_to_a_frame_that_it_dropped(analyse):
    assert analyse(
        [send(A, "x", B), send(A, "y", B), receive(B, "x"), receive(B, "y")],
        "sent_in",
        options=["-R", '!(erltrace.tag == "send" && erltrace.message == "x")'],
    ) == [None, None, 1]


def test_other_expert_items(write):
    path = write(
        drop(1),
        record(("drop", 2)),
        event(A, "send_to_non_existing_process", 1, B),
        event(A, "exit", ("shutdown", "x")),
    )
    assert matching(path, "erltrace.lost") == [1, 2] and matching(
        path, "erltrace.dead_recipient || erltrace.abnormal_exit"
    ) == [3]


def test_a_send_from_before_its_receiver_was_traced(analyse):
    events = [send(A, "timeout", B), send(A, "go", B), receive(B, "go"), receive(B, "timeout")]
    assert analyse(events, "sent_in") == [None, None, 2, None]
    events = [send(A, "x", B), send(A, "x", B), receive(B, "x")]
    assert "before the receiver was traced" in analyse(events, "guess")[2]
    assert analyse([*events, receive(B, "x")], "guess") == [None] * 4
    assert analyse([receive(B, "y"), *events], "guess") == [None] * 4


def test_the_order_of_exits_on_two_nodes_is_a_guess(analyse):
    assert all(
        "two nodes" in text for text in analyse([(A, "link", FAR), (A, "exit", "x"), (FAR, "exit", "x")], "guess")[1:]
    )


def test_a_second_start_takes_over_the_name_of_an_untraced_process(analyse):
    start = "proc_lib", "init_p", [A, [], "gen", "init_it", ["gen_server", A, A, ("local", "n"), "m", [], []]]
    events = [(A, "spawn", B, start), send(A, 1, "n"), (A, "spawn", C, start), send(A, 2, "n")]
    assert analyse(events, "to.pid")[1::2] == ["<a@h.2.0>", "<a@h.3.0>"]


def test_analysis_can_be_turned_off():
    assert (
        matching(
            trace("incident"), "erltrace.sent_in || erltrace.name || erltrace.outcome", "-o", "erltrace.analysis:false"
        )
        == []
    )

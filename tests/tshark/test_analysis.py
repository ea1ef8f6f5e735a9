"""Each tracker's traps, on recordings and on files built to hold one trap each."""
import pytest

from shark import content, dissect, matching, trace
from terms import cons, drop, event, pid, record, ref, split

A, B, C, FAR = pid(1), pid(2), pid(3), pid(1, "b@h")


@pytest.fixture
def analyse(write):
    """For events given as tuples, each 1 µs after the last unless `timed` is off: one list for each field."""

    def lists(events, *fields, timed=True, options=()):
        path = write(
            *(
                item if isinstance(item, bytes) else event(*item, at=at if timed else None)
                for at, item in enumerate(events)
            )
        )
        frames = dissect(path, *fields, options=["-2", *options]).values()
        columns = [
            [
                int(value) if value and value.isdigit() else value
                for frame in frames
                for value in [(frame[name] or [None])[0]]
            ]
            for name in fields
        ]
        return columns if len(fields) > 1 else columns[0]

    return lists


def send(who, message, to):
    return who, "send", message, to


def receive(who, message):
    return who, "receive", message


def call(caller, number, tag=None):
    return "$gen_call", (caller, tag or cons("alias", ref(number))), "ping"


def reply(number, tag=None):
    return tag or cons("alias", ref(number)), "pong"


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


@pytest.mark.parametrize("release", [18, 23, 24, 29])
@pytest.mark.parametrize("side", ["both", "client", "server"])
def test_requests_on_each_release(write, release, side):
    """The sections of the recording: four calls that are answered, a timeout, and at the end a crash."""
    path = trace(f"otp{release}-gen_server")
    frames = dissect(path, "pid", "name")
    server = next(frame["pid"] for frame in frames.values() if frame["name"] == ["counter"])
    kept = [
        data
        for data, frame in zip(split(content(path)), frames.values())
        if side == "both" or (frame["pid"] == server) == (side == "server")
    ]
    requests = dissect(write(*kept), "outcome", "message", options=["-2", "-Y", "erltrace.outcome"]).values()
    outcomes = {frame.one("message").rsplit("},", 1)[1][:-1]: frame.one("outcome") for frame in requests}
    assert [outcomes[request] for request in ("{add,1}", "{add,3}", "{add,5}", "get_state", "{divide,0}")] == [
        "answered"
    ] * 4 + ["server_died"]
    assert (
        outcomes["{slow,60}"]
        == {"both": "late", "server": "answered", "client": "late" if release < 24 else "unknown"}[side]
    )


def test_statem_event_io_and_task_requests_are_answered(write):
    path = write(content(trace("otp29-protocols")), content(trace("elixir-genserver-task")))
    requests = dissect(
        path, "outcome", "message", options=["-2", "-Y", 'erltrace.outcome && erltrace.tag == "send"']
    ).values()
    for word in ("with_timeout", "sync_notify", "question", "io_request", "block_call", "'Elixir.Enum'|erlang,apply"):
        assert {
            frame.one("outcome") for frame in requests if any(part in frame.one("message") for part in word.split("|"))
        } >= {"answered"}


def test_every_shape_of_tag(analyse):
    tags = [
        ref(1),
        cons("alias", ref(2)),
        cons(cons("alias", ref(3)), ref(4)),
        (ref(5), "x@h"),
        (ref(5), "y@h"),
        ("$gen_request_id", ref(6)),
    ]
    events = [send(A, call(A, 0, tag), B) for tag in tags] + [receive(A, reply(0, tag)) for tag in reversed(tags)]
    assert analyse(events, "request_in")[6:] == [6, 5, 4, 3, 2, 1]


def test_a_tag_written_by_hand_is_good_for_one_reply_to_its_caller(analyse):
    asking, answer = send(A, call(A, 0, "tag"), B), receive(A, ("tag", 1))
    assert analyse([asking, receive(C, ("tag", 1)), answer, answer, asking, answer], "request_in") == [
        None,
        None,
        1,
        None,
        None,
        5,
    ]


def test_outcomes_without_a_reply(analyse):
    outcome = analyse(
        [
            send(B, "x", C),
            send(A, call(A, 1), B),
            receive(A, "timeout"),
            send(A, call(A, 2), C),
            receive(A, "timeout"),
            (A, "send_to_non_existing_process", call(A, 3), pid(9)),
            send(A, call(A, 4), B),
        ],
        "outcome",
    )
    assert [text for text in outcome if text] == ["no_reply", "unknown", "server_died", "pending"]


def test_a_reply_that_comes_through_its_alias_is_not_late(analyse):
    assert analyse([send(A, call(A, 1), B), receive(A, "timeout"), receive(A, reply(1))], "outcome")[0] == "answered"


def test_reply_time_keeps_to_one_clock(analyse):
    events = [
        event(*send(A, call(A, 1), FAR), at=0),
        event(*receive(FAR, call(A, 1)), at=5000),
        event(*send(FAR, reply(1), ref(1)), at=5001),
        event(*receive(A, reply(1)), at=7),
    ]
    assert analyse(events, "reply_time")[0] == "0.000007000"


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
    ]
    assert analyse(
        [(pid(10 + number), "spawned", A, start) for number, start in enumerate(starts)], "initial_call", "name"
    ) == [["m:f/1", "callback:init/1", "machine:init/1", "my_sup:init/1", "m:g/0"], [None, "n", None, None, None]]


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


def test_calls_through_recursion_and_frames_that_never_return(analyse):
    f, g = ("m", "f", 0), ("m", "g", 0)
    call_in, depth, duration, own = analyse(
        [
            (A, "call", f),
            (A, "call", f),
            (B, "call", f),
            (A, "call", g),
            (A, "return_from", f, 1),
            (A, "return_from", g, 1),
            (A, "return_from", f, 1),
        ],
        "call_in",
        "depth",
        "duration",
        "own_time",
    )
    assert call_in == [None] * 4 + [2, None, 1] and depth == [1, 2, 1, 3, 2, 1, 1]
    assert (duration[0], own[0], duration[1], own[1], duration[3]) == (
        "0.000006000",
        "0.000003000",
        "0.000003000",
        "0.000003000",
        None,
    )


def test_return_to_ends_a_chain_of_tail_calls():
    frames = dissect(trace("tail"), "return_in", "stack", options=["-2"])
    assert [frame.number("return_in") for frame in frames.values()] == [5, 4, 4, None, None, 9, 9, 9, None]
    assert frames[3]["stack"] == ["edge:c/1", "edge:b/1", "edge:a/1"]


def test_calls_without_any_return_are_not_called_nested(analyse):
    assert analyse([(A, "call", ("m", "f", 0))] * 2, "parent_in") == [None, None]


def test_collections_and_turns_are_timed(analyse):
    assert analyse(
        [
            (A, "out", 0),
            (A, "in", 0),
            (A, "gc_minor_start", []),
            (A, "gc_minor_end", []),
            (A, "out", 0),
            (A, "gc_major_start", []),
        ],
        "duration",
    ) == [None, "0.000003000", "0.000001000", "0.000001000", "0.000003000", None]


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


def test_analysis_can_be_turned_off():
    assert (
        matching(
            trace("incident"), "erltrace.sent_in || erltrace.name || erltrace.outcome", "-o", "erltrace.analysis:false"
        )
        == []
    )

"""erltrace explain, check and --frame, on traces that are built to have one answer."""
import json
import re
import struct
import subprocess

import pytest

from events import A, B, C, call, described, receive, receive_from, reply, sampled, send, took
from shark import SAMPLES, dissect, erltrace, matching, run, tshark
from stories import at
from terms import drop, marked, pid, record, split, udp_capture, wall

INCIDENT = SAMPLES / "incident.trace"
D = pid(4)
CRASH = "badarith", [("m", "f", 1, [("line", 3)])]


def explain(*arguments, **options):
    return erltrace("explain", *arguments, **options).stdout.decode()


def explained(*arguments):
    return json.loads(explain("--json", *arguments))


def details(item):
    return [(detail["kind"], detail.get("frame")) for detail in item["details"]]


def timed(*events):
    """Each is the milliseconds at which it happens, and an event."""
    return [at(round(ms * 1000), event) for ms, event in events]


def slow_order():
    """B works on a cast for 300 ms. Then it serves A's call, for which it runs 50 ms and waits 120 ms for C."""
    return [
        described(B, name="cart"),
        described(C, name="db"),
        *timed(
            (0, send(D, ("$gen_cast", "reindex"), B)),  # frame 3
            (0, receive(B, ("$gen_cast", "reindex"))),
            (0, took(B, ("$gen_cast", "reindex"))),
            (10, send(A, call(A, 1), B)),  # 6
            (10, receive(B, call(A, 1))),
            (310, send(B, "reindexed", D)),
            (310, took(B, call(A, 1))),
            (310, (B, "call", ("m", "order", []))),
            (360, send(B, call(B, 2), C)),  # 11
            (360, receive(C, call(B, 2))),
            (360, took(C, call(B, 2))),
            (360, (C, "call", ("m", "write", []))),
            (480, (C, "return_from", ("m", "write", 0), "ok")),
            (480, send(C, reply(2), B)),  # 16
            (480, receive(B, reply(2))),
            (480, (B, "return_from", ("m", "order", 0), "ok")),
            (480, send(B, reply(1), A)),  # 19
            (480, receive(A, reply(1))),
        ),
    ]


def test_the_sample_is_explained_as_its_program_was_written():
    (problem,) = explained(INCIDENT)["problems"]
    lines = {detail["kind"]: detail.get("line") for detail in problem["details"]}
    assert lines["cause"].endswith('CALL {quote,{order,3,<<"tea">>,0}}')
    assert lines["crash"].startswith("prices  EXIT badarith in incident:unit_price/2 (incident.escript:")
    assert lines["linked_exit"].startswith("checkout  EXIT")
    exits = matching(INCIDENT, 'erltrace.reason contains "badarith" && erltrace.tag == "exit"')
    unanswered = matching(INCIDENT, 'erltrace.tag == "send" && erltrace.server_exit_in', "-2")
    assert matching(INCIDENT, problem["filter"], "-2") == unanswered + exits


def test_a_slow_request_is_told_with_what_held_it_up(write):
    (slowest,) = explained(write(*slow_order()))["slowest"]
    assert (slowest["frame"], slowest["reply_time"], slowest["text"]) == (6, 0.47, "470 ms: cart ping")
    assert details(slowest) == [
        ("request", 6),
        ("time", None),
        ("queued_behind", 3),
        ("waited_for", 11),
        ("time", None),
        ("reply", 19),
    ]
    assert [slowest["details"][1][part] for part in ("queued", "running", "waiting", "other")] == [0.3, 0.05, 0.12, 0]
    assert not any(detail["guess"] for detail in slowest["details"])


def test_the_expert_item_of_a_slow_reply_names_the_request_and_the_largest_part(write):
    assert "after 470 ms: cart ping #6, 300 ms of it queued behind #3\n" in tshark(
        write(*slow_order()), "-2qz", "expert"
    )


def test_a_frame_is_told_with_its_causes_and_consequences_and_their_times(write):
    _, causes, consequences = explained("--frame", 11, write(*slow_order()))["explanation"]
    assert [(step["frame"], step.get("delay")) for step in causes["details"]] == [(6, None), (11, 0.35)]
    assert [(step["frame"], step["delay"]) for step in consequences["details"]] == [(16, 0.12)]


def test_tshark_and_the_command_say_the_same():
    assert tshark(INCIDENT, "-2qz", "erltrace_explain") == explain(INCIDENT)
    assert tshark(INCIDENT, "-2qz", "erltrace_explain,36") == explain("--frame", "#36", INCIDENT)
    assert "in tshark -2" in tshark(INCIDENT, "-qz", "erltrace_explain")


def test_a_healthy_trace_says_so_and_what_it_could_not_have_shown(write):
    assert "No problems" in explain(write(send_at(0), send_at(1)))
    path = write(send_at(0), drop(3), send_at(1))
    assert {"loss", "no_exits", "no_receives", "no_takes"} <= {limit["kind"] for limit in explained(path)["limits"]}
    recording = record(("recording", "a@h", [("events", ["send", "receive", "procs", "took"])], (1700, 0, 0)))
    assert not {"no_exits", "no_takes"} & {limit["kind"] for limit in explained(write(recording, send_at(0)))["limits"]}


def send_at(micros):
    return at(micros, send(A, "hi", B))


def test_the_fullest_mailbox_is_told_with_its_senders(write):
    arrivals = [at(0, receive_from(B, "put", sender)) for sender in [A] * 3 + [C] * 12]
    (mailbox,) = explained(write(described(C, name="pump"), *arrivals, sampled(B, 15)))["mailboxes"]
    assert (mailbox["length"], [detail["text"] for detail in mailbox["details"]]) == (
        15,
        ["12 from pump", "3 from <0.1.0>"],
    )


def test_a_sample_counts_the_arrivals_that_it_has_overtaken_in_the_file(write):
    before = [at(0, receive_from(B, "taken since", A))] * 12
    counted = [at(10, receive_from(B, "put", C))] * 12
    path = write(*before, *counted[:4], record(("mailbox", B, 12, wall(20))), *counted[4:], at(30, receive(B, "new")))
    assert [detail["text"] for detail in explained(path)["mailboxes"][0]["details"]] == ["12 from <0.3.0>"]


def test_a_deep_story_says_where_it_stops_and_all_goes_on(write):
    parties = [pid(number) for number in range(1, 9)]
    hops = list(enumerate(zip(parties, parties[1:])))
    down = [event for n, (caller, server) in hops
            for event in (send(caller, call(caller, n), server), receive(server, call(caller, n)),
                          took(server, call(caller, n)))]
    up = [event for n, (caller, server) in hops[::-1]
          for event in (send(server, reply(n), caller), receive(caller, reply(n)))]
    path = write(*(at(0, event) for event in down), *(at(9000, event) for event in up))
    assert "erltrace explain --frame 16 goes on from here" in explain(path)
    waits = [frame for kind, frame in details(explained("--all", path)["slowest"][0]) if kind == "waited_for"]
    assert waits == [4, 7, 10, 13, 16, 19]


def test_only_crashes_that_are_alike_are_told_of_together(write):
    timeouts = [("timeout", ("gen_server", "call", [name, "get"])) for name in ("db", "mailer", "db")]
    reasons = [*timeouts, ("error", "enospc"), ("error", "econnrefused")]
    path = write(*(at(number, (pid(number), "exit", reason)) for number, reason in enumerate(reasons, 1)))
    assert {item["frame"]: item["repeats"] for item in explained(path)["problems"]} == {1: 2, 2: 1, 4: 1, 5: 1}


def test_a_guessed_outcome_is_marked_wherever_it_is_told(write):
    path = write(*timed((0, send(A, call(A, 1), B)), (0, receive(B, call(A, 1))), (1, send(B, "busy", C)),
                        (2, send(A, "other work", C)), (5, receive(A, "timeout"))))
    assert explained(path)["problems"][0]["guess"]
    assert "(guess)" in erltrace("check", path, status=1).stdout.decode()
    assert "(guess)" in tshark(path, "-2qz", "expert")


def test_a_timeout_of_several_tasks_does_not_list_them(write):
    tasks = [{"__struct__": "Elixir.Task", "pid": B}] * 2
    reason = "timeout", ("Elixir.Task", "await_many", [tasks, 100])
    assert "EXIT call to a task failed: :timeout" in explain(write(at(0, (A, "exit", reason))))


def test_frames_are_numbered_as_in_wireshark_with_damage_and_network_packets(write, tmp_path):
    trace = write(send_at(0), b"garbage", send_at(1), at(2 * 10**6, (B, "exit", CRASH)))
    network = write(udp_capture(b"one", b"two"), name="network.pcap")
    run("mergecap", "-w", tmp_path / "both.pcapng", trace, network)
    for path, number in (trace, 4), (tmp_path / "both.pcapng", 6):
        assert [explained(path)["problems"][0]["frame"]] == matching(path, "erltrace.abnormal_exit") == [number]


def test_several_inputs_are_numbered_as_their_merge(write, tmp_path):
    far = pid(1, "b@h")
    inputs = write(send_at(0), at(5, (B, "exit", CRASH)), name="a.trace"), write(at(2, send(far, 1, A)), name="b.trace")
    erltrace("merge", *inputs, "-o", tmp_path / "merged")
    assert [explained(*inputs)["problems"][0]["frame"]] == matching(tmp_path / "merged", "erltrace.abnormal_exit")


def test_a_flood_of_problems_stays_within_two_screens(write):
    exits = [at(number, (pid(number), "exit", (f"reason{number % 500}", CRASH[1]))) for number in range(1, 3000)]
    path = write(*exits)
    assert len(explain(path).splitlines()) < 100
    assert len(explained("--all", path)["problems"]) == 2999


def relay(hops):
    """A message that each process passes on to the next."""
    return [
        at(2 * hop + half, event)
        for hop in range(1, hops + 1)
        for half, event in enumerate([send(pid(hop), hop, pid(hop + 1)), receive(pid(hop + 1), hop)])
    ]


def test_frame_follows_a_chain_of_any_length(write):
    path = write(*relay(500))
    assert erltrace("grep", "-c", "--frame", 201, path).stdout == b"800\n"
    assert erltrace("grep", "--frame", 201, path).stdout == b"".join(marked(split(path.read_bytes())[200:]))
    assert len(explain("--frame", 501, path).splitlines()) < 120
    _, causes, consequences = explained("--all", "--frame", 501, path)["explanation"]
    assert (len(causes["details"]), len(consequences["details"])) == (251, 249)


@pytest.mark.parametrize(
    "frame, words", [("0", "from 1 to 2"), ("3", "from 1 to 2"), ("x", "from 1 to 2"), ("2", "no event")]
)
def test_a_frame_that_is_no_event_is_refused(write, frame, words):
    assert words in erltrace("explain", "--frame", frame, write(send_at(0), drop(1)), status=2).stderr.decode()


def test_a_caller_that_died_of_an_unseen_crash_is_not_counted_with_the_crashes_themselves(write):
    failed_call = CRASH, ("gen_server", "call", [pid(9), "ping"])
    path = write(*timed((0, (A, "exit", CRASH)), (1, (B, "exit", CRASH)), (2, (C, "exit", failed_call))))
    assert [(item["frame"], item["repeats"]) for item in explained(path)["problems"]] == [(1, 2), (3, 1)]


def test_a_crash_in_a_fun_is_placed_as_elixir_would(write):
    stack = [("Elixir.Shop.Cart", "-total/1-fun-0-", 2, [("line", 3)])]
    place = subprocess.check_output(["elixir", "-e", 'IO.puts Exception.format_mfa(Shop.Cart, :"-total/1-fun-0-", 2)'])
    path = write(at(0, (A, "exit", ("badarith", stack))))
    assert f":badarith in {place.decode()}" in explain("--syntax=elixir", path)


def test_text_from_a_trace_stays_text(write):
    path = write(described(B, label='\x1b[2J%s"'), at(0, (B, "exit", (b"\x1b]0;", CRASH[1]))))
    assert "\x1b" not in explain(path) + erltrace("check", path, status=1).stdout.decode()
    assert '%s"' in explained(path)["problems"][0]["text"]


def test_the_stacks_of_one_request_count_no_wait_twice(write):
    folded = erltrace("export", "--format=folded", "--frame", 6, write(*slow_order())).stdout.decode()
    assert folded.splitlines() == ["m:order/0 50000", "m:order/0;m:write/0 120000"]


def test_a_snapshot_during_a_wait_does_not_shorten_it(write):
    events = slow_order()
    looks = [record(("process", B, [], wall(400_000))), record(("mailbox", B, 0, wall(420_000)))]
    path = write(*events[:14], *looks, *events[14:])
    folded = erltrace("export", "--format=folded", "--frame", 6, path).stdout.decode()
    assert folded.splitlines() == ["m:order/0 50000", "m:order/0;m:write/0 120000"]


def test_in_perfetto_a_request_is_a_slice_with_its_parts_and_a_crash_is_marked(write):
    path = write(*slow_order(), at(500_000, (D, "exit", CRASH)))
    items = json.loads(erltrace("export", "--format=perfetto", path).stdout)["traceEvents"]
    order = next(item for item in items if item["name"] == "cart ping")
    assert (order["dur"], order["args"]) == (
        470000,
        dict(
            frame=6,
            outcome="answered",
            queued_us=300000,
            running_us=50000,
            waiting_us=120000,
            other_us=0,
            queued_behind=3,
            guess=False,
        ),
    )
    parts = [
        (item["name"], item["ts"] - order["ts"], item["dur"])
        for item in items
        if item["cat"] == "part" and item["tid"] == order["tid"]
    ]
    assert parts == [("queued behind #3", 0, 300000), ("waiting for db ping", 350000, 120000)]
    assert [item["name"] for item in items if item["ph"] == "i"] == ["CRASH <0.4.0> EXIT badarith in m:f/1"]

    selected = json.loads(erltrace("export", "--format=perfetto", "--frame", 11, path).stdout)["traceEvents"]
    assert [item["name"] for item in selected if item["cat"] in ("request", "call", "crash")] == [
        "m:write/0",
        "db ping",
    ]


def test_requests_that_overlap_get_lanes_of_their_own(write):
    path = write(
        *timed(
            (0, send(A, call(A, 1), B)),
            (1, send(A, call(A, 2), C)),
            (2, receive(A, reply(1))),
            (3, receive(A, reply(2))),
            (4, send(A, call(A, 3), B)),
            (5, receive(A, reply(3))),
        )
    )
    items = json.loads(erltrace("export", "--format=perfetto", path).stdout)["traceEvents"]
    first, second, third = (item["tid"] for item in items if item["cat"] == "request")
    assert first == third != second


LOGGED = at(0, (A, "log", "error", ("string", b"no stock")))
TIMED_OUT = timed(
    (0, send(A, call(A, 1), B)), (0, receive(B, call(A, 1))), (1, send(B, "busy", C)), (5, receive(A, "timeout"))
)
LINKED_CRASH = [
    described(B, name="Elixir.Shop.Cart"),
    *timed((0, (A, "link", B)), (1, (B, "exit", CRASH)), (2, (A, "exit", CRASH))),
]
CYCLE = timed((0, send(A, call(A, 1), B)), (1, send(B, call(B, 2), A)))
DEADLY_CYCLE = [
    *timed((0, receive(A, "go")), (0, receive(B, "go"))),
    *CYCLE,
    *timed((5000, receive(A, "timeout")), (5000, (A, "exit", ("timeout", ("gen_server", "call", [B, "ping"]))))),
]


def crash(error):
    return [at(0, (A, "exit", (error, CRASH[1])))]


@pytest.mark.parametrize(
    "records, fails, passes",
    [
        (LINKED_CRASH, [], ["--allow", "crash"]),
        (LINKED_CRASH, ["--allow-reason", "other"], ["--allow-reason", "badarith"]),
        (LINKED_CRASH, ["--allow-role", "Shop"], ["--allow-role", "Shop.*"]),
        (TIMED_OUT, ["--allow", "crash,deadlock"], ["--allow", "unanswered"]),
        (CYCLE, [], ["--allow", "deadlock"]),
        (DEADLY_CYCLE, ["--allow", "crash,unanswered"], ["--allow", "deadlock"]),
        (crash(("badmatch", 1)), ["--allow-reason", "bad"], ["--allow-reason", "badmatch"]),
        (crash("badarith"), ["--allow-reason", ":other"], ["--allow-reason", ":badarith"]),
        (crash({"__struct__": "Elixir.KeyError"}), ["--allow-reason", "Key"], ["--allow-reason", "KeyError"]),
        (slow_order(), ["--fail-on", "slow"], []),
        (slow_order(), ["--slow-ms", "469"], ["--slow-ms", "470"]),
        ([LOGGED], ["--fail-on", "logged-error"], []),
        ([send_at(0), drop(1)], [], ["--allow", "incomplete"]),
        ([send_at(0), drop(1)], ["--allow", "incomplete", "--fail-on", "loss"], ["--allow", "loss"]),
    ],
)
def test_check_fails_on_what_was_chosen(write, records, fails, passes):
    path = write(*records)
    assert re.match(rb"#\d+ .*\nFailed: [12] problem", erltrace("check", *fails, path, status=1).stdout, re.S)
    assert erltrace("check", *passes, path).stdout.startswith(b"Passed")


def test_check_counts_an_incident_once():
    assert erltrace("check", INCIDENT, status=1).stdout.decode().splitlines()[1:] == [
        "Failed: 1 problem. erltrace explain tells why."
    ]


@pytest.mark.parametrize(
    "content", [b"", b"not a trace", drop(1), described(A, name="idle"), struct.pack(">BI", 0, 99)]
)
def test_check_never_passes_a_trace_without_events(write, content):
    assert erltrace("check", write(content), status=2).stderr.startswith(b"erltrace: ")


def test_check_refuses_an_unknown_kind():
    assert b"choose from failed-test, gave-up" in erltrace("check", "--allow", "crashes", INCIDENT, status=2).stderr


def test_a_further_crash_is_still_found_by_the_filter_for_abnormal_exits(write):
    failed = CRASH, ("gen_server", "call", [B, "ping"])
    frames = dissect(write(at(0, (B, "exit", CRASH)), at(1, (A, "exit", failed))), "abnormal_exit", "further_exit")
    assert [(bool(frame["abnormal_exit"]), bool(frame["further_exit"])) for frame in frames.values()] == [
        (True, False),
        (True, True),
    ]

"""What explain tells beside crashes: alarms, lost nodes, a shutdown, warnings and logged errors."""
import json
import subprocess

import pytest

from events import A, B, C, FAR, call, described, receive, send
from shark import dissect, erltrace, matching
from stories import at
from terms import pid, ref, string


@pytest.fixture
def timed(write):
    return lambda *events: write(*(item if isinstance(item, bytes) else at(micros, item)
                                   for micros, item in enumerate(events)))


def explained(path, *options):
    return json.loads(erltrace("explain", "--json", *options, path).stdout)


def titles(path, *options):
    return [item["text"] for item in explained(path, *options)["problems"]]


def notify(event):
    return [send(A, ("notify", event), B), receive(B, ("notify", event))]


def test_an_alarm_is_one_problem_however_often_it_is_set(timed):
    disk = "disk_almost_full", "data"
    path = timed(*notify(("set_alarm", (disk, []))), *notify(("set_alarm", ("memory", []))),
                 *notify(("clear_alarm", disk)), *notify(("set_alarm", (disk, []))), *notify(("clear_alarm", "memory")),
                 *notify(("clear_alarm", "never_set")))
    assert titles(path) == ["1. The alarm {disk_almost_full,data} was set, and is not seen to clear",
                            "2. The alarm memory was set, and cleared again"]
    assert matching(path, "erltrace.alarm") == [1, 3]
    assert erltrace("check", path).stdout == b"Passed.\nIt would fail with --fail-on alarm.\n"
    assert erltrace("check", "--fail-on", "alarm", path, status=1).stdout.startswith(b"#1 Alarm: {disk_almost_full")


@pytest.mark.parametrize("server", [FAR, ("stock", "b@h")], ids=["pid", "name"])
def test_a_lost_node_is_one_problem_with_the_calls_that_it_cost(timed, server):
    path = timed(send(C, call(C, 1), server), receive(C, ("DOWN", ref(1), "process", server, "noconnection")),
                 receive(A, ("nodedown", "b@h")), receive(B, ("nodedown", "b@h", {"connection_id": 7})),
                 receive(A, ("nodeup", "b@h")))
    (problem,) = explained(path)["problems"]
    assert problem["text"] == "1. The node b@h was lost, and came back"
    assert [(row["kind"], row["frame"]) for row in problem["details"]] == [("node_down", 3), ("unanswered", 1),
                                                                           ("node_up", 5)]
    assert erltrace("check", path, status=1).stdout.startswith(b"#1 No reply, as the connection was lost")
    erltrace("check", "--allow", "unanswered", path)
    assert erltrace("check", "--fail-on", "node-down", path, status=1).stdout.startswith(b"#3 A node was lost: b@h")


def test_a_tool_that_comes_and_goes_is_no_lost_node(timed):
    hidden = [("node_type", "hidden")]
    assert titles(timed(receive(A, ("nodeup", "cli@h", hidden)), receive(A, ("nodedown", "cli@h", hidden)),
                        receive(A, ("nodedown", "no node")))) == []


@pytest.mark.parametrize("event, words", [
    (receive(B, ("notify", "sigterm")), "a@h was told to shut down in #1, by the signal SIGTERM."),
    (send(B, ("stop", ("stop", 0)), "init"), "a@h was told to shut down in #1, by a call of init:stop or its like."),
    (receive(pid(0), ("stop", "restart")), "a@h was told to shut down in #1, by a call of init:stop or its like."),
    (send(B, ("stop", "stop"), C), ""),
])
def test_a_shutdown_is_told_in_the_opening(timed, event, words):
    assert erltrace("explain", timed(event)).stdout.decode().splitlines()[2].strip() == words


def logs(who, level, text):
    return who, "log", level, ("string", text.encode())


def test_warnings_are_summed_up_by_the_two_most_frequent(timed):
    texts = ["rare", *(f"retry {n} of 5" for n in range(5)), "slow disk", "slow disk"]
    path = timed(*(logs(A, "warning", text) for text in texts), logs(A, "notice", "fine"))
    (warnings,) = explained(path)["warnings"]
    assert (warnings["count"], warnings["kinds"]) == (8, 3)
    assert [(row["frame"], row["count"]) for row in warnings["details"]] == [(2, 5), (7, 2)]


def test_errors_are_one_problem_only_if_they_differ_in_nothing_but_their_data(timed):
    texts = ['** (KeyError) key :price not found in order 17 of "Ann"', "** (ArithmeticError) bad argument",
             '** (KeyError) key :price not found in order a1b2-77 of "Bo"', "** (KeyError) key :size not found"]
    path = timed(*(described(pid(n), initial_call=("web", "init", 1)) for n in range(1, 5)),
                 *(logs(pid(n), "error", text) for n, text in enumerate(texts, 1)))
    told = explained(path)["problems"]
    assert [matching(path, item["filter"], "-2") for item in told] == [[5, 7], [6], [8]]


def test_a_flood_of_crashes_hides_no_other_kind_of_problem(timed):
    path = timed(*((pid(n), "exit", f"reason{n}") for n in range(5, 20)), *notify(("set_alarm", ("memory", []))))
    assert [item["kind"] for item in explained(path)["problems"]] == ["crash"] * 6 + ["alarm", "more"]


LEGACY = [
    ("error_msg", {"format": string("got ~p from ~s~n"), "args": ["oops", string("db")]},
     'error_logger:error_msg("got ~p from ~s~n", [oops, "db"])'),
    ("error_report", {"report": [("table", "users"), "lost"]}, "error_logger:error_report([{table, users}, lost])"),
    ("error_report", {"report": string("plain text")}, 'error_logger:error_report("plain text")'),
]


@pytest.mark.parametrize("tag, report, call_of_it", LEGACY)
def test_error_loggers_messages_read_as_in_the_log(timed, tag, report, call_of_it):
    program = f"{call_of_it}, logger_std_h:filesync(default), halt()"
    _, *lines = subprocess.check_output(["erl", "-noshell", "-eval", program], text=True).splitlines()
    details = (A, report["format"], report["args"]) if "format" in report else (A, "std_error", report["report"])
    path = timed((A, "log", "error", ("report", {"label": ("error_logger", tag), **report})),
                 send(C, ("notify", (tag.removesuffix("_msg"), B, details)), "error_logger"))
    frames = dissect(path, "log.text", "log.level").values()
    assert [(frame.one("log.level"), frame.one("log.text")) for frame in frames] == [
        ("error", " ".join(" ".join(lines).split()))
    ] * 2

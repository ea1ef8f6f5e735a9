"""Incidents, deadlocks and logged errors of OTP's own behaviours on a real VM, traced by dbg and by our recorder."""
import collections
import json

import pytest

from shark import INFO, TOOLS, dissect, erltrace, traced

FIELDS = (
    "role",
    "to.role",
    "tag",
    "incident",
    "gave_up",
    "deadlock",
    "stuck_behind",
    "logged_error",
    "log.text",
    "abnormal_exit",
    "server_exit_in",
    "_ws.expert.message",
    "_ws.expert.severity",
    INFO,
)
ERROR = str(0x800000)


@pytest.fixture(scope="module", params=["dbg", pytest.param("record", marks=pytest.mark.long)])
def path(request, tmp_path_factory):
    return traced("troubles", request.param, tmp_path_factory.mktemp("troubles"))


@pytest.fixture(scope="module")
def frames(path):
    return dissect(path, *FIELDS, options=["-2"])


def having(frames, field):
    return [frame for frame in frames.values() if frame[field]]


def incidents(frames):
    """The roles of each incident's exits, by the role of its first."""
    members = collections.defaultdict(list)
    for frame in having(frames, "incident"):
        members[frames[int(frame.one("incident"))].one("role")].append(frame.one("role"))
    return members


def test_restarts_and_all_that_a_supervisor_stops_are_one_incident(frames):
    assert incidents(frames)["fragile"] == ["fragile", "leaf", "sub_sup", "sibling"] * 2 + ["top_sup"]


def test_only_a_supervisor_at_its_limit_has_given_up(frames):
    assert [frame.one("role") for frame in having(frames, "gave_up")] == ["top_sup"]
    assert incidents(frames)["recovers"] == ["recovers"]


def test_a_child_that_was_asked_for_is_no_restart(frames):
    assert [incidents(frames)[name] for name in ("job_one", "job_two")] == [["job_one"], ["job_two"]]


def test_a_crash_is_followed_through_failed_calls_and_is_one_error(frames):
    assert incidents(frames)["back"] == ["back", "middle", "front", "latecomer"]
    exits = {frame.one("role"): frame for frame in having(frames, "abnormal_exit")}
    assert [ERROR in exits[name]["_ws.expert.severity"] for name in ("back", "middle", "front")] == [True, False, False]
    assert "EXIT call to back failed: {badkey,price} in troubles:handle_call/3 (" in exits["middle"].one(INFO)


def test_a_failed_request_leads_to_the_exit_of_its_server(frames):
    requests = [frame for frame in having(frames, "server_exit_in") if frame.one("tag") == "send"]
    servers = [(frame.one("to.role"), frames[int(frame.one("server_exit_in"))].one("role")) for frame in requests]
    assert {("front", "front"), ("middle", "middle"), ("back", "back")} <= set(servers)


def test_a_crash_names_the_users_frame_and_not_the_librarys(frames):
    source = (TOOLS / "troubles.escript").read_text().splitlines()
    line = next(number for number, text in enumerate(source, 1) if text.startswith("handle_cast(crash"))
    crash = next(frame for frame in having(frames, "abnormal_exit") if frame.one("role") == "fragile")
    assert "function_clause in troubles:handle_cast/2 (" in crash.one(INFO)
    assert f"troubles.escript:{line})" in crash.one(INFO)


def test_cycles_of_waiting_calls_are_deadlocks_and_crossing_requests_are_none(frames):
    waits = {(frame.one("role"), frame.one("to.role")) for frame in having(frames, "deadlock")}
    assert waits == {("left", "right"), ("right", "left"), ("busy_sup", "nosy"), ("nosy", "busy_sup")}
    assert ("customer", "right") in {
        (frame.one("role"), frame.one("to.role")) for frame in having(frames, "stuck_behind")
    }


def test_an_error_in_the_log_counts_once_unless_it_reports_a_crash(frames):
    texts = [frame.one("log.text") for frame in having(frames, "logged_error")]
    assert len(texts) == 2 and texts[0].endswith("cannot price {item,7}") and texts[1].endswith("out of stock")


def test_the_explanation_puts_the_worst_first(path, frames):
    problems = json.loads(erltrace("explain", "--json", "--all", path).stdout)["problems"]
    kinds = [problem["kind"] for problem in problems]
    assert kinds == ["gave_up", "deadlock", "deadlock", *["crash"] * 4, *["logged_error"] * 2]
    assert [frames[problem["frame"]].one("role") for problem in problems if problem["kind"] != "deadlock"] == [
        "fragile",
        "back",
        "recovers",
        "job_one",
        "job_two",
        "handler",
        "handler",
    ]

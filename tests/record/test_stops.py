"""Real supervisors that stop, kill and give up, traced by dbg and by our recorder. stops.escript has the scenes."""
import collections
import json
import re

import pytest

from shark import dissect, erltrace, microseconds_in, traced


@pytest.fixture(scope="module", params=["dbg", pytest.param("record", marks=pytest.mark.long)])
def way(request):
    return request.param


@pytest.fixture(scope="module")
def path(way, tmp_path_factory):
    return traced("stops", way, tmp_path_factory.mktemp("stops"))


@pytest.fixture(scope="module")
def exits(path):
    fields = "role", "reason", "abnormal_exit", "linked_exit", "gave_up", "incident", "cause.guess.about", "spawned_in"
    return dissect(path, *fields, options=["-2", "-Y", 'erltrace.tag == "exit"'])


@pytest.fixture(scope="module")
def problems(path, exits):
    """By the role of the process that each is known by."""
    listed = json.loads(erltrace("explain", "--json", "--all", path).stdout)["problems"]
    return {exits[problem["frame"]].one("role"): problem for problem in listed if problem["frame"] in exits}


def incidents(exits):
    members = collections.defaultdict(list)
    for frame in exits.values():
        if frame["incident"]:
            members[exits[int(frame.one("incident"))].one("role")].append(frame.one("role"))
    return members


def test_a_kill_is_a_crash_unless_it_is_the_way_to_stop_that_process(exits):
    killed = [frame for frame in exits.values() if frame.one("reason") == "killed"]
    crashed = {frame.one("role") for frame in killed if frame["abnormal_exit"] or frame["linked_exit"]}
    assert crashed == {"slow_one", "slow_dynamic", "murdered"}
    assert {frame.one("role") for frame in killed} >= {
        "brutal_one", "brutal_two", "brutal_helper", "dynamic_one", "dynamic_two", "slow_first", "slow_last", "stray"
    }


def test_a_restarted_child_that_is_stopped_has_not_crashed_again(exits):
    assert incidents(exits)["murdered"] == ["murdered"]


@pytest.mark.parametrize("child, supervisor, limit", [("slow_one", "slow_sup", 200),
                                                      ("slow_dynamic", "slow_dynamic_sup", 150)])
def test_a_slow_child_names_its_supervisor_and_the_timeout(path, exits, problems, child, supervisor, limit):
    times, death = dissect(path, "frame.time_relative"), problems[child]["frame"]
    born, died = (times[frame].number("frame.time_relative") for frame in (exits[death].number("spawned_in"), death))
    words = rf"\d+\. {child} was killed by its supervisor {supervisor}\S*, as it did not stop within (.*)"
    wait = microseconds_in(re.fullmatch(words, problems[child]["text"])[1])
    assert limit * 700 < wait <= (died - born) * 10**6
    assert incidents(exits)[child] == [child]


def test_only_a_supervisor_at_its_limit_has_given_up(exits, way):
    gave_up = {frame.one("role"): frame for frame in exits.values() if frame["gave_up"]}
    certain = {role for role, frame in gave_up.items() if "erltrace.gave_up" not in frame["cause.guess.about"]}
    assert certain == {"limit_sup", "start_sup"}
    assert set(gave_up) - certain == ({"significant_sup"} if way == "dbg" else set())


def test_a_supervisor_that_gives_up_belongs_with_all_restarts_that_it_counted(exits, problems):
    crashes = ["limit_one", "limit_two", "limit_three"]
    assert incidents(exits)["limit_one"] == [*crashes, "limit_two", "limit_one", "limit_sup"]
    assert (problems["limit_one"]["kind"], problems["limit_one"]["crashes"]) == ("gave_up", 3)
    assert not any(row["guess"] for row in problems["limit_one"]["details"] if row["kind"] == "counted_crash")


def test_restarts_that_fail_to_start_are_part_of_the_incident(exits, problems):
    assert incidents(exits)["flaky"] == ["flaky"] * 4 + ["start_sup"]
    (row,) = [row for row in problems["flaky"]["details"] if row["kind"] == "failed_start"]
    assert row["count"] == 3 and "no_database" in row["line"]


def test_what_the_supervisors_log_of_all_this_is_no_further_problem(path):
    listed = json.loads(erltrace("explain", "--json", "--all", path).stdout)["problems"]
    assert len(listed) == 7 and {problem["kind"] for problem in listed} == {"crash", "gave_up"}

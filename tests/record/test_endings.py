"""What the verdict makes of each way in which a real recording can end."""
import json
import re
import signal
import subprocess

import pytest

from capturing import running_node, started
from recording import ERLTRACE, arguments_for, record, recording, summary, wait_for_bytes
from shark import erltrace
from shopping import shop_node

pytestmark = pytest.mark.long

CHATTER = "spawn(fun Again() -> worker ! {burst, 10, x}, timer:sleep(20), Again() end)"


def verdict(path):
    """Why the recording ended, and the reasons why it is incomplete."""
    told = json.loads(erltrace("explain", "--json", path).stdout)
    reasons = [row["kind"] for item in told["problems"] if item["kind"] == "incomplete" for row in item["details"]]
    erltrace("check", path, status=1 if reasons else 0)
    assert told["coverage"]["complete"] == (not reasons)
    return told["coverage"]["ended"], reasons


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        running(CHATTER)
        yield running


@pytest.mark.parametrize("limit", [["--max-events", 50], ["--max-seconds", 1], ["--max-seconds", 1, "--keep", 0.2]],
                         ids=str)
def test_the_users_own_limit_leaves_it_complete_and_all_count_its_events_alike(node, output, limit):
    said = record(node.name, *arguments_for(node, *limit), env=node.env).stderr
    assert verdict(output) == ("limit", [])
    events, evidence = map(int, re.search(r"(\d+) events, 0 lost, (\d+) records of evidence", said).groups())
    info = json.loads(erltrace("info", "--json", output).stdout)
    assert (info["event_count"], info["evidence_count"]) == (events, evidence)
    assert json.loads(erltrace("explain", "--json", output).stdout)["events"] == events


def test_too_high_a_rate_is_an_early_stop(node, output):
    record(node.name, *arguments_for(node, "--max-rate", 20), env=node.env)
    assert verdict(output) == ("early", ["early_stop"])


@pytest.mark.parametrize("number, expected", [(signal.SIGINT, ("stopped", [])),
                                              (signal.SIGKILL, ("no_end", ["no_end"]))])
def test_a_recorder_that_is_stopped_and_one_that_is_killed(node, output, number, expected):
    with recording(node.name, *arguments_for(node), env=node.env) as process:
        wait_for_bytes(output, b"burst")
        process.send_signal(number)
        process.wait(60)
    assert verdict(output) == expected


@pytest.mark.parametrize("number, told", [(signal.SIGKILL, False), (signal.SIGTERM, True)])
def test_a_node_that_ends_is_named_with_the_signal_that_it_was_seen_to_get(node, output, number, told):
    with recording(node.name, *arguments_for(node), env=node.env) as process:
        wait_for_bytes(output, b"burst")
        # Like a node whose applications take a while to stop, it outlasts the next batch of events.
        node("spawn(fun() -> erlang:suspend_process(whereis(application_controller)), timer:sleep(700) end)")
        node.process.send_signal(number)
        summary(process, status=2)
    assert verdict(output) == ("node_lost", ["node_lost"])
    text = erltrace("explain", output).stdout.decode()
    assert "the node was lost (target@localhost)" in text and ("by the signal SIGTERM" in text) == told


def test_a_live_capture_that_was_stopped_is_complete(node):
    with node.capturing(node.command()) as capture:
        wait_for_bytes(node.output, b"nobody")
        capture.terminate()
        capture.wait(30)
    assert verdict(node.output) == ("stopped", [])


@pytest.mark.parametrize("limit, expected", [("", ("early", ["early_stop"])), (100_000, ("early", ["early_stop"])),
                                             (500, ("limit", []))], ids=["default", "as Wireshark gives it", "chosen"])
def test_a_live_capture_that_meets_its_default_limit_on_events_is_not(node, limit, expected):
    with node.capturing(node.command(max_events=limit, max_cpu="none")) as capture:
        node("[begin worker ! {burst, 10000, x}, timer:sleep(10) end || _ <- lists:seq(1, 11)], ok")
        assert capture.wait(30) == 0
    assert verdict(node.output) == expected
    assert node.output.read_bytes().endswith(f"Tracing stopped at the limit of {limit or 100_000} events".encode())


ERL = "erl -noshell -eval '[self() ! N || N <- lists:seq(1, 99)], timer:sleep(300), halt()'"


@pytest.mark.parametrize("options, script, expected", [
    ([], ERL, ("stopped", [])),
    (["--max-events", 20], ERL, ("limit", ["outlived"])),
    ([], f"{ERL}; {ERL}", ("stopped", [])),
    (["--vm", 1], f"{ERL}; {ERL}", ("stopped", [])),
], ids=["whole", "limit", "second VM", "chosen VM"])
def test_a_command_that_outlives_its_recording(output, options, script, expected):
    record("-o", output, *options, "--", "sh", "-c", script)
    assert verdict(output) == expected


@pytest.mark.parametrize("script, status", [
    (ERL.replace("halt()", 'halt("no database")'), 1),
    (ERL.replace("halt()", "init:stop(3)"), 3),
    (f"{ERL}; kill -TERM $$", 128 + signal.SIGTERM),
], ids=["crash dump", "orderly", "killed by another"])
def test_a_command_that_fails_without_a_crash_is_a_problem(output, script, status):
    record("-o", output, "--", "sh", "-c", script, status=status, cwd=output.parent)
    (problem,) = json.loads(erltrace("explain", "--json", output).stdout)["problems"]
    assert problem["kind"] == "failed_command" and f"status {status}" in problem["details"][0]["line"]
    erltrace("check", output, status=1)


def test_a_command_that_the_user_stops_has_not_failed(output):
    script = f"{ERL}; echo ready; exec sleep 60"
    with started(ERLTRACE, "record", "-o", output, "--", "sh", "-c", script, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(60) == 128 + signal.SIGTERM
    assert verdict(output) == ("stopped", [])


def test_an_alarm_from_before_the_recording_is_told(tmp_path, output):
    with shop_node(tmp_path) as node:
        node("alarm_handler:start_link(), alarm_handler:set_alarm({{disk_almost_full, data}, []}), timer:sleep(50)")
        node(CHATTER)
        record(node.name, *arguments_for(node, "--max-seconds", 1, "--keep", 0.2), env=node.env)
        assert node("alarm_handler:get_alarms()") == "[{{disk_almost_full,data},[]}]"
    (problem,) = json.loads(erltrace("explain", "--json", output).stdout)["problems"]
    assert problem["kind"] == "alarm" and "{disk_almost_full,data} was set before the recording" in problem["text"]
    assert b"get_alarms" not in output.read_bytes()

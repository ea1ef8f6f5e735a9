"""What belongs to a test, what a test has expected, and --test. The traces have ExUnit's messages."""
import json
import re

import pytest

from events import call, gen, receive_from, reply, send, took
from shark import SAMPLES, dissect, erltrace, matching, run
from stories import at
from terms import drop, fun_of, notice, pid, ref, split
from wires import told as telemetry

FLAKY = SAMPLES / "flaky.trace.gz"
RUNNER, MANAGER, TEST, SERVER, HELPER, OTHER_RUNNER, OTHER_TEST = map(pid, range(1, 8))
STACK = [("m", "f", 1, [("line", 3)])]
CRASH = "badarith", STACK
FAILED = "failed", [("error", "oops", STACK)]


def report(word, name="test it", state="nil", runner=RUNNER):
    test = {"__struct__": "Elixir.ExUnit.Test", "module": "Elixir.M", "name": name, "state": state}
    return [send(runner, ("notify", (word, test)), MANAGER)]


def spawn(parent, child, function=None):
    function = function or gen(parent=parent)
    return [(parent, "spawn", child, function), (child, "spawned", parent, function)]


def begin(name="test it", runner=RUNNER, test=TEST):
    body = "erlang", "apply", [fun_of("Elixir.ExUnit.Runner"), []]
    return report("test_started", name, runner=runner) + spawn(runner, test, body)


def wind_up(test=TEST, runner=RUNNER):
    return [send(test, (test, "test_finished", {}), runner), (test, "exit", "shutdown")]


def mail(sender, message, recipient):
    return [send(sender, message, recipient), receive_from(recipient, message, sender)]


def serve(sender, message, server=SERVER):
    return mail(sender, message, server) + [took(server, message)]


def die(process, reason=CRASH):
    return [(process, "exit", reason)]


def down(watcher, dead, reason=CRASH, number=99):
    return [receive_from(watcher, ("DOWN", ref(number), "process", dead, reason), dead)]


def news(server, dead, reason):
    return [receive_from(server, ("EXIT", dead, reason), dead), took(server, ("EXIT", dead, reason))]


def kill(killer, victim):
    return [(killer, "signal", victim, "kill", "undefined")] + die(victim, "killed")


def no_server(server):
    return "noproc", ("gen_server", "call", [server, "ping"])


def log(process):
    return [(process, "log", "error", ("string", b"out of paper"))]


def written(folder, events):
    path = folder / "test.trace"
    path.write_bytes(b"".join(each if isinstance(each, bytes) else at(2000 * number, each)
                              for number, each in enumerate(events)))
    return path


def explained(path, *options):
    return json.loads(erltrace("explain", "--json", "--all", *options, path).stdout)


def kinds(path, *options):
    return [problem["kind"] for problem in explained(path, *options)["problems"]]


POKE = "$gen_cast", "poke"
TIMED_OUT = [receive_from(TEST, "timeout", "timer")]
A_MINUTE_LATER = 60_000_000

# What happens within a test, what happens after its code, and the problems if it passes and if it fails.
CASES = {
    "a kill": (kill(TEST, SERVER), [], [], []),
    "a crash that it is told of": (serve(TEST, POKE) + die(SERVER) + down(TEST, SERVER), [], [], ["crash"]),
    "a crash after its reply that it has watched for": (
        serve(TEST, call(TEST, 1)) + mail(SERVER, reply(1), TEST) + die(SERVER) + down(TEST, SERVER), [], [],
        ["crash"]),
    "a crash that a helper reports": (
        die(SERVER) + news(HELPER, SERVER, CRASH) + mail(HELPER, "gone", TEST), [], [], ["crash"]),
    "a refusal to start": (mail(SERVER, ("ack", SERVER, ("error", "bad")), TEST) + die(SERVER, "bad"), [], [],
                           ["crash"]),
    "a kill during its call": (
        serve(TEST, call(TEST, 1), HELPER) + kill(HELPER, SERVER) + mail(HELPER, reply(1), TEST), [], [], ["crash"]),
    "a server that stops at the news of its kill": (
        kill(TEST, HELPER) + news(SERVER, HELPER, "killed") + die(SERVER, "lost_helper"), [], [], []),
    "a timeout of its own": (serve(TEST, call(TEST, 1)) + mail(SERVER, "busy", HELPER) + TIMED_OUT, [], [],
                             ["no_reply"]),
    "an error logged during its call": (
        serve(TEST, call(TEST, 1)) + log(SERVER) + mail(SERVER, reply(1), TEST), [], [], ["logged_error"]),
    "an error logged in a span of its call": (
        serve(TEST, call(TEST, 1)) + [telemetry("shop.sum.start", SERVER), *log(SERVER)]
        + [telemetry("shop.sum.stop", SERVER, duration=4_000_000)] + mail(SERVER, reply(1), TEST), [], [],
        ["logged_error"]),
    "a call to what has ended with it": (
        [(TEST, "link", HELPER)], die(HELPER, "shutdown") + die(SERVER, no_server(HELPER)), [], []),
    "a call to a name just after it": ([], die(SERVER, no_server("helper")), [], []),
    "a stop at its end": ([], news(SERVER, TEST, "shutdown") + die(SERVER, "orphaned"), [], []),

    "an exception at its end": ([], news(SERVER, TEST, "shutdown") + die(SERVER), ["crash"], []),
    "a crash on its cast": (serve(TEST, POKE) + die(SERVER), [], ["crash"], ["crash"]),
    "a crash after its reply": (
        serve(TEST, call(TEST, 1)) + mail(SERVER, reply(1), TEST) + die(SERVER), [], ["crash"], ["crash"]),
    "a crash that only the monitor of an answered call shows": (
        serve(TEST, call(TEST, 1)) + mail(SERVER, reply(1), TEST) + die(SERVER) + down(TEST, SERVER, number=1), [],
        ["crash"], ["crash"]),
    "the same in a call of a helper": (
        serve(TEST, call(TEST, 2), HELPER) + serve(HELPER, call(HELPER, 1)) + mail(SERVER, reply(1), HELPER)
        + die(SERVER) + down(HELPER, SERVER, number=1) + mail(HELPER, reply(2), TEST), [], ["crash"], ["crash"]),
    "a crash after a good start": (mail(SERVER, ("ack", SERVER, ("ok", SERVER)), TEST) + die(SERVER), [], ["crash"],
                                   ["crash"]),
    "a crash that only a helper knows of": (
        die(SERVER) + news(HELPER, SERVER, CRASH) + serve(TEST, call(TEST, 1), HELPER) + mail(HELPER, reply(1), TEST),
        [], ["crash"], ["crash"]),
    "a crash that only the runner knows of": (
        die(SERVER) + down(RUNNER, SERVER) + mail(RUNNER, "next", TEST), [], ["crash"], ["crash"]),
    "a bug in handling its kill": (
        kill(TEST, HELPER) + news(SERVER, HELPER, "killed") + die(SERVER), [], ["crash"], ["crash"]),
    "a call to what has ended before it": (die(HELPER, "normal"), die(SERVER, no_server(HELPER)), ["crash"], ["crash"]),
    "a call to a name long after it": ([], [at(A_MINUTE_LATER, *die(SERVER, no_server("helper")))], ["crash"],
                                       ["crash"]),
    "a crash that merely comes later": ([], die(SERVER), ["crash"], ["crash"]),
    "a timeout of a helper": (
        serve(HELPER, call(HELPER, 1)) + mail(SERVER, "busy", MANAGER) + [receive_from(HELPER, "timeout", "timer")],
        [], ["no_reply"], ["no_reply"]),
    "an error logged on its cast": (serve(TEST, POKE) + log(SERVER), [], ["logged_error"], ["logged_error"]),
}


def with_servers(within, afterwards, state):
    return (begin() + spawn(TEST, SERVER) + spawn(TEST, HELPER) + within + wind_up() + afterwards
            + report("test_finished", state=state))


@pytest.mark.parametrize("case", CASES)
def test_the_line_between_what_is_expected_and_what_is_a_problem(tmp_path, case):
    within, afterwards, if_passed, if_failed = CASES[case]
    told = explained(written(tmp_path, with_servers(within, afterwards, "nil")))
    assert [problem["kind"] for problem in told["problems"]] == if_passed
    assert if_passed or [item["kind"] for item in told["tests"]] == ["results", "expected"]
    assert kinds(written(tmp_path, with_servers(within, afterwards, FAILED))) == ["failed_test", *if_failed]


def test_a_test_whose_result_was_lost_expects_nothing(tmp_path):
    events = (begin() + kill(TEST, SERVER) + [drop(9)] + begin("test next", test=OTHER_TEST)
              + report("test_finished", "test next"))
    told = explained(written(tmp_path, events))
    assert [problem["kind"] for problem in told["problems"]] == ["crash", "incomplete"]
    assert [item["text"] for item in told["tests"]] == ["1 unfinished, 1 passed.", "Unfinished: M test it"]


def test_a_failure_counts_even_if_the_trace_begins_within_its_test(tmp_path):
    path = written(tmp_path, report("test_finished", state=FAILED))
    assert erltrace("check", path, status=1).stdout.startswith(b"#1 Failed test: M test it: :oops, at :m.f/1\n")


@pytest.mark.parametrize("state, problems", [(FAILED, ["failed_test"]), ("nil", ["failed_command"])])
def test_a_failed_test_accounts_for_the_status_of_the_command(tmp_path, state, problems):
    events = with_servers([], [], state) + [notice("The command failed with status 2")]
    assert kinds(written(tmp_path, events)) == problems


def test_a_passed_test_does_not_excuse_a_slow_reply(tmp_path):
    path = written(tmp_path, with_servers(serve(TEST, call(TEST, 1)) + mail(SERVER, reply(1), TEST), [], "nil"))
    assert b"Slow reply" in erltrace("check", "--slow-ms", 1, path, status=1).stdout


@pytest.mark.parametrize("restart, problems", [("nil", []), ("temporary", ["server_died"])])
def test_only_a_task_that_is_awaited_owes_a_reply(tmp_path, restart, problems):
    """Task.Supervisor.start_child and async_nolink differ in nothing but this."""
    start = "$gen_call", (TEST, ref(1)), ("start_task", [], restart, "nil")
    work = TEST, ref(2), ref(2), [TEST], ("m", "f", [])
    events = serve(TEST, start) + mail(SERVER, (ref(1), ("ok", HELPER)), TEST) + mail(TEST, work, HELPER)
    assert kinds(written(tmp_path, events + die(HELPER, "normal"))) == problems


def test_a_shared_server_belongs_to_the_test_that_it_works_for(tmp_path):
    one, other = begin(), begin("test other", OTHER_RUNNER, OTHER_TEST)
    arrivals = mail(TEST, call(TEST, 1), SERVER), mail(OTHER_TEST, call(OTHER_TEST, 2), SERVER)
    work = [took(SERVER, call(TEST, 1)), *spawn(SERVER, HELPER)], [took(SERVER, call(OTHER_TEST, 2)), *log(SERVER)]
    idle = [receive_from(SERVER, "tick", "timer"), took(SERVER, "tick"), *log(SERVER)]
    parts = [(one, "it"), (other, "other"), (arrivals[0], "it"), (arrivals[1], "other"), (work[0], "it"),
             (work[1], "other"), (idle, None), (die(HELPER), "it")]
    path = written(tmp_path, [event for events, _ in parts for event in events])
    for passes in [], ["-2"]:
        assert [frame.one("test") for frame in dissect(path, "test", options=passes).values()] == [
            name and f"M test {name}" for events, name in parts for _ in events]


def test_a_story_has_what_others_sent_to_its_servers_and_leaves_out_routine(tmp_path):
    routine = [event for _ in range(3) for event in serve(HELPER, ("$gen_cast", "count"))]
    events = (begin() + serve(TEST, POKE) + routine + [receive_from(SERVER, "expire", "timer"), took(SERVER, "expire")]
              + serve(OTHER_TEST, ("$gen_cast", "reset")) + serve(OTHER_TEST, POKE, HELPER) + spawn(TEST, pid(8))
              + [receive_from(TEST, (ref(5), 4997), "timer")] + wind_up() + report("test_finished", state=FAILED)
              + [(pid(8), "send_to_non_existing_process", "done", TEST)])
    text = erltrace("explain", "--syntax", "erlang", written(tmp_path, events)).stdout.decode()
    assert re.findall(r"^      \+\d+ ms (\w*) .*#\d+ .*  (.*)", text, re.M) == [
        ("", "TOOK CAST poke"), ("timer", "TOOK expire"), ("", "TOOK CAST reset"), ("", "SEND done")]
    assert "without 3 that" in text


def test_an_assertion_is_told_without_its_secrets(tmp_path):
    error = {"__struct__": "Elixir.ExUnit.AssertionError", "message": b"Assertion with == failed", "context": "==",
             "left": {"user": b"ann", "password": b"hunter2hunter2"}, "right": 1}
    path = written(tmp_path, with_servers([], [], ("failed", [("error", error, STACK)])))
    for text in erltrace("explain", path).stdout, erltrace("check", path, status=1).stdout:
        assert b"ann" in text and b"hunter2" not in text


def test_an_expected_crash_keeps_its_expert_item():
    expected, behind_its_back = matching(FLAKY, "erltrace.abnormal_exit", "-2")
    assert matching(FLAKY, explained(FLAKY)["tests"][1]["filter"], "-2") == [expected]
    assert [problem["frame"] for problem in explained(FLAKY)["problems"]] == [
        *matching(FLAKY, "erltrace.test.failed"), behind_its_back]


def test_a_name_narrows_each_command(tmp_path):
    assert kinds(FLAKY, "--test", "any order") == ["crash"]
    assert kinds(FLAKY, "--test", "renewed") == ["failed_test"]
    assert erltrace("check", "--test", "nothing", FLAKY).stdout == b"Passed, with 1 crash that tests expected.\n"
    erltrace("grep", "--test", "renewed", "-o", tmp_path / "cut.trace", FLAKY)
    assert len(split((tmp_path / "cut.trace").read_bytes())) == len(
        matching(FLAKY, 'erltrace.test contains "renewed"', "-2"))
    assert kinds(tmp_path / "cut.trace") == ["failed_test"]
    exported = erltrace("export", "--format", "perfetto", "--test", "renewed", FLAKY).stdout
    assert b"held?" in exported and b"{share,0}" not in exported
    spans = erltrace("export", "--format", "otlp", "--test", "renewed", FLAKY).stdout
    assert b"held?" in spans and b"share" not in spans
    assert b"no test has that" in erltrace("explain", "--test", "absent", FLAKY, status=2).stderr
    assert b"shows no test" in erltrace("grep", "-c", "--test", "x", SAMPLES / "chat.trace", status=2).stderr


def test_the_time_grows_no_faster_than_the_failed_tests(tmp_path):
    def one(number):
        test = pid(10 + number)
        return begin(test=test) + serve(test, POKE) + wind_up(test) + report("test_finished", state=FAILED)
    path = written(tmp_path, [event for number in range(3000) for event in one(number)])
    assert run("timeout", 20, "erltrace", "explain", "--all", path).stdout.count(b"TOOK CAST") == 3000

"""Exits that are no crash."""
from events import A, B, receive, send
from shark import matching, run
from stories import Stories, at
from terms import fun_of, ref

story = Stories("abnormal_exit", "outcome", "incident", "guess")
lenient = Stories("abnormal_exit", options=["-o", "erltrace.harmless_reasons:drained, idle"])

STACK = [("m", "f", 0, [])]
TASK = send(A, (A, ref(1), ref(1), [], ("m", "f", [])), B)


def exits(*reasons):
    return tuple([(A, "exit", reason)] for reason in reasons)


@story
def test_results_and_disconnects_are_no_crashes():
    cases = yield exits(
        (ref(1), "return", 5), (A, ref(1), ([], [])), "connection_closed", "tcp_closed", "cancel_setup_timer"
    )
    assert not any(shown.abnormal_exit for shown in cases)


@story
def test_what_only_resembles_them_is_a_crash():
    cases = yield exits((ref(1), "exit", 5), ("tcp_closed", STACK), ("ok", "result"), ("good", 1), "drained", 7)
    assert all(shown.abnormal_exit for shown in cases)


def test_loading_compiling_and_a_missing_file_are_no_crashes(tmp_path):
    path = tmp_path / "healthy.trace"
    program = f"""
        {{:ok, _}} = :dbg.tracer(:port, :dbg.trace_port(:file, ~c"{path}"))
        :dbg.p(:all, [:procs])
        :ok = :code.ensure_modules_loaded([:sofs, :digraph])
        Code.compile_string("defmodule Healthy do end")
        {{:error, :enoent}} = File.open("{tmp_path}/missing")
        {{_, monitor}} = spawn_monitor(fn -> exit({{:ok, :mine}}) end)
        receive do: ({{:DOWN, ^monitor, _, _, _}} -> :dbg.flush_trace_port())
    """
    run("elixir", "-e", program)
    unusual = 'erltrace.tag == "exit" && erltrace.reason != "normal"'
    assert len(matching(path, unusual)) >= 4
    assert matching(path, "erltrace.abnormal_exit") == matching(path, 'erltrace.reason == "{ok,mine}"') != []


@lenient
def test_the_preference_takes_further_reasons():
    cases = yield exits("drained", ("idle", 30), "drain", ("boom", "idle"))
    assert [bool(shown.abnormal_exit) for shown in cases] == [False, False, True, True]


@story
def test_a_killed_task_has_crashed_unless_its_owner_let_go_of_it():
    killed = B, "exit", "killed"
    down = receive(A, ("DOWN", ref(1), "process", B, "killed"))
    by_owner, by_another, failed = yield (
        [TASK, (A, "unlink", B), killed, down],
        [TASK, killed, down],
        [TASK, (A, "unlink", B), (B, "exit", "boom")],
    )
    assert (by_owner.outcome, by_owner.abnormal_exit) == ({1: "cancelled"}, {})
    assert (by_another.outcome, list(by_another.abnormal_exit)) == ({1: "server_died"}, [2])
    assert list(failed.abnormal_exit) == [3]


@story
def test_an_exit_is_judged_alike_if_its_signal_is_recorded_first():
    opener = A, "spawn", B, ("erlang", "apply", [fun_of("file_io_server"), []])
    cancelled = [TASK, (A, "unlink", B)]
    file, task, crash = yield tuple(
        [*start, receive(A, ("EXIT", B, reason)), (B, "exit", reason)]
        for start, reason in (([opener], "enoent"), (cancelled, "killed"), ([], "enoent"))
    )
    assert file.abnormal_exit == file.incident == task.abnormal_exit == task.incident == {}
    assert list(crash.abnormal_exit) == list(crash.incident) == [2]


@story
def test_a_connections_own_process_does_not_crash_in_a_netsplit():
    def ends(reason, *function):
        return [*((B, "spawn", A, each) for each in function), (A, "exit", reason)]

    *connections, mine = yield (
        ends("disconnect"),
        ends("net_tick_timeout"),
        ends("no_network", ("inet_tcp_dist", "do_accept", [])),
        ends("disconnect", ("m", "f", [])),
    )
    assert not any(shown.abnormal_exit for shown in connections) and mine.abnormal_exit


@story
def test_a_task_is_ignored_if_its_owner_lets_go_after_a_timeout():
    timed_out = [TASK, receive(B, TASK[2]), at(5000, receive(A, "timeout"))]
    result = at(9000, send(B, (ref(1), "done"), ref(1)))
    ignored, late = yield [*timed_out, at(5001, (A, "unlink", B)), result], [*timed_out, result]
    assert (ignored.outcome[1], late.outcome[1]) == ("cancelled", "late")


@story
def test_a_timeout_before_a_task_is_ended_may_have_been_a_sleep():
    shown = yield [TASK, receive(B, TASK[2]), at(5000, receive(A, "timeout")), at(5001, (A, "unlink", B)),
                   at(5002, (B, "exit", "shutdown"))]
    assert (shown.outcome[1], shown.guess[1]) == ("no_reply", "sleep")

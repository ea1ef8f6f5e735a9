"""A default recording must not harm a node, and must leave it as it was."""
import json
import os
import re
import resource
import shutil
import signal
import subprocess

import pytest

from capturing import EXTCAP, REMAINS, TRACED, helper_of, peak_megabytes, running_node
from desktop import wait_for
from recording import arguments_for, notices, record, recording, records, summary
from shark import TOOLS, dissect, erltrace, matching
from shopping import load

pytestmark = pytest.mark.long

HAS_SESSIONS = 'erlang:system_info(otp_release) >= "27"'


@pytest.fixture
def node(tmp_path, request):
    """The limit on its memory is for the sake of this machine, should a test fail."""
    with running_node(tmp_path, getattr(request, "param", "")) as running:
        resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (1_500_000_000,) * 2)
        load(running, TOOLS / "harm.erl")
        yield running


def default_recording(node, *more):
    return recording(node.name, *arguments_for(node, *more), env=node.env)


def stop(process):
    process.terminate()
    return summary(process)


@pytest.mark.parametrize("schedulers", [1, 2])
@pytest.mark.parametrize("program", ["shared_rows", "shared_literal", "shared_log", "shared_reason",
                                     "shared_dictionary", "nested_dictionary", "literal_dictionary", "table_to_self",
                                     "persistent_table", "large_binaries"])
def test_no_term_adds_more_than_32_mb_or_ends_the_recording(node, output, program, schedulers):
    node(f"erlang:system_flag(schedulers_online, {schedulers}), harm:{program}(), timer:sleep(50)")
    alone = peak_megabytes(node.process)
    with default_recording(node) as process:
        assert node(f"harm:{program}(), timer:sleep(50)") == "ok"
        said = stop(process)
    assert peak_megabytes(node.process) < alone + 32
    assert "Stopped at your request" in said and " 0 lost" in said and b"step" in output.read_bytes()
    node.wait_until_clean()


def test_finding_a_tree_copies_no_dictionary(node):
    node("harm:nested_dictionary()")
    record(node.name, *arguments_for(node, "--supervisor", "kernel_safe_sup", "--max-seconds", 1), env=node.env)
    node.wait_until_clean()


def test_a_reader_that_stands_still_costs_the_node_no_more(node):
    node("harm:large_binaries()")
    alone = peak_megabytes(node.process)
    with default_recording(node, "--max-cpu", "none", "--max-size", "none") as process:
        os.kill(helper_of(process), signal.SIGSTOP)
        node("harm:large_binaries()")
        os.kill(helper_of(process), signal.SIGCONT)
        stop(process)
    assert peak_megabytes(node.process) < alone + 32


def test_the_limit_on_time_holds_while_the_recorder_hangs(node):
    with default_recording(node, "--max-seconds", 1) as process:
        os.kill(helper_of(process), signal.SIGSTOP)
        try:
            node("harm:large_binaries()")
            wait_for("the limit", lambda: node(TRACED) == "false", 10)
        finally:
            os.kill(helper_of(process), signal.SIGCONT)
        assert "limit of 1 s" in summary(process)


def test_the_crash_that_a_large_message_causes_is_recorded(node, output):
    node("register(uploads, spawn(fun() -> receive Body -> exit({too_large, Body}) end end))")
    with default_recording(node) as process:
        node("uploads ! binary:copy(<<0>>, 300000), timer:sleep(50)")
        stop(process)
    assert "too_large" in erltrace("check", output, status=1).stdout.decode()


def test_a_crash_just_before_a_halt_is_recorded(node, output):
    with default_recording(node, "--until-crash") as process:
        node("spawn(fun() -> timer:sleep(100), {_, M} = spawn_monitor(erlang, exit, [disk_gone]), "
             "receive {_, M, _, _, _} -> timer:sleep(5), halt(1) end end)")
        assert "crashed with disk_gone" in summary(process, 2)


def test_schedulers_may_go_offline(node, output):
    with default_recording(node) as process:
        node("erlang:system_flag(schedulers_online, 1), timer:sleep(400), worker ! {burst, 1, afterwards}")
        node("timer:sleep(50)")
        assert "Stopped at your request" in stop(process)
    assert b"afterwards" in output.read_bytes() and node("code:ensure_loaded(digraph)") == "{module,digraph}"
    node.wait_until_clean()


@pytest.mark.parametrize("node, fill, cause", [("+t 65536", "leak_atoms(500)", "more atoms"),
                                               ("+P 1024", "fill_processes(20)", "more processes")], indirect=["node"])
def test_a_nearly_full_table_is_refused_before_anything_is_added(node, fill, cause):
    node(f"harm:{fill}")
    assert cause in record(node.name, *arguments_for(node), env=node.env, status=2).stderr
    assert node(REMAINS) == "{{flags,[]},{all,false},[],[]}"


def test_a_loop_can_be_upgraded_after_its_calls_were_recorded(node, output):
    node("register(ticker, spawn(harm, loop, [0])), harm:tick(), Before = process_info(whereis(ticker), stack_size)")
    with default_recording(node, "--functions", "harm:loop") as process:
        node("[harm:tick() || _ <- lists:seq(1, 100)], ok")
        assert "Add return to --events" in stop(process)
    assert len(matching(output, 'erltrace.tag == "call"')) == 100
    assert node("process_info(whereis(ticker), stack_size) == Before") == "true"
    load(node, TOOLS / "harm.erl")
    assert node("[harm:tick(), harm:tick(), code:purge(harm), harm:tick()]") == "[ok,ok,false,ok]"


def test_the_callbacks_of_a_behaviour_still_have_their_returns(node, output, write):
    load(node, write(b"""-module(adder). -behaviour(gen_server). -export([init/1, handle_call/3, handle_cast/2]).
        init(_) -> {ok, 0}. handle_call(N, _, S) -> {reply, add(N, S), S}. handle_cast(_, S) -> {noreply, S}.
        add(A, B) -> A + B.""", name="adder.erl"))
    with default_recording(node, "--functions", "adder") as process:
        node("{ok, Adder} = gen_server:start(adder, [], []), gen_server:call(Adder, 5)")
        stop(process)
    assert [re.sub(r"^\{trace_ts,[^,]*,(\w+),\{adder,(\w+),.*", r"\1 \2", line) for line in records(output)
            if re.match(r"\{trace_ts,[^,]*,(call|return_from),", line)] == [
        "call init", "call handle_call", "call add", "return_from handle_call"]


def test_a_module_that_is_loaded_anew_is_traced_again_and_named(node, output):
    with default_recording(node, "--functions", "harm:shared_rows", "--events", "call") as process:
        node("harm:shared_rows()")
        load(node, TOOLS / "harm.erl")
        wait_for("the notice", lambda: b"loaded anew" in output.read_bytes())
        node("harm:shared_rows()")
        stop(process)
    assert len(matching(output, 'erltrace.tag == "call"')) == 2
    assert "It may lack calls of harm, which was loaded during the trace" in erltrace("explain", output).stdout.decode()


def test_a_restart_of_the_node_leaves_no_pattern(node, output):
    with default_recording(node) as process:
        node("init:restart()")
        assert "the connection to the node was lost" in summary(process, 2)
    wait_for("the restart", lambda: can_be_captured(node))
    assert node("erlang:trace_info('receive', match_spec)") == "{match_spec,true}"


def can_be_captured(node):
    command = node.command(processes="all", events="send,receive,evidence", max_seconds=1)
    return subprocess.run(command, env=node.env, capture_output=True).returncode == 0


def test_a_second_recorder_is_no_problem_in_the_first_ones_trace(node, output):
    with default_recording(node) as process:
        assert can_be_captured(node) == (node(HAS_SESSIONS) == "true")
        node("timer:sleep(100)")
        stop(process)
    erltrace("check", output)


@pytest.mark.parametrize("node", ["+P 1000000"], indirect=True)
def test_200000_idle_processes_give_next_to_no_event(node, output):
    node("length([spawn(erlang, hibernate, [erlang, exit, [normal]]) || _ <- lists:seq(1, 200000)])")
    with default_recording(node) as process:
        wait_for("the snapshot", lambda: output.exists() and output.read_bytes().count(b"\x07process") > 200_000, 100)
        node("timer:sleep(1000)")
        stop(process)
    info = json.loads(erltrace("info", "--json", output).stdout)
    assert info["event_count"] < 100 < 200_000 < info["evidence_count"]


class TestWithoutTheNativeTracer:
    """The node has no folder in which the library could be put."""

    @pytest.fixture(autouse=True)
    def no_folder(self, node):
        node('os:putenv("TMPDIR", "/proc/none")')

    def test_the_one_in_erlang_takes_over_and_says_why(self, node, output):
        with default_recording(node) as process:
            node("worker ! {burst, 1, recorded}, timer:sleep(50)")
            stop(process)
        assert b"recorded" in output.read_bytes()
        assert "the native one cannot be loaded in /proc/none: enoent. Give" in notices(records(output))[0]
        node.wait_until_clean()

    def test_it_is_not_taken_in_place_of_one_that_was_asked_for(self, node):
        assert "cannot be loaded" in record(node.name, *arguments_for(node, "--tracer", "native"), env=node.env,
                                            status=2).stderr

    def test_with_one_scheduler_it_has_to_be_asked_for(self, node):
        node("erlang:system_flag(schedulers_online, 1)")
        assert "--tracer erlang takes" in record(node.name, *arguments_for(node), env=node.env, status=2).stderr
        record(node.name, *arguments_for(node, "--tracer", "erlang", "--max-seconds", 1), env=node.env)

    def test_it_stops_when_the_node_goes_down_to_one_scheduler(self, node):
        with default_recording(node) as process:
            node("erlang:system_flag(schedulers_online, 1)")
            assert "it went down to 1 scheduler" in summary(process)
        node.wait_until_clean()

    def test_it_stops_before_a_flood_has_been_copied(self, node, output):
        """All of the flood would take 2 GB, and the node has less. It comes too fast for a pause to end it."""
        with default_recording(node) as process:
            node("worker ! {flood, 6000, fun() -> [lists:seq(1, 20000)] end}, ok")
            assert "to protect the node's memory" in summary(process)
        assert dissect(output, "dropped", options=["-Y", "erltrace.dropped"])
        node.wait_until_clean()


@pytest.mark.parametrize("damage, cause", [(None, "has no native one for"), (b"no library", "cannot be loaded")])
def test_a_missing_or_broken_library_is_named(node, tmp_path, damage, cause):
    folder = shutil.copytree(EXTCAP.parent, tmp_path / "extcap")
    for library in folder.glob("erltrace_tracer.*"):
        library.write_bytes(damage) if damage else library.unlink()
    node.extcap = folder / EXTCAP.name
    subprocess.run(node.command(max_seconds=1), env=node.env, check=True)
    assert cause.encode() in node.output.read_bytes()
    node.wait_until_clean()

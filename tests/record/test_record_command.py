"""erltrace record -- COMMAND."""
import os
import re
import shlex
import signal
import subprocess
import tempfile

import pytest

from capturing import started
from desktop import wait_for
from recording import ERLTRACE, bursts, notices, record, records
from shark import erltrace


def erl(expressions):
    return ["erl", "-noshell", "-eval", expressions]


def send(count, word):
    return f"[self() ! {{N, {word}}} || N <- lists:seq(1, {count})]"


def test_a_halt_loses_nothing_and_the_command_notices_nothing(output):
    program = (
        'io:format("~s~s ~p~n", [io:get_line(""), os:getenv("ERL_AFLAGS"), is_alive()]), '
        '[] = [Setting || "ERLTRACE_" ++ _ = Setting <- os:getenv()], '
        '[] = [Folder || Folder <- code:get_path(), lists:prefix("erltrace-", filename:basename(Folder))], '
        f"{send(20000, 'last')}, halt(7)"
    )
    env = {name: value for name, value in os.environ.items() if not name.startswith("ERLTRACE_")}
    env["ERL_AFLAGS"] = "-theirs 'a b'"
    result = record("-o", output, "--events", "send", "--", *erl(program), status=7, input="typed\n", env=env)
    assert result.stdout == "typed\n-theirs 'a b' false\n"
    assert result.stderr.count("The command failed with status 7") == 1
    lines = records(output)
    assert bursts(lines, "last") == list(range(1, 20001)) and notices(lines) == ["The command failed with status 7"]


@pytest.mark.long
def test_sigterm_reaches_the_command_and_its_shutdown_is_recorded(output):
    program = 'application:ensure_all_started(runtime_tools), io:format("ready~n")'
    with started(ERLTRACE, "record", "-o", output, "--", *erl(program), stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"ready\n"
        process.terminate()
        assert process.wait(60) == 0
    lines = records(output)
    assert any(",unregister,runtime_tools_sup," in line for line in lines) and notices(lines) == []


@pytest.mark.long
def test_one_of_several_vms_is_recorded(output):
    script = "; ".join(f"erl -noshell -eval '{send(1, word)}, halt()'" for word in ("one", "two", "three"))
    text = record("-o", output, "--vm", 2, "--", "sh", "-c", script).stderr
    lines = records(output)
    assert [bursts(lines, word) for word in ("one", "two", "three")] == [[], [1], []]
    assert "started 3 Erlang VMs, and number 2 was recorded" in text


@pytest.mark.long
def test_a_vm_that_is_killed_under_the_erlang_tracer_leaves_a_notice(output):
    record("-o", output, "--tracer", "erlang", "--", *erl('os:cmd("kill -9 " ++ os:getpid())'), status=137)
    ending, failure = notices(records(output))
    assert "its last events may be missing" in ending and failure == "The command failed with status 137"


ENDS = {
    "halt/2": "erlang:halt(0, [{flush, false}])",
    "sensitive": "process_flag(sensitive, true), halt()",
    "kill": 'os:cmd("kill -9 " ++ os:getpid())',
    "stop": "init:stop()",
}


@pytest.mark.long
@pytest.mark.parametrize("end", ENDS)
def test_the_last_events_arrive_however_the_vm_ends(output, end):
    """The recorder is stopped until the VM is at its end, so events are in every queue on the way."""
    program = (
        'Recorder = string:trim(os:cmd("ps -o ppid= -p " ++ os:getpid())), '
        'os:cmd("kill -STOP " ++ Recorder), '
        f'{send(200000, "last")}, os:cmd("(sleep 0.3; kill -CONT " ++ Recorder ++ ") >/dev/null 2>&1 &"), {ENDS[end]}'
    )
    record("-o", output, "--events", "send", "--", *erl(program), status=137 if end == "kill" else 0)
    lines = records(output)
    assert bursts(lines, "last") == list(range(1, 200001))
    assert notices(lines) == ["The command failed with status 137"] * (end == "kill")
    assert any(line.startswith("{stopped,") for line in lines)


@pytest.mark.long
@pytest.mark.parametrize("cut", ["exit(Port, kill)", "port_close(Port)"])
def test_a_vm_that_goes_on_without_us_is_not_taken_to_have_ended_nor_kept_waiting(output, cut):
    """A halt waits for the recorder's keeper process, so that must end as soon as its socket has gone."""
    program = (
        "Keeper = monitor(process, persistent_term:get(erltrace_breakpoints)), "
        f'[{cut} || Port <- erlang:ports(), erlang:port_info(Port, name) =:= {{name, "tcp_inet"}}], '
        "receive {'DOWN', Keeper, _, _, _} -> timer:sleep(300), halt() after 20000 -> halt(3) end"
    )
    record("-o", output, "--", *erl(program))
    (ending,) = notices(records(output))
    assert "its last events may be missing" in ending


@pytest.mark.long
@pytest.mark.parametrize("tracer", ["native", "erlang"])
@pytest.mark.parametrize("end", ["halt()", "init:stop()"])
def test_nothing_of_ours_is_in_the_trace(tmp_path, output, tracer, end):
    """The second VM compiles nothing, and so has loaded the least."""
    program = (
        "process_flag(sensitive, true), "
        "Ours = [Pid || Pid <- processes(), {_, {Module, _, _}} <- [process_info(Pid, current_function)], "
        '               lists:prefix("erltrace", atom_to_list(Module))], '
        'file:write_file("ours", io_lib:format("~w", [Ours]), [raw]), '
        f"process_flag(sensitive, false), self() ! traced, timer:sleep(300), {end}"
    )
    script = f"{shlex.join(erl('halt()'))}; {shlex.join(erl(program))} -kernel inet_backend socket"
    record("-o", output, "--tracer", tracer, "--", "sh", "-c", script, cwd=tmp_path)
    ours = re.findall(r"<0(\.\d+\.0>)", (tmp_path / "ours").read_text())
    words = [r"\b(go_on|held|int|gen_tcp_socket)\b", r"erltrace_(?!from|cut)"]
    signs = re.compile("|".join([*map(re.escape, ours), *words]))
    lines = records(output)
    assert len(ours) >= 5 and any(",send,traced," in line for line in lines)
    assert [line for line in lines if signs.search(line)] == []


@pytest.mark.long
def test_the_window_keeps_no_names_of_the_dead(output):
    """The VM reports that a process has lost its name after it has reported the exit."""
    program = (
        "register(elder, spawn(timer, sleep, [infinity])), timer:sleep(100), "
        "[begin {_, M} = spawn_monitor(fun() -> register(brief, self()) end), receive {_, M, _, _, _} -> ok end end "
        " || _ <- lists:seq(1, 3000)], timer:sleep(1000), self() ! last, halt()"
    )
    record("-o", output, "--keep", 0.3, "--keep-size", 1, "--", *erl(program))
    lines = records(output)
    names = [line.split(",")[2] for line in lines if line.startswith("{name,")]
    assert "elder" in names and "[]" not in names and notices(lines) == ["Only the last 300 ms were kept"]


@pytest.mark.long
def test_the_summary_counts_the_events_that_the_limit_counts(output):
    program = (
        "{ok, S} = gen_udp:open(0, [{ip, loopback}]), {ok, Port} = inet:port(S), "
        "[gen_udp:send(S, {127, 0, 0, 1}, Port, <<N>>) || N <- lists:seq(1, 250)], halt()"
    )
    text = record("-o", output, "--events", "sockets", "--max-events", 300, "--", *erl(program)).stderr
    assert any(",socket,#Port" in line for line in records(output)) and f"{output}: 300 events" in text


def test_sigkill_leaves_no_temporary_files(output):
    with tempfile.TemporaryDirectory() as folder:  # short enough to hold a socket
        command = ERLTRACE, "record", "-o", output, "--", "sh", "-c", "echo ready; read _"
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        with started(*command, env=os.environ | {"TMPDIR": folder}, start_new_session=True, **pipes) as process:
            assert process.stdout.readline() == b"ready\n" and os.listdir(folder)
            os.killpg(process.pid, signal.SIGKILL)
            wait_for("the files to go", lambda: not os.listdir(folder), 10)


@pytest.mark.parametrize("script, status", [("true", 2), ("exit 5", 5)])
def test_a_command_without_a_vm(output, script, status):
    output.write_text("older")
    assert "sh started no Erlang VM" in record("-o", output, "--", "sh", "-c", script, status=status).stderr
    assert output.read_text() == "older"


@pytest.mark.long
def test_a_refusal_keeps_the_command_from_running(output):
    result = record("-o", output, "--events", "nothing", "--", *erl('io:format("ran"), halt()'), status=2)
    assert 'unknown event "nothing"' in result.stderr and result.stdout == "" and not output.exists()


@pytest.mark.long
def test_mix_test(tmp_path, output):
    subprocess.run(["mix", "new", "shop"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "shop/test/shop_test.exs").write_text(
        "defmodule ShopTest do\n use ExUnit.Case\n test \"it\" do\n send(self(), {1, :tested})\n flunk()\n end\nend\n"
    )
    assert "1 test, 1 failure" in record("-o", output, "--", "mix", "test", cwd=tmp_path / "shop", status=2).stdout
    # Erlang would take long to print all the code that passes through the code server.
    erltrace("grep", "--text", "tested", "--tag", "send", output, "-o", tmp_path / "few.trace")
    assert bursts(records(tmp_path / "few.trace"), "tested") == [1]


BULK = """
Forms = [{attribute, 1, module, made}, {attribute, 1, export, [{f, 0}]},
         {function, 1, f, 0, [{clause, 1, [], [], [{atom, 1, in_the_body}]}]}],
{ok, made, Code} = compile:forms(Forms), {module, made} = code:load_binary(made, "", Code),
made:f(), code:delete(made), code:purge(made), io:format("~b", [byte_size(Code)]),
self() ! {carried, #{forms => Forms, code => Code}, <<"FOR1 is no module">>, {function, 1, f, 0, [own]}},
ordsets:from_list([{argument, Code}]),
[gen_server:cast(rex, {remote_dispatch, lists, Time}) || Time <- [runtime, teatime]],
sys:get_state(rex), halt()
"""


@pytest.mark.parametrize("options", [["--tracer", "native"], ["--tracer", "erlang"], ["--no-evidence"]], ids=" ".join)
def test_code_and_chores_are_left_out_unless_dbg_is_to_be_matched(output, options):
    size = record("-o", output, *options, "--functions", "ordsets:from_list", "--", *erl(BULK)).stdout
    lines = records(output)
    header = "70,79,82,49,[0-9,]{7,15},66,69,65,77"  # FOR1, a size, BEAM
    (carried,) = [line for line in lines if ",send,{carried," in line]
    with_code = [line for line in lines if re.search(f"<<{header},", line)]

    def seen(text):
        return [line.split(",")[2] for line in lines if text in line]

    assert any("{argument," in line for line in with_code)
    assert "{function,1,f,0,[own]}" in carried and "<<70,79,82,49,32,105,115," in carried
    if options == ["--no-evidence"]:
        assert carried in with_code and "in_the_body" in carried and "left_out" not in lines[0]
        assert seen("lists,runtime}") == ["send", "'receive'"] and seen("{copy_literals,")
        return
    assert all("{argument," in line for line in with_code) and "{left_out,[code,chores]}" in lines[0]
    assert re.search(rf"\{{'\$erltrace_cut',{size},<<{header}>>\}}", carried)
    assert "{function,1,f,0,'$erltrace_cut'}" in carried
    assert seen("lists,teatime}") == ["send", "'receive'", "took"]
    assert seen("lists,runtime}") == seen("{copy_literals,") == []
    assert erltrace("check", output).stdout == b"Passed.\n"

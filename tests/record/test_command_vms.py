"""Which VM the file holds when a command starts several, and what the verdict then says of the others."""
import os
import signal
import subprocess

import pytest

from capturing import started
from recording import ERLTRACE, bursts, notices, record, records
from shark import erltrace

pytestmark = pytest.mark.long


def vm(word, then="ok"):
    return f"erl -noshell -eval 'self() ! {{1, {word}}}, {then}, timer:sleep(50), halt()'"


def crashing(word):
    return vm(word, "spawn(fun() -> exit(boom) end)")


def held(path):
    lines = records(path)
    return [word for word in ("program", "helper") if bursts(lines, word)]


WAIT_FOR_HELPER = ('file:write_file("up", ""), '
                   '(fun Wait() -> filelib:is_file("done") orelse (timer:sleep(20) =:= ok andalso Wait()) end)()')
BESIDE = f"{vm('program', WAIT_FOR_HELPER)} & until test -e up; do sleep 0.1; done; {vm('helper')}; touch done; wait"


@pytest.mark.parametrize("script, number, status", [
    (f"{vm('helper')}; {vm('program')}", 2, 0),
    (f"{vm('helper')}; {crashing('program')}", 2, 1),
    (f"{crashing('program')}; {vm('helper')}", 1, 1),
    (f"{vm('helper')}; {crashing('program')}; {vm('helper')}", 2, 1),
    (BESIDE, 1, 0),
], ids=["after a compiler", "a crash after it", "a crash before a helper", "a crash between two", "beside a helper"])
def test_the_program_is_found_without_a_number(tmp_path, output, script, number, status):
    said = record("-o", output, "--", "sh", "-c", script, cwd=tmp_path).stderr
    assert held(output) == ["program"] and f"and number {number} was recorded" in said
    verdict = erltrace("check", output, status=status).stdout
    assert b"EXIT boom" in verdict if status else verdict == b"Passed.\n"
    assert notices(records(output)) == [] and not list(tmp_path.glob(".erltrace*"))


def test_a_second_vm_with_a_crash_is_not_passed_over(output):
    first = vm("helper", "spawn(fun() -> exit(other) end)")
    record("-o", output, "--", "sh", "-c", f"{first}; {crashing('program')}")
    assert held(output) == ["program"]
    assert b"VM 1 of the command, which has a problem too" in erltrace(
        "check", "--allow-reason", "boom", output, status=1).stdout


def test_a_vm_that_is_killed_behind_a_script_is_not_called_healthy(output):
    killed = vm("program", 'os:cmd("kill -9 " ++ os:getpid())')
    record("-o", output, "--", "sh", "-c", f"{killed}; true")
    assert held(output) == ["program"]
    assert b"as when it is killed" in erltrace("check", output, status=1).stdout
    record("-o", output, "--", "sh", "-c", f"{killed}; {vm('helper')}")
    assert b"VM 1 of the command" in erltrace("check", output, status=1).stdout


@pytest.mark.parametrize("flush", ["true", "false"])
def test_a_vm_that_halts_at_once_behind_a_script_has_ended_in_order(output, flush):
    record("-o", output, "--", "sh", "-c", vm("program", f"erlang:halt(0, [{{flush, {flush}}}])") + "; true")
    assert held(output) == ["program"] and erltrace("check", output).stdout == b"Passed.\n"
    assert b"erltrace_halts" not in output.read_bytes()


def test_a_vm_that_lacks_the_function_runs_on_and_is_not_called_healthy(tmp_path, output):
    (tmp_path / "shop.erl").write_text("-module(shop). -export([buy/0]). buy() -> ok.")
    subprocess.run(["erlc", "shop.erl"], cwd=tmp_path, check=True)
    script = f"(cd / && {vm('helper')}) && {vm('program', 'shop:buy()')}"
    record("-o", output, "--functions", "shop", "--", "sh", "-c", script, cwd=tmp_path)
    assert held(output) == ["program"]
    assert b"VM 1 of the command, since shop matches no function" in erltrace("check", output, status=1).stdout


def test_the_commands_own_vm_does_not_run_if_it_lacks_the_function(output):
    result = record("-o", output, "--functions", "shop", "--", "erl", "-noshell", "-eval", 'io:format("ran"), halt()',
                    status=2)
    assert "shop matches no function" in result.stderr and result.stdout == ""


def test_a_stream_holds_the_first_vm_and_says_so(output):
    with output.open("wb") as stream:
        subprocess.run([ERLTRACE, "record", "--", "sh", "-c", f"{vm('helper')}; {crashing('program')}"], stdout=stream,
                       check=True, timeout=120)
    assert held(output) == ["helper"]
    assert b"VM 2 of the command" in erltrace("check", output, status=1).stdout


def test_a_crash_before_a_restart_is_kept(output):
    once = 'os:getenv("AGAIN") =:= "1" orelse begin os:putenv("AGAIN", "1"), spawn(fun() -> exit(boom) end), ' \
           "timer:sleep(50), init:restart(), timer:sleep(infinity) end"
    assert "Erlang VMs" not in record("-o", output, "--", "sh", "-c", vm("program", once)).stderr
    assert b"EXIT boom" in erltrace("check", output, status=1).stdout


@pytest.mark.parametrize("first", [vm("helper"), crashing("helper")], ids=["sound", "crashed"])
def test_a_recorder_that_is_killed_in_a_later_vm_leaves_no_passing_file(output, first):
    script = f"""{first}; {vm('program', 'timer:sleep(500), io:format("ready~n"), timer:sleep(infinity)')}"""
    command = ERLTRACE, "record", "-o", output, "--", "sh", "-c", script
    with started(*command, stdout=subprocess.PIPE, start_new_session=True) as process:
        assert process.stdout.readline() == b"ready\n"
        os.killpg(process.pid, signal.SIGKILL)
    erltrace("check", output, status=1)

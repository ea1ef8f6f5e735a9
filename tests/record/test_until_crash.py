"""record --until-crash ends on what explain calls a crash, and waits on through any other kill."""
import json
import signal

import pytest

from capturing import running_node
from recording import arguments_for, record, recording, records, summary
from shark import erltrace

pytestmark = pytest.mark.long

POOL = """
-module(pool).
-export([start/0, add/2, stop/1, init/1, worker/1]).
start() -> {ok, Pid} = supervisor:start_link({local, pool}, pool, []), unlink(Pid).
init([]) -> {ok, {#{intensity => 9}, []}}.
add(Name, Shutdown) ->
    {ok, _} = supervisor:start_child(pool, #{id => Name, start => {pool, worker, [Name]}, shutdown => Shutdown}).
stop(Name) -> ok = supervisor:terminate_child(pool, Name).
worker(Name) ->
    Pid = proc_lib:spawn_link(fun() -> process_flag(trap_exit, true), timer:sleep(infinity) end),
    register(Name, Pid),
    {ok, Pid}.
"""
TASKS = """
for _ <- 1..3 do
  Task.shutdown(Task.async(fn -> Process.sleep(:infinity) end), :brutal_kill)
  Process.sleep(400)
end
"""


@pytest.fixture
def node(tmp_path):
    (tmp_path / "pool.erl").write_text(POOL)
    with running_node(tmp_path) as running:
        running(f'{{ok, M, B}} = compile:file("{tmp_path}/pool", [binary]), code:load_binary(M, "pool", B)')
        running("pool:start(), pool:add(elder, brutal_kill), pool:add(victim, 1200)")
        yield running


def waiting(node, *options):
    return recording(node.name, *arguments_for(node, "--until-crash", "--max-seconds", 60, *options), env=node.env)


@pytest.mark.parametrize("crash", ["exit(whereis(victim), kill)", "pool:stop(victim)"], ids=["murder", "slow stop"])
def test_orderly_kills_are_passed_over_until_a_kill_that_is_a_crash(node, crash):
    """The children that are stopped began before the recording, before the kept seconds, and within those.
    The supervisor waits for the slow child for longer than is kept."""
    with waiting(node, "--keep", 0.5) as process:
        node("pool:add(middle, brutal_kill), timer:sleep(700), pool:add(young, brutal_kill), timer:sleep(20)")
        node("[pool:stop(Name) || Name <- [elder, middle, young]], timer:sleep(2000)")
        assert process.poll() is None and not (node.folder / "out.trace").exists()
        number = node("whereis(victim)").split(".")[1]
        node(f"pool:add(last, brutal_kill), timer:sleep(20), pool:stop(last), {crash}")
        assert f".{number}.0> crashed with killed" in summary(process)
    (problem,) = json.loads(erltrace("explain", "--json", node.folder / "out.trace").stdout)["problems"]
    assert problem["kind"] == "crash" and "victim" in problem["text"]


@pytest.mark.parametrize("kill, status", [("pool:stop(elder)", 1), ("exit(whereis(elder), kill)", 0)])
def test_a_kill_just_before_the_user_stops_it_is_judged_and_written(node, kill, status):
    with waiting(node) as process:
        node(f"{kill}, timer:sleep(20)")
        process.send_signal(signal.SIGINT)
        assert ("No process crashed" in summary(process, status)) == bool(status)
    assert sum(",exit,killed," in line for line in records(node.folder / "out.trace")) == 1


def test_a_task_that_its_owner_kills_is_no_crash(tmp_path):
    output = tmp_path / "out.trace"
    assert "No process crashed" in record("-o", output, "--until-crash", "--", "elixir", "-e", TASKS).stderr
    assert sum(",exit,killed," in line for line in records(output)) >= 3

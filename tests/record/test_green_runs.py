"""Test runs and netsplits in which nothing crashes, though many processes end with other reasons than normal."""
import json
import subprocess

import pytest

from capturing import COOKIE, Node, running_node, started
from recording import arguments_for, record, recording, summary, wait_for_bytes
from shark import TOOLS, erltrace, matching

pytestmark = pytest.mark.long

UNUSUAL_EXIT = 'erltrace.tag == "exit" && erltrace.reason != "normal" && erltrace.reason != "shutdown"'
SUITE = """
-module(green_SUITE).
-export([all/0, links/1, skipped/1]).
all() -> [links, skipped].
links(_) -> spawn_link(timer, sleep, [infinity]), ok.
skipped(_) -> {skip, later}.
"""
EX_UNIT = """
defmodule GreenTest do
  use ExUnit.Case

  test "stops and ignores tasks" do
    start_supervised!({Task, fn -> Process.sleep(:infinity) end}, shutdown: :brutal_kill)
    Task.ignore(Task.async(fn -> Process.sleep(20) end))
    Task.ignore(Task.Supervisor.async_nolink(start_supervised!(Task.Supervisor), fn -> Process.sleep(20) end))
    Process.sleep(50)
    assert Green.hello() == :world
  end
end
"""


def assert_is_green(path, least_unusual_exits):
    assert len(matching(path, UNUSUAL_EXIT)) >= least_unusual_exits
    assert erltrace("check", "--fail-on", "logged-error,alarm,node-down", path).stdout == b"Passed.\n"


def test_common_test_with_cover_and_the_compiler(tmp_path):
    (tmp_path / "green_SUITE.erl").write_text(SUITE)
    program = (
        "{ok, _} = compile:file(green_SUITE, [debug_info]), {ok, _} = cover:compile_beam(green_SUITE), "
        "{1, 0, {1, 0}} = ct:run_test([{suite, green_SUITE}, {auto_compile, false}]), "
        "{result, [_ | _], []} = cover:analyse([green_SUITE]), halt()"
    )
    record("-o", "out.trace", "--", "erl", "-noshell", "-eval", program, cwd=tmp_path)
    assert_is_green(tmp_path / "out.trace", 8)


def test_ct_run(tmp_path):
    (tmp_path / "green_SUITE.erl").write_text(SUITE)
    said = record("-o", "out.trace", "--", "ct_run", "-noshell", "-start_epmd", "false", "-dist_listen", "false",
                  "-setcookie", COOKIE, "-suite", "green_SUITE", cwd=tmp_path).stdout
    assert "1 ok, 0 failed, 1 skipped" in said
    assert_is_green(tmp_path / "out.trace", 4)


@pytest.mark.parametrize("flags", [["-noshell", "-s", "init", "stop"], []], ids=["stop", "a shell without input"])
def test_a_vm_that_does_nothing(tmp_path, flags):
    record("-o", "out.trace", "--", "erl", *flags, cwd=tmp_path, stdin=subprocess.DEVNULL)
    assert_is_green(tmp_path / "out.trace", 0)


def test_mix_test_with_cover(tmp_path):
    subprocess.run(["mix", "new", "green"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "green/test/green_test.exs").write_text(EX_UNIT)
    record("-o", "../out.trace", "--", "mix", "test", "--cover", cwd=tmp_path / "green")
    assert_is_green(tmp_path / "out.trace", 3)


@pytest.mark.parametrize("split", ["erlang:disconnect_node(peer@localhost)",
                                   "erpc:cast(peer@localhost, erlang, halt, [])"])
def test_a_netsplit_names_the_node_and_is_no_crash(tmp_path, split):
    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with running_node(tmp_path) as node, started(
        "escript", TOOLS / "node.escript", COOKIE, "peer@localhost", "127.0.0.1", env=node.env, **pipes
    ) as process:
        assert Node("peer@localhost", process, node.env, tmp_path)("node()") == "peer@localhost"
        assert node("net_adm:ping(peer@localhost)") == "pong"
        with recording(node.name, *arguments_for(node), env=node.env) as recorder:
            node(split)
            wait_for_bytes(tmp_path / "out.trace", b"nodedown")
            recorder.terminate()
            summary(recorder)
    (problem,) = json.loads(erltrace("explain", "--json", tmp_path / "out.trace").stdout)["problems"]
    assert (problem["kind"], problem["text"]) == ("node_down", "1. The node peer@localhost was lost")

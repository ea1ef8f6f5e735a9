"""erltrace-node: what it captures from a real node, and that it leaves the node as it was."""
import contextlib
import os
import pathlib
import signal
import subprocess

import pytest

from capturing import COOKIE, REMAINS, helper_of, running_node, tshark_command
from shark import INFO, bare_environment, dissect, matching

pytestmark = pytest.mark.long

# The agent's processes have the helper's group leader. All but the guard have one link, which is to the guard.
KILL_ALL_BUT_THE_GUARD = (
    "[exit(P, kill) || P <- processes(), [{_, Leader}, {_, [_]}] <- [process_info(P, [group_leader, links])], "
    "node(Leader) =/= node()]"
)


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        yield running


def command_lines(node):
    """Those of the processes that share the node's epmd, and so not those of a test that runs beside this one."""
    mark = f"ERL_EPMD_PORT={node.env['ERL_EPMD_PORT']}".encode()
    for process in pathlib.Path("/proc").iterdir():
        with contextlib.suppress(OSError):  # it is no process, or has just ended
            if mark in (process / "environ").read_bytes().split(b"\0"):
                yield (process / "cmdline").read_bytes()


def test_a_node_through_tshark_stops_at_its_count(node):
    options = node.options(
        events="receive,return", functions="lists:seq/2, :lists.last", max_events=6, no_snapshot=True
    )
    with node.capturing(tshark_command("erltrace-node", options, node.output)) as tshark:
        assert node("nodes()") == "[]"
        lines = list(command_lines(node))
        assert any(b"erltrace_helper" in line for line in lines)
        assert [line for line in lines if COOKIE.encode() in line and b"node.escript" not in line] == []
        node(
            "worker ! {apply, lists, seq, [1, 2]}, timer:sleep(20), "
            "[worker ! {apply, lists, seq, [1, 1]} || _ <- [1, 2]]"
        )
        assert tshark.wait(30) == 0
    frames = dissect(node.output, INFO, "call_in", "tag")
    assert len(frames) == 9 and frames[2]["tag"] == ["name"] and frames[5]["call_in"] == ["4"]
    assert frames[5].one(INFO).startswith("RETURN lists:seq/2 → [1,2]")
    assert "limit of 6 events" in frames[9].one(INFO) and COOKIE.encode() not in node.output.read_bytes()
    node.wait_until_clean()


@pytest.mark.parametrize(
    "options, reason", [({"max_seconds": 1}, "limit of 1 s"), ({"max_rate": 100}, "100 events a second")], ids=str
)
def test_it_stops_by_itself_and_never_sees_itself(node, options, reason):
    with node.capturing(node.command(processes="all", events="send,receive,procs", **options)) as capture:
        node("worker ! {burst, 500, x}")
        assert capture.wait(30) == 0
    frames = list(dissect(node.output, INFO, "erlterm.node").values())
    assert frames[-1].one(INFO).endswith(reason)
    assert {name for frame in frames for name in frame["erlterm.node"]} == {"target@localhost"}
    node.wait_until_clean()


def test_the_node_is_left_as_it_was_when_the_capture_is_killed(node):
    with node.capturing(node.command(processes="all", functions="lists")) as capture:
        assert node(REMAINS) != "{{flags,[]},{all,false},[],[]}"
        capture.kill()
        capture.wait(30)
        node.wait_until_clean()


@pytest.mark.exhaustive
@pytest.mark.parametrize(
    "end, cause",
    [
        ("SIGKILL", "the Erlang helper was ended by signal 9"),
        ("SIGUSR1", "the Erlang helper ended unexpectedly, with status 1"),
        ("[erlang:disconnect_node(Node) || Node <- nodes(hidden)]", "the connection to the node was lost"),
        (KILL_ALL_BUT_THE_GUARD, "our process on the node ended with killed"),
    ],
    ids=["helper killed", "helper crashes", "connection", "tracer"],
)
def test_a_capture_that_breaks_off_says_so_and_leaves_nothing(node, end, cause):
    with node.capturing(node.command(processes="all", functions="lists"), stderr=subprocess.PIPE, text=True) as capture:
        if end.startswith("SIG"):
            os.kill(helper_of(capture), getattr(signal, end))
        else:
            node(end)
        assert capture.wait(30) == 1 and capture.stderr.read().endswith(f"erltrace: {cause}\n")
    assert node.output.read_bytes().endswith(cause.encode())
    node.wait_until_clean()


def test_tshark_shows_that_the_node_was_killed(node):
    command = tshark_command("erltrace-node", node.options(), node.output)
    with node.capturing(command, stderr=subprocess.PIPE, text=True) as tshark:
        node.process.kill()
        assert "erltrace: the connection to the node was lost" in tshark.communicate(timeout=30)[1]
    last = list(dissect(node.output, INFO, "tag").values())[-1]
    assert last["tag"] == ["notice"] and "the connection to the node was lost" in last.one(INFO)


def test_the_users_own_stop_is_no_failure(node):
    options = node.options(processes="all", functions="lists:seq", copy_dictionaries="true")
    command = tshark_command("erltrace-node", options, node.output)
    with node.capturing(command, stderr=subprocess.PIPE, text=True) as tshark:
        tshark.send_signal(signal.SIGINT)
        assert "erltrace:" not in tshark.communicate(timeout=30)[1] and tshark.returncode == 0
    assert b"notice" not in node.output.read_bytes()
    node.wait_until_clean()


def test_the_zeros_that_wiresharks_dialog_saves_mean_no_value(node):
    command = node.command(max_seconds=1, max_rate=0, max_term_size=0, dist_port=0)
    subprocess.run(command, env=node.env, check=True)
    assert node.output.read_bytes().endswith(b"Tracing stopped at the limit of 1 s")


def test_another_tracer_is_not_disturbed(node):
    node("erlang:trace(whereis(worker), true, [procs])")
    result = subprocess.run(node.command(max_seconds=1), env=node.env, capture_output=True, text=True)
    assert (
        ("another tracer" in result.stderr)
        == (result.returncode != 0)
        == (node("erlang:system_info(otp_release)") < '"27"')
    )
    assert node("erlang:trace_info(whereis(worker), flags)") == "{flags,[procs]}"


def test_two_captures_do_not_feed_on_each_other(node, tmp_path):
    options = dict(processes="all", events="send,receive", max_seconds=2)
    with node.capturing(node.command(**options)) as first:
        node.output = tmp_path / "second.pcap"
        subprocess.run(node.command(**options), env=node.env, capture_output=True)
        assert first.wait(30) == 0
    assert matching(tmp_path / "live.pcap", 'erltrace.message.tag == "trace_ts" || erltrace.dropped') == []


def test_each_mistake_is_named(node, write):
    for options, cause in [
        ({"cookie_file": write(b"wrong")}, "cookie is wrong"),
        ({"node": "other@localhost"}, "unknown node"),
        ({"functions": "My.App.run/2"}, "My.App.run/2 matches no function"),
        ({"processes": "<0.9999.0>"}, "no process"),
        ({"processes": "<other@h.0.0>"}, "another node"),
        ({"functions": "lists:'_'/2"}, "needs a function's name"),
        ({"functions": 'os:cmd("true")'}, "is no function"),
    ]:
        assert cause in node.refusal(**options)
    assert (
        "needs Erlang"
        in subprocess.run(node.command(), env=bare_environment(PATH="/nowhere"), capture_output=True, text=True).stderr
    )
    node.wait_until_clean()

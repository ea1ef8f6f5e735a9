"""What explain says of faults that make no crash, on a real node. quiet.erl has them."""
import json
import re

import pytest

from capturing import running_node
from recording import arguments_for, record, recording, records, summary
from shark import TOOLS, erltrace
from shopping import load, until

pytestmark = pytest.mark.long

SOURCE = TOOLS / "quiet.erl"


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        load(running, SOURCE)
        yield running


def place(name):
    lines = SOURCE.read_text().splitlines()
    return f"quiet.erl:{next(number for number, line in enumerate(lines, 1) if line.endswith('% ' + name))})"


def recorded(node, before=(), during=(), options=()):
    """Gives the file, and what each function of quiet.erl returned."""
    results = {name: node(f"quiet:{name}()") for name in before}
    if "deaf_peer" in before:
        node("timer:sleep(5000)")  # On OTP 25 a blocked send wakes once, after so long.
    with recording(node.name, *arguments_for(node, "--max-seconds", 4, *options), env=node.env) as process:
        results |= {name: node(f"quiet:{name}()") for name in during}
        summary(process)
    node.wait_until_clean()
    return node.folder / "out.trace", results


def stories(path, kind):
    """Each problem of this kind as one text."""
    told = json.loads(erltrace("explain", "--json", "--all", path).stdout)["problems"]
    return [
        "\n".join(f"{row['text']} {row.get('line', '')}" for row in [item, *item["details"]])
        for item in told
        if item["kind"] == kind
    ]


def assert_told(texts, *expected):
    """Each list of words is in one of the texts, in that order, and no text is left over."""
    print(*texts, sep="\n\n")
    patterns = [re.compile(".*".join(map(re.escape, words)), re.S) for words in expected]
    assert [sum(bool(pattern.search(text)) for text in texts) for pattern in patterns] == [1] * len(texts)


@pytest.mark.parametrize("when", ["before", "during"])
def test_what_is_stuck_is_named_with_its_line(node, when):
    path, results = recorded(node, **{when: ["deaf_peer", "hung_callback", "held_lock", "slow_stop"]})
    assert_told(
        stories(path, "stuck"),
        ["writer is blocked in a send", place("send"), f"peer 127.0.0.1:{results['deaf_peer']}"],
        ["printer stands still", "holds up 3 processes", "quiet:forever/0"],
        ["compactor does not release a lock", "LOCK tree"],
        ["shards waits for a child", "shards → shard ", "shard  STILL", "quiet:forever/0"],
    )
    erltrace("check", path)
    erltrace("check", "--fail-on", "stuck", path, status=1)


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_start_closes_a_cycle(node, when):
    path, _ = recorded(node, **{when: ["child_calls_parent"]})
    assert_told(stories(path, "deadlock"), ["Deadlock: 2 processes", "room → rooms", place("init")])
    erltrace("check", path, status=1)


TWO_TASKS = """
{:ok, boss} = Agent.start(fn -> nil end)
Agent.cast(boss, fn _ ->
  slow = Task.async(fn -> Process.sleep(60_000) end)
  Task.async(fn -> Agent.get(boss, & &1, :infinity) end)
  Task.await(slow, :infinity)
end)
Process.sleep(2500)
"""


def test_a_task_that_waits_its_turn_while_another_is_awaited_is_no_deadlock(tmp_path):
    record("-o", "out.trace", "--", "elixir", "-e", TWO_TASKS, cwd=tmp_path)
    assert stories(tmp_path / "out.trace", "deadlock") == []
    assert_told(stories(tmp_path / "out.trace", "stuck"), ["stands still", "Task.await"])


def test_a_server_that_is_not_still_can_hold_others_up(node):
    path, _ = recorded(node, during=["postponing", "dry_pool", "spinning", "crossed_locks"])
    assert_told(
        stories(path, "stuck"),
        ["channel postpones calls", "holds up 3 processes", "in the state offline"],
        ["pool does not get back", "holds up 3 processes", "×2 pool → poller"],
        ["parser takes no more calls", "holds up 3 processes", place("spin")],
    )
    (cycle,) = stories(path, "deadlock")
    assert "left  LOCK left" in cycle and "right  LOCK right" in cycle


def test_a_server_that_spun_or_was_suspended_before_the_recording_is_named(node):
    path, _ = recorded(node, before=["spinning", "suspended"])
    told = stories(path, "stuck")
    assert_told(told, ["parser takes none of the calls", "×3"], ["paused stands still"])
    assert place("spin") in "".join(told)
    assert "blocked in a send" not in "".join(told)


def test_a_pool_that_was_dry_before_the_recording_is_not_called_healthy(node):
    node("quiet:dry_pool(), timer:sleep(100), sys:replace_state(pool, fun(S) -> monitor(process, poller), S end)")
    text = erltrace("explain", recorded(node)[0]).stdout.decode()
    assert "it monitors poller, as a pool does its borrowers (guess)" in text and "No problems" not in text


def test_what_grows_is_named_with_its_source(node):
    path, results = recorded(node, ["monitors"], ["leak", "timers", "table", "mailbox", "atoms", "ports"])
    peer = f"most often to 127.0.0.1:{results['ports']}"
    assert_told(
        stories(path, "growth"),
        ["The processes of quiet:forever/0 grew", "started by", "lobby_door →"],
        ["The ticks of one timer at fetcher grew", "RECV poll"],
        ["The monitors of topics grew", "are on dashboard"],
        ["The memory of the table pages grew", "visits  TABLE"],
        ["The mailbox of archive grew", "from feeder"],
        ["The ports on target@localhost grew", "owns the most prober", peer, "The atoms on target@localhost grew"],
    )
    erltrace("check", path)
    erltrace("check", "--fail-on", "growth", path, status=1)


def test_a_process_that_may_have_too_many_monitors_is_not_asked_for_them(node):
    node("quiet:crowd_of_monitors(500000)")
    path, _ = recorded(node)
    assert max(map(int, re.findall(r"{memory,(\d+)", "".join(tagged(path, "usage"))))) < 500000 * 64
    text = erltrace("explain", path).stdout.decode()
    assert "The memory of monitors, links, timers and messages on" in text and "No problems" not in text


def test_the_samples_go_on_while_messages_are_paused(node):
    node("spawn(fun Chat() -> self() ! lists:seq(1, 200), receive _ -> Chat() end end)")
    options = "--max-size", 3
    path, _ = recorded(node, during=["hung_callback", "table", "child_calls_parent"], options=options)
    assert json.loads(erltrace("explain", "--json", path).stdout)["coverage"]["paused"] > 3
    assert_told(stories(path, "stuck"), ["printer stands still", "holds up 3 processes"])
    assert_told(stories(path, "growth"), ["The memory of the table pages grew"])
    assert_told(stories(path, "deadlock"), ["Deadlock: 2 processes", place("init")])


def test_the_end_that_is_kept_has_the_samples_before_it(node):
    path, _ = recorded(node, before=["healthy", "hung_callback"], during=["table"], options=["--keep", 1])
    assert_told(stories(path, "stuck"), ["printer stands still"])
    assert_told(stories(path, "growth"), ["The memory of the table pages grew"])


@pytest.mark.parametrize("when", ["before", "during"])
def test_a_healthy_node_has_no_problem(node, when):
    path, _ = recorded(node, **{when: ["healthy"]})
    assert erltrace("check", "--fail-on", "growth,stuck", path).stdout == b"Passed.\n"
    assert json.loads(erltrace("explain", "--json", path).stdout)["problems"] == []


def tagged(path, tag):
    return [line for line in records(path) if line.startswith(f"{{{tag},")]


def test_a_busy_port_is_reported_and_the_node_is_left_as_it_was(node):
    settings = "{erlang:system_monitor(), erlang:statistics(scheduler_wall_time)}"
    before = node(settings)
    path, _ = recorded(node, during=["deaf_program"])
    assert "{kind,busy_port}" in tagged(path, "stall")[0]
    assert_told(stories(path, "stuck"), ["piper is blocked in a send", "unsent"])
    until(node, f"{settings} == {before}")


def test_a_system_monitor_of_the_node_stays_and_gets_its_reports(node):
    node("Own = spawn(quiet, forever, []), erlang:system_monitor(Own, [busy_port])")
    recorded(node, during=["deaf_program"])
    assert node("erlang:system_monitor() == {Own, [busy_port]}") == "true"
    assert node("process_info(Own, message_queue_len)") == "{message_queue_len,1}"


def test_the_figures_are_those_of_the_node_and_no_data_comes_with_them(node):
    node("Holder = spawn(fun() -> put(key, in_dictionary), T = ets:new(kept, [named_table]), "
         "ets:insert(T, [{N, in_table} || N <- lists:seq(1, 50000)]), L = lists:seq(1, 1000000), "
         "Bytes = binary:copy(<<1>>, 5000000), garbage_collect(), receive never -> {L, Bytes, in_state} end end), "
         "[Holder ! in_mailbox || _ <- lists:seq(1, 20)], timer:sleep(500)")
    path, _ = recorded(node, options=["--no-snapshot"])
    (memory,) = re.findall(r"\d+", node("process_info(Holder, memory)"))
    usage = next(line for line in reversed(tagged(path, "usage")) if f"{{memory,{memory}}}" in line)
    assert "{queue_length,20}" in usage and "{binaries,5000000}" in usage
    table = node("[{rows, ets:info(kept, size)}, {memory, 8 * ets:info(kept, memory)}]")
    assert table[1:-1] in next(line for line in tagged(path, "table") if "{name,kept}" in line)
    assert f"{{atom_limit,{node('erlang:system_info(atom_limit)')}}}" in tagged(path, "vitals")[-1]
    assert not re.search(rb"in_(dictionary|table|state|mailbox)", path.read_bytes())


def test_a_large_node_has_what_matters_looked_at_first_and_the_rest_is_told_of(node):
    node("length([spawn(quiet, forever, []) || _ <- lists:seq(1, 20000)])")
    path, _ = recorded(node, before=["hung_callback"])
    assert_told(stories(path, "stuck"), ["printer stands still"])
    assert re.search(rb"too short for a look at \d{4,5} of the idle", erltrace("explain", path).stdout)

"""Who killed it, and what went with it, on a real node. mishaps.erl has the scenes."""
import contextlib
import json
import re

import pytest

from recording import arguments_for, recording, summary
from shark import INFO, TOOLS, WITH_PARTIES, dissect, erltrace, microseconds_in
from shopping import load

pytestmark = pytest.mark.long

WENT = "as the ETS table (prices|#Ref<.*>) went with its owner keeper"
LOOK_UP = "spawn(ets, lookup, [Table, tea]), timer:sleep(50)"


@pytest.fixture(autouse=True)
def prepared(node):
    load(node, TOOLS / "mishaps.erl")
    node("logger:set_primary_config(level, error), logger:remove_handler(default)")


@contextlib.contextmanager
def recorded(node, *options):
    with recording(node.name, *arguments_for(node, *options), env=node.env) as process:
        yield
        node("timer:sleep(50)")
        process.terminate()
        summary(process)


@contextlib.contextmanager
def paused(node, output, *options):
    with recorded(node, "--max-size", 1, "--max-seconds", 3600, *options):
        while b"paused" not in output.read_bytes():
            node("worker ! {burst, 200, x}, timer:sleep(10)")
        node("timer:sleep(100)")
        yield
    assert b"resumed" not in output.read_bytes()


def headings(path):
    problems = json.loads(erltrace("explain", "--json", path).stdout)["problems"]
    return [problem["text"].split(". ", 1)[1] for problem in problems if problem["kind"] in ("crash", "logged_error")]


def led_to(path, field):
    """The lines of the frames that this field leads to, from those that have it."""
    frames = dissect(path, field, INFO, options=["-2", *WITH_PARTIES])
    return [frames[int(frame.one(field))].one(INFO) for frame in frames.values() if frame[field]]


@pytest.mark.parametrize("tracer", ["native", "erlang"])
@pytest.mark.parametrize("in_pause", [False, True])
def test_a_kill_has_its_caller_and_line(node, output, tracer, in_pause):
    with paused(node, output, "--tracer", tracer) if in_pause else recorded(node, "--tracer", tracer):
        line = node("mishaps:kill(kill)")
    assert headings(output) == ["victim was killed by killer"]
    (signal,) = led_to(output, "killed_by")
    assert re.fullmatch(rf"killer → victim  SIGNAL kill from mishaps:.* \(.*mishaps.erl:{line}\)", signal)
    assert not dissect(output, options=["-Y", 'erltrace.tag == "call"'])
    node.wait_until_clean()


def test_the_reason_of_a_signal_has_no_secrets(node, output):
    with recorded(node):
        node('mishaps:kill({refused, [{password, <<"hunter2">>}]})')
    assert headings(output) == ["victim was killed by killer"] and b"hunter2" not in output.read_bytes()


@pytest.mark.parametrize("events", ["procs,call", "procs,call,sender"])
def test_a_traced_call_gives_the_same(node, output, events):
    with recorded(node, "--events", events, "--functions", "erlang:exit/2"):
        node("mishaps:kill(kill)")
    assert headings(output) == ["victim was killed by killer"]
    assert len(dissect(output, options=["-Y", 'erltrace.tag == "call"'])) == 1


@pytest.mark.parametrize("events", ["send,receive,procs", "send,receive,procs,evidence"])
def test_a_purge_has_its_module_and_who_loaded_that(node, output, events):
    with recorded(node, "--events", events, "--max-cpu", "none"):
        node("mishaps:purge()")
    (heading,) = headings(output)
    assert re.fullmatch("victim was killed by a purge of the module stale(, likely)? for deployer", heading)


def test_a_purge_in_a_pause_has_its_module(node, output):
    with paused(node, output):
        node("mishaps:purge()")
    assert headings(output) == ["victim was killed by a purge of the module stale"]


@pytest.mark.parametrize(
    "is_logged, events, heading",
    [
        ("true", "send,receive,procs,evidence", "victim was killed by the VM, as its heap passed max_heap_size"),
        ("true", "receive,procs", "victim was killed by the VM, as its heap passed max_heap_size"),
        ("false", "procs,gc", "victim was killed by the VM, as its heap passed max_heap_size"),
        ("false", "send,receive,procs,evidence", "victim crashed"),
    ],
)
def test_the_limit_of_a_heap(node, output, is_logged, events, heading):
    with recorded(node, "--events", events):
        node(f"mishaps:outgrow({is_logged})")
    assert headings(output) == [heading]


@pytest.mark.parametrize("in_pause", [False, True])
def test_a_supervisors_kill_is_a_crash_only_after_a_timeout(node, output, in_pause):
    with paused(node, output) if in_pause else recorded(node):
        node("mishaps:stop_child(brutal_kill), gen_server:stop(boss)")
        microseconds = int(node("element(1, timer:tc(mishaps, stop_child, [200]))"))
    (heading,) = headings(output)
    words, wait = heading.split(" within ")
    assert words == "victim was killed by its supervisor boss, as it did not stop"
    assert 200_000 <= microseconds_in(wait) <= microseconds
    assert len(led_to(output, "killed_by")) == 2


@pytest.mark.parametrize("options", ["[named_table]", "[]"])
@pytest.mark.parametrize("is_older", [False, True])
def test_a_table_goes_with_its_owner(node, output, options, is_older):
    make = f"Table = mishaps:own(keeper, {options})"
    node(make if is_older else "ok")
    with recorded(node):
        node("timer:sleep(300)" if is_older else make)
        node(f"mishaps:lose(keeper, fun() -> ok end), {LOOK_UP}")
    (heading,) = headings(output)
    assert re.fullmatch(f".* crashed, {WENT}", heading)
    assert set(led_to(output, "table_gone_in")) == {"keeper  EXIT normal"}


@pytest.mark.parametrize("events, returns", [("call", []), ("return", ["return_from"])])
def test_tracing_the_making_of_a_table_gives_only_what_was_asked_for(node, output, events, returns):
    with recorded(node, "--events", f"procs,vitals,{events}", "--functions", "ets:new/2"):
        node("mishaps:own(keeper, [])")
    frames = dissect(output, "tag", options=["-Y", 'erltrace.tag in {"call", "return_from", "table_new"}'])
    assert [frame.one("tag") for frame in frames.values()] == ["call", "table_new", *returns]


def test_a_table_that_has_passed_to_its_heir_goes_with_that(node, output):
    with recorded(node):
        node("Heir = spawn(fun() -> receive {_, _, _, _} -> receive Fun -> Fun() end end end), register(heir, Heir)")
        node("Table = mishaps:own(keeper, [named_table, {heir, Heir, gift}])")
        node(f"mishaps:lose(keeper, fun() -> ok end), mishaps:lose(heir, fun() -> exit(tired) end), {LOOK_UP}")
    assert headings(output) == ["heir crashed, the first of 2 abnormal exits"]
    assert set(led_to(output, "table_gone_in")) == {"heir  EXIT tired"}


@pytest.mark.parametrize("deed, verb", [("ets:delete(Table)", "DELETE"), ("ets:rename(Table, costs)", "RENAME")])
def test_a_table_that_was_removed_did_not_go_with_its_owner(node, output, deed, verb):
    with recorded(node):
        node(f"Table = mishaps:own(keeper, [named_table]), mishaps:lose(keeper, fun() -> {deed} end), {LOOK_UP}")
    (heading,) = headings(output)
    assert heading.endswith("crashed, as the ETS table prices was removed by keeper")
    assert {line.split(" from ")[0] for line in led_to(output, "table_gone_in")} == {f"keeper  {verb} TABLE prices"}


@pytest.mark.parametrize("options", ["[named_table]", "[]"])
@pytest.mark.parametrize(
    "logged", ['"failed: ~p", [S]', "erl_error:format_exception(error, badarg, S)", 'io_lib:format("~p", [S])']
)
def test_a_badarg_that_is_only_logged(node, output, options, logged):
    with recorded(node):
        node(f"Table = mishaps:own(keeper, {options}), mishaps:lose(keeper, fun() -> ok end)")
        node(f"shop:run(shelf, fun() -> try ets:lookup(Table, tea) catch _:_:S -> logger:error({logged}) end end)")
    (heading,) = headings(output)
    assert re.fullmatch(f"shelf logged an error, {WENT}", heading)

"""What the recorder notes of calls that began before it, on a node that has really hung."""
import json
import os
import signal

import pytest

from capturing import helper_of
from recording import ERLTRACE, arguments_for
from shark import dissect, erltrace
from shopping import recording, until

pytestmark = pytest.mark.long


WAITS = (
    "lists:sort([list_to_tuple(lists:sublist(tuple_to_list(R), 2, tuple_size(R) - 3)) "
    "|| R <- Read(), element(1, R) == waiting])"
)
DEADLOCK = "gen_server:cast(cart, fun() -> gen_statem:call(till, fun() -> shop:run(cart, ping) end) end)"
IS_CALLING = "process_info(%s, current_function) == {current_function, {gen, do_call, 4}}"


def test_a_node_that_hung_before_the_recording(node):
    """cart and till call each other. shelf hangs in a cast, and Client, which monitors others too, calls it."""
    node("Cart = whereis(cart), Till = whereis(till), Shelf = whereis(shelf)")
    node(DEADLOCK)
    node("gen_server:cast(shelf, fun shop:idle/0)")
    node("Client = spawn(fun() -> monitor(process, order_sup), shop:run(shelf, ping) end)")
    node("register(client, Client)")
    until(node, " andalso ".join(IS_CALLING % caller for caller in ("Cart", "Till", "Client")))
    with recording(node, processes="cart,till,shelf,client"):
        until(node, "lists:keymember(stack, 1, Read())")
    assert node(WAITS) == node("lists:sort([{Cart, Till}, {Till, Cart}, {Client, Shelf}])")
    assert node("[{P, hd(S)} || {stack, P, [{stack, S}], _} <- Read()]") == node(
        "[{Shelf, hd(element(2, process_info(Shelf, current_stacktrace)))}]"
    )
    told = json.loads(erltrace("explain", "--json", node.output).stdout)
    assert [(item["kind"], item["members"], item["guess"]) for item in told["problems"]] == [("deadlock", 2, False)]
    (wait,) = told["waiting"]
    assert wait["guess"] and wait["details"][1]["line"].startswith("shelf  STACK in shop:wait/0")
    node.wait_until_clean()


def problems(path):
    return [item["kind"] for item in json.loads(erltrace("explain", "--json", path).stdout)["problems"]]


def test_callers_that_only_seem_to_wait(node):
    """One calls again and again, and hides its events. The other is suspended, and has its reply."""
    node("Nap = fun() -> timer:sleep(400) end, Again = fun Loop() -> shop:run(shelf, Nap), Loop() end, ok")
    node("proc_lib:spawn(fun() -> process_flag(sensitive, true), Again() end)")
    node("Held = spawn(shop, run, [cart, fun shop:idle/0])")
    until(node, IS_CALLING % "Held")
    node("erlang:suspend_process(Held), cart ! {stop, now}")
    with recording(node, copy_dictionaries=True):
        node("timer:sleep(800)")
    assert b"\7waiting" not in node.output.read_bytes()


def test_a_server_is_found_below_a_deep_stack_among_several_monitors(node):
    node("Deep = fun Down(0) -> shop:run(cart, ping); Down(N) -> lists:foreach(Down, [N - 1]), [N] end, ok")
    node("gen_server:cast(cart, fun() -> monitor(process, order_sup), shop:run(shelf, fun() -> Deep(9) end) end)")
    until(node, IS_CALLING % "whereis(shelf)")
    with recording(node, processes="cart,shelf"):
        until(node, "lists:keymember(waiting, 1, Read())")
    assert problems(node.output) == ["deadlock"]


@pytest.mark.parametrize("options", [["--max-events", 20], ["--keep", 0.2, "--max-seconds", 1]], ids=["limit", "keep"])
def test_a_busy_node_still_shows_its_deadlock(node, tmp_path, options):
    node(DEADLOCK)
    node("spawn(fun Loop() -> shop:run(shelf, ping), timer:sleep(1), Loop() end)")
    until(node, IS_CALLING % "whereis(till)")
    erltrace("record", node.name, *arguments_for(node, *options), env=node.env)
    assert problems(tmp_path / "out.trace") == ["deadlock"]


def test_keep_lets_go_of_a_wait_that_has_ended(node, tmp_path):
    node("spawn(fun() -> shop:run(cart, fun shop:idle/0), shop:idle() end)")
    node("spawn(fun Loop() -> shop:run(shelf, ping), timer:sleep(1), Loop() end)")
    options = arguments_for(node, "--keep", 0.2, "--max-seconds", 2)
    with node.capturing([ERLTRACE, "record", node.name, *options]) as recorder:
        node("timer:sleep(700), cart ! {stop, now}")
        assert recorder.wait(30) == 0
    assert waits_in(tmp_path / "out.trace") == []


def test_no_wait_is_noted_if_its_end_would_not_show(node):
    node("gen_server:cast(shelf, fun shop:idle/0), Client = spawn(shop, run, [shelf, ping])")
    until(node, IS_CALLING % "Client")
    with recording(node, events="send,procs"):
        node("timer:sleep(400)")
    assert node(WAITS) == "[]"


def waits_in(path):
    return json.loads(erltrace("explain", "--json", path).stdout)["waiting"]


def test_a_caller_that_keeps_getting_mail_is_still_found_waiting(node):
    node("gen_server:cast(shelf, fun shop:idle/0), Client = spawn(shop, run, [shelf, ping])")
    until(node, IS_CALLING % "Client")
    node("spawn(fun Again() -> Client ! news, timer:sleep(5), Again() end)")
    with recording(node):
        until(node, "lists:keymember(waiting, 1, Read())")
    assert [item["guess"] for item in waits_in(node.output)] == [False]


@pytest.mark.parametrize("afterwards, guesses", [("shop:idle()", []), ("Again()", [True])], ids=["idle", "calls again"])
def test_a_caller_that_hides_its_events_is_not_said_to_wait_once_it_has_run(node, afterwards, guesses):
    node("Client = spawn(fun Again() -> process_flag(sensitive, true), shop:run(shelf, fun shop:idle/0), "
         f"{afterwards} end)")
    until(node, IS_CALLING % "Client")
    node("register(client, Client)")
    with recording(node, processes="client"):
        until(node, "lists:keymember(waiting, 1, Read())")
        node("timer:sleep(100), shelf ! {stop, now}, timer:sleep(100)")
    assert [item["guess"] for item in waits_in(node.output)] == guesses


@pytest.mark.parametrize("cpu, mark", [("none", "drop"), (100, "paused")])
def test_keep_holds_on_to_a_gap_that_may_hide_the_end_of_a_wait(node, tmp_path, cpu, mark):
    """A flood finds no room while the helper stands still, long before the window."""
    node("gen_server:cast(shelf, fun shop:idle/0), Client = spawn(shop, run, [shelf, ping])")
    until(node, IS_CALLING % "Client")
    node("spawn(fun Loop() -> shop:run(cart, ping), timer:sleep(5), Loop() end)")
    options = arguments_for(node, "--keep", 0.2, "--max-seconds", 3, "--max-cpu", cpu)
    with node.capturing([ERLTRACE, "record", node.name, *options]) as recorder:
        node("timer:sleep(500)")
        os.kill(helper_of(recorder), signal.SIGSTOP)
        node("worker ! {flood, 300, fun() -> [binary:copy(<<1>>, 60000)] end}, timer:sleep(200)")
        os.kill(helper_of(recorder), signal.SIGCONT)
        assert recorder.wait(30) == 0
    frames = dissect(tmp_path / "out.trace", "tag", "still_waiting", options=["-2"]).values()
    assert {"waiting", mark} <= {frame.one("tag") for frame in frames}
    assert not any(frame["still_waiting"] for frame in frames)

"""What a default recording knows of its processes, also on a release where it must not read their dictionaries."""
import glob
import json
import re

import pytest

import recording as command
from shark import dissect, erltrace
from shopping import READS_ONE_KEY, facts, recording, until

pytestmark = pytest.mark.long

# Debian's packages of RabbitMQ and of ejabberd's libraries have these forks of gen_server.
FORKS = [*glob.glob("/usr/lib/rabbitmq/lib/*/plugins/rabbit_common*/ebin"),
         *glob.glob("/usr/lib/erlang/lib/p1_utils*/ebin")]
MODULES = "[{P, M} || {name, P, {M, init, 1}, _} <- Read()]"


def exits_of(path):
    return list(dissect(path, "role", "supervisor", "initial_call", "gave_up", "cause.guess.about",
                        options=["-2", "-Y", 'erltrace.tag == "exit"']).values())


@pytest.mark.parametrize("tracer", ["native", "erlang"])
@pytest.mark.parametrize("behaviour", ["gen_server", "gen_statem", "gen_server2", "p1_server"])
def test_a_server_that_crashes_at_its_first_message_has_its_module(node, behaviour, tracer):
    node(f"code:add_paths({json.dumps(FORKS)})")
    if node(f"element(1, code:ensure_loaded({behaviour}))") != "module":
        pytest.skip("it is not installed, or was compiled for another release than the node's")
    argument = "statem" if behaviour == "gen_statem" else "fun() -> ok end"
    node(f"logger:remove_handler(default), {{ok, Server}} = {behaviour}:start(shop, {argument}, [])")
    with recording(node, tracer=tracer):
        node("Server ! unexpected")
        until(node, "not is_process_alive(Server)")
    assert [(exit.one("role"), exit.one("initial_call")) for exit in exits_of(node.output)] == [("shop", "shop:init/1")]


def test_a_supervisor_is_known_once_it_acts(node):
    """order_sup bears one restart."""
    node("logger:remove_handler(default), {ok, Order} = supervisor:start_child(order_sup, [fun() -> ok end])")
    node("Before = whereis(order_sup), Current = fun() -> element(2, hd(supervisor:which_children(order_sup))) end, ok")
    with recording(node, supervisor="order_sup", events="send,receive,procs,took"):
        node("Order ! unexpected")
        until(node, "Current() /= Order")
        node("Current() ! unexpected")
        until(node, "not is_process_alive(Before)")
    first, second, supervisor = exits_of(node.output)
    assert first.one("supervisor") == second.one("supervisor") != ""
    assert supervisor["gave_up"] and "erltrace.gave_up" not in supervisor["cause.guess.about"]


TRAP = "process_flag(trap_exit, true)"
# The recording must have begun within its shutdown time, also on a slow and busy machine.
STUBBORN = ("supervisor:start_child(shelf_sup, #{id => stubborn, shutdown => 9000, start => {erlang, apply, [fun() -> "
            f"{{ok, proc_lib:spawn_link(fun() -> {TRAP}, register(stubborn, self()), shop:idle() end)}} "
            "end, []]}}), timer:sleep(50)")
UNTIL_KILLED = "Watch = monitor(process, stubborn), receive {'DOWN', Watch, _, _, _} -> ok end"
FAKE = (f"proc_lib:spawn(fun() -> {TRAP}, register(kid, spawn_link(shop, idle, [])), Me = self(), "
        "register(fake, Me), shop:idle(), exit(shutdown) end)")


@pytest.mark.parametrize("before, during, kinds, words", [
    ("shop:run(cart, fun() -> spawn(shop, idle, []) end)", "application:stop(shop)", [], "No problems"),
    ("ok", "exit(whereis(cart), disconnected)", ["crash"], "disconnected"),
    ("ok", "exit(whereis(shop_sup), kill)", ["crash"], "shop_sup"),
    (f"{STUBBORN}, spawn(supervisor, terminate_child, [shelf_sup, stubborn])", UNTIL_KILLED, ["crash"],
     "did not stop"),
    (f"{STUBBORN}, spawn(supervisor, terminate_child, [shop_sup, shelves])", UNTIL_KILLED, ["crash"],
     "did not stop"),
    (FAKE, "exit(whereis(kid), broken), timer:sleep(20), fake ! {stop, now}", ["crash"], "broken"),
], ids=["orderly stop", "reason of a connection", "killed root", "stopping a child", "being stopped", "impostor"])
def test_the_verdict_does_not_need_them(node, before, during, kinds, words):
    node(f"logger:remove_handler(default), {before}, timer:sleep(50)")
    with recording(node):
        node(f"{during}, timer:sleep(100)")
    problems = json.loads(erltrace("explain", "--json", node.output).stdout)["problems"]
    assert [problem["kind"] for problem in problems if problem["kind"] != "logged_error"] == kinds
    assert words in erltrace("explain", node.output).stdout.decode()


def test_a_module_is_told_once_and_only_where_nothing_else_tells_it(node):
    with recording(node):
        node("{ok, New} = gen_server:start(shop, fun() -> ok end, []), [shop:run(S, x) || S <- [cart, New, cart]]")
    is_read = node(READS_ONE_KEY) == "true"
    assert node(MODULES) == node("[]" if is_read else "[{whereis(cart), shop}]")
    assert facts(node, "cart", "supervisor, parent") == node(
        "[whereis(shop_sup), undefined]" if is_read else "[undefined, whereis(shop_sup)]")
    assert (b"--copy-dictionaries" in node.output.read_bytes()) != is_read
    with recording(node, copy_dictionaries=True):
        node("shop:run(cart, x)")
    assert node(MODULES) == "[]" and b"--copy-dictionaries" not in node.output.read_bytes()


def test_keep_holds_on_to_both_the_name_and_the_module(node, output):
    options = command.arguments_for(node, "--keep", 0.1, "--processes", "cart,till")
    with command.recording(node.name, *options, env=node.env) as process:
        node("shop:run(cart, early), timer:sleep(500), gen_statem:call(till, late), timer:sleep(100)")
        process.terminate()
        command.summary(process)
    cart = node("whereis(cart)").removeprefix("<0")
    about_cart = " ".join(line for line in command.records(output) if re.match(rf"\{{\w+,<\d+{cart},", line))
    assert "early" not in about_cart and f"{cart},cart," in about_cart and "{shop,init,1}" in about_cart


def test_no_dictionary_stalls_a_command(output):
    script = ("Kept = lists:foldl(fun(_, Part) -> {Part, Part} end, leaf, lists:seq(1, 40)), put(kept, Kept), "
              "self() ! seen, timer:sleep(400), halt().")
    erltrace("record", "-o", output, "--", "timeout", "-s", "KILL", 20, "erl", "-noshell", "-eval", script)
    assert b"seen" in output.read_bytes()


def test_a_command_has_its_child_ids_on_request(output):
    script = "supervisor:which_children(kernel_sup), timer:sleep(200), init:stop()."
    erltrace("record", "-o", output, "--copy-dictionaries", "--", "erl", "-noshell", "-eval", script)
    assert any("{child_id,kernel_safe_sup}" in line for line in command.records(output))

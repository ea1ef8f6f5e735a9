"""The snapshot: what it says of each process of a real node, and that taking it disturbs nothing."""
import functools
import pathlib
import shutil

import pytest

import shopping
from shopping import READS_ONE_KEY, events, facts, until

pytestmark = pytest.mark.long

# test_unread_dictionaries.py has what the older releases give without this option.
recording = functools.partial(shopping.recording, copy_dictionaries=True)

TABLES = "[T || T <- ets:all(), lists:prefix(\"erltrace\", atom_to_list(ets:info(T, name)))]"


def test_the_traced_processes_and_those_that_turn_up(node):
    node("shop:run(cart, fun() -> put('$process_label', {cart, 7}), global:register_name({g, 1}, self()) end)")
    # These are the rows that gproc writes for a name and for a property.
    node("ets:new(gproc, [named_table, ordered_set]), Cart = whereis(cart)")
    node("ets:insert(gproc, [{{Cart, {n, l, c}}, []}, {{Cart, {p, l, x}}, []}, {{{n, l, c}, n}, Cart, v}])")
    node("[Recipient, Partner, Stranger] = [spawn(fun shop:idle/0) || _ <- [1, 2, 3]], register(recipient, Recipient)")
    node("{ok, Socket} = gen_udp:open(0, [{ip, loopback}])")
    node("Fans = shop:run(shelf, fun() -> [spawn_link(fun shop:idle/0) || _ <- lists:seq(1, 40)] end), ok")
    with recording(node, processes="cart,shelf,shelf_sup"):
        node("shop:run(cart, fun() -> recipient ! hello, link(Partner), link(Socket) end)")
    assert facts(node, "cart", "name, label, initial_call, application, supervisor, child_id, keys") == node(
        "[cart, {cart, 7}, {shop, init, 1}, shop, whereis(shop_sup), the_cart, [{gproc, {n, l, c}}, {global, {g, 1}}]]"
    )
    assert facts(node, "shelf", "supervisor, child_id, link_count") == node("[whereis(shelf_sup), {shelf, 1}, 41]")
    assert node("proplists:get_value(links, shop:latest(shelf, Read())) -- [whereis(shelf_sup) | Fans]") == "[]"
    assert facts(node, "shelf", "ancestors").startswith("[[shelf_sup,shop_sup,<")
    assert facts(node, "shop_sup", "initial_call, supervisor") == "[{supervisor,shop,1},undefined]"
    assert facts(node, "Recipient", "name, running, queue_length") == "[recipient,{shop,idle,0},1]"
    assert facts(node, "Partner", "initial_call, links") == node("[{erlang, apply, 2}, [Cart]]")
    assert facts(node, "Socket", "driver, owner") == node('["udp_inet", self()]')
    assert node("[shop:latest(P, Read()) == undescribed || P <- [self(), Stranger]]") == "[false,true]"
    node.wait_until_clean()
    assert node(TABLES) == "[]"


def test_newcomers_are_described_and_our_questions_are_no_events(node):
    with recording(node, supervisor="shop_sup", functions="lists,maps,supervisor", events="receive,procs,evidence"):
        node("{ok, Order} = supervisor:start_child(order_sup, [fun() -> ok end])")
        until(node, "shop:latest(Order, Read()) /= undescribed")
        node("shop:run(Order, fun() -> put('$process_label', late) end)")
        node("{ok, Last} = supervisor:start_child(shelf_sup, shop:child(last, fun() -> ok end))")
    assert facts(node, "Order", "supervisor, child_id, label") == node("[whereis(order_sup), undefined, late]")
    assert facts(node, "Last", "supervisor, child_id") == node("[whereis(shelf_sup), last]")
    assert node("[R || R <- Read(), element(1, R) == trace_ts, element(2, R) == whereis(shop_sup)]") == "[]"
    assert b"start_child" in node.output.read_bytes() and b"which_children" not in node.output.read_bytes()


def test_a_supervisor_that_hibernates_after_our_question_stays_silent(node):
    """From OTP 28 on it does so after a second, by a timer's message."""
    node("timer:sleep(1200)")
    with recording(node, processes="shop_sup,cart"):
        node("timer:sleep(1200)")
    assert facts(node, "cart", "child_id") == "[the_cart]"
    assert node("[R || R <- Read(), element(1, R) == trace_ts]") == "[]"


def test_busy_and_large_processes_hold_up_nothing(node):
    """None of them would answer before the recording ends, and the impostor must get no question."""
    node("Stuck = shop:child(stuck, fun() -> register(starting, self()), receive go -> ok end end), ok")
    node("spawn(fun() -> supervisor:start_child(shelf_sup, Stuck) end), erlang:suspend_process(whereis(till))")
    node("Dirty = spawn(shop, dirty, [600000])")
    node("Impostor = spawn(fun() -> shop:start_server(fun() -> register(orphan, self()) end), shop:idle() end)")
    node("shop:run(cart, fun() -> put('$process_label', big), put(big, lists:seq(1, 1000000)), ok end)")
    until(node, "is_pid(whereis(starting)) and is_pid(whereis(orphan))")
    with recording(node, processes="all", events="procs"):
        assert facts(node, "till", "child_id") == "[the_till]"
        assert facts(node, "Dirty", "initial_call") == "[{shop,dirty,1}]"
        assert facts(node, "orphan", "name, supervisor") == "[orphan,undefined]"
        assert facts(node, "shelf", "supervisor, child_id") == node("[whereis(shelf_sup), undefined]")
        assert node("[process_info(P, messages) || P <- [Impostor, whereis(shelf_sup)]]") == node(
            "[{messages, []}, {messages, []}]"
        )
        node("starting ! go")
        until(node, "shop:facts([child_id], shop:latest(starting, Read())) == [stuck]")
    reads_one_key = node(READS_ONE_KEY) == "true"
    assert facts(node, "cart", "child_id, label") == f"[the_cart,{'big' if reads_one_key else 'undefined'}]"


def test_it_can_be_turned_off_but_the_names_stay(node):
    with recording(node, processes="cart", events="receive", no_snapshot=True):
        node("shop:run(cart, hello)")
    assert node("[element(1, R) || R <- Read()]") == "[recording,name,trace_ts,stopped,notice]"
    assert events(node, "cart", "'receive'").endswith(",hello}]")


def test_the_dead_are_forgotten(node):
    rows = f"lists:sum([ets:info(T, size) || T <- {TABLES}])"
    with recording(node, processes="cart", events="procs", max_rate="none", max_events="none"):
        for _ in range(30):
            node("shop:run(cart, fun() -> [spawn(erlang, self, []) || _ <- lists:seq(1, 1000)], timer:sleep(20) end)")
        until(node, f"{rows} < 10000")
        assert int(node(rows)) > 0
    assert int(node("length(shop:of_tag(cart, spawn, Read()))")) > 15000


def test_elixirs_registry_supervisor_and_logger(node):
    folder = pathlib.Path(shutil.which("elixir")).resolve().parents[1]
    node(f'code:add_paths(filelib:wildcard("{folder}/lib/*/ebin"))')
    if node("element(1, code:ensure_loaded('Elixir.Registry'))") != "module":
        pytest.skip("Elixir was compiled for another release than the node's")
    node("{ok, _} = application:ensure_all_started(elixir)")
    node("logger:set_primary_config(level, info), logger:remove_handler(default)")
    node("'Elixir.Registry':start_link([{keys, unique}, {name, 'Elixir.Carts'}, {partitions, 2}])")
    node("{ok, Sup} = 'Elixir.DynamicSupervisor':start_link([{name, 'Elixir.Shop.Carts'}, {strategy, one_for_one}])")
    node("Init = fun() -> 'Elixir.Registry':register('Elixir.Carts', {user, 7}, nil) end, ok")
    node("""Log = element(1, 'Elixir.Code':eval_string(<<"require Logger; fn -> Logger.error(~s(no)) end">>)), ok""")
    with recording(node, supervisor="Shop.Carts"):
        node("{ok, Child} = 'Elixir.DynamicSupervisor':start_child(Sup, shop:child(ignored, Init))")
        node("shop:run(Child, Log)")
    assert facts(node, "Child", "supervisor, keys") == node("[Sup, [{registry, 'Elixir.Carts', {user, 7}}]]")
    assert events(node, "Child", "log") == '[{error,{string,<<"no">>}}]'
    node("{ok, _} = 'Elixir.Registry':start_link([{keys, duplicate}, {name, tills}, {partitions, 1}])")
    node("shop:run(cart, fun() -> 'Elixir.Registry':register(tills, open, nil) end)")
    with shopping.recording(node, processes="cart"):
        pass
    assert facts(node, "cart", "keys") == "[[{registry,tills,open}]]"


def test_a_stack_trace_that_is_cut_says_nothing_of_what_a_process_is(node):
    node("Down = fun D(0) -> shop:idle(); D(N) -> lists:foreach(D, [N - 1]), [N] end, ok")
    node("Shallow = spawn(fun shop:idle/0), Deep = spawn(fun() -> Down(9) end), timer:sleep(50)")
    with recording(node):
        until(node, "lists:keymember(Deep, 2, Read()) andalso lists:keymember(Shallow, 2, Read())")
    assert node("[lists:keymember(running, 1, shop:latest(P, Read())) || P <- [Shallow, Deep]]") == "[true,false]"

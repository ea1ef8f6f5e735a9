"""The states of real servers, as --state records them. The steps' own source says what must change."""

import re
import subprocess

import pytest

from changing import CART, CART_STEPS, GATE, GATE_STEPS, assert_follows, changes, lines
from recording import arguments_for, record
from recording import recording as running_command
from shark import TOOLS, dissect, erltrace, matching
from shopping import load, recording, shop_node, until

TRACERS = pytest.mark.parametrize("tracer", ["native", "erlang"])


@pytest.fixture
def node(tmp_path):
    with shop_node(tmp_path) as running:
        load(running, TOOLS / "holder.erl")
        running("SoFar = fun() -> case catch Read() of [_ | _] = Records -> Records; _ -> [] end end, ok")
        yield running


def states(node):
    return node("[S || {trace_ts, _, state, S, _, _} <- Read()]")


def notices(node):
    return [line for line in lines(node.output).values() if "NOTICE" in line]


def settle(node, name):
    """A server replies before its loop has the new state. It has been there when it answers again."""
    node(f"sys:statistics({name}, get)")


def run_steps(node, steps):
    for expression, _ in steps:
        node(f"{expression}, ok")


@TRACERS
def test_each_change_of_a_server_has_its_message(node, tracer):
    node(f"holder:server(basket, {CART}), holder:server(other, {CART})")
    with recording(node, state="basket", tracer=tracer):
        run_steps(node, CART_STEPS)
        node("holder:put(other, pay, total, 77)")
        until(node, "whereis(basket) =:= undefined")
    assert_follows(changes(node.output), CART_STEPS)
    # The first record has the state from before the recording, and no state is written twice.
    assert node("hd([S || {trace_ts, _, state, S, _, _} <- Read()])") == node(CART)
    assert node("length([S || {trace_ts, _, state, S, _, _} <- Read()])") == str(1 + len(changes(node.output)))
    node.wait_until_clean()
    patterns = "[erlang:trace_info({gen_server, F, A}, all) || {F, A} <- gen_server:module_info(functions)]"
    assert node(f"lists:usort({patterns})") == "[{all,false}]"


@TRACERS
def test_a_postponed_event_keeps_its_own_message(node, tracer):
    node(f"holder:machine(gate, {GATE})")
    last = [
        ("sys:replace_state(gate, fun({_, D}) -> {open, D} end)", [("locked → open", None)]),
        ("gen_statem:cast(gate, break)", [("+broken true", "break")]),
    ]
    with recording(node, state="gate", tracer=tracer):
        run_steps(node, GATE_STEPS + last)
        until(node, "whereis(gate) =:= undefined")
    assert_follows(changes(node.output), GATE_STEPS + last)


def test_the_server_is_sent_nothing(node):
    node(f"holder:server(basket, {CART})")
    with recording(node, state="basket", processes="worker", events="send"):
        node("holder:put(basket, pay, total, 1)")
        until(node, "length([S || {trace_ts, _, state, S, _, _} <- SoFar()]) =:= 2")
    received = "[Message || {trace_ts, P, 'receive', Message, _} <- Read(), P =:= whereis(basket)]"
    assert node(f"[case M of {{'$gen_call', _, {{Word, _}}}} -> Word; _ -> M end || M <- {received}]") == "[pay]"
    assert [text for text, _, _ in changes(node.output)] == ["total 0 → 1"]


@TRACERS
@pytest.mark.parametrize(
    "path, expected",
    [
        ("a.b", "a.b.n 1 → 2"),
        ('a["text"]', 'a["text"] 1 → 2'),
        ('a["string"]', 'a["string"] 1 → 2'),
        ("a[37]", "a[37] 1 → 2"),
        ("a['odd key']", "a['odd key'] 1 → 2"),
        ("r{3}.n", "r{3}.n 1 → 2"),
        ("pair{1}", "pair{1} 1 → 2"),
        ("options.n", "options.n 1 → 2"),
    ],
)
def test_a_path_records_one_part_under_its_whole_path(node, tracer, path, expected):
    node(
        'Make = fun(N) -> #{big => holder:big(20000), other => N, r => {rec, N, #{n => N}, N}, pair => {N, N}, '
        'options => [{n, N}], a => #{b => #{n => N}, <<"text">> => N, "string" => N, 37 => N, \'odd key\' => N}} end,'
        "holder:server(basket, Make(1))"
    )
    with recording(node, state=f"basket:{path}", tracer=tracer):
        node("gen_server:call(basket, {set, fun(_) -> {reply, ok, (Make(2))} end})")
        settle(node, "basket")
    assert [text for text, _, _ in changes(node.output)] == [expected]
    assert not [notice for notice in notices(node) if "state" in notice]


def test_two_paths_of_one_server_are_both_recorded(node):
    node("holder:server(basket, #{a => #{x => 1, y => 1}, b => 1}), holder:server(other, #{a => 1, b => 1})")
    with recording(node, state="basket:a.x,basket:a.y,other:b"):
        node("holder:put(basket, set, a, #{x => 2, y => 1}), holder:put(basket, set, a, #{x => 2, y => 2})")
        node("holder:put(basket, set, b, 2)")
        node("holder:put(other, set, a, 2), holder:put(other, set, b, 2), sys:get_state(other)")
    assert [text for text, _, _ in changes(node.output)] == ["a.x 1 → 2", "a.y 1 → 2", "b 1 → 2"]


def test_a_key_that_is_missing_gets_a_notice_and_shows_when_it_comes(node):
    node(f"holder:server(basket, {CART})")
    with recording(node, state="basket:coupon"):
        node("holder:put(basket, pay, total, 1), holder:put(basket, save, coupon, 10), sys:get_state(basket)")
    assert [text for text, _, _ in changes(node.output)] == ["+coupon 10"]
    assert any("has nothing at the given path" in notice for notice in notices(node))


def test_a_large_state_is_cut_and_never_called_unchanged(node):
    node("holder:server(basket, #{big => holder:big(100000), total => 0})")
    with recording(node, state="basket"):
        node("gen_server:call(basket, {edit, fun(#{big := B} = S) -> {reply, ok, S#{big := B#{7 := gone}}} end})")
        node("holder:put(basket, pay, total, 5)")
        node("gen_server:call(basket, {grow, fun(#{big := B} = S) -> {reply, ok, S#{big := B#{0 => new}}} end})")
        settle(node, "basket")
    (paid, paid_notes, _), (grown, _, _) = changes(node.output)
    assert paid == "total 0 → 5" and paid_notes.endswith("; big is cut")
    assert re.fullmatch(r"big .*100000\} → .*100001\}", grown)
    assert any("--state TARGET:big[KEY]" in notice for notice in notices(node))
    assert len(matching(node.output, 'erltrace.state.cut == "big"')) == 3
    asked = erltrace("show", "--changed", "big[7]", node.output, status=1)
    assert b"big[7] is cut in 3 of the states" in asked.stderr
    assert node.output.stat().st_size < 200_000


@pytest.mark.parametrize("keys_at_first", [1, 300000])
def test_the_erlang_tracer_stops_copying_a_large_state(node, keys_at_first):
    node(f"holder:server(basket, #{{big => holder:big({keys_at_first}), total => 0}})")
    with recording(node, state="basket", tracer="erlang"):
        node("gen_server:call(basket, {grow, fun(S) -> {reply, ok, S#{big := holder:big(20000)}} end})")
        until(node, "lists:member('$erltrace_cut', [S || {trace_ts, _, state, S, _, _} <- SoFar()])")
        node("holder:put(basket, pay, total, 5), sys:get_state(basket)")
    assert states(node).endswith("'$erltrace_cut']")
    assert keys_at_first == 1 or states(node) == "['$erltrace_cut']"
    assert any("too large for the Erlang tracer" in notice for notice in notices(node))


@TRACERS
@pytest.mark.parametrize("path", ["", ":config", ":config.password", ":login{2}", ":header{2}", ":env{3}", ":xml{4}"])
def test_secrets_stay_out(node, tracer, path):
    node(
        'holder:server(basket, #{config => #{password => <<"hunter2">>}, login => {password, "hunter2"},'
        'header => {<<"authorization">>, <<"hunter2">>}, env => {set_env, "api_key", <<"hunter2">>},'
        'xml => {xmlel, <<"auth">>, [], [{xmlcdata, <<"hunter2">>}]}})'
    )
    with recording(node, state=f"basket{path}", tracer=tracer):
        node("holder:put(basket, pay, total, 5), sys:get_state(basket)")
    assert "'$erltrace_secret'" in states(node)
    assert b"hunter2" not in node.output.read_bytes()


def test_what_stands_beside_a_part_is_not_recorded(node):
    node('holder:server(basket, #{r => {rec, holder:big(100000), password, <<"hunter2">>, 1}})')
    with recording(node, state="basket:r{5}"):
        node("gen_server:call(basket, {set, fun(#{r := R}) -> {reply, ok, #{r => setelement(5, R, 2)}} end})")
        settle(node, "basket")
    assert [(text, notes.split()[0]) for text, notes, _ in changes(node.output)] == [("r{5} 1 → 2", "set")]
    assert b"hunter2" not in node.output.read_bytes() and "cut" not in states(node)


def test_a_name_covers_restarts_from_their_first_state(node):
    node(f"holder:server(basket, {CART})")
    with recording(node, state="basket:total"):
        node("gen_server:stop(basket), holder:server(basket, #{total => 7}), holder:put(basket, pay, total, 8)")
        settle(node, "basket")
    assert [text for text, _, _ in changes(node.output)] == ["total 7 → 8"]


def test_servers_are_found_by_their_role_as_they_come(node):
    start = "element(2, gen_server:start(holder, {ok, #{total => %d}}, []))"
    node(f"Old = {start % 10}")
    with recording(node, state="holder:total", copy_dictionaries=True):
        node(f"holder:put(Old, pay, total, 11), New = {start % 20}")
        # Until it has been found, it is given what it has already.
        is_recorded = "lists:member(New, [P || {trace_ts, P, state, _, _, _} <- SoFar()])"
        until(node, f"holder:put(New, pay, total, 20) =:= ok andalso {is_recorded}")
        node("holder:put(New, pay, total, 21), sys:get_state(New)")
    assert [text for text, _, _ in changes(node.output)] == ["total 10 → 11", "total 20 → 21"]


def test_new_leaves_out_the_servers_that_were_there(node):
    node(f"holder:server(basket, {CART})")
    with recording(node, state="new:total"):
        node(f"holder:server(other, {CART}), holder:put(basket, pay, total, 1), holder:put(other, pay, total, 2)")
        settle(node, "other")
    assert [text for text, _, _ in changes(node.output)] == ["total 0 → 2"]


def test_a_server_that_takes_nothing_gets_a_notice(node):
    node(f"holder:server(basket, {CART})")
    with recording(node, state="basket"):
        pass
    assert any("No state was recorded" in notice for notice in notices(node))


@pytest.mark.parametrize(
    "word, refusal",
    [
        ("nobody:total", "has no process nobody,"),
        ("cart:" + ".".join("abcdefghi"), "more than 8 steps"),
        *((f"+cart:{path}", "has no path that can be recorded") for path in ("a[1.5]", "a.b[", "a{0}", "a..b")),
    ],
)
def test_a_wrong_target_is_refused(node, word, refusal):
    assert refusal in node.refusal(state=word)


@pytest.mark.long
@pytest.mark.parametrize("tracer, burst", [("native", 200), ("erlang", 30)])
def test_a_change_in_a_pause_is_blamed_on_no_message(node, tracer, burst):
    node("holder:server(basket, #{big => holder:big(1000), total => 0})")
    node("Totals = fun() -> lists:usort([0 | [N || {trace_ts, _, state, #{total := N}, _, _} <- SoFar()]]) end")
    node("LacksOne = fun(Seen) -> Seen =/= lists:seq(0, lists:last(Seen)) end")
    node("Add = fun(#{total := N} = S) -> {reply, ok, S#{total := N + 1}} end")
    node("Next = fun() -> gen_server:call(basket, {add, Add}) end")
    with recording(node, state="basket", tracer=tracer, max_cpu=1, max_events="none"):
        until(node, f"[Next() || _ <- lists:seq(1, {burst})] =/= [] andalso LacksOne(Totals())")
    found = [(*map(int, re.findall(r"\d+", text)), notes) for text, notes, _ in changes(node.output)]
    jumps = [notes for old, new, notes in found if new != old + 1]
    assert jumps and set(jumps) == {"while events were missing"}
    assert any(notes.startswith("add #") for _, _, notes in found)


@pytest.mark.long
def test_the_window_before_a_crash_has_the_state_that_it_starts_from(node):
    node(f"holder:server(basket, {CART})")
    arguments = arguments_for(node, "--state", "basket", "--until-crash", "--keep", "1")
    with running_command(node.name, *arguments, env=node.env) as run:
        node("holder:put(basket, pay, total, 1), timer:sleep(2500), holder:put(basket, pay, total, 2)")
        node("basket ! {fail, fun(_) -> error(broken) end}")
        run.wait(60)
    assert [text for text, _, _ in changes(node.folder / "out.trace")] == ["total 1 → 2"]


def test_a_command_s_server_is_recorded_from_its_start(tmp_path, output):
    subprocess.run(["erlc", "-o", tmp_path, TOOLS / "holder.erl"], check=True)
    program = f"holder:server(basket, {CART}), holder:put(basket, pay, total, 1), timer:sleep(300), halt()"
    states = "--state", "basket:.", "--state", "other:é"
    said = record("-o", output, *states, "--", "erl", "-noshell", "-pa", tmp_path, "-eval", program).stderr
    assert "lack their" not in said and b"lack their" not in output.read_bytes()
    assert [(text, notes.split()[0]) for text, notes, _ in changes(output)] == [("total 0 → 1", "pay")]
    assert [frame["change"] for frame in dissect(output, "change").values() if frame["change"]] == [["total=1"]]

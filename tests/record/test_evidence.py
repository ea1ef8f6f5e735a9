"""Senders, `took`, logs and mailboxes, from a real node. Erlang reads the records back."""
import glob
import os
import re
import signal

import pytest

from capturing import GUARDS, helper_of
from shark import erltrace
from shopping import events, facts, load, recording, until

pytestmark = pytest.mark.long

# ERLTRACE_RABBITMQ names the folder into which Debian's rabbitmq-server was unpacked, if it is not installed.
RABBIT = glob.glob(os.environ.get("ERLTRACE_RABBITMQ", "") + "/usr/lib/rabbitmq/lib/*/plugins/rabbit_common*/ebin")
HOOKED = "[{M, F, A} || M <- [gen_server, gen_statem, logger_backend], {F, A} <- M:module_info(functions)]"
PATTERNS = (
    f"{{erlang:trace_info('receive', match_spec), [F || F <- {HOOKED}, erlang:trace_info(F, all) /= {{all, false}}]}}"
)
NO_PATTERNS = "{{match_spec,true},[]}"
HEADING = "element(3, hd(Read()))"


def test_senders_and_what_the_servers_took(node):
    node("Sent = [{'$gen_call', {self(), make_ref()}, one}, {'$gen_cast', two}, {cast, three}], ok")
    node("erlang:trace_pattern({shop, obey, 1}, [{'_', [], [{return_trace}]}], [local])")  # someone's leftover
    with recording(node, processes="cart,till,shelf", functions="lists:seq/2"):
        node("[Server ! Message || Server <- [cart, till], Message <- Sent], erlang:send_after(0, shelf, tick)")
        until(node, "shop:of_tag(shelf, took, Read()) == [tick]")
        node("Fun = fun() -> receive after 1 -> lists:seq(7, 9) end end, shelf ! Fun")
        until(node, "length([R || R <- Read(), element(3, R) == call]) == 1")
    for server in "cart", "till":
        assert events(node, server, "took") == node("Sent")
        assert events(node, server, "'receive'") == node("[{M, {erltrace_from, self()}} || M <- Sent]")
    assert events(node, "shelf", "'receive'") == node(
        "[{tick, {erltrace_from, timer}}, {Fun, {erltrace_from, self()}}, {timeout, {erltrace_from, timer}}]"
    )
    calls = "[erlang:delete_element(5, R) || R <- Read(), element(3, R) == call orelse element(3, R) == return_from]"
    assert node(calls) == node("[{trace_ts, whereis(shelf), call, {lists, seq, [7, 9]}}]")
    assert node("[element(N, hd(Read())) || N <- [1, 2]]") == node("[recording, node()]")
    assert node(HEADING) == node(
        "[{release, list_to_integer(erlang:system_info(otp_release))}, "
        "{events, [call, log, mailbox, procs, 'receive', send, sender, telemetry, took, vitals]}, "
        "{processes, some}, {took, [gen_server, gen_statem]}, {tracer, native}, {live, true}]"
    )
    assert b"secret_state" not in node.output.read_bytes()
    node.wait_until_clean()
    assert node(PATTERNS) == NO_PATTERNS


@pytest.mark.parametrize("tracer", ["native", "erlang"])
def test_a_state_machine_that_waits_with_postponed_events_shows_only_its_states_name(node, write, tracer):
    source = b"""-module(gate). -export([init/1, callback_mode/0, handle_event/4]).
        init(_) -> {ok, open, secret_state}.
        callback_mode() -> handle_event_function.
        handle_event(info, {go, State, Actions}, _, Data) -> {next_state, State, Data, Actions};
        handle_event(info, _, open, _) -> keep_state_and_data;
        handle_event(info, _, _, _) -> {keep_state_and_data, postpone}."""
    load(node, write(source, name="gate.erl"))
    node("{ok, _} = gen_statem:start({local, gate}, gate, [], [])")
    with recording(node, processes="gate", events="took", tracer=tracer):
        node("[gate ! M || M <- [hello, {go, shut, []}, knock, {go, {locked, secret_state}, [hibernate]}]], ok")
        node("[gate ! M || M <- [{go, [secret_state], []}, {go, open, []}, last]], ok")
        until(node, "lists:member(last, shop:of_tag(gate, took, Read()))")
    assert events(node, "gate", "postponed") == "[shut,locked,'$erltrace_left_out']"
    assert events(node, "gate", "call") == "[]"


def test_logs_have_their_level_a_bounded_size_and_no_state(node):
    node("logger:set_primary_config(level, info), logger:remove_handler(default), Cart = whereis(cart)")
    node("Till = whereis(till)")
    with recording(node, processes="cart,till,shelf", events="log"):
        node(
            'shop:run(shelf, fun() -> logger:debug("unseen"), logger:info("text"), logger:warning("~p", [1]), '
            'logger:error(#{a => 1}), logger:notice([$a | lists:duplicate(50000, 955)]), '
            'logger:alert("~p ~p", [small, lists:seq(1, 100000)]) end)'
        )
        node("cart ! unexpected, till ! unexpected")
        until(node, "not is_process_alive(Cart) and not is_process_alive(Till)")
    node(
        '[{info, {string, "text"}}, {warning, {"~p", [1]}}, {error, {report, #{a := 1}}}, {notice, {string, Text}}, '
        '{alert, {"~p ~p", [small, Numbers]}}] = shop:of_tag(shelf, log, Read()), ok'
    )
    assert node('string:trim(Text, both, [$a, 955])') == '<<"...">>' and 1000 < int(node("string:length(Text)")) < 50000
    assert node("lists:seq(1, length(Numbers) - 1) ++ ['$erltrace_cut'] == Numbers") == "true"
    labels = "[L || {error, {report, #{label := L}}} <- shop:of_tag(%s, log, Read())]"
    assert node(labels % "Cart") == "[{gen_server,terminate},{proc_lib,crash}]"
    assert node(labels % "Till") == "[{gen_statem,terminate},{proc_lib,crash}]"
    last = "[{M, W} || {_, {report, #{last_message := M, reason := {W, _}}}} <- shop:of_tag(Cart, log, Read())]"
    assert node(last) == "[{unexpected,function_clause}]"
    assert b"secret_state" not in node.output.read_bytes()


def test_a_mailbox_that_grows_is_sampled_to_its_peak_and_back(node):
    """Nothing but samples is recorded, so no event draws attention to the mailbox."""
    lengths = "[N || {mailbox, P, N, _} <- Read(), P == whereis(cart)]"
    with recording(node, app="shop", events="mailbox"):
        node("sys:suspend(cart), sys:suspend(shelf), [shelf ! N || N <- lists:seq(1, 8)], ok")
        for more, total in (100, 100), (85, 185):
            node(f"[cart ! N || N <- lists:seq(1, {more})], ok")
            until(node, f"lists:member({total}, {lengths})")
        node("sys:resume(cart)")
        until(node, f"lists:last({lengths}) < 5")
    assert node(f"lists:max({lengths})") == "185"
    assert node("lists:usort([P || {mailbox, P, _, _} <- Read()])") == node("[whereis(cart)]")


def test_evidence_does_not_count_towards_the_limits(node):
    options = dict(processes="cart,worker", events="send,took", max_events=1, max_rate=1)
    with node.capturing(node.command(**options)) as capture:
        node("[cart ! N || N <- lists:seq(1, 50)], ok")
        until(node, "length(shop:of_tag(cart, took, Read())) == 50")
        node("worker ! {burst, 1, last}")
        assert capture.wait(30) == 0
    assert b"limit of 1 events" in node.output.read_bytes()


def test_a_hooked_function_that_the_user_traces_gives_both(node):
    """The same capture without evidence says how the user's records must look."""
    calls = "[erlang:delete_element(tuple_size(R), R) || R <- Read(), element(1, R) == trace_ts, element(3, R) /= took]"
    seen = []
    for wanted in "return", "return,took":
        with recording(node, processes="cart", events=wanted, functions="gen_server:decode_msg,shop:handle_*"):
            node("cart ! hello")
            until(node, "shop:of_tag(cart, return_from, Read()) /= []")
        seen.append(node(calls))
    assert seen[0] == seen[1] and "{gen_server,decode_msg,[" in seen[0] and "[hello,secret_state]" in seen[0]
    assert events(node, "cart", "took") == "[hello]"


def test_killing_the_guard_leaves_nothing(node):
    with node.capturing(node.command(events="receive,evidence", functions="lists:seq")) as capture:
        assert (node(PATTERNS) == NO_PATTERNS) == (node("erlang:system_info(otp_release)") >= '"27"')
        until(node, f"[exit(Guard, kill) || Guard <- {GUARDS}] == [true]")
        assert capture.wait(30) == 1
    node.wait_until_clean()
    assert node(PATTERNS) == NO_PATTERNS


@pytest.mark.parametrize("what", ["'receive'", "send", "{logger_backend, log_allowed, 3}"])
def test_the_patterns_of_others_are_left_alone(node, what):
    node(f"erlang:trace_pattern({what}, [{{'_', [], [{{message, theirs}}]}}], [])")
    options = dict(events="send,receive,evidence")
    if node("erlang:system_info(otp_release)") < '"27"':
        assert "another tracer is in use" in node.refusal(**options)
    else:
        with recording(node, **options):
            pass
    assert node(f"erlang:trace_info({what}, match_spec)") == "{match_spec,[{'_',[],[{message,theirs}]}]}"


def test_unknown_internals_are_left_out_with_a_notice(node, write):
    """This gen_server2 has the function that we hook, but its first argument is not the message."""
    source = b"""-module(gen_server2). -export([start_link/3, process_msg/2]).
        start_link(_, _, _) -> {ok, spawn_link(fun loop/0)}.
        loop() -> receive Message -> ?MODULE:process_msg(state, Message) end.
        process_msg(_, last) -> ok; process_msg(_, _) -> loop()."""
    load(node, write(source, name="gen_server2.erl"))
    with recording(node, processes="cart"):
        node("shop:run(cart, hello)")
    assert node(f"proplists:get_value(took, {HEADING})") == "[gen_server,gen_statem]"
    assert b'without "took" from gen_server2' in node.output.read_bytes()
    assert "hello" in events(node, "cart", "took")


def test_dropped_evidence_is_counted(node):
    """8,000 records of 4 kB are far more than can be under way while the helper stands still."""
    with recording(node, processes="cart", events="took", max_cpu="none", max_size="none") as capture:
        os.kill(helper_of(capture), signal.SIGSTOP)
        try:
            node("[shop:run(cart, binary:copy(<<0>>, 4000)) || _ <- lists:seq(1, 8000)], ok")
        finally:
            os.kill(helper_of(capture), signal.SIGCONT)
    dropped = int(node("lists:sum([N || {drop, N} <- Read()])"))
    assert dropped > 0 and dropped + int(node("length(shop:of_tag(cart, took, Read()))")) == 8000


@pytest.mark.skipif(not RABBIT, reason="needs Debian's rabbitmq-server")
def test_rabbitmqs_server_and_supervisor(node):
    node(f'code:add_patha("{RABBIT[0]}"), logger:set_primary_config(level, error), logger:remove_handler(default)')
    if node("element(1, code:ensure_loaded(rabbit_misc))") != "module":
        pytest.skip("RabbitMQ was compiled for another release than the node's")
    node("Start = {gen_server2, start_link, [shop, fun() -> put(process_name, {queue, 1}) end, []]}, ok")
    node("Specs = {{one_for_one, 1, 1}, [{queue, Start, temporary, 100, worker, []}]}, ok")
    node("{ok, Sup} = supervisor2:start_link({local, rabbit_sup}, shop, {supervisor, Specs})")
    node("[{_, Queue, _, _}] = supervisor2:which_children(Sup), Slow = fun() -> timer:sleep(100) end, ok")
    with recording(node, supervisor="rabbit_sup", events="receive,evidence", copy_dictionaries=True):
        node("[Queue ! Message || Message <- [Slow, second, unexpected]], ok")
        until(node, "not is_process_alive(Queue)")
    assert events(node, "Queue", "took") == node("[Slow, second, unexpected]")
    times = "[T || {trace_ts, P, took, _, T} <- Read(), P == Queue]"
    assert int(node(f"timer:now_diff(lists:nth(2, {times}), hd({times}))")) >= 100_000
    assert facts(node, "Queue", "label, supervisor, child_id") == node("[{queue, 1}, Sup, queue]")
    assert "Generic server" in events(node, "Queue", "log") and "secret_state" not in events(node, "Queue", "log")


def test_only_a_servers_report_loses_its_state_and_says_so(node):
    node("logger:set_primary_config(level, error), logger:remove_handler(default)")
    node("Cart = whereis(cart), Own = #{label => order, state => failed, number => 1}")
    with recording(node, processes="cart,shelf", events="log"):
        node("shop:run(shelf, fun() -> logger:error(Own) end), cart ! unexpected")
        until(node, "not is_process_alive(Cart)")
    assert events(node, "shelf", "log") == node("[{error, {report, Own}}]")
    assert node("[S || {_, {report, #{state := S}}} <- shop:of_tag(Cart, log, Read())]") == "['$erltrace_left_out']"


def test_what_a_primary_filter_stops_was_not_logged_unless_it_tells_of_a_crash(node):
    node('Mute = fun(#{msg := {string, "heard"}}, _) -> ignore; (_, _) -> stop end, Cart = whereis(cart)')
    node("logger:set_primary_config(level, error), logger:add_primary_filter(mute, {Mute, []})")
    node("logger:remove_handler(default)")
    with recording(node, processes="cart,shelf", events="log"):
        node('shop:run(shelf, fun() -> [logger:error(Text) || Text <- ["muted", "heard", "heard", "muted"]] end)')
        node("cart ! unexpected")
        until(node, "not is_process_alive(Cart)")
    assert events(node, "shelf", "log") == '[{error,{string,"heard"}},{error,{string,"heard"}}]'
    assert node("[L || {_, {report, #{label := L}}} <- shop:of_tag(Cart, log, Read())]") == "[{proc_lib,crash}]"


def test_a_crash_on_a_servers_own_timer_names_what_the_callback_got(node, tmp_path):
    if int(node("list_to_integer(erlang:system_info(otp_release))")) < 28:
        pytest.skip("the action is new in OTP 28")
    (tmp_path / "timed.erl").write_text(
        "-module(timed). -export([init/1, handle_info/2]).\n"
        "init(_) -> {ok, none, {timeout, 10, {overdue, 7}}}.\nhandle_info(never, State) -> {noreply, State}.\n"
    )
    load(node, tmp_path / "timed.erl")
    with recording(node):
        node("logger:remove_handler(default), {ok, Timed} = gen_server:start(timed, [], [])")
        until(node, "not is_process_alive(Timed)")
    assert re.search(r"was handling .*TOOK \{overdue,7\}", erltrace("explain", node.output).stdout.decode())


def test_an_event_in_a_filter_outlasts_a_crowd_of_stopped_ones(node):
    node('Filter = fun(#{msg := {string, "slow"}}, _) -> receive go -> ignore end; (_, _) -> stop end, Main = self()')
    node("logger:set_primary_config(level, error), logger:add_primary_filter(mute, {Filter, []})")
    node("logger:remove_handler(default), Log = fun(Text) -> logger:error(Text), Main ! done, timer:sleep(9000) end, 1")
    with recording(node, events="log", max_cpu="none"):
        node('Slow = spawn(fun() -> Log("slow") end)')
        until(node, "process_info(Slow, status) == {status, waiting}")
        node('[begin spawn(fun() -> Log("muted") end), receive done -> ok end end || _ <- lists:seq(1, 1500)], ok')
        node("Slow ! go, receive done -> ok end")
    assert events(node, "Slow", "log") == '[{error,{string,"slow"}}]'

#!/usr/bin/env escript
%% The program in hang.trace: a server that waits for something that never comes, and a call that waits for it.
%% It was recorded with `erltrace record -- escript hang.escript`, and cut to that call with `erltrace grep --around`.
-module(hang).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, shop/0, customer/0]).

-spec main([string()]) -> ok.
main([]) ->
    _ = erlang:send_after(100, spawn(?MODULE, shop, []), open),
    timer:sleep(2100).

-spec shop() -> pid().
shop() ->
    receive open -> ok end,
    {ok, _} = gen_server:start({local, mailer}, ?MODULE, [], []),
    gen_server:cast(mailer, reconnect),
    spawn(?MODULE, customer, []).

-spec customer() -> ok.
customer() -> gen_server:call(mailer, {send, <<"receipt">>}, infinity).

-spec init([]) -> {ok, []}.
init([]) -> {ok, []}.

-spec handle_call({send, binary()}, term(), []) -> {reply, ok, []}.
handle_call({send, _}, _From, State) -> {reply, ok, State}.

-spec handle_cast(reconnect, []) -> {noreply, []}.
handle_cast(reconnect, State) -> receive connected -> {noreply, State} end.

#!/usr/bin/env escript
%% The node in stuck.trace. It had hung before `erltrace record stuck@localhost --max-seconds 1` attached to it:
%% `cart` and `stock` have called each other, and `mailer` waits for something that never comes.
-module(stuck).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, customer/2]).

-spec main([string()]) -> ok.
main([]) ->
    {ok, _} = net_kernel:start([stuck@localhost, shortnames]),
    [{ok, _} = gen_server:start({local, Name}, ?MODULE, [], []) || Name <- [cart, stock, mailer]],
    gen_server:cast(mailer, reconnect),
    [spawn(?MODULE, customer, [Server, Request])
     || {Server, Request} <- [{cart, checkout}, {mailer, receipt}, {mailer, receipt}]],
    timer:sleep(10000).

-spec customer(atom(), atom()) -> ok.
customer(Server, Request) -> ok = gen_server:call(Server, Request, infinity).

-spec init([]) -> {ok, []}.
init([]) -> {ok, []}.

-spec handle_call(atom(), term(), []) -> {reply, term(), []}.
handle_call(checkout, _From, State) -> {reply, gen_server:call(stock, reserve, infinity), State};
handle_call(reserve, _From, State) -> {reply, gen_server:call(cart, contents, infinity), State};
handle_call(_, _From, State) -> {reply, ok, State}.

-spec handle_cast(reconnect, []) -> {noreply, []}.
handle_cast(reconnect, State) -> receive connected -> {noreply, State} end.

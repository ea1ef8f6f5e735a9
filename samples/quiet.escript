#!/usr/bin/env escript
%% The node in quiet.trace, which `erltrace record quiet@localhost --max-seconds 3` has recorded. Nothing in it crashes:
%% `mailer` waits for a job that never answers, a table grows, and `resizer` spins.
-module(quiet).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, customer/0, visit/1, shrink/1]).

-spec main([string()]) -> ok.
main([]) ->
    {ok, _} = net_kernel:start([quiet@localhost, shortnames]),
    {ok, _} = gen_server:start({local, mailer}, ?MODULE, [], []),
    [spawn(?MODULE, customer, []) || _ <- [1, 2, 3]],
    register(visits, spawn(fun() -> visit(ets:new(seen_pages, [])) end)),
    register(resizer, spawn(?MODULE, shrink, [1])),
    timer:sleep(10000).

-spec customer() -> ok.
customer() -> ok = gen_server:call(mailer, receipt, infinity).

-spec visit(ets:tid()) -> no_return().
visit(Table) ->
    ets:insert(Table, {make_ref(), lists:seq(1, 50000)}),
    timer:sleep(200),
    visit(Table).

-spec shrink(pos_integer()) -> no_return().
shrink(Number) -> shrink(Number * 31 rem 1000003).

-spec render() -> binary().
render() -> receive {rendered, Page} -> Page end.

-spec init([]) -> {ok, []}.
init([]) -> {ok, []}.

-spec handle_call(receipt, term(), []) -> {reply, binary(), []}.
handle_call(receipt, _From, State) -> {reply, render(), State}.

-spec handle_cast(term(), []) -> {noreply, []}.
handle_cast(_, State) -> {noreply, State}.

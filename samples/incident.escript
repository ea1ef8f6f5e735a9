#!/usr/bin/env escript
%%! -sname shop@localhost -dist_listen false -start_epmd false
%% Records incident.trace: a checkout that is slow once, and then loses a request.
%% docs/tutorial.md finds out why.
-module(incident).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, customer/1]).

-record(order, {id :: pos_integer(), item :: binary(), count :: non_neg_integer()}).
-type role() :: checkout | prices | stock.

-spec main([string()]) -> ok.
main([File]) ->
    logger:remove_handler(default),
    Root = spawn(fun() -> receive go -> shop() end end),
    _ = [code:ensure_loaded(Module) || Module <- [timer, sys, erl_error, gen_server, io_lib]],
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:tpl(?MODULE, unit_price, x),
    {ok, _} = dbg:p(Root, [timestamp, send, 'receive', procs, call, set_on_spawn]),
    Root ! go,
    timer:sleep(600),
    ok = dbg:flush_trace_port(),
    dbg:stop().

-spec shop() -> pid().
shop() ->
    {ok, _} = gen_server:start({local, stock}, ?MODULE, stock, []),
    {ok, _} = gen_server:start({local, checkout}, ?MODULE, checkout, []),
    spawn(?MODULE, customer, [[#order{id = 1, item = <<"tea">>, count = 2},
                               #order{id = 2, item = <<"saffron">>, count = 1},
                               #order{id = 3, item = <<"tea">>, count = 0}]]).

-spec customer([#order{}]) -> ok.
customer(Orders) ->
    lists:foreach(fun(Order) -> catch gen_server:call(checkout, {buy, Order}) end, Orders).

-spec init(role()) -> {ok, role()}.
init(checkout) ->
    {ok, _} = gen_server:start_link({local, prices}, ?MODULE, prices, []),
    {ok, checkout};
init(Role) ->
    {ok, Role}.

-spec handle_call(tuple(), gen_server:from(), role()) -> {reply, term(), role()}.
handle_call({buy, #order{item = Item} = Order}, _From, checkout) ->
    ok = gen_server:call(stock, {reserve, Item}),
    {reply, gen_server:call(prices, {quote, Order}), checkout};
handle_call({reserve, Item}, _From, stock) ->
    _ = Item =:= <<"saffron">> andalso timer:sleep(180),
    {reply, ok, stock};
handle_call({quote, #order{count = Count}}, _From, prices) ->
    {reply, {ok, unit_price(700, Count)}, prices}.

-spec handle_cast(term(), role()) -> {noreply, role()}.
handle_cast(_Message, Role) -> {noreply, Role}.

-spec unit_price(integer(), integer()) -> integer().
unit_price(Total, Count) -> Total div Count.

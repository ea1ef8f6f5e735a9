#!/usr/bin/env escript
%% The node in cart.trace, from `erltrace record cart@localhost --state cart --processes new --max-seconds 3`.
%% A price changes while the cart has two of that item, and its total is wrong from then on.
-module(cart).
-mode(compile).
-export([main/1, init/1, handle_call/3, handle_cast/2, customer/0]).

-type cart() :: #{items := #{atom() => integer()}, prices := #{atom() => integer()}, total := integer()}.

-spec main([string()]) -> ok.
main([]) ->
    {ok, _} = net_kernel:start([cart@localhost, shortnames]),
    logger:set_primary_config(level, none),
    {ok, _} = gen_server:start({local, cart}, ?MODULE, [], []),
    timer:sleep(3000),
    spawn(?MODULE, customer, []),
    timer:sleep(5000).

-spec customer() -> ok.
customer() ->
    [ok = gen_server:call(cart, {add, tea}) || _ <- [1, 2]],
    gen_server:cast(cart, {price, tea, 500}),
    [ok = gen_server:call(cart, {remove, tea}) || _ <- [1, 2]],
    gen_server:cast(cart, checkout).

-spec init([]) -> {ok, cart()}.
init([]) -> {ok, #{items => #{}, prices => #{tea => 300, milk => 120}, total => 0}}.

-spec handle_call({add | remove, atom()}, term(), cart()) -> {reply, ok, cart()}.
handle_call({add, Item}, _, Cart) -> {reply, ok, count(Item, 1, Cart)};
handle_call({remove, Item}, _, Cart) -> {reply, ok, count(Item, -1, Cart)}.

-spec handle_cast({price, atom(), integer()} | checkout, cart()) -> {noreply, cart()}.
handle_cast({price, Item, Price}, #{prices := Prices} = Cart) -> {noreply, Cart#{prices := Prices#{Item := Price}}};
handle_cast(checkout, #{total := Total} = Cart) -> Total >= 0 orelse error(negative_total), {noreply, Cart}.

-spec count(atom(), integer(), cart()) -> cart().
count(Item, More, #{items := Items, prices := Prices, total := Total} = Cart) ->
    Cart#{items := Items#{Item => maps:get(Item, Items, 0) + More}, total := Total + More * map_get(Item, Prices)}.

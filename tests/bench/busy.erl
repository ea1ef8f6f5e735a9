%% The work of the node that on_node.py measures. It needs shop.erl.
-module(busy).
-export([crowd/1, settle/0, start/0, burst/1, read_all/0, snapshot_time/2]).
-export([init/1, handle_call/3, handle_cast/2]).

%% Idle servers, a hundred to a supervisor, each with a child id.
crowd(Count) ->
    Children = [shop:child({member, N}, fun() -> ok end) || N <- lists:seq(1, 100)],
    [{ok, _} = supervisor:start_link(shop, {supervisor, {#{}, Children}}) || _ <- lists:seq(1, Count div 100)],
    ok.

%% Gives the first snapshot time to end.
settle() -> timer:sleep(500 + erlang:system_info(process_count) div 100).

%% A server with a state of 1,000 keys.
start() -> gen_server:start({local, busy}, busy, [], []).

%% The last message has a name that is in no other event, and only its send shows.
burst(Count) ->
    lists:foreach(fun(N) -> gen_server:call(busy, {get, N rem 1000}) end, lists:seq(1, Count)),
    {nobody, node()} ! end_of_burst,
    ok.

init([]) -> {ok, maps:from_list([{N, {value, N}} || N <- lists:seq(0, 999)])}.
handle_call({get, Key}, _, State) -> {reply, map_get(Key, State), State}.
handle_cast(_, State) -> {noreply, State}.

%% The least that any snapshot has to do.
read_all() ->
    lists:foreach(fun(Pid) -> process_info(Pid, [registered_name, initial_call, group_leader, links, dictionary]) end,
                  processes()).

snapshot_time([{recording, _, _, Start} | Records], Count) ->
    Times = [Time || {process, _, Facts, Time} <- Records, {child_id, {member, _}} <- Facts],
    Count = length(Times),
    timer:now_diff(lists:max(Times), Start).

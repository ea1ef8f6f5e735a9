%% The work of the node that on_node.py measures. It needs shop.erl.
-module(busy).
-export([crowd/1, settle/0, calls/1, read_all/0, snapshot_time/2]).
-export([init/1, handle_call/3, handle_cast/2]).

%% Idle servers, a hundred to a supervisor, each with a child id.
crowd(Count) ->
    Children = [shop:child({member, N}, fun() -> ok end) || N <- lists:seq(1, 100)],
    [{ok, _} = supervisor:start_link(shop, {supervisor, {#{}, Children}}) || _ <- lists:seq(1, Count div 100)],
    ok.

%% Gives the first snapshot time to end.
settle() -> timer:sleep(500 + erlang:system_info(process_count) div 50).

%% Calls to a server with a state of 1,000 keys. The pauses let the helper keep up, so that no event is dropped.
calls(Count) ->
    {ok, Server} = gen_server:start(busy, [], []),
    [begin gen_server:call(Server, {get, N rem 1000}), N rem 100 =:= 0 andalso timer:sleep(1) end
     || N <- lists:seq(1, Count)],
    timer:sleep(50).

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

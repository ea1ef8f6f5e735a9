%% SPDX-License-Identifier: GPL-2.0-or-later
%%
%% What the ground-truth scripts share: two nodes, their traces, the notes and the claims. A script
%% defines runs/2, which lists its scenarios' names, each with the function that records it.

-define(LIFE, [timestamp, send, 'receive', procs, set_on_spawn]).

main([Seed, Folder]) ->
    ok = filelib:ensure_path(Folder),
    [{Driver, A}, {_, B}] = Peers = [start_node(Name) || Name <- ["a", "b"]],
    Arguments = [list_to_integer(Seed), filename:absname(Folder), A, B],
    peer:call(Driver, ?MODULE, run_all, Arguments, infinity),
    [peer:stop(Peer) || {Peer, _} <- Peers];
main(_) ->
    io:format(standard_error, "usage: ~s SEED OUTDIR~n", [escript:script_name()]),
    halt(2).

%%% Nodes, traces and notes

start_node(Name) ->
    {ok, Peer, Node} =
        peer:start_link(#{name => peer:random_name(Name), host => "127.0.0.1", longnames => true,
                          connection => standard_io,
                          args => ["+S", "4", "+sbwt", "none",
                                   "-kernel", "logger_level", "none",
                                   "-kernel", "inet_dist_use_interface", "{127,0,0,1}"]}),
    {ok, Sections} = escript:extract(escript:script_name(), [compile_source]),
    {source, Code} = lists:keyfind(source, 1, Sections),
    {module, _} = peer:call(Peer, code, load_binary, [?MODULE, "script", Code]),
    ok = peer:call(Peer, ?MODULE, prepare_node, []),
    {Peer, Node}.

prepare_node() ->
    Keeper = spawn(timer, sleep, [infinity]),
    ets:give_away(ets:new(notes, [named_table, public, duplicate_bag]), Keeper, []),
    code:ensure_modules_loaded([gen, gen_server, gen_statem, erpc, rpc, seq_trace, timer, sys, rand,
                                io_lib, io_lib_format]).

run_all(Seed, Folder, A, B) ->
    [begin
         rand:seed(exsss, {Seed, erlang:phash2(Name), 0}),
         Run(filename:join(Folder, Name), [A, B])
     end || {Name, Run} <- runs(A, B)],
    ok.

%% A scenario runs its program, and returns a function that makes claims out of the notes.
run(Path, Nodes, Scenario) ->
    Parts = [{Node, Path ++ "." ++ atom_to_list(Node)} || Node <- Nodes],
    [ok = erpc:call(Node, ?MODULE, start_trace, [Part]) || {Node, Part} <- Parts],
    Claims = Scenario(),
    Notes = lists:append([erpc:call(Node, ?MODULE, stop_trace, []) || Node <- Nodes]),
    [First, Second] = [take_events(Part) || {_, Part} <- Parts],
    Truth = Claims(Notes),
    write(Path, interleave(First, Second), Truth),
    Skew = pick([-20000, -300, 300, 20000]),
    Second =/= [] andalso
        write(Path ++ "_skewed", interleave(First, [shift(E, Skew) || E <- Second]), Truth).

write(Path, Events, Truth) ->
    Records = [[<<0, (byte_size(T)):32>>, T] || T <- lists:map(fun term_to_binary/1, Events)],
    ok = file:write_file(Path ++ ".trace", Records),
    write_truth(Path, Truth).

write_truth(Path, Claims) ->
    ok = file:write_file(Path ++ ".truth", [[json(Claim), $\n] || Claim <- Claims]).

start_trace(File) ->
    ets:delete_all_objects(notes),
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    ok.

stop_trace() ->
    Delivered = erlang:trace_delivered(all),
    receive {trace_delivered, all, Delivered} -> ok end,
    ok = dbg:flush_trace_port(),
    dbg:ctp(),
    dbg:stop(),
    ets:tab2list(notes).

take_events(File) ->
    {ok, Bytes} = file:read_file(File),
    ok = file:delete(File),
    [binary_to_term(Term) || <<0, Size:32, Term:Size/binary>> <= Bytes].

time_of(Event) -> element(tuple_size(Event), Event).

shift(Event, Microseconds) ->
    Time = timer:now_diff(time_of(Event), {0, 0, 0}) + Microseconds,
    Parts = {Time div 1000000000000, Time div 1000000 rem 1000000, Time rem 1000000},
    setelement(tuple_size(Event), Event, Parts).

%% By time, with each node's events in their own order.
interleave([Event | Rest] = Own, [Rival | _] = Other) ->
    case time_of(Event) =< time_of(Rival) of
        true -> [Event | interleave(Rest, Other)];
        false -> interleave(Other, Own)
    end;
interleave(First, Second) -> First ++ Second.

note(Key, Value) -> ets:insert(notes, {Key, Value}).

%% How often this process has asked for the key.
count(Key) ->
    Count = case get({count, Key}) of undefined -> 1; Before -> Before + 1 end,
    put({count, Key}, Count),
    Count.

trace(_, []) -> ok;
trace(Pid, Flags) -> {ok, _} = erpc:call(node(Pid), dbg, p, [Pid, Flags]).

start(Node, Flags, Fun) ->
    Pid = spawn(Node, fun() -> receive go -> Fun() end end),
    trace(Pid, Flags),
    Pid.

go(Pids) -> [Pid ! go || Pid <- Pids].

await(Pids) ->
    [receive {'DOWN', Ref, _, _, _} -> ok end || Ref <- [monitor(process, Pid) || Pid <- Pids]].

pick(Choices) -> lists:nth(rand:uniform(length(Choices)), Choices).
weighted(Choices) -> pick([Choice || {Weight, Choice} <- Choices, _ <- lists:seq(1, Weight)]).
shuffle(Items) -> [Item || {_, Item} <- lists:sort([{rand:uniform(), Item} || Item <- Items])].
times(Count, Fun) -> [Fun() || _ <- lists:seq(1, Count)].

%%% Claims

%% The Nth event of a process with this tag and this in its message or function.
event(Pid, Tag) -> event(Pid, Tag, "", 1).
event(Pid, Tag, Text) -> event(Pid, Tag, Text, 1).
event(Pid, Tag, Text, Nth) -> #{pid => Pid, tag => Tag, text => text("~s", [Text]), nth => Nth}.

%% `Right` lists the true values; an empty list means that the field must be absent.
claim(Kind, Event, Field, Right) -> claim(Kind, Event, Field, Right, []).

%% `Silent` lists the values that say no more than an absent field.
claim(Kind, Event, Field, Right, Silent) ->
    #{kind => text("~s", [Kind]), at => Event, field => Field, right => Right, silent => Silent}.

text(Format, Values) -> iolist_to_binary(io_lib:format(Format, Values)).

json(Map) when is_map(Map) ->
    [${, lists:join($,, [[json(K), $:, json(V)] || {K, V} <- maps:to_list(Map)]), $}];
json(List) when is_list(List) -> [$[, lists:join($,, [json(Item) || Item <- List]), $]];
json(Integer) when is_integer(Integer) -> integer_to_list(Integer);
json(Pid) when is_pid(Pid) ->
    [_, Number] = string:split(pid_to_list(Pid), "."),
    json(text("<~s.~s", [node(Pid), Number]));
json(Atom) when is_atom(Atom) -> json(atom_to_binary(Atom));
json(Text) -> [$", Text, $"].

%% Programs that are harmless by themselves, and that a careless tracer would turn against their node.
-module(harm).
-export([shared_rows/0, shared_literal/0, shared_log/0, shared_reason/0, shared_dictionary/0, nested_dictionary/0,
         literal_dictionary/0, table_to_self/0, persistent_table/0, large_binaries/0, leak_atoms/1, fill_processes/1,
         tick/0]).
-export([loop/1, flood/0, spawn_flood/0, send_large/1, call_with_large/1, grow/2, ignore/1]).

%% Under 1 MB in memory, and over 1 GB as a copy.
rows() ->
    Schema = lists:seq(1, 4000),
    [{N, Schema} || N <- lists:seq(1, 20000)].

graph(0) -> leaf;
graph(Depth) -> Part = graph(Depth - 1), {Part, Part}.

table() -> maps:from_list([{N, {N, N}} || N <- lists:seq(1, 50000)]).

to_self(Term) -> self() ! {step, Term}, receive {step, _} -> ok end.

shared_rows() -> to_self(rows()).

%% The VM sends a persistent term without a copy. It would compare a new value with the old one, so the key is new.
shared_literal() ->
    Key = make_ref(),
    persistent_term:put(Key, graph(40)),
    spawn(fun() -> receive _ -> ok end end) ! {step, persistent_term:get(Key)},
    ok.

shared_log() ->
    logger:set_primary_config(level, info),
    logger:remove_handler(default),
    logger:info("~p", [{step, graph(40)}]).

shared_reason() ->
    spawn(fun() -> exit({step, rows()}) end),
    ok.

shared_dictionary() -> keep_in_dictionary(fun rows/0).

%% These two leave the heap as small as any.
nested_dictionary() -> keep_in_dictionary(fun() -> graph(40) end).

literal_dictionary() ->
    Key = make_ref(),
    persistent_term:put(Key, graph(40)),
    keep_in_dictionary(fun() -> persistent_term:get(Key) end).

%% The process gives the recorder every reason to look: it is new, may be a supervisor, and stands still in a call.
keep_in_dictionary(Make) ->
    proc_lib:spawn(fun() ->
                       put(kept, Make()),
                       process_flag(trap_exit, true),
                       to_self(x),
                       gen_server:call(proc_lib:spawn_link(timer, sleep, [infinity]), x, infinity)
                   end),
    timer:sleep(400).

table_to_self() ->
    Table = table(),
    lists:foreach(fun(_) -> to_self(Table) end, lists:seq(1, 400)).

persistent_table() ->
    persistent_term:put(table, table()),
    [spawn(fun() -> receive _ -> ok end end) ! {step, persistent_term:get(table)} || _ <- lists:seq(1, 300)],
    ok.

large_binaries() ->
    Binary = binary:copy(<<1>>, 60000),
    lists:foreach(fun(_) -> to_self(Binary) end, lists:seq(1, 20000)).

send_large(Times) -> repeat(fun to_self/1, lists:seq(1, 100000), Times).

call_with_large(Times) -> repeat(fun ?MODULE:ignore/1, lists:seq(1, 100000), Times).

repeat(_, _, 0) -> ok;
repeat(Fun, Term, Times) -> Fun(Term), repeat(Fun, Term, Times - 1).

%% The VM appends in place, unless someone else has seen the binary.
grow(_, 0) -> ok;
grow(Buffer, Times) -> ?MODULE:ignore(Buffer), grow(<<Buffer/binary, 0>>, Times - 1).

ignore(_) -> ok.

leak_atoms(Left) ->
    Count = erlang:system_info(atom_limit) - erlang:system_info(atom_count) - Left,
    length([list_to_atom("leak" ++ integer_to_list(N)) || N <- lists:seq(1, Count)]).

fill_processes(Left) ->
    Count = erlang:system_info(process_limit) - erlang:system_info(process_count) - Left,
    length([spawn(timer, sleep, [infinity]) || _ <- lists:seq(1, Count)]).

%% This loop takes up new code with each message.
loop(Count) -> receive {tick, From} -> From ! ticked, ?MODULE:loop(Count + 1) end.

tick() -> ticker ! {tick, self()}, receive ticked -> ok after 1000 -> dead end.

%% Sends itself {n, 1}, {n, 2} and so on, as fast as it can.
flood() -> spawn(fun() -> flood(1) end).

flood(N) -> self() ! {n, N}, receive _ -> flood(N + 1) end.

spawn_flood() -> spawn(fun spawn_for_ever/0).

spawn_for_ever() ->
    {_, Monitor} = spawn_monitor(erlang, self, []),
    receive {'DOWN', Monitor, _, _, _} -> spawn_for_ever() end.

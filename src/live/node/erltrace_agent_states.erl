%% SPDX-License-Identifier: GPL-2.0-or-later
%% Knows whose states are recorded, and which part of each. erltrace_agent_state_hooks turns that into patterns.
-module(erltrace_agent_states).
-export([new/2, targets/1, fit_to/2, add/2, exclude/2, groups/1, excluded/1, exclusions/2]).
-export_type([asked/0, path/0, step/0, states/0, group/0]).

%% For the Erlang tracer, the VM would take milliseconds to copy the state of a process with a larger heap.
-define(MOST_WORDS, 524288).

%% A word of --state.
-type asked() :: {erltrace_agent_targets:asked(), path()}.

%% A step leads to the first of these keys that a map has, or to an element of a tuple.
-type step() :: {key, [term()]} | {element, pos_integer()}.
-type path() :: [step()].

%% A name stands for whichever server has been started under it, and so covers restarts.
-type who() :: pid() | {name, atom()} | new | all.

-opaque states() :: #{targets := [erltrace_agent_targets:target()],
                      paths := #{who() => path()},
                      old := #{pid() => true},       % with `new`: the processes that were there at the start
                      excluded := #{pid() => true}}. % those that are too large for the Erlang tracer

%% Servers that have the same path.
-type group() :: {{pids | except, #{pid() => true}} | {name, atom()}, path()}.

-spec new(erltrace_agent:job(), erltrace_agent_dictionary:access()) -> states().
new(#{states := Asked}, Access) ->
    Resolved = [{erltrace_agent_targets:resolve(Word, Access), Path} || {Word, Path} <- Asked],
    Chosen = [{Pid, Path} || {{process, Pid}, Path} <- Resolved]
        ++ [{{name, Name}, Path} || {{name_or_search, Name, _}, Path} <- Asked]
        ++ [{Word, Path} || {Word, Path} <- Asked, is_atom(Word)],
    #{targets => [Target || {Target, _} <- Resolved], paths => merge(Chosen, #{}), excluded => #{},
      old => maps:from_list([{Pid, true} || lists:keymember(new, 1, Asked), Pid <- processes()])}.

%% These must be traced.
-spec targets(states()) -> [erltrace_agent_targets:target()].
targets(#{targets := Targets}) -> Targets.

%% Two paths for one server become the part that holds both.
-spec merge([{who(), path()}], #{who() => path()}) -> #{who() => path()}.
merge(Chosen, Paths) ->
    lists:foldl(fun({Who, Path}, Merged) -> Merged#{Who => common_start(Path, maps:get(Who, Merged, Path))} end,
                Paths, Chosen).

-spec common_start(path(), path()) -> path().
common_start([Step | One], [Step | Other]) -> [Step | common_start(One, Other)];
common_start(_, _) -> [].

%% Adds what the scout has found for --state, and forgets the dead.
-spec add([erltrace_agent_scout:match()], states()) -> states().
add(Matches, #{paths := Paths} = States) ->
    case [{Pid, Path} || {#{path := Path}, Pid} <- Matches] of
        [] -> States;
        Found -> States#{paths := merge(Found, maps:filter(fun(Who, _) -> lives(Who) end, Paths))}
    end.

-spec lives(who()) -> boolean().
lives(Who) -> not is_pid(Who) orelse process_info(Who, status) =/= undefined.

%% Excludes the servers whose whole states are asked for, but which this tracer should not even try.
-spec fit_to(native | erlang, states()) -> states().
fit_to(native, States) ->
    States;
fit_to(erlang, #{paths := Paths} = States) ->
    Candidates = case Paths of #{all := []} -> processes(); #{} -> [Pid || Pid <- maps:keys(Paths), is_pid(Pid)] end,
    exclude([Pid || Pid <- Candidates, maps:get(Pid, Paths, []) =:= [],
                    erltrace_agent_dictionary:heap_words(Pid) > ?MOST_WORDS], States).

-spec exclude([pid()], states()) -> states().
exclude(Pids, #{excluded := Excluded} = States) ->
    States#{excluded := maps:merge(Excluded, maps:from_list([{Pid, true} || Pid <- Pids]))}.

-spec excluded(states()) -> #{pid() => true}.
excluded(#{excluded := Excluded}) -> Excluded.

%% The notes that tell live/stream/states.c of the servers which were not excluded before.
-spec exclusions(Before :: states(), states()) -> [tuple()].
exclusions(#{excluded := Before}, #{excluded := Now}) ->
    [{too_large, Pid, erlang:timestamp()} || Pid <- maps:keys(Now), not is_map_key(Pid, Before)].

%% The first group that a server is in counts, so those that were asked for one by one come first.
-spec groups(states()) -> [group()].
groups(#{paths := Paths, old := Old}) ->
    Chosen = maps:to_list(Paths),
    ByPath = lists:foldl(fun({Pid, Path}, Sets) -> Sets#{Path => (maps:get(Path, Sets, #{}))#{Pid => true}} end,
                         #{}, [Choice || {Pid, _} = Choice <- Chosen, is_pid(Pid)]),
    [{{pids, Pids}, Path} || {Path, Pids} <- maps:to_list(ByPath)]
        ++ [Named || {{name, _}, _} = Named <- Chosen]
        ++ [{{except, Old}, Path} || {new, Path} <- Chosen]
        ++ [{{except, #{}}, Path} || {all, Path} <- Chosen].

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes the `still` records: where the traced processes stand that have not moved for a round, outside the loop of a
%% behaviour. Of many that have one stack, a few stand for all. Whatever those wait for gets a record too.
-module(erltrace_agent_stills).
-export([new/2, count/4, sample/4]).
-export_type([stills/0, places/0]).

%% How many of those with one stack get a record: if they are known to wait for something or have mail, and if not.
-define(MOST_WAITING, 10).
-define(MOST_IDLE, 2).
-define(MOST_RECORDS, 300).
%% A process that has stood still for less may just be under way.
-define(LEAST_MS, 250).
%% Those that a server monitors are named only if they are this few, beside not too many that are calling.
-define(MOST_WATCHED, 20).
-define(MOST_CALLERS, 2000).

%% A process that waits in the code of these applications alone, and for nothing that we know, is idle.
-define(PLATFORM, [kernel, stdlib, sasl, os_mon, mnesia, ssl, inets, ssh, runtime_tools, tools, eunit, common_test,
                   elixir, logger, iex, mix, ex_unit]).

-opaque stills() :: #{sweep := erltrace_agent_sweep:sweep(), is_traced := fun((pid()) -> boolean()),
                      platform => #{module() => true}}.
%% For each stack, by its hash: how many have it, how they wait, and those of them with the most mail.
-type places() :: #{non_neg_integer() => {pos_integer(), erltrace_agent_awaited:wait(),
                                          erltrace_agent_pace:contest({pid(), Queued :: non_neg_integer()})}}.

%% The session cannot tell any more at the last round, and seldom needs to.
-spec new(erltrace_agent_sweep:sweep(), erltrace_agent:view()) -> stills().
new(Sweep, #{targets := Targets, session := Session}) ->
    #{sweep => Sweep,
      is_traced => fun(Pid) -> lists:member(all, Targets) orelse erltrace_agent_session:is_traced(Session, Pid) end}.

%% Adds a process to those with its stack.
-spec count(pid(), non_neg_integer(), erltrace_agent_sweep:note(), places()) -> places().
count(Pid, Queued, {_, Place, Wait}, Places) ->
    {Alike, _, Fullest} = maps:get(Place, Places, {0, Wait, erltrace_agent_pace:contest(?MOST_WAITING)}),
    Places#{Place => {Alike + 1, Wait, erltrace_agent_pace:enter({Pid, Queued}, Queued + 1, Fullest)}}.

%% Between two censuses, one that has just settled is told of only if that may hold something up.
-spec sample(stills(), erltrace_agent_vitals:round(), erltrace_agent_sweep:findings(places()), Wanted :: [pid()]) ->
          [tuple()].
sample(#{sweep := Sweep} = Given, #{now := Now, before := Before, is_census := IsCensus} = Round,
       #{resting := Resting, sum := Known}, Wanted) ->
    Stills = Given#{platform => platform()},
    Add = fun(Pid, Places) ->
              case settle(Stills, Pid, Now) of
                  {Queued, {Since, _, Wait} = Note} ->
                      IsTold = IsCensus orelse Since =:= Before andalso may_hold_up(Queued, Wait),
                      if IsTold -> count(Pid, Queued, Note, Places); true -> Places end;
                  _ ->
                      Places
              end
          end,
    Chosen = choose(erltrace_agent_pace:fold(Add, Known, Resting)),
    Records = follow([{Pid, 1} || Pid <- Wanted] ++ Chosen, #{}, Stills, Round),
    [erltrace_agent_sweep:excuse(Sweep, element(2, Record)) || Record <- Records],
    Records.

-spec platform() -> #{module() => true}.
platform() ->
    Modules = [Module || Name <- ?PLATFORM, {ok, Own} <- [application:get_key(Name, modules)], Module <- Own],
    maps:from_list([{Module, true} || Module <- erlang:pre_loaded() ++ Modules]).

%% Reads the stack of a process that rests, and gives its mail and its new note.
-spec settle(stills(), pid(), Now :: integer()) -> {non_neg_integer(), erltrace_agent_sweep:note()}.
settle(#{sweep := Sweep, is_traced := IsTraced, platform := Platform}, Pid, Now) ->
    {Queued, Earlier} = erltrace_agent_sweep:recall(Sweep, Pid),
    Stack = [Frame || tuple_size(Earlier) =:= 3 orelse IsTraced(Pid),
                      {_, Frames} <- [process_info(Pid, current_stacktrace)], Frame <- Frames],
    {Place, Wait} = {erlang:phash2(Stack), erltrace_agent_awaited:wait_in(Stack)},
    IsIdle = Wait =:= loop
        orelse may_be_idle(Wait) andalso lists:all(fun(Frame) -> is_of_platform(Frame, Platform) end, Stack),
    Note = case Earlier of
               _ when IsIdle -> idle;
               {_, Place, _} -> Earlier;
               {settled, Since} when is_integer(Since) -> {Since, Place, Wait};
               _ -> {Now, Place, Wait}
           end,
    erltrace_agent_sweep:note(Sweep, Pid, Note),
    {Queued, Note}.

%% The processes of another recording count as the platform's too.
-spec is_of_platform(tuple(), #{module() => true}) -> boolean().
is_of_platform(Frame, Platform) -> is_map_key(element(1, Frame), Platform) orelse erltrace_agent_facts:is_ours(Frame).

-spec may_be_idle(erltrace_agent_awaited:wait()) -> boolean().
may_be_idle(Wait) -> lists:member(Wait, [other, sleep, accept, read]).

-spec may_hold_up(Queued :: non_neg_integer(), erltrace_agent_awaited:wait()) -> boolean().
may_hold_up(Queued, Wait) -> Queued > 0 orelse not may_be_idle(Wait).

-spec quota(Queued :: non_neg_integer(), erltrace_agent_awaited:wait()) -> pos_integer().
quota(Queued, Wait) ->
    case may_hold_up(Queued, Wait) orelse Wait =:= read of true -> ?MOST_WAITING; false -> ?MOST_IDLE end.

%% Each comes with the number of those that have its stack. The fullest mailboxes come first.
-spec choose(places()) -> [{pid(), Alike :: pos_integer()}].
choose(Places) ->
    Chosen = [{-Queued, may_be_idle(Wait), Pid, Alike}
              || {Alike, Wait, Contest} <- maps:values(Places),
                 [{_, Most} | _] = Fullest <- [erltrace_agent_pace:winners(Contest)],
                 {Pid, Queued} <- lists:sublist(Fullest, quota(Most, Wait))],
    [{Pid, Alike} || {_, _, Pid, Alike} <- lists:sort(Chosen)].

%% Each chain of waits is followed to its end before the next begins, so that the limit cuts few.
-spec follow([{term(), pos_integer()}], Told :: #{pid() => true}, stills(), erltrace_agent_vitals:round()) -> [tuple()].
follow(Queue, Told, _, _) when Queue =:= []; map_size(Told) >= ?MOST_RECORDS ->
    [];
follow([{Pid, Alike} | Rest], Told, Stills, Round) when is_pid(Pid), node(Pid) =:= node(), not is_map_key(Pid, Told) ->
    Records = describe(Pid, Alike, Stills, Round),
    Awaited = [{Party, 1} || {still, _, Party, _, _} <- Records],
    Records ++ follow(Awaited ++ Rest, Told#{Pid => true}, Stills, Round);
follow([_ | Rest], Told, Stills, Round) ->
    follow(Rest, Told, Stills, Round).

%% The clock's milliseconds are rounded, so one is taken off.
-spec describe(pid(), pos_integer(), stills(), erltrace_agent_vitals:round()) -> [tuple()].
describe(Pid, Alike, #{sweep := Sweep} = Stills, #{now := Now}) ->
    {_, Note} = case erltrace_agent_sweep:recall(Sweep, Pid) of
                    {_, {settled, _}} -> settle(Stills, Pid, Now);
                    Known -> Known
                end,
    case {Note, process_info(Pid, [current_stacktrace, message_queue_len, status])} of
        {_, undefined} ->
            [];
        {{Since, Place, Wait}, [{_, Stack}, {_, Queued}, {_, Status}]} when Now - Since >= ?LEAST_MS ->
            [record(Pid, if Status =:= suspended -> reason_for_suspension(Pid, Wait); true -> Wait end,
                    [{time, Now - Since - 1}, {queue_length, Queued}, {alike, Alike}, {stack, Stack}])
             || erlang:phash2(Stack) =:= Place];
        {_, [{_, Stack}, {_, Queued}, {_, Status}]} ->
            [{still, Pid, [{wait, loop}, {stack, Stack} | watched(Pid)], erlang:timestamp()}
             || Queued =:= 0, Status =:= waiting, erltrace_agent_awaited:wait_in(Stack) =:= loop]
    end.

%% The VM suspends a process that sends to a busy port, and so may another process.
-spec reason_for_suspension(pid(), erltrace_agent_awaited:wait()) -> send | suspended.
reason_for_suspension(_, send) ->
    send;
reason_for_suspension(Pid, Wait) ->
    MaySend = lists:member(Wait, [call, callback, other]),
    case MaySend andalso erltrace_agent_awaited:find(Pid, send) of {[_], _} -> send; _ -> suspended end.

-spec record(pid(), erltrace_agent_awaited:wait(), list()) -> tuple().
record(Pid, Wait, Facts) ->
    case erltrace_agent_awaited:find(Pid, Wait) of
        {[Party], More} -> {still, Pid, Party, [{wait, Wait} | More ++ Facts], erlang:timestamp()};
        {[], More} -> {still, Pid, [{wait, Wait} | More ++ Facts], erlang:timestamp()}
    end.

%% A pool that is idle while others wait for it monitors those that have borrowed from it.
-spec watched(pid()) -> [{watches, [pid()]}].
watched(Server) ->
    Pids = [Pid || Pid <- lists:usort(erltrace_agent_scales:monitored(Server)), is_pid(Pid), node(Pid) =:= node()],
    [{watches, Others} || length(Pids) =< ?MOST_CALLERS,
                          Others <- [[Pid || Pid <- Pids, not erltrace_agent_awaited:is_calling(Pid)]],
                          Others =/= [], length(Others) =< ?MOST_WATCHED].

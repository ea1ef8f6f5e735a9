#!/usr/bin/env escript
%% SPDX-License-Identifier: GPL-2.0-or-later
%%
%% Runs a random system of servers, which note what each was working on when it sent something.
%%
%%     build/run tests/truth/causes.escript SEED OUTDIR
%%
%% The system is recorded in three ways: by `erltrace record`, which must be on the PATH, as a plain
%% dbg trace, and with seq_trace. Files and nodes are as with truth.escript.
-module(causes).
-mode(compile).
-compile([export_all, nowarn_export_all, {nowarn_deprecated_function, {erlang, now, 0}}]).

-include("harness.hrl").

%% How far a time may lie outside the bounds that the notes give, in microseconds.
-define(SLACK, 200).

runs(A, B) ->
    [{"causes_" ++ atom_to_list(Way) ++ Suffix,
      fun(Path, Nodes) -> record(Way, Path, Nodes, fun() -> system(Way, Hosts) end) end}
     || Way <- [plain, seq_trace, seq_trace_timers, evidence],
        {Suffix, Hosts} <- [{"", [A]}, {"_two_nodes", [A, B]}]].

%%% Recording

record(plain, Path, Nodes, Scenario) ->
    run(Path, Nodes, Scenario);
record(evidence, Path, Nodes, Scenario) ->
    [true = erpc:call(Node, ets, delete_all_objects, [notes]) || Node <- Nodes],
    Arguments = ["record", "-o", Path ++ ".trace", "--max-rate", "none", "--processes", "new"
                 | lists:map(fun atom_to_list/1, Nodes)],
    Recorder = open_port({spawn_executable, os:find_executable("erltrace")},
                         [{args, Arguments}, {line, 1000}, stderr_to_stdout, exit_status]),
    await_recording(Recorder),
    Claims = Scenario(),
    {os_pid, Id} = erlang:port_info(Recorder, os_pid),
    os:cmd("kill " ++ integer_to_list(Id)),
    0 = receive {Recorder, {exit_status, Status}} -> Status end,
    write_truth(Path, Claims(lists:append([erpc:call(N, ets, tab2list, [notes]) || N <- Nodes])));
record(_, Path, Nodes, Scenario) ->
    run(Path, Nodes, fun() ->
                         [erpc:call(Node, ?MODULE, trace_tokens, []) || Node <- Nodes],
                         Scenario()
                     end).

await_recording(Recorder) ->
    receive
        {Recorder, {data, {eol, "erltrace: recording " ++ _}}} -> ok;
        {Recorder, Other} -> error({recorder, Other})
    end.

trace_tokens() ->
    {ok, Port} = dbg:get_tracer(),
    seq_trace:set_system_tracer(Port).

%%% The system: eight servers, once at ease and once overloaded. A server asks only those after it,
%%% and each process draws what it does next at random.

system(Way, Hosts) ->
    play(Way, Hosts, 6, 20),
    play(Way, Hosts, 12, 2),
    fun(Notes) -> claims(Way, Notes) end.

play(Way, Hosts, ClientCount, Pause) ->
    Kinds = shuffle([gen_server, gen_server, gen_server, gen_server, gen_server,
                     gen_statem, gen_statem, loop]),
    Servers = lists:foldl(fun(Kind, Later) ->
                              [launch(Way, pick(Hosts), Later, Kind) | Later]
                          end, [], Kinds),
    go(Servers),
    Clients = times(ClientCount, fun() -> launch(Way, pick(Hosts), Servers, {client, Pause}) end),
    go(Clients),
    await(Clients),
    await_rest(Hosts, 0).

await_rest(Hosts, Before) ->
    timer:sleep(200),
    Count = lists:sum([erpc:call(Node, ets, info, [notes, size]) || Node <- Hosts]),
    Count =:= Before orelse await_rest(Hosts, Count).

%% These are older than a dbg trace, and their first message is `go`.
launch(Way, Node, Later, Kind) ->
    Setting = {Way, Later, rand:uniform(1 bsl 30)},
    Pid = proc_lib:spawn(Node, fun() ->
                                   receive go -> settle(Setting, Kind) end,
                                   turn_to([event(self(), 'receive', "go")]),
                                   live(Kind)
                               end),
    trace(Pid, [Flag || Way =:= plain, Flag <- ?LIFE]),
    Pid.

settle({Way, Later, Seed}, Kind) ->
    rand:seed(exsss, Seed),
    [put(Key, Value) || {Key, Value} <- [{way, Way}, {later, Later}, {kind, Kind}, {aside, []}]].

live(gen_server) -> gen_server:enter_loop(?MODULE, [], none);
live(gen_statem) -> gen_statem:enter_loop(?MODULE, [], open, none);
live(loop) -> loop();
live({client, Pause}) -> times(25, fun() -> client_step(), sleep(rand:uniform(Pause) - 1) end).

client_step() ->
    has_tokens() andalso start_token(),
    case weighted([{10, call}, {4, cast}, {2, burst}, {1, message}, {1, two_requests}]) of
        call -> call(later());
        cast -> cast(later());
        burst -> Server = later(), times(2 + rand:uniform(5), fun() -> cast(Server) end);
        message -> later() ! outgoing(job(cast));
        two_requests -> [gen:wait_response(Id, infinity) || Id <- times(2, fun request/0)]
    end.

has_tokens() -> lists:member(get(way), [seq_trace, seq_trace_timers]).

start_token() ->
    seq_trace:set_token([]),
    put(work, []),
    seq_trace:set_token(label, new_id()),
    [seq_trace:set_token(Flag, true) || Flag <- [send, 'receive', timestamp]].

later() -> pick(get(later)).

call(Pid) ->
    {_, {id, Id}} = Request = outgoing(job(call)),
    Before = clock(),
    gen_server:call(Pid, Request, infinity),
    put(calls, [{Id, clock() - Before} | noted(calls)]).

request() -> gen_server:send_request(later(), outgoing(job(call))).

cast(Pid) -> gen_server:cast(Pid, outgoing(job(cast))).

%% What the server will do with a message.
job(call) ->
    weighted([{12, quick}, {4, compute}, {2, sleep}, {4, notify}, {6, nested}, {1, nested_twice},
              {2, early}, {2, defer}, {2, async}, {2, delegate}, {1, selective}, {1, child},
              {1, hibernate}]);
job(cast) ->
    weighted([{12, quick}, {2, compute}, {1, sleep}, {6, notify}, {2, fan_out}, {2, nested},
              {2, timer}, {1, async}, {1, delegate}, {1, selective}, {1, continue}, {1, linger},
              {1, hibernate}]).

%%% The three kinds of server, which all hand their messages to handle/2

init({Setting, Birth}) ->
    settle(Setting, gen_server),
    turn_to(born(Birth)),
    notify(),
    {ok, none}.

handle_call(Message, From, State) -> after_handling(handle(Message, From), State).
handle_cast(Message, State) -> after_handling(handle(Message, none), State).
handle_info(Message, State) -> after_handling(handle(Message, none), State).

after_handling(hibernate, State) -> {noreply, State, hibernate};
after_handling(linger, State) -> {noreply, State, 2};
after_handling(stop, State) -> {stop, normal, State};
after_handling(_, State) -> {noreply, State}.

callback_mode() -> handle_event_function.

handle_event(Type, Message, _, _) ->
    From = case Type of {call, Caller} -> Caller; _ -> none end,
    {keep_state_and_data, case handle(Message, From) of
                              hibernate -> [hibernate];
                              linger -> Id = {id, new_id()}, [{{timeout, Id}, 2, {notify, Id}}];
                              _ -> []
                          end}.

loop() ->
    receive
        {'$gen_call', From, Message} -> handle(Message, From);
        {'$gen_cast', Message} -> handle(Message, none);
        Message -> handle(Message, none)
    end,
    loop().

handle(Message, From) ->
    [erase(Key) || Key <- [calls, slept, computed]],
    Result = dispatch(Message, From),
    note(handled, {self(), get(handling), clock()}),
    Result.

dispatch({{any, Job}, {id, _} = Id}, From) ->
    dispatch({Job, Id}, From);
dispatch({Job, {id, Id}}, From) when is_atom(Job) ->
    turn_to([{message, Id, self()}]),
    put(began, {Id, clock()}),
    work(case Job of
             _ when Job =:= timer; Job =:= linger; Job =:= defer -> unless_timers_are_out(Job);
             _ -> Job
         end, From);
dispatch(Atom, none) when Atom =:= flush; Atom =:= timeout; Atom =:= again ->
    Tag = case Atom of again -> send; _ -> 'receive' end,
    turn_to([event(self(), Tag, atom_to_list(Atom), count(Atom))]),
    case Atom of
        again -> notify();
        _ -> [reply(From) || From <- lists:reverse(put(aside, []))]
    end;
dispatch(Response, none) ->
    {Work, From} = erase({asked, element(1, Response)}),
    %% A take shows that the reply was not waited for. Without one, it seems to resume its asker's work.
    {_, {_, {id, Id}}} = Response,
    turn_to(case get(way) =:= evidence andalso lists:member(get(kind), [gen_server, gen_statem]) of
                true -> [{message, Id, self()}];
                false -> Work
            end),
    demonitor(tl(element(1, Response)), [flush]),
    case From of none -> notify(); _ -> reply(From) end.

unless_timers_are_out(Job) -> case get(way) of seq_trace -> quick; _ -> Job end.

work(quick, From) -> finish(From);
work(compute, From) -> compute(rand:uniform(1000)), finish(From);
work(sleep, From) -> sleep(rand:uniform(3)), finish(From);
work(notify, From) -> notify(), finish(From);
work(fan_out, From) -> times(1 + rand:uniform(2), fun notify/0), finish(From);
work(nested, From) -> nested(), finish(From);
work(nested_twice, From) -> nested(), nested(), finish(From);
work(early, From) -> reply(From), notify();
work(timer, _) -> erlang:send_after(rand:uniform(5), self(), {notify, {id, new_id()}});
work(defer, From) ->
    Before = put(aside, [From | get(aside)]),
    Before =:= [] andalso erlang:send_after(rand:uniform(5), self(), flush);
work(continue, _) ->
    case has_tokens() of
        true -> self() ! outgoing(notify);
        false -> did("send", event(self(), send, "again", count(sent_again))), self() ! again
    end;
work(async, From) ->
    case get(later) of
        [] -> finish(From);
        _ -> put({asked, [alias | request()]}, {get(work), From})
    end;
work(delegate, From) ->
    Server = self(),
    helper(fun() ->
               sleep(rand:uniform(3) - 1),
               case From of none -> Server ! outgoing(notify); _ -> reply(From) end
           end);
work(selective, From) ->
    Server = self(),
    Helper = helper(fun() -> Server ! {self(), result, outgoing(result)} end),
    receive {Helper, result, {_, {id, Id}}} -> ok end,
    %% A token stands for the last message that was consumed, also within a callback.
    has_tokens() andalso put(work, [{message, Id, self()}]),
    notify(),
    finish(From);
work(child, From) ->
    {ok, Child} = gen_server:start(?MODULE, {inherited(), spawning()}, []),
    [gen_server:cast(Child, outgoing(Job)) || Job <- pick([[], [notify], [notify, crash]])],
    try gen_server:call(Child, outgoing(pick([stop, crash]))) catch exit:_ -> ok end,
    has_tokens() andalso put(work, unknown),
    reply(From);
work(crash, _) -> did("crash", event(self(), exit)), error(boom);
work(Ending, From) -> finish(From), Ending.

notify() -> get(later) =/= [] andalso cast(later()).
nested() -> get(later) =/= [] andalso call(later()).

finish(none) -> ok;
finish(From) ->
    {Id, Began} = get(began),
    Before = clock(),
    reply(From),
    note({served, Id}, #{server => self(), began => Began, replying => Before, replied => clock(),
                         calls => noted(calls), slept => lists:sum(noted(slept)),
                         computed => lists:sum(noted(computed))}).

reply(From) -> gen:reply(From, outgoing(done)).

helper(Fun) ->
    {Setting, Birth} = {inherited(), spawning()},
    spawn(fun() -> settle(Setting, helper), turn_to(born(Birth)), Fun() end).

inherited() -> {get(way), get(later), rand:uniform(1 bsl 30)}.

%% Both a sleep and a gen_server's own timeout are traced as a receive of `timeout`.
sleep(0) -> ok;
sleep(Ms) ->
    count(timeout),
    put(slept, [Ms * 1000 | noted(slept)]),
    receive after Ms -> ok end.

compute(Micros) ->
    put(computed, [Micros | noted(computed)]),
    spin(erlang:monotonic_time(microsecond) + Micros).

spin(Until) -> erlang:monotonic_time(microsecond) < Until andalso spin(Until).

%%% Notes

%% The clock of the trace's own stamps.
clock() -> timer:now_diff(erlang:now(), {0, 0, 0}).

new_id() -> erlang:unique_integer([positive, monotonic]) * 1000 + erlang:phash2(node(), 1000).

noted(Key) -> case get(Key) of undefined -> []; Values -> Values end.

%% Work is a list of the records that can stand for it.
turn_to(Work) -> put(work, Work), put(handling, Work).

spawning() ->
    Spawn = case seq_trace:get_token() of
                [] -> event(self(), spawn, "", count(spawn));
                _ -> event(self(), send, "{spawn_request,", count(spawn_with_token))
            end,
    did("spawn", Spawn),
    Spawn.

born(Spawn) -> [Spawn, event(self(), spawned)].

did(What, Event) ->
    note(did, {What, get(kind), Event, get(work), seq_trace:get_token() =/= []}).

%% A third of the messages have no leading atom that would tell what they lead to.
outgoing(Job) ->
    Id = new_id(),
    did("send", with_id(self(), send, Id)),
    note({sent, Id}, {self(), clock()}),
    {case rand:uniform(3) of 1 -> {any, Job}; _ -> Job end, {id, Id}}.

with_id(Pid, Tag, Id) -> event(Pid, Tag, text("{id,~b}", [Id])).

%%% Claims

claims(Way, Notes) ->
    Facts = maps:from_list(Notes),
    Causes = [claim(kind(What, Kind), Event, 'erltrace.cause_in', records(Work, Facts))
              || {did, {What, Kind, Event, Work, HasToken}} <- Notes, Work =/= unknown,
                 HasToken orelse Way =:= plain orelse Way =:= evidence],
    case Way of
        _ when Way =:= plain; Way =:= evidence ->
            Causes ++ [Claim || {{served, Id}, Served} <- Notes,
                                Claim <- request_claims(Id, Served, Facts, Notes)];
        _ ->
            [Claim#{at := of_token(At), right := lists:map(fun of_token/1, Right)}
             || #{at := #{tag := send} = At, right := Right} = Claim <- Causes]
    end.

kind("send", Kind) when Kind =:= gen_server; Kind =:= gen_statem -> "send of a behaviour";
kind("send", _) -> "send of another process";
kind(What, _) -> What.

of_token(#{tag := Tag} = Event) when Tag =:= send; Tag =:= 'receive' -> Event#{tag := seq_trace};
of_token(Event) -> Event.

%% A timer's message has no send. On OTP 25, a gen_statem's own timer is known only by its take.
records([{message, Id, Receiver}], Facts) ->
    case Facts of
        #{{sent, Id} := {Sender, _}} -> [with_id(Sender, send, Id)];
        #{} -> [with_id(Receiver, Tag, Id) || Tag <- ['receive', took]]
    end;
records(Events, _) -> Events.

%% These are for requests that were answered in their own callback, within the node whose clock is
%% never set wrong.
request_claims(Id, #{server := Server, began := Began} = Served, Facts, Notes) ->
    case maps:get({sent, Id}, Facts) of
        {Caller, Sent} when node(Caller) =:= node(), node(Server) =:= node() ->
            At = with_id(Caller, send, Id),
            Earlier = [{Ended, Work} || {handled, {Pid, Work, Ended}} <- Notes, Pid =:= Server,
                                        Ended < Began],
            {Free, _} = lists:max([{0, none} | Earlier]),
            [behind_claim(At, Sent, Earlier, Free, Facts),
             (time_claim(queued, At, Free, Began))#{since_frame => true}
             | time_claims(At, max(Sent, Free), Served, Facts)];
        _ -> []
    end.

behind_claim(At, Sent, Earlier, Free, Facts) ->
    Ahead = [Work || {Ended, Work} <- Earlier, Ended > Sent],
    Kind = case Free - Sent > 1000 of
               true -> "queued behind, for over 1 ms";
               false -> "queued behind, briefly or not at all"
           end,
    claim(Kind, At, 'erltrace.queued_behind', [E || Work <- Ahead, E <- records(Work, Facts)]).

%% A callback can note its start only after the take, which was at `Earliest` or later.
time_claims(At, Earliest, #{replied := Replied} = Served, Facts) ->
    #{calls := Calls, slept := Slept, computed := Computed} = Served,
    LeastWait = lists:sum([End - Start || {Id, _} <- Calls,
                                          #{{served, Id} := #{began := Start, replying := End}}
                                              <- [Facts]]),
    MostWait = lists:sum([Time || {_, Time} <- Calls]),
    [time_claim(waiting, At, LeastWait, MostWait),
     time_claim(running, At, Computed, Replied - Earliest - LeastWait - Slept)].

time_claim(Part, At, Least, Most) ->
    #{kind => text("time ~s", [Part]), at => At, field => text("erltrace.time.~s", [Part]),
      between => [Least - ?SLACK, Most + ?SLACK]}.

#!/usr/bin/env escript
%% SPDX-License-Identifier: GPL-2.0-or-later
%%
%% Runs random concurrent programs under dbg, and writes what really happened beside each trace.
%%
%%     truth.escript SEED OUTDIR
%%
%% Each scenario leaves NAME.trace and NAME.truth, for `score`. The truth comes from notes that the
%% program makes in an ETS table, which no trace shows. The seed fixes the program, not the
%% scheduling. A trace of two nodes comes again as NAME_skewed, with one node's clock set wrong.
%% The nodes are started on 127.0.0.1; ERL_FLAGS and ERL_EPMD_PORT apply to them.
-module(truth).
-mode(compile).
-compile([export_all, nowarn_export_all]).

-include("harness.hrl").

runs(A, B) ->
    [{Name, fun(Path, Nodes) -> run(Path, Nodes, Scenario) end}
     || {Name, Scenario} <- scenarios(A, B)].

scenarios(A, B) ->
    [{"messages", fun() -> messages(A, A, traced, []) end},
     {"messages_older_names", fun() -> messages(A, A, older, []) end},
     {"messages_untraced_rivals", fun() -> messages(A, A, traced, [untraced, timer]) end},
     {"messages_two_nodes", fun() -> messages(A, B, traced, []) end},
     {"requests", fun() -> requests(A, A, [clients, servers]) end},
     {"requests_clients_only", fun() -> requests(A, A, [clients]) end},
     {"requests_servers_only", fun() -> requests(A, A, [servers]) end},
     {"requests_two_nodes", fun() -> requests(A, B, [clients, servers]) end},
     {"exits", fun() -> exits([A]) end},
     {"exits_two_nodes", fun() -> exits([A, B]) end},
     {"calls_return_trace", fun() -> calls(return_trace) end},
     {"calls_exception_trace", fun() -> calls(exception_trace) end},
     {"calls_return_to", fun() -> calls(return_to) end},
     {"calls_fprof", fun() -> calls(fprof) end},
     {"remote", fun() -> remote(A, B) end}].

%%% Messages: equal payloads from several senders. A seq_trace label, which the trace does not
%%% show, tells the receiver whose message it has.

messages(A, B, Names, Rivals) ->
    Receivers = [start(Node, ?LIFE, fun receiver/0) || Node <- [A, B, B]],
    Addresses = lists:append([addresses(Pid, N, Names)
                              || {N, Pid} <- lists:enumerate(Receivers)]),
    Senders = [start(pick([A, B]), [Flag || Way =:= traced, Flag <- ?LIFE], sender(Way, Addresses))
               || Way <- lists:duplicate(5, traced) ++ Rivals],
    go(Receivers ++ Senders),
    await(Senders),
    timer:sleep(30),
    [Pid ! stop || Pid <- Receivers],
    await(Receivers),
    fun(Notes) ->
        lists:append([[claim("sender", Receive, 'erltrace.from', [P || #{pid := P} <- Sends]),
                       claim("send", Receive, 'erltrace.sent_in', Sends)]
                      || {received, {Receive, Sends}} <- Notes])
    end.

%% A name is registered in the trace, or is older than it.
addresses(Pid, N, Names) ->
    Name = list_to_atom("receiver" ++ integer_to_list(N)),
    Names =:= older andalso trace(Pid, [clear]),
    true = erpc:call(node(Pid), erlang, register, [Name, Pid]),
    trace(Pid, ?LIFE),
    [Pid, Pid, Pid, {Name, node(Pid)}].

sender(Way, Addresses) ->
    Plan = times(60, fun() -> {pick(Addresses), pick([ping, {tick, 1}, #{k => v}]),
                               pick([0, 0, 0, 1, 2])} end),
    fun() -> [begin send(Way, To, Payload), timer:sleep(Ms) end || {To, Payload, Ms} <- Plan] end.

send(timer, {Name, _}, Payload) -> erlang:send_after(1, Name, Payload);
send(timer, Pid, Payload) -> erlang:send_after(1, Pid, Payload);
send(untraced, To, Payload) -> To ! Payload;
send(traced, To, Payload) ->
    seq_trace:set_token(label, event(self(), send, keyword(Payload), count(Payload))),
    To ! Payload,
    seq_trace:set_token([]).

keyword(ping) -> "ping";
keyword({tick, _}) -> "{tick,";
keyword(#{}) -> "#{k".

receiver() ->
    receive
        stop -> ok;
        Payload ->
            Sends = [Send || {label, Send} <- [seq_trace:get_token(label)]],
            seq_trace:set_token([]),
            note(received, {event(self(), 'receive', keyword(Payload), count(Payload)), Sends}),
            receiver()
    end.

%%% Requests: rounds of three servers and four clients. A server calls only those after it.

requests(A, B, Sides) ->
    Flags = fun(Side) -> [Flag || lists:member(Side, Sides), Flag <- ?LIFE] end,
    Rounds = times(12, fun() -> request_round(A, B, Flags) end),
    go([Client || {_, Clients} <- Rounds, Client <- Clients]),
    await([Client || {_, Clients} <- Rounds, Client <- Clients]),
    Servers = lists:append([Servers || {Servers, _} <- Rounds]),
    [catch sys:get_state(Server) || _ <- [1, 2, 3], Server <- Servers],
    timer:sleep(100),
    Traced = maps:from_keys([Pid || {Own, Clients} <- Rounds,
                                    {Side, Pids} <- [{servers, Own}, {clients, Clients}],
                                    lists:member(Side, Sides), Pid <- Pids], true),
    fun(Notes) -> request_claims(Notes, Traced) end.

request_round(A, B, Flags) ->
    Servers = times(3, fun() ->
                           {ok, Pid} = erpc:call(B, gen_server, start, [?MODULE, [], []]),
                           trace(Pid, Flags(servers)),
                           Pid
                       end),
    {Servers, times(4, fun() ->
                           Plan = times(8, fun() -> plan_request(Servers) end),
                           start(A, Flags(clients), fun() -> lists:foreach(fun ask/1, Plan) end)
                       end)}.

plan_request(Servers) ->
    [Server | After] = lists:nthtail(rand:uniform(length(Servers)) - 1, Servers),
    Ms = rand:uniform(12),
    Work = case weighted([{14, now}, {8, slow}, {3, never}, {6, forward}, {4, defer}, {5, chain},
                          {1, death}]) of
               chain when After =/= [] -> {chain, plan_request(After)};
               chain -> now;
               death -> pick([crash, hang, {cast, crash}, {cast, hang}, {cast, stop}]);
               Kind when Kind =:= slow; Kind =:= forward -> {Kind, Ms};
               Kind -> Kind
           end,
    Patience = case Work of
                   never -> pick([5, 30]);
                   defer -> pick([5, 30]);
                   _ -> pick([3, 8, 30, 5000, infinity, poll])
               end,
    {count(requests), Server, Work, Patience, pick([0, 0, 1, 5])}.

ask({_, Server, {cast, Death}, _, _}) ->
    gen_server:cast(Server, Death);
ask({Id, Server, Work, Patience, Pause}) ->
    Result = try call(Server, {ask, Id, Work}, Patience) of
                 {done, Id} -> answered
             catch
                 exit:{timeout, _} -> timeout;
                 exit:_ -> down
             end,
    note({asked, Id}, {self(), Server, Result}),
    timer:sleep(Pause).

call(Server, Request, poll) -> poll(gen_server:send_request(Server, Request));
call(Server, Request, Timeout) -> gen_server:call(Server, Request, Timeout).

poll(Request) ->
    case gen_server:wait_response(Request, 2) of
        timeout -> poll(Request);
        {reply, Reply} -> Reply;
        {error, Reason} -> exit({down, Reason})
    end.

init([]) -> {ok, []}.

handle_call({ask, Id, Work}, From, Deferred) ->
    note({began, Id}, self()),
    case Work of
        now -> [reply(Waiting) || Waiting <- [{Id, From} | Deferred]], {noreply, []};
        {slow, Ms} -> timer:sleep(Ms), reply({Id, From}), {noreply, Deferred};
        {chain, Next} -> ask(Next), reply({Id, From}), {noreply, Deferred};
        {forward, Ms} -> spawn(fun() -> timer:sleep(Ms), reply({Id, From}) end),
                         {noreply, Deferred};
        defer -> {noreply, [{Id, From} | Deferred]};
        never -> {noreply, Deferred};
        Death -> die(Death, [Id])
    end.

handle_cast(Death, _) -> die(Death, []).
handle_info(_, State) -> {noreply, State}.

reply({Id, From}) ->
    note({replied, Id}, self()),
    gen_server:reply(From, {done, Id}).

die(How, Serving) ->
    note({died, self()}, {How, Serving}),
    case How of
        crash -> error(boom);
        stop -> {stop, normal, []};
        hang -> timer:kill_after(3), timer:sleep(infinity)
    end.

request_claims(Notes, Traced) ->
    Facts = maps:from_list(Notes),
    lists:append([request_claims(Id, Facts, Traced) || {{asked, Id}, _} <- Notes] ++
                 [death_claims(Server, Death, Facts)
                  || {{died, Server}, Death} <- Notes, is_map_key(Server, Traced)]).

request_events(Id, Facts) ->
    {Caller, Server, _} = maps:get({asked, Id}, Facts),
    Text = text("{ask,~b,", [Id]),
    [event(Caller, send, Text), event(Server, 'receive', Text)].

request_claims(Id, Facts, Traced) ->
    {Caller, Server, Result} = maps:get({asked, Id}, Facts),
    [Sent, Received] = request_events(Id, Facts),
    Repliers = [Pid || {ok, Pid} <- [maps:find({replied, Id}, Facts)]],
    Done = text("{done,~b}", [Id]),
    Arrival = event(Caller, 'receive', Done),
    [SeesCaller, SeesServer] = [is_map_key(Pid, Traced) || Pid <- [Caller, Server]],
    Outcomes = case {Result, Repliers} of
                   {answered, _} -> [answered];
                   {down, []} -> [server_died];
                   {down, _} -> [server_died, late] ++ [answered || not SeesCaller];
                   {timeout, []} -> [no_reply | [server_died || is_map_key({died, Server}, Facts)]];
                   {timeout, _} -> [late] ++ [answered || not SeesCaller]
               end,
    Story = case {Result, Repliers} of
                {down, [_]} -> "server died, delegate replied";
                {down, []} -> "server died";
                {timeout, [_]} -> "late reply";
                {timeout, []} -> "no reply";
                {answered, _} -> "answered"
            end,
    Ats = if SeesCaller -> [Sent];
             SeesServer, is_map_key({began, Id}, Facts) -> [Received];
             true -> []
          end,
    [claim(["outcome: ", Story], At, 'erltrace.outcome', Outcomes, [unknown, pending])
     || At <- Ats] ++
    [claim("reply", At, 'erltrace.reply_in', [Arrival | [event(P, send, Done) || P <- Repliers]])
     || At <- Ats] ++
    [claim("replier", Arrival, 'erltrace.from', Repliers) || SeesCaller, Result =:= answered].

death_claims(Server, {How, Serving}, Facts) ->
    Kind = text("exit during: ~s in a ~s", [How, case Serving of [] -> cast; _ -> call end]),
    [claim(Kind, event(Server, exit), 'erltrace.exit_during',
           [Event || Id <- Serving, Event <- request_events(Id, Facts)])].

%%% Exits: a forest of links. Processes are ended one at a time, so each death has one origin.

exits(Nodes) ->
    Members = times(80, fun() ->
                            Habit = weighted([{8, plain}, {2, survive}, {1, follow}, {1, wrap},
                                              {1, clean_up}]),
                            start(pick(Nodes), ?LIFE, fun() -> member(Habit) end)
                        end),
    go(Members),
    [begin
         Parent = pick(lists:sublist(Members, max(1, N - 6), min(6, N - 1))),
         Pid ! {link, Parent},
         rand:uniform(8) =:= 1 andalso (Pid ! {unlink, Parent})
     end || {N, Pid} <- tl(lists:enumerate(Members))],
    timer:sleep(50),
    Monitors = maps:from_list([{Pid, monitor(process, Pid)} || Pid <- Members]),
    Deaths = waves(shuffle(Members), Monitors),
    fun(Notes) ->
        Stopped = [{Victim, P} || {Victim, P, _} <- Deaths, lists:member({stopped, P}, Notes)],
        [exit_claim(Death, Stopped) || Death <- Deaths]
    end.

exit_claim({Pid, Pid, _}, _) ->
    claim("root of a first exit", event(Pid, exit), 'erltrace.exit_root', [event(Pid, exit)]);
%% exit/2 is not traced, so a chain that starts at a stopped child is short rather than wrong.
exit_claim({Victim, Pid, Reason}, Stopped) ->
    Children = proplists:get_all_values(Victim, Stopped),
    Kind = case Children of
               [] -> "root of a later exit";
               _ -> "root, where a parent stops its children"
           end,
    Roots = [Victim | [Wrapper || {wrapped, Wrapper} <- [Reason]]],
    claim(Kind, event(Pid, exit), 'erltrace.exit_root', [event(Root, exit) || Root <- Roots],
          [event(Root, exit) || Root <- [Pid | Children]]).

waves([], _) -> [];
waves([Victim | Rest], Monitors) ->
    case pick([boom, boom, kill, {unique, count(waves)}]) of
        kill -> exit(Victim, kill);
        Reason -> Victim ! {exit, Reason}
    end,
    Deaths = deaths(Victim, Monitors, infinity),
    Deaths ++ waves(Rest -- [Pid || {_, Pid, _} <- Deaths], Monitors).

%% A wave is over when no process has died for a while.
deaths(Victim, Monitors, Patience) ->
    receive
        {'DOWN', _, _, Pid, Reason} when is_map_key(Pid, Monitors) ->
            [{Victim, Pid, Reason} | deaths(Victim, Monitors, 60)]
    after Patience -> []
    end.

member(Habit) ->
    process_flag(trap_exit, Habit =/= plain),
    receive
        {link, Pid} -> link(Pid);
        {unlink, Pid} -> unlink(Pid);
        {exit, Reason} -> exit(Reason);
        {'EXIT', _, Reason} -> react(Habit, Reason)
    end,
    member(Habit).

react(survive, _) -> ok;
react(follow, Reason) -> exit(Reason);
react(wrap, _) -> exit({wrapped, self()});
%% As a supervisor does: stop the others, wait for them, and go.
react(clean_up, Reason) ->
    {links, Links} = process_info(self(), links),
    [begin
         note(stopped, Pid),
         unlink(Pid),
         exit(Pid, Reason),
         receive {'DOWN', _, _, Pid, _} -> ok after 5 -> ok end
     end || Pid <- Links, is_reference(monitor(process, Pid))],
    exit(Reason).

%%% Calls: random trees of body calls, tail calls and exceptions. Each process keeps its own stack.

-record(call, {function, first = none, second = none, last = return, caught = false}).

-define(TRACED, [f1, f2, f3, f4, f5, f6, f7]).

%% These are macros because the calls must be made by the traced function itself.
-define(BODY_CALL(Depth, Call),
        case Call of
            none -> ok;
            #call{caught = true} -> catch ?MODULE:(Call#call.function)(Call), resume(Depth);
            #call{} -> ?MODULE:(Call#call.function)(Call), resume(Depth)
        end).
-define(FUNCTION(Name),
        Name(#call{first = First, second = Second, last = Last}) ->
            Depth = enter(Name),
            ?BODY_CALL(Depth, First),
            ?BODY_CALL(Depth, Second),
            case Last of
                return -> ok;
                raise -> put(raised, true), error(boom);
                #call{function = Next} -> put(tail, true), ?MODULE:Next(Last)
            end).

?FUNCTION(f1).
?FUNCTION(f2).
?FUNCTION(f3).
?FUNCTION(f4).
?FUNCTION(f5).
?FUNCTION(f6).
?FUNCTION(f7).
?FUNCTION(untraced).

calls(Mode) ->
    {Flags, Actions} =
        case Mode of
            return_to -> {[return_to], []};
            fprof -> {[return_to, running, garbage_collection], [{message, {{cp, {caller}}}}]};
            _ -> {[], [{Mode}]}
        end,
    [{ok, _} = dbg:tpl(?MODULE, Function, [{'_', [], Actions}]) || Function <- ?TRACED],
    Shapes = [{"no recursion", [tail]}, {"untraced callers", [tail, untraced]},
              {"recursion", [recursion]}, {"recursion with tail calls", [recursion, tail]}],
    Pids = [begin
                Features = [raise || Raising] ++ Own,
                Trees = times(12, fun() -> plan_call(?TRACED, Features) end),
                Kind = [Shape | [", exceptions" || Raising]],
                start(node(), [timestamp, call, arity, procs | Flags],
                      fun() -> put(setting, {Mode, Kind}), run_calls(Trees) end)
            end || {Shape, Own} <- Shapes, Raising <- [false, true]],
    go(Pids),
    await(Pids),
    fun(Notes) -> [Claim || {claim, Claim} <- Notes] end.

plan_call([Own | Deeper], Features) ->
    Has = fun(Feature) -> lists:member(Feature, Features) end,
    Function = pick([pick([f1, f2]) || Has(recursion)] ++
                    [Own || not Has(recursion), _ <- [1, 2, 3]] ++ [untraced || Has(untraced)]),
    Child = fun(true) when Deeper =/= [] -> plan_call(Deeper, Features); (_) -> none end,
    Last = case pick([return, return, return] ++ [tail || Has(tail), Deeper =/= [], _ <- [1, 2]] ++
                     [raise || Has(raise)]) of
               tail -> Child(true);
               Other -> Other
           end,
    #call{function = Function, first = Child(rand:uniform(3) > 1),
          second = Child(rand:uniform(3) =:= 1), last = Last, caught = rand:uniform(2) =:= 1}.

run_calls(Trees) ->
    put(stack, []),
    [begin catch ?MODULE:(Tree#call.function)(Tree), resume(0) end || Tree <- Trees],
    [note(claim, #{total => event(self(), Tag, "", count(Tag) - 1)})
     || Tag <- [call, return_from, exception_from, return_to]].

next_event(Tag) -> event(self(), Tag, "", count(Tag)).

enter(untraced) -> push(untraced);
enter(_) ->
    {_, Kind} = get(setting),
    Call = next_event(call),
    Parents = lists:sublist([Open || {#{} = Open, _} <- get(stack)], 1),
    note(claim, claim(["parent: ", Kind], Call, 'erltrace.parent_in', Parents)),
    push(Call).

push(Call) ->
    put(stack, [{Call, erase(tail) =:= true} | get(stack)]),
    length(get(stack)).

%% The function at this depth goes on, so all calls above it have ended.
resume(Depth) ->
    {Mode, Kind} = get(setting),
    {Above, Rest} = lists:split(length(get(stack)) - Depth, get(stack)),
    put(stack, Rest),
    Ended = [Call || {#{} = Call, _} <- Above],
    Raised = erase(raised) =:= true,
    Shared = [next_event(return_to)
              || lists:member(Mode, [return_to, fprof]), shows_return_to(Above)],
    [begin
         Ends = if Shared =/= [] -> Shared;
                   not Raised -> [next_event(return_from)];
                   Mode =:= exception_trace -> [next_event(exception_from)];
                   true -> []
                end,
         note(claim, claim(["return: ", Kind], Call, 'erltrace.return_in', Ends))
     end || Call <- Ended].

%% Even after an exception, the VM looks only at the outermost call and its tail calls.
shows_return_to(Above) ->
    [Outermost | Inner] = lists:reverse(Above),
    Chain = [Outermost | lists:takewhile(fun({_, IsTail}) -> IsTail end, Inner)],
    lists:any(fun({Call, _}) -> Call =/= untraced end, Chain).

%%% Remote work: erpc, rpc, multi_call, and a call that a lost connection ends.

remote(A, B) ->
    Servers = [begin
                   Arguments = [{local, shared}, ?MODULE, [], []],
                   {ok, Pid} = erpc:call(Node, gen_server, start, Arguments),
                   trace(Pid, ?LIFE),
                   Pid
               end || Node <- [A, B]],
    [{ok, _} = erpc:call(Node, dbg, p, [new_processes, ?LIFE]) || Node <- [B, A]],
    Jobs = times(10, fun() -> {pick([erpc, rpc]), pick([succeed, succeed, fail])} end),
    Calls = times(10, fun() -> {count(requests), pick([now, {slow, 30}]), pick([10, 5000])} end),
    await([spawn(fun() ->
                     [catch Module:call(B, ?MODULE, job, [Job]) || {Module, Job} <- Jobs],
                     [multi_call(Servers, Call) || Call <- Calls],
                     netsplit(lists:last(Servers))
                 end)]),
    fun(Notes) -> [Claim || {claim, Claim} <- Notes] end.

job(Job) ->
    Exit = event(self(), exit),
    case Job of
        succeed -> note(claim, claim("erpc succeeded", Exit, 'erltrace.abnormal_exit', []));
        fail -> note(claim, claim("erpc failed", Exit, 'erltrace.abnormal_exit', [<<"1">>])),
                error(boom)
    end.

multi_call(Servers, {Id, Work, Timeout}) ->
    {_, Bad} = gen_server:multi_call([node(S) || S <- Servers], shared, {ask, Id, Work}, Timeout),
    [begin
         {Kind, Outcome} = case lists:member(node(Server), Bad) of
                               true -> {"multi_call timed out", late};
                               false -> {"multi_call answered", answered}
                           end,
         At = event(Server, 'receive', text("{ask,~b,", [Id])),
         note(claim, claim(Kind, At, 'erltrace.outcome', [Outcome], [unknown]))
     end || Server <- Servers],
    timer:sleep(40).

netsplit(Server) ->
    timer:apply_after(20, erlang, disconnect_node, [node(Server)]),
    {'EXIT', {{nodedown, _}, _}} = (catch gen_server:call(Server, {ask, 0, never})),
    note(claim, claim("netsplit", event(self(), send, "{ask,0,"), 'erltrace.outcome',
                      [connection_lost], [unknown, pending])).

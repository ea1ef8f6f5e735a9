#!/usr/bin/env escript
%%! -noinput -hidden -dist_listen false -start_epmd false
%% churn.escript FOLDER NODE COOKIE ROUNDS: starts the agent of FOLDER on a busy node again and again, as the helper
%% does. Each round ends at a random moment, in order or by a kill on either side. After each, nothing of it may be
%% left. It prints how many rounds had begun to trace, and how many bytes of records came.
-mode(compile).

main([Folder, Name, Cookie, Rounds]) ->
    [{module, _} = load(filename:join(Folder, Part))
     || Part <- [erltrace_job, erltrace_connection, erltrace_loader, erltrace_tracers]],
    Node = erltrace_connection:open(erltrace_connection:target(Name, ""), [list_to_atom(Cookie)]),
    Job = erltrace_job:parse(#{"node" => Name, "processes" => "", "app" => "", "supervisor" => "", "state" => "",
                               "functions" => "lists:seq",
                               "events" => "send,receive,procs,call,gc,sender,took,log,mailbox",
                               "flags" => "send,receive,procs,call,garbage_collection", "no-snapshot" => "",
                               "max-seconds" => "none", "max-cpu" => "1", "max-size" => "none", "max-term-size" => "4",
                               "copy-dictionaries" => "", "secret-names" => "secret:0:0",
                               "tracer" => "native", "subject" => "node"}),
    Compiled = erltrace_loader:agent_for(Node, Folder),
    rand:seed(exsss, 27),
    Counts = counters:new(2, []),
    [round(Node, fun() -> erltrace_loader:start_agent(Node, Folder, Compiled, Job) end, element(1, Compiled), Counts)
     || _ <- lists:seq(1, list_to_integer(Rounds))],
    io:format("~b ~b~n", [counters:get(Counts, 1), counters:get(Counts, 2)]).

load(Path) ->
    {ok, Module, Code} = compile:noenv_file(Path, [binary]),
    code:load_binary(Module, Path, Code).

%% One round in three does not wait for tracing to begin.
round(Node, Start, Module, Counts) ->
    Boss = self(),
    {Relay, Monitor} = spawn_monitor(fun() -> Boss ! {guard, element(1, Start())}, relay(Boss, none, Counts) end),
    Guard = receive {guard, Pid} -> Pid end,
    await(fun() -> [no_janitor || not erpc:call(Node, churned, has_janitor, [Guard])] end),
    HasBegun = rand:uniform(3) > 1 andalso receive {tracing, Relay} -> true after 60000 -> error(no_start) end,
    HasBegun andalso counters:add(Counts, 1, 1),
    timer:sleep(max(0, rand:uniform(40) - 10)),
    Way = rand:uniform(5),
    case Way of
        1 -> Guard ! {finish, asked};
        2 -> exit(Relay, kill);
        3 -> erlang:disconnect_node(Node);
        4 -> exit(Guard, kill);
        5 -> {links, Staff} = erpc:call(Node, erlang, process_info, [Guard, links]),
             WasKilled = kill(lists:nth(rand:uniform(length(Staff) + 1), [Guard | Staff])),
             %% It may have had its work done already. Before tracing, it may only have been trying something out.
             (WasKilled andalso HasBegun) orelse (Guard ! {finish, asked})
    end,
    receive
        {'DOWN', Monitor, _, _, _} -> ok
    after 60000 ->
        error({no_end, Way, HasBegun, erpc:call(Node, erlang, process_info, [Guard, current_function], 5000)})
    end,
    await(fun() -> [{Left, Way, HasBegun} || Left <- erpc:call(Node, churned, remains, [Module])] end).

kill(Pid) ->
    Monitor = monitor(process, Pid),
    exit(Pid, kill),
    receive {'DOWN', Monitor, _, _, Reason} -> Reason =:= killed end.

relay(Boss, Courier, Counts) ->
    receive
        {courier, Pid} -> relay(Boss, Pid, Counts);
        {'DOWN', _, _, _, _} -> ok;
        {refused, Why} -> io:format("refused: ~p~n", [Why]), halt(1);
        Message -> act(Message, Boss, Courier, Counts), relay(Boss, Courier, Counts)
    end.

act({records, Creditor, Records}, _, _, Counts) ->
    counters:add(Counts, 2, iolist_size(Records)),
    is_pid(Creditor) andalso erlang:send(Creditor, {credit, iolist_size(Records)}, [noconnect]);
act(tracing, Boss, _, _) -> Boss ! {tracing, self()};
act(last_events, _, Courier, _) -> Courier ! no_more_questions;
act({stopped, _}, _, _, _) -> ok.

%% The probe lists what is still amiss.
await(Probe) -> await(Probe, erlang:monotonic_time(second) + 30).

await(Probe, Deadline) ->
    case {Probe(), erlang:monotonic_time(second) < Deadline} of
        {[], _} -> ok;
        {_, true} -> timer:sleep(1), await(Probe, Deadline);
        {Amiss, false} -> error({timed_out, Amiss})
    end.

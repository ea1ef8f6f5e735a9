%% SPDX-License-Identifier: GPL-2.0-or-later
%% The helper's work: finds the nodes, and relays each one's agent in a process of its own.
-module(erltrace_nodes).
-export([run/3]).

%% Messages quote these options, and a user may have typed the cookie in the place of one.
-define(QUOTED_OPTIONS, ["node", "processes", "app", "supervisor", "functions", "state"]).

-type options() :: #{string() => string()}.

%% A node, or the name of one in the cluster that we cannot reach, with the cause.
-type member() :: node() | {unreachable, node(), unicode:chardata()}.

-spec run(port(), string(), options()) -> ok.
run(Output, Folder, #{"cookie-file" := File} = Options) ->
    receive
        {Output, {data, OfFlags}} ->
            Found = erltrace_cookie:find(File, OfFlags),
            Hide = erltrace_cookie:hider(Found, maps:values(maps:with(?QUOTED_OPTIONS, Options))),
            try
                record(Output, Folder, Options, Found, Hide)
            catch
                throw:{failure, Text} -> throw({failure, Hide(Text)})
            end;
        {Output, eof} ->
            ok
    end.

-spec record(port(), string(), options(), erltrace_cookie:found(), fun((unicode:chardata()) -> binary())) -> ok.
record(Output, Folder, Options, Found, Hide) ->
    Send = fun(Packet) -> port_command(Output, hide_in_refusal(Packet, Hide)) end,
    try
        Members = connect(Options, Found, Folder),
        Lanes = [{Send, Number} || Number <- lists:seq(0, length(Members) - 1)],
        start(lists:zip(Lanes, Members), Folder, Options)
    of
        Relays -> await(Output, Relays)
    catch
        error:{erpc, noconnection} -> throw({failure, "the connection to a node was lost before tracing started"});
        %% Writing fails once the recorder has gone.
        error:badarg:Stack -> erlang:port_info(Output) =:= undefined orelse erlang:raise(error, badarg, Stack), ok
    end.

-spec hide_in_refusal(iodata(), fun((unicode:chardata()) -> binary())) -> iodata().
hide_in_refusal([<<$X, _:32>> = Head, Text], Hide) -> [Head, Hide(Text)];
hide_in_refusal(Packet, _) -> Packet.

%%% Which nodes

%% A node that the user has named must be there. One that we only heard of may be missing.
-spec connect(options(), erltrace_cookie:found(), string()) -> [member()].
connect(#{"node" := Typed, "naming" := Naming, "cluster" := Cluster} = Options, Found, Folder) ->
    Targets = lists:uniq(fun({Name, _}) -> Name end,
                         [erltrace_connection:target(Word, Naming) || Word <- string:split(Typed, ",", all)]),
    Names = [Name || {Name, _} <- Targets],
    %% A mistake in the options is reported before any node is troubled.
    Cluster =:= "" andalso [job(Name, Names, Options) || Name <- Names],
    Cookies = case Found of {ok, Any} -> Any; {failure, _} -> throw(Found) end,
    Named = [open(Target, Cookies, Folder) || Target <- Targets],
    Peers = lists:usort([Peer || Cluster =/= "", Node <- Named, Peer <- erpc:call(Node, erlang, nodes, [])]),
    Named ++ [try
                  open(erltrace_connection:target(atom_to_list(Peer), ""), Cookies, Folder)
              catch
                  throw:{failure, Cause} -> {unreachable, Peer, Cause}
              end || Peer <- Peers -- Named].

-spec open(erltrace_connection:target(), [atom()], string()) -> node().
open({Name, _} = Target, Cookies, Folder) ->
    try
        Node = erltrace_connection:open(Target, Cookies),
        erltrace_loader:check_room(Node, Folder),
        Node
    catch
        error:{erpc, system_limit} -> throw({failure, [Name, " has room for no more processes"]})
    end.

%% A pid that is spelled with its node, as <app@host.85.0>, is for that node alone. A node that is left with no
%% process to trace has no job.
-spec job(string(), [string()], options()) -> erltrace_agent:job() | none.
job(Name, All, Options) ->
    IsForeign = fun(Word) ->
                    lists:any(fun(Other) -> string:find(Word, "<" ++ Other ++ ".") =/= nomatch end, All -- [Name])
                end,
    OwnOf = fun(Words) -> lists:append(lists:join(",", [W || W <- erltrace_job:words(Words), not IsForeign(W)])) end,
    Given = maps:with(["processes", "supervisor", "app"], Options),
    Own = maps:map(fun(_, Words) -> OwnOf(Words) end, Given),
    States = OwnOf(map_get("state", Options)),
    case lists:append([States | maps:values(Own)]) =:= "" andalso lists:any(IsForeign, maps:values(Given)) of
        true -> none;
        false -> erltrace_job:parse(maps:merge(Options, Own#{"node" => Name, "state" => States}))
    end.

%%% Running

%% All that is slow comes first, so that the nodes start together. Returns the number of each relay's node.
-spec start([{erltrace_channel:lane(), member()}], string(), options()) -> #{pid() => non_neg_integer()}.
start(Members, Folder, Options) ->
    Reached = [{Lane, Node} || {Lane, Node} <- Members, is_atom(Node)],
    Names = [atom_to_list(Node) || {_, Node} <- Reached],
    Jobs = [share_file(job(Name, Names, Options), length(Names)) || Name <- Names],
    {Agents, _} = lists:mapfoldl(fun({_, Node}, Known) -> compiled(Node, Folder, Known) end, #{}, Reached),
    lists:foreach(fun({Lane, {unreachable, Node, _}}) -> erltrace_channel:announce(Lane, Node);
                     ({Lane, Node}) -> erltrace_channel:announce(Lane, Node)
                  end, Members),
    [erltrace_channel:report(Lane, {refused, Cause}) || {Lane, {unreachable, _, Cause}} <- Members],
    [erltrace_channel:cookie(Lane, Node) || {Lane, Node} <- Reached],
    Clocks = erltrace_clocks:compare(Reached),
    maps:from_list([{spawn_link(fun() -> relay(Lane, Node, Folder, Agent, Job, Clocks) end), Number}
                    || {{{_, Number} = Lane, Node}, Agent, Job} <- lists:zip3(Reached, Agents, Jobs)]).

-spec share_file(Job, pos_integer()) -> Job when Job :: erltrace_agent:job() | none.
share_file(#{file_size := Size} = Job, Nodes) when is_integer(Size) -> Job#{file_size := Size div Nodes};
share_file(Job, _) -> Job.

%% Nodes of one release share their code.
-spec compiled(node(), string(), Known) -> {erltrace_loader:compiled(), Known} when Known :: map().
compiled(Node, Folder, Known) ->
    Release = erpc:call(Node, erlang, system_info, [otp_release]),
    Compiled = case Known of #{Release := Found} -> Found; _ -> erltrace_loader:agent_for(Node, Folder) end,
    {Compiled, Known#{Release => Compiled}}.

-spec relay(erltrace_channel:lane(), node(), string(), erltrace_loader:compiled(), erltrace_agent:job() | none,
            Clocks :: [pid()]) -> term().
relay(Lane, _, _, _, none, _) ->
    erltrace_channel:report(Lane, {refused, "all the processes that were named are of other nodes"});
relay(Lane, Node, Folder, Compiled, Job, Clocks) ->
    Spared = [Clock || Clock <- Clocks, node(Clock) =:= Node],
    try erltrace_loader:start_agent(Node, Folder, Compiled, Job#{spared := Spared}) of
        Agent -> erltrace_relay:run(Lane, Agent, fun() -> ok end)
    catch
        error:{erpc, noconnection} -> erltrace_channel:report(Lane, {refused, "the connection to the node was lost"})
    end.

-spec await(port(), #{pid() => non_neg_integer()}) -> ok.
await(_, Relays) when map_size(Relays) =:= 0 ->
    ok;
await(Output, Relays) ->
    receive
        {Output, {data, Packet}} ->
            {Number, Request} = erltrace_channel:read(Packet),
            [Relay ! Request || {Relay, Own} <- maps:to_list(Relays), Own =:= Number],
            await(Output, Relays);
        {Output, eof} -> ok;
        {'EXIT', Output, _} -> ok;
        {'EXIT', Pid, normal} -> await(Output, maps:remove(Pid, Relays));
        %% A relay fails to write once the recorder has gone, and may tell us so before the port does.
        {'EXIT', _, Reason} -> erlang:port_info(Output) =:= undefined orelse error(Reason), ok
    end.

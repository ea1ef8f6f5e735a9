%% SPDX-License-Identifier: GPL-2.0-or-later
%% The helper's work for `erltrace record`: finds the nodes, and relays each one's agent in a process of its own.
%% Any byte on standard input asks all agents to finish.
-module(erltrace_nodes).
-export([run/3]).

-type options() :: #{string() => string()}.

%% A node, or the name of one in the cluster that we cannot reach, with the cause.
-type member() :: node() | {unreachable, node(), unicode:chardata()}.

-spec run(port(), string(), options()) -> ok.
run(Output, Folder, Options) ->
    Send = fun(Packet) -> port_command(Output, [<<(iolist_size(Packet)):32>>, Packet]) end,
    try
        Members = connect(Options),
        Lanes = [{Send, Number} || Number <- lists:seq(0, length(Members) - 1)],
        start(lists:zip(Lanes, Members), Folder, Options)
    of
        Relays -> await(Output, Relays)
    catch
        error:{erpc, noconnection} -> throw({failure, "the connection to a node was lost before tracing started"})
    end.

%%% Which nodes

%% A node that the user has named must be there. One that we only heard of may be missing.
-spec connect(options()) -> [member()].
connect(#{"cluster" := Cluster} = Options) ->
    Names = lists:uniq([with_host(Name) || Name <- names(Options)]),
    %% A mistake in the options is reported before any node is troubled.
    Cluster =:= "" andalso [job(Name, Names, Options) || Name <- Names],
    Cookie = cookie(Options),
    Named = [erltrace_connection:open(Name, Cookie) || Name <- Names],
    Peers = lists:usort([Peer || Cluster =/= "", Node <- Named, Peer <- erpc:call(Node, erlang, nodes, [])]),
    Named ++ [try
                  erltrace_connection:open(atom_to_list(Peer), Cookie)
              catch
                  throw:{failure, Cause} -> {unreachable, Peer, Cause}
              end || Peer <- Peers -- Named].

-spec names(options()) -> [string()].
names(#{"node" := "", "release" := Release}) when Release =/= "" -> [erltrace_release:node_name(Release)];
names(#{"node" := Names}) -> string:split(Names, ",", all).

%% As with erl -remsh, a name without a host is of this one.
-spec with_host(string()) -> string().
with_host("") ->
    throw({failure, "an empty text is no node name; write it as app@host"});
with_host(Name) ->
    {ok, Host} = inet:gethostname(),
    case lists:member($@, Name) of true -> Name; false -> Name ++ "@" ++ Host end.

-spec cookie(options()) -> atom().
cookie(#{"cookie-file" := "", "release" := Release}) -> erltrace_release:cookie(Release);
cookie(#{"cookie-file" := File}) -> erltrace_cookie:find(File).

%% A pid that is spelled with its node, as <app@host.85.0>, is for that node alone. A node that is left with no
%% process to trace has no job.
-spec job(string(), [string()], options()) -> map() | none.
job(Name, All, Options) ->
    IsForeign = fun(Word) ->
                    lists:any(fun(Other) -> string:find(Word, "<" ++ Other ++ ".") =/= nomatch end, All -- [Name])
                end,
    Given = maps:with(["processes", "supervisor", "app"], Options),
    Own = maps:map(fun(_, Words) ->
                       lists:append(lists:join(",", [W || W <- string:lexemes(Words, ", \t"), not IsForeign(W)]))
                   end, Given),
    case lists:append(maps:values(Own)) =:= "" andalso lists:any(IsForeign, maps:values(Given)) of
        true -> none;
        false -> erltrace_job:parse(maps:merge(Options, Own#{"node" => Name}))
    end.

%%% Running

%% All that is slow comes first, so that the nodes start together. Returns the relays.
-spec start([{erltrace_channel:lane(), member()}], string(), options()) -> [pid()].
start(Members, Folder, Options) ->
    Reached = [{Lane, Node} || {Lane, Node} <- Members, is_atom(Node)],
    Names = [atom_to_list(Node) || {_, Node} <- Reached],
    Jobs = [job(Name, Names, Options) || Name <- Names],
    {Agents, _} = lists:mapfoldl(fun({_, Node}, Known) -> compiled(Node, Folder, Known) end, #{}, Reached),
    lists:foreach(fun({Lane, {unreachable, Node, _}}) -> erltrace_channel:announce(Lane, Node);
                     ({Lane, Node}) -> erltrace_channel:announce(Lane, Node)
                  end, Members),
    [erltrace_channel:report(Lane, {refused, Cause}) || {Lane, {unreachable, _, Cause}} <- Members],
    Clocks = erltrace_clocks:compare(Reached),
    [spawn_link(fun() -> relay(Lane, Node, Agent, Job, [Clock || Clock <- Clocks, node(Clock) =:= Node]) end)
     || {{Lane, Node}, Agent, Job} <- lists:zip3(Reached, Agents, Jobs)].

%% Nodes of one release share their code.
-spec compiled(node(), string(), Known) -> {erltrace_loader:compiled(), Known} when Known :: map().
compiled(Node, Folder, Known) ->
    Release = erpc:call(Node, erlang, system_info, [otp_release]),
    Modules = case Known of #{Release := Found} -> Found; _ -> erltrace_loader:compile_agent(Node, Folder) end,
    {Modules, Known#{Release => Modules}}.

-spec relay(erltrace_channel:lane(), node(), erltrace_loader:compiled(), map() | none, [pid()]) -> term().
relay(Lane, _, _, none, _) ->
    erltrace_channel:report(Lane, {refused, "all the processes that were named are of other nodes"});
relay(Lane, Node, Modules, Job, Spared) ->
    Agent = erltrace_loader:start_compiled(Node, Modules, Job#{helper => self(), spared => Spared}),
    erltrace_channel:relay(Lane, #{}, Agent).

-spec await(port(), [pid()]) -> ok.
await(_, []) ->
    ok;
await(Output, Relays) ->
    receive
        {Output, {data, _}} ->
            lists:foreach(fun(Relay) -> Relay ! finish end, Relays),
            await(Output, Relays);
        {Output, eof} -> ok;
        {'EXIT', Output, _} -> ok;
        {'EXIT', Pid, normal} -> await(Output, Relays -- [Pid]);
        %% A relay fails to write once the recorder has gone, and may tell us so before the port does.
        {'EXIT', _, Reason} -> erlang:port_info(Output) =:= undefined orelse error(Reason), ok
    end.

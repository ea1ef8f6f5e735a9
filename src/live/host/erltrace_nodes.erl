%% SPDX-License-Identifier: GPL-2.0-or-later
%% The helper's work: finds the nodes, and relays each one's agent in a process of its own.
-module(erltrace_nodes).
-export([run/3]).

-type options() :: #{string() => string()}.

%% A node, or the name of one in the cluster that we cannot reach, with the cause.
-type member() :: node() | {unreachable, node(), unicode:chardata()}.

-spec run(port(), string(), options()) -> ok.
run(Output, Folder, Options) ->
    Send = fun(Packet) -> port_command(Output, Packet) end,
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
    Named = [open(Name, Cookie) || Name <- Names],
    Peers = lists:usort([Peer || Cluster =/= "", Node <- Named, Peer <- erpc:call(Node, erlang, nodes, [])]),
    Named ++ [try
                  open(atom_to_list(Peer), Cookie)
              catch
                  throw:{failure, Cause} -> {unreachable, Peer, Cause}
              end || Peer <- Peers -- Named].

-spec open(string(), atom()) -> node().
open(Name, Cookie) ->
    try
        Node = erltrace_connection:open(Name, Cookie),
        erltrace_loader:check_room(Node),
        Node
    catch
        error:{erpc, system_limit} -> throw({failure, [Name, " has room for no more processes"]})
    end.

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
-spec job(string(), [string()], options()) -> erltrace_agent:job() | none.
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
    Compiled = case Known of #{Release := Found} -> Found; _ -> erltrace_loader:compile_agent(Node, Folder) end,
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

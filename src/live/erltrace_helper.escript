%% SPDX-License-Identifier: GPL-2.0-or-later
%%! -noinput +B +fnu -hidden -nocookie -dist_listen false -start_epmd false -kernel logger_level none
%% Attaches to a node, runs erltrace_agent there, and writes its events as trace records.
%% It ends when its standard input closes. What the user typed is only ever parsed.
-module(erltrace_helper).
-mode(compile).
-export([main/1]).

%% Compiler options under which the last few releases can load the code too.
-define(OLD_ENCODINGS, [no_ssa_opt, no_type_opt, no_line_info, no_long_atoms, compressed_literals]).

-spec main([string()]) -> no_return().
main(Arguments) ->
    try capture(Arguments) of
        ok -> halt(0)
    catch
        throw:{failure, Text} -> complain(Text);
        %% The reason itself could hold the cookie.
        _:_:Stack -> complain(io_lib:format("the helper failed in ~p", [[{M, F} || {M, F, _, _} <- Stack]]))
    end.

-spec complain(unicode:chardata()) -> no_return().
complain(Text) ->
    ok = io:setopts(standard_error, [{encoding, unicode}]),
    io:format(standard_error, "erltrace: ~ts~n", [Text]),
    halt(1).

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

-spec capture([string()]) -> ok.
capture([Name, CookieFile, Processes, Events, Functions, Count, Seconds, Rate]) ->
    Wanted = words(Events),
    Job = #{helper => self(),
            processes => [process(Word, Name) || Word <- words(Processes)],
            flags => lists:usort([flag(Word) || Word <- Wanted] ++ [call || words(Functions) =/= []]),
            returns => lists:member("return", Wanted),
            functions => [{Word, function(Word)} || Word <- words(Functions)],
            count => limit(Count), seconds => limit(Seconds), rate => limit(Rate)},
    process_flag(trap_exit, true),
    Output = open_port({fd, 0, 1}, [binary, eof]),
    Node = connect(Name, cookie(CookieFile)),
    relay(Output, start_agent(Node, Job)).

%%% What the user typed

-spec words(string()) -> [string()].
words(Text) -> string:lexemes(Text, ", \t").

-spec match(string(), string()) -> [string()] | nomatch.
match(Text, Pattern) ->
    case re:run(Text, ["^", Pattern, "$"], [unicode, dollar_endonly, {capture, all_but_first, list}]) of
        {match, Groups} -> Groups;
        nomatch -> nomatch
    end.

-spec limit(string()) -> pos_integer().
limit(Text) ->
    match(Text, "[1-9][0-9]{0,9}") =:= [] orelse fail("a limit must be a positive number, not \"~ts\"", [Text]),
    list_to_integer(Text).

-spec flag(string()) -> atom().
flag(Word) ->
    Flags = #{"send" => send, "receive" => 'receive', "procs" => procs, "call" => call, "return" => call,
              "gc" => garbage_collection, "running" => running, "children" => set_on_spawn},
    is_map_key(Word, Flags) orelse
        fail("unknown event \"~ts\"; choose from ~s", [Word, lists:join(", ", maps:keys(Flags))]),
    map_get(Word, Flags).

%% lists, :lists, 'Elixir.Enum' and Enum are all names.
-spec name(string()) -> atom().
name(Word) when length(Word) > 240 -> fail("\"~ts\" is too long for a name", [Word]);
name(":" ++ Word) -> list_to_atom(Word);
name("'" ++ Word) -> list_to_atom(string:trim(Word, trailing, "'"));
name("Elixir." ++ _ = Word) -> list_to_atom(Word);
name([First | _] = Word) when First >= $A, First =< $Z -> list_to_atom("Elixir." ++ Word);
name(Word) -> list_to_atom(Word).

-spec process(string(), string()) -> all | new | {pid | name, string(), string() | atom()}.
process("all", _) -> all;
process("new", _) -> new;
process(Word, Node) ->
    case match(Word, "(?:#PID)?<(.+)(\\.[0-9]+\\.[0-9]+>)") of
        [Owner, Numbers] when Owner =:= "0"; Owner =:= Node -> {pid, Word, "<0" ++ Numbers};
        [_, _] -> fail("~ts is a process of another node than ~ts", [Word, Node]);
        nomatch -> {name, Word, name(Word)}
    end.

-spec function(string()) -> {module(), atom(), arity() | '_'}.
function(Word) ->
    Module = "([A-Z]\\w*(?:\\.[A-Z]\\w*)*|:?[a-z][\\w@]*|'[^']+')",
    case match(Word, "&?" ++ Module ++ "(?:[:.]([a-z_][\\w@]*[?!]?|'[^']+')(?:/([0-9]{1,3}))?)?") of
        [M] -> {module(M), '_', '_'};
        [M, F] -> {module(M), name(F), '_'};
        [_, "'_'", _] -> fail("\"~ts\" has an arity, and so needs a function's name", [Word]);
        [M, F, Arity] -> {module(M), name(F), list_to_integer(Arity)};
        nomatch -> fail("\"~ts\" is no function; write m, m:f, m:f/1 or MyApp.Worker.run/2", [Word])
    end.

-spec module(string()) -> module().
module("'_'") -> fail("tracing every module would overload the node", []);
module(Word) -> name(Word).

-spec cookie(string()) -> atom().
cookie("~/" ++ Path) -> cookie(filename:join(os:getenv("HOME", "/"), Path));
cookie(File) ->
    case file:read_file(File) of
        {ok, Text} ->
            case re:run(Text, "^\\s*([ -~]{1,255}?)\\s*$", [{capture, all_but_first, list}]) of
                {match, [Cookie]} -> list_to_atom(Cookie);
                nomatch -> fail("~ts does not hold a cookie: one line of up to 255 characters", [File])
            end;
        {error, Reason} ->
            fail("cannot read the cookie file ~ts: ~ts", [File, file:format_error(Reason)])
    end.

%%% The node

-spec connect(string(), atom()) -> node().
connect(Name, Cookie) ->
    [Short, Host] = case match(Name, "([\\w-]{1,100})@([\\w.-]{1,120})") of
                        nomatch -> fail("\"~ts\" is no node name; write it as app@host", [Name]);
                        Parts -> Parts
                    end,
    Node = list_to_atom(Name),
    Own = list_to_atom(lists:concat([erltrace_, os:getpid(), "_", rand:uniform(1000000), "@", Host])),
    {ok, _} = net_kernel:start([Own, case lists:member($., Host) of true -> longnames; false -> shortnames end]),
    erlang:set_cookie(Node, Cookie),
    net_kernel:hidden_connect_node(Node) =:= true orelse explain_refusal(Name, Short, Host),
    Node.

-spec explain_refusal(string(), string(), string()) -> no_return().
explain_refusal(Name, Short, Host) ->
    case erl_epmd:names(Host) of
        {ok, Names} ->
            lists:keymember(Short, 1, Names) orelse
                fail("unknown node ~ts: epmd on ~ts lists only [~ts]",
                     [Name, Host, lists:join(", ", [N || {N, _} <- Names])]),
            fail("~ts refused the connection: the cookie is wrong, that is not its exact name, "
                 "or its release is too old for OTP ~s", [Name, erlang:system_info(otp_release)]);
        {error, Reason} ->
            fail("unknown node ~ts: no epmd answers on ~ts (~p)", [Name, Host, Reason])
    end.

%% A newer compiler's code may not load, so an older node compiles for itself if it can.
-spec compile_agent(node(), module()) -> binary().
compile_agent(Node, Module) ->
    {ok, Forms} = epp:parse_file(filename:join(filename:dirname(escript:script_name()), "erltrace_agent.erl"), []),
    Renamed = [case Form of {attribute, At, module, _} -> {attribute, At, module, Module}; _ -> Form end
               || Form <- Forms],
    Older = erpc:call(Node, erlang, system_info, [otp_release]) < erlang:system_info(otp_release),
    {ok, _, Code} = case Older andalso erpc:call(Node, code, ensure_loaded, [compile]) of
                        {module, compile} -> erpc:call(Node, compile, forms, [Renamed]);
                        _ -> compile:forms(Renamed, ?OLD_ENCODINGS)
                    end,
    {ok, _, Chunks} = beam_lib:all_chunks(Code),
    {ok, Plain} = beam_lib:build_module([Chunk || {Name, _} = Chunk <- Chunks, Name =/= "Meta", Name =/= "Type"]),
    Plain.

%% One process loads the agent, runs it and removes it, so that nothing stays whenever we die.
-spec start_agent(node(), map()) -> reference().
start_agent(Node, Job) ->
    Module = list_to_atom(hd(string:split(atom_to_list(node()), "@"))),
    {ok, Tokens, _} = erl_scan:string(
                        "case code:load_binary(Module, \"erltrace\", Code) of "
                        "  {module, _} -> try Module:run(Job) after code:delete(Module), code:purge(Module) end; "
                        "  _ -> exit(unloadable) "
                        "end."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    Bindings = orddict:from_list([{'Code', compile_agent(Node, Module)}, {'Job', Job}, {'Module', Module}]),
    {_, Monitor} = spawn_monitor(Node, erl_eval, exprs, [Expressions, Bindings]),
    Monitor.

%% A write blocks while Wireshark is behind. The agent then runs out of credit, and drops events.
-spec relay(port(), reference()) -> ok.
relay(Output, Agent) ->
    receive
        {events, Tracer, Dropped, Events, Size} ->
            port_command(Output, [[<<1, Dropped:32>> || Dropped > 0] | [record(Event) || Event <- Events]]),
            Tracer ! {credit, Size},
            relay(Output, Agent);
        {stopped, Why} ->
            notice(Output, reason(Why)),
            relay(Output, Agent);
        {refused, Why} ->
            throw({failure, reason(Why)});
        {'DOWN', Agent, _, _, normal} -> ok;
        {'DOWN', Agent, _, _, noconnection} -> notice(Output, "Tracing stopped: the connection to the node was lost");
        {'DOWN', Agent, _, _, unloadable} ->
            fail("the node has no compiler and cannot load code from OTP ~s; put its own release first on the PATH",
                 [erlang:system_info(otp_release)]);
        {'DOWN', Agent, _, _, Why} -> fail("tracing failed on the node: ~0P", [Why, 20]);
        {Output, eof} -> ok;
        {'EXIT', Output, _} -> ok
    end.

-spec record(binary()) -> iodata().
record(Term) -> [<<0, (byte_size(Term)):32>>, Term].

-spec notice(port(), unicode:chardata()) -> ok.
notice(Output, Text) ->
    port_command(Output, record(term_to_binary({notice, unicode:characters_to_binary(Text)}))),
    ok.

-spec reason({atom(), term()}) -> unicode:chardata().
reason({Kind, Detail}) ->
    Formats = #{count => "Tracing stopped at the limit of ~b events",
                seconds => "Tracing stopped at the limit of ~b seconds",
                rate => "Tracing stopped: the rate was over the limit of ~b events a second",
                backlog => "Tracing stopped to protect the node's memory: events were holding ~b MiB",
                schedulers => "Tracing stopped: the node went down to ~b scheduler",
                crash => "Tracing stopped: the tracer died of ~w",
                no_process => "the node has no process ~ts",
                no_function => "~ts matches no function on the node",
                in_use => "another tracer is in use (on ~ts), and before OTP 27 a node has room for only one"},
    io_lib:format(map_get(Kind, Formats), [Detail]).

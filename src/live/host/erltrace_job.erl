%% SPDX-License-Identifier: GPL-2.0-or-later
%% Turns the options that say what to trace into the agent's job. What the user typed is only ever parsed.
-module(erltrace_job).
-export([parse/1, words/1]).

%% The parts of a path into a state: an atom as a key, and the steps ["text"], ['an atom'], [37] and {3}.
-define(KEY, "[\\pL_][\\pL\\pN_@?!]*").
-define(STEP, "\\[(?:\"[^\"]*\"|'[^']+'|-?[0-9]{1,30})\\]|\\{[1-9][0-9]{0,5}\\}").

%% Each step can double the clauses of a match specification.
-define(MOST_STEPS, 8).

%% Its spellings, each as the pieces of text between its stars.
-type wildcard() :: {wildcard, [[string()]]}.

%% job.c has checked the events and the numbers. The job's library and its processes are left to erltrace_loader.
-spec parse(#{string() => string()}) -> erltrace_agent:job().
parse(#{"events" := Events, "flags" := Flags, "functions" := Functions, "no-snapshot" := NoSnapshot,
        "max-seconds" := Seconds, "max-cpu" := Percent, "max-size" := Megabytes, "max-term-size" := Kilobytes,
        "copy-dictionaries" := Copies, "secret-names" := Secrets, "tracer" := Tracer,
        "subject" := Subject} = Options) ->
    States = [state(Word, Options) || Word <- words(map_get("state", Options))],
    #{processes => targets(Options),
      states => States,
      functions => [{Word, function(Word)} || Word <- words(Functions)],
      events => atoms(Events) ++ [state || States =/= []],
      flags => atoms(Flags),
      snapshot => NoSnapshot =:= "",
      copies_dictionaries => Copies =/= "",
      secrets => lists:map(fun secret_name/1, words(Secrets)),
      seconds => limit(Seconds, 1),
      cpu_percent => limit(Percent, 1),
      file_size => limit(Megabytes, 1000000),
      term_size => 1024 * list_to_integer(Kilobytes),
      tracer => case Tracer of "" -> default; _ -> list_to_atom(Tracer) end,
      library => {error, "it was not looked for"},
      subject => list_to_atom(Subject),
      helper => self(),
      spared => []}.

-spec targets(#{string() => string()}) -> [erltrace_agent_targets:asked()].
targets(#{"node" := Node, "processes" := Processes, "app" := Applications, "supervisor" := Supervisors}) ->
    case [target(Word, Node) || Word <- words(Processes)]
         ++ [{application, Word, application(Word)} || Word <- words(Applications)]
         ++ [{supervisor, Word, process(Word, Node)} || Word <- words(Supervisors)] of
        [] -> [all];
        Targets -> Targets
    end.

%% Commas and spaces part the words, but not inside braces, double quotes or a path's ['an atom'], nor in a role such as
%% Room {room, 7}.
-spec words(string()) -> [string()].
words(Text) ->
    Word = "(?:\"[^\"]*\"|\\['[^']*'\\]|(\\{(?:[^{}]|(?1))*+\\})|(?<=\\w) (?=\\{)|[^, \t])+",
    case re:run(Text, Word, [unicode, global, {capture, first, list}]) of
        {match, Words} -> lists:append(Words);
        nomatch -> []
    end.

-spec match(string(), string()) -> [string()] | nomatch.
match(Text, Pattern) ->
    case re:run(Text, ["^", Pattern, "$"], [unicode, dollar_endonly, {capture, all_but_first, list}]) of
        {match, Groups} -> Groups;
        nomatch -> nomatch
    end.

-spec atoms(string()) -> [atom()].
atoms(Text) -> lists:usort(lists:map(fun erlang:list_to_atom/1, words(Text))).

%% A word is Letters:IsWhole:LeastSize, with numbers for the last two.
-spec secret_name(string()) -> erltrace_agent_secrets:name().
secret_name(Word) ->
    [Letters, IsWhole, LeastSize] = string:split(Word, ":", all),
    {lists:reverse([Letter || Letter <- Letters, Letter =/= $_]), IsWhole =:= "1", list_to_integer(LeastSize)}.

-spec limit(string(), Unit :: pos_integer()) -> pos_integer() | infinity.
limit("none", _) -> infinity;
limit(Text, Unit) -> Unit * list_to_integer(Text).

%% lists, :lists, 'Elixir.Enum' and Enum are all names.
-spec name(string()) -> atom().
name(Word) when length(Word) > 240 -> fail("\"~ts\" is too long for a name", [Word]);
name(":" ++ Word) -> list_to_atom(Word);
name("'" ++ Word) -> list_to_atom(string:trim(Word, trailing, "'"));
name("Elixir." ++ _ = Word) -> list_to_atom(Word);
name([First | _] = Word) when First >= $A, First =< $Z -> list_to_atom("Elixir." ++ Word);
name(Word) -> list_to_atom(Word).

%% An application's name is no module's, so a capital letter does not make it Elixir's.
-spec application(string()) -> atom().
application([First | _] = Word) when First >= $A, First =< $Z -> name([$: | Word]);
application(Word) -> name(Word).

-spec target(string(), string()) -> erltrace_agent_targets:asked().
target("all", _) -> all;
target("new", _) -> new;
target(Word, Node) ->
    case process(Word, Node) of
        {name, _, Name} -> {name_or_search, Name, search(Word)};
        Pid -> Pid
    end.

%% A target may have colons too, so only what has the form of a path is one. A command's servers have yet to start.
-spec state(string(), #{string() => string()}) -> erltrace_agent_states:asked().
state(Word, #{"node" := Node, "subject" := Subject}) ->
    {Typed, Path} = case match(Word, "(.*[^:]):(\\.|(?:" ?KEY "|" ?STEP ")(?:\\." ?KEY "|" ?STEP ")*)") of
                        [Before, After] -> {Before, path(After)};
                        nomatch -> {without_bad_path(Word), []}
                    end,
    length(Path) =< ?MOST_STEPS orelse fail("the path in \"~ts\" has more than ~b steps", [Word, ?MOST_STEPS]),
    case target(Typed, Node) of
        {name_or_search, _, #{text := Text, waits := Waits} = Search} ->
            ForState = Search#{waits := Waits orelse Subject =:= "command", path => Path, name => name(Text)},
            {{name_or_search, name(Text), ForState}, Path};
        Target ->
            {Target, Path}
    end.

%% What only nearly is a path would be sought as a label, and never be found.
-spec without_bad_path(string()) -> string().
without_bad_path(Word) ->
    match(Word, "[^\"{[]*[^:\"{[]:(?:" ?KEY ")?[.[{].*") =:= nomatch
        orelse fail("\"~ts\" has no path that can be recorded. Its steps are .atom, ['an atom'], [\"text\"], [37] and "
                    "{3}; end it before any other key. If all of it is a label, put that in double quotes", [Word]),
    Word.

-spec path(string()) -> erltrace_agent_states:path().
path(".") ->
    [];
path(Text) ->
    {match, Steps} = re:run(Text, ?STEP "|" ?KEY, [unicode, global, {capture, first, list}]),
    [step(Step) || [Step] <- Steps].

%% Text in double quotes stands for a binary and for a string alike.
-spec step(string()) -> erltrace_agent_states:step().
step([${ | Rest]) -> {element, list_to_integer(lists:droplast(Rest))};
step([$[, $" | Rest]) -> Text = lists:droplast(lists:droplast(Rest)), {key, [unicode:characters_to_binary(Text), Text]};
step([$[, $' | Rest]) -> {key, [name([$' | lists:droplast(Rest)])]};
step([$[ | Rest]) -> {key, [list_to_integer(lists:droplast(Rest))]};
step(Key) -> {key, [name([$: | Key])]}.

%% The quotes of "fun in shop" and the colon of :cart are no part of what is sought.
-spec search(string()) -> erltrace_agent_scout:search().
search([$+ | Word]) when Word =/= "" ->
    (search(Word))#{waits := true};
search(Word) ->
    Text = case match(Word, "(?|\"(.+)\"|:([a-z]\\w*))") of [Bare] -> Bare; nomatch -> Word end,
    #{text => Text, waits => false, peer => peer(Text)}.

%% 10.0.0.7, 10.0.0.7:39176, ::1 and [::1]:39176 are all peers.
-spec peer(string()) -> erltrace_agent_peers:peer() | none.
peer(Text) ->
    {Host, Port} = case match(Text, "(?|\\[(.+)\\]|([0-9.]+)):([0-9]{1,5})") of
                       [Before, Digits] -> {Before, list_to_integer(Digits)};
                       nomatch -> {string:trim(Text, both, "[]"), any}
                   end,
    case inet:parse_strict_address(Host) of
        {ok, Address} -> {Address, Port};
        {error, _} -> none
    end.

-spec process(string(), string()) -> {pid | name, string(), string() | atom()}.
process(Word, Node) ->
    case match(Word, "(?:#PID)?<(.+)(\\.[0-9]+\\.[0-9]+>)") of
        [Owner, Numbers] when Owner =:= "0"; Owner =:= Node -> {pid, Word, "<0" ++ Numbers};
        [_, _] -> fail("~ts is a process of another node than ~ts", [Word, Node]);
        nomatch -> {name, Word, name(Word)}
    end.

%% A star stands for any text in a module's or function's name, unless that is quoted.
-spec function(string()) -> {atom() | wildcard(), atom() | wildcard(), arity() | '_'}.
function(Word) ->
    Module = "([A-Z*][\\w*]*(?:\\.[A-Z*][\\w*]*)*|:?[a-z*][\\w@*]*|'[^']+')",
    case match(Word, "&?" ++ Module ++ "(?:[:.]([a-z_*][\\w@*]*[?!]?|'[^']+')(?:/([0-9]{1,3}))?)?") of
        [M] -> {module(M), '_', '_'};
        [M, F] -> {module(M), function_name(F), '_'};
        [_, "'_'", _] -> fail("\"~ts\" has an arity, and so needs a function's name", [Word]);
        [M, F, Arity] -> {module(M), function_name(F), list_to_integer(Arity)};
        nomatch -> fail("\"~ts\" is no function; write m, m:f, m:f/1, MyApp.Worker.run/2 or MyApp.*", [Word])
    end.

%% Shop.* is Shop itself and the modules below it.
-spec module(string()) -> module() | wildcard().
module(Word) ->
    Name = atom_to_list(name(Word)),
    case has_star(Word) of
        _ when Word =:= "'_'" -> every_module();
        false -> name(Word);
        true ->
            match(Name, "[*._]*(?:Elixir)?[*._]*") =:= nomatch orelse every_module(),
            {wildcard, [pieces(Name) | [pieces(lists:sublist(Name, length(Name) - 2)) || lists:suffix(".*", Name)]]}
    end.

-spec every_module() -> no_return().
every_module() -> fail("tracing every module would overload the node", []).

-spec function_name(string()) -> atom() | wildcard().
function_name(Word) ->
    case has_star(Word) of
        true -> {wildcard, [pieces(Word)]};
        false -> name(Word)
    end.

-spec has_star(string()) -> boolean().
has_star(Word) -> hd(Word) =/= $' andalso lists:member($*, Word).

-spec pieces(string()) -> [string()].
pieces(Text) -> string:split(Text, "*", all).

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds the node's name and cookie in a release of Mix or relx, where its start script would. Nothing of the release
%% is run for that, so a setting counts only if it is plain text with variables from our own environment.
%% Each function takes the folder of one version, such as shop/releases/0.1.0.
-module(erltrace_release).
-export([node_name/1, cookie/1]).

-spec node_name(string()) -> string().
node_name(Version) ->
    case {is_mix(Version), flag(Version, "name"), flag(Version, "sname")} of
        {_, {ok, Name}, _} -> with_long_host(Name);
        {_, _, {ok, Name}} -> Name;
        {true, unset, unset} -> mix_name(Version);
        _ -> unknown_name(Version)
    end.

-spec mix_name(string()) -> string().
mix_name(Version) ->
    Name = case {variable(Version, "RELEASE_NODE"), release_name(Version)} of
               {{ok, Given}, _} -> Given;
               {unset, {ok, Default}} -> Default;
               _ -> unknown_name(Version)
           end,
    case variable(Version, "RELEASE_DISTRIBUTION") of
        {ok, "name"} -> with_long_host(Name);
        {ok, "none"} -> fail("the release has RELEASE_DISTRIBUTION=none, so its node cannot be reached", []);
        _ -> Name
    end.

-spec release_name(string()) -> {ok, string()} | unset.
release_name(Version) ->
    case filelib:wildcard("*.rel", Version) of
        [File] -> {ok, filename:rootname(File)};
        _ -> unset
    end.

-spec with_long_host(string()) -> string().
with_long_host(Name) ->
    case lists:member($@, Name) of true -> Name; false -> Name ++ "@" ++ net_adm:localhost() end.

-spec unknown_name(string()) -> no_return().
unknown_name(Version) ->
    fail("cannot tell the node's name from the files in ~ts; give the name too, as app@host", [Version]).

-spec cookie(string()) -> atom().
cookie(Version) ->
    File = filename:join(filename:dirname(Version), "COOKIE"),
    case is_mix(Version) of
        true -> cookie(variable(Version, "RELEASE_COOKIE"), File, Version);
        false -> cookie(flag(Version, "setcookie"), "~/.erlang.cookie", Version)
    end.

-spec cookie({ok, string()} | unset | computed, string(), string()) -> atom().
cookie({ok, Cookie}, _, _) when length(Cookie) =< 255 -> list_to_atom(Cookie);
cookie(unset, File, _) -> erltrace_cookie:find(File);
cookie(_, _, Version) -> fail("cannot tell the cookie from the files in ~ts; name one with --cookie-file", [Version]).

%%% Settings

-spec is_mix(string()) -> boolean().
is_mix(Version) -> filelib:is_regular(filename:join(Version, "env.sh")).

%% Mix's script reads env.sh last, so that overrides the environment.
-spec variable(string(), string()) -> {ok, string()} | unset | computed.
variable(Version, Name) ->
    Pattern = "^\\s*(?:export\\s+)?" ++ Name ++ "=(.*?)(?:\\s+#.*)?\\s*$",
    case {setting(filename:join(Version, "env.sh"), Pattern), os:getenv(Name, "")} of
        {unset, ""} -> unset;
        {unset, Inherited} -> {ok, Inherited};
        {Set, _} -> Set
    end.

%% relx's script writes vm.args from vm.args.src each time that it starts the node.
-spec flag(string(), string()) -> {ok, string()} | unset | computed.
flag(Version, Name) ->
    Pattern = "^(?:[^#\\n]*\\s)?-" ++ Name ++ "[ \\t]+(\\S+)",
    case setting(filename:join(Version, "vm.args"), Pattern) of
        unset -> setting(filename:join(Version, "vm.args.src"), Pattern);
        Set -> Set
    end.

%% Several different values mean that a script chooses among them.
-spec setting(string(), string()) -> {ok, string()} | unset | computed.
setting(File, Pattern) ->
    Text = case file:read_file(File) of
               {ok, Content} -> Content;
               {error, enoent} -> <<>>;
               {error, Reason} -> fail("cannot read ~ts: ~ts", [File, file:format_error(Reason)])
           end,
    case re:run(Text, Pattern, [multiline, global, {capture, [1], list}]) of
        nomatch -> unset;
        {match, Values} -> case lists:usort(Values) of [[Value]] -> expand(Value); _ -> computed end
    end.

-spec expand(string()) -> {ok, string()} | computed.
expand("'" ++ Literal) ->
    {ok, string:trim(Literal, trailing, "'")};
expand(Value) ->
    try {ok, substitute([Character || Character <- Value, Character =/= $"])} catch throw:computed -> computed end.

%% Knows $NAME, ${NAME} and ${NAME:-default}.
-spec substitute(string()) -> string().
substitute("") ->
    "";
substitute("`" ++ _) ->
    throw(computed);
substitute("$" ++ Text) ->
    case re:run(Text, "^(?|(\\w+)()|{(\\w+)(?::-([^}]*))?})(.*)", [{capture, [1, 2, 3], list}]) of
        {match, [Name, Default, Rest]} ->
            case {os:getenv(Name, ""), Default} of
                {"", ""} -> throw(computed);
                {"", _} -> substitute(Default) ++ substitute(Rest);
                {Value, _} -> Value ++ substitute(Rest)
            end;
        nomatch ->
            throw(computed)
    end;
substitute([Character | Rest]) ->
    [Character | substitute(Rest)].

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

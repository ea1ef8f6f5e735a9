%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds and reads the node's cookie, and keeps it out of messages.
-module(erltrace_cookie).
-export([find/2, hider/2]).
-export_type([found/0]).

%% The default of the option, as options.c spells it.
-define(USUAL_COOKIE_FILE, "~/.erlang.cookie").

%% The cookies to try, or why there is none.
-type found() :: {ok, [atom(), ...]} | {failure, unicode:chardata()}.

%% OfFlags is what -setcookie gives a release's VM or is in the user's ERL_FLAGS, and may be empty. It counts unless the
%% user has named a file.
-spec find(string(), OfFlags :: binary()) -> found().
find(File, <<>>) when File =:= ""; File =:= ?USUAL_COOKIE_FILE ->
    read_usual();
find("", OfFlags) ->
    {ok, [binary_to_atom(OfFlags, latin1)]};
find(?USUAL_COOKIE_FILE, OfFlags) ->
    Usual = case read_usual() of {ok, Cookies} -> Cookies; {failure, _} -> [] end,
    {ok, lists:uniq(Usual ++ [binary_to_atom(OfFlags, latin1)])};
find("~/" ++ Path, _) ->
    case os:getenv("HOME") of
        false -> without_home();
        Home -> read(filename:join(Home, Path))
    end;
find(File, _) ->
    read(File).

%% A node looks in these two places, in this order.
-spec read_usual() -> found().
read_usual() ->
    Home = os:getenv("HOME"),
    Places = [filename:join(Home, ".erlang.cookie") || Home =/= false] ++
             [filename:join(filename:basedir(user_config, "erlang"), ".erlang.cookie")
              || Home =/= false orelse os:getenv("XDG_CONFIG_HOME", "") =/= ""],
    case [Place || Place <- Places, file:read_file_info(Place) =/= {error, enoent}] of
        [File | _] -> read(File);
        [] when Home =:= false -> without_home();
        [] -> failure("cannot read the cookie file: neither ~ts nor ~ts exists; name one with --cookie-file", Places)
    end.

-spec without_home() -> found().
without_home() -> failure("cannot find the cookie file, since HOME is not set; give its path with --cookie-file", []).

%% The name of a file that is not there may be the cookie itself.
-spec read(file:filename_all()) -> found().
read(File) ->
    case file:read_file(File) of
        {ok, Text} ->
            case re:run(Text, "^\\s*([ -~]{1,255}?)\\s*$", [{capture, all_but_first, list}]) of
                {match, [Cookie]} -> {ok, [list_to_atom(Cookie)]};
                nomatch -> failure("~ts does not hold a cookie: one line of up to 255 characters", [File])
            end;
        {error, Reason} ->
            Shown = case filelib:is_file(File) of true -> [" ", File]; false -> "" end,
            Cure = case Reason of
                       eacces -> "Run erltrace as the node's user, or name a copy with --cookie-file";
                       _ -> "--cookie-file takes the path of a file that holds the cookie"
                   end,
            failure("cannot read the cookie file~ts: ~ts. ~s", [Shown, file:format_error(Reason), Cure])
    end.

%% Returns a function that puts stars in a message for each cookie that is also a word of what the user typed.
-spec hider(found(), Typed :: [string()]) -> fun((unicode:chardata()) -> binary()).
hider(Found, Typed) ->
    Patterns = [Pattern || {ok, Cookies} <- [Found], Cookie <- Cookies, Pattern <- [as_word(Cookie)],
                           re:run(lists:join(" ", Typed), Pattern, [unicode]) =/= nomatch],
    Hide = fun(Pattern, Text) -> re:replace(Text, Pattern, "***", [unicode, global, {return, binary}]) end,
    fun(Message) -> lists:foldl(Hide, unicode:characters_to_binary(Message), Patterns) end.

-spec as_word(atom()) -> unicode:chardata().
as_word(Cookie) -> ["(?<!\\w)", [io_lib:format("\\x{~.16b}", [Code]) || Code <- atom_to_list(Cookie)], "(?!\\w)"].

-spec failure(string(), list()) -> found().
failure(Format, Arguments) -> {failure, io_lib:format(Format, Arguments)}.

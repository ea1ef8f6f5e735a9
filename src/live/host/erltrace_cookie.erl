%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds and reads the node's cookie. No message may quote what a cookie file holds.
-module(erltrace_cookie).
-export([find/1]).

%% The default of the option, as options.c spells it.
-define(USUAL_COOKIE_FILE, "~/.erlang.cookie").

-spec find(string()) -> atom().
find(?USUAL_COOKIE_FILE) ->
    %% A node looks in these two places, in this order.
    Places = [expand_home(?USUAL_COOKIE_FILE),
              filename:join(filename:basedir(user_config, "erlang"), ".erlang.cookie")],
    case [Place || Place <- Places, file:read_file_info(Place) =/= {error, enoent}] of
        [File | _] -> read(File);
        [] -> fail("cannot read the cookie file: neither ~ts nor ~ts exists; name one with --cookie-file", Places)
    end;
find(File) ->
    read(expand_home(File)).

-spec expand_home(string()) -> file:filename_all().
expand_home("~/" ++ Path) ->
    case os:getenv("HOME") of
        false -> fail("cannot find ~~/~ts, since HOME is not set; give its whole path with --cookie-file", [Path]);
        Home -> filename:join(Home, Path)
    end;
expand_home(Path) ->
    Path.

-spec read(file:filename_all()) -> atom().
read(File) ->
    case file:read_file(File) of
        {ok, Text} ->
            case re:run(Text, "^\\s*([ -~]{1,255}?)\\s*$", [{capture, all_but_first, list}]) of
                {match, [Cookie]} -> list_to_atom(Cookie);
                nomatch -> fail("~ts does not hold a cookie: one line of up to 255 characters", [File])
            end;
        {error, Reason} ->
            fail("cannot read the cookie file ~ts: ~ts", [File, file:format_error(Reason)])
    end.

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

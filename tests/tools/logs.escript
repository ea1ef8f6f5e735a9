#!/usr/bin/env escript
%% logs.escript FILE: writes log events as our recorder does, and prints what Erlang makes of each, as one line.
-mode(compile).

main([File]) ->
    Logged = [{string, "plain"},
              {string, [<<"déjà "/utf8>>, [$v, [<<"u ">>], 8364] | <<"\n">>]},
              {"~s failed for ~p after ~b tries~n", [cart, {user, 42, "ann"}, 3]},
              {"small ~w and ~w", [1, 2]},
              {"~ts: ~tp, 100~~", [<<"naïve"/utf8>>, [a, b]]},
              {"deep ~P then ~w", [{a, b}, 9, next]},
              {"~*s and ~-4.4.xs and ~c~i!", [3, "abc", "defg", $z, ignored]},
              {<<"a binary ~w">>, [format]},
              {"two~n    lines", []},
              {report, #{what => refused}}],
    Terms = [term_to_binary({trace_ts, self(), log, warning, Message, erlang:timestamp()}) || Message <- Logged],
    ok = file:write_file(File, [[<<0, (byte_size(Term)):32>>, Term] || Term <- Terms]),
    ok = io:setopts([{encoding, unicode}]),
    [io:format("~ts~n", [lists:join(" ", string:lexemes(text(Message), " \n"))]) || Message <- Logged].

text({string, Text}) -> unicode:characters_to_list(Text);
text({report, Report}) -> text({"~p", [Report]});
text({Format, Arguments}) -> unicode:characters_to_list(io_lib:format(Format, Arguments)).

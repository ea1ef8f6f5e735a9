#!/usr/bin/env escript
%%! -noinput +S 2:2 -start_epmd false -nocookie -kernel inet_dist_use_interface {127,0,0,1} logger_level none
%% A node to capture from: node.escript COOKIE. It evaluates each line of its input and prints the result.
-module(subject).
-mode(compile).
-export([main/1]).

main([Cookie]) ->
    {ok, _} = net_kernel:start([target@localhost, shortnames]),
    erlang:set_cookie(node(), list_to_atom(Cookie)),
    register(worker, spawn(fun work/0)),
    serve(open_port({fd, 0, 1}, [{line, 100000}, eof])).

serve(Port) ->
    receive
        {Port, {data, {eol, Line}}} ->
            {ok, Tokens, _} = erl_scan:string(Line ++ "."),
            {ok, Expressions} = erl_parse:parse_exprs(Tokens),
            {value, Value, _} = erl_eval:exprs(Expressions, []),
            port_command(Port, io_lib:format("~0p~n", [Value])),
            serve(Port);
        {Port, eof} ->
            halt()
    end.

%% {burst, Count, Message} makes exactly Count send events, a hundred a millisecond at most.
work() ->
    receive
        {burst, Count, Message} -> [begin {nobody, node()} ! {N, Message}, pause(N) end || N <- lists:seq(1, Count)];
        {apply, Module, Function, Arguments} -> apply(Module, Function, Arguments)
    end,
    work().

pause(N) when N rem 100 =:= 0 -> receive after 1 -> ok end;
pause(_) -> ok.

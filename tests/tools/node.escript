#!/usr/bin/env escript
%%! -noinput +S 2:2 -start_epmd false -nocookie -kernel logger_level none
%% A node to capture from: node.escript COOKIE NAME ADDRESS, where ADDRESS is the one to listen on.
%% It evaluates each line of its input and prints the result. Variables stay bound.
-module(subject).
-mode(compile).
-export([main/1]).

main([Cookie, Name, Address]) ->
    {ok, Interface} = inet:parse_address(Address),
    application:set_env(kernel, inet_dist_use_interface, Interface),
    TickMilliseconds = 250 * application:get_env(kernel, net_ticktime, 60),
    {ok, _} = net_kernel:start([list_to_atom(Name), shortnames, TickMilliseconds]),
    erlang:set_cookie(node(), list_to_atom(Cookie)),
    register(worker, spawn(fun work/0)),
    serve(open_port({fd, 0, 1}, [{line, 100000}, eof]), []).

serve(Port, Bindings) ->
    receive
        {Port, {data, {eol, Line}}} ->
            {ok, Tokens, _} = erl_scan:string(Line ++ "."),
            {ok, Expressions} = erl_parse:parse_exprs(Tokens),
            {value, Value, Bound} = erl_eval:exprs(Expressions, Bindings),
            port_command(Port, io_lib:format("~0p~n", [Value])),
            serve(Port, Bound);
        {Port, eof} ->
            halt()
    end.

%% {burst, Count, Message} makes exactly Count send events, a hundred a millisecond at most.
%% {flood, Count, Make} sends the list of messages that Make() gives, Count times over and without a pause.
work() ->
    receive
        {burst, Count, Message} -> [begin {nobody, node()} ! {N, Message}, pause(N) end || N <- lists:seq(1, Count)];
        {flood, Count, Make} -> flood(Count, Make());
        {apply, Module, Function, Arguments} -> apply(Module, Function, Arguments)
    end,
    work().

%% The receiver has ended, so the messages are copied only if they are traced.
flood(Count, Messages) ->
    {Gone, Monitor} = spawn_monitor(fun() -> ok end),
    receive {'DOWN', Monitor, _, _, _} -> ok end,
    [Gone ! Message || _ <- lists:seq(1, Count), Message <- Messages].

pause(N) when N rem 100 =:= 0 -> receive after 1 -> ok end;
pause(_) -> ok.

#!/usr/bin/env escript
%% callers.escript FILE: traces one call with {caller}, one with {caller_line} and one with {process_dump}.
%% Prints the line that the calls are made on.
-module(callers).
-mode(compile).
-export([main/1]).

main([File]) ->
    {ok, _} = dbg:tracer(port, dbg:trace_port(file, File)),
    {ok, _} = dbg:p(self(), [call]),
    Lines = [begin
                 {ok, _} = dbg:tpl(?MODULE, leaf, [{'_', [], [{message, {Way}}]}]),
                 'the outer one'()
             end || Way <- [caller, caller_line, process_dump]],
    dbg:flush_trace_port(),
    io:format("~b~n", [hd(hd(Lines))]).

'the outer one'() -> [_ | _] = Result = inner(), put(result, Result), Result.

inner() -> [?LINE, leaf()].

leaf() -> self().

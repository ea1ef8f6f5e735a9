#!/usr/bin/env escript
%% SPDX-License-Identifier: GPL-2.0-or-later
%%
%% Makes a plain trace out of a recording, by leaving out the evidence.
%%
%%     strip.escript RECORDING PLAIN
-mode(compile).

main([Recording, Plain]) ->
    {ok, Bytes} = file:read_file(Recording),
    ok = file:write_file(Plain, strip(Bytes));
main(_) ->
    io:format(standard_error, "usage: strip.escript RECORDING PLAIN~n", []),
    halt(2).

strip(<<0, Size:32, Term:Size/binary, Rest/binary>>) ->
    Records = [[<<0, (byte_size(Kept)):32>>, Kept] || Kept <- plain(binary_to_term(Term), Term)],
    [Records | strip(Rest)];
strip(<<1, Dropped:32, Rest/binary>>) -> [<<1, Dropped:32>> | strip(Rest)];
strip(<<>>) -> [].

plain({trace_ts, Pid, 'receive', Message, {erltrace_from, _}, Time}, _) ->
    [term_to_binary({trace_ts, Pid, 'receive', Message, Time})];
plain(Event, Bytes) when element(1, Event) =:= trace_ts ->
    [Bytes || not lists:member(element(3, Event), [took, log])];
plain(_, _) -> [].

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes what the agent sends as trace records, and then why tracing stopped.
-module(erltrace_relay).
-export([run/2]).

%% A write blocks while Wireshark is behind. The agent then runs out of credit, and drops events.
-spec run(port(), reference()) -> ok.
run(Output, Agent) ->
    receive
        {events, Tracer, Dropped, Events, Size} ->
            port_command(Output, [[<<1, Dropped:32>> || Dropped > 0] | [record(Event) || Event <- Events]]),
            Tracer ! {credit, Size},
            run(Output, Agent);
        {stopped, Why} ->
            notice(Output, reason(Why)),
            run(Output, Agent);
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

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

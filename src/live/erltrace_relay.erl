%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes what the agent sends as trace records, and then why tracing stopped.
-module(erltrace_relay).
-export([run/2, broken_off/2]).

-define(LIMITS, #{count => "Tracing stopped at the limit of ~b events",
                  seconds => "Tracing stopped at the limit of ~b seconds",
                  rate => "Tracing stopped: the rate was over the limit of ~b events a second",
                  backlog => "Tracing stopped to protect the node's memory: events were holding ~b MiB"}).
-define(REFUSALS, #{no_process => "the node has no process ~ts",
                    no_supervisor => "~ts is no supervisor",
                    no_application => "the node has no application ~ts",
                    stopped_application => "the application ~ts is not running",
                    library_application => "the application ~ts is a library, and has no processes",
                    too_many_modules => "~ts matches so many modules that tracing them would overload the node",
                    no_function => "~ts matches no function on the node",
                    in_use => "another tracer is in use (on ~ts), and before OTP 27 a node has room for only one"}).

%% Returns at a limit, or when nobody reads any more.
%% A write blocks while Wireshark is behind. The agent then runs out of credit, and drops events.
-spec run(port(), reference()) -> ok.
run(Output, Agent) ->
    receive
        {events, Tracer, Dropped, Events, Size} ->
            port_command(Output, [[<<1, Dropped:32>> || Dropped > 0] | [record(Event) || Event <- Events]]),
            erlang:send(Tracer, {credit, Size}, [noconnect]),
            run(Output, Agent);
        {stopped, {Limit, Value}} when is_map_key(Limit, ?LIMITS) ->
            notice(Output, io_lib:format(map_get(Limit, ?LIMITS), [Value])),
            %% The capture is whole, so even a lost connection is no failure now. We wait for the node to be clean.
            receive {'DOWN', Agent, _, _, _} -> ok; {Output, eof} -> ok end;
        {stopped, Why} ->
            broken_off(Output, Why);
        {refused, {Why, Detail}} ->
            fail(map_get(Why, ?REFUSALS), [Detail]);
        {'DOWN', Agent, _, _, unloadable} ->
            fail("the node has no compiler and cannot load code from OTP ~s; put its own release first on the PATH",
                 [erlang:system_info(otp_release)]);
        {'DOWN', Agent, _, _, noconnection} -> broken_off(Output, noconnection);
        {'DOWN', Agent, _, _, Why} -> broken_off(Output, {crash, Why});
        {Output, eof} -> ok;
        {'EXIT', Output, _} -> ok
    end.

%% Nobody asked for this end, and events may be missing before it. So both the capture and the user are told.
-spec broken_off(port(), noconnection | {atom(), term()}) -> no_return().
broken_off(Output, Why) ->
    Cause = case Why of
                noconnection -> "the connection to the node was lost";
                {schedulers, Count} -> io_lib:format("the node went down to ~b scheduler", [Count]);
                {crash, Reason} -> io_lib:format("our process on the node ended with ~0P", [Reason, 20])
            end,
    notice(Output, ["Tracing stopped: ", Cause]),
    fail("~ts", [Cause]).

-spec record(binary()) -> iodata().
record(Term) -> [<<0, (byte_size(Term)):32>>, Term].

-spec notice(port(), unicode:chardata()) -> ok.
notice(Output, Text) ->
    port_command(Output, record(term_to_binary({notice, unicode:characters_to_binary(Text)}))),
    ok.

-spec fail(string(), list()) -> no_return().
fail(Format, Arguments) -> throw({failure, io_lib:format(Format, Arguments)}).

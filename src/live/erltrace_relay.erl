%% SPDX-License-Identifier: GPL-2.0-or-later
%% Passes on what one agent sends as trace records, and puts into words why it stopped.
-module(erltrace_relay).
-export([run/2, await_clean/1, broken_off/1, notice/1]).
-export_type([ending/0]).

%% Readers know an ending by the words that it starts with, which event/coverage/notice.c lists.
%% Those must not change.
-define(LIMITS, #{count => "Tracing stopped at the limit of ~b events",
                  seconds => "Tracing stopped at the limit of ~b s",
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

-type agent() :: {pid(), reference()}.

%% `write` takes whole records. `credit` is in bytes, beyond what the agent starts with. `on_tracing` is called once
%% every process is traced.
-type outlet() :: #{write := fun((iodata()) -> term()), credit => pos_integer(), on_tracing => fun(() -> term())}.

-type ending() :: finished                              % as we were asked to, with every event delivered
                | unread                                % nobody reads our output any more
                | {limit, atom(), unicode:chardata()}
                | {broken, unicode:chardata()}          % nobody asked for this end, and events may be missing before it
                | {refused, unicode:chardata()}.        % tracing never started

%% The message `finish` asks for an orderly end.
%% A write blocks while the reader is behind. The agent then runs out of credit, and drops events.
-spec run(outlet(), agent()) -> ending().
run(#{write := Write} = Outlet, {Pid, Monitor} = Agent) ->
    receive
        {events, Sender, Dropped, Events, Size} ->
            Write([[<<1, Dropped:32>> || Dropped > 0] | [record(Event) || Event <- Events]]),
            erlang:send(Sender, {credit, Size}, [noconnect]),
            run(grant_extra_credit(Sender, Outlet), Agent);
        tracing ->
            (maps:get(on_tracing, Outlet, fun() -> ok end))(),
            run(Outlet, Agent);
        finish ->
            erlang:send(Pid, {finish, asked}, [noconnect]),
            run(Outlet, Agent);
        {stopped, asked} ->
            finished;
        {stopped, {Limit, Value}} when is_map_key(Limit, ?LIMITS) ->
            {limit, Limit, io_lib:format(map_get(Limit, ?LIMITS), [Value])};
        {stopped, Why} ->
            broken_off(Why);
        {refused, {Why, Detail}} ->
            {refused, io_lib:format(map_get(Why, ?REFUSALS), [Detail])};
        {'DOWN', Monitor, _, _, unloadable} ->
            {refused, ["the node has no compiler and cannot load code from OTP ", erlang:system_info(otp_release),
                       "; put its own release first on the PATH"]};
        {'DOWN', Monitor, _, _, noconnection} -> broken_off(noconnection);
        {'DOWN', Monitor, _, _, Why} -> broken_off({crash, Why});
        {Output, eof} when is_port(Output) -> unread;
        {'EXIT', Output, _} when is_port(Output) -> unread
    end.

%% The first batch is the tracer's, and comes before any event.
-spec grant_extra_credit(pid(), outlet()) -> outlet().
grant_extra_credit(Tracer, #{credit := Bytes} = Outlet) ->
    erlang:send(Tracer, {credit, Bytes}, [noconnect]),
    maps:remove(credit, Outlet);
grant_extra_credit(_, Outlet) ->
    Outlet.

%% For use after an orderly end. The trace is whole by then, so even a lost connection is no failure.
-spec await_clean(agent()) -> ok.
await_clean({_, Monitor}) ->
    receive
        {'DOWN', Monitor, _, _, _} -> ok;
        {Output, eof} when is_port(Output) -> ok
    end.

-spec broken_off(noconnection | {atom(), term()}) -> {broken, unicode:chardata()}.
broken_off(noconnection) -> {broken, "the connection to the node was lost"};
broken_off({schedulers, Count}) -> {broken, io_lib:format("the node went down to ~b scheduler", [Count])};
broken_off({crash, Reason}) -> {broken, io_lib:format("our process on the node ended with ~0P", [Reason, 20])}.

-spec notice(unicode:chardata()) -> iodata().
notice(Text) -> record(term_to_binary({notice, unicode:characters_to_binary(Text)})).

-spec record(binary()) -> iodata().
record(Term) -> [<<0, (byte_size(Term)):32>>, Term].

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Finds the keepers: the processes of ssl and of the distribution. A recording of sockets does not trace those that run
%% at its start, and live/stream/keepers.c leaves out the rest.
-module(erltrace_agent_keepers).
-export([find/1, record/1]).

-spec find(Events :: [atom()]) -> [pid()].
find(Events) ->
    case lists:member(sockets, Events) of
        true -> [Pid || Pid <- [whereis(auth) | of_distribution() ++ of_ssl()], is_pid(Pid)];
        false -> []
    end.

-spec of_distribution() -> [pid() | port()].
of_distribution() ->
    Acceptors = [Link || Kernel <- [whereis(net_kernel)], is_pid(Kernel),
                         {links, Links} <- [process_info(Kernel, links)], Link <- Links, Link =/= whereis(net_sup)],
    Acceptors ++ lists:flatmap(fun erltrace_agent_targets:carriers/1, nodes(connected)).

-spec of_ssl() -> [pid()].
of_ssl() ->
    Ssl = [{application, Master} || Master <- [application_controller:get_master(ssl)], is_pid(Master)],
    [Pid || {Pid, _} <- erltrace_agent_targets:members(Ssl, none, [])].

%% For the recorder alone. All that net_kernel spawns are keepers too.
-spec record([pid()]) -> {keepers, [pid()], NetKernel :: pid() | undefined}.
record(Keepers) -> {keepers, Keepers, whereis(net_kernel)}.

%% SPDX-License-Identifier: GPL-2.0-or-later
%% The Erlang end of the channel to `erltrace record`. cli/record/channel.h describes its packets.
-module(erltrace_channel).
-export([announce/2, clock/3, relay/3, report/2]).
-export_type([lane/0]).

%% The option that sets each limit.
-define(OPTIONS, #{count => "--max-events", seconds => "--max-seconds", rate => "--max-rate"}).

%% A function that sends one packet, and the number of the node that the packets are about.
-type lane() :: {fun((iodata()) -> term()), non_neg_integer()}.

-spec announce(lane(), node()) -> term().
announce(Lane, Node) -> send_text(Lane, $N, atom_to_list(Node)).

-spec clock(lane(), integer(), non_neg_integer()) -> term().
clock(Lane, AheadNs, ErrorNs) -> send(Lane, $C, <<AheadNs:64/signed, ErrorNs:64>>).

%% Passes on an agent's records until it stops, and then says why it did. Outlet is erltrace_relay's, less `write`.
-spec relay(lane(), map(), {pid(), reference()}) -> erltrace_relay:ending().
relay(Lane, Outlet, Agent) ->
    OnTracing = maps:get(on_tracing, Outlet, fun() -> ok end),
    Ending = erltrace_relay:run(Outlet#{write => fun(Records) -> send(Lane, $R, Records) end,
                                        on_tracing => fun() -> send(Lane, $T, []), OnTracing() end}, Agent),
    report(Lane, Ending),
    case Ending of
        finished -> erltrace_relay:await_clean(Agent);
        {limit, _, _} -> erltrace_relay:await_clean(Agent);
        _ -> ok
    end,
    Ending.

-spec report(lane(), erltrace_relay:ending()) -> term().
report(Lane, {limit, Limit, Text}) ->
    send_text(Lane, $L, [Text | [[" (", Option, ")"] || {ok, Option} <- [maps:find(Limit, ?OPTIONS)]]]);
report(Lane, {broken, Cause}) -> send_text(Lane, $B, Cause);
report(Lane, {refused, Cause}) -> send_text(Lane, $X, Cause);
report(Lane, _) -> send(Lane, $F, []).

-spec send_text(lane(), byte(), unicode:chardata()) -> term().
send_text(Lane, Kind, Text) -> send(Lane, Kind, unicode:characters_to_binary(Text)).

-spec send(lane(), byte(), iodata()) -> term().
send({Send, Number}, Kind, Content) -> Send([<<Kind, Number:32>>, Content]).

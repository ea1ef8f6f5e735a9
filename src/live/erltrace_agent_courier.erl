%% SPDX-License-Identifier: GPL-2.0-or-later
%% Sends the records to the helper. A send to another node waits while the connection is busy, which the tracer
%% must never do. The helper gives each batch's size back to its sender as credit, and that bounds this mailbox.
-module(erltrace_agent_courier).
-export([run/1, post/5, finish/1, outlet/1, write/2]).
-export_type([outlet/0]).

%% Bytes that one outlet may have under way.
-define(OUTLET_CREDIT, 262144).

%% For a process that can afford to wait for credit, and so loses no record.
-opaque outlet() :: {Courier :: pid(), Credit :: integer()}.

-spec run(pid()) -> ok.
run(Helper) ->
    receive
        finish ->
            ok;
        Batch ->
            erlang:send(Helper, Batch, [noconnect]),
            run(Helper)
    end.

%% Dropped counts the records lost before these. Creditor gets {credit, Size} when they have been written.
-spec post(pid(), pid(), non_neg_integer(), [binary()], non_neg_integer()) -> ok.
post(Courier, Creditor, Dropped, Records, Size) ->
    Courier ! {events, Creditor, Dropped, Records, Size},
    ok.

%% Returns when all that was posted has been sent.
-spec finish(pid()) -> ok.
finish(Courier) ->
    Monitor = monitor(process, Courier),
    Courier ! finish,
    receive {'DOWN', Monitor, _, _, _} -> ok end.

-spec outlet(pid()) -> outlet().
outlet(Courier) -> {Courier, ?OUTLET_CREDIT}.

-spec write(outlet(), [tuple()]) -> outlet().
write(Outlet, []) ->
    Outlet;
write({Courier, Credit}, Records) ->
    Encoded = [term_to_binary(Record) || Record <- Records],
    Size = iolist_size(Encoded),
    Available = collect(Credit),
    post(Courier, self(), 0, Encoded, Size),
    {Courier, Available - Size}.

-spec collect(integer()) -> pos_integer().
collect(Credit) ->
    Patience = if Credit > 0 -> 0; true -> infinity end,
    receive {credit, More} -> collect(Credit + More) after Patience -> Credit end.

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Writes a `lock` record for each lock of the module global that has had one holder for more than a round.
-module(erltrace_agent_locks).
-export([new/0, sample/2]).
-export_type([locks/0]).

-define(MOST_LOCKS, 100).
-define(MOST_BYTES, 1024).

%% A lock is known by the monitor that global has on its holder, which is new each time that it is taken.
-opaque locks() :: #{reference() => Since :: integer()}.

-spec new() -> locks().
new() -> #{}.

-spec sample(locks(), erltrace_agent_vitals:round()) -> {[tuple()], locks()}.
sample(Known, #{now := Now, before := Before, is_census := IsCensus}) ->
    Held = [{Monitor, maps:get(Monitor, Known, Now), Holder, Resource}
            || {Resource, _, Holders} <- rows(), is_list(Holders), {Holder, Monitor} <- Holders, is_pid(Holder)],
    {[{lock, Holder, [{resource, erltrace_agent_terms:cut(Resource, ?MOST_BYTES)}, {time, Now - Since}],
       erlang:timestamp()}
      || {_, Since, Holder, Resource} <- Held, Since < Now, IsCensus orelse Since =:= Before],
     maps:from_list([{Monitor, Since} || {Monitor, Since, _, _} <- Held])}.

%% A node that is starting or stopping may not have the table.
-spec rows() -> [tuple()].
rows() ->
    case catch ets:match_object(global_locks, '_', ?MOST_LOCKS) of
        {Rows, _} when is_list(Rows) -> Rows;
        _ -> []
    end.

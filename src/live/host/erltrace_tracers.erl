%% SPDX-License-Identifier: GPL-2.0-or-later
%% Picks the native tracer's library for a node, or says why there is none.
-module(erltrace_tracers).
-export([library/4]).

%% The systems on which tests/record/test_native.py is run: the processor, the rest of the system's name, and the
%% releases. Anywhere else the library is loaded only on request.
-define(TESTED, [{"x86_64", "linux-gnu", [25, 26, 27, 28, 29]},
                 {"aarch64", "linux-gnu", [25, 27, 29]}]).

%% The name of the module that node/native/tracer.c is compiled for.
-define(PLACEHOLDER, <<"erltrace_agent_with_room_for_any_other_name">>).

-spec library(node(), string(), module(), default | native | erlang) -> {ok, binary()} | {error, unicode:chardata()}.
library(Node, Folder, Module, Wish) ->
    [System, Release] = [erpc:call(Node, erlang, system_info, [Item]) || Item <- [system_architecture, otp_release]],
    [Processor | _] = string:split(System, "-"),
    IsTested = lists:any(fun({Tested, Rest, Releases}) ->
                             Tested =:= Processor andalso lists:suffix(Rest, System)
                                 andalso lists:member(list_to_integer(Release), Releases)
                         end, ?TESTED),
    case file:read_file(filename:join(Folder, "erltrace_tracer." ++ filename:basename(Processor))) of
        _ when not IsTested, Wish =/= native ->
            {error, ["the native one has not been tested with OTP ", Release, " on ", System]};
        {ok, Library} -> {ok, named(Library, Module)};
        {error, _} -> {error, ["this build of erltrace has no native one for ", Processor, "; see erltrace doctor"]}
    end.

%% The VM loads a library only into the module whose name it holds.
-spec named(binary(), module()) -> binary().
named(Library, Module) ->
    Name = atom_to_binary(Module),
    binary:replace(Library, ?PLACEHOLDER, <<Name/binary, 0:(byte_size(?PLACEHOLDER) - byte_size(Name))/unit:8>>,
                   [global]).

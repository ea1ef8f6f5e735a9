%% SPDX-License-Identifier: GPL-2.0-or-later
%% Makes erlang:halt/0,1 wait until the last events are delivered. Test runners and escripts end with it, and it stops
%% every process at once, the tracer too.
%%
%% OTP has no hook for that but the debugger's: a process that meets a breakpoint calls int:eval/3. So we set one, and
%% stand in for the module `int` until someone wants the real one. halt/2 is built in, and takes no breakpoint.
-module(erltrace_halt).
-export([delay/2, release/0, halting/3, give_way/2]).

-define(STAND_IN,
        ["-module(int).",
         "-export([eval/3, '$handle_undefined_function'/2]).",
         "eval(erlang, halt, Arguments) -> erltrace_halt:halting(list_to_pid(\"~w\"), ~b, Arguments).",
         "'$handle_undefined_function'(Function, Arguments) -> erltrace_halt:give_way(Function, Arguments)."]).

%% From now on, a halt sends `finish` to Keeper and waits for its exit.
-spec delay(pid(), pos_integer()) -> term().
delay(Keeper, Milliseconds) ->
    Source = lists:flatten(io_lib:format(lists:append(lists:join("\n", ?STAND_IN)), [Keeper, Milliseconds])),
    {ok, int, Code} = compile:noenv_forms([form(Line) || Line <- string:split(Source, "\n", all)], []),
    not erlang:module_loaded(int) andalso code:load_binary(int, "erltrace", Code) =:= {module, int}
        andalso set_breakpoints(true).

-spec form(string()) -> erl_parse:abstract_form().
form(Line) ->
    {ok, Tokens, _} = erl_scan:string(Line),
    {ok, Form} = erl_parse:parse_form(Tokens),
    Form.

%% The stand-in stays, since a process may be on its way there.
-spec release() -> term().
release() -> set_breakpoints(false).

-spec set_breakpoints(boolean()) -> term().
set_breakpoints(On) -> [erts_debug:breakpoint({erlang, halt, Arity}, On) || Arity <- [0, 1]].

-spec halting(pid(), pos_integer(), list()) -> no_return().
halting(Keeper, Milliseconds, Arguments) ->
    %% What follows is none of the program's doing.
    process_flag(sensitive, true),
    Monitor = monitor(process, Keeper),
    Keeper ! finish,
    receive {'DOWN', Monitor, _, _, _} -> ok after Milliseconds -> ok end,
    release(),
    apply(erlang, halt, Arguments).

-spec give_way(atom(), list()) -> term().
give_way(Function, Arguments) ->
    release(),
    code:delete(int),
    apply(int, Function, Arguments).

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Is loaded under the name of the debugger's module `int`, for the sake of erltrace_breakpoints. It gives way when
%% someone wants the real one.
-module(erltrace_int).
-export([eval/3, '$handle_undefined_function'/2]).

-spec eval(module(), atom(), list()) -> term().
eval(Module, Function, Arguments) ->
    erltrace_breakpoints:wait({Module, Function, length(Arguments)}),
    apply(Module, Function, Arguments).

-spec '$handle_undefined_function'(atom(), list()) -> term().
'$handle_undefined_function'(Function, Arguments) ->
    erltrace_breakpoints:release(),
    %% An embedded VM loads nothing unasked.
    code:purge(int),
    code:load_file(int) =:= {module, int} orelse code:delete(int),
    apply(int, Function, Arguments).

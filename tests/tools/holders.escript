#!/usr/bin/env escript
%% holders.escript FILE FLAGS MATCH EXPRESSION: evaluates the expression while dbg traces the callbacks of holder.erl.
%% FLAGS are those of dbg:p/2, and MATCH is the match specification.
-mode(compile).

main([File, Flags, Match, Expression]) ->
    {ok, holder, Code} = compile:file(filename:join(filename:dirname(escript:script_name()), "holder"), [binary]),
    code:load_binary(holder, "", Code),
    logger:set_primary_config(level, none),
    [code:ensure_loaded(Module) || Module <- [gen_statem, timer, sys]],
    dbg:tracer(port, dbg:trace_port(file, File)),
    dbg:p(self(), [set_on_spawn, timestamp | evaluate(Flags)]),
    [dbg:tpl(holder, Name, evaluate(Match))
     || Name <- [handle_call, handle_cast, handle_info, handle_continue, handle_event]],
    evaluate(Expression ++ ", timer:sleep(20)"),
    dbg:flush_trace_port(),
    dbg:stop().

evaluate(Text) ->
    {ok, Tokens, _} = erl_scan:string(Text ++ "."),
    {ok, Expressions} = erl_parse:parse_exprs(Tokens),
    element(2, erl_eval:exprs(Expressions, [])).

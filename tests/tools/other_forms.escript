#!/usr/bin/env escript
%% Saves the events of FOLDER/app.trace in other forms that people use, with OTP's own functions: other_forms.escript FOLDER
-mode(compile).

main([Folder]) ->
    ok = file:set_cwd(Folder),
    {ok, Trace} = file:read_file("app.trace"),
    Events = [binary_to_term(Term) || <<0, Size:32, Term:Size/binary>> <= Trace],

    {ok, Text} = file:open("printed.txt", [write]),
    lists:foldl(fun dbg:dhandler/2, Text, Events),
    ok = file:close(Text),

    ok = file:write_file("terms.bin", lists:map(fun term_to_binary/1, Events)),

    {ok, Log} = disk_log:open([{name, events}, {file, "events.log"}]),
    ok = disk_log:log_terms(Log, Events),
    ok = disk_log:close(Log),

    Table = ets:new(trace, [duplicate_bag]),
    ets:insert(Table, Events),
    ok = ets:tab2file(Table, "doctor.ets").

#!/usr/bin/env escript
%% For each record that Erlang's own parser finds in these headers, sends one with its field names
%% as its values, in a trace: record_fields.escript TRACE HEADER...
-mode(compile).

main([Trace | Headers]) ->
    Records = [list_to_tuple([Name | lists:map(fun field/1, Fields)])
               || Header <- Headers, {ok, Forms} <- [epp:parse_file(Header, [])],
                  {attribute, _, record, {Name, [_ | _] = Fields}} <- Forms],
    ok = file:write_file(Trace, [<<0, (byte_size(B)):32, B/binary>> || R <- lists:usort(Records), B <- [term_to_binary(R)]]).

field({typed_record_field, Field, _}) -> field(Field);
field(Field) -> element(3, element(3, Field)).

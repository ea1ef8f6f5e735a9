%% SPDX-License-Identifier: GPL-2.0-or-later
%% Keeps secrets from leaving the node, by the rules of native/encoder.h: it hides the bulk of what stands under a
%% secret's name, and a reply that is the cookie. The names are those of secrets/names.c, and come with the job.
-module(erltrace_agent_secrets).
-export([rules/1, cookie/1, hide/2]).
-export_type([name/0, rules/0]).

-define(MARK, '$erltrace_secret').
-define(LONGEST_NAME, 64).

%% A row of the table: its letters backwards, whether they are the whole name, and the least size of a tuple.
-type name() :: {Backwards :: string(), IsWhole :: boolean(), LeastSize :: non_neg_integer()}.
%% The rows are kept by their last two letters.
-opaque rules() :: {Cookie :: atom(), #{string() => [name()]}} | none.

-spec rules(erltrace_agent:job()) -> rules().
rules(#{secrets := []}) ->
    none;
rules(#{secrets := Names} = Job) ->
    Add = fun({[Last, Before | _], _, _} = Name, Rows) ->
              Rows#{[Last, Before] => [Name | maps:get([Last, Before], Rows, [])]}
          end,
    {cookie(Job), lists:foldl(Add, #{}, Names)}.

%% The cookie that is to be hidden, or [] if secrets are kept.
-spec cookie(erltrace_agent:job()) -> atom() | [].
cookie(#{secrets := []}) -> [];
cookie(_) -> case erlang:get_cookie() of nocookie -> ?MARK; Cookie -> Cookie end.

%% The term must have been cut, so that it is small.
-spec hide(term(), rules()) -> term().
hide(Term, none) ->
    Term;
hide({Tag, Cookie}, {Cookie, _} = Rules) when not is_atom(Tag) ->
    {hide(Tag, Rules), ?MARK};
hide(Tuple, Rules) when tuple_size(Tuple) > 0 ->
    [First | Rest] = tuple_to_list(Tuple),
    list_to_tuple([hide(First, Rules) | [under(First, tuple_size(Tuple), Rules, Element) || Element <- Rest]]);
hide([Head | Tail], Rules) ->
    [hide(Head, Rules) | hide(Tail, Rules)];
hide(Map, Rules) when is_map(Map) ->
    maps:map(fun(Key, Value) -> under(Key, 2, Rules, Value) end, Map);
hide(Other, _) ->
    Other.

-spec under(Key :: term(), Size :: pos_integer(), rules(), term()) -> term().
under(_, _, _, Term) when is_atom(Term); is_pid(Term); is_reference(Term) ->
    Term;
under(Key, Size, {_, Rows} = Rules, Term) ->
    case is_name(backwards(Key), Size, Rows) of
        true -> without_bulk(Term);
        false -> hide(Term, Rules)
    end.

%% A stack trace keeps its files, even if a module is named as a secret is.
-spec without_bulk(term()) -> term().
without_bulk({file, _} = Location) -> Location;
without_bulk(Tuple) when is_tuple(Tuple) -> list_to_tuple([without_bulk(Element) || Element <- tuple_to_list(Tuple)]);
without_bulk([Head | _]) when is_integer(Head) -> ?MARK;
without_bulk([Head | Tail]) -> [without_bulk(Head) | without_bulk(Tail)];
without_bulk(Map) when is_map(Map) -> maps:map(fun(_, Value) -> without_bulk(Value) end, Map);
without_bulk(Bulk) when is_bitstring(Bulk); is_integer(Bulk), abs(Bulk) >= 1 bsl 63 -> ?MARK;
without_bulk(Other) -> Other.

%% The letters of a term that could be a name, in lower case and from the last to the first. Else none.
-spec backwards(term()) -> string().
backwards(Atom) when is_atom(Atom) -> backwards(atom_to_list(Atom));
backwards(Binary) when is_binary(Binary), byte_size(Binary) =< ?LONGEST_NAME -> backwards(binary_to_list(Binary));
backwards("Elixir." ++ _) -> "";
backwards(Text) when length(Text) =< ?LONGEST_NAME -> backwards(Text, "");
backwards(_) -> "".

-spec backwards(list(), string()) -> string().
backwards([], Letters) -> Letters;
backwards([Sign | Rest], Letters) when Sign =:= $_; Sign =:= $- -> backwards(Rest, Letters);
backwards([Letter | Rest], Letters) when is_integer(Letter), Letter > $\s -> backwards(Rest, [Letter bor 32 | Letters]);
backwards(_, _) -> "".

-spec is_name(string(), pos_integer(), #{string() => [name()]}) -> boolean().
is_name([Last, Before | _] = Letters, Size, Rows) ->
    lists:any(fun({Backwards, true, LeastSize}) -> Backwards =:= Letters andalso Size >= LeastSize;
                 ({Backwards, false, LeastSize}) -> lists:prefix(Backwards, Letters) andalso Size >= LeastSize
              end, maps:get([Last, Before], Rows, []));
is_name(_, _, _) ->
    false.

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Bounds the size of terms. What is left out becomes {'$erltrace_too_large', Bytes}.
-module(erltrace_agent_terms).
-export([encode/2, shorten/2]).

%% The largest record that is written whole, in bytes.
-define(LARGEST, 4194304).
%% shorten/2 looks inside a tuple, list or map only if each element can have this many bytes.
-define(LEAST_SHARE, 64).

%% Size is the record's external size. Encoding copies a shared binary once for each mention, so a small
%% message can become huge.
-spec encode(tuple(), pos_integer()) -> binary().
encode(Record, Size) when Size > ?LARGEST ->
    term_to_binary(list_to_tuple([abridge(Element) || Element <- tuple_to_list(Record)]));
encode(Record, _) ->
    term_to_binary(Record).

-spec abridge(term()) -> term().
abridge({Module, Function, Arguments}) when is_atom(Module), is_atom(Function), length(Arguments) < 256 ->
    {Module, Function, [abridge(Argument, ?LARGEST div 256) || Argument <- Arguments]};
abridge(Term) ->
    abridge(Term, ?LARGEST div 2).

-spec abridge(term(), pos_integer()) -> term().
abridge(Term, Most) ->
    case erlang:external_size(Term) of
        Size when Size > Most -> too_large(Size);
        _ -> Term
    end.

%% Keeps the term's outer shape and its small parts, in about Most bytes.
-spec shorten(term(), pos_integer()) -> term().
shorten(Term, _) when is_atom(Term) ->
    Term;
shorten(Term, Most) ->
    Room = Most div ?LEAST_SHARE,
    case erlang:external_size(Term) of
        Size when Size =< Most -> Term;
        _ when tuple_size(Term) < Room -> list_to_tuple(shorten_each(tuple_to_list(Term), Most));
        _ when length(Term) < Room -> shorten_each(Term, Most);
        _ when 2 * map_size(Term) < Room ->
            {Keys, Values} = lists:unzip(maps:to_list(Term)),
            maps:from_list(lists:zip(shorten_each(Keys, Most div 2), shorten_each(Values, Most div 2)));
        Size -> too_large(Size)
    end.

%% The parts share the bytes equally. Each gets at most half, so that the descent into a deep term is short.
-spec shorten_each([term()], pos_integer()) -> [term()].
shorten_each(Parts, Most) ->
    Share = Most div max(length(Parts), 2),
    [shorten(Part, Share) || Part <- Parts].

-spec too_large(pos_integer()) -> {'$erltrace_too_large', pos_integer()}.
too_large(Size) -> {'$erltrace_too_large', Size}.

%% SPDX-License-Identifier: GPL-2.0-or-later
%% Cuts a term down to a size, by the rules of native/encoder.h and with the same marks. It looks at no more of the term
%% than it keeps. erlang:external_size/1 would visit a shared part once for each mention, and so may never return.
-module(erltrace_agent_terms).
-export([cut/2, fits/2]).

-define(CUT, '$erltrace_cut').
%% A container is not opened in less room than this, and a binary of this size is never cut.
-define(LEAST_ROOM, 64).
%% A tuple of up to this size keeps its size, and a map of up to this size its keys.
-define(MOST_KEPT_PARTS, 32).
-define(MOST_BITS, 16384).
%% The bytes that a container's head or a mark is counted as.
-define(HEAD, 5).
-define(MARK, 16).

%% In the first pass a term that does not fit is given up. In the second, its parts share the room.
-type pass() :: whole | cutting.
%% A term with the bytes that it takes.
-type sized() :: {term(), non_neg_integer()}.

-spec cut(term(), pos_integer()) -> term().
cut(Term, _) when is_atom(Term); is_pid(Term) ->
    Term;
cut(Term, Size) ->
    element(1, try walk(Term, Size, whole) catch throw:too_large -> walk(Term, Size div 4, cutting) end).

-spec fits(term(), pos_integer()) -> boolean().
fits(Term, Size) ->
    try walk(Term, Size, whole) of _ -> true catch throw:too_large -> false end.

-spec walk(term(), integer(), pass()) -> sized().
walk(Term, Room, Pass) ->
    case part(Term, Room, Pass) of
        {_, Size} when Pass =:= whole, Size > Room -> throw(too_large);
        Sized -> Sized
    end.

-spec part(term(), integer(), pass()) -> sized().
part(Byte, _, _) when is_integer(Byte), Byte >= 0, Byte < 256 ->
    {Byte, 2};
part(Term, Room, Pass) when is_integer(Term) ->
    case abs(Term) < 1 bsl 64 orelse (abs(Term) < 1 bsl ?MOST_BITS andalso may_open(Room, Pass)) of
        true -> {Term, erlang:external_size(Term)};
        false -> {?CUT, ?MARK}
    end;
part(Term, _, _) when is_atom(Term); is_pid(Term); is_reference(Term); is_port(Term); is_float(Term); Term =:= [] ->
    {Term, erlang:external_size(Term) - 1};
part(Bytes, Room, cutting) when is_binary(Bytes), byte_size(Bytes) > Room, byte_size(Bytes) > ?LEAST_ROOM ->
    {{?CUT, byte_size(Bytes), binary_part(Bytes, 0, max(Room, 0))}, max(Room, 0) + ?MARK};
part(Bits, Room, Pass) when is_bitstring(Bits), is_binary(Bits) orelse Pass =:= whole orelse byte_size(Bits) < Room ->
    {Bits, ?HEAD + byte_size(Bits)};
part(Fun, _, _) when is_function(Fun) ->
    case erlang:fun_info(Fun, type) of
        {type, external} -> {Fun, erlang:external_size(Fun)};
        {type, local} ->
            Name = list_to_binary(erlang:fun_to_list(Fun)),
            {{'$erltrace_fun', Name}, ?MARK + byte_size(Name)}
    end;
part(Term, Room, Pass) ->
    case may_open(Room, Pass) of
        true -> container(Term, Room - ?HEAD, Pass);
        false -> {?CUT, ?MARK}
    end.

-spec may_open(integer(), pass()) -> boolean().
may_open(Room, whole) -> Room >= 0 orelse throw(too_large);
may_open(Room, cutting) -> Room >= ?LEAST_ROOM.

%% What is neither of these cannot be measured, as a native record cannot.
-spec container(term(), integer(), pass()) -> sized().
container(Tuple, Room, Pass) when is_tuple(Tuple) ->
    elements(Tuple, 1, Room, Pass, [], ?HEAD);
container(List, Room, Pass) when is_list(List) ->
    case leading_bytes(List, Room, []) of
        {Start, []} -> {Start, ?HEAD + length(Start)};
        {Start, _} when Pass =:= cutting, length(Start) >= Room -> {{?CUT, Start}, ?MARK + Room};
        _ -> cells(List, Room, Pass, [], ?HEAD)
    end;
container(Map, Room, Pass) when is_map(Map), Pass =:= whole orelse map_size(Map) =< ?MOST_KEPT_PARTS ->
    pairs(maps:next(maps:iterator(Map)), map_size(Map), Room, Pass, #{}, ?HEAD);
container(Map, _, _) when is_map(Map) ->
    {#{?CUT => map_size(Map)}, ?MARK};
container(_, _, _) ->
    {?CUT, ?MARK}.

%% The room of a part that others may follow.
-spec share(integer(), pass()) -> integer().
share(Room, whole) -> Room;
share(Room, cutting) -> Room div 2.

-spec elements(tuple(), pos_integer(), integer(), pass(), [term()], non_neg_integer()) -> sized().
elements(Tuple, Index, _, _, Kept, Used) when Index > tuple_size(Tuple) ->
    {list_to_tuple(lists:reverse(Kept)), Used};
elements(Tuple, _, Room, cutting, Kept, Used) when tuple_size(Tuple) > ?MOST_KEPT_PARTS, Room < ?LEAST_ROOM ->
    {list_to_tuple(lists:reverse(Kept, [?CUT])), Used + ?MARK};
elements(Tuple, Index, Room, Pass, Kept, Used) ->
    Own = if Index < tuple_size(Tuple) -> share(Room, Pass); true -> Room end,
    {Part, Size} = walk(element(Index, Tuple), Own, Pass),
    elements(Tuple, Index + 1, Room - Size, Pass, [Part | Kept], Used + Size).

-spec leading_bytes(term(), integer(), [byte()]) -> {[byte()], Rest :: term()}.
leading_bytes([Byte | Rest], Most, Taken) when Most > 0, is_integer(Byte), Byte >= 0, Byte < 256 ->
    leading_bytes(Rest, Most - 1, [Byte | Taken]);
leading_bytes(Rest, _, Taken) ->
    {lists:reverse(Taken), Rest}.

-spec cells(term(), integer(), pass(), [term()], non_neg_integer()) -> sized().
cells([_ | _], Room, cutting, Kept, Used) when Room < ?LEAST_ROOM ->
    {lists:reverse(Kept, [?CUT]), Used + ?MARK};
cells([Head | Tail], Room, Pass, Kept, Used) ->
    {Part, Size} = walk(Head, share(Room, Pass), Pass),
    cells(Tail, Room - Size, Pass, [Part | Kept], Used + Size);
cells(Tail, Room, Pass, Kept, Used) ->
    {Part, Size} = walk(Tail, Room, Pass),
    {lists:reverse(Kept, Part), Used + Size}.

%% Each pair of a map that is cut gets the same room. If a key loses a part, it could equal another, so all go.
-spec pairs({term(), term(), maps:iterator()} | none, non_neg_integer(), integer(), pass(), map(), non_neg_integer()) ->
          sized().
pairs(none, _, _, _, Kept, Used) ->
    {Kept, Used};
pairs({Key, Value, Others}, Count, Room, Pass, Kept, Used) ->
    Own = case Pass of whole -> Room + ?HEAD - Used; cutting -> Room div Count end,
    case walk(Key, Own, Pass) of
        {Key, KeySize} ->
            {Part, Size} = walk(Value, Own - KeySize, Pass),
            pairs(maps:next(Others), Count, Room, Pass, Kept#{Key => Part}, Used + KeySize + Size);
        {_, KeySize} ->
            {#{?CUT => Count}, Used + KeySize + ?MARK}
    end.

%% SPDX-License-Identifier: GPL-2.0-or-later
%% What is kept of a log event. A server's state may be huge or secret, so crash reports lose it.
-module(erltrace_agent_logs).
-export([clauses/0, trim/1]).

%% Bytes of a message, and of a plain text.
-define(MOST_MESSAGE, 32768).
-define(MOST_TEXT, 8192).
-define(LEFT_OUT, '$erltrace_left_out').

%% Pairs of a pattern for logger's event and the evidence to build from it, in the syntax of match specifications.
%% The first that matches counts. What they do not name is never copied.
-spec clauses() -> [{term(), term()}].
clauses() ->
    [{#{level => '$1', msg => Pattern}, {{log, '$1', Kept}}} || {Pattern, Kept} <- reports() ++ [{'$2', '$2'}]].

-dialyzer({no_improper_lists, reports/0}).
-spec reports() -> [{term(), term()}].
reports() ->
    Servers = [#{label => '$2', name => '$3', reason => '$4', last_message => '$5'}, % gen_server, gen_event
               #{label => '$2', name => '$3', reason => '$4'},                       % gen_statem
               #{label => '$2'}],
    %% After error_info, proc_lib lists the mailbox and the dictionary. Newer releases have a label before it.
    Crashes = [['$3', '$4', '$5'], ['$3', '$4', '$5', '$6']],
    [{{report, Kept#{state => '_'}}, {{report, Kept}}} || Kept <- Servers]
        ++ [{{report, #{label => {proc_lib, crash}, report => [Before ++ [{error_info, '$2'} | '_'] | '_']}},
             {{report, #{label => {{proc_lib, crash}}, report => [Before ++ [{{error_info, '$2'}}], []]}}}}
            || Before <- Crashes].

%% Takes what a clause has built from logger's `msg`.
-spec trim(term()) -> term().
trim({string, Text} = Message) ->
    Size = erlang:external_size(Text),
    case Size > ?MOST_TEXT andalso Size < 128 * ?MOST_TEXT andalso flatten(Text) of
        Whole when byte_size(Whole) > ?MOST_TEXT -> {string, first_characters(Whole)};
        Whole when is_binary(Whole) -> {string, Whole};
        _ -> erltrace_agent_terms:shorten(Message, ?MOST_MESSAGE)
    end;
trim(Message) ->
    erltrace_agent_terms:shorten(without_state(Message), ?MOST_MESSAGE).

-spec flatten(term()) -> term().
flatten(Text) ->
    try unicode:characters_to_binary(Text) catch error:badarg -> no_text end.

%% The cut may fall inside a character.
-spec first_characters(binary()) -> binary().
first_characters(Text) ->
    Start = case unicode:characters_to_binary(binary_part(Text, 0, ?MOST_TEXT)) of
                {incomplete, Whole, _} -> Whole;
                Whole -> Whole
            end,
    unicode:characters_to_binary([Start, "..."]).

%% The state also hides in a stack trace, as an argument of the callback that no clause matched.
%% gen_server2 reports its crash as a format, through error_logger.
-spec without_state(term()) -> term().
without_state({report, #{format := Format, args := Arguments} = Report}) ->
    {_, Kept} = without_state({Format, Arguments}),
    {report, Report#{args := Kept}};
without_state({report, #{label := _} = Report}) ->
    {report, maps:map(fun(Key, Value) when Key =:= reason; Key =:= report -> without_arguments(Value, 12);
                         (_, Value) -> Value
                      end, Report)};
without_state({"** Generic server ~p terminating" ++ _ = Format, [Name, Last, _ | Reasons]}) ->
    {Format, [Name, Last, ?LEFT_OUT | without_arguments(Reasons, 12)]};
without_state(Message) ->
    Message.

%% Gives the stack frames in the first levels of a term an arity in place of their arguments.
-spec without_arguments(term(), non_neg_integer()) -> term().
without_arguments(Term, 0) ->
    Term;
without_arguments({M, F, Arguments, Place}, _) when is_atom(M), is_atom(F), length(Arguments) >= 0, is_list(Place) ->
    {M, F, length(Arguments), Place};
without_arguments(Tuple, Depth) when tuple_size(Tuple) =< 8 ->
    list_to_tuple(without_arguments(tuple_to_list(Tuple), Depth));
without_arguments(List, Depth) when length(List) =< 64 ->
    [without_arguments(Element, Depth - 1) || Element <- List];
without_arguments(Term, _) ->
    Term.

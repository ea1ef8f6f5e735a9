%% Syntax that a reader of -record forms must pass over. -record(in_comment, {a}).
-define(TEXT, "-record(in_string, {a}). \" %").
-record(r, {a, b}).
-record(typed, {name = <<"a,b">> :: binary(), % a comment, with } and "
                parts = {1, [2, 3], #{k => 4, l => 5}} :: {_, [_], #{atom() => 1..9}},
                bits = <<1:4, 2:4>> :: <<_:8, _:_*8>>,
                callback :: fun((a, b) -> c) | undefined,
                'quoted, name' = $,,
                quote = $", percent = $%, escaped = $\', brace = $},
                action = fun(X) -> case X of a -> b, c; _ -> fun() -> 1, 2 end end, d end,
                reference = fun lists:sort/1,
                inner = #r{a = 1.5, b = ?TEXT},
                last = begin 1, 2 end}).
-record bare, {a, b}.
- record ( spaced ,
           { one } ) .

# elixir read_back.exs TRACE LINES: how many lines Elixir's reader turns into the messages that were sent.
[trace, lines] = System.argv()

sent =
  for <<0, size::32, record::binary-size(size) <- File.read!(trace)>>,
    do: elem(:erlang.binary_to_term(record), 3)

# The structs and functions are made up, so they cannot be looked up.
without_modules = fn
  {:%, _, [name, {:%{}, meta, fields}]} ->
    {:%{}, meta, [{:__struct__, name} | fields]}

  {:&, _, [{:/, _, [{{:., _, [module, function]}, _, []}, arity]}]} ->
    quote(do: Function.capture(unquote(module), unquote(function), unquote(arity)))

  other ->
    other
end

read = fn line ->
  with {:ok, tree} <- Code.string_to_quoted(line, warn_on_unnecessary_quotes: false),
       do: tree |> Macro.prewalk(without_modules) |> Code.eval_quoted() |> elem(0)
end

{right, wrong} =
  File.read!(lines)
  |> String.split("\n", trim: true)
  |> Enum.zip(sent)
  |> Enum.split_with(fn {line, term} -> read.(line) === term end)

IO.puts("#{length(right)} read back")
for pair <- Enum.take(wrong, 3), do: IO.inspect(pair, structs: false)

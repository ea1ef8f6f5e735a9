# elixir inspect.exs record SEED COUNT TRACE ELIXIR ERLANG
#   Sends random terms from a traced process, and writes what inspect/1 and ~tp make of each.
# elixir inspect.exs check TRACE LINES
#   Prints how many of the lines evaluate to the messages that were sent, and some that do not.
defmodule Terms do
  def term(0), do: leaf()

  def term(depth) do
    children = some(3, fn -> term(depth - 1) end)

    case :rand.uniform(9) do
      1 -> List.to_tuple([0 | children])
      2 -> [0 | children]
      3 -> Map.new(children, &{atom(), &1})
      4 -> Map.new(children, &{leaf(), &1})
      5 -> Enum.map(children, &{atom(), &1})
      6 -> MapSet.new(children)
      7 -> MapSet.new(children, &{atom(), &1})
      8 -> exception(term(depth - 1))
      9 -> leaf()
    end
  end

  defp leaf do
    case :rand.uniform(12) do
      1 -> number()
      2 -> atom()
      3 -> characters()
      4 -> List.to_string(characters())
      5 -> :erlang.list_to_binary(for c <- characters(), c < 128 or c in 224..255, do: c)
      6 -> date()
      7 -> time()
      8 -> NaiveDateTime.new!(date(), time())
      9 -> DateTime.new!(date(), time())
      10 -> Range.new(number(), number(), Enum.random([1, 1, -1, 3]))
      11 -> date_range(date(), date())
      12 -> Enum.random([~r/a+/, ~r{^/a/\d\\$}iu, ~r/é "#/msx, ~r//fU])
    end
  end

  defp exception(term) do
    Enum.random([
      %RuntimeError{message: term},
      %KeyError{key: atom(), term: term},
      %MatchError{term: term},
      %BadArityError{args: term},
      %File.Error{reason: :enoent, path: term},
      %FunctionClauseError{module: Shop, function: :total, arity: 1, args: term},
      %Protocol.UndefinedError{protocol: Enumerable, value: term},
      %UndefinedFunctionError{module: Shop, function: :total, arity: 1}
    ])
  end

  defp number, do: Enum.random(-300..300)
  defp atom, do: Enum.random([:ok, :b, :a, :zz, nil, :a@b, :"a b", :a?, :A, Shop.Cart])
  defp date, do: Date.add(~D[2000-02-29], Enum.random([0, Enum.random(-900_000..900_000)]))

  # inspect/1 leaves out the step of an empty range, which then reads back as another range.
  defp date_range(first, last) do
    steps = if Date.compare(first, last) == :gt, do: [-1, 7], else: [1, 7]
    Date.range(first, last, Enum.random(steps))
  end

  defp time do
    digits = Enum.random(0..6)
    fraction = (:rand.uniform(10 ** digits) - 1) * 10 ** (6 - digits)
    Time.new!(Enum.random(0..23), Enum.random(0..59), Enum.random(0..59), {fraction, digits})
  end

  defp characters do
    alphabets = [~c"ab ", ~c"a\"\\{#", ~c"a\a\b\t\n\v\f\r\e\d", ~c"aåÿ", [1001, 20000], [0, 97]]
    alphabet = Enum.random(alphabets)
    some(5, fn -> Enum.random(alphabet) end)
  end

  defp some(most, make), do: for(_ <- 1..Enum.random(0..most)//1, do: make.())

  # Before 1.15, a charlist was in single quotes. No other single quote is in these terms.
  def with_sigils(text) do
    Regex.replace(~r/'([^']*)'/, text, fn _, inner ->
      ~s(~c") <> String.replace(inner, ~s("), ~S(\")) <> ~s(")
    end)
  end
end

case System.argv() do
  ["record", seed, count, trace, elixir, erlang] ->
    :rand.seed(:exsss, String.to_integer(seed))
    terms = for _ <- 1..String.to_integer(count), do: Terms.term(3)
    port = :dbg.trace_port(:file, String.to_charlist(trace)).()
    sink = spawn(:timer, :sleep, [:infinity])

    {sender, monitor} =
      spawn_monitor(fn ->
        :erlang.trace(self(), true, [:send, {:tracer, port}])
        for term <- terms, do: :erlang.send(sink, term)
      end)

    receive do: ({:DOWN, ^monitor, _, _, _} -> :ok)
    delivered = :erlang.trace_delivered(sender)
    receive do: ({:trace_delivered, _, ^delivered} -> Port.close(port))
    lines = fn print -> Enum.map_join(terms, &"#{print.(&1)}\n") end
    File.write!(elixir, lines.(&Terms.with_sigils(inspect(&1, limit: :infinity))))
    File.write!(erlang, lines.(&:io_lib.format("~0tp", [&1])))

  ["check", trace, lines] ->
    sent =
      for <<0, size::32, record::binary-size(size) <- File.read!(trace)>>,
        do: elem(:erlang.binary_to_term(record), 3)

    {right, wrong} =
      File.read!(lines)
      |> String.split("\n", trim: true)
      |> Enum.zip(sent)
      |> Enum.split_with(fn {line, term} -> elem(Code.eval_string(line), 0) === term end)

    IO.puts("#{length(right)} read back")
    for {line, _} <- Enum.take(wrong, 3), do: IO.puts(line)
end

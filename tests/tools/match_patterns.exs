# FOLDER: reads what random_patterns.escript wrote there, and writes elixir.matches, with Elixir's
# own verdict on each pattern.
defmodule Shop.Order, do: defstruct([:a, :b])
defmodule Item, do: defstruct([:a, :b])

defmodule Parts do
  def of(term), do: [term | Enum.flat_map(children(term), &of/1)]

  defp children(tuple) when is_tuple(tuple), do: Tuple.to_list(tuple)
  defp children(map) when is_map(map), do: Map.keys(map) ++ Map.values(map)
  defp children([head | tail]) when is_list(tail), do: [head | children(tail)]
  defp children([head | tail]), do: [head, tail]

  defp children(<<131, _::binary>> = binary) do
    {term, used} = :erlang.binary_to_term(binary, [:used])
    if used == byte_size(binary), do: [term], else: []
  end

  defp children(_), do: []
end

[folder] = System.argv()
read = &File.read!(Path.join(folder, &1))

parts =
  for <<0, size::32, term::binary-size(size) <- read.("trace")>>,
    do: Parts.of(:erlang.binary_to_term(term))

functions =
  for clause <- String.split(read.("elixir"), "\n", trim: true),
      do: "fn #{clause} -> true; _ -> false end"

[{module, _}] =
  Code.compile_string("""
  defmodule Patterns do
    @compile [:no_copt, :no_ssa_opt]
    require Record
    Record.defrecordp(:r, [:a, :b])
    def all, do: [#{Enum.join(functions, ",\n")}]
  end
  """)

lines =
  for matches <- module.all(), do: [Enum.map_join(parts, " ", &Enum.count(&1, matches)), "\n"]

File.write!(Path.join(folder, "elixir.matches"), lines)

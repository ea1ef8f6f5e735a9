# Records shop.trace: an Elixir GenServer and a Task. Usage: elixir shop.exs FILE
defmodule Shop.Item do
  defstruct [:name, price: 0]
  @type t :: %__MODULE__{name: String.t(), price: non_neg_integer()}
end

defmodule Shop.Cart do
  use GenServer

  @impl true
  @spec init([Shop.Item.t()]) :: {:ok, [Shop.Item.t()]}
  def init(items), do: {:ok, items}

  @impl true
  @spec handle_call(term(), GenServer.from(), [Shop.Item.t()]) :: {:reply, term(), list()}
  def handle_call({:add, item, _options}, _from, items), do: {:reply, :ok, [item | items]}
  def handle_call(:total, _from, items), do: {:reply, total(items), items}

  @spec total([Shop.Item.t()]) :: non_neg_integer()
  def total(items), do: items |> Enum.map(& &1.price) |> Enum.sum()
end

defmodule Shop do
  @spec visit() :: non_neg_integer()
  def visit do
    {:ok, cart} = GenServer.start_link(Shop.Cart, [], name: Shop.Cart)
    :ok = GenServer.call(cart, {:add, %Shop.Item{name: "tea", price: 350}, gift: true})
    :ok = GenServer.call(cart, {:add, %Shop.Item{name: "café", price: 420}, []})
    total = Task.await(Task.async(GenServer, :call, [cart, :total]))
    GenServer.stop(cart)
    total
  end
end

# A first visit loads the code, which would otherwise fill the trace.
Shop.visit()

{:ok, _} = :dbg.tracer(:port, :dbg.trace_port(:file, String.to_charlist(hd(System.argv()))))
{:ok, _} = :dbg.tpl(Shop.Cart, :total, :x)

{visitor, monitor} =
  spawn_monitor(fn ->
    receive do
      :go -> Shop.visit()
    end
  end)

{:ok, _} = :dbg.p(visitor, [:timestamp, :send, :receive, :procs, :call, :set_on_spawn])
send(visitor, :go)

receive do
  {:DOWN, ^monitor, _, _, _} -> :dbg.flush_trace_port()
end

:dbg.stop()

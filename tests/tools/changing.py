"""Reads the changes of states from erltrace show, and drives the servers of holder.erl through the same steps."""

import re

from shark import erltrace

CART = "#{items => #{tea => 1}, total => 0}"
GATE = "#{coins => 0, passed => 0, last => nobody}"

# Each step is an expression, and the changes that its source makes with the topic of the message that is to blame.
CART_STEPS = [
    ("holder:put(basket, pay, total, 300)", [("total 0 → 300", "pay")]),
    ("gen_server:call(basket, {look, fun(S) -> {reply, #{total => 1}, S} end})", []),
    ("gen_server:cast(basket, {add, fun(S) -> {noreply, S#{items := #{tea => 2}}} end})", [("items.tea 1 → 2", "add")]),
    ("basket ! {toss, fun(S) -> throw({noreply, S#{total := 301}}) end}", [("total 300 → 301", "toss")]),
    (
        "Then = fun(S) -> {noreply, S#{total := 2}} end,"
        "basket ! {restock, fun(S) -> {noreply, S#{total := 1}, {continue, Then}} end},"
        "gen_server:call(basket, {look, fun(S) -> {reply, ok, S} end})",
        [("total 301 → 1", "restock"), ("total 1 → 2", "restock")],
    ),
    ("basket ! {rest, fun(S) -> {noreply, S#{total := 3}, hibernate} end}", [("total 2 → 3", "rest")]),
    (
        "sys:replace_state(basket, fun(S) -> S#{total := 4} end), holder:put(basket, pay, total, 5)",
        [("total 3 → 4", None), ("total 4 → 5", "pay")],
    ),
    (
        "gen_server:call(basket, {close, fun(S) -> {stop, normal, ok, maps:remove(items, S)} end})",
        [("−items", "close")],
    ),
]

LOCKED_AGAIN = "(fun Wait() -> timer:sleep(2), gen_statem:call(gate, where) =:= locked orelse Wait() end)()"
GATE_STEPS = [
    ("gen_statem:cast(gate, {push, ann}), gen_statem:cast(gate, {push, bob}), gen_statem:call(gate, where)", []),
    *(
        (
            f"gen_statem:cast(gate, coin), {LOCKED_AGAIN}",
            [
                (f"locked → open, coins {count} → {count + 1}", "coin"),
                (f"open → passing, last {before} → {who}", "push"),
                (f"passed {count} → {count + 1}", "push"),
                ("passing → locked", "shut"),
            ],
        )
        for count, (before, who) in enumerate([("nobody", "ann"), ("ann", "bob")])
    ),
]


def lines(path, *options):
    """The lines of erltrace show by their frames, without the time."""
    text = erltrace("show", "--syntax", "erlang", *options, path).stdout.decode()
    return {int(number): rest for number, rest in re.findall(r"^(\d+) +\S+  (.*)$", text, re.M)}


def changes(path, *options):
    """For each line with changes: those, its notes, and the line of the message that it blames or None."""
    every = lines(path, *options)
    found = []
    for line in every.values():
        match = re.search(r"(?:  |\] )STATE (.*?)(?:, before ENTER .*)? \[([^][]*)\]$", line)
        if match and re.match(r"\S+ #\d|by no|while|\w+$", match[2]):
            blamed = re.match(r"\S+ #(\d+)", match[2])
            found.append((match[1], match[2], blamed and every.get(int(blamed[1]))))
    return found


def assert_follows(found, steps):
    """The changes are those of the steps, and each blames a message that has the step's topic."""
    expected = [change for _, made in steps for change in made]
    assert [text for text, _, _ in found] == [text for text, _ in expected]
    for (text, notes, message), (_, topic) in zip(found, expected):
        if topic is None:
            assert notes.startswith("by no callback in the trace")
        elif topic == "shut":
            assert "timeout" in message
        else:
            assert notes.startswith(f"{topic} #") and re.search(rf"(CALL|CAST|SEND) \{{?{topic}\b", message), text
        if text.startswith("open → passing"):
            assert f"{{push,{text.split()[-1]}}}" in message

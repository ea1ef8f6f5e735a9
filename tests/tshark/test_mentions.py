"""Whatever a shell or a log prints can be pasted into erltrace.mentions and erltrace grep."""
import struct

import pytest

from shark import dissect, erltrace, matching, run
from terms import Raw, cons, encode, event, marked, fun_of, pid, port, ref, split, string, term_to_binary

A, B = pid(1), pid(2)
CART = "Elixir.Shop.Cart"
FUN = b"\1" + bytes(range(16)) + struct.pack(">II", 0, 1) + b"".join(map(encode, [CART, 3, 12345, A, "captured"]))
LOCATION = [("file", string("cart.ex")), ("line", 7)]

# Each term, with its spellings as erl and iex print them, and near misses.
SPELLINGS = [
    (pid(97), ["<0.97.0>", "#PID<0.97.0>", "<a@h.97.0>", "#PID<a@h.97.0>"], ["<0.97.1>", "<0.9"]),
    (port(5), ["#Port<0.5>", "#Port<a@h.5>"], ["<0.5>"]),
    (ref(7), ["#Ref<0.3.2.7>", "#Reference<0.3.2.7>", "#Reference<a@h.3.2.7>"], ["#Ref<0.7.2.3>"]),
    ("failed", ["failed", ":failed"], ["fail", '"failed"']),
    ("DOWN", ["DOWN", "'DOWN'", ":DOWN"], []),
    ("a b", ["'a b'", ':"a b"'], []),
    (Raw(b"d\0\4caf\xe9"), ["café", ":café"], []),
    (CART, ["Shop.Cart", "'Elixir.Shop.Cart'", CART], ["Shop", "%Shop.Cart{"]),
    ({"__struct__": "Elixir.Shop.Order", "id": 1}, ["Shop.Order", "%Shop.Order{", "%Shop.Order{}"], []),
    (("shop", "total", 1), ["shop:total/1", "shop:total", ":shop.total/1"], ["shop:total/2"]),
    (
        [(CART, "handle_call", [1000, 2, 3], LOCATION)],
        ["Shop.Cart.handle_call/3", "'Elixir.Shop.Cart':handle_call/3", "cart.ex"],
        [],
    ),
    ((CART, "-total/1-fun-0-", 2, LOCATION), ["anonymous fn/2 in Shop.Cart.total/1"], []),
    (("call", "jobs", "nap", string("È"), "user"), ["jobs:nap/1"], ["call:jobs"]),
    (Raw(b"q" + encode("Elixir.Shop") + encode("f") + encode(1)), ["&Shop.f/1", "fun 'Elixir.Shop':f/1", "Shop"], []),
    (
        Raw(b"p" + struct.pack(">I", len(FUN) + 4) + FUN),
        ["#Fun<Elixir.Shop.Cart.3.12345>", "#Function<3.12345/1 in Shop.Cart>", ":captured"],
        [],
    ),
    (fun_of("m"), ["#Fun<m.0.1>", "#Function<0.1 in :m>"], []),  # its checksum of zeros leaves its arity unknown
    (b"paid", ["paid", '"paid"', '<<"paid">>'], [":paid"]),
    (string("due"), ["due", '"due"', '~c"due"'], []),
    ([b"one", b"two"], ["one", "onetwo"], []),
    (term_to_binary([("inner", [b"de", b"ep"])], compressed=True), [":inner", "deep"], []),
    ([b"x", term_to_binary([b"de", b"eper"])], ["deeper"], []),
]

FOUND = [
    b"payment refus\xc3\xa9",
    b"payment refus\xe9",
    b"\x1b[1;31mpayment\x1b[0m refus\xc3\xa9",
    string("\x1b[1mpayment \x1b[0mrefusé"),
    string("payment refusÃ©"),
    [b"pay", string("ment"), 32, cons(b"ref", b"us"), [], 233],
    [b"payment refus\xc3", b"\xa9"],
    [0x3053, b"pay\x1b[", b"0mment refus", 233],
    b"\0\0\0\x0fpayment refus\xe9\xff\0",
    ["first", [["inner", [b"payment ", b"refus\xe9"]]]],
    [[b"x", [b"payment ", b"refus\xe9"], "last"]],
    ("log", "info", [b"payment ", b"refus\xe9"]),
]
APART = [b"payment ", b"refus\xe9"]
NOT_FOUND = [
    tuple(APART),
    dict([APART]),
    [*APART, "atom"],
    [APART[0], (), APART[1]],
    b"payment \0refus\xe9",
    (CART, "f", APART),
    ("m", "f", APART, LOCATION),
]


def sends(*messages):
    return [event(A, "send", message, B) for message in messages]


def count(path, *options):
    result = run("sh", "-c", 'erltrace grep -c "$@"; [ $? -le 1 ]', "sh", *options, path)
    return int(result.stdout)


@pytest.mark.long
def test_every_spelling(write):
    records = sends(*(term for term, _, _ in SPELLINGS))
    frames = dissect(write(*records), "mentions", options=["-Y", "erltrace.mentions"]).values()
    for frame, record, (_, spellings, misses) in zip(frames, records, SPELLINGS, strict=True):
        assert set(spellings) <= set(frame["mentions"]) and not set(misses) & set(frame["mentions"])
        assert len(set(frame["mentions"])) == len(frame["mentions"])
        path = write(record)
        for option in ("--mentions", "--text"):
            assert count(path, *(f"{option}={spelling}" for spelling in spellings)) == 1, (option, spellings)
        assert [miss for miss in misses if count(path, f"--mentions={miss}")] == []


def test_text_in_any_form_but_not_across_values(write):
    records = sends(*FOUND, *NOT_FOUND) + [event(A, "call", ("m", "f", APART))]
    path = write(*records)
    assert matching(path, 'erltrace.mentions contains "payment refusé"') == list(range(1, len(FOUND) + 1))
    assert split(erltrace("grep", "--text", "payment refusé", path).stdout) == marked(records[: len(FOUND)])
    assert count(path, "--text", "payment refus") == len(FOUND)


def test_grep_finds_part_of_an_atom_in_either_encoding(write):
    assert count(write(*sends(Raw(b"d\0\10caf\xe9_bar"), "café_bar", "cafe_bar")), "--text", "café") == 2


def test_parties_are_mentioned_by_name_and_role(write):
    path = write(
        event(B, "register", CART),
        event(A, "spawn", pid(3), ("jobs", "nap", [])),
        event(A, "send", "x", B),
        event(A, "send", "x", CART),
        event(pid(3), "receive", "x"),
    )
    assert matching(path, 'erltrace.mentions == "Shop.Cart" && erltrace.mentions == "#PID<0.2.0>"', "-2") == [1, 3, 4]
    assert matching(path, 'erltrace.mentions == ":jobs.nap/0"', "-2") == [2, 5]


def test_a_shown_tree_does_not_ask_for_the_field(write):
    path = write(*sends("x"))
    assert b"erltrace.mentions" not in run("tshark", "-r", path, "-T", "pdml").stdout
    assert b"erltrace.mentions" in run("tshark", "-r", path, "-T", "pdml", "-Y", "erltrace.mentions").stdout


@pytest.mark.long
def test_huge_terms(write):
    """The second would take hours if each of its lists were tried as an iolist by itself."""
    depth = 300_000
    path = write(
        *sends(
            [f"atom{number}" for number in range(5000)],
            Raw(b"l\0\0\0\2aa" * depth + encode("bottom") + b"j" * depth),
            Raw(b"l\0\0\0\2aa" * depth + encode(b"bottom") + b"j" * depth),
        )
    )
    few = ["-o", "gui.max_tree_items:2000"]
    assert matching(path, 'erltrace.mentions == ":atom9" && erltrace.mentions contains ":atom4999"', *few) == [1]
    assert matching(path, 'erltrace.mentions contains "abottom" || erltrace.mentions == ":bottom"', *few) == [2, 3]
    assert matching(path, "erltrace.mentions && _ws.malformed", *few) == []


def test_grep_takes_a_module_as_source_spells_it(write):
    path = write(event(A, "call", (CART, "f", [])), event(A, "call", ("lists", "f", [])), *sends(CART))
    for module in (CART, "Shop.Cart", f"'{CART}'", f':"{CART}"', "lists", ":lists"):
        assert count(path, "--module", module) == 1
    assert count(path, "--module", "Lists") == 0


def test_grep_takes_identifiers_as_another_node_prints_them(write):
    path = write(*sends(pid(97), ref(7), port(5), (pid(98), pid(98, "b@h"))))
    for option, text in [("--pid", "#PID<8561.97.0>"), ("--pid", "#Port<8561.5>"), ("--ref", "#Ref<8561.3.2.7>")]:
        result = erltrace("grep", "-c", option, text, path)
        assert (result.stdout, result.stderr) == (b"1\n", b"")
    result = erltrace("grep", "-c", "--pid", "<8561.98.0>", path)
    assert result.stdout == b"1\n" and b"<8561.98.0> fits several nodes: a@h, b@h." in result.stderr

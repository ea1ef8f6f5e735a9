"""Terms as their authors wrote them: Elixir, records, pairs and terms in binaries."""
import pathlib
import re
import subprocess

from shark import DATA, INFO, SAMPLES, dissect, erlang, matching, run, tshark
from terms import event, pid, record, ref, string, term_to_binary


def test_elixir_in_labels_and_info():
    text = tshark(SAMPLES / "shop.trace", "-o", "erlterm.syntax:elixir", "-P", "-V")
    for expected in (
        'CALL {:add, %Shop.Item{name: "tea", price: 350}, [gift: true]}',
        "RETURN Shop.Cart.total/1 → 770",
        "Process: #PID<nonode@nohost.",
        "Function: Shop.Cart.total/1",
    ):
        assert expected in text


def test_field_names_agree_with_erlangs_parser(tmp_path):
    library = pathlib.Path(
        subprocess.check_output(["erl", "-noshell", "-eval", "io:put_chars(code:lib_dir()), halt()."], text=True)
    )
    headers = [
        DATA / "source/traps.hrl",
        *library.glob("kernel-*/include/[fi]*.hrl"),
        *library.glob("xmerl-*/include/xmerl.hrl"),
    ]
    (tmp_path / "deep/er").mkdir(parents=True)
    for header in headers:
        (tmp_path / "deep/er" / header.name).write_bytes(b"\xef\xbb\xbf" + header.read_bytes().replace(b"\n", b"\r\n"))
    erlang("record_fields.escript", tmp_path / "trace", *headers)
    frames = dissect(tmp_path / "trace", "erlterm.pair", "erlterm.atom", options=["-o", f"erlterm.records:{tmp_path}"])
    assert len(frames) > 30
    for frame in frames.values():
        names = frame["erlterm.atom"][1:]
        assert frame["erlterm.pair"][-len(names) :] == [f"{name}={name}" for name in names]


def test_records_in_labels_and_what_was_skipped(write, tmp_path):
    write(
        b"-module(m).\n-record(?MODULE, {x, y}).\n-record(state, {a, b}).\n-record(odd, {a, ?MORE}).\n-record(cut, {a",
        name="m.erl",
    )
    write(b"-record(state, {c, d}).\n-record(state, {only}).", name="n.hrl")
    path = write(event(pid(1), "receive", [("m", 1, b"t"), ("state", 1, 2), ("state", 1), ("m", 1)]))
    option = ["-o", f"erlterm.records:{tmp_path}"]
    frame = dissect(path, INFO, "message", options=option)[1]
    assert '[#m{x = 1,y = <<"t">>},{state,1,2},#state{only = 1},{m,1}]' in frame.one(INFO)
    assert frame.one("message") == '[{m,1,<<"t">>},{state,1,2},{state,1},{m,1}]'
    assert re.search(r'^ +y = <<"t">>$', tshark(path, *option, "-V"), re.M)
    skipped = tshark(path, *option, "-q", "-z", "erltrace_records,tree")
    assert (
        "m.erl:4: a field is a macro" in skipped
        and "m.erl:5: the record's fields" in skipped
        and "#state has the same size" in skipped
    )
    assert b"nowhere" in run("tshark", "-r", path, "-o", f"erlterm.records:{tmp_path}/nowhere").stderr


def test_pairs(write):
    path = write(
        record({"type": "chat"}),
        record([(b"type", b"chat")]),
        record([(string("type"), string("chat"))]),
        record({"type": ("chat",)}),
        record(("type", "chat", 1)),
        record({1: 2.5, "to": pid(1), "empty": b""}),
    )
    assert matching(path, 'erlterm.pair == "type=chat"') == [1, 2, 3]
    assert dissect(path, "erlterm.pair")[6]["erlterm.pair"] == ["1=2.5", "to=<a@h.1.0>", "empty="]


def test_a_binary_that_is_a_term_opens(write):
    inner, deep = ("inner", ref(7)), ("inner", ref(7))
    for level in range(300):
        deep = (term_to_binary(deep, compressed=level % 50 == 0),)
    path = write(
        *(
            record((binary, "after"))
            for binary in (
                term_to_binary(inner),
                term_to_binary(inner, compressed=True),
                deep,
                term_to_binary(inner) + b"x",
                term_to_binary(inner)[:-1],
            )
        )
    )
    assert matching(path, 'erlterm.tag == "inner" && erlterm.ref && erlterm.atom == "after"') == [1, 2, 3]
    assert len(re.findall(r"^ +\{inner,#Ref<a@h.3.2.7>\}$", tshark(path, "-V"), re.M)) == 2

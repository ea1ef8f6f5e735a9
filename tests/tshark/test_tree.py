"""The tree tells each thing once, and scripts still find every field where it was."""
import json
import re
import xml.etree.ElementTree as xml

import pytest

from events import A, B, C, call, described, receive, receive_from, reply, send
from field_table import registered
from shark import dissect, matching, tshark
from terms import event, pid, port

GET = b"GET /a HTTP/1.1\r\nHost: shop\r\n\r\n"
EVENTS = [
    (0, (B, "register", "stock")),
    (1, send(A, call(A, 1), "stock")),
    (2, receive_from(B, call(A, 1), A)),
    (3, send(B, call(B, 2), C)),
    (4, receive(B, reply(2))),
    (5, send(B, call(B, 3), C)),
    (50, receive(B, reply(3))),
    (51, send(B, call(B, 4), C)),
    (52, receive(B, reply(4))),
    (53, send(B, reply(1), A)),
    (54, receive(A, reply(1))),
    (55, (B, "call", ("shop", "total", ["basket"]))),
    (56, (B, "return_from", ("shop", "total", 1), "amount")),
    (57, (B, "log", "info", ("string", b"sold out"))),
    (58, (B, "telemetry", ["shop", "sale"], [("price", 3)])),
    (59, (B, "spawn", pid(4), ("shop", "ship", []))),
    (60, (B, "exit", "normal")),
    (61, receive(C, ("tcp", port(1), GET))),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    file = tmp_path_factory.mktemp("tree") / "tree.trace"
    file.write_bytes(b"".join(event(*elements, at=at) for at, elements in EVENTS))
    return file


@pytest.fixture(scope="module")
def trees(path):
    """By each frame's number, the rows of our protocol that are open at first."""

    def rows(node):
        for row in node:
            if row.get("hide") != "yes":
                yield row.get("showname")
                yield from rows(row) if row.get("name") == "erlterm" else ()

    packets = xml.fromstring(tshark(path, "-2", "-T", "pdml"))
    ours = [packet.find("proto[@name='erltrace']") for packet in packets]
    return {number: [tree.get("showname"), *rows(tree)] for number, tree in enumerate(ours, 1)}


def test_a_request_has_its_payload_links_parties_and_times_in_that_order(trees):
    assert [row.split(":")[0] for row in trees[2]][:13] == [
        *("Erlang Trace", "Event", "Erlang Term", "Process", "Message", "To"),
        *("Reply in", "Received in", "To process", "To role and name"),
        *("Request tag", "Request id", "Delivery time"),
    ]


@pytest.mark.parametrize(
    "frame, things",
    [
        (2, ["Message", r"h\.2\.0", r"^\w+: <a@h\.1\.0"]),
        (3, ["gen_call", r"h\.2\.0", "stock", r"^\w+: <a@h\.1\.0"]),
        (12, ["basket", r"h\.2\.0", "total/1"]),
        (13, ["amount", r"h\.2\.0", "total"]),
        (14, ["sold out", "info"]),
        (15, ["sale", "price"]),
        (16, [r"h\.4\.0", r"h\.2\.0", "^Function"]),
        (17, ["normal", r"h\.2\.0", "stock"]),
    ],
)
def test_each_thing_has_one_row(trees, frame, things):
    counts = {thing: sum(bool(re.search(thing, row)) for row in trees[frame]) for thing in things}
    assert counts == dict.fromkeys(things, 1)


def test_only_the_longest_wait_has_a_row(path, trees):
    assert [row for row in trees[2] if row.startswith("Waited")] == ["Waited for: 6, the longest of 3 requests"]
    assert dissect(path, "waited_for", options=["-2"])[2]["waited_for"] == ["4", "6", "8"]


def test_fields_without_a_row_stay_directly_below_their_protocol(path):
    ours = json.loads(tshark(path, "-2", "-T", "json"))[1]["_source"]["layers"]["erltrace"]
    expected = {"pid": "<a@h.1.0>", "pid.local": "<0.1.0>", "node": "a@h", "to": "stock", "to.name": "stock",
                "message.tag": "$gen_call", "outcome": "answered", "request.server": "stock", "clock": "wall"}
    assert {name: ours[f"erltrace.{name}"] for name in expected} == expected


def test_the_heading_of_decoded_bytes_tells_by_itself(trees):
    assert trees[18][0] == "Erlang Trace: receive, GET /a"


def test_either_partys_label_is_whole_and_can_be_filtered(write):
    label = "Elixir.Phoenix.Channel", "Elixir.Shop.Room", b"room:7"
    path = write(described(B, label=label), event(*send(A, "hello", B), at=1), event(*send(A, "hello", C), at=2))
    assert matching(path, 'erltrace.label contains "room:7"') == [1, 2]
    shown = re.findall(r"\[((?:L|To l)abel: .*)\]", tshark(path, "-V", "-o", "erlterm.syntax:elixir"))
    assert shown == [title + ': {Phoenix.Channel, Shop.Room, "room:7"}' for title in ("Label", "To label")]


def test_no_description_leans_on_its_neighbour():
    """Wireshark shows each alone in the status bar, and the reference sorts them by name."""
    leaning = re.compile(
        r"^(The same|Same|Likewise|Also|Ditto|And|Or|Of|Its|Their|That|Those|Each that|A (wider|longer))\b"
        r"|\b(as above|of that|the (former|latter))\b"
    )
    descriptions = {name: text for name, _, text in registered()}
    assert {name: text for name, text in descriptions.items() if leaning.search(text)} == {}

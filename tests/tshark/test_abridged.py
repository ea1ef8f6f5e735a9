"""A row that is too long keeps its texts, since a search may have found it by one."""
import random

from events import A, receive
from shark import INFO, dissect, trace
from terms import cons, port, string, term_to_binary

FILLER = [("field", "undefined", number) for number in range(40)]
OPTIONS = ["-o", "erltrace.parties_in_info:false"]
NARROW_COLUMN = 100


def lines(analyse, *messages):
    return analyse([receive(A, message) for message in messages], INFO, options=OPTIONS)


def test_a_real_chat_shows_what_was_said():
    options = [*OPTIONS, "-Y", 'erltrace.mentions contains "hello"']
    rows = [frame.one(INFO) for frame in dissect(trace("ejabberd-chat"), INFO, options=options).values()]
    assert len(rows) == 5 and all("hello" in row for row in rows)


def test_a_phrase_comes_into_sight_in_whatever_form_it_has(analyse):
    forms = [
        b"pay me now",
        string("pay me now"),
        [b"pay", 32, [string("me"), cons([], b" now")]],
        b"\x1b[31mpay \x1b[0mme now",
        b"\0\1\2pay me now\0\xff",
        term_to_binary(("inner", b"pay me now")),
    ]
    for line in lines(analyse, *(("order", FILLER, b"id1", form) for form in forms)):
        assert line.startswith("RECV {order,[{field,undefined,0},")
        assert line.endswith('… "pay me now" "id1"') and len(line) < NARROW_COLUMN


def test_texts_come_once_each_and_the_most_telling_first(analyse):
    body = "b" * 100
    texts = [b"id1", b"word", body.encode(), "こんにちは".encode(), b"word", b"first", b'{"a":1}']
    (line,) = lines(analyse, (b"first", FILLER, texts))
    assert line.endswith(f'… "こんにちは" "{{\\"a\\":1}}" "{body}" "word" "id1"')


def test_a_long_text_leaves_room_for_others_and_the_line_ends(analyse):
    long, many = lines(analyse, (FILLER, b"a b" * 5000, b"last"), (FILLER, [b"w%d" % n for n in range(2000)]))
    assert long.endswith('… "last"')
    assert many.endswith('" …') and '… "w0" "w1" "w2"' in many
    assert max(len(long.encode()), len(many.encode())) <= 403


def test_a_term_goes_on_as_it_is_if_that_shows_its_texts(analyse):
    words, numbers = "many words " * 20, tuple(range(1000, 1040))
    assert lines(analyse, ("say", words.encode()), (numbers, b"end")) == [
        f'RECV {{say,<<"{words}">>}}',
        f'RECV {{{{{",".join(map(str, numbers))}}},<<"end">>}}',
    ]


def test_numbers_and_random_bytes_are_no_texts(analyse):
    generator = random.Random(1)
    noise = [generator.randbytes(size) for size in (4, 16, 20, 32, 15000)]
    (line,) = lines(analyse, (FILLER, [5000, 6000, 7000], string("d\xc8"), *noise))
    assert line == ("RECV {[" + ",".join(f"{{field,undefined,{n}}}" for n in range(40)))[:160] + "…"


def test_a_calls_arguments_are_not_joined(analyse):
    call = A, "call", ("shop", "pay", [[[0] * 100], b"ann", 32, b"tea"])
    (line,) = analyse([call], INFO, options=OPTIONS)
    assert '"ann"' in line and "ann tea" not in line


def test_a_text_cannot_break_the_line(analyse):
    (line,) = lines(analyse, (FILLER, 'a "b"\n\u202e c'.encode()))
    assert line.endswith(r'… "a \"b\"\n\x{202E} c"')


def test_a_query_has_its_text(analyse):
    def packet(kind, body):
        return kind + (len(body) + 4).to_bytes(4, "big") + body

    socket, ready = port(1), packet(b"Z", b"I")
    events = [
        (A, "socket", socket, [("new", "true")]),
        (A, "wrote", socket, packet(b"", b"\0\3\0\0user\0me\0\0")),
        receive(A, ("tcp", socket, packet(b"R", bytes(4)) + ready)),
        (A, "wrote", socket, packet(b"Q", b"SELECT name FROM products\0")),
        receive(A, ("tcp", socket, packet(b"C", b"SELECT 0\0") + ready)),
    ]
    assert analyse(events, INFO, options=OPTIONS)[3].startswith(">Q SELECT name FROM products [reply #5")


def test_a_decoded_message_has_its_text(analyse):
    topic, payload = b"shop", b"the order has left"
    publish = bytes([0x30, 2 + len(topic) + len(payload), 0, len(topic)]) + topic + payload
    connect = b"\x10\x0c\0\4MQTT\4\2\0\0\0\0"
    events = [(A, "socket", port(1), [("new", "true")]), (A, "wrote", port(1), connect), (A, "wrote", port(1), publish)]
    line = analyse(events, INFO, options=OPTIONS)[2]
    assert line.startswith("Publish Message") and payload.decode() in line

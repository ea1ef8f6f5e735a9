"""Which send a joined probe has its content from."""
from events import A, B, C, send
from shark import dissect
from stories import Stories, at
from terms import record, wall

story = Stories("content_in")


def probe(micros, distance):
    return record(("probe", "message-send", A, B, [], (distance, "x"), wall(micros)))


@story
def test_of_two_sends_with_one_time_the_nearer_is_the_twin():
    twin, other = at(1, send(A, "x", B)), at(1, send(C, "x", B))
    earlier, later = yield [twin, probe(1, 0), other, twin], [twin, other, probe(1, 0), twin]
    assert (earlier.content_in, later.content_in) == ({2: 1}, {3: 4})


def test_a_twin_is_found_beyond_any_number_of_probes_that_have_none(write):
    count = 25000
    path = write(at(0, send(A, "x", B)), *(probe(1, 7) for _ in range(count)), probe(1, -1000))
    frames = dissect(path, "content_in", options=["-Y", "erltrace.content_in"])
    assert {number: frame.one("content_in") for number, frame in frames.items()} == {count + 2: "1"}

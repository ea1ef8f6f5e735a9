"""Which events the Perfetto export draws, and for how long."""
import json

from events import A, B, C
from shark import erltrace
from stories import at, untimed
from terms import drop, pid, record, wall

F, G = ("m", "f", 0), ("m", "g", 0)
EPOCH = 1_700_000_000 * 10**6


def exported(path):
    return json.loads(erltrace("export", "--format", "perfetto", path).stdout)["traceEvents"]


def spans(items, category):
    return sorted((item["ts"] - EPOCH, item["dur"]) for item in items if (item["cat"], item["ph"]) == (category, "X"))


def test_births_deaths_exceptions_and_probes_are_moments_and_collections_last(write):
    items = exported(
        write(
            at(1, (A, "spawn", B, ("m", "f", []))),
            at(2, (A, "link", B)),
            at(3, (B, "exception_from", F, ("error", "x"))),
            at(4, (B, "exit", "x")),
            untimed((C, "exit", "x")),
            record(("probe", "process-scheduled", A, [], [], wall(5))),
            at(6, (A, "gc_minor_end", [])),
            at(7, (A, "gc_minor_start", [])),
            at(10, (A, "gc_minor_end", [])),
        )
    )
    assert spans(items, "event") == [(1, 0), (3, 0), (5, 0)]
    assert spans(items, "crash") == [(4, 0)]
    assert spans(items, "gc") == [(7, 3)]


def test_a_call_that_is_known_to_be_open_lasts_until_its_process_or_the_trace_ends(write):
    may_have_returned = [at(1, (pid(4), "call", F)), drop(1)]
    returns = [at(2, (A, "call", F)), at(4, (A, "return_from", F, 1))]
    exits = [at(5, (A, "call", F)), at(8, (A, "exit", "x"))]
    stays_open, return_untraced = at(9, (B, "call", F)), at(10, (C, "call", G))
    path = write(*may_have_returned, *returns, *exits, stays_open, return_untraced, at(20, (C, "in", 0)))
    assert spans(exported(path), "call") == [(1, 0), (2, 2), (5, 3), (9, 11), (10, 0)]


def test_a_track_has_the_last_name_of_its_process_or_else_its_initial_call(write):
    events = [
        (B, "spawned", A, ("m", "f", [])),
        (C, "spawned", A, ("m", "f", [])),
        (C, "register", "old"),
        (C, "unregister", "old"),
        (C, "register", "new"),
        (C, "exit", "normal"),
    ]
    items = exported(write(*(at(micros, event) for micros, event in enumerate(events))))
    assert sorted(item["args"]["name"] for item in items if item["name"] == "thread_name") == [
        "<a@h.1.0>",
        "<a@h.2.0> m:f/0",
        "<a@h.3.0> new",
    ]

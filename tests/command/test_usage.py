"""Where explain says that the CPU and the memory go, on traces that are built to have one answer."""
import json
import re

import pytest

from events import A, B, C, FAR, described, send
from samples import MB, busy, sample, table, vitals
from shark import erltrace, matching
from stories import at
from terms import pid

MILLION = 10**6
WORKERS = [pid(number) for number in range(10, 14)]
OPENING = [at(0, send(A, "x", B)), vitals(0, census="true")]


def workers(processes=WORKERS):
    return [described(process, initial_call=("worker", "loop", 0)) for process in processes]


def usage(path, *options):
    """The items of the section by their kinds. Of several nodes, that is the last."""
    return {item["kind"]: item for item in json.loads(erltrace("explain", "--json", *options, path).stdout)["usage"]}


def section(path):
    found = re.search(r"^CPU and memory\n.*?\n\n", erltrace("explain", path).stdout.decode(), re.M | re.S)
    return found[0].strip().splitlines() if found else []


def rows(item, *members):
    return [tuple(detail.get(member) for member in members) for detail in item["details"]]


def test_a_trace_without_samples_or_returns_has_no_section(write):
    path = write(at(0, send(A, "x", B)), at(5000, (A, "call", ("m", "f", 0))), at(9000, (A, "call", ("m", "g", 0))))
    assert section(path) == [] and usage(path) == {}


def test_a_quiet_node_has_one_line_whose_mean_goes_by_time(write):
    path = write(
        *OPENING,
        vitals(1, scheduler_use=40, dirty_use=0, run_queue=3, reductions=5000),
        sample("usage", A, 1, reductions=4000, memory=9 * MB),
        busy(A, 20, "f", second=1),
        table(A, 1, "small", MB, 1),
        vitals(4, scheduler_use=0, memory=60 * MB, process_memory=20 * MB, binary_memory=MB, ets_memory=2000),
    )
    assert section(path) == [
        "CPU and memory",
        "  a@h: schedulers 10% and up to 40%, run queue up to 3; memory 60.0 MB: processes 20.0 MB, binaries 1.0 MB, "
        "tables 2.0 kB (#7), after a peak of 500 MB in #2",
    ]
    everything = usage(path, "--all")
    assert rows(everything["reductions"], "reductions") == [(4000,)]
    assert rows(everything["memory"], "kind", "memory") == [("process", 9 * MB), ("table", MB)]


def test_alike_processes_are_summed_and_shown_where_they_were_found_most(write):
    path = write(
        *OPENING,
        *workers(),
        vitals(1, reductions=100 * MILLION),
        sample("usage", A, 1, reductions=30 * MILLION),  # frame 8
        sample("usage", B, 1, reductions=MILLION),
        *(sample("usage", worker, 1, reductions=15 * MILLION) for worker in WORKERS),
        busy(WORKERS[0], 50, "rare", second=1),
        busy(WORKERS[1], 40, ("lists", "sort"), "often", second=1),  # 15
        busy(WORKERS[2], 30, "often", second=1),
    )
    item = usage(path)["reductions"]
    assert item["text"] == "Most reductions, which are not time, and where each was most often found"
    assert rows(item, "text", "reductions", "frame") == [("60% in 4 alike", 60 * MILLION, 15), ("30%", 30 * MILLION, 8)]
    assert item["details"][0]["line"].endswith("in m:often/0 (m.erl:7), at lists:sort/0")
    assert matching(path, item["filter"]) == [8, 11, 15]


def test_it_says_when_the_list_explains_little_of_the_work(write):
    def told(reductions):
        return usage(write(*OPENING, vitals(1, reductions=100 * MILLION), sample("usage", A, 1, reductions=reductions)))

    assert told(25 * MILLION)["reductions"]["text"].endswith("Others share the remaining 75%")
    assert list(told(MILLION)) == ["node", "spread"]


def test_a_process_that_runs_without_reductions_is_listed_for_its_time(write):
    path = write(
        *OPENING,
        vitals(1, reductions=10 * MILLION),
        sample("usage", A, 1, reductions=9 * MILLION),
        sample("usage", B, 1, reductions=10),
        busy(A, 50, "count", second=1),
        busy(B, 950, "native", second=1),
    )
    words = "under 1%, but running or ready to for 950 ms"
    assert rows(usage(path)["reductions"], "text", "frame") == [(words, 7), ("90%", 6)]


def test_memory_is_that_of_the_end_and_counts_a_shared_binary_once(write):
    path = write(
        *OPENING,
        *workers(),
        sample("usage", WORKERS[3], 0, memory=5 * MB),
        vitals(1, census="true", binary_memory=80 * MB),
        *(sample("usage", worker, 1, memory=MB, binaries=80 * MB) for worker in WORKERS[:3]),  # frames 9 to 11
        table(A, 1, "shard", 60 * MB, 1),
        table(B, 2, "shard", 70 * MB, 1),  # 13
        sample("usage", C, 1, memory=9 * MB),
    )
    item = usage(path)["memory"]
    assert rows(item, "kind", "text", "memory", "binaries", "frame") == [
        ("table", "130 MB in 2 alike", 130 * MB, None, 13),
        ("process", "83.0 MB in 3 alike", 3 * MB, 80 * MB, 9),
    ]
    assert matching(path, item["filter"]) == [9, 13]


def test_many_references_to_one_binary_are_no_peak(write):
    path = write(*OPENING, vitals(1, binary_memory=50 * MB), sample("usage", A, 1, memory=MB, binaries=900 * MB))
    assert rows(usage(path)["memory"], "text") == [("51.0 MB",)]


@pytest.mark.parametrize("ending", [sample("usage", C, 1, memory=MB), at(MILLION, (C, "exit", "normal")),
                                    vitals(1, census="true")], ids=["shrinks", "exits", "is not in the census"])
def test_a_peak_that_has_passed_is_told_as_one(write, ending):
    path = write(*OPENING, sample("usage", C, 0.5, memory=300 * MB, binaries=100 * MB), ending)
    assert rows(usage(path)["memory"], "text", "frame") == [("400 MB, for a while", 3)]


def test_stalls_are_counted_by_kind_and_are_no_problem(write):
    path = write(
        *OPENING,
        sample("stall", A, 1, kind="long_gc", count=2, time=120),
        sample("stall", B, 1, kind="busy_port", count=900),
        sample("stall", A, 2, kind="long_gc", count=1, time=450),
    )
    item = usage(path)["stalls"]
    assert item["text"] == "Stalls that the VM reported: 3 long_gc, 900 busy_port"
    assert rows(item, "frame", "count", "longest") == [(5, 3, 0.45)] and matching(path, item["filter"]) == [3, 4, 5]
    assert rows(usage(path, "--all")["stalls"], "frame") == [(5,), (4,)]
    erltrace("check", path)


def test_each_node_has_a_line_and_alike_processes_of_two_nodes_stay_apart(write):
    path = write(
        *OPENING,
        *workers([B, FAR]),
        vitals(0, "b@h"),
        vitals(1, scheduler_use=10, reductions=20 * MILLION),
        sample("usage", B, 1, reductions=20 * MILLION),
        vitals(1, "b@h", scheduler_use=90, reductions=80 * MILLION),
        sample("usage", FAR, 1, reductions=80 * MILLION),
    )
    assert [line.split(",")[0] for line in section(path)[1:3]] == ["  b@h: schedulers 90%", "  a@h: schedulers 10%"]
    assert rows(usage(path)["reductions"], "text") == [("80% on b@h",), ("20% on a@h",)]


def test_the_section_stays_short_however_much_leads(write):
    crowd = [pid(number) for number in range(10, 30)]
    path = write(
        *OPENING,
        vitals(1, reductions=200 * MILLION),
        *(sample("usage", process, 1, reductions=10 * MILLION, memory=20 * MB) for process in crowd),
    )
    assert len(section(path)) == 12
    assert [len(usage(path, "--all")[kind]["details"]) for kind in ("reductions", "memory")] == [20, 20]


def test_a_trace_of_calls_has_its_functions_by_own_time(write):
    outer, inner, brief = ("m", "outer", 0), ("m", 'in"ner', 0), ("m", "brief", 0)

    def call(function, start, end):
        return [at(start, (A, "call", function)), at(end, (A, "return_from", function, 1))]

    begin, end = call(outer, 0, 1000)
    path = write(begin, *call(inner, 100, 300), *call(inner, 400, 900), *call(brief, 910, 920), end)
    item = usage(path)["own_time"]
    assert rows(item, "text", "own_time", "frame") == [("70%, 700 µs in 2 calls", 7e-4, 4), ("29%, 290 µs", 2.9e-4, 1)]
    assert item["text"].endswith("includes waiting") and matching(path, item["filter"]) == [1, 2, 3, 4, 5, 8]
    assert usage(write(*call(brief, 0, 10), at(MILLION, send(A, "x", B)))) == {}


@pytest.mark.parametrize("figure", [-5, 2**62, 2**80, "many", 1.5])
def test_no_figure_makes_a_sum_overflow(write, figure):
    facts = dict.fromkeys("reductions memory binaries scheduler_use time looks count".split(), figure)
    tags = "usage", "table", "busy", "stall"
    path = write(*OPENING, *[vitals(1, **facts), *(sample(tag, A, 1, **facts) for tag in tags)] * 20)
    assert not re.search(r'":-\d', erltrace("explain", "--all", "--json", path).stdout.decode())
    if figure == 2**62:
        assert rows(usage(path)["reductions"], "busy_time")[0][0] > 10**9

"""The fields of the recorder's samples, and what the views make of them."""
import csv

from events import A, B, send
from samples import MB, busy, sample, stack, table, vitals
from shark import ROOT, dissect, matching, tshark
from stories import at
from terms import record, wall

KEYS = {
    "vitals": "scheduler_use dirty_use run_queue reductions memory process_memory binary_memory ets_memory code_memory "
    "tie_memory processes process_limit ports port_limit atoms atom_limit tables",
    "usage": "reductions memory binaries ties monitors queue_length ports",
    "table": "rows memory",
}
EVERY_KIND = [
    vitals(0),
    sample("usage", A, queue_length=5, stack=stack("wait")),
    table(A, 1, "pages", MB),
    busy(A, 250, "inner", "outer"),
    record(("still", B, A, [("time", 3000), ("queue_length", 9), ("stack", stack("wait", "outer"))], wall(0))),
    sample("lock", A, resource="r", time=4000),
    sample("stall", A, kind="long_gc", count=1, time=120),
]


def test_each_gauge_has_a_field_that_only_its_own_kind_of_record_fills(write):
    every_key = sorted({key for keys in KEYS.values() for key in keys.split()})
    figures = {key: 2**32 + number for number, key in enumerate(every_key)}
    path = write(*(sample(tag, "a@h" if tag == "vitals" else A, **figures) for tag in KEYS))
    fields = [f"{tag}.{key}" for tag, keys in KEYS.items() for key in keys.split()]
    for tag, frame in zip(KEYS, dissect(path, *fields).values(), strict=True):
        assert {field: frame.number(field) for field in fields if frame[field]} == {
            f"{tag}.{key}": figures[key] for key in KEYS[tag].split()
        }


def test_samples_can_be_filtered_by_table_time_mailbox_and_function(write):
    path = write(*EVERY_KIND)
    frames = dissect(path, "table.name", "sample_time", "queue_length", "caller", "found_in").values()
    assert [frame.number("sample_time") for frame in frames] == [None, None, None, 0.25, 3, 4, 0.12]
    assert [frame.number("queue_length") for frame in frames] == [None, 5, None, None, 9, None, None]
    assert [name for frame in frames for name in frame["table.name"]] == ["pages"]
    assert list(frames)[3]["found_in"] == ["m:inner/0 (m.erl:7)", "m:outer/0 (m.erl:7)"]
    assert not any(frame["caller"] for frame in frames)
    assert matching(path, 'erltrace.found_in contains "m:outer/0" || erltrace.table.memory > 0') == [3, 4, 5]


def test_only_the_routine_samples_are_noise(write):
    assert matching(write(*EVERY_KIND), 'erltrace.noise == "sample"') == [1, 2, 3, 4]


def test_samples_are_no_messages_or_events_of_a_role_in_any_view(write):
    views = ["conv,erltrace", "endpoints,erltrace", "flow,erltrace,standard", "erltrace_roles,tree", "expert"]
    message = at(0, send(A, "x", B))
    without, with_samples = (
        tshark(write(message, *more), "-2", "-q", *(f"-z{view}" for view in views)) for more in ([], EVERY_KIND)
    )
    assert with_samples == without and "<0.2.0>" in without


def test_every_graph_of_the_profiles_has_frames_to_plot(write):
    """Nine columns are what Wireshark 4.0 and 4.4 read, and 4.6 has a default for its tenth."""
    graphs = list(csv.reader((ROOT / "plugin/profile/io_graphs").open()))
    path = write(*EVERY_KIND, vitals(1, **dict.fromkeys(KEYS["vitals"].split(), 1)), sample("usage", A, memory=1))
    assert {len(graph) for graph in graphs} == {9}
    fields = [graph[6].removeprefix("erltrace.") for graph in graphs if graph[6]]
    frames = dissect(path, *fields).values()
    assert [field for field in fields if not any(frame[field] for frame in frames)] == []

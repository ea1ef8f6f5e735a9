"""What the other subcommands make of the recorder's samples."""
import json

from events import A, B, FAR, described, send
from samples import MB, busy, sample, stack, table, vitals
from shark import dissect, erlang, erltrace, run
from stories import at
from terms import pid

EPOCH = 1_700_000_000
SAMPLES = [
    at(0, send(A, "x", B)),
    vitals(1, reductions=123_456_789, process_limit=262_144),
    sample("usage", A, 1, memory=213 * MB, binaries=2**33, stack=stack("f")),
    table(A, 1, "pages", 45 * MB, 1),
    sample("still", B, 1, time=600_000, alike=100_000, peer=((10, 1, 2, 3), 443), unsent=4 * MB),
    sample("lock", B, 1, resource=987_654_321, time=700_000),
    sample("lock", B, 1, resource=[("time", 987_654_321)], time=700_000),
]


def folded(path, *options, **more):
    return erltrace("export", "--format", "folded", *options, path, **more).stdout.decode().splitlines()


def test_samples_make_a_flame_graph_with_the_kind_of_process_at_the_root(write):
    deep = [f"f{number}" for number in range(7)]
    path = write(
        *(described(worker, initial_call=("worker", "loop", 0)) for worker in (A, B)),
        busy(A, 20, "inner", "outer"),
        busy(B, 30, "inner", "outer"),
        busy(B, 5, "outer"),
        busy(pid(3), 1, *deep, "last"),
        busy(pid(3), 2, *deep, ("proc_lib", "init_p_do_apply")),
    )
    above = ";".join(f"m:{function}/0" for function in reversed(deep))
    assert sorted(folded(path)) == [
        f"<0.3.0>;proc_lib:init_p_do_apply/0;{above} 2000",
        f"<0.3.0>;…;m:last/0;{above} 1000",
        "worker:loop/0;m:outer/0 5000",
        "worker:loop/0;m:outer/0;m:inner/0 50000",
    ]


def test_a_flame_graph_of_several_nodes_starts_with_the_node(write):
    assert folded(write(busy(A, 1, "f"), busy(FAR, 2, "f"))) == ["a@h;<0.1.0>;m:f/0 1000", "b@h;<0.1.0>;m:f/0 2000"]


def test_samples_stay_out_of_the_flame_graph_of_returns_and_of_one_frame(write):
    call, sighting = at(1, (A, "call", ("m", "g", 0))), busy(A, 9, "f")
    assert folded(write(call, sighting, at(8, (A, "return_from", ("m", "g", 0), 1)))) == ["m:g/0 7"]
    assert folded(write(call, sighting)) == ["<0.1.0>;m:f/0 9000"]
    assert folded(write(at(0, send(A, "x", B)), sighting), "--frame", 1, status=2) == []


def test_perfetto_gets_the_gauges_of_a_node_as_counters(write):
    path = write(*SAMPLES, vitals(2, memory=600 * MB), sample("stall", A, 2, kind="long_gc", count=1, time=200))
    items = json.loads(erltrace("export", "--format", "perfetto", path).stdout)["traceEvents"]
    (node,) = [item["pid"] for item in items if item["name"] == "process_name"]
    counters = [item for item in items if item["ph"] == "C" and item["pid"] == node]
    assert sorted((item["name"], item["ts"] / 10**6 - EPOCH, item["args"]["value"]) for item in counters) == [
        ("memory, bytes", 1, 500 * MB),
        ("memory, bytes", 2, 600 * MB),
        ("reductions", 1, 123_456_789),
        ("run queue", 1, 0),
        ("run queue", 2, 0),
    ]
    assert [item["name"].split()[0] for item in items if item["ph"] == "X"] == ["SEND", "STALL"]


def test_redact_keeps_the_figures_of_samples_but_no_address_or_resource(write):
    path = write(*SAMPLES)
    result = erltrace("redact", path)
    before = erlang("client.escript", path).splitlines()
    after = erlang("client.escript", write(result.stdout, name="redacted")).splitlines()
    assert after[:4] == before[:4] and b"the figures of vital signs" in result.stderr
    assert "{time,600000},{alike,100000}" in after[4] and "{unsent,4000000}" in after[4] and "10,1,2,3" not in after[4]
    assert all("{time,700000}" in line and "987654321" not in line for line in after[5:7])
    assert b"vital signs" not in erltrace("redact", write(SAMPLES[0])).stderr


def test_a_shift_moves_the_samples_of_its_node_alone(write):
    far = write(at(0, send(FAR, "y", FAR)), vitals(2, "b@h"), sample("usage", FAR, 2, memory=1), name="far")
    merged = write(erltrace("merge", "--shift", "b@h=0.5", write(*SAMPLES), far).stdout, name="merged")
    frames = dissect(merged, "node", "frame.time_epoch").values()
    assert [(frame.one("node"), frame.number("frame.time_epoch") - EPOCH) for frame in frames] == [
        ("a@h", 0), ("b@h", 0.5), *[("a@h", 1)] * 6, *[("b@h", 2.5)] * 2
    ]


def test_samples_are_no_events_and_survive_pcapng_and_grep(write, tmp_path):
    path = write(*SAMPLES)
    run("editcap", path, tmp_path / "saved.pcapng")
    told = [json.loads(erltrace("explain", "--json", each).stdout) for each in (path, tmp_path / "saved.pcapng")]
    assert told[0] == told[1] and told[0]["events"] == 1 and len(told[0]["usage"]) == 2
    of_b = dissect(write(erltrace("grep", "--pid", "<0.2.0>", path).stdout, name="cut"), "tag").values()
    assert [frame.one("tag") for frame in of_b] == ["send", "still", "lock", "lock"]

"""The records of telemetry: their lines, their field, and what redact keeps of them."""
from events import A
from shark import dissect, erltrace
from terms import event, string

STACK = [("Elixir.Shop", "total", 1, [("file", string("lib/shop.ex")), ("line", 12)])]
REQUEST = [("route", b"/users/:name"), ("method", b"GET"), ("path", b"/users/annabel"), ("duration", 604_000_000)]
FAILURE = [("exception", "Elixir.KeyError"), ("message", b"no annabel"), ("stack", STACK)]
QUERY = [("repo", "repo"), ("query", ("$erltrace_cut", 9000, b"SELECT 'annabel'")), ("duration", 2_000_000)]
RECORDS = [
    event(A, "telemetry", ["phoenix", "router_dispatch", "exception"], REQUEST + FAILURE, at=1),
    event(A, "telemetry", ["shop", "repo", "query"], QUERY + [("queue_time", 1_234_567)], at=2),
    event(A, "telemetry", ["oban", "job", "start"], [("id", 7_654_321), ("worker", b"Shop.Mail")], at=3),
    event(A, "telemetry", ["shop", "tick"], [], at=4),
    event(A, "telemetry", 7, "odd", at=5),
]


def lines(path):
    """Each frame's line without its process, and without the analysis' remarks in brackets."""
    frames = dissect(path, "_ws.col.Info").values()
    return [frame["_ws.col.Info"][0].split("TELEMETRY ")[1].split(" [")[0] for frame in frames]


def test_a_line_says_what_the_event_is_about(write):
    path = write(*RECORDS)
    assert lines(path) == [
        "KeyError in Shop.total/1 (lib/shop.ex:12): "
        "phoenix.router_dispatch.exception GET /users/annabel, 604 ms: no annabel",
        "shop.repo.query SELECT 'annabel', 2 ms",
        "oban.job.start Shop.Mail",
        "shop.tick",
        "7 :odd",
    ]
    assert dissect(path, "telemetry")[2]["telemetry"] == ["shop.repo.query"]


def test_redact_keeps_the_times_and_what_is_from_the_source(write):
    result = erltrace("redact", write(*RECORDS))
    assert b"annabel" not in result.stdout and (7_654_321).to_bytes(4, "big") not in result.stdout
    for kept in b"/users/:name", b"GET", b"Shop.Mail", b"lib/shop.ex":
        assert kept in result.stdout
    for time in 604_000_000, 1_234_567:
        assert time.to_bytes(4, "big") in result.stdout
    assert b"routes and workers in telemetry" in result.stderr

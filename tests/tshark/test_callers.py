"""The callers that a match specification adds to a call, and the text of log events. Erlang gives both sides."""
from shark import INFO, dissect, erlang
from terms import event, pid


def test_each_way_of_recording_a_caller_shows_it(tmp_path):
    line = erlang("callers.escript", tmp_path / "calls.trace").strip()
    caller, with_line, dump = dissect(tmp_path / "calls.trace", "caller", "caller.stack", INFO).values()
    assert (caller["caller"], caller["caller.stack"]) == (["callers:inner/0"], [])
    assert with_line.one("caller").startswith("callers:inner/0 (")
    assert with_line.one("caller").endswith(f"callers.escript:{line})")
    assert dump["caller"] == ["callers:inner/0"]
    assert dump["caller.stack"][:2] == ["callers:inner/0", "callers:the outer one/0"]
    assert dump.one(INFO).endswith("ENTER callers:leaf() [from callers:inner/0]")


def test_a_stack_trace_gives_callers_and_other_results_give_none(write):
    results = [[("m", "g", 1, []), ("m", "h", 2, [])], ("m", "g", [1]), "undefined", b"0x1 Return addr 0x2 (m:g"]
    path = write(*(event(pid(1), "call", ("m", "f", 0), result) for result in results))
    frames = dissect(path, "caller", "caller.stack").values()
    assert [frame["caller"] for frame in frames] == [["m:g/1"], [], [], []]
    assert [frame["caller.stack"] for frame in frames] == [["m:g/1", "m:h/2"], [], [], []]


def test_what_was_logged_reads_as_erlang_formats_it(tmp_path):
    expected = erlang("logs.escript", tmp_path / "logs.trace").splitlines()
    frames = dissect(tmp_path / "logs.trace", "log.level", "log.text").values()
    assert len(expected) > 8
    assert [frame.one("log.text") for frame in frames] == expected
    assert {frame.one("log.level") for frame in frames} == {"warning"}


def test_logged_controls_are_escaped(write):
    path = write(event(pid(1), "log", "error", ("string", b"\x1b[31mred")))
    assert dissect(path, INFO)[1].one(INFO) == "LOG error \\x{1B}[31mred"

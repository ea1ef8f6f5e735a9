"""Search by shape: erlterm.match, erlmatch, grep --match and check --allow-match."""
import re
import shlex
import struct
import subprocess
import xml.etree.ElementTree

import pytest

from shark import ROOT, SAMPLES, SERIES, TOOLS, dissect, erlang, erltrace, matching, run, tshark
from terms import Raw, cons, encode, event, marked, pid, port, record, ref, split, string, term_to_binary, udp_capture

HAS_FUNCTION = SERIES not in ("4.0", "4.2")


def prefer(pattern):
    return "-o", f"erlterm.pattern:{pattern}"


def count(path, pattern, *options, expected):
    result = erltrace("grep", "-c", f"--match={pattern}", *options, path, status=0 if expected else 1)
    assert int(result.stdout) == expected, pattern


def hold_against_the_language(folder, language, seed, size):
    erlang("random_patterns.escript", seed, size, folder)
    if language == "elixir":
        subprocess.run(["elixir", TOOLS / "match_patterns.exs", folder], check=True, capture_output=True, timeout=200)
    patterns = (folder / language).read_text().splitlines()
    verdicts = [list(map(int, line.split())) for line in (folder / f"{language}.matches").read_text().splitlines()]
    assert len(patterns) == len(verdicts) == size
    assert sum(0 < sum(map(bool, counts)) < size for counts in verdicts) > size / 2
    path = folder / "trace"
    records = split(path.read_bytes())
    for pattern, counts in zip(patterns, verdicts):
        options = "--syntax", language, "--records", folder, f"--match={pattern}"
        found = erltrace("grep", *options, path, status=0 if any(counts) else 1).stdout
        assert split(found) == marked([data for data, matches in zip(records, counts) if matches]), pattern

    # The field has one flag for each matching term. Try it with the pattern that has most in one frame.
    pattern, counts = max(zip(patterns, verdicts), key=lambda pair: max(pair[1]))
    options = *prefer(pattern), "-o", f"erlterm.syntax:{language}", "-o", f"erlterm.records:{folder}"
    frames = dissect(path, "erlterm.match", options=options)
    assert [len(frame["erlterm.match"]) for frame in frames.values()] == counts, pattern


def test_some_random_patterns_match_as_in_erlang(tmp_path):
    hold_against_the_language(tmp_path, "erlang", 1, 60)


@pytest.mark.long
@pytest.mark.parametrize("language", ["erlang", "elixir"])
def test_random_patterns_match_as_in_the_language(tmp_path, language):
    hold_against_the_language(tmp_path, language, 2, 200)


def test_spellings_and_encodings(write):
    big = {number: number for number in range(40)}
    path = write(
        record(("ids", pid(7), ref(1), port(5))),
        record(("ids", pid(7, "b@h.x"), ref(9), port(6))),
        record(("same", big, dict(reversed(big.items())))),
        record(("same", big, big | {3: 3.0})),
        record(("same", [string("ab")], [[97, 98]])),
        record(("same", pid(7), pid(7, creation=2))),
        record(("list", cons(1, cons(2, string("\3"))))),
        record(("text", b"hi", "Elixir.Foo", ("call", [("k", 1)]))),
    )
    for pattern, expected in [
        ("{ids, <0.7.0>, _, _}", 2),
        ("{:ids, #PID<8561.7.0>, _, _}", 2),
        ("#PID<b@h.x.7.0>", 1),
        ("{_, <a@h.7.0>, #Ref<0.3.2.1>, #Port<0.5>}", 1),
        ("#Reference<a@h.3.2.9>", 1),
        ("<0.7.1>", 0),
        ("{_, P, R, Q} when is_pid(P) and is_reference(R) and is_port(Q) and P /= <a@h.7.0>", 1),
        ("{same, X, X}", 2),
        ("{same, #{3 => 3}, #{3 => 3.0}}", 1),
        ("{list, [1, 2, 3]}", 1),
        ("[2, 3]", 0),
        ("[]", 0),
        ("{:call, k: 1}", 1),
        ("[k: _]", 1),
        ('"hi"', 0),
        ('{:text, "h\\x69", Foo, _}', 1),
        ("Bar", 8),
        ("{_, [n | _]} when n < 3", 1),
    ]:
        count(path, pattern, expected=expected)
    count(path, '"hi"', "--syntax=elixir", expected=1)
    count(path, "Bar", "--syntax=elixir", expected=0)
    count(path, "{ids, _, _, _}", "--match=<a@h.7.0>", expected=1)


def test_a_record_stands_for_each_definition_with_its_fields(write, tmp_path):
    write(b"-record(state, {a, b}).\n-record(none, {}).", name="m.erl")
    write(b"-record(state, {b}).", name="n.erl")
    path = write(*(record(("in", term)) for term in [("state", 1, 2), ("state", 2), ("state", 2, 1, 0), ("none",)]))
    for pattern, expected in [("#state{b = 2}", 2), ("#state{a = _}", 1), ("state(a: 2)", 0), ("#none{}", 1)]:
        count(path, pattern, "--records", tmp_path, expected=expected)
    for pattern, cause in [("#state{c = 1}", "no field c"), ("#s{}", "no definition"), ("#state{a=1,a=1}", "twice")]:
        assert cause in erltrace("grep", "--match", pattern, "--records", tmp_path, path, status=2).stderr.decode()


BAD_PATTERNS = [
    ("{a, b", 6, "Erlang: expected ',' or '}', but the pattern ends"),
    ("{:é, ]", 6, "Elixir: expected a term, but found ']'"),
    ("#{K := 1}", 3, "Erlang: a map's key can have no variable or wildcard"),
    ("{ok, #state{}}", 7, "Erlang: the record state needs a source folder"),
    ("{N} when M > 3", 10, "Erlang: the variable M is not in the pattern"),
    ("X when X > {1}", 10, "Erlang: only numbers, atoms and binaries can be put in order"),
    ("X when hd(X) > 1", 8, "Erlang: hd cannot be used here"),
    ("<<_/binary, 1>>", 13, "Erlang: only the last segment can be without a size"),
    ('%{a: "b}', 6, "Elixir: this quote is not closed"),
    ("#PID<0.1>", 1, "Elixir: expected an identifier such as #PID<0.97.0>"),
    ("[" * 5000, 101, "Erlang: more than 100 levels are nested"),
    ("", 1, "Erlang: expected a term"),
]


def test_a_bad_pattern_gets_its_position_and_cause():
    path = SAMPLES / "chat.trace"
    for pattern, position, cause in BAD_PATTERNS:
        result = erltrace("grep", "-c", "--match", pattern, path, status=2)
        assert f"at character {position}, read as {cause}" in result.stderr.decode()
        assert not result.stdout
    assert b"at character 6" in erltrace("check", "--allow-match", "{a, b", path, status=2).stderr
    result = run("tshark", "-r", path, *prefer("{a, b"), "-Y", "erlterm.match")
    assert b"erlterm.pattern: at character 6" in result.stderr and not result.stdout


def nested(depth, before, core, after=b""):
    return Raw(before * depth + encode(core) + after * depth)


def test_flags_cover_the_matching_bytes_even_where_the_tree_is_cut(write):
    wanted = ("ok", 42)
    packed = term_to_binary([wanted] * 2, compressed=True)
    path = write(
        event(pid(1), "receive", [wanted, ("ok", 43), term_to_binary(wanted)]),
        event(pid(1), "receive", nested(1000, b"h\1", wanted)),
        event(pid(1), "receive", packed),
        event(pid(1), "receive", ("ok", 42.0)),
        event(pid(1), "receive", [wanted, b"cut off"])[:-4],
    )
    content = split(path.read_bytes())
    packets = xml.etree.ElementTree.fromstring(tshark(path, *prefer("{ok, 42}"), "-Tpdml")).iter("packet")
    covered = []
    for packet, data in zip(packets, content):
        start = int(packet.find("proto[@name='erltrace']").get("pos"))
        flags = packet.findall(".//field[@name='erlterm.match']")
        covered.append([data[int(flag.get("pos")) - start :][: int(flag.get("size"))] for flag in flags])
    assert covered == [[encode(wanted)] * 2, [encode(wanted)], [encode(packed)] * 2, [], [encode(wanted)]]
    assert matching(path, "erlterm.match", *prefer("{ok, 42}")) == [1, 2, 3, 5]
    assert matching(path, "erlterm.match") == []


@pytest.mark.long
def test_deep_and_long_terms_end_in_time(write):
    """In quadratic time, each of these would take far longer than the runner waits."""
    size = 400_000
    in_binaries = b"".join(b"h\2m" + struct.pack(">IB", 9 * left - 6, 131) for left in range(size, 0, -1))
    path = write(
        record(("deep", nested(size, b"h\2", 1, b"h\1j"))),
        record(("maps", nested(size, b"t\0\0\0\1", 1, b"j"))),
        record(("lists", nested(size, b"l\0\0\0\1", 1, b"j"), nested(size, b"l\0\0\0\0", 1))),
        record(("long", [1000] * size, [1000] * size)),
        record(("binaries", Raw(in_binaries + encode(7) + b"j" * size))),
    )
    for pattern, expected in [
        ("{X, X}", 0),
        ("X = {Y, _} when X == Y", 0),
        ("#{a := _}", 0),
        ("L = [H | T] when L == H; L == T; length(T) < 0", 0),
        ("{long, [_ | T], [_ | T]}", 1),
        ("7", 1),
    ]:
        count(path, pattern, expected=expected)
    assert matching(path, "erlterm.match", *prefer("1000")) == [4]


@pytest.mark.skipif(not HAS_FUNCTION, reason="plugins can add filter functions from 4.4 on")
def test_the_filter_function(write):
    path = write(*(event(pid(1), "receive", term) for term in [("a", 1), ("a", 5), {"k": b"v"}]))
    assert matching(path, 'erlmatch(erltrace, "{a, _}")') == [1, 2]
    assert matching(path, 'erlmatch(erltrace, "{a, _}") && !erlmatch(erltrace, "{a, N} when N > 3")') == [1]
    assert matching(path, r'erlmatch(erltrace, "%{k: \"v\"}")') == [3]
    for wrong, cause in [
        ('erlmatch(erltrace, "{a, b")', "at character 6"),
        ('erlmatch(frame, "a")', "first argument"),
        ('erlmatch("a", "a")', "first argument"),
        ("erlmatch(erltrace, erltrace.tag)", "second argument"),
    ]:
        assert cause in run("tshark", "-r", path, "-Y", wrong, status=4).stderr.decode()


def test_terms_on_the_network(write):
    path = write(udp_capture(term_to_binary(("a", 1)), term_to_binary(("b", 1))), name="udp.pcap")
    options = "-d", "udp.port==9999,erlterm", *prefer("{b, _}")
    assert matching(path, "erlterm.match", *options) == [2]


def test_check_allows_the_problems_whose_frames_match(write):
    path = write(
        event(pid(1), "exit", ("declined", {"code": 402}), at=1),
        event(pid(2), "exit", ("declined", {"code": 500}), at=2),
    )
    below = "--allow-match", "{:declined, %{code: code}} when code < 500"
    assert re.findall(r"^#\d+", erltrace("check", path, status=1).stdout.decode(), re.M) == ["#1", "#2"]
    assert re.findall(r"^#\d+", erltrace("check", *below, path, status=1).stdout.decode(), re.M) == ["#2"]
    assert b"2 crashes allowed" in erltrace("check", *below, "--allow-match", "#{code := 500}", path).stdout


def test_the_manuals_commands_print_what_it_shows():
    examples = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", (ROOT / "docs/patterns.md").read_text(), re.M)
    assert len(examples) >= 3
    for command, shown in examples:
        result = run(*shlex.split(command), cwd=ROOT, status=2 if "at character" in shown else 0)
        assert (result.stderr if result.returncode else result.stdout).decode() == shown

"""Colour, width, progress and help."""
import re
import subprocess

import pytest

from shark import ROOT, SAMPLES, content, dissect, erltrace, trace
from terminals import COLOUR, ERLTRACE, columns, on_terminal, printed, visible
from terms import event, notice, pid, record, string

A, B = pid(1), pid(2)
INCIDENT = SAMPLES / "incident.trace"
REPORTS = [("show", 0), ("explain", 0), ("check", 1)]


def piped(*arguments, **options):
    return erltrace(*arguments, **options).stdout.decode()


@pytest.mark.parametrize("command, status", REPORTS)
def test_colour_is_only_for_a_terminal_that_wants_it(command, status):
    plain = piped(command, INCIDENT, status=status)
    coloured = printed(command, INCIDENT, status=status, width=0)
    assert "\x1b" not in plain and COLOUR.sub("", coloured) == plain
    assert re.search(r"\x1b\[1;31m[^\x1b]*prices[^\x1b]*\x1b\[0m\n", coloured)
    for variables in [{"NO_COLOR": "1"}, {"TERM": "dumb"}]:
        assert printed(command, INCIDENT, status=status, width=0, variables=variables) == plain


def test_rows_have_one_colour_if_the_profile_gives_them_one(write):
    path = write(content(INCIDENT), b"junk" * 9, content(trace("stuck")))
    frames = dissect(path, "frame.coloring_rule.name", options=["-2", "-C", "Erlang", "--color"])
    colours = [re.match(r".*?\x1b\[0m(\x1b\[[\d;]+m)?", line)[1] for line in printed("show", path).splitlines()]
    pairs = set(zip((frame.one("frame.coloring_rule.name") for frame in frames.values()), colours, strict=True))
    assert len(pairs) == len({rule for rule, _ in pairs}) == len({colour for _, colour in pairs}) > 6, pairs


@pytest.mark.parametrize("width", [60, 80, 131])
def test_lines_fit_and_an_exception_stays_whole(write, width):
    stack = [("warehouse_inventory", "reserve_all_items", 2, [("file", string("src/inventory.erl")), ("line", 412)])]
    texts = ["plain " * 40, "注文を確認する" * 30, "e\u0301" * 200]
    path = write(*(event(A, "send", text.encode(), B) for text in texts), event(A, "exit", ("badarith", stack)))
    *sends, crash = visible(printed("show", path, width=width))
    assert len(sends) == 3 and all(columns(line) <= width and line.endswith("…") for line in sends)
    assert columns(sends[0]) == width and columns(sends[1]) >= min(width, 80) - 1
    assert crash.endswith("badarith in warehouse_inventory:reserve_all_items/2 (src/inventory.erl:412)")
    assert printed("show", "--whole", path, width=width).count("plain") == 40


def test_names_give_way_before_the_message(write):
    names = [event(who, "register", "very_long_name_of_a_server_" + last) for who, last in [(A, "a"), (B, "b")]]
    line = visible(printed("show", write(*names, event(A, "send", ("order", 1001, "ready_to_ship"), B)), width=78))[2]
    assert line.endswith("SEND {order,1001,ready_to_ship}") and columns(line) <= 78


@pytest.mark.parametrize("width", [50, 80])
def test_explain_is_wrapped_and_loses_no_word(width):
    plain = piped("explain", trace("phoenix"))
    lines = visible(printed("explain", trace("phoenix"), width=width))
    assert " ".join(lines).split() == plain.split()
    assert max(map(columns, plain.splitlines())) > width
    # A filter is for copying, and a word is never broken.
    assert all(columns(line) <= width or "Filter: " in line or len(line.split()) == 1 for line in lines)
    assert re.findall("Filter: .*", "\n".join(lines)) == re.findall("Filter: .*", plain)


def test_a_waterfall_keeps_its_columns():
    frame = re.search(r"caused_by == (\d+)", piped("explain", trace("phoenix")))[1]
    bars = re.compile(r"^.* [█░·]{20} .*#\d+", re.M)
    plain = piped("explain", "--frame", frame, trace("phoenix"))
    lines = visible(printed("explain", "--frame", frame, trace("phoenix"), width=80))
    assert bars.findall("\n".join(lines)) == bars.findall(plain) != []


@pytest.mark.parametrize("command, status", REPORTS)
def test_text_from_a_trace_cannot_command_the_terminal(write, command, status):
    evil = "x\x1b]0;title\x07\x9b2J\r\x08y"
    path = write(
        notice(evil),
        record(("name", A, evil)),
        event(A, "register", evil),
        event(A, "send", (evil, evil.encode(), string("\x1b[2J")), B),
        event(A, "exit", (evil, [(evil, evil, 0, [("file", string("\x1b[2J")), ("line", 1)])])),
    )
    text = COLOUR.sub("", printed(command, path, status=status))
    assert "title" in text and not re.search("[\0-\x09\x0b-\x1f\x7f-\x9f]", text)


def test_a_file_name_cannot_either(write):
    folder = write(b"no trace", name="\x1b[2J").parent
    write(event(A, "exit", "normal"))
    warning = erltrace("info", folder).stderr.decode()
    assert "\ufffd[2J: not an Erlang trace" in warning and "\x1b" not in warning


def test_long_work_shows_progress_and_wipes_it():
    """A pipe that stands still makes any work long. These copy it first, or read it as it comes."""
    data = content(INCIDENT)
    with (
        on_terminal(ERLTRACE, "explain", "-", stdin=subprocess.PIPE, bufsize=0) as explain,
        on_terminal(ERLTRACE, "grep", "-c", "-", stdin=subprocess.PIPE, bufsize=0, width=20) as grep,
        on_terminal(ERLTRACE, "info", "-", stdin=subprocess.PIPE, bufsize=0, stderr=subprocess.PIPE) as silent,
    ):
        for terminal in (silent, explain, grep):
            terminal.process.stdin.write(data)
        explain.wait_for(r"\rerltrace explain: \d+ s, reading, \d+\.\d\skB")
        grep.wait_for(r"\rerltrace grep: \d+ s,")
        for terminal in (silent, explain, grep):
            terminal.process.stdin.close()
        assert visible(explain.finish()) == piped("explain", INCIDENT).splitlines()
        assert visible(grep.finish()) == ["73"] and max(map(len, grep.text.split("\r"))) < 20
        assert silent.process.stderr.read() == b""


def test_help_takes_a_command():
    assert piped("help") == piped("--help") and piped("help", "record") == piped("record", "--help")
    assert b'unknown command "nothing"' in erltrace("help", "nothing", status=2).stderr


def test_help_gives_the_defaults_of_the_manual():
    manual = (ROOT / "docs/erltrace.1").read_text().replace("\\-", "-")
    found = {}
    for command in re.findall(r"^  (\w+) ", piped("--help"), re.M):
        found |= re.findall(r"^  (?:-\w, )?(--[\w-]+).*\b[Tt]he default is (.*)", piped("help", command), re.M)
    stated = [
        re.search(r"--[\w-]+", entry)[0]
        for entry in re.split(r"^\.(?=TP|PP|S[SH])", manual, flags=re.M)
        if entry.startswith("TP") and re.search(r"\b(the|The) default\b|on by default", entry)
    ]
    assert len(stated) > 10 and [option for option in stated if option not in found] == []
    for option, value in re.findall(r'^\.BI (--[\w-]+) .*\n(?:[^.].*\n)*?The default is (\d+)', manual, re.M):
        assert re.match(r"\d+", found[option])[0] == value
    assert found["--max-seconds"].startswith("60, or none") and found["--max-events"] == "none"

"""erltrace show, against Wireshark's packet list and against traces that are built here."""
import decimal
import os
import re
import select
import signal
import subprocess

import pytest

from shark import INFO, SAMPLES, WITH_PARTIES, content, dissect, erltrace, trace
from terminals import ERLTRACE, on_terminal
from terms import drop, event, pid, record, split

A, B = pid(1), pid(2)
INCIDENT = SAMPLES / "incident.trace"


def shown(*arguments, **options):
    """The time and the rest of each line, by the frame's number."""
    lines = erltrace("show", *arguments, **options).stdout.decode().split("\n")[:-1]
    parts = [re.fullmatch(r"(\d+) +(\S+)  (.*)", line).groups() for line in lines]
    return {int(number): (time, rest) for number, time, rest in parts}


def packet_list(path, options=(), **more):
    fields = INFO, "frame.time_relative", "noise", "socket.bytes"
    return dissect(path, *fields, options=[*WITH_PARTIES, *options], **more)


def assert_same(lines, frames):
    """Wireshark's own dissectors have the word on the bytes of a known protocol."""
    assert list(lines) == list(frames)
    for number, frame in frames.items():
        time, rest = lines[number]
        assert abs(decimal.Decimal(time) - decimal.Decimal(frame.one("frame.time_relative"))) < 1e-6
        if frame["socket.bytes"] and rest != frame.one(INFO):
            assert re.search("  (\\[.*\\] )?(READ|WROTE) ", rest)
        else:
            assert rest == frame.one(INFO), number


@pytest.fixture
def mixed(write):
    """Every kind of damage, between events of which some have no time."""
    good = [event(A, "send", ("n", n), B, at=n * 7) for n in range(8)]
    malformed = good[0][:8] + b"\xee" + good[0][9:]
    return write(
        *good[:2], b"junk" * 9, *good[2:4], malformed, good[4], drop(3), event(B, "receive", ("n", 4)), good[5][:-3]
    )


@pytest.mark.parametrize("name", ["shop", "stuck", "web", "ejabberd-chat", "mixed"])
def test_lines_are_those_of_tshark(name, mixed):
    path = mixed if name == "mixed" else trace(name)
    frames = packet_list(path, options=["-2"])
    assert_same(shown(path), frames)
    assert list(shown(path, "--hide-noise")) == [number for number, frame in frames.items() if not frame["noise"]]
    if name in ("shop", "mixed"):
        assert_same(shown("-", input=content(path)), packet_list("-", input=content(path)))


def test_damage_has_its_lines_and_is_never_passed_over_in_silence(mixed):
    lines = "\n".join(rest for _, rest in shown(mixed).values())
    kinds = ["damaged bytes", "malformed term", "cut short"]
    assert re.findall("|".join(kinds), lines) == kinds
    result = erltrace("show", "--tag", "receive", mixed)
    assert len(result.stdout.splitlines()) == 1 and b"events are missing in 4 places" in result.stderr


def test_only_a_file_knows_its_replies():
    assert "[reply #" in shown(INCIDENT)[36][1]
    assert "[reply #" not in shown("-", input=content(INCIDENT))[36][1]


@pytest.mark.parametrize(
    "name, conditions",
    [
        ("incident", ["--pid", "<0.92.0>", "--tag", "send"]),
        ("incident", ["--match", '{order, _, <<"tea">>, _}']),
        ("incident", ["--frame", "51"]),
        ("flaky", ["--test", "a"]),
    ],
)
def test_conditions_are_those_of_grep(name, conditions):
    data = content(INCIDENT if name == "incident" else trace(name))
    kept = split(erltrace("grep", *conditions, "-", input=data).stdout)
    numbers = list(shown(*conditions, "-", input=data))
    # grep marks the first record that it keeps.
    assert 1 < len(numbers) == len(kept) and [split(data)[number - 1] for number in numbers[1:]] == kept[1:]


def test_a_condition_takes_what_a_line_shows(write):
    path = write(*(record(("trace_ts", pid(7 + n), "send", "ok", B, (1704, 67200 + n, 0))) for n in range(3)))
    west = os.environ | {"TZ": "WEST3:30"}
    assert list(shown(path, "--pid", "<8>")) == list(shown(path, "--after", "0.5", "--before", "2")) == [2]
    assert list(shown(path, "--after", "20:30:01.5", env=west)) == [3]


def test_nothing_to_show_and_mistakes_have_their_statuses():
    assert erltrace("show", "--tag", "none", INCIDENT, status=1).stdout == b""
    assert b"give erlang or elixir" in erltrace("show", "--syntax", "lisp", INCIDENT, status=2).stderr


def test_whole_terms_records_syntax_and_the_time_of_day(write, tmp_path):
    numbers = list(range(1000, 9000))
    path = write(event(A, "send", ("order", 7, numbers), B, at=0), event(A, "send", "ok", B, at=1_500_000))
    (tmp_path / "shop.hrl").write_text("-record(order, {id, items}).")
    assert "…" in shown(path)[1][1]
    assert shown(path, "--whole")[1][1].endswith("{order,7,[%s]}" % ",".join(map(str, numbers)))
    assert "#order{id = 7," in shown(path, "--records", tmp_path)[1][1]
    assert shown(path, "--syntax", "elixir")[2] == ("1.500000", "<0.1.0> → <0.2.0>  SEND :ok")

    new_year = record(("trace_ts", A, "send", "ok", B, (1704, 67200, 42)))  # of 2024, in UTC
    assert shown(write(new_year), "--time-of-day", env=os.environ | {"TZ": "WEST3:30"})[1][0] == "20:30:00.000042"


def test_whole_lines_of_any_length(write):
    texts = [("x" * shift + "😀" * 3000 + "end").encode() for shift in range(4)]
    trace_text = b"** (KeyError) %s end\n    (shop 0.1.0) lib/cart.ex:12: Cart.total/1" % (b"key " * 2000)
    path = write(*(event(A, "send", text, B) for text in texts), event(A, "log", "error", ("string", trace_text)))
    assert ["end" in rest for _, rest in shown(path, "--whole").values()] == [True] * 5


def test_the_bytes_of_a_known_protocol_are_legible():
    lines = [rest.split("  ", 1)[1] for _, rest in shown(trace("web"), "--hide-noise").values() if "  " in rest]
    assert any(line.startswith("READ GET /price") for line in lines)
    assert any(line.startswith("[failed] WROTE HTTP 500 …<HTML>·<HEAD>·<TITLE>Internal Server") for line in lines)
    assert "  WROTE HTTP/1.1 500 Internal Server Error·Date: " in shown(trace("web"))[195][1].replace("[failed] ", "")
    assert any(" READ SELECT 1 [request #" in rest for _, rest in shown(trace("phoenix")).values())


@pytest.mark.parametrize("option, sought", [("--text", "needle"), ("--mentions", "a_needle")])
def test_a_line_shows_the_text_that_was_sought(write, option, sought):
    path = write(event(A, "send", (list(range(1000, 9000)), "a_needle"), B))
    assert "a_needle" not in shown(path)[1][1] and "a_needle" in shown(path, option, sought)[1][1]


def test_a_pipe_gives_each_line_before_the_next_record_has_come():
    """A record that ends in a zero could be one that has borrowed the start of the next."""
    first, second, third = (event(A, "send", word, B, at=0) for word in ("one", "two", "three"))
    assert first.endswith(b"\0")
    with subprocess.Popen([ERLTRACE, "show", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        for data, word in [(first, b"one"), (second + third[:9], b"two"), (third[9:], b"three")]:
            process.stdin.write(data)
            assert select.select([process.stdout], [], [], 20)[0] and word in process.stdout.readline()


def test_a_pipe_that_falters_does_not_make_a_cut_record_whole():
    """The second record lacks its last byte, and the pipe stops just where the third has made up for it."""
    first, second, third = (event(A, "send", word, B, at=at) for at, word in enumerate(["one", "two", "three"], 1))
    arrived, rest = first + second[:-1] + third[:1], third[1:]
    with subprocess.Popen([ERLTRACE, "show", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        process.stdin.write(arrived)
        assert b"one" in process.stdout.readline()
        damaged, last = process.communicate(rest, timeout=20)[0].decode().splitlines()
    assert "damaged" in damaged.lower() and "SEND three" in last


@pytest.mark.parametrize("is_pressed_again", [False, True])
def test_ctrl_c_waits_for_the_last_events_of_a_pipe(is_pressed_again):
    with on_terminal(ERLTRACE, "show", "-", stdin=subprocess.PIPE, bufsize=0) as terminal:
        terminal.process.stdin.write(event(A, "send", "first", B, at=0))
        terminal.wait_for("first")
        terminal.press_ctrl_c()
        terminal.process.stdin.write(event(A, "send", "last", B, at=1))
        terminal.wait_for("last")
        if is_pressed_again:
            terminal.press_ctrl_c()
        terminal.process.stdin.close()
        terminal.finish(-signal.SIGINT if is_pressed_again else 0)

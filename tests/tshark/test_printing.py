"""Labels and Info print as each language does, while filter values keep their released spelling."""
import math
import random
import re
import subprocess

import pytest

from events import described
from shark import INFO, TOOLS, dissect, erltrace, tshark
from terms import Raw, encode, event, pid, string

A, B = pid(1), pid(2)
ELIXIR = ["-o", "erlterm.syntax:elixir"]


def followed(path, *options):
    """Every message of the first stream, printed in full and with no local node."""
    lines = re.findall(r"^[0-9a-f]+$", tshark(path, *options, "-q", "-z", "follow,erltrace,raw,0"), re.M)
    return bytes.fromhex("".join(lines)).decode().split("\n")[:-1]


def elixir(*arguments):
    command = ["elixir", TOOLS / "inspect.exs", *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=200).stdout


def sends(write, *messages):
    return write(*(event(A, "send", message, B) for message in messages))


@pytest.mark.long
def test_random_terms_print_as_in_the_shells_and_read_back(tmp_path):
    path, by_elixir, by_erlang, ours = (tmp_path / name for name in ("trace", "elixir", "erlang", "ours"))
    elixir("record", 1, 600, path, by_elixir, by_erlang)
    printed = followed(path, *ELIXIR)
    assert printed == by_elixir.read_text().split("\n")[:-1]

    # Unlike the shell, we take a binary in UTF-8 for text in any script.
    pairs = zip(followed(path, "-oerlterm.syntax:erlang"), by_erlang.read_text().split("\n")[:-1], strict=True)
    pairs = [pair for pair in pairs if not re.search('<<"[ϩ丠]', pair[0])]
    assert len(pairs) > 500 and [pair for pair in pairs if pair[0] != pair[1]] == []

    ours.write_text("\n".join(printed))
    assert elixir("check", path, ours) == "600 read back\n"


def test_arguments_are_never_text(write):
    hi, location = string("hi"), [("file", string("m.erl")), ("line", 1)]
    export = Raw(b"q" + encode("m") + encode("f") + encode(2))
    expected = {
        "{m,f,[104,105]}": ("m", "f", hi),
        '{m,f,["hi"]}': ("m", "f", [hi]),
        "{call,m,f,[104,105],user}": ("call", "m", "f", hi, "user"),
        "[{1,2},m,f,[104,105]]": [(1, 2), "m", "f", hi],
        "{fun m:f/2,[104,105]}": (export, hi),
        '{m,f,[97,97,97,97,97,97,97,97,97],[{file,"m.erl"},{line,1}]}': ("m", "f", string("a" * 9), location),
        "{'Elixir.M',f,[97,97,97,97,97,97,97,97,97]}": ("Elixir.M", "f", string("a" * 9)),
        '{error,enoent,"hi"}': ("error", "enoent", hi),
        '{put_chars,unicode,"hi"}': ("put_chars", "unicode", hi),
        '{log,info,"a whole sentence"}': ("log", "info", string("a whole sentence")),
        '{1,{m,f},"hi"}': (1, ("m", "f"), hi),
        '{fun m:f/2,"abc"}': (export, string("abc")),
    }
    path = sends(write, *expected.values())
    assert followed(path, "-o", "erlterm.syntax:erlang") == list(expected)
    assert followed(path, *ELIXIR)[:2] == ["{:m, :f, [104, 105]}", '{:m, :f, [~c"hi"]}']


def test_filter_values_keep_their_spelling(write):
    message = (("m", "f", string("È")), [1001], string("\x1b"), b"caf\xe9")
    frame = dissect(sends(write, message), "message", INFO)[1]
    assert frame.one("message") == '{{m,f,"È"},"ϩ",[27],<<99,97,102,233>>}'
    assert frame.one(INFO).endswith('{{m,f,[200]},[1001],"\\e",<<"café">>}')


def test_a_role_is_text_only_in_its_filter_value(write):
    path = write(described(A, child_id=("worker", [1001])), event(A, "send", "x", B))
    assert dissect(path, "from.role", options=["-2"])[2].one("from.role") == '{worker,"ϩ"}'
    assert "{worker,[1001]}" in erltrace("roles", path).stdout.decode()


def test_a_struct_that_no_literal_gives_back_is_printed_in_full(write):
    date = {"__struct__": "Elixir.Date", "calendar": "Elixir.Calendar.ISO", "day": 28, "month": 2, "year": 2100}
    time = {"hour": 10, "minute": 0, "second": 0, "microsecond": (0, 0)}
    zone = {"time_zone": b"Europe/Paris", "zone_abbr": b"CET", "utc_offset": 3600, "std_offset": 0}
    path = sends(
        write,
        date | time | zone | {"__struct__": "Elixir.DateTime"},
        date,
        date | {"day": 29},
        date | {"extra": 1},
        {"__struct__": "Elixir.Range", "first": 1, "last": 2, "step": 0},
        {"__struct__": "Elixir.MapSet", "map": {1: 2}},
        {"__struct__": "Elixir.KeyError", "__exception__": "true", "key": "a"},
        {"__struct__": "Elixir.Regex", "source": b"a\n", "opts": b"x"},
        {"__struct__": "Elixir.Regex", "source": b"a", "opts": ["unicode"]},
    )
    lines = followed(path, *ELIXIR)
    assert lines[0].startswith("%DateTime{calendar: ") and lines[1:] == [
        "~D[2100-02-28]",
        "%Date{calendar: Calendar.ISO, day: 29, month: 2, year: 2100}",
        "%Date{calendar: Calendar.ISO, day: 28, month: 2, year: 2100, extra: 1}",
        "%Range{first: 1, last: 2, step: 0}",
        "%MapSet{map: %{1 => 2}}",
        "%KeyError{key: :a}",
        'Regex.compile!("a\\n", "x")',
        'Regex.compile!("a", [:unicode])',
    ]
    assert dissect(path, INFO, options=ELIXIR)[1].one(INFO).endswith(
        "#DateTime<2100-02-28 10:00:00+01:00 CET Europe/Paris>"
    )


def test_a_float_has_the_fewest_digits_that_read_back(write):
    """Python's repr gives those too, and in this range without an exponent."""
    chance = random.Random(1)
    floats = [2.0**power for power in range(-6, 50)] + [123456789012345.125, 123456789012345.375, 0.1, 0.3, -2.5]
    floats += [math.nextafter(each, towards) for each in floats for towards in (0, math.inf)]
    floats += [round(10 ** chance.uniform(-1, 14), chance.randrange(1, 18)) for _ in range(5000)]
    rows = [tuple(floats[at : at + 100]) for at in range(0, len(floats), 100)]
    printed = [frame.one("message") for frame in dissect(sends(write, *rows), "message").values()]
    assert printed == ["{" + ",".join(map(repr, row)) + "}" for row in rows]

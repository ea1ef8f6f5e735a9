"""Our fields against Erlang's own reading of the same records."""
import collections
import re
import subprocess
import sys

import pytest

from shark import BUILD, DATA, TOOLS, content, dissect, erlang, trace, tshark


def crosscheck(*arguments):
    result = subprocess.run(
        [sys.executable, TOOLS / "crosscheck.py", "--tshark", f"'{BUILD}/run' tshark", *arguments],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_release_agrees(write):
    """Traces can be joined end to end, which saves starting tshark for each."""
    files = [path for path in sorted((DATA / "otp").glob("*.gz")) if "killed" not in path.name]
    assert len(files) > 60
    crosscheck(write(*map(content, files), content(trace("otp29-killed"))))


@pytest.mark.exhaustive
def test_links_agree(write):
    protocols = [
        write(content(trace(f"otp{release}-gen_server")), content(trace(f"otp{release}-protocols")), name=str(release))
        for release in (18, 22, 23, 24, 26, 29)
    ]
    crosscheck("--links", *protocols, *map(trace, ("otp29-events", "otp29-busy", "incident", "elixir-genserver-task")))


@pytest.mark.parametrize("name", ["otp25-fprof", "otp29-fprof"])
def test_counts_and_own_times_agree_with_fprof(write, name):
    path = write(content(trace(name)))
    analysed = {
        function: (int(count), float(own))
        for function, count, own in map(str.split, erlang("fprof.escript", path).splitlines())
    }
    calls = collections.defaultdict(list)
    for frame in dissect(path, "mfa", "own_time", options=["-2", "-Y", 'erltrace.tag == "call"']).values():
        calls[frame.one("mfa")].append(frame.number("own_time"))
    assert {function: len(times) for function, times in calls.items()} == {
        f: count for f, (count, _) in analysed.items() if count
    }
    returned = {function: 1000 * sum(times) for function, times in calls.items() if None not in times}
    expected = {function: analysed[function][1] for function in returned}
    # In both files, this is the first function of a process, and its exit comes 3 µs after its return.
    # fprof counts up to the exit.
    expected["subject:nap/1"] -= 0.003
    assert len(returned) > 15 and returned == pytest.approx(expected, abs=1e-6)


@pytest.mark.long
def test_random_terms_read_back_in_both_languages(tmp_path):
    path, lines = tmp_path / "trace", tmp_path / "lines"
    erlang("random_terms.escript", "record", 1, 1500, path)
    elixir = ["-o", "erlterm.syntax:elixir"]
    lines.write_text("\n".join(frame.one("message") for frame in dissect(path, "message", options=elixir).values()))
    assert erlang("random_terms.escript", "check", 1, 1500, lines) == "3000 read back\n"

    followed = re.findall(r"^[0-9a-f]+$", tshark(path, *elixir, "-q", "-z", "follow,erltrace,raw,0"), re.M)
    lines.write_bytes(bytes.fromhex("".join(followed)))
    assert (
        subprocess.run(["elixir", TOOLS / "read_back.exs", path, lines], stdout=subprocess.PIPE, text=True).stdout
        == "3000 read back\n"
    )

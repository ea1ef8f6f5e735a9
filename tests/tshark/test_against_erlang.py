"""Our fields against Erlang's own reading of the same records."""
import collections
import subprocess
import sys

import pytest

from shark import BUILD, DATA, TOOLS, content, dissect, erlang, trace


def crosscheck(*arguments):
    result = subprocess.run([sys.executable, TOOLS / "crosscheck.py", "--tshark", f"'{BUILD}/run' tshark", *arguments],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_release_agrees(write):
    """Traces can be joined end to end, which saves starting tshark for each."""
    files = [path for path in sorted((DATA / "otp").glob("*.gz")) if "killed" not in path.name]
    assert len(files) > 60
    crosscheck(write(*map(content, files), content(trace("otp29-killed"))))


def test_links_agree(write):
    protocols = [write(content(trace(f"otp{release}-gen_server")), content(trace(f"otp{release}-protocols")), name=str(release))
                 for release in (18, 22, 23, 24, 26, 29)]
    crosscheck("--links", *protocols, *map(trace, ("otp29-events", "otp29-busy", "incident", "elixir-genserver-task")))


@pytest.mark.parametrize("name", ["otp25-fprof", "otp29-fprof"])
def test_counts_and_own_times_agree_with_fprof(write, name):
    path = write(content(trace(name)))
    analysed = {function: (int(count), float(own)) for function, count, own in map(str.split, erlang("fprof.escript", path).splitlines())}
    calls = collections.defaultdict(list)
    for frame in dissect(path, "mfa", "own_time", options=["-2", "-Y", 'erltrace.tag == "call"']).values():
        calls[frame.one("mfa")].append(frame.number("own_time"))
    assert {function: len(times) for function, times in calls.items()} == {f: count for f, (count, _) in analysed.items() if count}
    returned = {function: 1000 * sum(times) for function, times in calls.items() if None not in times}
    assert len(returned) >= 5 and returned == pytest.approx({function: analysed[function][1] for function in returned}, abs=1e-6)


@pytest.mark.parametrize("seed", [1])
def test_random_terms_read_back(tmp_path, seed):
    erlang("random_terms.escript", "record", seed, 1500, tmp_path / "trace")
    frames = dissect(tmp_path / "trace", "message")
    (tmp_path / "lines").write_text("\n".join(frame.one("message") for frame in frames.values()))
    assert erlang("random_terms.escript", "check", seed, 1500, tmp_path / "lines") == "3000 read back\n"

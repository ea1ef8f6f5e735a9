"""Our fields against Erlang's own reading of the same records."""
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


@pytest.mark.parametrize("seed", [1, 2])
def test_random_terms_read_back(tmp_path, seed):
    erlang("random_terms.escript", "record", seed, 1500, tmp_path / "trace")
    frames = dissect(tmp_path / "trace", "message")
    (tmp_path / "lines").write_text("\n".join(frame.one("message") for frame in frames.values()))
    assert erlang("random_terms.escript", "check", seed, 1500, tmp_path / "lines") == "3000 read back\n"

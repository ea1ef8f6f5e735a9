"""Scores the analysis on a recorded run of random programs that noted what they really did."""
import shlex
import subprocess

import pytest

from shark import BUILD, DATA, ROOT

SCORE = ROOT / "tests/truth/score"
TSHARK = shlex.join([str(BUILD / "run"), "tshark"])

# No trace shows which of two equal messages came from an untraced sender.
PROVABLE = "^(?!messages_untraced_rivals)"


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("truth")
    subprocess.run(["tar", "-xf", DATA / "truth/run.tar.xz", "-C", folder], check=True)
    return folder


def score(folder, scenarios):
    command = [SCORE, "--list", "--only", scenarios, "--tshark", TSHARK, folder]
    return subprocess.run(command, capture_output=True, text=True)


def test_nothing_is_wrong_without_a_mark_and_most_is_right_without_one(run):
    result = score(run, PROVABLE)
    assert result.returncode == 0, result.stdout + result.stderr
    right, doubted, missing, guessed, wrong = map(int, result.stdout.splitlines()[-1].split()[1:])
    assert right >= 0.95 * (right + missing + guessed + wrong) > 10_000
    assert doubted <= 0.2 * right


def test_the_scorer_notices_a_wrong_claim(run, tmp_path):
    (tmp_path / "remote.trace").write_bytes((run / "remote.trace").read_bytes())
    (tmp_path / "remote.truth").write_text((run / "remote.truth").read_text().replace('["answered"]', '["late"]'))
    result = score(tmp_path, "remote")
    assert result.returncode == 1 and "erltrace.outcome is answered, not late" in result.stdout

"""Scores the analysis on a recorded run of random programs that noted what they really did."""
import shlex
import subprocess

import pytest

from shark import BUILD, DATA, ROOT

SCORE = ROOT / "tests/truth/score"
TSHARK = shlex.join([str(BUILD / "run"), "tshark"])


def unpack(name, tmp_path_factory):
    folder = tmp_path_factory.mktemp(name)
    subprocess.run(["tar", "-xf", DATA / f"truth/{name}.tar.xz", "-C", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return unpack("run", tmp_path_factory)


@pytest.fixture(scope="module")
def causes(tmp_path_factory):
    return unpack("causes", tmp_path_factory)


def score(folder, scenarios):
    command = [SCORE, "--list", "--only", scenarios, "--tshark", TSHARK, folder]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.long
def test_nothing_is_wrong_without_a_mark_and_most_is_right_without_one(run):
    result = score(run, "")
    assert result.returncode == 0, result.stdout + result.stderr
    right, doubted, missing, guessed, wrong = map(int, result.stdout.splitlines()[-1].split()[1:])
    assert right >= 0.95 * (right + missing + guessed + wrong) > 10_000
    assert doubted <= 0.2 * right


def test_the_scorer_notices_a_wrong_claim(run, tmp_path):
    (tmp_path / "remote.trace").write_bytes((run / "remote.trace").read_bytes())
    (tmp_path / "remote.truth").write_text((run / "remote.truth").read_text().replace('["answered"]', '["late"]'))
    result = score(tmp_path, "remote")
    assert result.returncode == 1 and "erltrace.outcome is answered, not late" in result.stdout


def share_right(table, kind):
    rows = [[int(word) for word in line.split()[-5:]] for line in table.splitlines() if f" / {kind}" in line]
    right, _, missing, guessed, wrong = map(sum, zip(*rows))
    assert right > 100
    return right / (right + missing + guessed + wrong)


@pytest.mark.parametrize("recorded, least", [("evidence", 0.99), ("seq_trace_two", 0.99),
                                             ("seq_trace_timers", 0.9), ("plain", 0.7)])
def test_behaviours_sends_have_the_right_cause_and_nothing_is_wrong_without_a_mark(causes, recorded, least):
    result = score(causes, recorded)
    assert result.returncode == 0, result.stdout + result.stderr
    assert share_right(result.stdout, "send of a behaviour") >= least
    if "seq_trace" not in recorded:
        assert share_right(result.stdout, "time") >= min(least, 0.95)
        assert share_right(result.stdout, "queued behind") >= min(least, 0.95)


def test_the_scorer_notices_a_wrong_time(causes, tmp_path):
    name = "causes_evidence"
    (tmp_path / f"{name}.trace").write_bytes((causes / f"{name}.trace").read_bytes())
    (tmp_path / f"{name}.truth").write_text((causes / f"{name}.truth").read_text().replace("[-200,", "[200,"))
    result = score(tmp_path, name)
    assert result.returncode == 1 and "erltrace.time.waiting is 0.000000000, not 200 to" in result.stdout


@pytest.mark.long
def test_a_recording_without_its_evidence_is_scored_against_its_takes(causes):
    command = [ROOT / "tests/truth/against_takes", "--tshark", TSHARK, causes / "causes_evidence.trace"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    right, doubted, missing, guessed, _ = map(int, result.stdout.splitlines()[-1].split()[:5])
    assert right >= 0.7 * (right + missing + guessed) > 400
    assert doubted and guessed

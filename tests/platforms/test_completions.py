"""The completions, each in its own shell."""
import os
import pty
import select
import subprocess

import pytest

from desktop import wait_for
from shark import BUILD, ROOT

FOLDER = ROOT / "src/cli/completions"
CASES = [
    ("erltrace expl", "explain"),
    ("erltrace record --until", "--until-crash"),
    ("erltrace grep --out", "--output"),
]


@pytest.fixture(autouse=True)
def on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", f"{BUILD}/bin:{os.environ['PATH']}")


@pytest.mark.parametrize("typed, word", CASES)
@pytest.mark.parametrize(
    "shell, setup",
    [
        ("bash --norc -i", f"source {FOLDER}/erltrace.bash"),
        ("zsh -f -i", f"fpath=({FOLDER} $fpath); autoload compinit; compinit -u -D"),
    ],
    ids=["bash", "zsh"],
)
def test_shells_complete_at_a_tab(shell, setup, typed, word, tmp_path):
    """After the tab, Ctrl-A goes to the start of the line, which is then echoed to a file and not run."""
    ours, theirs = pty.openpty()
    with subprocess.Popen(shell.split(), stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True) as process:

        def written(name):
            while select.select([ours], [], [], 0)[0]:
                os.read(ours, 4096)
            return (tmp_path / name).exists() and (tmp_path / name).read_text()

        try:
            os.write(ours, f"{setup}; bindkey -e; cd {tmp_path}; echo yes >ready\n".encode())
            wait_for("the shell", lambda: written("ready"))
            os.write(ours, f"{typed}\t\x01>line echo \n".encode())
            assert wait_for("the line", lambda: written("line")).split()[-1] == word
        finally:
            process.kill()


@pytest.mark.parametrize("typed, word", CASES)
def test_shells_include_fish(typed, word):
    script = f"source {FOLDER}/erltrace.fish; complete -C '{typed}'"
    assert subprocess.run(["fish", "-c", script], capture_output=True, text=True).stdout.split("\t")[0] == word

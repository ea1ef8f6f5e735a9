"""erltrace record into erltrace show, on one terminal."""
import re
import shlex

import pytest

from capturing import running_node
from recording import record
from terminals import ERLTRACE, on_terminal, visible


@pytest.mark.long
def test_show_follows_a_node(tmp_path):
    with running_node(tmp_path) as node:
        recorder = [ERLTRACE, "record", node.name, "--cookie-file", tmp_path / "cookie", "--processes", "worker"]
        pipeline = f"trap : INT; set -o pipefail; {shlex.join(map(str, recorder))} -o - | {ERLTRACE} show -"
        with on_terminal("bash", "-c", pipeline, env=node.env) as terminal:
            terminal.wait_for("Ctrl-C stops it")
            node("worker ! {burst, 1, first}")
            terminal.wait_for(r"SEND \{1,first\}")
            node("worker ! {burst, 500, last}, worker ! {apply, erlang, send, [self(), done]}, receive done -> ok end")
            terminal.press_ctrl_c()
            text = terminal.finish()
        node.wait_until_clean()
    ours = [line for line in visible(text) if re.match(r"\d+ +-?\d+\.\d{6}  ", line)]
    assert [int(line.split()[0]) for line in ours] == list(range(1, len(ours) + 1)) and "STOPPED" in ours[-1]
    assert re.findall(r"SEND \{(\d+),last\}", text) == [str(number) for number in range(1, 501)]
    assert "Stopped at your request" in visible(text) and "\r" not in text


@pytest.mark.long
def test_a_program_in_elixir_gets_that_profile(output):
    text = record("-o", output, "--", "elixir", "-e", "Agent.start_link(fn -> 1 end)").stderr
    assert text.endswith(f"wireshark -C Elixir {output}\n")

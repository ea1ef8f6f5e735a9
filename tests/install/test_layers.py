"""The build refuses what the architecture forbids. Each case is compiled as a file of its layer would be."""
import json
import shlex
import subprocess

import pytest

from shark import BUILD, ROOT

LAYERS = "platform etf syntax framing event secrets probes input analysis report live cli".split()


def compile_in(layer, source, folder):
    entries = json.loads((BUILD / "compile_commands.json").read_text())
    entry = next(entry for entry in entries if f" CMakeFiles/{layer}.dir/" in entry["command"])
    command = shlex.split(entry["command"])
    flags = [word for word in command[: command.index("-o")] if word != "-Werror"]
    (folder / "case.c").write_text(source)
    return subprocess.run([*flags, "-fsyntax-only", folder / "case.c"], capture_output=True, text=True)


def include(layer):
    return f'#include "{layer}/{min((ROOT / "src" / layer).glob("*.h")).name}"\n'


def test_every_folder_is_a_layer():
    assert {path.name for path in (ROOT / "src").iterdir() if path.is_dir()} == set(LAYERS)


@pytest.mark.parametrize("lower, upper", zip(LAYERS, LAYERS[1:]))
def test_includes_point_only_down(tmp_path, lower, upper):
    assert compile_in(upper, include(lower), tmp_path).returncode == 0
    assert "No such file" in compile_in(lower, include(upper), tmp_path).stderr


def test_the_core_cannot_include_wireshark(tmp_path):
    assert "No such file" in compile_in(LAYERS[-1], "#include <epan/packet.h>\n", tmp_path).stderr


@pytest.mark.parametrize("use, allowed", [("a == b", True), ("a == process", False), ("(a = process)", False)])
def test_ids_of_different_things_do_not_mix(tmp_path, use, allowed):
    source = f'#include "analysis/ids.h"\nint f(EventId a, EventId b, ProcessId process) {{ return {use} && b; }}\n'
    assert (compile_in("analysis", source, tmp_path).returncode == 0) == allowed

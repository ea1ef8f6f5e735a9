"""The extcap program's side of its protocol with Wireshark."""
import re
import socket
import subprocess

import pytest

from capturing import EXTCAP, started
from shark import bare_environment, run
from terms import event, pid

GOOD = event(pid(1), "receive", "good", at=1)
PORT = ["--extcap-interface", "erltrace-port"]
SSH = {"SSH_CONNECTION": "192.0.2.1 50000 192.0.2.2 22"}
SSH_FILTER = "not (tcp port 50000 and host 192.0.2.1 and tcp port 22 and host 192.0.2.2)"


def ask(*arguments, env=None):
    result = subprocess.run([EXTCAP, *arguments], env=env, capture_output=True, text=True, timeout=30)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def capture_one_event(output, *arguments, env=None):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(30)
        command = [EXTCAP, *PORT, "--capture", "--fifo", output, *arguments, "--port", listener.getsockname()[1]]
        with started(*command, env=env, stderr=subprocess.PIPE) as capture:
            with listener.accept()[0] as peer:
                peer.sendall(GOOD)
            assert capture.communicate(timeout=30)[1] == b"" and capture.returncode == 0
    assert output.read_bytes().endswith(GOOD)
    return output.read_bytes()


def test_both_interfaces_are_listed():
    listed = run("tshark", "-D").stdout.decode()
    assert "erltrace-port (Erlang trace port)" in listed and "erltrace-node (Erlang node)" in listed


def test_it_tells_its_version():
    version = re.fullmatch(r"erltrace-capture (\d[\d.]+)\n", ask("--version"))[1]
    assert ask("--extcap-version") == ask("--extcap-version=9.9") == f"extcap {{version={version}}}\n"


@pytest.mark.parametrize(
    "more",
    ["--extcap-version", "--extcap-version=9.9", "--log-level debug --log-file log", "--extcap-new 1", "--new=1 -n"],
)
def test_further_arguments_do_not_change_an_answer(more):
    for question in ["--extcap-interfaces"], [*PORT, "--extcap-config"], [*PORT, "--extcap-dlts"]:
        assert ask(*more.split(), *question) == ask(*question, *more.split()) == ask(*question) != ""


def test_an_unknown_request_gets_an_empty_answer():
    assert ask(*PORT, "--extcap-cleanup-postkill") == ""


def test_a_capture_goes_on_after_an_unknown_option_but_names_it(tmp_path):
    captured = capture_one_event(tmp_path / "out", "--log-level=debug", "--extcap-new", "1", "--cookie=hush")
    assert re.findall(rb"unknown option (\S+)", captured) == [b"--cookie"] and b"hush" not in captured


@pytest.mark.parametrize(
    "env, preset",
    [
        (SSH, SSH_FILTER),
        (
            {"SSH_CONNECTION": "fe80::1%eth0 50000 fe80::2%eth0 22"},
            "not (tcp port 50000 and host fe80::1 and tcp port 22 and host fe80::2)",
        ),
        ({"SSH_CLIENT": "192.0.2.1 50000 22"}, "not (tcp port 50000 and host 192.0.2.1 and tcp port 22)"),
        ({"REMOTEHOST": "desk.example"}, "not host desk.example"),
        ({"DISPLAY": "tcp/desk.example:0.0"}, "not host desk.example"),
    ],
    ids=["ssh", "ssh with zones", "older ssh", "remote host", "remote display"],
)
def test_the_filter_that_wireshark_presets_is_accepted(tmp_path, env, preset):
    env = bare_environment(**env)
    assert ask(*PORT, "--extcap-capture-filter", preset, env=env) == ""
    capture_one_event(tmp_path / "out", "--extcap-capture-filter", preset, env=env)


@pytest.mark.parametrize("env, typed", [({}, SSH_FILTER), (SSH, "tcp"), (SSH, f"{SSH_FILTER} and port 80")])
def test_a_filter_that_the_user_typed_is_refused(tmp_path, env, typed):
    env = bare_environment(**env)
    assert "not supported" in ask(*PORT, "--extcap-capture-filter", typed, env=env)
    command = [EXTCAP, *PORT, "--capture", "--fifo", tmp_path / "out", "--extcap-capture-filter", typed]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=30)
    assert result.returncode == 1 and "takes no capture filter" in result.stderr

"""erltrace record on one running node."""
import os
import pty
import re
import resource
import shutil
import signal
import socket
import stat
import subprocess

import pytest

from capturing import COOKIE, helper_of, running_node, started
from desktop import wait_for
from recording import ERLTRACE, arguments_for, bursts, notices, record, recording, records, seconds, summary
from recording import wait_for_bytes
from shark import ROOT, bare_environment

WORKER = ["--processes", "worker", "--events", "send"]


@pytest.fixture
def node(tmp_path):
    with running_node(tmp_path) as running:
        yield running


def burst(node, count, word):
    """Returns once the worker has sent them all."""
    node(
        f"worker ! {{burst, {count}, {word}}}, worker ! {{apply, erlang, send, [self(), done]}}, "
        "receive done -> ok end"
    )


def test_ctrl_c_delivers_the_last_events_into_a_private_file(tmp_path, output):
    output.write_text("older")
    output.chmod(0o666)
    with running_node(tmp_path, name="target@" + socket.gethostname().split(".")[0], address="127.0.0.1") as node:
        # The host's name need not stand for the loopback address, on which alone the node listens.
        (tmp_path / "inetrc").write_text(
            f'{{host, {{127,0,0,1}}, ["{node.name.split("@")[1]}"]}}. {{lookup, [file]}}. {{hosts_file, ""}}.'
        )
        env = node.env | {"ERL_INETRC": str(tmp_path / "inetrc")}
        with recording("target", *arguments_for(node), env=env, start_new_session=True) as process:
            burst(node, 500, "last")
            os.killpg(process.pid, signal.SIGINT)
            text = summary(process)
        node.wait_until_clean()
    lines = records(output)
    events = [line for line in lines if re.match(r"\{trace_ts,[^,]*,(?!took,|log,)", line)]
    assert bursts(lines, "last") == list(range(1, 501))
    assert f"Stopped at your request\n{output}: {len(events)} events, 0 lost" in text
    assert f"erltrace show {output}\n  or: wireshark -C Erlang {output}\n" in text and "\r" not in text
    assert stat.S_IMODE(output.stat().st_mode) == 0o600


def test_it_streams_and_stops_at_a_limit(node, output):
    arguments = [node.name, "--cookie-file", node.folder / "cookie", "-o", "-", "--max-events", 200, *WORKER]
    with recording(*arguments, "--no-evidence", env=node.env, stdout=subprocess.PIPE) as process:
        burst(node, 100, "early")
        streamed = b""
        while streamed.count(b"early") < 100:
            streamed += os.read(process.stdout.fileno(), 65536) or pytest.fail("the stream ended")
        burst(node, 300, "late")
        output.write_bytes(streamed + process.stdout.read())
        assert "limit of 200 events (--max-events)\nstandard output: 200 events" in summary(process)
    lines = records(output)
    assert bursts(lines, "late") == list(range(1, 100)) and "limit of 200 events" in notices(lines)[-1]
    assert not any(line.startswith("{process,") for line in lines)


@pytest.mark.parametrize(
    "victim, status, cause",
    [
        ("command", -9, None),
        pytest.param("helper", 2, "the Erlang helper was ended by signal 9", marks=pytest.mark.long),
        pytest.param("node", 2, "the connection to the node was lost", marks=pytest.mark.long),
    ],
)
def test_what_was_written_survives_a_kill(node, output, victim, status, cause):
    (temporary := node.folder / "temporary").mkdir()
    env = node.env | {"TMPDIR": str(temporary)}
    with recording(node.name, *arguments_for(node, "--functions", "lists:seq"), env=env) as process:
        burst(node, 50, "kept")
        wait_for_bytes(output, rb"h\x02a\x32(d\0|w)\x04kept")  # {50, kept}
        os.kill({"command": process.pid, "helper": helper_of(process), "node": node.process.pid}[victim], 9)
        text = summary(process, status)
    lines = records(output)
    assert bursts(lines, "kept") == list(range(1, 51))
    if cause:
        assert cause in text and cause in notices(lines)[-1]
    wait_for("the temporary files to go", lambda: not list(temporary.iterdir()), 10)
    if victim != "node":
        node.wait_until_clean()


@pytest.mark.long
def test_a_failed_start_names_its_cause_and_keeps_the_old_file(node, output):
    output.write_text("older")
    (node.folder / "wrong").write_text("biscuit")
    for arguments, cause in [
        (["nobody@localhost"], "epmd on localhost lists only [target]"),
        ([node.name, "--cookie-file", node.folder / "wrong"], "the cookie is wrong"),
        ([node.name, "--functions", "lists:nothing"], "lists:nothing matches no function"),
        ([node.name, "target@127.0.0.1"], "one has a long name and the other a short one"),
    ]:
        text = record(*arguments_for(node), *arguments, env=node.env, status=2).stderr
        assert cause in text and COOKIE not in text and text.count("\n") == 1
    assert output.read_text() == "older" and not list(node.folder.glob(".erltrace*"))
    node.wait_until_clean()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "no node, release or command"),
        (["--"], "no command after --"),
        (["a@b", "--", "true"], "not both"),
        (["a@b", "--vm", "2"], "--vm needs a command"),
        (["a@b", "--keep", "soon"], "--keep must be a positive number"),
        (["a@b", "--keep-size", "1"], "--keep-size needs --keep"),
        (["a@b", "--until-crash", "--events", "send"], "needs procs"),
        (["a@b", "--until-crash", "--events", "sockets"], "escript is not on the PATH"),
        (["a@b", "--events", "sned"], 'unknown event "sned"'),
        (["a@b", "--max-cpu", "101"], "--max-cpu must be a positive number up to 100 or none"),
        (["a@b", "--max-term-size", "none"], "--max-term-size must be a positive number"),
        (["a@b", "--tracer", "dbg"], "--tracer is native or erlang"),
        (["--functions", "caf\udce9", "--", "true"], "--functions is not UTF-8"),
        (["a@b", "-o", "no/folder"], "no/folder: No such file"),
        (["a@b"], "escript is not on the PATH"),
        (["--release", "."], ". is not the folder of a release"),
        (["--", "no-such-program"], "cannot run no-such-program"),
    ],
    ids=str,
)
def test_mistakes_on_the_command_line(tmp_path, arguments, cause):
    assert cause in record(*arguments, status=2, cwd=tmp_path, env=bare_environment(PATH="/nowhere")).stderr


@pytest.mark.long
def test_an_unset_variable_is_named_as_such(node, output):
    homeless = {name: value for name, value in node.env.items() if name != "HOME"}
    assert "HOME is not set" in record(node.name, "-o", output, status=2, env=homeless).stderr
    assert "is no node name" in record("", *arguments_for(node), status=2, env=node.env).stderr


@pytest.mark.long
def test_progress_shows_on_a_terminal(node):
    ours, theirs = pty.openpty()
    with started(ERLTRACE, "record", node.name, *arguments_for(node, *WORKER), env=node.env, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"0 events" not in shown:
            shown += os.read(ours, 4096)
        burst(node, 41, "x")
        while b" 42 events, 0 lost" not in shown:
            shown += os.read(ours, 4096)
        process.terminate()
        assert process.wait(60) == 0
    os.close(ours)


@pytest.mark.long
def test_a_full_disk_leaves_whole_records(node, output):
    with recording(node.name, *arguments_for(node, *WORKER), env=node.env) as process:
        burst(node, 10, "fits")
        wait_for_bytes(output, rb"done")
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (output.stat().st_size + 1000,) * 2)
        burst(node, 1000, "more")
        assert "cannot write" in summary(process, 2)
    assert bursts(records(output), "fits") == list(range(1, 11))
    node.wait_until_clean()


@pytest.mark.long
def test_until_crash_keeps_the_last_seconds_and_who_is_who(node, output):
    with recording(node.name, *arguments_for(node, "--keep", 2, "--until-crash"), env=node.env) as process:
        node(
            "register(elder, spawn(timer, sleep, [infinity])), "
            "{_, Gone} = spawn_monitor(fun() -> register(gone, self()) end), receive {_, Gone, _, _, _} -> ok end, "
            'spawn(fun() -> exit({shutdown, x}) end), file:open("/no/such/file", [read])'
        )
        burst(node, 10, "old")
        node("timer:sleep(2500)")
        assert not output.exists()
        node(
            "spawn(fun() -> Server = self(), Send = fun(M) -> {nobody, node()} ! M end, "
            "spawn(fun() -> monitor(process, Server), Server ! go, receive _ -> Send({1, later}) end end), "
            "receive go -> Send({1, recent}), exit(boom) end end)"
        )
        assert "crashed with boom" in summary(process)
    lines = records(output)
    assert (bursts(lines, "old"), bursts(lines, "recent"), bursts(lines, "later")) == ([], [1], [1])
    names = " ".join(line for line in lines if line.startswith("{name,"))
    assert ",worker," in names and ",elder," in names and ",gone," not in names
    assert notices(lines)[-2] == "Only the last 2 s were kept"
    crash = seconds(next(line for line in lines if ",exit,boom," in line))
    assert crash - min(seconds(line) for line in lines if line.startswith("{trace_ts,")) <= 2


@pytest.mark.long
def test_the_window_is_bounded_in_bytes_and_ctrl_c_writes_it(node, output):
    arguments = arguments_for(node, "--until-crash", "--keep", 600, "--keep-size", 1, "--max-cpu", "none")
    with recording(node.name, *arguments, "--processes", "worker", env=node.env) as process:
        for _ in range(10):
            burst(node, 2000, "x")
        burst(node, 10, "last")
        process.send_signal(signal.SIGINT)
        text = summary(process, 1)
    assert "No process crashed" in text and "no more fit in 1 MB" in text
    assert 200_000 < output.stat().st_size < 1_000_000 and bursts(records(output), "last") == list(range(1, 11))


def test_the_manual_page_has_every_option():
    options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", record("--help").stdout, re.M)
    page = (ROOT / "docs/erltrace.1").read_text().replace("\\", "")
    assert len(options) > 15 and [option for option in options if option not in page] == []


@pytest.mark.long
def test_a_second_signal_does_not_wait_for_a_node_that_hangs(node, output):
    with recording(node.name, *arguments_for(node, *WORKER), env=node.env) as process:
        node.process.send_signal(signal.SIGSTOP)
        wait_for("the command to end", lambda: process.terminate() or process.poll() is not None)
        node.process.send_signal(signal.SIGCONT)
        assert "interrupted before the last events had come" in summary(process, 2)
    assert "interrupted" in notices(records(output))[-1]
    node.wait_until_clean()


def test_escript_can_be_named_where_the_path_lacks_it(node, output):
    options = arguments_for(node, *WORKER, "--max-seconds", 1, "--escript")
    env = node.env | {"PATH": str(node.folder)}
    for tool in ("dirname", "basename"):  # erl is a shell script
        (node.folder / tool).symlink_to(shutil.which(tool))
    assert "is no program" in record(node.name, *options, node.folder, status=2, env=env).stderr
    record(node.name, *options, os.path.realpath(shutil.which("escript")), env=env)
    assert records(output)[0].startswith("{recording,")

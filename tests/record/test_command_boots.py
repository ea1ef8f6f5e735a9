"""erltrace record -- COMMAND begins before anything of the command's runs, and wherever that runs."""
import json
import os
import pty
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from capturing import started, uncompiled_extcap
from desktop import wait_for
from recording import ERLTRACE, notices, record, records
from shark import erltrace

pytestmark = pytest.mark.long

NO_DUMP = os.environ | {"ERL_CRASH_DUMP_SECONDS": "0"}

# Its application fails to start, unless FINE is set.
SHOP = """
-module(shop).
-export([start/2, stop/1, start/0]).
-on_load(loaded/0).
loaded() -> ok.
start(_, _) -> proc_lib:start_link(erlang, apply, [fun cache/0, []]).
stop(_) -> ok.
cache() ->
    os:getenv("SLOW") =/= false andalso (file:write_file("up", "") =:= ok andalso timer:sleep(1000)),
    os:getenv("FINE") =/= false orelse gen_server:call(repo, load),
    register(cache, self()),
    proc_lib:init_ack({ok, self()}),
    receive never -> ok end.
%% For -user.
start() -> spawn(fun() -> exit(early) end), register(user, spawn(timer, sleep, [infinity])).
"""
BUILD_RELEASE = """
{ok, _} = compile:file(shop),
Applications = [{Name, element(2, application:get_key(Name, vsn))} || Name <- [kernel, stdlib]],
Write = fun(File, Term) -> ok = file:write_file(File, io_lib:format("~p.", [Term])) end,
Write("shop.app", {application, shop, [{description, ""}, {vsn, "1"}, {modules, [shop]}, {registered, []},
                                       {applications, [kernel, stdlib]}, {mod, {shop, []}}]}),
Write("shop.rel", {release, {"shop", "1"}, {erts, erlang:system_info(version)}, Applications ++ [{shop, "1"}]}),
ok = systools:make_script("shop", [no_warn_sasl, no_dot_erlang]),
ok = filelib:ensure_dir("lib/shop-1/ebin/"),
{ok, _} = file:copy("shop.beam", "lib/shop-1/ebin/shop.beam"),
[ok = file:make_symlink(code:lib_dir(Name), lists:concat(["lib/", Name, "-", Version]))
 || {Name, Version} <- Applications],
io:put_chars(os:getenv("BINDIR")),
halt().
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The words that start a release as relx makes it: embedded, and with a runtime that has no compiler."""
    root = tmp_path_factory.mktemp("release")
    (root / "shop.erl").write_text(SHOP)
    programs = subprocess.run(["erl", "-noshell", "-eval", BUILD_RELEASE], cwd=root, check=True, capture_output=True,
                              text=True).stdout
    return [shutil.which("env"), f"ROOTDIR={root}", f"BINDIR={programs}", "EMU=beam", "PROGNAME=shop",
            f"{programs}/erlexec", "-noinput", "-mode", "embedded", "-boot", root / "shop"]


def problems(path):
    return json.loads(erltrace("explain", "--json", path).stdout)["problems"]


@pytest.mark.parametrize("tracer", ["native", "erlang"])
def test_a_release_that_dies_while_it_boots(release, output, tracer):
    record("-o", output, "--tracer", tracer, "--", *release, env=NO_DUMP, status=1)
    assert "call to repo failed: noproc" in json.dumps(problems(output)[0])
    assert json.loads(erltrace("explain", "--json", output).stdout)["coverage"]["complete"]
    assert notices(records(output)) == ["The command failed with status 1"]


def test_a_daemon_that_dies_while_it_boots_after_its_command_has_ended(release, tmp_path, output):
    script = f"{shlex.join(map(str, release))} & until test -e up; do sleep 0.1; done"
    record("-o", output, "--", "sh", "-c", script, cwd=tmp_path, env=NO_DUMP | {"SLOW": "1"})
    assert b"call to repo failed: noproc" in erltrace("check", output, status=1).stdout


def test_a_daemon_that_has_booted_is_left_running(tmp_path, output):
    program = 'file:write_file("up", os:getpid()), timer:sleep(60000), halt()'
    script = f"erl -noinput -eval '{program}' >/dev/null 2>&1 & until test -s up; do sleep 0.1; done"
    record("-o", output, "--", "sh", "-c", script, cwd=tmp_path)
    os.kill(int((tmp_path / "up").read_text()), signal.SIGKILL)
    assert erltrace("check", output).stdout == b"Passed.\n"


def test_a_release_without_a_compiler_needs_no_other_erlang(release, output):
    record("-o", output, "--", *release, env=NO_DUMP | {"PATH": "/nowhere"}, status=1)
    assert "call to repo failed: noproc" in json.dumps(problems(output)[0])


def test_without_compiled_code_such_a_release_has_another_erlang_compile(release, tmp_path):
    program = f"""Sources = "{uncompiled_extcap(tmp_path).parent}",
        {{ok, #{{load := Load}}}} = file:script(Sources ++ "/erltrace_code.script"),
        {{error, Why}} = Load(Sources, ".", ""), {{ok, _}} = Load(Sources, ".", "{shutil.which("erl")}"),
        io:format("~ts ~p", [Why, erlang:module_loaded(erltrace_inside)]), halt()"""
    said = subprocess.run([*release, "-eval", program], cwd=tmp_path, env=NO_DUMP | {"FINE": "1"}, text=True,
                          capture_output=True, timeout=60).stdout
    assert "lacks OTP's compiler application, and there is no erl on the PATH" in said and said.endswith(" true")


@pytest.mark.parametrize("flags", [[], ["-user", "none", "-noinput"]], ids=["usual", "traced with the kernel"])
def test_the_kernels_configuration_is_left_alone(release, tmp_path, output, flags):
    (tmp_path / "sys.config").write_text(
        '[{kernel, [{logger, [{handler, default, logger_std_h, #{config => #{file => "own.log"}}}]}]}].')
    program = 'logger:notice("booted from ~p", [init:script_id()]), init:stop()'
    record("-o", output, "--", *release, *flags, "-config", "sys", "-eval", program, cwd=tmp_path,
           env=NO_DUMP | {"FINE": "1"})
    assert 'booted from {"shop","1"}' in (tmp_path / "own.log").read_text()
    assert problems(output) == []


def test_a_releases_application_can_be_named(release, output):
    record("-o", output, "--app", "shop", "--", *release, "-eval", "cache ! hello, timer:sleep(100), halt()",
           env=NO_DUMP | {"FINE": "1"})
    assert any(",'receive',hello," in line for line in records(output))
    # The VM may end by itself, or first be refused for lack of the application.
    result = subprocess.run([ERLTRACE, "record", "-o", output, "--app", "shop", "--", *release], env=NO_DUMP,
                            capture_output=True, text=True, timeout=120)
    assert result.returncode in (1, 2) and "leave those out to record its boot" in result.stderr


def test_the_module_that_user_names(release, output):
    record("-o", output, "--", "erl", "-pa", release[-1].parent, "-user", "shop", "-eval", "timer:sleep(100), halt()")
    assert any(",exit,early," in line for line in records(output))


def test_iex(tmp_path, output):
    (tmp_path / "early.exs").write_text("spawn(fn -> exit(:early) end)\nProcess.sleep(50)\nSystem.halt()")
    terminal, inside = pty.openpty()
    try:
        subprocess.run([ERLTRACE, "record", "-o", output, "--", "iex", "-r", tmp_path / "early.exs"], stdin=inside,
                       stdout=inside, check=True, timeout=120)
    finally:
        os.close(terminal)
        os.close(inside)
    assert b"EXIT :early" in erltrace("check", output, status=1).stdout


def test_a_mix_release_that_reboots_for_its_configuration(tmp_path, output):
    (tmp_path / "mix.exs").write_text("""
        defmodule Shop.Project do
          use Mix.Project
          def project, do: [app: :shop, version: "1.0.0",
                            releases: [shop: [reboot_system_after_config: true, include_erts: false]]]
          def application, do: [mod: {Shop, []}]
        end""")
    for folder, name, text in [
        ("config", "runtime.exs", "import Config\nconfig :shop, server: :repo"),
        ("lib", "shop.ex", "defmodule Shop do\n"
                           "def start(_, _), do: GenServer.call(Application.get_env(:shop, :server), 1)\nend"),
    ]:
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(text)
    subprocess.run(["mix", "release"], cwd=tmp_path, check=True, capture_output=True)
    said = record("-o", output, "--vm", 1, "--", tmp_path / "_build/dev/rel/shop/bin/shop", "start", status=1,
                  env=NO_DUMP | {"RELEASE_DISTRIBUTION": "none"}).stderr
    assert "Erlang VMs" not in said and "not recorded" not in said
    crash, failure = problems(output)
    assert "noproc" in json.dumps(crash) and "repo" in json.dumps(crash) and failure["kind"] == "failed_command"


def test_the_debugger_still_works(output):
    program = "[] = int:interpreted(), self() ! afterwards, init:stop()"
    record("-o", output, "--", "erl", "-noshell", "-eval", program)
    lines = records(output)
    assert any(",send,afterwards," in line for line in lines) and notices(lines) == []


def test_sigterm_is_not_lost_while_the_recording_starts(output):
    """The command stops erltrace, so the kernel's start is held up from when the VM connects."""
    command = ["sh", "-c", "kill -STOP $PPID; exec erl -noshell"]
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        with started(ERLTRACE, "record", "-o", output, "--", *command, env=os.environ | {"TMPDIR": folder}) as process:
            wait_for("the VM to connect", lambda: Path("/proc/net/unix").read_text().count(folder) == 2)
            process.terminate()
            process.send_signal(signal.SIGCONT)
            assert process.wait(20) == 128 + signal.SIGTERM


def test_a_vm_that_starts_when_we_have_gone_runs_as_usual(tmp_path, output):
    record("-o", output, "--", "sh", "-c", 'printf %s "$ERL_AFLAGS" > flags', cwd=tmp_path, status=2)
    result = subprocess.run(["erl", "-noshell", "-eval", 'io:format("ran"), halt()'], capture_output=True, text=True,
                            env=os.environ | {"ERL_AFLAGS": (tmp_path / "flags").read_text()}, timeout=60)
    assert (result.returncode, result.stdout, result.stderr) == (0, "ran", "")


def test_a_temporary_folder_with_an_odd_name(output):
    with tempfile.TemporaryDirectory(prefix="a b'#\\") as folder:
        os.chmod(folder, 0o755)
        program = 'false = os:getenv("ERL_AFLAGS"), halt()'
        record("-o", output, "--", "erl", "-noshell", "-eval", program, env=os.environ | {"TMPDIR": folder})
        assert os.listdir(folder) == []


# The system's own Erlang, which another user can reach.
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "env", "HOME=/", "/usr/bin/erl", "-noshell"]
needs_root = pytest.mark.skipif(os.geteuid() != 0 or not os.path.exists("/usr/bin/erl"),
                                reason="only root can change to another user")


@needs_root
def test_a_command_that_changes_to_another_user(output):
    record("-o", output, "--", *AS_NOBODY, "-eval", 'self() ! last, os:cmd("kill -9 " ++ os:getpid())', cwd="/",
           umask=0o077, status=137)
    lines = records(output)
    assert any(",send,last," in line for line in lines) and notices(lines) == ["The command failed with status 137"]


@needs_root
def test_another_user_cannot_find_the_socket(output):
    script = 'set -- $ERL_AFLAGS; test -S "$3" && echo "$3"; ls "$5"; cat /proc/net/unix'
    said = record("-o", output, "--", *AS_NOBODY[:4], "sh", "-c", script, cwd="/", status=2).stdout
    socket, rest = said.split("\n", 1)
    assert "/erltrace-" in socket and os.path.dirname(socket) in rest
    assert os.path.basename(socket) not in rest


@needs_root
def test_a_temporary_folder_that_the_other_user_cannot_reach_is_named(output):
    with tempfile.TemporaryDirectory() as folder:
        said = record("-o", output, "--", *AS_NOBODY, "-eval", "halt()", cwd="/", env=os.environ | {"TMPDIR": folder},
                      status=2).stderr
    assert f"the VM cannot read {folder}" in said and "Set TMPDIR" in said

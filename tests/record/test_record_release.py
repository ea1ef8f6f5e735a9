"""erltrace record --release."""
import subprocess

import pytest

from capturing import COOKIE, free_port, running_node, started
from desktop import wait_for
from recording import record, records
from shark import bare_environment

pytestmark = pytest.mark.long


def layout(folder, files):
    """A release without a runtime, with these files in its version's folder."""
    version = folder / "release/releases/1.0"
    version.mkdir(parents=True)
    (version.parent / "start_erl.data").write_text("13.1 1.0\n")
    for name, text in files.items():
        (version / name).write_text(text)
    return folder / "release"


@pytest.mark.parametrize(
    "files",
    [
        {"vm.args.src": f"# -sname wrong\n-sname ${{NAME}}@${{HOST_PART:-localhost}}\n\n+K true -setcookie {COOKIE}\n"},
        pytest.param(
            {"env.sh": '# export RELEASE_NODE=wrong\nexport RELEASE_NODE="$NAME@localhost"\n', "../COOKIE": COOKIE},
            marks=pytest.mark.long,
        ),
    ],
    ids=["relx", "mix"],
)
def test_the_name_and_the_cookie_are_found(tmp_path, files):
    with running_node(tmp_path) as node:
        arguments = ["--release", layout(tmp_path, files), "--max-events", 1, "--max-seconds", 1]
        text = record(*arguments, "-o", tmp_path / "out.trace", env=node.env | {"NAME": "target"}).stderr
    assert "recording target@localhost" in text


def test_what_a_release_does_not_tell_is_asked_for(tmp_path):
    release = layout(tmp_path, {"env.sh": "export RELEASE_NODE=shop@$(hostname -i)\n"})
    assert "give the name too" in record("--release", release, status=2).stderr
    assert "releases/COOKIE: no such file" in record("--release", release, "shop@localhost", status=2).stderr
    without_erlang = bare_environment(PATH="/nowhere")
    assert "the release has no runtime" in record("--release", release, status=2, env=without_erlang).stderr


def test_a_mix_release_is_recorded_with_no_other_erlang(tmp_path):
    subprocess.run("mix new shop --sup && cd shop && mix release", shell=True, cwd=tmp_path, check=True)
    release, port = tmp_path / "shop/_build/dev/rel/shop", str(free_port())
    with (release / "releases/0.1.0/env.sh").open("a") as settings:
        settings.write("export RELEASE_NODE=shop@localhost\n")
    with (release / "releases/0.1.0/vm.args").open("a") as flags:
        flags.write('-start_epmd false -kernel inet_dist_use_interface {127,0,0,1}\n')
    env = bare_environment(ERL_EPMD_PORT=port, ERL_EPMD_ADDRESS="127.0.0.1", PATH="/usr/bin:/bin", LANG="C.UTF-8")
    with started("epmd", "-port", port, env=env):
        wait_for("epmd", lambda: subprocess.run(["epmd", "-names"], env=env, capture_output=True).returncode == 0)
        with started(release / "bin/shop", "start", env=env, stdin=subprocess.DEVNULL):
            ask = [release / "bin/shop", "rpc", "true = is_pid(Process.whereis(Shop.Supervisor))"]
            wait_for("the release", lambda: subprocess.run(ask, env=env, capture_output=True).returncode == 0)
            arguments = ["--release", release, "--max-seconds", 1, "-o", tmp_path / "out.trace"]
            record(*arguments, env=env | {"PATH": "/nowhere"})
    assert any(",'Elixir.Shop.Supervisor'" in line for line in records(tmp_path / "out.trace"))

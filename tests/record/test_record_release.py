"""erltrace record --release, on real releases."""
import contextlib
import os
import pathlib
import shutil
import socket
import subprocess

import pytest

from capturing import COOKIE, free_port, helper_of, running_node, started
from desktop import wait_for
from recording import record, recording, records, summary
from releases import NAMED, SYSTEM_PATH, mix_release, relx_release
from shark import bare_environment

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def mix(tmp_path_factory):
    return mix_release(tmp_path_factory.mktemp("mix"))


@pytest.fixture(scope="module")
def relx(tmp_path_factory):
    return relx_release(tmp_path_factory.mktemp("relx"), include_erts=True)


@pytest.fixture
def attach(tmp_path, output):
    """Records a release from a shell that knows nothing: it has no Erlang, and another epmd than the node's."""

    def run(root, *arguments, status=0, **variables):
        env = bare_environment(PATH="/nowhere", HOME=str(tmp_path / "us"), ERL_EPMD_PORT=str(free_port())) | variables
        limits = ["--max-events", 1, "--max-seconds", 1]
        text = record("--release", root, *arguments, *limits, "-o", output, env=env, status=status).stderr
        assert COOKIE not in text
        return text

    return run


@pytest.mark.parametrize(
    "script",
    [
        f"export RELEASE_NODE=shop@localhost RELEASE_COOKIE={COOKIE}",
        f"RELEASE_NODE=shop@localhost; RELEASE_COOKIE=$(echo {COOKIE}); export RELEASE_NODE",
        "export RELEASE_NODE=$RELEASE_NAME@localhost\nif false; then\n  export RELEASE_COOKIE=wrong\nfi",
        'export RELEASE_NODE="${RELEASE_NODE:-shop@${POD}}"',
    ],
    ids=["one line", "computed", "if", "nested"],
)
def test_whatever_env_sh_works_out_is_found(mix, tmp_path, epmd, attach, output, script):
    mix.configure(script=script)
    with mix.running(tmp_path, epmd | {"POD": "localhost"}):
        assert "recording shop@localhost " in attach(mix.root)
    assert any(",'Elixir.Shop.Supervisor'" in line for line in records(output))


def test_a_long_name_with_ipv6_and_a_fixed_port(mix, tmp_path, attach):
    """The name and the protocol are set as on Fly.io."""
    script = (
        'export ERL_AFLAGS="-proto_dist inet6_tcp" RELEASE_DISTRIBUTION=name\n'
        'export RELEASE_NODE="${APP}-${IMAGE##*-}@${ADDRESS}"'
    )
    mix.configure(f"-erl_epmd_port {free_port()}", script, interface="{0,0,0,0,0,0,0,1}")
    variables = {"APP": "shop", "IMAGE": "shop:deployment-01H", "ADDRESS": "::1", "ERL_EPMD_PORT": str(free_port())}
    with mix.running(tmp_path, variables):
        assert "recording shop-01H@::1 " in attach(mix.root)


def test_the_nodes_cookie_is_on_no_command_line_or_environment_of_ours(mix, tmp_path, epmd, output):
    mix.configure()
    with mix.running(tmp_path, epmd | {"RELEASE_COOKIE": COOKIE}):
        with recording("--release", mix.root, "-o", output, env=os.environ | epmd) as process:
            helper = pathlib.Path(f"/proc/{helper_of(process)}")
            assert COOKIE.encode() not in (helper / "cmdline").read_bytes() + (helper / "environ").read_bytes()
            process.terminate()
            summary(process)


def test_a_daemon_is_told_from_its_tools_and_found_through_a_link(mix, tmp_path, epmd, attach):
    mix.configure(script="export RELEASE_NODE=shop@localhost")
    (tmp_path / "current").symlink_to(mix.root)
    env = bare_environment(PATH=SYSTEM_PATH, LANG="C.UTF-8", BOOTED=str(tmp_path / "evaluating")) | epmd
    with mix.running(tmp_path, epmd | {"RELEASE_TMP": str(tmp_path)}, "daemon"), contextlib.ExitStack() as tools:
        for command in "rpc", "eval":
            code = f'File.touch!("{tmp_path / command}"); Process.sleep(:infinity)'
            tools.enter_context(started(mix.root / "bin/shop", command, code, env=env, stdin=subprocess.DEVNULL))
            wait_for(command, (tmp_path / command).exists)
        assert "recording shop@localhost " in attach(tmp_path / "current")


def test_one_of_two_nodes_must_be_chosen(mix, tmp_path, epmd, attach):
    mix.configure()
    one = mix.running(tmp_path, epmd | {"RELEASE_NODE": "one@localhost"})
    two = mix.running(tmp_path, epmd | {"RELEASE_NODE": "two@localhost", "RELEASE_COOKIE": COOKIE})
    with one as first, two as second:
        refusal = attach(mix.root, status=2)
        assert f"one@localhost (process {first})" in refusal and f"two@localhost (process {second})" in refusal
        assert "recording two@localhost " in attach(mix.root, "two")
        assert "recording one@localhost " in attach(mix.root, RELEASE_NODE="one@localhost")
        assert "unknown node three@localhost" in attach(mix.root, RELEASE_NODE="three@localhost", status=2)


@pytest.mark.parametrize(
    "script, status, outcome",
    [
        ("", 2, "shop@127.0.0.1 refused"),
        ('export RELEASE_NODE="${RELEASE_NODE:-shop@localhost}"', 2, "RELEASE_NODE names another"),
        ("export RELEASE_NODE=shop@localhost", 0, "recording shop@localhost "),
    ],
    ids=["unset", "default", "overridden"],
)
def test_the_running_node_is_not_taken_for_another(mix, tmp_path, epmd, attach, script, status, outcome):
    mix.configure(script=script)
    with mix.running(tmp_path, epmd):
        assert outcome in attach(mix.root, RELEASE_NODE="shop@127.0.0.1", status=status)


def test_a_node_that_starts_distribution_later_must_be_named(mix, tmp_path, epmd, attach):
    mix.configure("-eval net_kernel:start([late@localhost,shortnames])", "export RELEASE_DISTRIBUTION=none")
    with mix.running(tmp_path, epmd | {"RELEASE_COOKIE": COOKIE}) as process:
        assert f"runs as process {process}, without -name or -sname" in attach(mix.root, status=2)
        assert "recording late@localhost " in attach(mix.root, "late@localhost", **epmd)


def test_a_long_name_without_a_host_gets_the_domain_of_resolv_conf(relx, tmp_path, epmd, attach):
    host = socket.gethostname().split(".")[0] + ".corp.test"
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\ndomain corp.test\n")
    (tmp_path / "inetrc").write_text(f'{{lookup, [file]}}.\n{{host, {{127,0,0,1}}, ["{host}"]}}.\n')
    (tmp_path / "host.conf").touch()
    resolver = {"ERL_INET_ETC_DIR": str(tmp_path), "ERL_INETRC": str(tmp_path / "inetrc")}
    relx.configure(f"-name shop\n-setcookie {COOKIE}")
    with relx.running(tmp_path, epmd | resolver):
        assert f"recording shop@{host} " in attach(relx.root, **resolver)


def test_relx_with_its_flags_elsewhere_and_a_port_from_its_environment(relx, tmp_path, attach):
    relx.configure("-sname unused@localhost\n-setcookie unused")
    relx.configure("-sname ${NAME_PART}@localhost\n-setcookie ${SECRET}", path=tmp_path / "vm.args.src")
    variables = {"VMARGS_PATH": str(tmp_path / "vm.args"), "NAME_PART": "shop", "SECRET": COOKIE}
    with relx.running(tmp_path, variables | {"ERL_DIST_PORT": str(free_port()), "ERL_EPMD_PORT": str(free_port())}):
        assert "recording shop@localhost " in attach(relx.root)


def test_a_cookie_file_in_the_nodes_home_is_read_and_no_dot_erlang_is_run(relx, tmp_path, epmd, attach):
    (tmp_path / "us").mkdir()
    (tmp_path / "us/.erlang").write_text('io:format("Welcome~n").\n')
    relx.configure("-sname shop@localhost")
    with relx.running(tmp_path, epmd):
        assert "recording shop@localhost " in attach(relx.root)


def test_tls_with_paths_from_the_nodes_working_folder(relx, tmp_path, epmd, attach, tls_options):
    """relx's script changes to the release's folder."""
    shutil.copytree(tls_options.parent, relx.root / "tls")
    (relx.root / "tls/tls.conf").write_text(tls_options.read_text().replace(str(tls_options.parent), "tls"))
    relx.configure(f"{NAMED}\n-proto_dist inet_tls\n-ssl_dist_optfile tls/tls.conf")
    with relx.running(tmp_path, epmd):
        assert "recording shop@localhost " in attach(relx.root)
        (relx.root / "tls/tls.conf").unlink()
        assert "or give --tls-options" in attach(relx.root, status=2)
        assert "recording shop@localhost " in attach(relx.root, "--tls-options", tls_options)


def test_a_release_without_a_runtime_and_with_its_own_epmd_module(tmp_path, attach):
    release, name = relx_release(tmp_path, include_erts=False), f"shop{free_port()}@localhost"
    release.configure(f"-sname {name}\n-setcookie {COOKIE}\n-epmd_module shop_finder")
    with release.running(tmp_path, {"ERL_EPMD_PORT": str(free_port())}):
        assert "the release has no runtime" in attach(release.root, status=2)
        assert f"recording {name} " in attach(release.root, PATH=SYSTEM_PATH)
        assert "cannot reach the node" in attach(release.root, "--dist-port", free_port(), PATH=SYSTEM_PATH, status=2)


class TestWithoutItsVM:
    """The node is not one of the release, as if it ran where we cannot see it."""

    @pytest.fixture
    def release(self, tmp_path):
        def make(files):
            version = tmp_path / "release/releases/1.0"
            version.mkdir(parents=True)
            for name, text in ({"../start_erl.data": "13.1 1.0\n", "target.rel": ""} | files).items():
                (version / name).write_text(text)
            return tmp_path / "release"

        return make

    @pytest.mark.parametrize(
        "files, variables",
        [
            ({"vm.args": f"# -sname wrong\n-sname target@localhost\n\n+K true -setcookie '{COOKIE}'#note\n"}, {}),
            ({"vm.args": "-sname wrong", "../../vm.args": "-sname target@localhost"}, {"RELX_COOKIE": COOKIE}),
            ({"env.sh": "# RELEASE_NODE=wrong\nulimit -n", "../COOKIE": COOKIE}, {"RELEASE_NODE": "target@localhost"}),
        ],
        ids=["relx", "relx's root", "mix"],
    )
    def test_what_the_files_say_outright_counts(self, tmp_path, release, attach, files, variables):
        with running_node(tmp_path) as node:
            assert "recording target@localhost " in attach(release(files), **node.env | variables)

    @pytest.mark.parametrize(
        "files",
        [
            {"env.sh": f"export RELEASE_NODE=target@localhost RELEASE_COOKIE={COOKIE}", "../COOKIE": "wrong"},
            {"env.sh": "[ -f /etc/shop ] && . /etc/shop", "../COOKIE": "wrong"},
            {"vm.args.src": "-sname ${NAME}\n-setcookie ${COOKIE:-wrong}"},
        ],
        ids=["set", "another script", "template"],
    )
    def test_what_only_a_script_knows_is_asked_for(self, tmp_path, release, attach, files):
        root = release(files)
        with running_node(tmp_path) as node:
            assert "cannot tell the node's name" in attach(root, status=2, **node.env)
            assert "cannot tell the cookie" in attach(root, node.name, status=2, **node.env)
            assert "recording target@" in attach(root, node.name, "--cookie-file", tmp_path / "cookie", **node.env)

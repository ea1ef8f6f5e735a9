"""Reaching nodes whose distribution is not the usual one."""
import contextlib
import subprocess

import pytest

from capturing import COOKIE, Node, free_port, running_node, started, tshark_command
from shark import matching

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def tls_options(tmp_path_factory):
    """A file of options for both ends, which check each other's certificate."""
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    for words in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,DNS:::1,IP:::1",
    ):
        subprocess.run(make + words.split(), cwd=folder, check=True, capture_output=True)
    both = f'{{certfile, "{folder}/cert.pem"}}, {{keyfile, "{folder}/key.pem"}}, {{cacertfile, "{folder}/ca.pem"}}'
    (folder / "tls.conf").write_text(
        f"[{{server, [{both}, {{verify, verify_peer}}, {{fail_if_no_peer_cert, true}}]}},"
        f" {{client, [{both}, {{verify, verify_peer}}]}}]."
    )
    return folder / "tls.conf"


def assert_captures(node, command):
    """The command must have a limit that ends it."""
    with node.capturing(command) as capture:
        node("worker ! {burst, 1, arrived}")
        assert capture.wait(30) == 0
    assert b"arrived" in node.output.read_bytes()


def test_an_idle_capture_outlasts_a_shorter_and_a_longer_tick_time(tmp_path_factory):
    """Our own is shortened, and both run at once, only so that the test need not last for minutes."""
    with contextlib.ExitStack() as stack:
        captures = {}
        for theirs, ours in (2, 60), (300, 2):
            node = stack.enter_context(running_node(tmp_path_factory.mktemp("tick"), f"-kernel net_ticktime {theirs}"))
            assert node("net_kernel:get_net_ticktime()") == str(theirs)
            env = node.env | {"ERL_FLAGS": f"-kernel net_ticktime {ours}"}
            captures[node] = stack.enter_context(started(*node.command(max_seconds=3), env=env))
        for node, capture in captures.items():
            assert capture.wait(60) == 0 and node.output.read_bytes().endswith(b"limit of 3 s")


def test_ipv6(tmp_path):
    with running_node(tmp_path, "-proto_dist inet6_tcp", "v6@::1", "::1") as node:
        assert "set --ipv6" in node.refusal()
        assert_captures(node, node.command(ipv6=True, max_events=1))


def test_tls_and_that_its_processes_are_not_traced(tmp_path, tls_options):
    """Were they traced, each event would cause more on its way to us."""
    awkward = tmp_path / "the node's \\ \"options\" é.conf"
    awkward.symlink_to(tls_options)
    with running_node(tmp_path, f"-proto_dist inet_tls -ssl_dist_optfile {tls_options}") as node:
        assert "it uses TLS, which needs --tls-options" in node.refusal()
        assert_captures(node, node.command(tls_options=awkward, processes="all", events="send,receive", max_seconds=1))
    assert matching(node.output, 'erlterm.atom in {"tcp", "dist_data", "inet_reply"}') == []


def test_no_epmd(tmp_path):
    port = free_port()
    with running_node(tmp_path, f"-erl_epmd_port {port}") as node:
        node.env["ERL_EPMD_PORT"] = str(free_port())
        assert "give its port with --dist-port" in node.refusal()
        assert_captures(node, node.command(dist_port=port, max_events=1))


def test_all_three_as_preferences_and_as_erl_flags(tmp_path, tls_options):
    port = free_port()
    flags = f"-proto_dist inet6_tls -ssl_dist_optfile {tls_options} -erl_epmd_port {port}"
    with running_node(tmp_path, flags, "v6@::1", "::1") as node:
        node.env["ERL_EPMD_PORT"] = str(free_port())
        options = node.options(ipv6=True, tls_options=tls_options, dist_port=port, max_events=1)
        assert_captures(node, tshark_command("erltrace-node", options, node.output))
        node.env["ERL_FLAGS"] = flags
        assert_captures(node, node.command(max_events=1))
        assert "ERL_FLAGS or its like sets -proto_dist" in node.refusal(ipv6=True)


def test_the_cookie_is_found_where_a_node_would_find_it(tmp_path):
    home, config = tmp_path / "home", tmp_path / "config/erlang"
    for folder in home, config:
        folder.mkdir(parents=True)
    with running_node(tmp_path) as node:
        node.env |= {"HOME": str(home), "XDG_CONFIG_HOME": str(config.parent)}
        (config / ".erlang.cookie").write_text(COOKIE)
        # Wireshark passes an option's default as if the user had typed it.
        assert_captures(node, node.command(cookie_file="~/.erlang.cookie", max_events=1))
        (home / ".erlang.cookie").write_text("another")
        assert "cookie is wrong" in node.refusal(cookie_file="")


def test_each_mistake_in_the_transport_is_named(tmp_path, write):
    nobody = Node("nobody@localhost", None, None, tmp_path)
    assert "must be a number from 1 to 65535" in nobody.refusal(dist_port="1 -hidden")
    assert "cannot read the TLS options file" in nobody.refusal(tls_options=tmp_path / "missing")
    message = nobody.refusal(tls_options=write(b'[{client, [{password, "hush"}]'), dist_port=free_port())
    assert "is no file of TLS options" in message and "hush" not in message

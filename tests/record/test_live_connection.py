"""Reaching nodes whose distribution is not the usual one."""
import contextlib
import os
import pathlib

import pytest

from capturing import COOKIE, Node, free_port, helper_of, running_node, started, tshark_command
from recording import arguments_for, record, recording, records, summary
from shark import matching

pytestmark = pytest.mark.long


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
    nobody.env = os.environ | {"ERL_FLAGS": "-epmd_module finder"}
    assert "the transport needs the module finder" in nobody.refusal()
    nobody.env = None
    message = nobody.refusal(tls_options=write(b'[{client, [{password, "hush"}]'), dist_port=free_port())
    assert "is no file of TLS options" in message and "hush" not in message


@pytest.mark.parametrize("variable", ["ERL_AFLAGS", "ERL_FLAGS", "ERL_ZFLAGS", "a file"])
def test_a_servers_own_flags_give_only_the_transport_and_the_cookie(tmp_path, output, variable):
    port, has_run = free_port(), tmp_path / "has_run"
    flags = (
        f"-sname target@localhost -setcookie '{COOKIE}' -boot missing -config missing -mode embedded -heart -detached "
        f"-kernel inet_dist_listen_min {port} erl_epmd_node_listen_port {port} sync_nodes_mandatory [a@b] +P 1 "
        f"""-eval 'file:write_file("{has_run}", "")' -s init stop -extra -proto_dist inet6_tcp"""
    )
    (tmp_path / "vm.args").write_text(f"# -proto_dist it's none\n{flags}\n")
    variables = {"ERL_FLAGS": f"-args_file {tmp_path}/vm.args"} if variable == "a file" else {variable: flags}
    with running_node(tmp_path, f"-erl_epmd_port {port}") as node:
        env = node.env | variables | {"HOME": str(tmp_path), "ERL_EPMD_PORT": str(free_port())}
        env["ERL_COMPILER_OPTIONS"] = "time"
        with recording(node.name, "-o", output, env=env) as process:
            helper = pathlib.Path(f"/proc/{helper_of(process)}")
            assert COOKIE.encode() not in (helper / "cmdline").read_bytes() + (helper / "environ").read_bytes()
            process.terminate()
            summary(process)
    assert any(",worker" in line for line in records(output)) and not has_run.exists()


def test_the_usual_file_and_the_cookie_of_the_flags_are_both_tried(tmp_path, output):
    with running_node(tmp_path) as node:
        for in_file, in_flags in (COOKIE, "another"), ("another", COOKIE):
            (tmp_path / ".erlang.cookie").write_text(in_file)
            env = node.env | {"HOME": str(tmp_path), "ERL_FLAGS": f"-setcookie {in_flags}"}
            record(node.name, "--max-events", 1, "--max-seconds", 1, "-o", output, env=env)
        refusal = record(node.name, "--cookie-file", tmp_path / ".erlang.cookie", "-o", output, env=env, status=2)
        assert "cookie is wrong" in refusal.stderr


def script_for_escript(folder, flags):
    path = folder / "escript"
    path.write_text(f'#!/bin/sh\nERL_AFLAGS="{flags}" exec escript "$@"\n')
    path.chmod(0o755)
    return path


def test_the_helper_is_never_what_is_recorded(tmp_path):
    with running_node(tmp_path) as node:
        node.env["ERL_FLAGS"] = "-sname shop@localhost"
        assert "lists only [target]" in node.refusal(node="shop@localhost")
        naming = script_for_escript(tmp_path, "-sname shop@localhost")
        assert "gives each VM a name" in node.refusal(node="shop@localhost", escript=naming)


def test_a_helper_that_prints_is_a_failure(tmp_path, output):
    printing = script_for_escript(tmp_path, "-s erlang display hello")
    with running_node(tmp_path) as node:
        assert "nothing was recorded" in node.refusal(escript=printing)
        result = record(node.name, *arguments_for(node, "--escript", printing), env=node.env, status=2)
    assert "nothing was recorded" in result.stderr and not output.exists()


def test_a_cookie_in_the_wrong_place_is_not_quoted(tmp_path):
    with running_node(tmp_path) as node:
        for arguments, cause in [
            (["unheard-of"], "lists only [target]"),
            (["unheard-of/+="], "is no node name"),
            (["unheard-of", "--dist-port", free_port()], "cannot reach the node"),
            ([node.name, "--cookie-file", "unheard-of"], "takes the path of a file"),
            ([f"{COOKIE}@localhost"], "lists only [target]"),
            ([node.name, "--app", COOKIE], "has no application"),
            ([node.name, "--functions", COOKIE], "is no function"),
        ]:
            text = record(*arguments_for(node), *arguments, env=node.env, status=2).stderr
            assert cause in text and COOKIE not in text and "unheard-of" not in text

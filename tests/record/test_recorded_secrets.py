"""No recording holds a secret. With --keep-secrets the same search finds it."""
import contextlib
import os
import re
import socket
import subprocess
import threading

import pytest

from capturing import COOKIE
from recording import record, records
from shark import TOOLS, dissect
from shopping import recording, until

TRACERS = pytest.mark.parametrize("tracer", ["native", "erlang"])
BY_NAME = (
    "[#{password => <<\"sesame\">>}, [{api_key, \"sesame\"}], #{<<\"Secret-Key\">> => [<<\"sesame\">>]},"
    " {'RSAPrivateKey', 'two-prime', binary:decode_unsigned(<<\"sesame-sesame\">>, little)},"
    " {credentials, #{id => <<\"sesame\">>}}, erlang:make_tuple(15, <<\"sesame\">>, [{1, session}]),"
    " {passwd, <<\"sesame\", 0:1000000>>}]"
)
BY_CONTENT = (
    "[{password, sesame}, \"PGPASSWORD=sesame\", <<\"amqp://bob:sesame@host\">>,"
    " <<0:32, (term_to_binary({'ECPrivateKey', 1, <<\"sesame\">>}))/binary>>,"
    " term_to_binary([{password, \"sesame\"}, <<0:1000000>>]), <<\"-----BEGIN PRIVATE KEY-----sesame\">>,"
    " #{{token, <<\"sesame\">>} => 1, {token, <<\"other\">>} => 2}, {secrets, #{<<\"sesame\">> => 1}},"
    " io_lib:format(\"~p\", [[{password, \"sesame\"}]]), {<<1:1>>, 1}, #{<<1:1>> => 1}]"
)
PUBLIC = "[{session, <<\"a\">>}, {token, self()}, {my_secret, f, 1, [{file, \"f.erl\"}]}, {password, nil}]"


@contextlib.contextmanager
def overheard(node):
    """A port that leads to the node, and the bytes that the node sends through it."""
    names = subprocess.run(["epmd", "-names"], env=node.env, capture_output=True, text=True).stdout
    port, heard = int(re.search(r"name target at port (\d+)", names)[1]), bytearray()

    def copy(source, target, kept):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                kept += data
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)

    def serve():
        with listener.accept()[0] as client, socket.create_connection(("127.0.0.1", port)) as server:
            threading.Thread(target=copy, args=(client, server, bytearray()), daemon=True).start()
            copy(server, client, heard)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1], heard


def record_messages(node, terms, **options):
    """The shelf sends each term to the worker, and asks for the cookie."""
    node.output.unlink(missing_ok=True)
    with recording(node, processes="shelf,worker,auth", events="send,receive", **options):
        node(f"shop:run(shelf, fun() -> [worker ! {{apply, erlang, is_list, [T]}} || T <- {terms}], "
             "erlang:get_cookie(), worker ! {apply, erlang, is_list, [the_end]} end)")
        until(node, "length([x || {_, _, 'receive', {_, _, _, [the_end]}, _} <- Read()]) == 1")
    return node.output.read_bytes()


@pytest.mark.long
@TRACERS
def test_what_has_a_name_does_not_leave_the_node(node, tracer):
    for options, is_kept in ({}, False), ({"keep_secrets": True}, True):
        with overheard(node) as (port, heard):
            recorded = record_messages(node, BY_NAME, tracer=tracer, dist_port=port, **options)
        assert b"the_end" in heard
        assert {secret in data for secret in (b"sesame", COOKIE.encode()) for data in (heard, recorded)} == {is_kept}


@TRACERS
def test_no_secret_is_written_and_the_messages_still_pair(node, tracer):
    cookie = f"[{{join, '{COOKIE}'}}, \"with {COOKIE}\"]"
    terms = f"{cookie} ++ {BY_NAME} ++ {BY_CONTENT}"
    recorded = record_messages(node, terms, tracer=tracer)
    assert b"sesame" not in recorded and COOKIE.encode() not in recorded
    only = ["-Y", 'erltrace.tag == "receive" && erlterm.atom == "apply"']
    received = dissect(node.output, "sent_in", "guess", options=only)
    assert len(received) == int(node(f"length({terms})")) + 1
    assert all(frame["sent_in"] and not frame["guess"] for frame in received.values())


@pytest.mark.long
@TRACERS
def test_what_only_looks_like_a_secret_is_recorded(node, tracer):
    record_messages(node, PUBLIC, tracer=tracer)
    recorded = "[T || {_, _, send, {apply, _, _, [T]}, _, _} <- Read()] -- [the_end]"
    assert node(recorded) == node(PUBLIC.replace("self()", "whereis(shelf)"))


@pytest.mark.long
@pytest.mark.parametrize(
    "options",
    [[], ["--tracer", "erlang"], ["--functions", "ssl_*,tls_*,crypto,public_key"], ["--events", "sockets"],
     ["--state", "all"], ["--keep-secrets"]],
    ids=["default", "erlang", "functions", "sockets", "states", "kept"],
)
def test_no_secret_of_tls_is_recorded(tmp_path, output, options):
    record("-o", output, *options, "--", "escript", TOOLS / "tls_sessions.escript", tmp_path)
    secrets = [line.split() for line in (tmp_path / "secrets").read_text().splitlines()]
    recorded = output.read_bytes()
    found = {kind for kind, digits in secrets if bytes.fromhex(digits) in recorded}
    assert found == ({"key", "pem", "psk", "session", "keylog"} if options == ["--keep-secrets"] else set())


@pytest.mark.long
def test_a_destination_with_a_secrets_name_is_recorded(output):
    program = "register(my_secret, self()), {my_secret, node()} ! hello, halt()"
    record("-o", output, "--", "erl", "-noshell", "-eval", program)
    assert any(",send,hello,{my_secret,nonode@nohost}," in line for line in records(output))


@pytest.mark.long
@pytest.mark.parametrize("flags", [["-sname", "a@localhost", "-dist_listen", "false"], ["-user", "user_drv"]])
def test_a_commands_cookie_is_not_recorded(output, flags):
    program = 'self() ! {init:get_arguments(), is_alive() andalso list_to_atom(os:getenv("W"))}, halt()'
    erl = "erl", "-noshell", "-start_epmd", "false", "-setcookie", "Open-sesame", *flags, "-eval", program
    record("-o", output, "--", *erl, env=os.environ | {"W": "Open-sesame"}, stdin=subprocess.DEVNULL)
    assert b"sesame" not in output.read_bytes() and b"setcookie" in output.read_bytes()


@pytest.mark.long
def test_the_state_of_auth_does_not_give_away_a_cookie_that_is_a_word(output):
    flags = "-noshell -start_epmd false -dist_listen false -sname a@localhost -setcookie sesame".split()
    record("-o", output, "--state", "auth", "--", "erl", *flags, "-eval", "erlang:get_cookie(), halt()")
    assert any(",state,{state,'$erltrace_secret'," in line for line in records(output))


@pytest.mark.long
def test_no_login_of_httpc_is_recorded(output):
    program = (
        "inets:start(), {ok, L} = gen_tcp:listen(0, [{ip, loopback}]), {ok, Port} = inet:port(L), W = os:getenv(\"W\"),"
        'Url = lists:concat(["http://bob:", W, "@127.0.0.1:", Port, "/shown"]),'
        'httpc:request(get, {Url, [{"authorization", W}, {"proxy-authorization", W}]}, [{timeout, 50}], []), halt()'
    )
    record("-o", output, "--", "erl", "-noshell", "-eval", program, env=os.environ | {"W": "sesame"})
    assert b"sesame" not in output.read_bytes() and b"http_request_h" in output.read_bytes()


@pytest.mark.long
def test_a_test_run_does_not_record_its_database_password(tmp_path, output):
    subprocess.run(["mix", "new", "shop"], cwd=tmp_path, check=True, capture_output=True)
    (tmp_path / "shop/config").mkdir(exist_ok=True)
    (tmp_path / "shop/config/config.exs").write_text(
        'import Config\nconfig :shop, Repo,\n  password: "sesame",\n  url: "ecto://bob:sesame@db/shop"\n'
    )
    for options, is_kept in ([], False), (["--keep-secrets"], True):
        record("-o", output, *options, "--", "mix", "test", cwd=tmp_path / "shop")
        assert (b"sesame" in output.read_bytes()) == is_kept

"""explain, check, roles and the exports print no secret of a plain trace. In each input, the secret is `sesame`."""
import re
import struct

import pytest

from events import A, B, C, call, described, receive, reply, send
from shark import ROOT, erltrace, run
from terms import Raw, encode, event, ref, string, term_to_binary

COMMANDS = [["explain", "--all"], ["explain", "--json"], ["explain", "--syntax", "elixir"], ["check"], ["roles"],
            ["export", "--format", "perfetto"]]
MARK, KEY = "$erltrace_secret", ("ECPrivateKey", 1, b"sesame")


def native_record(**fields):
    """RECORD_EXT: the size, flags, the module and name, the fields' names, and their values."""
    return Raw(b"C" + struct.pack(">IB", len(fields), 0) + b"".join(map(encode, ["m", "r", *fields, *fields.values()])))


IN_TERMS = {
    "map": {"password": b"sesame"},
    "struct": {"__struct__": "Elixir.Repo", "secret_key_base": b"sesame"},
    "binary key": {b"API-Key": b"sesame"},
    "string key": [(string("DB_PASSWORD"), string("sesame"))],
    "camel case": {b"clientSecret": [b"sesame"]},
    "atom": [("password", "sesame@1")],
    "wide string": [("passwd", [*b"sesame", 0x3053])],
    "map as value": {"credentials": {b"sesame": 1}},
    "tuple": ("check_password", b"bob", b"sesame"),
    "next element": ("set_env", "shop", "api_key", b"sesame"),
    "parsed header": ("http_header", 22, "Authorization", b"Authorization", b"sesame"),
    "command line": [string("-setcookie"), string("sesame")],
    "remote call": ["accounts", "add_user", [b"bob", b"sesame"]],
    "native record": native_record(user=1, password=b"sesame"),
    "key of a map": {("token", b"sesame"): 1, ("token", b"other"): 2},
    "parsed XMPP login": ("xmlel", b"auth", [(b"mechanism", b"PLAIN")], [("xmlcdata", b"sesame")]),
    "parsed XML": ("xmlel", b"password", [], [("xmlcdata", b"sesame")]),
    "private key": KEY,
    "later type of key": ("ML-KEMPrivateKey", "mlkem768", b"sesame"),
    "TLS session": ("session", b"sesame", *[0] * 14),
    "stack frame": ("badarg", [("crypto", "sign", [b"sesame"], [])]),
}
IN_TEXTS = {
    "URL": b"ecto://bob:sesame@db/shop",
    "token in a URL": b"https://ghp_0123456789sesame@host/repo",
    "variable": string("PGPASSWORD=sesame psql"),
    "form": b"user=bob&password=sesame&x=1",
    "JSON": b'{"api_key": "ses\\"ame sesame"}',
    "Elixir": b'[password: "sesame"]',
    "Erlang": b'{password, <<"sesame">>}',
    "header": b"GET /\r\nAuthorization: Bearer sesame\r\n",
    "ini": b"default_pass = sesame\n",
    "option": b"erl -setcookie sesame -x",
    "PEM": b"-----BEGIN PRIVATE KEY-----\nsesame\n",
    "end of PEM": b"sesame\n-----END EC PRIVATE KEY-----",
    "next line": b'#{password =>\n      <<"sesame">>}',
    "nested field": b"user%5Bpassword%5D=sesame",
    "XML": b"<password>sesame</password>",
    "sentence": b"failed, password: sesame",
    "PostgreSQL": b"ALTER USER bob WITH PASSWORD 'it''s sesame'",
    "SQL in lower case": b"create role bob password E'a\\' sesame'",
    "MySQL": b"CREATE USER bob IDENTIFIED BY 'sesame'",
    "MySQL with a plugin": b'alter user bob identified with sha256_password by "sesame"',
    "MySQL for a user": b"SET PASSWORD FOR 'bob'@'h' = 'sesame'",
    "SQL Server": b"CREATE LOGIN bob WITH PASSWORD = N'sesame'",
    "Oracle": b"CREATE USER bob IDENTIFIED BY sesame",
    "iolist": [b"api_key", [b": ", []], b"sesame"],
    "chardata": [0x141, *b"&password=sesame"],
    "XMPP": b"<auth xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='PLAIN'>sesame</auth>",
    "XMPP's second login": b"<authenticate><initial-response>sesame</initial-response>",
    "AMQP": b"\x05PLAIN\0\0\0\x0b\0bob\0sesame\x05en_US",
}
IN_BYTES = {
    "encoded": term_to_binary(KEY),
    "compressed": term_to_binary(KEY, compressed=True),
    "encoded twice": term_to_binary(("x", term_to_binary(KEY, compressed=True))),
    "encoded and cut": term_to_binary(KEY)[:-2],
    "DER": b"\x30\x77\x02\x01\x01\x04\x20" + b"sesame" * 8,
}
PUBLIC = {
    "a module": ("Elixir.Shop.Token", b"shown"),
    "a sentence": (b"wrong password", b"shown"),
    "an ordinary key": {"key": b"shown"},
    "a short record": ("session", b"shown"),
    "a word that only ends so": ("bypass", b"shown"),
    "a reason": ("invalid_token", "shown"),
    "a list of fields": [b"password", b"shown"],
    "a complaint": ("missing_secret", "shown"),
    "a reason in a map": ("invalid_token", {"reason": "shown"}),
    "a request": ("get_cookie", "shown@host"),
    "a user": b"ecto://shown:x@db",
    "a user without a password": b"https://shown@host/repo",
    "prose": b"a user is identified by shown",
    "a column": b"SELECT password FROM users WHERE name = 'shown'",
    "a format": string("password: ~s shown"),
    "beside a secret": {"password": b"x", "user": b"shown"},
    "a file": ("oops", [("my_secret", "check_password", 1, [("file", string("shown.erl")), ("line", 1)])]),
}


def outputs(path):
    texts = [run("erltrace", *command, path, status=int(command == ["check"])).stdout.decode() for command in COMMANDS]
    return [*texts, run("tshark", "-2", "-q", "-z", "erltrace_explain", "-r", path).stdout.decode()]


def crash_with(write, term):
    return write(event(*send(A, term, B), at=1), event(*receive(B, term), at=2), event(B, "exit", term, at=3))


@pytest.mark.parametrize("term", [*IN_TERMS.values(), *IN_TEXTS.values()], ids=[*IN_TERMS, *IN_TEXTS])
def test_a_secret_is_not_printed(write, term):
    spelled = re.compile(r"sesame|115, ?101, ?115, ?97")
    path = crash_with(write, term)
    assert spelled.search(run("tshark", "-r", path, "-T", "fields", "-e", "erltrace.message").stdout.decode())
    explained, exported = (erltrace(*command, path).stdout.decode() for command in (COMMANDS[0], COMMANDS[-1]))
    assert not spelled.search(explained + exported) and re.search(rf"{re.escape(MARK)}|\*{{6}}|42,42,42", exported)


@pytest.mark.parametrize("data", IN_BYTES.values(), ids=IN_BYTES)
def test_an_encoded_secret_is_not_printed(write, data):
    assert re.search(r"\*{6}|42,42,42", erltrace(*COMMANDS[-1], crash_with(write, data)).stdout.decode())


@pytest.mark.parametrize("term", PUBLIC.values(), ids=PUBLIC)
def test_what_only_looks_like_a_secret_is_printed(write, term):
    assert b"shown" in erltrace("explain", crash_with(write, term)).stdout


def test_a_secret_of_many_megabytes_is_not_printed(write):
    path = write(event(A, "exit", b'password: "' + b"sesame" * 3_000_000))
    assert b"sesame" not in erltrace("check", path, status=1).stdout


def test_no_interface_prints_a_secret_of_a_crash_a_request_a_role_or_a_result(write):
    def asked(number, request, answer, at):
        message = (*call(A, number)[:2], request)
        return [event(*send(A, message, B), at=at), event(*send(B, (reply(number)[0], answer), A), at=at + 500000)]

    path = write(
        described(C, label=("login", {"password": b"sesame"}), child_id=("login", {"password": b"sesame"})),
        *asked(1, ("get_cookie", "b@h"), "sesame", 0),
        *asked(2, ("lookup", "api_key"), ("ok", b"sesame"), 10**6),
        *asked(3, ("get_cookie", "c@h"), "Open-sesame", 2 * 10**6),
        event(C, "call", ("vault", "read_password", [b"sesame"]), at=3 * 10**6),
        event(C, "return_from", ("vault", "read_password", 1), b"sesame", at=3 * 10**6),
        event(*send(C, ("join", "Open-sesame", b"with Open-sesame"), A), at=3 * 10**6),
        event(C, "exit", ("refused", {"password": b"sesame"}, "Open-sesame"), at=3 * 10**6),
    )
    texts = outputs(path)
    assert [text for text in texts if "sesame" in text or MARK not in text] == []
    assert "sesame" not in erltrace("explain", "--frame", 3, path).stdout.decode()


def test_a_refusal_of_a_secret_keeps_its_reason(write):
    path = write(event(*send(A, (*call(A, 1)[:2], "get_token"), B), at=0),
                 event(*send(B, (reply(1)[0], ("error", b"shown")), A), at=500000))
    assert b"shown" in erltrace("explain", path).stdout


def test_a_cookie_that_is_a_plain_word_stays_where_it_is_a_name(write):
    path = write(
        event(*send(A, (*call(A, 1)[:2], ("get_cookie", "b@h")), B), at=0),
        event(*send(B, (reply(1)[0], "shop"), A), at=500000),
        event(A, "exit", ("badarg", [("shop", "buy", 1, [])]), at=500001),
    )
    text = erltrace("explain", path).stdout.decode()
    assert "shop:buy/1" in text and f"REPLY '{MARK}'" in text


def test_hiding_changes_no_verdict(write):
    """The request has its reference under a secret's name, and --allow-match sees the term as it is."""
    path = write(event(*send(A, ("token", ref(1)), B), at=1), event(B, "exit", ("password", b"sesame"), at=2))
    assert "{token,#Ref" in erltrace(*COMMANDS[-1], path).stdout.decode()
    assert b"1 crash allowed" in erltrace("check", "--allow-match", '{password, <<"sesame">>}', path).stdout


def test_the_manual_lists_every_name():
    names = re.findall(r'NAME\("([^"]+)"\)', (ROOT / "src/secrets/names.c").read_text())
    manual = (ROOT / "docs/secrets.md").read_text()
    assert len(names) > 40 and [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("words", [["record", "app", "--cookie=sesame"], ["redact", "--cookie-file", "sesame"]])
def test_a_cookie_in_the_wrong_place_is_not_quoted(write, words):
    told = erltrace(*words, write(event(A, "exit", "x")), status=2).stderr
    assert b"--cookie" in told and b"sesame" not in told

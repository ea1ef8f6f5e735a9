"""erltrace redact."""
import re

import pytest

from events import A, B, call, receive, reply, send
from shark import dissect, erlang, erltrace, trace
from terms import Raw, cons, event, notice, pid, record, ref, split, string, term_to_binary

CHAT = trace("ejabberd-chat")


def numbers_after_redacting(write, *messages):
    """For each message, all numbers in it as Erlang prints the redacted file, the bytes of binaries included."""
    path = write(*(record(("x", message)) for message in messages))
    lines = erlang("client.escript", write(erltrace("redact", path).stdout, name="redacted")).splitlines()
    assert len(lines) == len(messages)
    return [[int(number) for number in re.findall(r"\d+", line)] for line in lines]


def test_redact_hides_text_and_keeps_the_story(write):
    redacted = erltrace("redact", CHAT).stdout
    fields = ("frame.len", "frame.time_epoch", "pid", "to", "message.tag", "mfa", "sent_in", "reply_in")
    assert dissect(write(redacted), *fields, options=["-2"]) == dissect(CHAT, *fields, options=["-2"])
    texts = {text.encode() for frame in dissect(CHAT, "erlterm.text").values() for text in frame["erlterm.text"]}
    atoms = " ".join(
        atom
        for frame in dissect(CHAT, "erlterm.atom", "erlterm.node").values()
        for atom in frame["erlterm.atom"] + frame["erlterm.node"]
    )
    assert (
        b"hello!" in texts
        and [text for text in texts if len(text) > 5 and text in redacted and text.decode() not in atoms] == []
    )
    assert (
        len(erlang("client.escript", write(redacted)).splitlines()) == 225
        and erltrace("redact", CHAT).stdout != redacted
    )


def test_redact_reaches_every_kind_of_text(write):
    secrets = [
        b"secret",
        string("secret"),
        string("\0secret\0"),
        [*b"secret", 0x3053],
        cons(115, cons(101, b"")),
        [[*b"secret", b"x"]],
        term_to_binary("secret"),
        Raw(b"M\0\0\0\7\3secret\x80"),
    ]
    keys = {bytes([number]): number for number in range(256)}
    path = write(
        *(event(A, "receive", secret) for secret in secrets[:4] + secrets[5:]),
        record(Raw(term_to_binary(b"secret", compressed=True)[1:])),
        event(A, "receive", (string("\1\2\3"), (104, 105, 106), 15)),
        event(A, "call", ("m", "f", string("hi"))),
        event(A, "receive", keys),
    )
    redacted = write(erltrace("redact", path).stdout, name="redacted")
    lines = erlang("client.escript", redacted).splitlines()
    assert len(lines) == 11 and not any("115,101,99" in line or "99,114,101" in line for line in lines)
    assert "{[1,2,3],{104,105,106},15}" in lines[8] and "[104,105]" in lines[9]
    pairs = re.findall(r"<<(\d+)>> => (\d+)", lines[10])
    assert len(pairs) == 256 and all(key != value for key, value in pairs)


def test_redact_reaches_encoded_text_and_loose_characters(write):
    secrets = [
        Raw(b"k\0\3" + "こ".encode()),
        Raw(b"k\0\10" + "word".encode("utf-16-le")),
        [ord("a"), b"", ord("b"), [b""], ord("c")],
        cons(ord("s"), cons(ord("e"), b"")),
    ]
    path = write(*(event(A, "receive", secret) for secret in [*secrets, [200, "x", 404, "y"], ["x", 65, "y"]]))
    before = erlang("client.escript", path).splitlines()
    after = erlang("client.escript", write(erltrace("redact", path).stdout, name="redacted")).splitlines()
    assert [old == new for old, new in zip(before, after)] == [False] * 4 + [True] * 2
    # The key is random, so in one run a character can stay by chance.
    runs = [erltrace("redact", write(event(A, "receive", secrets[2]), name="loose")).stdout for _ in range(5)]
    assert not any(all(b"a" + letter in run[run.index(b"receive") :] for run in runs) for letter in (b"a", b"b", b"c"))


def test_redact_renames_hosts(write):
    a, b = pid(1, "a@secret.example"), pid(1, "b@hidden")
    path = write(
        event(b, "register", "n"),
        event(a, "send", ref(1, "a@secret.example"), ("n", "b@hidden")),
        event(b, "receive", ref(1, "a@secret.example")),
    )
    redacted = erltrace("redact", "--hosts", path).stdout
    assert b"secret" not in redacted and b"hidden" not in redacted
    assert dissect(write(redacted), "sent_in", "guess")[3] == {"frame.number": ["3"], "erltrace.sent_in": ["2"]}


def test_every_number_in_a_mixed_list_is_replaced(write):
    key, wide = list(range(128, 144)), [0x5BC6, 0x7801, 0x200C, 0x645]
    secrets = [[b"k", *key], [*key, b"k"], [b"pw=", *"密码地址".encode()], [*wide, b"x"], [0x20AC, 27, *b"SECRET", 27]]
    for secret, after in zip(secrets, numbers_after_redacting(write, *secrets)):
        before = [number for item in secret for number in (item if isinstance(item, bytes) else [item])]
        assert len(after) == len(before) and sum(old == new for old, new in zip(before, after)) < len(before) / 2


@pytest.mark.parametrize(
    "spread",
    [
        lambda text: [string(letter) for letter in text],
        lambda text: [letter.encode() for letter in text],
        lambda text: [[ord(letter), b""] for letter in text],
        lambda text: [("key", letter.encode()) for letter in text],
        lambda text: [item for letter in text for item in (ord(letter), "atom")],
    ],
    ids=["strings", "binaries", "iolists", "tuples", "between atoms"],
)
def test_a_letter_in_a_list_has_no_fixed_substitute(write, spread):
    first, again, other = numbers_after_redacting(write, *map(spread, ["e" * 40, "e" * 40, "e" * 39 + "f"]))
    assert len(set(first)) > 10 and again == first and other[:39] != first[:39]


def test_a_lone_letter_is_replaced_otherwise_in_each_list(write):
    lists = [[ord("e"), b"word %d" % number] for number in range(40)]
    assert len({numbers[0] for numbers in numbers_after_redacting(write, *lists)}) > 10


def test_lists_that_are_keys_of_a_map_stay_different(write):
    """Erlang refuses to read a map with a key twice."""
    keys = [cons(number, b"") for number in (*range(256), *range(0x4E00, 0x5000))]
    assert len(numbers_after_redacting(write, dict.fromkeys(keys, "x"))[0]) == len(keys)


def test_a_message_still_pairs_if_its_map_is_in_another_order(write):
    entries = [("a", [b"x", 1]), ("b", [b"y", 2, b"longer"])]
    path = write(event(*send(A, [dict(entries)], B)), event(*receive(B, [dict(reversed(entries))])))
    assert dissect(write(erltrace("redact", path).stdout, name="redacted"), "sent_in")[2]["sent_in"] == ["1"]


@pytest.mark.parametrize("kind, arguments", [("cookie", ["open-sesame"]), ("tls", [])])
def test_a_real_nodes_secrets_are_gone(tmp_path, kind, arguments):
    path = tmp_path / "secret.trace"
    secrets = [bytes.fromhex(line) for line in erlang("secrets.escript", kind, path, *arguments).split()]
    original, redacted = path.read_bytes(), erltrace("redact", path).stdout
    assert secrets and all(secret in original for secret in secrets)
    parts = [secret[at : at + 8] for secret in secrets for at in range(0, len(secret) - 7, 4)]
    assert [part for part in parts if part in redacted] == []
    assert len(split(redacted)) == len(split(original))


def asked(request):
    return send(A, (*call(A, 1)[:2], request), B)


@pytest.mark.parametrize(
    "telling",
    [
        [asked(("get_cookie", "b@h")), receive(A, (reply(1)[0], "sesame"))],
        [asked(("set_cookie", "b@h", "sesame"))],
        [(B, "register", "auth"), send(B, (ref(1), "sesame"), A)],
        [(A, "return_from", ("erlang", "get_cookie", 0), "sesame")],
        [(A, "return_from", ("dist_util", "get_cookies", 1), ("sesame", "sesame"))],
        [(A, "call", ("Elixir.Node", "set_cookie", ["b@h", "sesame"]))],
        [(B, "call", ("auth", "handle_info", ["tick", ("state", "sesame", ref(1))]))],
    ],
    ids=["get_cookie", "set_cookie", "auth's reply", "a result", "the handshake", "an argument", "auth's state"],
)
def test_a_cookie_goes_also_from_where_it_stood_before_it_was_known(write, telling):
    data = b"".join(event(*item) for item in [receive(A, {"earlier": ["sesame", "kept"]}), *telling])
    redacted = erltrace("redact", "-", input=data).stdout
    assert b"sesame" not in redacted and b"kept" in redacted and len(redacted) == len(data)


def test_a_generated_or_given_cookie_goes_without_any_context(write):
    cookies = ["ZXQWERTYUIOPASDFGHJK", "MFRGGZDFMZTWQ2LKNNWG23TPOBYXE43U====", "kA9-x_Zq3LmN8pR2sT6vW0yB4dF7hJ=="]
    cookies.append("mine")
    others = ["TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256", "Elixir.MyApp.SomeLongModuleName", "DOWN"]
    path = write(event(*receive(A, cookies + others)))
    redacted = erltrace("redact", path, "--cookie-file", write(b"mine\r\n", name="cookie")).stdout
    assert [atom for atom in cookies + others if atom.encode() in redacted] == others
    assert b"does not hold a cookie" in erltrace("redact", path, "--cookie-file", write(name="empty"), status=2).stderr


def test_numbers_that_identify_someone_are_replaced_alike_and_stay_different(write):
    numbers = [4111111111111111, -123456, 100000, 2**31 - 1, 2**31, 2**63 - 1, *range(999990, 1000010)]
    secrets = [*numbers, 52.5163, -1e300, (203, 0, 113, 77), (0x2001, 0xDB8, 0, 0, 0, 0, 0, 0x77), ("password", 1234)]
    public = [99999, -404, 0.0, (127, 0, 0, 1), (0, 0, 0, 0), (0, 0, 0, 0, 0, 0, 0, 1), (1, 2, 3), (256, 0, 0, 1)]
    path = write(*(event(A, "receive", ("x", term), at=123456) for term in secrets * 2 + public))
    before = erlang("client.escript", path).splitlines()
    after = erlang("client.escript", write(erltrace("redact", path).stdout, name="redacted")).splitlines()
    count = len(secrets)
    assert [old == new for old, new in zip(before, after)] == [False] * 2 * count + [True] * len(public)
    assert after[:count] == after[count : 2 * count] and len(set(after[:count])) == count
    assert [len(line) for line in after[: len(numbers)]] == [len(line) for line in before[: len(numbers)]]
    assert all(line.endswith(",{1700,0,123456}}") for line in after)
    assert erltrace("redact", "--keep-numbers", path).stdout == path.read_bytes()


def test_redact_says_what_it_kept(write):
    atoms = ["db7.corp.example", "Elixir.Shop.Cart", ("credentials", {"password": "hunter2"})]
    path = write(event(pid(1, "a@web1"), "receive", atoms))
    result = erltrace("redact", path)
    assert b"may be data: db7.corp.example\n" in result.stderr and b"--hosts renames: web1\n" in result.stderr
    assert b"hunter2" not in result.stdout + result.stderr and b"integers of up to 5 digits" in result.stderr
    told = erltrace("redact", "--hosts", "--keep-numbers", path).stderr
    assert b"web1" not in told and b"all numbers" in told


def test_a_crash_keeps_its_type_and_its_stack(write):
    error = {"__struct__": "Elixir.KeyError", "__exception__": "true", "message": b"no key for bob"}
    frame = ("Elixir.Shop", "buy", [b"bob"], [("file", string("lib/shop.ex")), ("line", 12)])
    path = write(event(A, "exit", (error, [frame])), event(B, "receive", [("file", string("bob.txt")), ("line", 1)]))
    redacted = erltrace("redact", path).stdout
    text = erltrace("explain", write(redacted, name="redacted")).stdout.decode()
    assert b"bob" not in redacted and "KeyError" in text and "(lib/shop.ex:12)" in text


@pytest.mark.parametrize(
    "ours, theirs",
    [
        ("Tracing stopped at the limit of 1000 events (--max-events)", ""),
        ("Tracing stopped to protect the node's memory: events were holding 40 MiB", ""),
        ('Recording without "took" from gen_server2, whose internals on this node are unknown', ""),
        ("a@web1: Calls may be missing: shop was loaded anew, and is traced again from here on", ""),
        ("a@web1: its clock is +0.000012 s from that of ", "b@elsewhere, give or take"),
        ("The snapshot is incomplete: ", '{badarg,"some words of bob"}'),
        ("Tracing stopped: our process on the node ended with ", '"some words of bob"'),
        ("Tracing stopped: our process on the node ended with ", "4111111111111111"),
        ("The awaited crash: ", "cart crashed with words of bob"),
    ],
)
def test_a_notice_keeps_our_own_words(write, ours, theirs):
    path = write(event(pid(1, "a@web1"), "receive", "x"), notice(ours + theirs))
    redacted = erltrace("redact", path).stdout
    assert ours.encode() in redacted and not any(word.encode() in redacted for word in re.findall(r"\w{4,}", theirs))
    assert b"web1" not in erltrace("redact", "--hosts", path).stdout


@pytest.mark.parametrize(
    "text, is_understood",
    [
        (b"\xef\xbb\xbfsesame\r\n", True),
        (b" sesame\n\n", True),
        ("sesame".encode("utf-16"), False),
        ("sesame".encode("utf-16-le"), False),
        (b'"sesame"', False),
        (b"'sesame'\n", False),
        (b"-setcookie sesame", False),
        (b"RELEASE_COOKIE=sesame", False),
        (b"sesame\nother\n", False),
    ],
)
def test_a_cookie_file_is_understood_or_refused(write, text, is_understood):
    path, cookie = write(event(A, "receive", "sesame")), write(text, name="cookie")
    result = erltrace("redact", path, "--cookie-file", cookie, status=0 if is_understood else 2)
    assert b"sesame" not in result.stdout + result.stderr and bool(result.stdout) == is_understood

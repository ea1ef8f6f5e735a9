"""The few words that a row has for a process, and what gives way when they do not fit."""
import json

from events import A, B, C, FAR, described, gen, send
from shark import DESTINATION, INFO, SOURCE, WITH_PARTIES, erltrace
from stories import Stories
from terms import event, pid, string
from wires import delivered, get, opened, read, wrote

full = Stories(INFO, "to.role", options=[*WITH_PARTIES, "-oerlterm.syntax:elixir"])

HANDLER = "Elixir.Bandit.DelegatingHandler"
CONNECTION = "thousand_island", "connection", (HANDLER, ((10, 0, 0, 7), 39176))
CHANNEL = "rabbit_channel", (b"10.0.0.7:39176 -> 10.0.0.1:5672", 1)
QUEUE = "rabbit_amqqueue_process", ("resource", b"/", "queue", b"orders")
LIVE_VIEW = "Elixir.Phoenix.LiveView", "Elixir.ShopWeb.CartLive", b"lv:phx-F1a2"


def labelled(label, module, who=B, **facts):
    return described(who, label=label, initial_call=(module, "init", 1), **facts)


def recipient(shown):
    """As the last frame's line has it."""
    return list(shown.info.values())[-1].split(" → ")[1].split("  ")[0]


def last(values):
    return list(values.values())[-1]


@full
def test_a_name_is_a_kind_and_what_singles_one_out():
    names = {
        "Bandit.DelegatingHandler 10.0.0.7:39176": (CONNECTION, HANDLER),
        "Bandit.DelegatingHandler [fd00::7]:39176": (("connection", ((0xFD00, 0, 0, 0, 0, 0, 0, 7), 39176)), HANDLER),
        "rabbit_channel 10.0.0.7:39176 1": (CHANNEL, "rabbit_channel"),
        "rabbit_amqqueue_process orders": (QUEUE, "rabbit_amqqueue_process"),
        "ShopWeb.CartLive lv:phx-F1a2": (LIVE_VIEW, "Elixir.Phoenix.LiveView.Channel"),
        "Oban.Stager": (("Elixir.Oban.Stager", "Elixir.Oban.Stager"), "Elixir.Oban.Stager"),
        "cart_server 42": (("cart", 42), "cart_server"),
        "box inbox ann@example.org": (("inbox", b"ann@example.org"), "box"),
        "rabbit_channel ann": (("rabbit_channel", b"ann"), "rabbit_channel"),
        "importer for ann": (string("for ann"), "importer"),
        "session": (("session", C, b"\0\1\2"), "session"),
        "s \\x{202E}x": (("s", "\u202ex"), "s"),
    }
    each = yield tuple([labelled(*facts), send(A, 1, B)] for facts in names.values())
    assert [recipient(shown) for shown in each] == [name + "<0.2.0>" for name in names]


@full
def test_a_role_is_the_same_whether_or_not_the_process_lived_to_show_its_label():
    born = [(A, "spawn", child, gen(module=HANDLER)) for child in (B, C)]
    shown = yield [*born, (C, "exit", "normal"), labelled(CONNECTION, HANDLER)]
    assert shown.to_role[1] == shown.to_role[2] == HANDLER


@full
def test_a_live_view_has_one_role_however_it_is_seen():
    facts = dict(label=LIVE_VIEW, keys=[("registry", "Elixir.Shop.PubSub", b"prices")])
    each = yield (
        [described(B, initial_call=("Elixir.ShopWeb.CartLive", "mount", 3), **facts), send(A, 1, B)],
        [(A, "spawn", B, gen(module="Elixir.Phoenix.LiveView.Channel")), described(B, **facts), send(A, 1, B)],
    )
    assert [last(shown.to_role) for shown in each] == ["Elixir.ShopWeb.CartLive"] * 2


@full
def test_a_process_with_one_socket_of_its_own_is_known_by_the_peer():
    started, asked = described(B, initial_call=("c2s", "init", 1)), send(A, 1, B)
    client, database = opened(1, B, (10, 0, 0, 7)), opened(2, B, (10, 0, 0, 9))
    query = [database, wrote(2, b"ping", B), read(2, b"pong", B)]
    each = yield (
        [started, client, wrote(1, b"hello", B), delivered(1, b"<presence/>", B), asked],
        [started, opened(3, B, (10, 0, 0, 7)), read(3, get(b"/"), B), *query, asked],
        [started, *query, asked],
        [started, client, database, delivered(1, b"a", B), delivered(2, b"b", B), asked],
        [started, delivered(1, b"from an unknown address", B), asked],
    )
    assert [recipient(shown) for shown in each] == ["c2s 10.0.0.7:50000<0.2.0>"] * 2 + ["c2s<0.2.0>"] * 3


def test_a_column_keeps_what_tells_processes_apart(analyse):
    pooled = dict(label=("pool", b"postgres"), initial_call=("Elixir.DBConnection.Connection", "init", 1))
    cases = [
        (dict(label=CONNECTION, initial_call=(HANDLER, "init", 1)), "…Handler :39176", "…Handler 10.0.0.7:39176"),
        (dict(label=CHANNEL), "…channel :39176 1", "rabbit_channel :39176 1"),
        (dict(label=QUEUE), "rabbit_amqqu… orders", "…amqqueue_process orders"),
        (dict(label=LIVE_VIEW), "CartLive lv:phx-F1a2", "CartLive lv:phx-F1a2"),
        (pooled, "Connection<0.1004.0>", "Connection<0.1004.0>"),
        (pooled, "Connection<0.1005.0>", "Connection<0.1005.0>"),
        (dict(initial_call=("rabbit_writer", "loop", 2)), ":rabbit_writer<1006>", ":rabbit_writer<0.1006.0>"),
        (dict(name="Elixir.ShopWeb.Endpoint.Config"), "Config<0.1007.0>", "ShopWeb.Endpoint.Config"),
        (dict(name="名" * 20), "名" * 6 + "…<1008>", "名" * 9 + "…<1008>"),
    ]
    events = [described(pid(1000 + number), **case[0]) for number, case in enumerate(cases)]
    events += [send(A, 1, pid(1000 + number)) for number in range(len(cases))]
    brief, wider, addresses = analyse(events, DESTINATION, "to.shown", "dst", options=["-oerlterm.syntax:elixir"])
    assert list(zip(brief, wider))[len(cases):] == [case[1:] for case in cases]
    assert addresses[len(cases):] == [f"<a@h.{1000 + number}.0>" for number in range(len(cases))]


def test_no_two_processes_look_alike_in_a_column(analyse):
    peers = [("connection", ((10, 0, 0, host), 39176)) for host in (7, 8)]
    users = [("session", user, b"kitchen-tablet") for user in (b"alice", b"bob")]
    facts = [dict(label=label, initial_call=(HANDLER, "init", 1)) for label in peers + users]
    facts += [dict(name=f"Elixir.{app}.Endpoint.Config.Cache") for app in ("ShopWeb", "AdminWeb")]
    events = [described(pid(10 + number), **known) for number, known in enumerate(facts)]
    for column in analyse(events, SOURCE, "from.shown", options=["-2"]):
        assert len(set(column)) == len(facts), column


def test_a_sentence_has_a_registered_name_whole(write):
    name = "Company.Platform.Billing." + "Notifications." * 4 + "Worker"
    path = write(described(B, name="Elixir." + name), event(B, "exit", "boom", at=1))
    assert f" {name} EXIT".encode() in erltrace("check", path, status=1).stdout


def test_a_name_has_no_cookie_that_is_learned_later_and_no_argument(write):
    cookie = "Blue-Horse-Cookie-77"
    path = write(
        labelled(("link", cookie), "link"),
        described(C, child_id=("worker", "start_link", [b"x" * 200, b"hunter2"]), initial_call=("worker", "init", 1)),
        event(A, "call", ("erlang", "set_cookie", [cookie]), at=1),
        *(event(who, "exit", "boom", at=2) for who in (B, C)),
    )
    text = erltrace("check", path, status=1).stdout.decode()
    assert "link<0.2.0>" in text and "worker<0.3.0>" in text


def test_the_columns_name_the_node_only_in_a_trace_of_several(analyse):
    alone = [(A, "register", "shop"), send(A, 1, B)]
    assert analyse(alone, SOURCE)[1] == "shop"
    assert analyse([*alone, send(FAR, 2, A)], SOURCE)[1:] == ["{shop,a@h}", "<b@h.1.0>"]


def place(module, line):
    return module, "handle_event", 3, [("file", string("lib/" + "deep/" * 30 + "view.ex")), ("line", line)]


LONG = "Elixir." + "Very." * 20 + "Long"
ERROR = {"__struct__": LONG + "Error", "__exception__": "true", "message": b"because " * 500 + b"end"}
TRACE = b"** (%s) %s\n    (shop 0.1.0) lib/shop/cart.ex:12: Shop.Cart.total/1\n" % (b"KeyError", b"key " * 100)


@full
def test_an_exception_and_its_line_are_never_cut():
    shown = yield [
        (A, "exit", (ERROR, [place(LONG, 77)])),
        (B, "exit", (("badmatch", b"x" * 2000), [place(LONG, 78)])),
        (C, "log", "error", ("string", TRACE)),
    ]
    where = f"in {LONG[7:]}.handle_event/3 (lib/{'deep/' * 30}view.ex:"
    assert f"EXIT {LONG[7:]}Error {where}77): because because" in shown.info[1]
    assert "EXIT {:badmatch, " in shown.info[2] and f"… {where}78)" in shown.info[2]
    assert "LOG error KeyError in Shop.Cart.total/1 (lib/shop/cart.ex:12): key key" in shown.info[3]
    assert max(map(len, shown.info.values())) < 600


@full
def test_a_report_of_a_crash_leads_with_its_exception():
    stack, other = [("m", "f", 0, [("file", string("m.erl")), ("line", 7)])], [("n", "g", 0, [])]
    padding, crash = [("x", list(range(1000, 1100)))], ("badarg", stack)
    reports = [
        {"label": ("gen_server", "terminate"), "last_message": ("boom", other), "log": padding, "reason": crash},
        {"label": ("gen_statem", "terminate"), "log": padding, "reason": ("error", *crash)},
        {"label": ("proc_lib", "crash"), "report": [[*padding, ("error_info", ("exit", crash, other))], []]},
        {"label": ("supervisor", "child_terminated"), "report": [*padding, ("reason", crash)]},
    ]
    logged = [("report", report) for report in reports] + [(string("~p ~p ~p"), [padding, ("boom", other), crash])]
    text = b"Hook %s crashed: ** exception error: bad argument\n  in function  m:f/0 (m.erl, line 7)" % (b"x" * 300)
    shown = yield [(A, "log", "error", each) for each in [*logged, ("string", text)]]
    leads = [line.split("LOG error ")[1].split(": ")[0] for line in shown.info.values()]
    assert leads == [":badarg in :m.f/0 (m.erl:7)"] * 5 + ["bad argument in m:f/0 (m.erl:7)"]


@full
def test_a_role_from_the_stack_is_the_same_wherever_the_process_was_found():
    hidden = dict(initial_call=("proc_lib", "init_p", 5))
    each = yield tuple([described(B, running=("dets", name, 2), **hidden), send(A, 1, B)] for name in ("loop", "end"))
    assert [last(shown.to_role) for shown in each] == ["dets"] * 2


def test_explain_cuts_names_before_a_message_and_neither_on_request(write):
    click = {"topic": b"t" * 60, "payload": {"event": b"average", "rest": [b"x" * 400, "last"]}}
    path = write(
        labelled(CONNECTION, HANDLER, A),
        labelled(LIVE_VIEW, "m"),
        event(*send(A, click, B), at=1),
        event(B, "receive", click, at=2),
        event(B, "exit", (ERROR, [place(LONG, 77)]), at=3),
    )
    usual = erltrace("explain", path).stdout.decode()
    assert "average" in usual and "view.ex:77)" in usual and "because end" not in usual
    details = json.loads(erltrace("explain", "--json", path).stdout)["problems"][0]["details"]
    for whole in erltrace("explain", "--all", path).stdout.decode(), "\n".join(each["line"] for each in details):
        assert '", :last]}}' in whole and "because end" in whole
        assert "Bandit.DelegatingHandler 10.0.0.7:39176<0.1.0>" in whole


def test_check_allows_a_process_by_its_label(write):
    path = write(labelled(("cart", 42), "cart"), event(B, "exit", "boom", at=1))
    erltrace("check", "--allow-role", "{cart,42}", path)
    erltrace("check", "--allow-role", "{cart,_}", path)
    erltrace("check", "--allow-role", "{cart,43}", path, status=1)

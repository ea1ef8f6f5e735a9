"""What each process is called when it has no registered name, and the views that group by that."""
import json
import re

from events import A, B, C, FAR, call, described, gen, receive, receive_from, reply, sampled, send
from shark import INFO, WITH_PARTIES, dissect, erltrace, tshark
from stories import Stories, at
from terms import Raw, encode, fun_of, pid, port, ref, string

story = Stories("role", "to.role", "role.guess", "supervisor", "name", "initial_call", "to.label", "exit_root", INFO,
                options=WITH_PARTIES)
elixir = Stories("role", "to.shown", options=["-oerlterm.syntax:elixir"])

D = pid(4)
SUPERVISOR = gen(module="supervisor", argument=("self", "top_sup", []))


def fun(module):
    body = b"\0" + bytes(16) + bytes(8) + encode(module) + encode(3) + encode(77) + A
    return Raw(b"p" + (len(body) + 4).to_bytes(4, "big") + body)


def asks(request, answer, number=1):
    """A calls B, which answers."""
    tag = ref(number)
    return [send(A, ("$gen_call", (A, tag), request), B), receive(A, (tag, answer))]


def role_of_child(cases):
    return [shown.to_role.get(1) for shown in cases]


@story
def test_a_process_without_a_name_is_known_by_its_code():
    starts = {
        "m": gen(),
        "top_sup": SUPERVISOR,
        "Elixir.Agent": gen(module="Elixir.Agent.Server"),
        "gen_event": gen(behaviour="gen_event", module="no callback module"),
        "m:loop/1": ("m", "loop", [1]),
        "reader": ("reader", "init", [1, 2]),
        "fun in m": ("erlang", "apply", [fun("m"), []]),
        None: ("erlang", "apply", [fun("erl_eval"), []]),
        "Elixir.Task m:f/0": ("Elixir.Task.Supervised", "noreply", [A, [], ("m", "f", [])]),
    }
    cases = yield tuple([(A, "spawn", B, start)] for start in starts.values())
    assert role_of_child(cases) == list(starts)


@story
def test_a_key_in_a_registry_is_part_of_the_role():
    names = {
        "cart": ("local", "cart"),
        "leader": ("global", "leader"),
        "m {room,7}": ("via", "Elixir.Registry", ("Elixir.Rooms", ("room", 7))),
        'm <<"x">>': ("via", "Elixir.Registry", ("Elixir.Rooms", b"x", "value")),
        "m {user,1}": ("via", "gproc", ("n", "l", ("user", 1))),
        "m {session,_}": ("global", ("session", ref(5))),
    }
    cases = yield tuple([(A, "spawn", B, gen(name))] for name in names.values())
    assert role_of_child(cases) == list(names)


@story
def test_a_task_is_known_by_the_work_that_it_is_sent():
    shown = yield [
        (A, "spawn", B, ("Elixir.Task.Supervised", "reply", [A, [A], "nomonitor"])),
        send(A, (A, ref(1), ref(1), [A], ("m", "run", [1])), B),
    ]
    assert shown.to_role == {1: "Elixir.Task m:run/1", 2: "Elixir.Task m:run/1"}
    assert shown.in_one_pass.to_role[1] == "Elixir.Task"


@story
def test_an_exunit_test_is_known_by_its_name():
    shown = yield [
        (A, "spawn", B, ("erlang", "apply", [fun("Elixir.ExUnit.Runner"), []])),
        send(B, (B, "test_finished", {"module": "Elixir.CartTest", "name": "test adds up"}), A),
    ]
    assert shown.role[2] == "Elixir.CartTest test adds up"


@story
def test_the_best_fact_of_a_snapshot_is_the_role():
    facts = dict(name="cart", label="till", keys=[("registry", "r", 7)], child_id="first",
                 initial_call=("m", "init", 1))
    ever_fewer = [dict(list(facts.items())[start:]) for start in range(len(facts))]
    cases = yield tuple([described(B, **known), send(A, 1, B)] for known in ever_fewer)
    assert [shown.to_role[2] for shown in cases] == ["cart", "till", "m 7", "first", "m"]


@story
def test_other_facts_of_a_snapshot():
    facts = {
        "top_sup": dict(initial_call=("supervisor", "top_sup", 1)),
        "m:loop/2": dict(initial_call=("erlang", "apply", 2), running=("m", "loop", 2)),
        "fun in m": dict(initial_call=("m", "-start/0-fun-0-", 0)),
        "rabbit_channel": dict(initial_call=("rabbit_channel", "init", 1), child_id="channel"),
        "{acceptor,_,1}": dict(initial_call=("acceptor", "init", 3), child_id=("acceptor", C, 1)),
        "m": dict(initial_call=("m", "init", 1), child_id=ref(1), unheard_of=1),
        "{channel,{_,1}}": dict(child_id=("channel", (b"10.0.0.7:39176 -> 10.0.0.1:5672", 1))),
        '{job,<<"at 12:30">>}': dict(child_id=("job", b"at 12:30")),
        "job": dict(label=("job", 7)),
        "tcp_inet": dict(driver=string("tcp_inet")),
    }
    cases = yield tuple([described(B, **known)] for known in facts.values())
    assert [shown.role[1] for shown in cases] == list(facts)
    assert cases[0].initial_call == {1: "top_sup:init/1"}


@story
def test_a_port_is_known_by_its_driver_or_its_program():
    shown = yield [(port(1), "open", A, "udp_inet"), (port(2), "open", A, "convert in.png out.png")]
    assert shown.role == {1: "udp_inet", 2: "convert"}


@story
def test_a_snapshot_gives_a_name_unless_the_trace_knows_better():
    plain, renamed, dead = yield (
        [send(A, 1, B), described(B, name="n"), send(A, 2, "n")],
        [(B, "unregister", "n"), described(B, name="n"), send(B, 1, A)],
        [(B, "exit", "normal"), described(B, name="n"), send(A, 1, "n")],
    )
    assert plain.to_label == {1: "n", 3: "n"} and plain.to_role == {1: "n", 3: "n"}
    assert renamed.name == {1: "n"}
    assert dead.to_role == {}


@story
def test_an_exit_follows_the_links_of_a_snapshot():
    linked, unlinked = yield (
        [described(A, links=[B]), (B, "exit", "boom"), (A, "exit", "boom")],
        [(A, "unlink", B), described(A, links=[B]), (B, "exit", "boom"), (A, "exit", "boom")],
    )
    assert linked.exit_root == {2: 2, 3: 2}
    assert unlinked.exit_root == {3: 3, 4: 4}


@story
def test_a_supervisor_names_its_children_in_its_replies():
    children = [("mailer", C, "worker", ["gen_server"]), ("undefined", D, "worker", ["m"]),
                ("down", "restarting", "worker", ["m"])]
    listed, started, old_form, lookalike = yield (
        [send(C, 1, A), send(D, 2, A), *asks("which_children", children)],
        [*asks(("start_child", {"id": "late", "start": ("m", "f", [])}), ("ok", C)), send(C, 1, A)],
        [*asks(("start_child", ("late", ("m", "f", []), "permanent", 1, "worker", [])), ("ok", C, 1)), send(C, 1, A)],
        [*asks("members", children), send(C, 1, A)],
    )
    assert listed.role == {1: "mailer", 2: "m"} and listed.supervisor == {1: "<a@h.2.0>", 2: "<a@h.2.0>"}
    assert started.role == old_form.role == {3: "late"}
    assert lookalike.role == lookalike.supervisor == {}


@story
def test_what_a_supervisor_starts_is_its_child():
    shown = yield [
        (A, "spawn", B, SUPERVISOR),
        (B, "spawn", C, gen(parent=B)),
        send(C, ("ack", C, ("ok", C)), B),
        (B, "spawn", D, ("m", "on_the_side", [])),
        send(D, 1, A),
    ]
    assert shown.supervisor == {3: "<a@h.2.0>"}


@story
def test_a_name_whose_messages_keep_reaching_a_process_is_a_guess():
    def delivery(message, to):
        return [send(A, message, "audit"), receive(to, message)]

    once, twice, with_reference, two_receivers, restarted = yield (
        delivery(1, B),
        delivery(1, B) + delivery(2, B),
        delivery(ref(1), B),
        delivery(1, B) + delivery(2, B) + delivery(3, C) + delivery(4, C),
        delivery(ref(1), B) + [(B, "exit", "boom")] + delivery(ref(2), C),
    )
    assert once.role == two_receivers.role == {}
    assert twice.role == {2: "audit", 4: "audit"} and twice.name == {}
    assert with_reference.role_guess == {1: "audit", 2: "audit"}
    assert with_reference.info[2].startswith("<0.1.0> → audit?<0.2.0>  [guess] RECV")
    assert restarted.role == {2: "audit", 3: "audit", 5: "audit"}


@story
def test_info_shows_a_role_with_the_pid_and_the_label_stays_a_pid():
    shown = yield [
        described(B, initial_call=("m", "init", 1)),
        described(FAR, label="far"),
        send(A, 1, B),
        send(A, 2, FAR),
    ]
    assert [shown.info[3], shown.info[4]] == ["<0.1.0> → m<0.2.0>  SEND 1", "<0.1.0> → far<b@h.1.0>  SEND 2"]
    assert shown.to_label == {3: "<0.2.0>", 4: "<b@h.1.0>"}


@elixir
def test_people_see_a_role_in_their_syntax_and_filters_do_not():
    name = "via", "Elixir.Registry", ("Elixir.Rooms", ("room", b"lobby"))
    shown = yield [(A, "spawn", B, gen(name, module="Elixir.Room")), receive(B, 1)]
    assert shown.to_shown[2] == "Room lobby<0.2.0>"
    assert shown.role[2] == 'Elixir.Room {room,<<"lobby">>}'


def run_of_shop(first_pid, reply_micros):
    """Three sessions under one supervisor each call a store, whose mailbox then grows to five."""
    top, store, *sessions = (pid(first_pid + number) for number in range(5))
    records = [described(top, name="shop_sup"), described(store, child_id="store", supervisor=top)]
    records += [described(session, initial_call=("session", "init", 1), supervisor=top) for session in sessions]
    for number, session in enumerate(sessions):
        start = number * 10**6
        records += [at(start, send(session, call(session, number), store)),
                    at(start + reply_micros, receive(session, reply(number)))]
    for sender in [top, top, top, *sessions, sessions[0]]:
        records.append(at(4 * 10**6, receive_from(store, "put", sender)))
    return [*records, sampled(store, 5), sampled(store, 0), at(5 * 10**6, (sessions[0], "exit", "boom"))]


def rows_of(text):
    """The first figure of each row, by the titles that lead to it."""
    rows, path = {}, []
    for indent, title, count in re.findall(r"^( *)(\S.*?) {2,}(\d+)\b", text, re.M):
        path = [step for step in path if step[0] < len(indent)] + [(len(indent), title)]
        rows[tuple(title for _, title in path)] = int(count)
    return rows


SHOP_ROWS = {
    ("Events by role", "session"): 7,
    ("Events by role", "session", "processes"): 3,
    ("Events by role", "session", "crashed"): 1,
    ("Events by role", "store", "messages in"): 7,
    ("Supervision tree",): 5,
    ("Supervision tree", "shop_sup"): 1,
    ("Supervision tree", "shop_sup", "session"): 3,
    ("Supervision tree", "shop_sup", "store"): 1,
    ("Longest mailboxes", "store"): 5,
    ("Longest mailboxes", "store", "from session"): 4,
    ("Longest mailboxes", "store", "from shop_sup"): 1,
    ("Requests by role", "store", "ping"): 3,
}


def test_the_views_and_the_command_group_by_role(write):
    path = write(*run_of_shop(10, 40))
    views = tshark(path, "-2", "-q", "-z", "erltrace_roles,tree", "-z", "erltrace_responses,tree")
    rows = rows_of(erltrace("roles", path).stdout.decode())
    assert rows.items() >= SHOP_ROWS.items()
    assert rows_of(views) == rows | {("Supervision tree", "shop_sup"): 5}, "a view counts those below it too"
    assert re.search(r"ping +3 +40\.00 +40 +40 ", views)
    assert "mean 40 µs" in erltrace("roles", "--exact", path).stdout.decode()


def test_two_runs_differ_only_where_they_behaved_differently(write):
    good, again, bad = (
        erltrace("roles", write(*run_of_shop(*run))).stdout.decode().splitlines()
        for run in [(10, 40), (77, 65), (30, 20_000)]
    )
    assert good == again
    assert [line.split() for line in bad if line not in good] == [
        [title, "3", "mean", "under", "100", "ms"] for title in ("store", "ping")
    ]


def test_the_command_reads_a_pipe_twice(write):
    path = write(*run_of_shop(10, 40))
    assert erltrace("roles", "-", input=path.read_bytes()).stdout == erltrace("roles", path).stdout


def test_supervisors_that_claim_each_other_end_the_tree(write):
    path = write(described(A, name="a", supervisor=B), described(B, name="b", supervisor=A))
    assert rows_of(erltrace("roles", path).stdout.decode())["Supervision tree",] == 2


def test_diagrams_exports_and_problems_show_roles(write):
    path = write(*run_of_shop(10, 40))
    assert "session <0.12.0>" in tshark(path, "-2", "-q", "-z", "flow,erltrace,standard")
    items = json.loads(erltrace("export", "--format=perfetto", path).stdout)["traceEvents"]
    assert "<a@h.11.0> store" in [item["args"]["name"] for item in items if item["name"] == "thread_name"]
    assert "Abnormal exit: session<0.12.0> EXIT boom" in tshark(path, "-2", "-q", "-z", "expert")


def test_a_sample_shows_its_length_and_whether_it_is_the_peak(write):
    path = write(described(B, queue_length=12), sampled(B, 185), sampled(B, 3))
    frames = dissect(path, "queue_length", INFO, options=["-2"]).values()
    assert [frame.number("queue_length") for frame in frames] == [12, 185, 3]
    assert ["its peak" in frame.one(INFO) for frame in frames] == [False, True, False]


@story
def test_where_a_process_is_at_one_moment_does_not_outrank_the_fun_that_it_was_spawned_with():
    shown = yield [(A, "spawn", B, ("erlang", "apply", [fun_of("job"), []])),
                   described(B, initial_call=("erlang", "apply", 2), running=("job", "deep", 2))]
    assert shown.role[2] == "fun in job"

"""Which records are of one process, what it is called, and what it runs."""
from events import A, B, C, FAR, gen, receive, send
from stories import Stories
from terms import Raw, encode, pid, port, record, ref, wall

story = Stories("name", "to.pid", "initial_call", "parent", "spawned_in", "exit_in")

START = "m", "f", []
PLAIN, PLAIN_CHILD = pid(1, "nonode@nohost", 0), pid(2, "nonode@nohost", 0)


def listed(process, name, *time):
    return record(("name", process, name, *time))


@story
def test_a_name_holds_only_on_its_node():
    shown = yield [
        (B, "register", "n"),
        (FAR, "register", "n"),
        send(A, 1, "n"),
        send(A, 2, ("n", "b@h")),
        send(FAR, 3, "n"),
        send(FAR, 4, ("n", "a@h")),
    ]
    assert shown.to_pid == {3: "<a@h.2.0>", 4: "<b@h.1.0>", 5: "<b@h.1.0>", 6: "<a@h.2.0>"}


@story
def test_a_name_on_a_restarted_node_reaches_the_new_process():
    again = pid(5, "b@h", 2)
    shown = yield [(FAR, "register", "n"), (again, "register", "n"), send(A, 1, ("n", "b@h"))]
    assert shown.to_pid == {3: "<b@h.5.0>"}


@story
def test_a_name_reaches_nobody_once_it_has_ended():
    cases = yield (
        [(B, "register", "n"), (B, "unregister", "n"), send(A, 1, "n")],
        [(B, "register", "n"), (B, "exit", "normal"), send(A, 1, "n")],
        [(port(1), "register", "n"), (port(1), "closed", "normal"), send(A, 1, "n")],
        [listed(B, "n", wall(0)), listed(B, [], wall(1)), send(A, 1, "n")],
        [listed(B, "n", wall(0)), listed(B, "other", wall(1)), send(A, 1, "n")],
        [(B, "exit", "normal"), listed(B, "n", wall(1)), send(A, 1, "n")],
    )
    assert [shown.to_pid for shown in cases] == [{}] * 6


@story
def test_a_process_loses_its_name_to_the_next_that_registers_it():
    shown = yield [(B, "register", "n"), (C, "register", "n"), receive(B, 1), (B, "exit", "normal"), send(A, 2, "n")]
    assert (shown.name, shown.to_pid) == ({1: "n", 2: "n"}, {5: "<a@h.3.0>"})


@story
def test_a_name_that_is_learned_late_holds_for_earlier_events_but_a_registered_one_does_not():
    unregistered, at_exit, in_list, as_parent, registered = yield (
        [receive(A, 1), (A, "unregister", "n")],
        [receive(A, 1), (A, "exit", "normal"), (A, "unregister", "n")],
        [receive(A, 1), listed(A, "n")],
        [receive(A, 1), (A, "spawn", B, gen(parent="n"))],
        [receive(A, 1), (A, "register", "n")],
    )
    assert unregistered.name == in_list.name == as_parent.name == {1: "n", 2: "n"}
    assert (at_exit.name, registered.name) == ({1: "n", 2: "n", 3: "n"}, {2: "n"})


@story
def test_a_start_does_not_take_a_name_whose_owner_would_be_seen_to_lose_it():
    start = [(C, "spawned", A, gen(("local", "n"))), receive(B, 1), send(A, 2, "n")]
    traced, untraced = yield [(B, "register", "n"), *start], [listed(B, "n", wall(0)), *start]
    assert (traced.name, traced.to_pid) == ({1: "n", 3: "n"}, {4: "<a@h.2.0>"})
    assert (untraced.name, untraced.to_pid) == ({1: "n", 2: "n"}, {4: "<a@h.3.0>"})


@story
def test_a_global_name_is_shown_but_no_local_send_reaches_it():
    shown = yield [(B, "spawned", A, gen(("global", "n"))), send(A, 1, "n")]
    assert (shown.name, shown.to_pid) == ({1: "{global,n}"}, {})


@story
def test_a_name_that_a_list_gives_to_two_processes_reaches_the_later_only_if_it_has_times():
    untimed, timed = yield tuple(
        [listed(B, "n", *time), listed(C, "n", *time), receive(B, 1), receive(C, 2), send(A, 3, "n")]
        for time in ((), (wall(0),))
    )
    assert (untimed.name, untimed.to_pid) == (dict.fromkeys((1, 2, 3, 4), "n"), {})
    assert (timed.name, timed.to_pid) == (dict.fromkeys((1, 2, 4), "n"), {5: "<a@h.3.0>"})


@story
def test_a_list_can_give_an_initial_call_which_is_no_name():
    shown = yield [listed(B, ("m", "init", 1))]
    assert (shown.initial_call, shown.name) == ({1: "m:init/1"}, {})


@story
def test_only_a_supervisors_argument_names_its_callback_module():
    triple = "self", "callback", []
    starts = [gen(argument=triple), gen(module="supervisor", argument=triple), gen(module="supervisor")]
    shown = yield [(pid(10 + number), "spawned", A, start) for number, start in enumerate(starts)]
    assert shown.initial_call == {1: "m:init/1", 2: "callback:init/1", 3: "supervisor:init/1"}


@story
def test_the_initial_call_looks_through_each_wrapper():
    fun = Raw(b"q" + encode("m") + encode("f") + encode(0))
    starts = [
        ("erlang", "apply", [fun, []]),
        ("erlang", "apply", ["m", "f", []]),
        ("proc_lib", "init_p", [A, [], fun]),
        ("proc_lib", "init_p", [A, [], "erlang", "apply", ["m", "f", []]]),
        ("erts_internal", "dist_spawn_init", [START]),
        ("Elixir.Task.Supervised", "noreply", [A, [A], [A], START]),
    ]
    wrapped, manager = yield (
        [(pid(10 + number), "spawned", A, start) for number, start in enumerate(starts)],
        [(B, "spawned", A, gen(behaviour="gen_event", module="no callback module"))],
    )
    assert wrapped.initial_call == dict.fromkeys(range(1, 7), "m:f/0")
    assert manager.initial_call == {1: "gen_event:init_it/6"}


@story
def test_the_initial_call_looks_through_four_wrappers():
    def wrapped(layers):
        return ("erlang", "apply", list(wrapped(layers - 1))) if layers else START

    shown = yield [(B, "spawned", A, wrapped(4)), (C, "spawned", A, wrapped(5))]
    assert shown.initial_call == {1: "m:f/0", 2: "erlang:apply/3"}


@story
def test_a_task_runs_what_its_first_message_says():
    shown = yield [send(A, (A, ref(1), A, [A], ("m", "work", [1])), B), (B, "exit", "normal")]
    assert shown.initial_call == {2: "m:work/1"}


@story
def test_birth_is_the_first_record_of_it_from_either_side():
    by_parent, by_child, end = (A, "spawn", B, START), (B, "spawned", A, START), (B, "exit", "normal")
    usual, hasty = yield [by_parent, by_child, end], [by_child, end, by_parent, (B, "out_exited", 0)]
    assert (usual.spawned_in, usual.exit_in) == ({2: 1, 3: 1}, {2: 3, 3: 3})
    assert (hasty.spawned_in, hasty.exit_in) == ({1: 1, 2: 1, 4: 1}, {1: 2, 2: 2, 4: 2})
    assert set(usual.parent.values()) == set(hasty.parent.values()) == {"<a@h.1.0>"}


@story
def test_a_pid_that_lives_after_its_exit_is_a_new_process():
    end = B, "exit", "normal"
    *reborn, exiting, twice = yield (
        *([end, event] for event in (receive(B, 1), (B, "call", START), (B, "spawn", C, START))),
        [end, send(B, 1, A), (B, "in_exiting", 0)],
        [end, end],
    )
    assert [shown.exit_in for shown in reborn] == [{1: 1}] * 3
    assert (exiting.exit_in, twice.exit_in) == ({1: 1, 2: 1, 3: 1}, {1: 1, 2: 2})


@story
def test_a_second_spawn_of_a_pid_is_a_new_process():
    life = [(A, "spawn", B, START), (B, "spawned", A, START), (B, "exit", "normal")]
    shown, first_birth_unseen = yield life * 2, [life[-1], *life]
    assert (shown.spawned_in, shown.exit_in) == ({2: 1, 3: 1, 5: 4, 6: 4}, {2: 3, 3: 3, 5: 6, 6: 6})
    assert first_birth_unseen.spawned_in == {3: 2, 4: 2}


@story
def test_a_port_is_born_of_its_owner_and_is_not_the_process_with_its_number():
    shown = yield [(port(2), "open", A, "efile"), (port(2), "closed", "normal"), send(B, 1, A)]
    assert (shown.spawned_in, shown.exit_in) == ({1: 1, 2: 1}, {1: 2, 2: 2})
    assert shown.parent == {1: "<a@h.1.0>", 2: "<a@h.1.0>"}


def test_an_unnamed_and_a_named_node_are_two_once_the_named_one_writes_again(analyse):
    events = [(PLAIN, "register", "n"), receive(A, 1), receive(PLAIN, 2), receive(A, 3), receive(PLAIN, 4)]
    assert analyse(events, "name")[3:] == [None, "n"]


def test_a_pid_from_while_distribution_ran_is_of_the_same_process_after_it_stops(analyse):
    events = [(PLAIN, "register", "n"), receive(A, 1), receive(PLAIN, 2), send(PLAIN_CHILD, 3, A)]
    assert analyse(events, "to.name")[3] == "n"


def test_distribution_has_started_if_a_newborns_parent_goes_on(analyse):
    assert analyse([(PLAIN, "register", "n"), (B, "spawned", A, START), receive(A, 1)], "name") == ["n", None, "n"]


def test_a_node_that_goes_on_with_no_live_process_is_another_node(analyse):
    events = [(PLAIN, "register", "n"), (PLAIN_CHILD, "exit", "normal"), receive(B, 1), receive(A, 2)]
    assert analyse(events, "name") == ["n", None, None, None]


def test_no_port_is_taken_for_a_pid_with_a_number_near_its_own(analyse):
    numbers, nodes = range(1, 65), ["a@h", "b@h", "c@h"]
    events = [(make(number, node), "in", 0) for node in nodes for number in numbers for make in (pid, port)]
    assert analyse(events, "src") == [
        f"{kind}<{node}.{number}{serial}>"
        for node in nodes
        for number in numbers
        for kind, serial in (("", ".0"), ("#Port", ""))
    ]

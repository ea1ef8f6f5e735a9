"""The edges of incidents, deadlocks and logged errors, which a real VM cannot be made to show on demand."""
from events import A, B, C, FAR, call, described, gen, receive, reply, send, took
from shark import INFO
from stories import Stories, at
from terms import drop, pid, ref, string

FIELDS = (
    "incident",
    "gave_up",
    "deadlock",
    "deadlock_in",
    "stuck_behind",
    "logged_error",
    "log.level",
    "log.text",
    "cause.guess.about",
    "guess",
    "guess.about",
    INFO,
)
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)

D, E = pid(4), pid(5)
SECOND = 10**6


def crash(line):
    return "badarith", [("m", "f", 1, [("file", string("m.erl")), ("line", line)])]


def dies(child, reason, supervisor=A):
    return [(child, "exit", reason), receive(supervisor, ("EXIT", child, reason))]


def later(seconds, events):
    return [at(seconds * SECOND + micros, event) for micros, event in enumerate(events)]


def firsts(shown):
    """Frames count from 1 in each story, and the field is no link that the helper knows."""
    return {frame: first - shown.numbers.start + 1 for frame, first in shown.incident.items()}


@story
def test_a_restarted_child_that_lives_long_has_recovered_unless_it_dies_alike():
    restart = [*dies(B, crash(1)), (A, "spawn", C, gen())]
    soon, otherwise, alike = yield (
        restart + later(1, dies(C, crash(2))),
        restart + later(60, dies(C, crash(2))),
        restart + later(60, dies(C, crash(1))),
    )
    assert [firsts(shown)[4] for shown in (soon, otherwise, alike)] == [1, 4, 1]


@story
def test_each_of_two_dead_children_is_replaced_by_its_own_kind():
    shown = yield [
        (A, "spawn", B, gen(module="one")),
        (A, "spawn", C, gen(module="other")),
        *dies(B, crash(1)),
        *dies(C, crash(2)),
        (A, "spawn", D, gen(module="other")),
        (A, "spawn", E, gen(module="one")),
        *dies(D, crash(3)),
        *dies(E, crash(4)),
    ]
    assert firsts(shown) == {3: 3, 5: 5, 9: 5, 11: 3}


@story
def test_children_that_are_older_than_the_trace_are_replaced_by_their_namesakes():
    shown = yield [
        (B, "register", "feed"),
        (C, "register", "cache"),
        *dies(B, crash(1)),
        *dies(C, "shutdown"),
        (A, "spawn", D, gen(("local", "cache"))),
        (A, "spawn", E, gen(("local", "feed"))),
        *dies(E, crash(1)),
    ]
    assert "[restarted after exit #3]" in shown.info[9]


@story
def test_proc_libs_wrapper_may_hide_a_supervisor():
    end = [*dies(B, crash(1)), (A, "exit", "shutdown")]
    hidden, bare = yield (
        [described(A, initial_call=("proc_lib", "init_p", 5)), *end],
        [described(A, initial_call=("erlang", "apply", 2)), *end],
    )
    assert (list(hidden.gave_up), bare.gave_up) == ([4], {})


@story
def test_giving_up_is_a_guess_until_something_shows_a_supervisor():
    end = [*dies(B, crash(1)), (A, "exit", "shutdown")]
    unknown, known, worker = yield (
        end,
        [(E, "spawn", A, gen(module="supervisor", argument=("self", "m", []))), *end],
        [(E, "spawn", A, gen()), *end],
    )
    assert (list(unknown.gave_up), unknown.cause_guess_about[3]) == ([3], ["erltrace.cause_in", "erltrace.gave_up"])
    assert list(known.gave_up) == [4] and "erltrace.gave_up" not in known.cause_guess_about.get(4, [])
    assert worker.gave_up == {} and firsts(worker) == {2: 2, 4: 2}


@story
def test_a_supervisor_that_is_told_to_stop_or_has_moved_on_has_not_given_up():
    crashed, stops = dies(B, crash(1)), (A, "exit", "shutdown")
    cases = yield (
        [*crashed, receive(A, ("EXIT", E, "shutdown")), stops],
        [*crashed, receive(A, ("system", (E, ref(1)), ("terminate", "shutdown"))), stops],
        [*crashed, (A, "spawn", C, gen()), stops],
        [*crashed, receive(A, call(E, 1)), send(A, reply(1), E), stops],
        [*crashed, *later(60, [stops])],
    )
    assert [shown.gave_up for shown in cases] == [{}] * 5


@story
def test_a_child_that_keeps_ending_normally_wears_its_supervisor_out():
    supervisor = E, "spawn", A, gen(module="supervisor", argument=("self", "m", []))
    once, again = yield (
        [supervisor, *dies(B, "normal"), (A, "exit", "shutdown")],
        [supervisor, *dies(B, "normal"), (A, "spawn", C, gen()), *dies(C, "normal"), (A, "exit", "shutdown")],
    )
    assert once.gave_up == once.incident == {}
    assert (list(again.gave_up), firsts(again)) == ([7], {7: 7})


@story
def test_a_caller_follows_its_server_only_if_it_died_of_that():
    def failed(why):
        return why, ("gen_server", "call", [B, "ping"])

    untraced_messages, timed_out, stopped, wrapped = yield (
        [(B, "exit", crash(1)), (A, "exit", failed(crash(1)))],
        [(B, "exit", crash(1)), (A, "exit", failed("timeout"))],
        [(B, "exit", "normal"), (A, "exit", failed("normal"))],
        [*dies(B, crash(1)), (A, "exit", (("badmatch", ("error", crash(1))), crash(2)[1]))],
    )
    assert [firsts(shown) for shown in (untraced_messages, timed_out, stopped, wrapped)] == [
        {1: 1, 2: 1},
        {1: 1, 2: 2},
        {2: 2},
        {1: 1, 3: 1},
    ]


def down(dead, reason, number=9):
    return "DOWN", ref(number), "process", dead, reason


def told(reason):
    """B crashes, and A's monitor fires."""
    return [(B, "exit", reason), receive(A, down(B, reason))]


def failed_call(why, server):
    return A, "exit", (why, ("gen_server", "call", [server, "ping"]))


def is_tied(shown):
    return len(set(shown.incident.values())) == 1


@story
def test_a_process_that_has_moved_on_does_not_die_of_an_earlier_crash():
    news, end = told(crash(1)), (A, "exit", crash(1))
    *tied, answered, took_other, outlived = yield (
        [*news, send(A, "last words", C), receive(A, call(C, 1)), end],
        [receive(A, "older"), *news, *later(60, [took(A, "older"), took(A, down(B, crash(1))), end])],
        [*news, receive(A, call(C, 1)), send(A, reply(1), C), end],
        [*news, receive(A, "newer"), took(A, down(B, crash(1))), took(A, "newer"), end],
        [*news, *later(60, [end])],
    )
    assert all(is_tied(shown) and "common reason" not in shown.guess.values() for shown in tied)
    assert not any(map(is_tied, (answered, took_other, outlived)))


@story
def test_a_bare_atom_ties_two_exits_only_by_a_guess_and_a_kill_only_at_once():
    at_once, after_a_second = yield tuple(
        [*told("killed"), *later(seconds, [(A, "exit", "killed")])] for seconds in (0, 1)
    )
    assert (is_tied(at_once), at_once.guess, is_tied(after_a_second)) == (True, {3: "common reason"}, False)
    assert at_once.guess_about == {3: ["erltrace.incident", "erltrace.incident.follows"]}


@story
def test_a_call_that_timed_out_does_not_follow_a_server_that_stopped_with_timeout():
    named, ask = (B, "register", "cache"), send(A, call(A, 9), B)
    its_server, *others = yield (
        [named, ask, *told("timeout"), failed_call("timeout", "cache")],
        [named, *told("timeout"), failed_call("timeout", "db")],
        [named, (B, "exit", "timeout"), (C, "register", "cache"), failed_call("timeout", "cache")],
        [named, ask, *told("timeout"), send(A, call(A, 1), "db"), receive(A, "timeout"), failed_call("timeout", "db")],
    )
    assert is_tied(its_server) and 5 not in its_server.guess
    assert not any(map(is_tied, others))


@story
def test_a_failed_call_is_given_a_name_only_for_the_server_that_it_was_for():
    named, (_, _, reason) = (B, "register", "cache"), failed_call("timeout", "db")
    called, passed_on = yield (
        [named, send(A, call(A, 9), B), *told(crash(1)), failed_call(crash(1), ("via", "registry", 1))],
        [named, *told(reason), (A, "exit", reason)],
    )
    assert is_tied(called) and "call to cache failed" in called.info[5]
    assert is_tied(passed_on) and "call to db failed" in passed_on.info[4]


@story_with_gap
def test_an_incident_is_in_doubt_from_the_first_guessed_tie_on():
    shown = yield [(C, "link", B), (C, "exit", "boom"), drop(9), (B, "exit", "boom"), failed_call("boom", B)]
    assert firsts(shown) == {2: 2, 4: 2, 5: 2}
    assert shown.guess_about == {
        4: ["erltrace.exit_root", "erltrace.incident", "erltrace.incident.follows"],
        5: "erltrace.incident",
    }


def asks(caller, server, number, tag=None):
    return [send(caller, call(caller, number, tag), server), receive(server, call(caller, number, tag))]


@story
def test_a_cycle_that_lasts_is_certain_only_if_its_calls_must_wait():
    forever, maybe, remote = yield (
        asks(A, B, 1, ref(1)) + asks(B, C, 2, ref(2)) + asks(C, A, 3, ref(3)) + asks(D, A, 4) + asks(E, D, 5),
        asks(A, B, 1) + asks(B, A, 2),
        asks(A, FAR, 1) + asks(FAR, A, 2),
    )
    assert (list(forever.deadlock), list(forever.stuck_behind)) == ([1, 3, 5], [7, 9])
    assert not any("erltrace.deadlock" in doubts for doubts in forever.cause_guess_about.values())
    assert list(maybe.deadlock) == list(remote.deadlock) == [1, 3]
    assert "erltrace.deadlock" in maybe.cause_guess_about[1]


@story
def test_a_request_that_its_caller_does_not_wait_for_closes_no_cycle():
    cases = yield (
        asks(A, B, 1) + [receive(A, "timeout")] + asks(B, A, 2),
        asks(A, B, 1) + [send(A, "other work", C)] + asks(B, A, 2),
        asks(A, B, 1) + asks(B, A, 2) + [send(A, reply(2), B)],
        asks(A, B, 1) + asks(B, A, 2) + [receive(A, "timeout")],
        asks(A, B, 1)
        + asks(B, A, 2)
        + later(1, [receive(A, "timeout"), send(A, reply(2), B), send(B, reply(1), A), receive(A, reply(1))]),
        [receive(A, "anything")] + asks(A, B, 1) + asks(B, A, 2)[:1],
    )
    assert [shown.deadlock for shown in cases] == [{}] * 6


@story_with_gap
def test_a_cycle_whose_replies_may_be_lost_is_none():
    shown = yield asks(A, B, 1) + asks(B, A, 2) + [drop(5), send(C, 1, D)]
    assert shown.deadlock == {}


@story
def test_the_level_is_found_in_each_usual_form():
    def line(text):
        return "$gen_cast", ("$olp_load", text)

    forms = {
        line(b"\n12:00:00.000 request_id=F1 [error] Elixir's\n"): ("error", "Elixir's"),
        line(b"\x1b[33m12:00:00.000 [warn] coloured"): ("warning", "coloured"),
        line(b"2026-01-01T12:00:00.000000+00:00 critical: OTP's, with [info] in it\n"): (
            "critical",
            "OTP's, with [info] in it",
        ),
        line(b"=CRASH REPORT==== today ===\n  legacy\n"): ("error", "legacy"),
        line(b'{"level":"notice","msg":"x"}'): ("notice", ',"msg":"x"}'),
        line(b"12:00 [info] first\n12:00 [info] second\n"): ("info", "first second"),
        ("notify", ("error", A, ("Elixir.Logger", b"old Elixir", 0, ()))): ("error", "old Elixir"),
    }
    shown = yield [send(A, message, B) for message in [*forms, line(b"no level"), ("log", "error", 1, 2)]]
    assert list(zip(shown.log_level.values(), shown.log_text.values())) == list(forms.values())
    assert (shown.log_text[len(forms) + 1], len(forms) + 2 in shown.log_text) == ("no level", False)


@story
def test_the_vms_report_of_a_crash_counts_only_if_the_crash_is_not_traced():
    report = receive(C, ("log", "error", string("Error in process ~p with exit value:~n~p~n"), [B, "boom"], {}))
    traced, untraced = yield ([report, (B, "exit", crash(1))], [report])
    assert (traced.logged_error, list(untraced.logged_error)) == ({}, [1])


@story
def test_a_failed_start_is_one_incident_whoever_reports_it():
    report = A, "log", "error", ("string", b"start_error")
    shown = yield [
        receive(A, ("ack", B, ("error", crash(1)))),
        report,
        *dies(B, crash(1)),
        (A, "exit", ("shutdown", ("failed_to_start_child", "id", crash(1)))),
    ]
    assert (shown.logged_error, firsts(shown)) == ({}, {3: 3, 5: 3})


SUPERVISOR = E, "spawn", A, gen(module="supervisor", argument=("self", "m", []))


@story
def test_a_supervisor_that_restarts_a_child_before_it_gets_to_an_order_to_stop_has_not_given_up():
    end = [(A, "spawn", C, gen()), (C, "exit", "shutdown"), receive(A, ("EXIT", C, "shutdown")),
           receive(A, down(C, "shutdown")), (A, "exit", "shutdown")]
    by_parent, by_older_parent, by_sys = yield (
        [SUPERVISOR, *dies(B, "killed"), *dies(E, "shutdown"), *end],
        [*dies(B, "killed"), *dies(E, "shutdown"), *end],
        [SUPERVISOR, receive(A, ("system", (E, ref(1)), ("terminate", "shutdown"))), *dies(B, "killed"), end[-1]],
    )
    assert by_parent.gave_up == by_older_parent.gave_up == by_sys.gave_up == {}
    assert firsts(by_parent) == {2: 2} and 3 not in by_older_parent.incident


@story
def test_a_process_that_is_refused_two_starts_has_restarted_nothing():
    shown = yield [(E, "spawn", A, ("m", "test", [])), (A, "spawn", B, gen()), *dies(B, "no_size"),
                   (A, "spawn", C, gen()), *dies(C, "no_name"), (A, "exit", "shutdown")]
    assert (shown.gave_up, firsts(shown)) == ({}, {3: 3, 6: 6})


@story
def test_restarts_count_towards_giving_up_while_they_are_recent_or_keep_their_pace():
    def crashes(*seconds):
        events = [SUPERVISOR]
        for number, second in enumerate(seconds, 10):
            last = (A, "exit", "shutdown") if second == seconds[-1] else (A, "spawn", pid(number + 10), gen())
            events += later(second, [*dies(pid(number), crash(number)), last])
        return events

    quick, steady, long_ago = yield crashes(1, 2, 3), crashes(10, 30, 50), crashes(1, 60, 61)
    assert firsts(quick) == firsts(steady) == {2: 2, 5: 2, 8: 2, 10: 2}
    assert (quick.guess[5], firsts(long_ago), long_ago.guess) == ("restart period", {2: 2, 5: 5, 8: 5, 10: 5}, {})


@story
def test_a_caller_that_dies_of_a_deliberate_kill_begins_an_incident_of_its_own():
    shown = yield [SUPERVISOR, (A, "link", B), (B, "exit", "killed"), (C, "exit", failed_call("killed", B)[2]),
                   receive(A, down(B, "killed"))]
    assert firsts(shown) == {4: 4}


@story
def test_a_child_that_fails_to_start_has_crashed_though_its_supervisors_exit_overtakes_its_own():
    def overtaken(why, *before):
        reason = "shutdown", ("failed_to_start_child", "b", why)
        return [(A, "spawn", B, gen()), (A, "link", B), *before, (A, "exit", reason), (B, "exit", reason)]

    raised, name_taken, refused, sibling = yield (
        overtaken(crash(1)), overtaken(("already_started", C)), overtaken("shutdown"),
        overtaken(crash(1), receive(A, ("ack", B, ("ok", B)))))
    assert (firsts(raised), firsts(name_taken), firsts(refused), firsts(sibling)) == ({4: 4}, {}, {}, {})


@story
def test_a_restarted_child_that_shows_its_exit_before_its_supervisor_shows_the_spawn_is_still_a_restart():
    for_crash, for_refusal = yield tuple(
        [SUPERVISOR, *dies(B, crash(1)), (C, "spawned", A, gen()), (C, "exit", reason), (A, "spawn", C, gen()),
         receive(A, ("EXIT", C, reason)), (A, "exit", "shutdown")]
        for reason in (crash(2), ("shutdown", "no_database")))
    assert firsts(for_crash) == firsts(for_refusal) == {2: 2, 5: 2, 8: 2}

"""What became of a request, which request a server died of, and the problems that are reported for them."""
from events import A, B, C, FAR, call, receive, reply, send, took
from shark import matching
from stories import Stories, at, cpu, monotonic, stamped
from terms import cons, pid, ref, wall

story = Stories(
    *("outcome", "request_in", "reply_in", "reply_time", "failed_request", "exit_during", "guess"),
    *("request.id", "request.server", "request.tag", "from", "to.pid", "slow", "late", "unanswered"),
)

B_SHOWS_SENDS = send(B, "x", pid(9))
ASK, ANSWER, GET_ANSWER = send(A, call(A, 1), B), send(B, reply(1), ref(1)), receive(A, reply(1))
GIVE_UP, CRASH = receive(A, "timeout"), (B, "exit", "boom")
DOWN = "DOWN", ref(1), "process", B, "boom"


@story
def test_all_four_records_of_a_request_share_its_links():
    shown = yield [(B, "register", "b"), ASK, receive(B, call(A, 1)), ANSWER, GET_ANSWER]
    assert (shown.reply_in, shown.request_in, shown.reply_time) == ({2: 4, 3: 4}, {4: 2, 5: 2}, {2: 2, 3: 2})
    assert (shown.outcome, shown.guess) == ({2: "answered", 3: "answered"}, {})
    for values, value in (shown.request_id, 2), (shown.request_server, "b"), (shown.request_tag, "ping"):
        assert values == dict.fromkeys((2, 3, 4, 5), value)


@story
def test_either_side_alone_names_the_other():
    server, caller = yield [receive(B, call(A, 1)), ANSWER], [ASK, GET_ANSWER]
    assert (getattr(server, "from")[1], server.to_pid, server.guess) == ("<a@h.1.0>", {2: "<a@h.1.0>"}, {})
    assert (getattr(caller, "from")[2], caller.guess) == ("<a@h.2.0>", {2: "replier"})


@story
def test_the_sender_of_a_request_that_was_passed_on_unseen_is_a_guess():
    to_proxy, arrives = send(A, call(A, 1), C), receive(B, call(A, 1))
    unseen, seen = yield [to_proxy, arrives], [to_proxy, send(C, call(A, 1), B), arrives]
    assert (getattr(unseen, "from")[2], unseen.guess) == ("<a@h.1.0>", {2: "forwarded"})
    assert (getattr(seen, "from")[3], seen.guess) == ("<a@h.3.0>", {})


@story
def test_a_server_is_known_by_its_pid_or_else_by_the_name_that_was_called():
    by_pid, by_name = yield [ASK], [send(A, call(A, 1), "n"), GET_ANSWER]
    assert by_pid.request_server == {1: "<a@h.2.0>"}
    assert (by_name.request_server, by_name.guess) == ({1: "n", 2: "n"}, {})


@story
def test_a_request_is_pending_only_if_its_reply_would_show():
    cases = yield [B_SHOWS_SENDS, ASK], [receive(A, "x"), ASK], [receive(B, "x"), ASK]
    assert [shown.outcome for shown in cases] == [{2: "pending"}, {2: "pending"}, {2: "unknown"}]
    assert cases[0].in_one_pass.outcome == {}


@story
def test_a_death_fails_only_a_caller_that_is_still_waiting():
    before, after = yield [B_SHOWS_SENDS, ASK, CRASH, GIVE_UP], [B_SHOWS_SENDS, ASK, GIVE_UP, CRASH]
    assert (before.outcome, after.outcome) == ({2: "server_died"}, {2: "no_reply"})


@story
def test_a_down_ends_a_request_only_at_its_caller_and_in_place_of_the_reply():
    instead, after_timeout, after_reply, sent = yield (
        [ASK, receive(A, DOWN)],
        [ASK, GIVE_UP, receive(A, DOWN)],
        [ASK, GET_ANSWER, receive(A, DOWN)],
        [ASK, send(C, DOWN, pid(9))],
    )
    assert (instead.outcome, instead.failed_request, instead.request_id) == ({1: "server_died"}, {2: 1}, {1: 1, 2: 1})
    assert after_timeout.outcome == {1: "server_died"}
    assert (after_reply.outcome, after_reply.failed_request, sent.failed_request) == ({1: "answered"}, {}, {})


@story
def test_a_call_to_a_dead_server_has_its_outcome_at_once():
    shown = yield [(A, "send_to_non_existing_process", call(A, 1), B)]
    assert shown.in_one_pass.outcome == {1: "server_died"}


@story
def test_a_reply_is_late_if_the_caller_timed_out_without_it():
    after, raced, won = yield [ASK, GIVE_UP, ANSWER], [ASK, ANSWER, GIVE_UP], [ASK, ANSWER, GIVE_UP, GET_ANSWER]
    assert (after.outcome, list(after.late), after.guess) == ({1: "late"}, [3], {})
    assert (raced.outcome, list(raced.late)) == ({1: "late"}, [2])
    assert (won.outcome, won.late) == ({1: "answered"}, {})


@story
def test_a_down_settles_a_request_whoever_replies_later():
    on_behalf = send(C, reply(1), ref(1))
    told, server_only = yield [ASK, receive(A, DOWN), on_behalf], [receive(B, call(A, 1)), CRASH, on_behalf]
    assert (told.outcome, told.failed_request) == ({1: "server_died"}, {2: 1})
    assert (server_only.outcome, server_only.guess[1]) == ({1: "server_died"}, "reply after death")


@story
def test_a_lost_connection_says_nothing_of_the_server():
    lost = receive(A, ("DOWN", ref(1), "process", FAR, "noconnection"))
    ask, answer = send(A, call(A, 1), FAR), send(FAR, reply(1), ref(1))
    for shown in (yield [ask, lost], [ask, answer, lost], [ask, lost, answer]):
        assert (shown.outcome, list(shown.unanswered)) == ({1: "connection_lost"}, [1])


@story
def test_a_monitor_with_a_tag_of_its_own_ends_a_request_too():
    cases = yield tuple([ASK, receive(A, (tag, *DOWN[1:]))] for tag in ("gone", ("DOWN", "job")))
    assert [(shown.outcome, shown.failed_request) for shown in cases] == [({1: "server_died"}, {2: 1})] * 2


def crash_in(*functions):
    return B, "exit", ("boom", [("m", function, 3, []) for function in functions])


@story
def test_the_stack_says_whether_a_server_died_in_a_call():
    arrivals = [receive(B, ("$gen_cast", "x")), receive(B, call(A, 1))]
    called, *others = yield tuple(
        [B_SHOWS_SENDS, *arrivals, crash_in("helper", frame)]
        for frame in ("try_handle_call", "try_handle_cast", "try_handle_info", "try_dispatch", "try_handle_continue")
    )
    assert (called.exit_during, called.guess) == ({4: 3}, {})
    assert [shown.exit_during for shown in others] == [{}] * 4


ASKED, HAND_OVER = receive(B, call(A, 1)), send(B, ("job", A, ref(1)), C)


@story
def test_a_request_that_was_handed_on_is_not_failed_by_a_stop_or_a_much_later_crash():
    answers_another = [receive(B, call(pid(4), 2)), send(B, reply(2), ref(2))]
    cases = yield (
        [ASKED, HAND_OVER, (B, "exit", "shutdown")],
        [ASKED, (B, "spawn", C, ("m", "f", [])), B_SHOWS_SENDS, (B, "exit", "normal")],
        [ASKED, HAND_OVER, *answers_another, CRASH],
    )
    assert [(shown.outcome[1], shown.unanswered) for shown in cases] == [("unknown", {})] * 3


@story
def test_a_servers_death_is_a_guess_if_an_untraced_process_may_have_replied():
    cases = yield (
        [ASKED, HAND_OVER, CRASH],
        [ASKED, (B, "spawn", C, ("m", "f", [])), CRASH],
        [ASKED, took(B, call(A, 1)), HAND_OVER, CRASH],
    )
    assert [(shown.outcome[1], shown.guess[1]) for shown in cases] == [("server_died", "unseen reply")] * 3


@story
def test_a_servers_death_is_certain_if_a_reply_would_show_or_nobody_could_have_sent_one():
    cases = yield (
        [ASKED, HAND_OVER, receive(A, "x"), (B, "exit", "shutdown")],
        [B_SHOWS_SENDS, ASKED, (B, "exit", "shutdown")],
        [ASKED, send(B, "a report", C), crash_in("handle_call")],
        [receive(B, "older"), ASKED, took(B, "older"), send(B, "a report", C), CRASH],
    )
    for shown in cases:
        [(request, outcome)] = shown.outcome.items()
        assert (outcome, shown.guess.get(request)) == ("server_died", None)


@story
def test_without_a_stack_any_other_message_makes_the_blame_a_guess():
    asked, chore = receive(B, call(A, 1)), receive(B, "tcp_closed")
    earlier_call = [receive(B, call(C, 2)), send(B, reply(2), ref(2))]
    alone, unseen, before, after, dealt_with = yield (
        [B_SHOWS_SENDS, asked, CRASH],
        [B_SHOWS_SENDS, ASK, CRASH],
        [B_SHOWS_SENDS, chore, asked, CRASH],
        [B_SHOWS_SENDS, asked, chore, CRASH],
        [chore, *earlier_call, asked, CRASH],
    )
    assert (alone.exit_during, alone.guess) == ({3: 2}, {})
    assert unseen.guess == {3: "served"}
    assert before.guess == after.guess == {4: "served"}
    assert (dealt_with.exit_during, dealt_with.guess) == ({5: 4}, {})


@story
def test_a_stack_that_came_over_a_link_says_nothing_of_the_server():
    _, _, reason = crash_in("handle_call")
    events = [(B, "link", C), B_SHOWS_SENDS, receive(B, call(A, 1)), receive(B, "x"), (C, "exit", reason)]
    shown = yield [*events, (B, "exit", reason)]
    assert shown.guess == {6: "served"}


@story
def test_a_timeout_after_the_reply_or_a_down_goes_to_the_request_before():
    cases = yield tuple(
        [send(C, "x", pid(9)), send(A, call(A, 2), C), ASK, end, GIVE_UP] for end in (GET_ANSWER, receive(A, DOWN))
    )
    assert [shown.outcome for shown in cases] == [{2: "no_reply", 3: "answered"}, {2: "no_reply", 3: "server_died"}]


@story
def test_a_timeout_that_was_sent_as_a_message_ends_no_request():
    shown = yield [B_SHOWS_SENDS, ASK, send(C, "timeout", A), GIVE_UP]
    assert shown.outcome == {2: "pending"}


@story
def test_a_tasks_reply_is_not_late_if_it_comes_through_an_alias():
    cases = yield tuple(
        [send(A, (A, ref(1), reply_to, [A], ("m", "f", [])), B), GIVE_UP, receive(A, (ref(1), "ok"))]
        for reply_to in (ref(1), A)
    )
    assert [shown.outcome for shown in cases] == [{1: "answered"}, {1: "late"}]


@story
def test_an_outcome_that_rests_on_a_timeout_is_a_guess_if_the_caller_did_other_work_first():
    work = send(A, "other", C)
    unanswered, late, answered, work_after = yield (
        [B_SHOWS_SENDS, ASK, work, GIVE_UP],
        [ASK, work, GIVE_UP, ANSWER],
        [ASK, work, ANSWER],
        [B_SHOWS_SENDS, ASK, GIVE_UP, work],
    )
    assert (unanswered.outcome, unanswered.guess) == ({2: "no_reply"}, {2: "timeout"})
    assert (late.outcome, late.guess) == ({1: "late"}, {1: "timeout", 4: "timeout"})
    assert answered.guess == work_after.guess == {}


@story
def test_a_reply_must_have_the_form_of_its_requests_tag():
    cases = yield (
        [ASK, receive(A, (ref(1), "pong"))],
        [send(A, call(A, 0, ref(1)), B), receive(A, ("io_reply", ref(1), "ok"))],
        [send(A, ("io_request", A, ref(1), "x"), B), receive(A, (ref(1), "ok"))],
    )
    assert [shown.request_in for shown in cases] == [{}] * 3


@story
def test_a_down_with_the_reference_of_a_bare_tag_is_no_reply():
    shown = yield [send(A, call(A, 0, ref(1)), B), receive(A, DOWN)]
    assert (shown.outcome, shown.request_in) == ({1: "server_died"}, {})


@story
def test_a_tag_may_pair_its_reference_with_a_node_or_a_position():
    tags = (ref(1), "b@h"), (ref(1), 0)
    shown = yield [*(send(A, ("system", (A, tag), "x"), B) for tag in tags), *(receive(A, (tag, 1)) for tag in tags)]
    assert shown.request_in == {3: 1, 4: 2}


@story
def test_a_message_that_only_resembles_a_request_is_none():
    messages = [
        ("$gen_call", ("nobody", ref(1)), "x"),
        ("system", (A, "tag"), "x"),
        (A, (A, cons("other", ref(2))), "x"),
        (A, (A, cons(cons("other", ref(3)), ref(4))), "x"),
        (A, (A, cons("alias", "tag")), "x"),
        (A, (A, (ref(5), b"text")), "x"),
        ("io_request", "nobody", ref(6), "x"),
        (A, ref(7), "nobody", [A], ("m", "f", [])),
        (A, ref(8), A, [A], (1, "f", [])),
    ]
    shown = yield [send(A, message, B) for message in messages]
    assert shown.outcome == {}


@story
def test_a_tag_that_is_used_again_after_its_reply_begins_a_new_request():
    by_hand = [receive(B, call(A, 0, "tag")), send(B, ("tag", 1), A)]
    at_caller, at_server, repeated = yield [ASK, ANSWER] * 2, by_hand * 2, [ASK, ASK, ANSWER]
    assert at_caller.request_in == at_server.request_in == {2: 1, 4: 3}
    assert repeated.request_id == {1: 1, 2: 1, 3: 1}


@story
def test_a_forwarded_request_keeps_its_server_and_is_answered_by_the_process_that_it_reached():
    shown = yield [ASK, send(B, call(A, 1), C), CRASH, GET_ANSWER]
    assert shown.request_server == dict.fromkeys((1, 2, 4), "<a@h.2.0>")
    assert (getattr(shown, "from")[4], shown.exit_during) == ("<a@h.3.0>", {})


@story
def test_a_reply_time_comes_from_one_node_or_else_from_wall_clocks():
    ask, answer = send(A, call(A, 1), FAR), send(FAR, reply(1), ref(1))
    cases = yield (
        [at(0, ask), at(5000, receive(FAR, call(A, 1))), at(5003, answer)],
        [stamped(wall(0), ask), stamped(wall(9), answer)],
        [stamped(monotonic(0), ask), stamped(monotonic(9000), answer)],
        [stamped(monotonic(0), ASK), stamped(monotonic(9000), ANSWER)],
        [stamped(cpu(0), ASK), stamped(cpu(9), ANSWER)],
    )
    assert [shown.reply_time.get(1) for shown in cases] == [3, 9, None, 9, None]


@story
def test_a_reply_is_slow_if_it_takes_longer_than_100_ms():
    def taking(ns):
        return [stamped(monotonic(0), ASK), stamped(monotonic(ns), ANSWER), stamped(monotonic(ns), GET_ANSWER)]

    exactly, longer, late = yield taking(10**8), taking(10**8 + 1), [ASK, GIVE_UP, at(10**6, ANSWER)]
    assert (exactly.slow, list(longer.slow)) == ({}, [2])
    assert (late.slow, list(late.late)) == ({}, [3])


def test_the_limit_for_a_slow_reply_can_be_moved_or_turned_off(write):
    path = write(at(0, ASK), at(2000, ANSWER))
    assert [matching(path, "erltrace.slow", "-o", f"erltrace.slow_ms:{ms}") for ms in (1, 0)] == [[2], []]


@story
def test_a_missing_reply_is_one_problem_on_the_requests_first_record():
    cases = yield tuple([B_SHOWS_SENDS, ASK, receive(B, call(A, 1)), end] for end in (GIVE_UP, CRASH, B_SHOWS_SENDS))
    assert [list(shown.unanswered) for shown in cases] == [[2], [2], []]


@story
def test_a_server_dies_of_its_oldest_request_which_is_a_guess_if_several_wait():
    asked = receive(B, call(A, 1))
    one, two = yield [B_SHOWS_SENDS, asked, CRASH], [B_SHOWS_SENDS, asked, receive(B, call(C, 2)), CRASH]
    assert (one.exit_during, one.request_id, one.guess) == ({3: 2}, {2: 2, 3: 2}, {})
    assert (two.exit_during, two.guess) == ({4: 2}, {4: "served"})
    assert two.outcome == {2: "server_died", 3: "server_died"}


@story
def test_a_server_that_answers_a_later_request_has_passed_the_earlier_ones():
    passed = [send(C, call(C, 2), B), ASK, ANSWER]
    idle, busy = yield [*passed, CRASH], [*passed, receive(B, call(A, 3)), CRASH]
    assert (idle.exit_during, busy.exit_during, busy.guess) == ({}, {5: 4}, {})


@story
def test_a_request_is_not_waiting_if_its_reply_stands_before_its_arrival():
    shown = yield [send(A, call(A, 1), ("n", "b@h")), GET_ANSWER, receive(FAR, call(A, 1)), (FAR, "exit", "boom")]
    assert shown.exit_during == {}


@story
def test_a_request_whose_caller_gave_up_is_served_only_if_no_other_waits():
    alone, followed = yield (
        [B_SHOWS_SENDS, ASK, GIVE_UP, CRASH],
        [B_SHOWS_SENDS, ASK, GIVE_UP, send(C, call(C, 2), B), CRASH],
    )
    assert (alone.exit_during, alone.guess) == ({4: 2}, {4: "served"})
    assert (followed.exit_during, followed.guess) == ({5: 4}, {5: "served"})


@story
def test_where_no_reply_would_show_only_a_crash_is_blamed_on_the_newest_request():
    one, two, normal = yield [ASK, CRASH], [ASK, send(A, call(A, 2), B), CRASH], [ASK, (B, "exit", "normal")]
    assert (one.exit_during, one.guess) == ({2: 1}, {1: "unseen reply", 2: "served"})
    assert (two.exit_during, two.outcome) == ({3: 2}, {1: "unknown", 2: "server_died"})
    assert (normal.exit_during, normal.outcome) == ({}, {1: "unknown"})


@story
def test_a_crash_in_handle_info_is_no_requests_fault_down_to_the_eighth_frame():
    cases = yield tuple(
        [B_SHOWS_SENDS, ASK, (B, "exit", ("boom", [("m", "f", 0, [])] * above + [("m", "handle_info", 2, [])]))]
        for above in (0, 7)
    )
    assert [(shown.exit_during, shown.outcome) for shown in cases] == [({}, {2: "server_died"})] * 2

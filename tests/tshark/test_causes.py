"""What each process was working on, and where the time of a request went."""
from events import A, B, C, FAR, call, gen, receive, reply, send, took
from stories import Stories, at, untimed
from terms import drop, pid, port, record, ref, wall

PARTS = "queued", "running", "waiting", "other"
FIELDS = ("cause_in", "caused_by", "cause.first", "cause.cut_in", "cause.guess", "queued_behind", "waited_for",
          "released_by", *(f"time.{part}" for part in PARTS))
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)

D, SINK, SOCKET = pid(4), pid(9), port(1)
MS = 1000
CRASH = "badarith", [("m", "f", 1, [("line", 3)])]


def cast(*body):
    return "$gen_cast", body


def both(sender, message, to):
    """The two records of a message."""
    return send(sender, message, to), receive(to, message)


def taken(sender, message, to):
    return *both(sender, message, to), took(to, message)


def born(parent, child, function=("m", "f", [])):
    return (parent, "spawn", child, function), (child, "spawned", parent, function)


def timed(*groups):
    """Each group is a time in µs, and the events that happen then."""
    return [at(micros, event) for micros, *events in groups for event in events]


def led_to(shown, frame):
    """The frames that the filter erltrace.caused_by == frame selects."""
    lists = {number: steps if isinstance(steps, list) else [steps] for number, steps in shown.caused_by.items()}
    return [number for number, steps in lists.items() if frame in steps]


def parts(shown, request):
    return tuple(getattr(shown, f"time_{part}").get(request) for part in PARTS)


# With takes


@story
def test_a_send_is_caused_by_the_message_that_was_taken_and_not_by_the_latest():
    shown = yield [*both(A, cast("one"), B), *both(A, cast("two"), B),
                   took(B, cast("one")), send(B, "x", SINK), took(B, cast("two")), send(B, "y", SINK)]
    assert shown.cause_in == shown.in_one_pass.cause_in == {6: 1, 8: 3}
    assert shown.cause_guess == {}


@story
def test_a_message_without_a_send_is_known_by_its_receive():
    shown = yield [receive(B, "tick"), took(B, "tick"), send(B, "x", SINK), (B, "call", ("m", "f", [])),
                   (B, "log", "error", ("string", b"oh")), (B, "exit", CRASH)]
    assert (shown.cause_in, shown.cause_guess) == ({3: 1, 4: 1, 5: 1, 6: 1}, {})


@story
def test_what_a_callback_receives_itself_is_no_new_work():
    shown = yield [*taken(A, cast("job"), B), *both(C, "result", B), send(B, "x", SINK)]
    assert (shown.cause_in, shown.cause_guess) == ({6: 1}, {})


@story
def test_a_reply_that_is_taken_is_work_of_its_own():
    shown = yield [*taken(A, cast("first"), B), send(B, call(B, 1), C), *taken(A, cast("second"), B),
                   receive(B, reply(1)), took(B, reply(1)), send(B, "x", SINK), (B, "exit", CRASH)]
    assert (shown.cause_in, shown.cause_guess) == ({4: 1, 10: 8, 11: 8}, {})


@story
def test_without_takes_a_crash_after_a_reply_may_be_in_handling_that():
    shown = yield [receive(B, cast("check")), send(B, call(B, 1), C), receive(B, reply(1)), (B, "exit", CRASH)]
    assert (shown.cause_in[4], shown.cause_guess[4]) == (1, "inferred")


@story
def test_a_servers_timeout_follows_from_the_work_that_set_it():
    shown = yield [*taken(A, cast("job"), B), receive(B, "timeout"), took(B, "timeout"), send(B, "x", SINK)]
    assert (shown.cause_in, shown.cause_first) == ({6: 4}, {6: 1})
    assert 6 in led_to(shown, 1)


@story
def test_one_of_several_equal_messages_is_a_guess():
    shown = yield [send(A, "x", B), send(C, "x", B), receive(B, "x"), took(B, "x"), send(B, "y", SINK)]
    assert shown.cause_guess == {5: "which message"}


# Chains


@story
def test_a_request_selects_all_that_it_led_to_and_nothing_else():
    shown = yield [*taken(A, call(A, 1), B), *taken(B, call(B, 2), C), *both(D, cast("other"), B),
                   *both(C, reply(2), B), *both(B, reply(1), A), took(B, cast("other")), send(B, "x", SINK)]
    assert led_to(shown, 1) == [1, 2, 3, 4, 5, 6, 9, 10, 11, 12]
    assert led_to(shown, 4) == [4, 5, 6, 9, 10]
    assert led_to(shown, 7) == [7, 8, 13, 14]


def relay(hops):
    return [event for hop in range(hops) for event in taken(pid(100 + hop), ("hop", hop), pid(101 + hop))]


@story
def test_a_long_chain_lists_the_nearest_32_and_the_first():
    shown = yield relay(40)
    sends = range(1, 121, 3)
    assert shown.caused_by[sends[32]] == list(reversed(sends[:33]))
    assert shown.caused_by[sends[39]] == [*reversed(sends[7:]), 1]
    assert (shown.cause_first[sends[39]], shown.cause_cut_in[sends[39]]) == (1, sends[6])
    assert min(shown.cause_cut_in) == sends[34]


@story
def test_the_first_cause_is_found_though_sends_are_written_after_what_they_led_to():
    events = [at(micros, event) for micros, event in enumerate(relay(200))]
    shown = yield [events[start + offset] for start in range(0, 600, 6) for offset in (1, 2, 3, 0, 4, 5)]
    assert shown.cause_first[598] == 4


@story
def test_a_chain_crosses_nodes_whose_clocks_differ():
    request = call(A, 1)
    shown = yield timed((0, receive(FAR, request), took(FAR, request), send(FAR, reply(1), A)),
                        (5 * MS, send(A, request, FAR)), (6 * MS, receive(A, reply(1))))
    assert (shown.cause_in, led_to(shown, 4)) == ({3: 4}, [1, 2, 3, 4, 5])


@story
def test_a_child_works_for_its_spawn():
    shown = yield [*taken(A, cast("job"), B), *born(B, C), send(C, "x", SINK), (C, "exit", "normal")]
    assert (shown.cause_in, shown.cause_guess) == ({4: 1, 5: 1, 6: 4, 7: 4}, {})
    assert led_to(shown, 1) == [1, 2, 3, 4, 5, 6, 7]


@story
def test_a_spawn_is_a_guess_unless_the_childs_receives_would_show():
    sends_only, traced_late = yield ([*born(B, C), send(C, "x", SINK)],
                                     [receive(B, "go"), born(B, C)[0], send(C, "x", SINK)])
    assert (sends_only.cause_in[3], sends_only.cause_guess[3]) == (1, "no receives")
    assert (traced_late.cause_in[3], traced_late.cause_guess[3]) == (2, "no receives")


@story
def test_a_task_works_for_the_message_that_hands_it_its_work():
    work = A, ref(1), ref(1), [A], ("m", "f", [])
    shown = yield [*born(A, C), *both(A, work, C), send(C, "x", SINK), send(C, (ref(1), "done"), ref(1))]
    assert (shown.cause_in, shown.cause_guess) == ({5: 3, 6: 3}, {})


@story
def test_a_ports_reply_follows_from_the_command_but_its_data_comes_from_outside():
    shown = yield [*taken(A, cast("write"), B), receive(SOCKET, (B, ("command", b"x"))),
                   *both(SOCKET, ("inet_reply", SOCKET, "ok"), B), *both(SOCKET, ("tcp", SOCKET, b"y"), B)]
    assert led_to(shown, 1) == [1, 2, 3, 4, 5, 6]


@story
def test_a_down_follows_from_the_exit():
    down = "DOWN", ref(1), "process", B, CRASH
    shown = yield [*taken(A, cast("job"), B), (B, "exit", CRASH), receive(C, down), took(C, down), send(C, "x", SINK)]
    assert led_to(shown, 1) == [1, 2, 3, 4, 5, 6, 7]


@story
def test_an_exit_that_another_process_may_have_caused_is_a_guess():
    shown = yield [*taken(A, cast("job"), B), (B, "exit", "killed")]
    assert (shown.cause_in, shown.cause_guess) == ({4: 1}, {4: "outside exit"})


# Without takes


@story
def test_a_reply_is_certain_only_if_nothing_else_has_come():
    alone, rivalled, after_timeout = yield tuple(
        [*both(A, call(A, 1), B), *between, send(B, reply(1), A)]
        for between in ([], [receive(B, "tick")], [receive(B, "timeout")])
    )
    assert (alone.cause_in, alone.cause_guess.get(3)) == ({3: 1}, None)
    assert (rivalled.cause_in, rivalled.cause_guess[4]) == ({4: 1}, "inferred")
    assert after_timeout.cause_guess[4] == "inferred"


@story
def test_a_server_works_on_the_request_that_it_answers_next():
    events = [*both(A, call(A, 1), B), *both(C, call(C, 2), B),
              send(B, "x", SINK), send(B, reply(1), A), send(B, "y", SINK), send(B, reply(2), C)]
    with_times, without = yield events, [untimed(event) for event in events]
    assert with_times.cause_in == with_times.in_one_pass.cause_in == without.cause_in == {5: 1, 6: 1, 7: 3, 8: 3}
    assert with_times.cause_guess[5] == with_times.cause_guess[7] == "inferred"


@story
def test_an_idle_server_reacts_to_the_message_that_ends_its_silence():
    shown = yield timed((0, receive(B, "stale")), (9 * MS, receive(B, "fresh"), send(B, "x", SINK)))
    assert (shown.cause_in, shown.cause_guess) == ({3: 2}, {3: "inferred"})


def lesson(quiet, loud):
    """Shows that one kind of message leads to nothing, and the other to one send."""
    return (0, receive(B, (quiet, 0))), (2 * MS, receive(B, (loud, 0)), send(B, "x", SINK))


@story
def test_a_backlog_is_told_apart_by_what_its_kinds_led_to_when_alone():
    backlog = [receive(B, message) for message in (("ack", 1), ("put", 2), ("ack", 3), ("put", 4))]
    shown = yield timed(*lesson("ack", "put"), (4 * MS, *backlog, send(B, "y", SINK), send(B, "z", SINK)))
    assert shown.cause_in == {3: 2, 8: 5, 9: 7}


@story
def test_no_cause_is_given_where_several_messages_wait_and_none_fits():
    shown = yield timed(*lesson("seen", "store"),
                        (4 * MS, receive(B, ("seen", 1)), receive(B, ("seen", 2)), send(B, "y", SINK)))
    assert (shown.cause_in, shown.caused_by[6]) == ({3: 2}, 6)


@story
def test_a_started_server_may_be_working_on_its_timeout():
    ack = "ack", C, ("ok", C)
    shown = yield [receive(A, "go"), *born(A, C, gen()), *both(C, ack, A), receive(C, "timeout"), send(C, "x", SINK)]
    assert (shown.cause_guess.get(4), shown.cause_guess[7]) == (None, "inferred")


@story_with_gap
def test_a_gap_puts_the_work_in_doubt():
    took_before, took_after, plain, orphan = yield (
        [*taken(A, cast("job"), B), drop(5), send(B, "x", SINK)],
        [*both(A, call(A, 1), B), drop(5), took(B, call(A, 1)), send(B, "x", SINK)],
        [*both(A, call(A, 1), B), drop(5), send(B, reply(1), A)],
        [send(A, cast("job"), B), drop(5), took(B, cast("job")), send(B, "x", SINK)],
    )
    assert (took_before.cause_in, took_before.cause_guess) == ({5: 1}, {5: "gap"})
    assert (took_after.cause_in, took_after.cause_guess.get(5)) == ({5: 1}, None)
    assert (plain.cause_in, plain.cause_guess[4]) == ({4: 1}, "inferred")
    assert orphan.cause_guess == {4: "gap"}


# With seq_trace


def passed(sender, message, to, serial, micros=0):
    return [record(("seq_trace", 7, (tag, serial, sender, to, message), wall(micros))) for tag in ("send", "receive")]


@story
def test_a_token_gives_the_cause_unless_a_timer_has_fired_and_a_reply_resumes():
    shown = yield [*passed(A, "job", B, (0, 1)), *passed(B, call(B, 1), C, (1, 2)), *passed(C, reply(1), B, (2, 3)),
                   *passed(B, "x", SINK, (3, 4)), *passed(B, "of another token", SINK, (8, 9))]
    assert (shown.cause_in, shown.cause_guess) == ({3: 1, 5: 3, 7: 1}, dict.fromkeys([3, 5, 7], "timer"))


@story
def test_a_token_passes_through_the_start_of_a_child():
    shown = yield [*passed(A, "job", B, (0, 1)), *passed(B, ("spawn_request", ref(1)), C, (1, 2)),
                   *passed(C, ("spawn_reply", ref(1), "ok", C), B, (2, 3)),
                   *passed(C, ("ack", C, ("ok", C)), B, (2, 4)), *passed(B, "x", SINK, (4, 5))]
    assert shown.cause_in == {3: 1, 5: 3, 7: 3, 9: 1}


# Time


def queued_call(with_takes):
    """B is busy with C's call for 30 ms. It then runs for 5 ms, waits for 20, and runs for 2."""
    def take(message):
        return [took(B, message)] * with_takes

    return timed((0, *both(C, call(C, 1), B), *take(call(C, 1))), (10 * MS, *both(A, call(A, 2), B)),
                 (30 * MS, send(B, reply(1), C), *take(call(A, 2))), (35 * MS, send(B, call(B, 3), D)),
                 (55 * MS, receive(B, reply(3))), (57 * MS, send(B, reply(2), A)), (58 * MS, receive(A, reply(2))))


@story
def test_a_reply_time_is_split_into_its_parts():
    exact, inferred = yield queued_call(True), queued_call(False)
    assert parts(exact, 4) == parts(inferred, 3) == (20 * MS, 7 * MS, 20 * MS, 0)
    assert (exact.queued_behind, exact.waited_for, exact.cause_guess) == ({4: 1, 5: 1}, {4: 8, 5: 8}, {})
    assert (inferred.queued_behind[3], inferred.waited_for[3]) == (1, 6)
    assert inferred.cause_guess[3] == ["time", "behind"]


@story
def test_a_call_that_times_out_is_waited_for_until_then():
    def timed_out(take):
        return timed((0, *both(A, call(A, 1), B), *take), (1 * MS, send(B, call(B, 2), C)),
                     (51 * MS - 1, receive(B, cast("next"))), (51 * MS, receive(B, "timeout")),
                     (53 * MS, *both(B, reply(1), A)))

    exact, inferred = yield timed_out([took(B, call(A, 1))]), timed_out([])
    assert parts(exact, 1) == parts(inferred, 1) == (0, 3 * MS, 50 * MS, 0)


@story
def test_a_sleep_is_other_time_though_a_message_comes_just_before_its_end():
    shown = yield timed((0, *taken(A, call(A, 1), B)), (9 * MS - 1, receive(B, cast("next"))),
                        (9 * MS, receive(B, "timeout")), (10 * MS, *both(B, reply(1), A), took(B, cast("next"))))
    assert parts(shown, 1) == (0, 1 * MS, 0, 9 * MS)


@story
def test_only_turns_on_a_scheduler_are_running_if_the_trace_has_them():
    place = "m", "f", 0
    shown = yield timed((0, (B, "in", place), *taken(A, call(A, 1), B)), (1 * MS, (B, "out", place)),
                        (8 * MS, (B, "in", place)), (10 * MS, *both(B, reply(1), A)))
    assert parts(shown, 2) == (0, 3 * MS, 0, 7 * MS)


@story
def test_an_idle_server_holds_nobody_up_though_it_polls_before_each_take():
    shown = yield timed((0, *taken(C, cast("old"), B)),
                        (9 * MS, *both(A, call(A, 1), B), receive(B, "timeout"), took(B, call(A, 1)),
                         *both(B, reply(1), A)))
    assert (shown.queued_behind, parts(shown, 4)) == ({}, (0, 0, 0, 0))


@story
def test_a_reply_that_was_put_off_follows_from_its_request_and_from_what_released_it():
    exact, inferred = yield tuple(
        timed((0, *arrive(A, call(A, 1), B)), (40 * MS, *arrive(C, cast("free"), B), *both(B, reply(1), A)))
        for arrive in (taken, both)
    )
    assert (exact.released_by[1], exact.cause_in, parts(exact, 1)) == (4, {7: 4}, (0, 0, 0, 40 * MS))
    assert 8 in led_to(exact, 1) and 8 in led_to(exact, 4)
    assert (inferred.released_by[1], inferred.cause_guess[1]) == (3, "time")


@story
def test_the_way_between_nodes_is_other_time():
    request = call(A, 1)
    shown = yield timed((0, send(A, request, FAR)), (3 * MS, receive(FAR, request)), (4 * MS, took(FAR, request)),
                        (6 * MS, send(FAR, reply(1), A)), (9 * MS, receive(A, reply(1))))
    assert parts(shown, 1) == (1 * MS, 2 * MS, 0, 6 * MS)


@story
def test_all_is_other_time_if_the_server_is_not_traced():
    shown = yield timed((0, send(A, call(A, 1), B)), (9 * MS, receive(A, reply(1))))
    assert parts(shown, 1) == (None, None, None, 9 * MS)


@story
def test_the_answer_to_process_info_is_no_new_work():
    """A crash report asks for that, between a task's work and its exit."""
    reason = CRASH, ("gen_server", "call", [C, "get"])
    shown = yield [
        *both(A, "work", B),
        send(B, "started", SINK),
        (B, "receive", (ref(1), ("links", [])), ("erltrace_from", A)),
        (B, "exit", reason),
    ]
    assert shown.cause_in == {3: 1, 5: 1}


@story
def test_a_server_whose_call_has_failed_has_ended_itself():
    shown = yield [*taken(A, cast("go"), B), (B, "exit", ("calling_self", ("gen_server", "call", [B, "get"])))]
    assert (shown.cause_in, shown.cause_guess) == ({4: 1}, {})

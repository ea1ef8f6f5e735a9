"""A cycle of requests is a deadlock only if none of them has been answered."""
from events import A, B, C, FAR, call, receive, reply, send
from stories import Stories, at
from terms import drop, pid, ref

FIELDS = "deadlock", "stuck_behind", "deadlock_in", "cause.guess"
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)

D = pid(4)
SECOND = 10**6


def asks(caller, server, number):
    """A call without a timeout, whose caller surely waits."""
    return send(caller, call(caller, number, ref(number)), server)


def arrives(caller, server, number):
    return [asks(caller, server, number), receive(server, call(caller, number, ref(number)))]


def answers(replier, caller, number):
    return send(replier, reply(number, ref(number)), caller)


def dies_of_timeout(caller, server):
    return at(5 * SECOND, (caller, "exit", ("timeout", ("gen_server", "call", [server, "ping"]))))


def doubts(shown, frame):
    found = shown.cause_guess.get(frame, [])
    return {"waiting", "unseen reply"} & set([found] if isinstance(found, str) else found)


@story
def test_a_reply_ends_a_wait_though_the_callers_receives_are_not_traced():
    cases = yield (
        [asks(A, B, 1), answers(B, A, 1), asks(B, A, 2)],
        [asks(A, B, 1), answers(B, A, 1), asks(B, A, 2), dies_of_timeout(B, A)],
        [asks(A, B, 1), asks(B, A, 2), at(SECOND, answers(C, A, 1))],
        [receive(FAR, call(A, 1, ref(1))), answers(FAR, A, 1), asks(A, FAR, 1), asks(B, A, 2), asks(FAR, B, 3)],
    )
    assert [shown.deadlock for shown in cases] == [{}] * 4


@story
def test_a_request_that_was_answered_is_not_stuck_behind_a_later_deadlock():
    shown = yield [asks(C, A, 3), answers(A, C, 3), *arrives(A, B, 1), *arrives(B, A, 2), asks(D, A, 4)]
    assert (list(shown.deadlock), list(shown.stuck_behind), doubts(shown, 3)) == ([3, 5], [7], set())


@story
def test_a_cycle_is_a_guess_if_a_reply_to_one_of_its_callers_would_not_show():
    cycle = [asks(A, B, 1), asks(B, A, 2)]
    for shown in (yield cycle, [*cycle, dies_of_timeout(B, A)]):
        assert (list(shown.deadlock), doubts(shown, 1)) == ([1, 2], {"unseen reply"})


@story
def test_a_caller_that_times_out_just_as_it_is_answered_has_died_of_the_deadlock():
    ends = [receive(A, "timeout"), answers(A, B, 2), receive(B, "timeout")]
    shown = yield [*arrives(A, B, 1), *arrives(B, A, 2), *(at(SECOND, end) for end in ends), dies_of_timeout(B, A)]
    assert shown.deadlock_in[8] == 3


@story_with_gap
def test_a_cycle_with_a_gap_after_any_of_its_requests_is_a_guess_in_spite_of_a_timeout():
    shown = yield [*arrives(A, B, 1), drop(9), *arrives(B, A, 2), at(5 * SECOND, receive(B, "timeout"))]
    assert (list(shown.deadlock), doubts(shown, 1), doubts(shown, 4)) == ([1, 4], {"unseen reply"}, {"unseen reply"})

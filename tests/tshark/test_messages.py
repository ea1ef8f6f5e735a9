"""Which receive belongs to which send, and when that is a guess."""
from events import A, B, C, FAR, receive, send
from stories import Stories, at, cpu, monotonic, stamped, untimed
from terms import pid, record, ref, wall

story = Stories("sent_in", "received_in", "delivery_time", "guess", "timeout", "from", "to.pid", "to.name", "stream")

B_IS_TRACED = B, "in", 0


def seq(kind, label=1, serial=(0, 1), sender=A):
    return record(("seq_trace", label, (kind, serial, sender, B, "x"), wall(0)))


@story
def test_equal_messages_are_a_guess_while_those_of_two_senders_are_under_way():
    got = receive(B, "x")
    shown = yield [B_IS_TRACED, send(A, "x", B), send(C, "x", B), send(C, "x", B), got, got, got, send(A, "x", B), got]
    assert shown.sent_in == {5: 2, 6: 3, 7: 4, 9: 8}
    assert shown.guess == dict.fromkeys(range(2, 8), "equal messages")


@story
def test_both_ends_show_the_link_and_the_receive_shows_its_sender():
    shown = yield [at(10, send(A, "x", B)), at(17, receive(B, "x")), at(18, receive(B, "x"))]
    assert (shown.received_in, shown.sent_in, shown.delivery_time) == ({1: 2}, {2: 1}, {1: 7, 2: 7})
    assert getattr(shown, "from") == {1: "<a@h.1.0>", 2: "<a@h.1.0>"}
    assert (shown.in_one_pass.received_in, shown.in_one_pass.sent_in) == ({}, {2: 1})


@story
def test_a_send_to_a_dead_process_is_never_received():
    shown = yield [(A, "send_to_non_existing_process", "x", B), receive(B, "x")]
    assert shown.sent_in == {}


@story
def test_on_one_node_a_receive_may_be_stamped_with_its_send_but_not_before():
    together, before, by_uptime = yield (
        [at(5, receive(B, "x")), at(5, send(A, "x", B))],
        [at(4, receive(B, "x")), at(5, send(A, "x", B))],
        [stamped(monotonic(4), receive(B, "x")), stamped(monotonic(5), send(A, "x", B))],
    )
    assert (together.sent_in, together.delivery_time, together.guess) == ({1: 2}, {1: 0, 2: 0}, {})
    assert together.in_one_pass.received_in == {2: 1}
    assert before.sent_in == by_uptime.sent_in == {}


@story
def test_without_times_a_receive_may_stand_64_events_before_its_send():
    def apart(distance):
        return [untimed(item) for item in (receive(B, "x"), *[(C, "in", 0)] * (distance - 1), send(A, "x", B))]

    near, far = yield apart(64), apart(65)
    assert (near.sent_in, near.guess) == ({1: 65}, {1: "received first", 65: "received first"})
    assert (far.sent_in, far.guess) == ({}, {})


@story
def test_cpu_times_and_mixed_clocks_prove_no_order():
    cases = yield (
        [stamped(cpu(1), receive(B, "x")), stamped(cpu(2), send(A, "x", B))],
        [stamped(monotonic(1), receive(B, "x")), at(2, send(A, "x", B))],
    )
    for shown in cases:
        assert (shown.sent_in, shown.guess) == ({1: 2}, {1: "received first", 2: "received first"})


@story
def test_a_later_receive_has_a_better_claim_than_an_untimed_earlier_one():
    shown = yield [untimed(item) for item in (receive(B, "x"), send(A, "x", B), receive(B, "x"))]
    assert (shown.sent_in, shown.received_in, shown.guess) == ({3: 2}, {2: 3}, {})
    assert set(getattr(shown, "from")) == {2, 3}
    assert (shown.in_one_pass.received_in, shown.in_one_pass.guess) == ({}, {})


@story
def test_a_send_that_is_proved_to_have_arrived_is_not_paired_again():
    shown = yield [at(2, receive(B, "x")), at(1, send(A, "x", B)), at(3, receive(B, "x"))]
    assert shown.sent_in == {1: 2}


@story
def test_clocks_that_nothing_bounds_are_believed_as_a_guess():
    shown = yield [receive(FAR, "x"), send(A, "x", FAR), receive(FAR, "x")]
    assert (shown.sent_in, shown.guess) == ({3: 2}, {2: "clocks", 3: "clocks"})


@story
def test_one_pass_cannot_check_a_pair_across_nodes_that_holds_no_reference():
    plain, unique = yield [send(A, "x", FAR), receive(FAR, "x")], [send(A, [ref(1)], FAR), receive(FAR, [ref(1)])]
    assert (plain.in_one_pass.guess, plain.guess, unique.in_one_pass.guess) == ({2: "unreviewed"}, {}, {})


@story
def test_a_senders_later_message_settles_which_of_two_equal_ones_was_its_own():
    sends = [B_IS_TRACED, send(A, "x", B), send(C, "x", B), send(C, "y", B)]
    shown = yield [*sends, receive(B, "x"), receive(B, "y"), receive(B, "x")]
    assert (shown.sent_in, shown.guess) == ({5: 3, 6: 4, 7: 2}, {})


@story
def test_a_send_that_was_over_before_another_began_arrives_first():
    shown = yield [B_IS_TRACED, send(A, "x", B), send(A, "y", C), send(C, "x", B), receive(B, "x"), receive(B, "x")]
    assert (shown.sent_in, shown.guess) == ({5: 2, 6: 4}, {})


@story
def test_more_equal_messages_than_the_search_follows_are_paired_in_order_as_a_guess():
    shown = yield [B_IS_TRACED, *[send(pid(10 + n), "x", B) for n in range(100)], *[receive(B, "x")] * 100]
    assert shown.sent_in == {102 + n: 2 + n for n in range(100)}
    assert shown.guess == dict.fromkeys(range(2, 202), "equal messages")


@story
def test_a_process_does_not_receive_its_own_message_before_it_sends_it():
    shown = yield [untimed(receive(A, "x")), untimed(send(A, "x", A))]
    assert shown.sent_in == {}


@story
def test_a_receive_first_on_another_node_is_a_guess_unless_it_holds_a_reference():
    plain, unique = yield [receive(FAR, "x"), send(A, "x", FAR)], [receive(FAR, [ref(1)]), send(A, [ref(1)], FAR)]
    assert plain.sent_in == unique.sent_in == {1: 2}
    assert (plain.guess, unique.guess) == ({1: "received first", 2: "received first"}, {})


@story
def test_receives_that_stand_first_pair_in_order():
    shown = yield [receive(FAR, "x")] * 3 + [send(A, "x", FAR)] * 4
    assert shown.sent_in == {1: 4, 2: 5, 3: 6}


@story
def test_an_old_equal_receive_does_not_hide_the_one_that_fits():
    shown = yield [at(1, receive(B, "x")), at(9, receive(B, "x")), at(8, send(A, "x", B)), at(8, send(C, "x", B))]
    assert shown.sent_in == {2: 3} and shown.received_in == {3: 2}


@story
def test_timeout_is_an_expired_after_unless_a_send_is_proved():
    remote, unstamped, proved, unreceived = yield (
        [receive(FAR, "timeout"), send(A, "timeout", FAR)],
        [untimed(receive(B, "timeout")), untimed(send(A, "timeout", B))],
        [at(2, receive(B, "timeout")), at(1, send(A, "timeout", B))],
        [send(A, "timeout", B), receive(C, ("timeout",))],
    )
    assert [(list(shown.timeout), shown.sent_in) for shown in (remote, unstamped)] == [([1], {})] * 2
    assert (proved.timeout, proved.sent_in, unreceived.timeout) == ({}, {1: 2}, {})


@story
def test_a_send_to_an_unknown_name_or_alias_pairs_only_on_its_node():
    cases = yield (
        [send(A, "x", "n"), receive(FAR, "x"), receive(B, "x")],
        [send(A, "x", ("n", "b@h")), receive(B, "x"), receive(FAR, "x")],
        [send(A, "x", ref(1, "b@h")), receive(B, "x"), receive(FAR, "x")],
    )
    for shown in cases:
        assert (shown.sent_in, shown.guess) == ({3: 1}, {1: "by content", 3: "by content"})
    assert [shown.to_pid for shown in cases] == [{1: "<a@h.2.0>"}, {1: "<b@h.1.0>"}, {1: "<b@h.1.0>"}]
    assert [shown.to_name for shown in cases] == [{1: "n"}, {1: "n"}, {}]


@story
def test_a_send_to_an_unknown_name_competes_with_an_equal_one_to_a_pid():
    sends = [send(A, "x", "n"), send(C, "x", B)]
    one, both = yield [*sends, receive(B, "x")], [*sends, receive(B, "x"), receive(B, "x")]
    assert (one.sent_in, one.guess) == ({3: 2}, {2: "equal messages", 3: "equal messages"})
    assert (both.sent_in, set(both.guess)) == ({3: 1, 4: 2}, {1, 2, 3, 4})
    assert set(both.in_one_pass.guess) == {3, 4}


@story
def test_a_name_that_is_learned_at_its_holders_exit_explains_the_sends_to_it():
    end = [(B, "exit", "normal"), (B, "unregister", "old")]
    shown = yield [send(A, "x", "old"), receive(C, "x"), receive(B, "x"), *end]
    assert (shown.sent_in, shown.guess) == ({3: 1}, {})


@story
def test_a_receive_first_pairs_with_a_send_to_an_unknown_name_only_if_times_prove_it():
    proved, unproved, misnamed = yield (
        [at(2, receive(B, "x")), at(1, send(A, "x", "n"))],
        [untimed(receive(B, "x")), untimed(send(A, "x", "n"))],
        [(B, "register", "b"), at(2, receive(B, "x")), at(1, send(A, "x", "n"))],
    )
    assert (proved.sent_in, proved.guess) == ({1: 2}, {1: "by content", 2: "by content"})
    assert (unproved.sent_in, unproved.guess, misnamed.sent_in) == ({}, {}, {})


@story
def test_a_process_with_a_global_name_may_have_any_local_one_and_any_process_an_alias():
    cases = yield (
        [record(("name", B, ("global", "g"))), send(A, "x", "n"), receive(B, "x")],
        [(B, "register", "b"), send(A, "x", ref(1)), receive(B, "x")],
    )
    assert [shown.sent_in for shown in cases] == [{3: 2}] * 2


@story
def test_a_named_receiver_looks_through_eight_sends_to_unknown_names():
    def behind(others):
        return [*[send(A, "x", "other")] * others, send(A, "x", "b"), (B, "register", "b"), receive(B, "x")]

    eighth, ninth = yield behind(7), behind(8)
    assert (eighth.sent_in, ninth.sent_in) == ({10: 8}, {})


@story
def test_only_a_send_from_before_the_receiver_was_traced_is_passed_over():
    overtaken = [send(A, "x", B), send(A, "x", B), send(A, "y", B), receive(B, "y"), receive(B, "x")]
    early, traced, born = yield overtaken, [B_IS_TRACED, *overtaken], [(A, "spawn", B, ("m", "f", [])), *overtaken]
    assert early.sent_in == {4: 3}
    assert traced.sent_in == born.sent_in == {5: 4, 6: 2}


@story
def test_only_a_certain_later_message_of_the_same_sender_passes_an_early_send_over():
    cases = yield tuple(
        [send(A, "x", B), later, receive(B, later[2]), receive(B, "x")]
        for later in (send(C, "y", B), send(A, "y", "n"), send(A, "timeout", B))
    )
    assert [shown.sent_in for shown in cases] == [{3: 2, 4: 1}] * 3


@story
def test_each_pair_in_a_run_of_early_sends_is_a_guess_if_one_is_never_received():
    shown = yield [send(A, "x", B)] * 3 + [receive(B, "x")] * 2
    assert shown.guess == dict.fromkeys((1, 2, 4, 5), "early send")
    assert shown.in_one_pass.guess == {}


@story
def test_a_delivery_time_needs_clocks_that_can_be_compared():
    def delivery(sent, to, received):
        return [stamped(sent, send(A, "x", to)), stamped(received, receive(to, "x"))]

    cases = yield (
        delivery(wall(1), FAR, wall(4)),
        delivery(monotonic(1000), B, monotonic(1250)),
        delivery(monotonic(1000), FAR, monotonic(1250)),
        delivery(cpu(1), B, cpu(4)),
        delivery(monotonic(1000), B, wall(4)),
    )
    assert [shown.sent_in for shown in cases] == [{2: 1}] * 5
    assert [shown.delivery_time.get(2) for shown in cases] == [3, 0.25, None, None, None]


@story
def test_sequential_halves_pair_by_label_serial_and_sender():
    others = [seq("receive", label=2), seq("receive", serial=(0, 2)), seq("receive", sender=C), seq("print")]
    forward, backward = yield [seq("send"), *others, seq("receive")], [seq("receive"), seq("receive"), seq("send")]
    assert (forward.sent_in, forward.guess, forward.to_pid) == ({6: 1}, {}, {1: "<a@h.2.0>"})
    assert (backward.sent_in, backward.guess) == ({1: 3}, {})


@story
def test_a_stream_is_the_messages_of_one_pair_in_both_directions():
    shown = yield [
        send(A, 1, B),
        send(A, 2, C),
        send(B, 3, A),
        receive(B, 1),
        (A, "link", B),
        receive(B, "from nobody"),
        send(pid(4), 4, "nobody"),
    ]
    first = shown.stream[1]
    assert shown.stream == {1: first, 2: first + 1, 3: first, 4: first}


@story
def test_a_receive_that_is_left_over_shows_that_the_pairs_before_it_may_be_wrong():
    ping = send(A, "ping", B), receive(B, "ping")
    left_over, only_earlier = yield [*ping, receive(B, "ping")], [receive(B, "ping"), at(10**6, ping[0]),
                                                                  at(10**6 + 1, ping[1])]
    assert (left_over.guess, only_earlier.guess) == ({1: "untraced rival", 2: "untraced rival"}, {})

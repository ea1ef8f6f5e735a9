"""Chains of exits along links."""
from events import A, B, C, FAR, receive
from stories import Stories
from terms import pid, port, ref

story = Stories("exit_root", "linked_exits", "guess", "abnormal_exit", "linked_exit")


def crash(*processes):
    return [(process, "exit", "boom") for process in processes]


@story
def test_a_chain_has_one_first_exit_that_counts_all_the_others():
    shown = yield [(A, "link", B), (C, "getting_linked", B), (pid(4), "link", A), *crash(A, B, C, pid(4))]
    assert (shown.exit_root, shown.linked_exits, shown.guess) == ({4: 4, 5: 4, 6: 4, 7: 4}, {4: 3}, {})
    assert (list(shown.abnormal_exit), list(shown.linked_exit)) == ([4], [5, 6, 7])


@story
def test_an_exit_follows_the_first_of_its_linked_processes_to_die():
    cases = yield tuple([(B, "link", one), (B, "link", other), *crash(A, C, B)] for one, other in ((A, C), (C, A)))
    for shown in cases:
        assert (shown.exit_root, shown.linked_exits) == ({3: 3, 4: 4, 5: 3}, {3: 1})


@story
def test_a_normal_exit_takes_nobody_with_it():
    shown = yield [(A, "link", B), (A, "exit", "normal"), receive(B, ("EXIT", A, "normal")), (B, "exit", "normal")]
    assert (shown.exit_root, shown.linked_exits, shown.guess, shown.abnormal_exit) == ({2: 2, 4: 4}, {}, {}, {})


@story
def test_the_latest_link_or_unlink_of_either_side_holds():
    undone = [(A, "link", B), (B, "getting_unlinked", A)]
    unlinked, relinked = yield [*undone, *crash(A, B)], [*undone, (B, "link", A), *crash(A, B)]
    assert (unlinked.exit_root, relinked.exit_root) == ({3: 3, 4: 4}, {4: 4, 5: 4})


@story
def test_a_port_follows_its_owner_but_is_not_counted():
    shown = yield [(A, "link", port(1)), *crash(A), (port(1), "closed", "boom")]
    assert (shown.exit_root, shown.linked_exits) == ({2: 2, 3: 2}, {})


@story
def test_a_process_that_ends_with_the_reason_it_trapped_follows_as_a_guess():
    signal = receive(B, ("EXIT", A, "boom"))
    followed, linked, went_on, differs = yield (
        [*crash(A), signal, *crash(B)],
        [(A, "link", B), *crash(A), signal, *crash(B)],
        [*crash(A), signal, receive(B, "work"), *crash(B)],
        [*crash(A), signal, (B, "exit", "other")],
    )
    assert (followed.exit_root, followed.linked_exits, followed.guess) == ({1: 1, 3: 1}, {1: 1}, {3: "trapped"})
    assert linked.exit_root == {2: 2, 4: 2}
    assert (went_on.exit_root, differs.exit_root) == ({1: 1, 4: 4}, {1: 1, 3: 3})
    assert (went_on.guess, differs.guess) == ({4: "common reason"}, {})


@story
def test_a_link_explains_an_exit_better_than_a_trapped_signal():
    shown = yield [(A, "link", B), *crash(A, C), receive(B, ("EXIT", C, "boom")), *crash(B)]
    assert shown.exit_root == {2: 2, 3: 3, 5: 2}


@story
def test_a_down_is_no_exit_signal():
    shown = yield [*crash(A), receive(B, ("DOWN", ref(1), "process", A, "boom")), *crash(B)]
    assert shown.exit_root == {1: 1, 3: 3}


@story
def test_a_link_between_nodes_casts_doubt_on_the_whole_chain():
    shown = yield [(A, "link", B), (B, "link", FAR), *crash(A, B, FAR)]
    assert (shown.exit_root, shown.guess) == ({3: 3, 4: 3, 5: 3}, dict.fromkeys((3, 4, 5), "exit order"))


@story
def test_chains_that_clocks_may_have_cut_apart_are_all_in_doubt():
    shown = yield [(A, "link", FAR), (B, "link", FAR), (B, "link", C), *crash(A, B, C, FAR)]
    assert shown.guess == dict.fromkeys((4, 5, 6, 7), "exit order")


@story
def test_a_new_process_does_not_inherit_the_links_of_its_pid():
    shown = yield [(A, "link", B), (B, "exit", "normal"), (B, "spawned", C, ("m", "f", [])), *crash(A, B)]
    assert shown.exit_root == {2: 2, 4: 4, 5: 5}

"""The edges of kills and of lost tables, which a real VM cannot be made to show on demand."""
from events import A, B, C, receive, send
from shark import INFO
from stories import Stories, at
from terms import drop, pid, record, ref, string, wall

FIELDS = "killed_by", "table_gone_in", "abnormal_exit", "caused_by", "guess", "logged_error", INFO
story = Stories(*FIELDS)
story_with_gap = Stories(*FIELDS)
story_of_some = Stories(*FIELDS)

D = pid(4)
SECOND = 10**6
KILLED = B, "exit", "killed"


def signal(sender, target, reason, module="m"):
    return sender, "signal", target, reason, (module, "f", 0, (string("m.erl"), 7))


def order(kind, module, number=1):
    return receive(A, (kind, module, C, ref(number)))


def runs_old_code(process):
    return receive(A, ("check_process_code", (ref(9), process), "true"))


def heap_report(is_killed):
    text = string("Process: ~p on node ~p~n Context: maximum heap size reached~n ~p ~p Kill: ~p Error Logger: ~p")
    return C, "log", "error", (text, [B, "a@h", 1000, 2000, is_killed, "true"])


def sampled(owner, number=1, micros=0):
    return record(("table", owner, [("name", "prices"), ("id", ref(number)), ("named", "true")], wall(micros)))


def stack(table, cause="id"):
    return [("ets", "lookup", [table, "tea"], [("error_info", {"cause": cause})]), ("m", "f", 0, [])]


def misses(who, table="prices", cause="id"):
    return who, "exit", ("badarg", stack(table, cause))


@story
def test_the_first_kill_counts_and_leads_to_the_exit():
    shown = yield [signal(A, B, "kill"), signal(C, B, "kill"), KILLED]
    assert shown.killed_by == {3: 1} and shown.caused_by[3] == [3, 1]
    assert shown.info[1].endswith("SIGNAL kill from m:f/0 (m.erl:7)") and shown.info[3].endswith("[by signal #1]")


@story
def test_a_traced_call_is_a_signal_in_each_spelling():
    shown = yield tuple(
        [(A, "call", ("erlang", name, [B, "kill", *options])), KILLED]
        for name, options in [("exit", []), ("exit_signal", []), ("exit", [["priority"]]), ("send", [])]
    )
    assert [each.killed_by for each in shown] == [{2: 1}, {2: 1}, {2: 1}, {}]


@story
def test_a_signal_counts_only_for_its_own_reason_and_not_once_it_is_survived():
    same, other, late, trapped = yield (
        [signal(A, B, "boom"), (B, "exit", "boom")],
        [signal(A, B, "boom"), (B, "exit", "bang")],
        [signal(A, B, "boom"), at(5 * SECOND, (B, "exit", "boom"))],
        [signal(A, B, "boom"), receive(B, ("EXIT", A, "boom")), (B, "exit", "boom")],
    )
    assert [each.killed_by for each in (same, other, late, trapped)] == [{2: 1}, {}, {}, {}]
    assert trapped.caused_by[2] == [2, 1]


@story
def test_a_signal_after_the_exit_counts_only_if_it_is_stamped_before():
    overtaken, futile = yield [at(9, KILLED), at(5, signal(A, B, "kill"))], [KILLED, signal(A, B, "kill")]
    assert overtaken.killed_by == {1: 2} and futile.killed_by == {}


@story
def test_only_orderly_code_kills_without_a_crash():
    modules = "supervisor", "Elixir.DynamicSupervisor", "application_master", "Elixir.Task", "m"
    shown = yield tuple([signal(A, B, "kill", module), KILLED] for module in modules)
    assert [bool(each.abnormal_exit) for each in shown] == [False, False, False, False, True]


@story
def test_a_stranger_that_kills_a_child_while_it_is_being_stopped_is_no_supervisor():
    stopping = [(A, "link", B), receive(A, ("system", (D, ref(1)), ("terminate", "normal")))]
    down = receive(A, ("DOWN", ref(2), "process", B, "killed"))
    inferred, shown = yield [*stopping, KILLED, down], [*stopping, signal(C, B, "kill"), KILLED, down]
    assert not inferred.abnormal_exit and list(shown.abnormal_exit) == [4]


@story
def test_only_a_hard_purge_that_is_known_kills():
    answer = send(A, ("reply", "soft_purge", "true", ref(1)), C)
    hard, soft, queued, next_one = yield (
        [order("purge", "m"), runs_old_code(B), KILLED],
        [order("soft_purge", "m"), runs_old_code(B), KILLED],
        [order("soft_purge", "m"), order("purge", "other", 2), runs_old_code(B), KILLED],
        [order("soft_purge", "m"), answer, order("purge", "other", 2), runs_old_code(B), KILLED],
    )
    assert [each.killed_by for each in (hard, soft, queued, next_one)] == [{3: 2}, {}, {}, {5: 4}]
    assert hard.caused_by[3] == [3, 2, 1]


@story
def test_the_report_of_a_heap_is_part_of_the_kill_if_it_says_that_it_kills():
    fatal, warned = yield [KILLED, heap_report("true")], [KILLED, heap_report("false")]
    assert fatal.killed_by == {1: 2} and not fatal.logged_error
    assert warned.killed_by == {} and list(warned.logged_error) == [2]


@story
def test_a_failed_call_of_ets_is_named_with_its_table_and_cause():
    shown = yield [misses(A), misses(B, cause="access")]
    assert shown.info[1].endswith("where ets:lookup/2 found no table prices")
    assert shown.info[2].endswith("where ets:lookup/2 failed on the table prices with access")


@story
def test_a_table_is_missed_by_its_name_or_its_reference():
    shown = yield [sampled(A), (A, "exit", "normal"), misses(B), misses(C, ref(1)), misses(D, "other")]
    assert shown.table_gone_in == {3: 2, 4: 2} and not shown.guess


@story
def test_a_table_that_was_missed_while_its_owner_lived_did_not_go_with_that():
    shown = yield [sampled(A), misses(B), (A, "exit", "normal"), misses(C)]
    assert shown.table_gone_in == {}


@story
def test_a_table_that_was_given_away_goes_with_its_new_owner_whatever_an_old_sample_says():
    gift = receive(B, ("ETS-TRANSFER", "prices", A, "data"))
    shown = yield [sampled(A), gift, sampled(A), (B, "exit", "normal"), (A, "exit", "normal"), misses(C)]
    assert shown.table_gone_in == {6: 4}


@story
def test_a_call_can_have_failed_just_before_the_table_was_made_anew():
    anew = [(A, "table_new", "prices"), (A, "exit", "normal"), (B, "table_new", "prices")]
    soon, late = yield [*anew, misses(C)], [*anew, at(5 * SECOND, misses(C))]
    assert soon.table_gone_in == {4: 2} and late.table_gone_in == {}


@story
def test_a_deletion_by_another_process_may_have_failed():
    own, foreign = yield tuple([sampled(A), (who, "table_delete", "prices"), misses(C)] for who in (A, B))
    assert own.table_gone_in == foreign.table_gone_in == {3: 2}
    assert not own.guess and foreign.guess == {3: "table"}


@story
def test_elixirs_text_names_a_table_in_any_spelling():
    def logged(table):
        text = f"the table identifier does not refer to an existing ETS table\n    (stdlib) :ets.lookup({table}, 1)"
        return C, "log", "error", ("string", text.encode())

    tables = {"prices": ":prices", "Elixir.Shop.Prices": "Shop.Prices", "a, b": ':"a, b"'}
    shown = yield tuple([(A, "table_new", name), (A, "exit", "normal"), logged(text)] for name, text in tables.items())
    assert [each.table_gone_in for each in shown] == [{3: 2}] * 3


@story_with_gap
def test_a_gap_may_hide_a_tables_deletion():
    shown = yield [sampled(A), drop(1), (A, "exit", "normal"), misses(B)]
    assert shown.table_gone_in == {4: 3} and shown.guess == {4: "table"}


@story_of_some
def test_an_untraced_process_may_have_deleted_a_table():
    heading = record(("recording", "a@h", [("events", ["procs", "receive"]), ("processes", "some")], wall(0)))
    shown = yield [heading, sampled(A), (A, "exit", "normal"), misses(B)]
    assert shown.table_gone_in == {4: 3} and shown.guess == {4: "table"}

"""erltrace grep --around: a cut that tells the same story as the whole trace."""
import json

from events import A, B, C, call, described, receive, reply, send, took
from shark import SAMPLES, erltrace
from stories import at
from terms import drop, marked, pid, record, ref, split, wall

D, STRANGER = pid(4), pid(9)
MS = 1000
CRASH = "badarith", [("m", "f", 1, [("line", 3)])]
RECORDING = record(("recording", "a@h", [], wall(0)))


def explained(data):
    return json.loads(erltrace("explain", "--json", "-", input=data).stdout)


def cut(path, *options):
    return erltrace("grep", *options, path).stdout


def kept(path, frame):
    first, *others, notice = split(cut(path, "--around", frame))
    assert b"This was cut from a larger trace" in notice
    (original,) = {data for data in split(path.read_bytes())
                   for head in (b"d\0", b"v\0") if marked([data], head) == [first]}
    return [original, *others]


def taken(ms, sender, message, to):
    return [at(ms * MS, event) for event in (send(sender, message, to), receive(to, message), took(to, message))]


def test_a_reply_that_was_put_off_keeps_what_released_it(write):
    """The pool B is idle from A's request until C checks in."""
    who = [RECORDING, described(B, name="pool")]
    story = [
        *taken(100, A, call(A, 1), B),  # frame 8
        *taken(500, C, ("$gen_cast", "checkin"), B),
        at(500 * MS, send(B, reply(1), A)),
        at(500 * MS, receive(A, reply(1))),
    ]
    unrelated = at(0, send(STRANGER, "hi", STRANGER))
    path = write(*who, described(STRANGER, name="other"), *taken(0, D, "early", B), unrelated,
                 *story[:3], unrelated, *story[3:], *taken(900, D, "late", B))
    assert kept(path, 8) == [*who, *story]

    whole = explained(cut(path, "--around", 8))
    assert [(row["running"], row["other"]) for row in whole["slowest"][0]["details"] if row["kind"] == "time"] == [
        (0, 0.4)
    ]
    assert any("was cut from" in limit["text"] for limit in whole["limits"])
    assert "cut" in [limit["kind"] for limit in explained(cut(path, "--frame", 8))["limits"]]


def test_any_request_of_a_deadlock_brings_all_of_it(write):
    cycle = [
        at(0, receive(A, "go")),
        at(0, receive(B, "go")),
        at(1, send(A, call(A, 1), B)),
        at(2, send(B, call(B, 2), A)),
        at(3, send(C, call(C, 3), A)),
        at(5000 * MS, receive(A, "timeout")),
    ]
    path = write(*cycle, at(6000 * MS, send(STRANGER, "hi", A)))
    for frame in 3, 4, 5:
        assert kept(path, frame) == cycle


def test_any_exit_of_an_incident_brings_its_first_and_every_loss_stays(write):
    incident = [at(0, (A, "link", B)), drop(2), at(2, (B, "exit", CRASH)), at(3, (A, "exit", CRASH))]
    path = write(*incident, at(4, (STRANGER, "exit", ("other", CRASH[1]))))
    assert kept(path, 4) == incident


def test_a_victim_is_never_kept_without_its_culprit(write):
    """D's greeting reaches A after A has called B, which crashes meanwhile."""
    path = write(
        at(0, send(D, "hi", A)),
        at(1, send(A, call(A, 1), B)),
        at(2, (B, "exit", CRASH)),
        at(3, receive(A, ("DOWN", ref(1), "process", B, CRASH))),
        at(4, receive(A, "hi")),
    )
    (problem,) = explained(cut(path, "--around", 1))["problems"]
    assert (problem["kind"], problem["frame"]) == ("crash", 3)


def test_a_cut_leaves_open_only_the_requests_that_were(write):
    """While A is heard by B, it asks D, which answers later. C never answers B."""
    path = write(
        at(0, send(A, "hi", B)),
        at(1, send(A, call(A, 1), D)),
        at(2, receive(B, "hi")),
        at(3, receive(A, reply(1))),
        at(4 * MS, receive(B, "tick")),
        at(4 * MS, send(B, call(B, 2), C)),
        record(("stopped", "a@h", wall(5000 * MS))),
    )
    assert explained(cut(path, "--around", 1))["waiting"] == []
    assert [item["wait"] for item in explained(cut(path, "--around", 6))["waiting"]] == [4.996]


def test_the_crash_of_the_sample_is_told_alike_without_the_rest():
    def story(data):
        (problem,) = explained(data)["problems"]
        return [(row["kind"], row["line"]) for row in problem["details"] if row["kind"] != "unanswered"]

    path = SAMPLES / "incident.trace"
    assert story(cut(path, "--around", 68)) == story(path.read_bytes())


def test_a_frame_that_the_trace_lacks_is_refused(write):
    stderr = erltrace("grep", "--around", 2, write(at(0, send(A, "hi", B))), status=2).stderr
    assert b"--around 2: the trace's frames go from 1 to 1" in stderr


def problems(data):
    return [(item["kind"], item.get("crashes"), item["repeats"]) for item in explained(data)["problems"]]


def test_processes_that_were_linked_long_before_still_die_together(write):
    links = [at(0, (A, "link", B)), at(0, (A, "link", STRANGER))]
    deaths = [at(900 * MS, (who, "exit", CRASH)) for who in (A, B)]
    path = write(*links, *taken(100, C, "early", D), *deaths)
    assert kept(path, 6) == [links[0], *deaths]
    assert problems(cut(path, "--around", 6)) == [("crash", 2, 1)]


def test_a_request_keeps_the_death_of_a_caller_that_timed_out(write):
    death = A, "exit", ("timeout", ("gen_server", "call", [B, "ping"]))
    path = write(*taken(0, A, call(A, 1), B), at(50 * MS, receive(A, "timeout")), at(50 * MS, death),
                 at(60 * MS, send(STRANGER, "hi", D)))
    assert problems(cut(path, "--around", 1)) == [("crash", 1, 1)]


def test_a_call_from_before_the_trace_keeps_the_stack_of_its_server(write):
    stack = record(("stack", B, [("stack", [("m", "sleep", 0, [])])], wall(0)))
    waiting = record(("waiting", A, B, [("stack", [("gen", "do_call", 4, [])])], wall(0)))
    assert kept(write(stack, at(0, send(STRANGER, "hi", D)), waiting), 3) == [stack, waiting]


def test_a_request_that_is_answered_after_the_cut_is_not_said_to_wait(write):
    path = write(*taken(0, A, call(A, 1), B), *taken(300, C, "hello", A), *taken(900, B, reply(1), A))
    for options in ["--before", "1700000000.5"], ["--text", "ping"], ["--tag", "send", "--pid", "<0.2.0>"]:
        told = explained(cut(path, *options))
        assert (told["waiting"], told["coverage"]["ended"]) == ([], "cut")
    stays_open = write(*taken(0, A, call(A, 1), B), *taken(300, C, "hello", A), name="open.trace")
    assert [item["wait"] for item in explained(stays_open.read_bytes())["waiting"]] == [0.3]

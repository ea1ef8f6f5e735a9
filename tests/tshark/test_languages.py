"""A trace is shown in the language of its program, with no set-up."""
import re

from events import described, send
from shark import INFO, SAMPLES, dissect, erltrace, matching, tshark
from terms import event, fun_of, pid

MESSAGE = "add", b"tea"
IN_ERLANG, IN_ELIXIR = '{add,<<"tea">>}', '{:add, "tea"}'


def listed(first, count, module):
    return [described(pid(number), initial_call=(module, "init", 1)) for number in range(first, first + count)]


def sending(*numbers, message=MESSAGE):
    return [event(*send(pid(number), message, pid(9999))) for number in numbers]


def is_in_elixir(path, *options):
    """By the last frame, which must have MESSAGE."""
    *_, last = dissect(path, INFO, options=options).values()
    assert IN_ERLANG in last[INFO][0] or IN_ELIXIR in last[INFO][0]
    return IN_ELIXIR in last[INFO][0]


def test_a_recording_goes_by_its_processes(write):
    otp, few = listed(1, 60, "kernel"), listed(100, 3, "Elixir.Shop")
    assert is_in_elixir(write(*otp, *listed(100, 20, "Elixir.Shop"), *sending(1, 2, 3)))
    assert is_in_elixir(write(*otp, *few, *sending(100, 101, 1))), "a small program among OTP's idle processes"
    assert not is_in_elixir(write(*otp, *few, *sending(100, 1, 2, 3))), "an Erlang server with Elixir loaded"


def test_a_plain_trace_goes_by_the_modules_that_it_names(write):
    assert is_in_elixir(write(*sending(1, message={"__struct__": "Elixir.Item"}), *sending(2)))
    assert is_in_elixir(write(*sending(1, message=fun_of("Elixir.Shop")), *sending(2)))
    text, gleam = b"I like Elixir.Phoenix", ("gleam@otp@actor", "start", 1)
    assert not is_in_elixir(write(*sending(1, message=text), event(pid(1), "call", gleam), *sending(1)))


def test_two_passes_know_the_language_from_the_start_and_a_preference_overrules_it(write):
    path = write(*sending(1), event(pid(1), "call", ("Elixir.Shop", "total", 0)), *sending(1))
    assert IN_ELIXIR in dissect(path, INFO, options=["-2"])[1][INFO][0]
    assert not is_in_elixir(path, "-oerlterm.syntax:erlang")
    assert matching(path, "erlterm.match", "-2", "-oerlterm.pattern:{Any, _}") == [1, 3], "Any stays a variable"


def test_the_views_and_the_timeline_have_elixirs_names(tmp_path):
    trees = [f"-zerltrace_{name},tree" for name in ("events", "processes", "roles", "responses", "functions")]
    views = [*trees, "-zerltrace,srt", "-zflow,erltrace,standard", "-zfollow,erltrace,ascii,0", "-zerltrace_explain"]
    text = tshark(SAMPLES / "shop.trace", "-2", "-q", *views)
    assert " Shop.Cart.total/1 " in text and "name: Shop.Cart " in text
    timeline = erltrace("export", "--format", "perfetto", "-o", "-", SAMPLES / "shop.trace").stdout.decode()
    assert '"Shop.Cart.total/1"' in timeline
    roles = erltrace("roles", SAMPLES / "shop.trace").stdout.decode()
    assert "Elixir." not in re.sub("Filter: .*", "", text) + timeline + roles


def test_the_tree_has_elixirs_names():
    rows = re.findall(r"^    \[.*", tshark(SAMPLES / "shop.trace", "-2", "-V"), re.M)
    assert "    [Initial call: Shop.Cart.init/1]" in rows and [row for row in rows if "Elixir." in row] == []


def test_a_fun_is_printed_as_elixir_does(write):
    path = write(event(pid(1), "spawned", pid(2), ("erlang", "apply", [fun_of("Elixir.Shop.Cart"), []])))
    text = tshark(path, "-zerltrace_processes,tree")
    assert "SPAWNED #Function<0.1 in Shop.Cart>" in text and "initial call: #Function<0.1 in Shop.Cart>" in text


def test_a_row_is_not_split_when_a_single_pass_changes_its_mind(write):
    reverse = "lists", "reverse", 1
    calls = reverse, ("Elixir.Shop", "total", 0), reverse, ("lists", "sort", 1)
    text = tshark(write(*(event(pid(1), "call", mfa) for mfa in calls)), "-q", "-zerltrace_functions,tree")
    rows = dict(re.findall(r"^ (\S+) +(\d+) ", text, re.M))
    assert rows == {"lists:reverse/1": "2", "Shop.total/0": "1", ":lists.sort/1": "1"}

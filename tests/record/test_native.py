"""The native tracer, in a real VM. It is the default on the systems that run this, which erltrace_tracers.erl lists."""
import json
import os
import re
import shutil
import subprocess

import pytest

from capturing import COOKIE, EXTCAP, uncompiled_extcap
from recording import record
from shark import ROOT, TOOLS, dissect, matching
from shopping import events, load, recording, shop_node, until

pytestmark = pytest.mark.long

UNLIMITED = dict(processes="cart", events="send,receive", max_cpu="none", max_size="none", no_snapshot=True)
# Under an emulator the node is ten times as slow.
THOUSAND = 200 if "ERLTRACE_EXPECTED_SYSTEM" in os.environ else 1000
TRACER = "proplists:get_value(tracer, element(3, hd(Read())))"


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    """A copy of the extcap's folder with the tracer under ASan and UBSan, and what a VM needs to run that."""
    folder = shutil.copytree(EXTCAP.parent, tmp_path_factory.mktemp("sanitized") / "extcap")
    subprocess.run(["gcc", "-O1", "-g", "-shared", "-fPIC", "-fsanitize=address,undefined", "-fno-sanitize-recover=all",
                    "-I/usr/lib/erlang/usr/include", f"-I{ROOT}/src", *(ROOT / "src/live/node/native").glob("*.c"),
                    ROOT / "src/secrets/names.c", "-o", folder / "erltrace_tracer.x86_64"], check=True)
    runtime = subprocess.run(["gcc", "-print-file-name=libasan.so"], capture_output=True, text=True).stdout.strip()
    return folder, {"LD_PRELOAD": runtime, "LSAN_OPTIONS": "detect_leaks=0"}


@pytest.fixture(params=["plain", "sanitized"])
def any_node(request, tmp_path):
    """With +Mea min the VM takes all memory from malloc, where ASan watches it."""
    folder, variables = request.getfixturevalue("sanitized") if request.param == "sanitized" else (EXTCAP.parent, {})
    (tmp_path / "tmp").mkdir()
    with shop_node(tmp_path, "+Mea min" if variables else "", variables | {"TMPDIR": str(tmp_path / "tmp")}) as running:
        running.extcap = folder / EXTCAP.name
        yield running


def judged(node, terms, kilobytes, **options):
    """How many of the terms came whole and how many cut. Erlang finds none of them wrong."""
    load(node, TOOLS / "specimens.erl")
    node(f"shop:run(cart, fun() -> put(terms, specimens:{terms}), ok end)")
    with recording(node, **UNLIMITED, max_term_size=kilobytes, **options):
        node("shop:run(cart, fun() -> specimens:send_all(get(terms)) end)")
    judgement = f"shop:run(cart, fun() -> specimens:judge(get(terms), Read(), {kilobytes * 1024}) end)"
    whole, cut, wrong = json.loads(node(judgement))
    assert wrong == [] and node(TRACER) == options.get("tracer", "native")
    return whole, cut


def test_it_is_the_default_on_the_system_that_is_under_test(node):
    """The scripts that run these tests on other nodes say which they mean."""
    assert os.environ.get("ERLTRACE_EXPECTED_SYSTEM", "") in node("erlang:system_info(system_architecture)")
    assert os.environ.get("ERLTRACE_EXPECTED_OTP", "") in node("erlang:system_info(otp_release)")
    with recording(node):
        pass
    assert node(TRACER) == "native"


@pytest.mark.parametrize("seed, kilobytes", [(1, 64), (2, 1)])
def test_random_terms_come_out_as_term_to_binary_has_them_or_marked(any_node, seed, kilobytes):
    whole, cut = judged(any_node, f"random({seed}, {3 * THOUSAND})", kilobytes)
    assert whole + cut == 3 * THOUSAND < 10 * min(whole, cut)


@pytest.mark.parametrize("seed, kilobytes", [(3, 64), (4, 1)])
def test_the_erlang_tracer_keeps_the_same_rules(node, seed, kilobytes):
    whole, cut = judged(node, f"random({seed}, {THOUSAND})", kilobytes, tracer="erlang")
    assert whole + cut == THOUSAND < 10 * min(whole, cut)


def test_giants_are_cut(any_node):
    assert judged(any_node, "giants()", 64) == (0, 14)


@pytest.mark.parametrize("tracer", ["native", "erlang"])
def test_a_cut_call_pairs_and_is_marked_and_a_fun_keeps_its_identity(node, tracer):
    node("Fun = fun() -> ok end, Large = {lists:seq(1, 100000), binary:copy(<<7>>, 100000), last_word}, ok")
    with recording(node, processes="cart,shelf", tracer=tracer):
        node("shop:run(shelf, fun() -> shop:run(cart, Large) end), cart ! Fun")
        until(node, "length(shop:of_tag(cart, took, Read())) == 2")
    sent, received, taken = matching(node.output, 'erlterm.cut && erlterm.atom == "last_word"')
    frames = dissect(node.output, "sent_in", "received_in", "reply_in", "erlterm.fun.arity", "message", options=["-2"])
    assert frames[received].number("sent_in") == sent and frames[sent]["reply_in"]
    assert frames[taken].number("received_in") == received
    with_fun = [frame for frame in frames.values() if frame["message"] == [node("Fun")]]
    assert len(with_fun) == 2 and not any(frame["erlterm.fun.arity"] for frame in with_fun)


def test_the_small_parts_beside_a_huge_binary_stay(node):
    with recording(node, **UNLIMITED):
        node('cart ! #{<<"body">> => binary:copy(<<0>>, 20000000), <<"id">> => <<"seven">>}, shop:run(cart, ok)')
    assert node("""[Id || {_, _, 'receive', #{<<"id">> := Id}, _} <- Read()]""") == '[<<"seven">>]'


@pytest.mark.parametrize("work", ["send_large", "call_with_large"])
def test_large_terms_in_a_loop_do_not_keep_a_scheduler_from_others(node, work):
    """Without our help the VM would let the process do hundreds of them in a turn."""
    load(node, TOOLS / "harm.erl")
    with recording(node, **UNLIMITED | dict(events="send,call,running", functions="harm:ignore")):
        node(f"shop:run(cart, fun() -> harm:{work}(200) end)")
    large = matching(node.output, "erlterm.cut")
    assert sum(large[0] < turn < large[-1] for turn in matching(node.output, 'erltrace.tag == "out"')) > 5


def test_a_buffer_that_tracing_makes_slow_to_grow_is_paid_for_with_a_pause(node):
    """Each traced call makes the next append copy all of it, and no event has more than a kilobyte."""
    load(node, TOOLS / "harm.erl")
    with recording(node, processes="cart", events="call", functions="harm:ignore", max_term_size=1):
        node("shop:run(cart, fun() -> harm:grow(binary:copy(<<0>>, 20000000), 500) end)")
    assert 0 < len(matching(node.output, 'erltrace.tag == "call"')) < 100 and b"paused" in node.output.read_bytes()


@pytest.mark.parametrize("kept", ["the sources", "the compiled code"])
def test_the_sources_and_the_compiled_code_each_suffice(node, tmp_path, kept):
    node.extcap = uncompiled_extcap(tmp_path)
    if kept == "the compiled code":
        shutil.copy(EXTCAP.parent / "erltrace_compiled", node.extcap.parent)
        for source in node.extcap.parent.glob("*.erl"):
            source.unlink()
    with recording(node, **UNLIMITED):
        node("cart ! hello")
    assert node(TRACER) == "native" and "hello" in events(node, "cart", "'receive'")
    node.wait_until_clean()


@pytest.mark.parametrize("missing", ["erltrace_code.script", "erltrace_relay.erl"])
def test_a_missing_file_of_the_helper_is_named(node, tmp_path, missing):
    node.extcap = uncompiled_extcap(tmp_path)
    (node.extcap.parent / missing).unlink()
    assert f"{missing} is missing or damaged; install erltrace again" in node.refusal()


def test_pids_follow_a_change_of_the_nodes_name(node, tmp_path):
    """The tracer remembers how it has spelled each pid."""
    work = ("Old = spawn(timer, sleep, [infinity]), self() ! Old, {ok, _} = net_kernel:start(late@localhost, "
            "#{name_domain => shortnames, dist_listen => false}), "
            "[spawn(fun() -> self() ! {about, Old} end) || _ <- lists:seq(1, 20)], timer:sleep(100), halt()")
    output = tmp_path / "out.trace"
    record("-o", output, "--processes", "new", "--", "erl", "-noshell", "-start_epmd", "false", "-setcookie", COOKIE,
           "-eval", work, env=node.env)
    frames = dissect(output, "erlterm.pid", options=["-Y", 'erlterm.atom == "about"']).values()
    assert len(frames) >= 20 and all("late@localhost" in pid for frame in frames for pid in frame["erlterm.pid"])


def test_a_thousand_loads_under_load_with_either_side_killed_leave_nothing(any_node):
    """Under the sanitizers a round is slower, and a fault shows sooner."""
    rounds = THOUSAND if any_node.extcap == EXTCAP else 300
    load(any_node, TOOLS / "churned.erl")
    any_node("churned:start()")
    before = int(any_node("length(processes())"))
    command = ["escript", TOOLS / "churn.escript", any_node.extcap.parent, any_node.name, COOKIE, str(rounds)]
    result = subprocess.run(command, env=any_node.env, capture_output=True, text=True, timeout=3000)
    assert result.returncode == 0, result.stdout + result.stderr
    print(result.stdout)  # a kill may be reported there too
    began, size = map(int, re.search(r"^(\d+) (\d+)$", result.stdout, re.M).groups())
    assert began > 0.6 * rounds and size > 10_000 * rounds and int(any_node("length(processes())")) < before + 10

"""A node that runs shop.erl, and captures of it that the node itself reads back."""
import contextlib

from capturing import GUARDS, running_node
from desktop import wait_for
from shark import TOOLS

EVERYTHING = "send,receive,procs,evidence"
READS_ONE_KEY = "is_tuple(element(1, catch process_info(self(), {dictionary, key})))"


@contextlib.contextmanager
def shop_node(folder, flags="", variables=None):
    with running_node(folder, flags, variables=variables) as node:
        load(node, TOOLS / "shop.erl")
        assert node("shop:start()") == "ok"
        node(f'Read = fun() -> shop:records("{node.output}") end, ok')
        yield node


def load(node, source):
    compiled = f'compile:file("{source}", [binary, deterministic])'
    assert node(f'[code:load_binary(M, "", Code) || {{ok, M, Code}} <- [{compiled}]]') == f"[{{module,{source.stem}}}]"


@contextlib.contextmanager
def recording(node, **options):
    """Ends the capture in good order. The node's variable Read then gives its records."""
    with node.capturing(node.command(**({"processes": "", "events": EVERYTHING} | options))) as capture:
        yield capture
        wait_for("the guard", lambda: node(f"[G ! {{finish, {{seconds, 0}}}} || G <- {GUARDS}]") != "[]")
        assert capture.wait(30) == 0


def until(node, condition):
    wait_for(condition, lambda: node(condition) == "true", 20)


def events(node, who, tag):
    return node(f"shop:of_tag({who}, {tag}, Read())")


def facts(node, who, keys):
    return node(f"shop:facts([{keys}], shop:latest({who}, Read()))")

"""Parties and events for the fixture `analyse`."""
from terms import cons, pid, record, ref, wall

A, B, C, FAR = pid(1), pid(2), pid(3), pid(1, "b@h")


def send(who, message, to):
    return who, "send", message, to


def receive(who, message):
    return who, "receive", message


def call(caller, number, tag=None):
    return "$gen_call", (caller, tag or cons("alias", ref(number))), "ping"


def reply(number, tag=None):
    return tag or cons("alias", ref(number)), "pong"


def receive_from(who, message, sender):
    """As our recorder writes a receive."""
    return who, "receive", message, ("erltrace_from", sender)


def took(who, message):
    return who, "took", message


def described(who, **facts):
    return record(("process", who, list(facts.items()), wall(0)))


def sampled(who, length):
    return record(("mailbox", who, length, wall(0)))


def gen(*name, parent=A, behaviour="gen_server", module="m", argument=()):
    """The function with which a behaviour is spawned."""
    return "proc_lib", "init_p", [parent, [], "gen", "init_it", [behaviour, A, A, *name, module, argument, []]]

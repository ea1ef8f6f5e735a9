"""Traces in which all events hang together, as one chain or one fan. Each function yields about `count` events."""
from events import call, receive, reply, send
from terms import event, pid, ref

RING = 1000
CRASH = ("badarg", [("shop", "price", 1, [])])


def called(caller, server, number):
    """The process `caller` calls `server`, which receives the request."""
    yield send(pid(caller), call(pid(caller), number), pid(server))
    yield receive(pid(server), call(pid(caller), number))


def relayed(count):
    for hop in range(count // 2):
        sender, receiver = pid(hop % RING + 1), pid((hop + 1) % RING + 1)
        yield send(sender, ("hop", hop), receiver)
        yield receive(receiver, ("hop", hop))


def broadcast(count):
    yield receive(pid(RING + 1), "go")
    for number in range(count // 2):
        yield send(pid(RING + 1), ("news", number), pid(number % RING + 1))
        yield receive(pid(number % RING + 1), ("news", number))


def calls_in_a_row(depth):
    for caller in range(1, depth + 1):
        yield from called(caller, caller + 1, caller)


def nested_calls(count):
    yield from calls_in_a_row(count // 4)
    for caller in range(count // 4, 0, -1):
        yield send(pid(caller + 1), reply(caller), ref(caller))
        yield receive(pid(caller), reply(caller))


def failed_call(caller, server, number):
    """OTP would wrap the reason at each step, which would make the file grow with the square of the chain."""
    yield receive(pid(caller), ("DOWN", ref(number), "process", pid(server), CRASH))
    yield pid(caller), "exit", CRASH


def crash_down_a_chain(count):
    yield from calls_in_a_row(count // 4)
    yield pid(count // 4 + 1), "exit", CRASH
    for caller in range(count // 4, 0, -1):
        yield from failed_call(caller, caller + 1, caller)


def crash_under_a_crowd(count):
    callers = range(2, count // 4 + 2)
    for caller in callers:
        yield from called(caller, 1, caller)
    yield pid(1), "exit", CRASH
    for caller in callers:
        yield from failed_call(caller, 1, caller)


def one_long_deadlock(count):
    yield from calls_in_a_row(count // 2)
    yield from called(count // 2 + 1, 1, count)


def queue_behind_a_deadlock(count):
    yield from called(1, 2, 1)
    yield from called(2, 1, 2)
    for caller in range(3, count // 2):
        yield from called(caller, caller - 1, caller)


SHAPES = [
    relayed,
    broadcast,
    nested_calls,
    crash_down_a_chain,
    crash_under_a_crowd,
    one_long_deadlock,
    queue_behind_a_deadlock,
]


def trace(shape, count):
    return b"".join(event(*elements, at=micros) for micros, elements in enumerate(shape(count)))

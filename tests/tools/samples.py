"""The recorder's samples, as docs/vitals.md describes them. Times are in seconds."""
from terms import record, ref, string, wall

MB = 10**6


def sample(tag, subject, second=0, **facts):
    return record((tag, subject, list(facts.items()), wall(round(second * 10**6))))


def vitals(second, node="a@h", **facts):
    return sample("vitals", node, second, **{"run_queue": 0, "memory": 500 * MB} | facts)


def table(owner, number, name, memory, second=0):
    return sample("table", owner, second, name=name, id=ref(number), rows=1, memory=memory)


def stack(*functions):
    """Each is a function of the module m, or else (Module, Function). The innermost comes first."""
    pairs = [("m", function) if isinstance(function, str) else function for function in functions]
    return [(module, name, 0, [("file", string(f"{module}.erl")), ("line", 7)]) for module, name in pairs]


def busy(who, milliseconds, *functions, second=0):
    return sample("busy", who, second, looks=1, time=milliseconds, stack=stack(*functions))

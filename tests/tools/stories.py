"""Lets many small tests share one file and one start of tshark, which takes far longer than their events do.

    story = Stories("sent_in")

    @story
    def test_a_receive_knows_its_send():
        shown = yield [send(A, "x", B), receive(B, "x")]
        assert shown.sent_in == {2: 1}

A test yields a list of events, or a tuple of such lists, and gets a `Shown` back for each. An event is a record, or a
tuple that is stamped 1 µs after the one before. Each list has its own copy of the nodes a@h and b@h and of the module
m, and counts its frames from 1. Gaps, and whether returns and exceptions are traced, hold for a whole file, so tests
that differ in those need separate `Stories`.
"""
import functools
import pathlib
import re
import struct
import tempfile

from shark import INFO, dissect
from terms import encode, event, record

PRIVATE_ATOMS = "a@h", "b@h", "m"
LINKS = re.compile(r".*_in|exit_root|exit_during|failed_request|request\.id|caused_by|cause\.first"
                   r"|queued_behind|waited_for|released_by|killed_by|problem")
TIMES = re.compile(r".*_time|duration|time\..*")
GUESSES = {
    "by node and content": "by content",
    "several senders": "equal messages",
    "Events were lost": "gap",
    "recorded first": "received first",
    "credited to the server": "replier",
    "other work": "timeout",
    "how many calls": "return_to",
    "enclosing function": "still open",
    "another process replied": "reply after death",
    "been a pause": "pause",
    "who was asking": "no return address",
    "has no tags": "untagged",
    "which message the server": "served",
    "same size": "mailbox",
    "on two nodes": "exit order",
    "before the receiver was traced": "early send",
    "untraced exception": "caught",
    "trapped": "trapped",
    "which call went on": "parent",
    "further out": "stack",
    "scheduler's id": "scheduler",
    "more than once": "which send",
    "not known well enough": "clocks",
    "only a second pass": "unreviewed",
    "need not be the sender": "matched sender",
    "taken by a callback": "taken",
    "may have had a reply": "unseen reply",
    "another process first": "forwarded",
    "seemed to owe": "monitored",
    "same atom by chance": "common reason",
    "tied to its incident": "earlier tie",
    "which may be chance": "stopped after",
    "counts a restart": "restart period",
    "an untraced sender": "untraced rival",
    "without leaving an event": "ran unseen",
    "may have been a sleep": "sleep",
    "the table's owner": "table",
}
CAUSE_GUESSES = {
    "order and timing": "inferred",
    "an equal one": "which message",
    "Events were lost": "gap",
    "may not be traced": "no receives",
    "may have ended this one": "outside exit",
    "does not show timers": "timer",
    "turned to the request": "time",
    "still busy": "behind",
    "may not be waiting": "waiting",
    "may have had its reply": "unseen reply",
    "its caller monitors": "monitored",
    "acts like a supervisor": "supervisor",
}


def at(micros, elements):
    return event(*elements, at=micros)


def untimed(elements):
    return event(*elements)


def stamped(stamp, elements):
    return record(("trace_ts", *elements, stamp))


def monotonic(ns):
    """So many nanoseconds after the start of a 64-bit VM."""
    return ns - 576460752000000000


def cpu(micros):
    return 0, 0, micros


def with_private_atoms(data, number):
    if data[0] != 0:
        return data
    term = data[5:]
    for atom in PRIVATE_ATOMS:
        term = term.replace(encode(atom), encode(f"{atom}_copy{number}"))
    return struct.pack(">BI", 0, len(term)) + term


class Shown:
    """Each field is an attribute, with _ for a dot: a dict from the frames that have it to its value, or to a list if
    there are several. Times are in µs, and guesses have the short names above."""

    def __init__(self, stories, numbers, passes=("-2",)):
        self.stories, self.numbers, self.passes = stories, numbers, passes

    @property
    def in_one_pass(self):
        return Shown(self.stories, self.numbers, ())

    def value(self, field, text):
        if LINKS.fullmatch(field):
            return int(text) - self.numbers.start + 1
        if TIMES.fullmatch(field):
            return round(float(text) * 1e6, 3)
        if field in ("guess", "cause.guess"):
            names = GUESSES if field == "guess" else CAUSE_GUESSES
            return next(name for words, name in names.items() if words in text)
        text = re.sub(r"_copy\d+", "", text)
        if field == INFO:
            return re.sub(r"#(\d+)", lambda link: f"#{self.value('link_in', link[1])}", text)
        return int(text) if text.isdigit() else text

    def __getattr__(self, name):
        fields = {field.replace(".", "_"): field for field in self.stories.fields} | {"info": INFO}
        if name not in fields:
            raise AttributeError(name)
        field, frames = fields[name], self.stories.frames(self.passes)
        values = ([self.value(field, text) for text in frames[number][field]] for number in self.numbers)
        return {number: found if found[1:] else found[0] for number, found in enumerate(values, 1) if found}


class Stories:
    def __init__(self, *fields, options=()):
        self.fields, self.options, self.records = fields, options, []

    def add(self, events):
        first = len(self.records) + 1
        for micros, item in enumerate(events):
            self.records.append(with_private_atoms(item if isinstance(item, bytes) else at(micros, item), first))
        return Shown(self, range(first, len(self.records) + 1))

    @functools.cache
    def frames(self, passes):
        with tempfile.TemporaryDirectory() as folder:
            path = pathlib.Path(folder, "stories.trace")
            path.write_bytes(b"".join(self.records))
            frames = dissect(path, *self.fields, options=[*passes, *self.options])
        assert len(frames) == len(self.records)
        return frames

    def __call__(self, function):
        told = next(function())
        shown = tuple(map(self.add, told)) if isinstance(told, tuple) else self.add(told)

        @functools.wraps(function)
        def test():
            steps = function()
            next(steps)
            try:
                steps.send(shown)
            except StopIteration:
                return
            raise TypeError("a story yields only once")

        return test

"""Runs erltrace record, and reads its files with Erlang."""
import contextlib
import re
import subprocess

from capturing import started
from desktop import wait_for
from shark import BUILD, erlang

ERLTRACE = BUILD / "bin/erltrace"


def record(*arguments, status=0, **options):
    command = [str(word) for word in (ERLTRACE, "record", *arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def arguments_for(node, *more):
    return ["--cookie-file", node.folder / "cookie", "-o", node.folder / "out.trace", *more]


@contextlib.contextmanager
def recording(*arguments, **options):
    """A run of the command, from the moment when it says that it is tracing."""
    with started(ERLTRACE, "record", *arguments, stderr=subprocess.PIPE, **options) as process:
        line = process.stderr.readline().decode()
        assert line.startswith("erltrace: recording "), line
        process.announcement = line
        yield process


def summary(process, status=0):
    text = process.stderr.read().decode()
    assert process.wait(60) == status, text
    return text


def wait_for_bytes(path, pattern):
    wait_for("the events to be written", lambda: path.exists() and re.search(pattern, path.read_bytes()))


def records(path):
    """Each record as dbg:trace_client delivers it and ~w prints it."""
    return erlang("client.escript", path).splitlines()


def seconds(line):
    mega, whole, micro = map(int, re.search(r"\{(\d+),(\d+),(\d+)\}\}$", line).groups())
    return mega * 10**6 + whole + micro / 10**6


def bursts(lines, word):
    """The numbers of the messages {N, word} that were sent, in the order of the file."""
    return [int(found[1]) for line in lines if (found := re.search(rf",send,\{{(\d+),{word}\}},", line))]


def notices(lines):
    found = [re.fullmatch(r"\{notice,<<([\d,]*)>>\}", line) for line in lines]
    return [bytes(map(int, match[1].split(","))).decode() for match in found if match]

"""Runs a program on a pseudo-terminal, and reads what a person would see there."""
import contextlib
import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time
import unicodedata

from shark import BUILD

ERLTRACE = BUILD / "bin/erltrace"
COLOUR = re.compile(r"\x1b\[[\d;]*m")


def columns(text):
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def visible(text):
    """The lines without their colours, once each carriage return has let later text cover earlier text."""
    lines = []
    for written in COLOUR.sub("", text).split("\n"):
        line = ""
        for part in written.split("\r"):
            line = part + line[len(part) :]
        lines.append(line.rstrip())
    return lines if lines[-1] else lines[:-1]


class Terminal:
    def __init__(self, descriptor, process):
        self.descriptor, self.process, self.bytes = descriptor, process, b""

    @property
    def text(self):
        return self.bytes.decode(errors="replace").replace("\r\n", "\n")

    def read(self):
        """False once every program has left the terminal."""
        assert select.select([self.descriptor], [], [], 60)[0], f"nothing came after {self.text[-500:]!r}"
        with contextlib.suppress(OSError):
            self.bytes += (more := os.read(self.descriptor, 1 << 16))
            return bool(more)
        return False

    def wait_for(self, pattern):
        deadline = time.monotonic() + 30
        while not re.search(pattern, self.text):
            assert time.monotonic() < deadline and self.read(), self.text[-500:]

    def finish(self, status=0):
        while self.read():
            pass
        assert self.process.wait(60) == status, self.text[-500:]
        return self.text

    def press_ctrl_c(self):
        os.killpg(self.process.pid, signal.SIGINT)


@contextlib.contextmanager
def on_terminal(*command, width=200, variables=None, env=os.environ, **streams):
    """Standard output and standard error go to the terminal, unless they are given."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, width, 0, 0))
    env = {**env, "TERM": "xterm", "NO_COLOR": "", **(variables or {})}
    streams = {"stdin": subprocess.DEVNULL, "stdout": theirs, "stderr": theirs} | streams
    with subprocess.Popen(list(map(str, command)), env=env, start_new_session=True, **streams) as process:
        os.close(theirs)
        try:
            yield Terminal(ours, process)
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            os.close(ours)


def printed(*arguments, status=0, **options):
    """What erltrace writes to a terminal."""
    with on_terminal(ERLTRACE, *arguments, **options) as terminal:
        return terminal.finish(status)

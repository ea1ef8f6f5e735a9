import os
import signal

import pytest

from shark import dissect
from terms import event


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keeps the user's preferences and personal plugins out of the tests."""
    os.environ.update(HOME=str(tmp_path_factory.mktemp("home")), LANG="C.UTF-8", TZ="UTC")
    for name in ("XDG_CONFIG_HOME", "WIRESHARK_CONFIG_DIR", "LC_ALL"):
        os.environ.pop(name, None)


@pytest.fixture(autouse=True, scope="session")
def interruptible():
    """A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def sanitizer_logs(tmp_path_factory):
    """The folder in which every sanitized program that the tests start writes its reports."""
    folder = tmp_path_factory.mktemp("sanitizer")
    # Beside ASan, GCC's UBSan ignores log_path. So it aborts, and ASan logs the stack of that abort.
    os.environ.update(
        ASAN_OPTIONS=f"log_path='{folder}/report':handle_abort=1",
        UBSAN_OPTIONS=f"log_path='{folder}/report':abort_on_error=1",
        G_SLICE="always-malloc",
    )
    return folder


@pytest.fixture(autouse=True)
def no_sanitizer_report(sanitizer_logs):
    """A report fails the test, even one that expects a program to fail or never asks how it ended."""
    yield
    reports = []
    for log in sorted(sanitizer_logs.iterdir()):
        reports.append(log.read_text(errors="replace"))
        log.unlink()
    if reports:
        pytest.fail("\n".join(reports), pytrace=False)


@pytest.fixture
def write(tmp_path):
    """Writes bytes to a new file and returns its path."""

    def write_file(*parts, name="test.trace"):
        (tmp_path / name).write_bytes(b"".join(parts))
        return tmp_path / name

    return write_file


@pytest.fixture
def analyse(write):
    """For events given as tuples, each 1 µs after the last unless `timed` is off: one list for each field."""

    def lists(events, *fields, timed=True, options=()):
        path = write(
            *(
                item if isinstance(item, bytes) else event(*item, at=at if timed else None)
                for at, item in enumerate(events)
            )
        )
        frames = dissect(path, *fields, options=["-2", *options]).values()
        columns = [
            [
                int(value) if value and value.isdigit() else value
                for frame in frames
                for value in [(frame[name] or [None])[0]]
            ]
            for name in fields
        ]
        return columns if len(fields) > 1 else columns[0]

    return lists

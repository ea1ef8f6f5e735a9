import os

import pytest


@pytest.fixture(autouse=True, scope="session")
def private_home(tmp_path_factory):
    """Keeps the user's preferences and personal plugins out of the tests."""
    os.environ.update(HOME=str(tmp_path_factory.mktemp("home")), LANG="C.UTF-8", TZ="UTC")
    for name in ("XDG_CONFIG_HOME", "WIRESHARK_CONFIG_DIR", "LC_ALL"):
        os.environ.pop(name, None)


@pytest.fixture
def write(tmp_path):
    """Writes bytes to a new file and returns its path."""

    def write_file(*parts, name="test.trace"):
        (tmp_path / name).write_bytes(b"".join(parts))
        return tmp_path / name

    return write_file

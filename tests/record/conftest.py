import pytest

from shopping import shop_node


@pytest.fixture
def node(tmp_path):
    """A node that runs shop.erl. A file that needs another kind has a fixture of this name itself."""
    with shop_node(tmp_path) as running:
        yield running


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.trace"

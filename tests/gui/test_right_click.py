"""Apply as Filter gives what the row is about, and a row can be copied as source text."""
import pytest

from desktop import Desktop
from events import A, B, send
from shark import BUILD
from terms import event, ref
from test_story import PACKET_LIST, TREE, apply_as_filter, walk_to

pytestmark = pytest.mark.exhaustive

ORDER = {"__struct__": "Elixir.Shop.Order", "items": [1001, 2], "status": "failed"}


def test_a_tag_a_struct_and_its_entries(tmp_path, write):
    path = write(event(*send(A, ("checkout", ORDER, ref(7)), B), at=1))

    def select(label):
        desktop.click(*PACKET_LIST)
        desktop.click(*TREE)
        desktop.keys("Home", *["Down"] * 4)
        walk_to(desktop, label)

    with Desktop(tmp_path, [BUILD / "run", "wireshark", "-o", "erlterm.syntax:elixir", path]) as desktop:
        select("Message: .*")
        desktop.keys("Right")
        assert apply_as_filter(desktop) == 'erlterm.tag == "checkout"'

        select("%Shop.Order.*")
        desktop.keys("Right")
        source = desktop.copied("alt+t", "Down", "Down", "Right", "Return")
        assert source == "%Shop.Order{items: [1001, 2], status: :failed}"
        assert apply_as_filter(desktop) == 'erlterm.struct == "Shop.Order"'

        select(":status => :failed")
        assert apply_as_filter(desktop) == 'erlterm.pair == "status=failed"'

        select(":items => .*")
        assert apply_as_filter(desktop) == 'erlterm.entry.text == "items => [1001,2]"'

"""From a word in a message to the request behind it, by right-click."""
import re

import pytest

from desktop import Desktop
from shark import BUILD, content, trace

pytestmark = pytest.mark.long

PACKET_LIST, TREE = (700, 141), (700, 551)


def listed(desktop):
    desktop.click(*PACKET_LIST)
    return [int(line.split()[0]) for line in desktop.copied("ctrl+a", "ctrl+c").splitlines() if line[:1].isdigit()]


def walk_to(desktop, pattern):
    """Moves down the tree to the first row whose label matches."""
    for _ in range(25):
        if re.fullmatch(pattern, desktop.copied("Down", "ctrl+alt+shift+d")):
            return
    raise AssertionError(f"no row like {pattern}")


def apply_as_filter(desktop):
    desktop.click(300, desktop.selected_row(), button=3)
    desktop.keys(*["Down"] * 6, "Right", "Return")
    return desktop.filter()


def test_the_story(tmp_path, write):
    with Desktop(tmp_path, [BUILD / "run", "wireshark", write(content(trace("ejabberd-chat")))]) as desktop:
        desktop.set_filter('frame contains "hello"')
        assert listed(desktop) == [173, 174, 175, 177, 179]

        desktop.click(*PACKET_LIST)
        desktop.click(*TREE)
        walk_to(desktop, r"(Process|To): <.*>")
        assert apply_as_filter(desktop) == 'erlterm.pid == "<ejabberd@localhost.499.0>"'
        mentions = listed(desktop)
        assert len(mentions) == 125

        desktop.click(*PACKET_LIST)
        desktop.keys("Home", *["Down"] * mentions.index(17))
        desktop.click(*TREE)
        walk_to(desktop, r"Message: \{#Ref.*")
        desktop.keys("Right")
        walk_to(desktop, "#Ref.*")
        assert apply_as_filter(desktop) == 'erlterm.ref == "#Ref<ejabberd@localhost.2195200371.1559494658.164561>"'
        assert listed(desktop) == [1, 17]


def test_a_change_of_state_leads_to_the_history_of_its_value(tmp_path):
    """In cart.escript, four of the five requests change the total."""
    with Desktop(tmp_path, [BUILD / "run", "wireshark", trace("cart")]) as desktop:
        desktop.set_filter('erltrace.change == "total=-400" && erltrace.tag == "state"')
        desktop.click(*PACKET_LIST)
        desktop.click(*TREE)
        walk_to(desktop, r"\[?Changed: total 100 → -400\]?")
        assert apply_as_filter(desktop) == 'erltrace.changed == "total"'
        assert len(listed(desktop)) == 2 * 4

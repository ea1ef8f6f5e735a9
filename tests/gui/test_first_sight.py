"""A recording opens on its first event. Explain's window tells which frame is selected."""
import pytest

from desktop import Desktop
from events import A, B, described, send
from shark import BUILD, tshark
from terms import event, pid

LISTED = 100


@pytest.mark.parametrize(
    "options, selected",
    [
        pytest.param([], LISTED + 1, marks=pytest.mark.long),
        pytest.param(["-g", "7"], 7, marks=pytest.mark.exhaustive),
        pytest.param(["-Y", "frame.number != 5"], 1, marks=pytest.mark.exhaustive),
    ],
)
def test_the_first_event_is_selected_unless_the_user_has_asked_for_something(tmp_path, write, options, selected):
    listing = [described(pid(number), initial_call=("m", "init", 1)) for number in range(1, LISTED + 1)]
    path = write(*listing, *(event(*send(A, b"<b>  &amp; is no markup", B), at=micros) for micros in range(50)))
    with Desktop(tmp_path, [BUILD / "run", "wireshark", *options, "-r", path]) as desktop:
        desktop.keys("alt+t", "Down", "Down", "Right", "Down", "Down", "Return")
        shown = desktop.copied("ctrl+a", "ctrl+c")
    assert shown.startswith(f"Frame #{selected}")
    assert shown == tshark(path, "-2", "-q", "-z", f"erltrace_explain,{selected}")

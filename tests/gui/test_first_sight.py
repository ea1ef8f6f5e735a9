"""What the windows show as they open."""
import pytest

from desktop import HEIGHT, Desktop, wait_for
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
    """Explain's window tells which frame is selected."""
    listing = [described(pid(number), initial_call=("m", "init", 1)) for number in range(1, LISTED + 1)]
    path = write(*listing, *(event(*send(A, b"<b>  &amp; is no markup", B), at=micros) for micros in range(50)))
    with Desktop(tmp_path, [BUILD / "run", "wireshark", *options, "-r", path]) as desktop:
        desktop.keys("alt+t", "Down", "Down", "Right", "Down", "Down", "Return")
        shown = desktop.copied("ctrl+a", "ctrl+c")
    assert shown.startswith(f"Frame #{selected}")
    assert shown == tshark(path, "-2", "-q", "-z", f"erltrace_explain,{selected}")


@pytest.mark.exhaustive
def test_expert_information_says_who_crashed(tmp_path, write):
    path = write(event(A, "register", "shop"), event(A, "exit", "boom"))
    with Desktop(tmp_path, [BUILD / "run", "wireshark", "-r", path]) as desktop:
        desktop.click(20, HEIGHT - 21)
        dialog = wait_for("the dialog", lambda: desktop.xdo("search", "--onlyvisible", "--name", "Expert Information"))
        desktop.xdo("windowmove", dialog.split()[0], 100, 300)
        desktop.keys("Home", "Right")
        desktop.click(300, 358)
        assert desktop.copied("ctrl+c") == "shop EXIT boom"

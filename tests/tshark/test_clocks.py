"""What the elements after an event's data mean, and which time a frame gets."""
from events import A
from shark import dissect, tshark
from stories import Stories, at, monotonic, stamped, untimed

story = Stories("clock", "frame.time_epoch", "scheduler", "match_result")

EVENT, ENTER = (A, "in", 0), (A, "call", ("m", "f", 0))


@story
def test_a_scheduler_id_is_a_number_from_0_to_1024():
    cases = yield tuple([(*ENTER, number)] for number in (-1, 0, 1024, 1025))
    assert [shown.scheduler.get(1) for shown in cases] == [None, 0, 1024, None]
    assert [shown.match_result.get(1) for shown in cases] == ["-1", None, None, 1025]


@story
def test_of_two_extra_elements_the_second_is_the_scheduler():
    shown = yield [(*ENTER, 7, 2), (A, "send", "x", A, "mark", 3)]
    assert (shown.match_result, shown.scheduler) == ({1: 7, 2: "mark"}, {1: 2, 2: 3})


@story
def test_only_calls_and_messages_can_have_a_number_from_a_match_specification():
    shown = yield [(A, "receive", "x", 1), (A, "link", A, 2), EVENT]
    assert (shown.match_result, shown.scheduler) == ({1: 1}, {2: 2})


@story
def test_a_stamp_of_up_to_100_megaseconds_is_cpu_time_and_one_past_9000_is_no_time():
    shown = yield [stamped((mega, 0, 0), EVENT) for mega in (-1, 0, 100, 101, 9000, 9001)]
    assert list(shown.clock.values()) == ["none", "cpu", "cpu", "wall", "wall", "none"]


@story
def test_a_fourth_element_of_a_stamp_is_nanoseconds():
    stamps = (1700, 1, 2, 999), (1700, 1, 2, 1000), (1700, 1, 2, -1), (1700, 1, 2, 0, 0), (1700, -1, 0), (1700, 0, -1)
    shown = yield [stamped(stamp, EVENT) for stamp in stamps]
    assert list(shown.clock.values()) == ["wall"] + ["none"] * 5
    assert shown.frame_time_epoch[1] == "1700000001.000002999"


@story
def test_monotonic_time_counts_from_the_start_of_the_vm():
    shown = yield [stamped(stamp, EVENT) for stamp in (monotonic(0), (monotonic(5), 77), 0, 9, monotonic(-1))]
    assert list(shown.clock.values()) == ["monotonic"] * 4 + ["none"]
    assert list(shown.frame_time_epoch.values())[:4] == ["0.000000000", "0.000000005", "0.000000000", "0.000000009"]


def test_a_frame_without_a_time_has_that_of_the_one_before_also_when_it_is_read_again(write, tmp_path):
    """Wireshark shows the times of its first pass, but saves those of the second."""
    seconds = [None, 5, None, None, 7, None, 6, None]
    path = write(*(untimed(EVENT) if second is None else at(second * 10**6, EVENT) for second in seconds))
    tshark(path, "-2", "-w", tmp_path / "saved.pcapng")
    for capture in path, tmp_path / "saved.pcapng":
        frames = dissect(capture, "frame.time_epoch").values()
        assert [frame.number("frame.time_epoch") - 1_700_000_000 for frame in frames] == [5, 5, 5, 5, 7, 7, 6, 6]

"""Terms that Decode As finds in a TCP stream, wherever its segments end."""
import random
import struct

import pytest

from shark import dissect
from terms import term_to_binary

DECODE_AS = "-d", "tcp.port==9999,erlterm"


def tcp_capture(data, ends):
    """A pcap of raw IPv4 packets to TCP port 9999, with a segment that ends at each of these offsets."""
    parts = [struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 228)]
    for start, end in zip([0, *ends], ends):
        packet = struct.pack(">BBHIBBHII", 0x45, 0, 40 + end - start, 0, 64, 6, 0, 0x7F000001, 0x7F000001)
        packet += struct.pack(">HHIIBBHHH", 40000, 9999, start + 1, 1, 0x50, 0x18, 65535, 0, 0) + data[start:end]
        parts.append(struct.pack("<IIII", 1_700_000_000, 0, len(packet), len(packet)) + packet)
    return b"".join(parts)


@pytest.mark.parametrize("passes", [(), ("-2",)])
@pytest.mark.parametrize("prefix", [0, 2, 4])
def test_each_term_is_shown_once_in_the_segment_that_ends_it(write, prefix, passes):
    choice = random.Random(prefix)
    data, ends, term_ends = b"", set(), {}
    for number in range(200):
        size = choice.choice([0, 3, 40, 400])
        filling = choice.choice([["a"] * size, [[b"x" * 9, 1.5]] * size, b"x" * 9 * size, (b"x" * size, b"y" * size)])
        term = term_to_binary((f"term{number}", filling), compressed=number % 10 == 9)
        start, data = len(data), data + (len(term).to_bytes(prefix, "big") if prefix else b"") + term
        term_ends[f"term{number}"] = len(data)
        # A segment that holds only a part of a term's prefix is not known to be ours.
        inside = range(start + prefix + 1, len(data) + 1)
        ends.update(choice.choices(inside, k=choice.choice([0, 1, 2, 8])))
    ends = sorted(ends | {len(data)})
    frames = dissect(write(tcp_capture(data, ends)), "erlterm.tag", "erlterm.malformed", options=[*passes, *DECODE_AS])
    assert [(tag, number) for number, frame in frames.items() for tag in frame["erlterm.tag"]] == [
        (tag, 1 + sum(end < term_end for end in ends)) for tag, term_end in term_ends.items()
    ]
    assert not any(frame["erlterm.malformed"] for frame in frames.values())

"""Builds terms, records and captures from the formats' specifications.

A str is an atom, bytes a binary, and Raw is already encoded.
"""
import struct
import zlib


class Raw(bytes):
    pass


def encode(term):
    match term:
        case Raw():
            return bytes(term)
        case str():
            name = term.encode("utf-8", "surrogateescape")
            return b"w" + bytes([len(name)]) + name
        case bytes():
            return b"m" + struct.pack(">I", len(term)) + term
        case int() if 0 <= term < 256:
            return bytes([97, term])
        case int() if -(2**31) <= term < 2**31:
            return b"b" + struct.pack(">i", term)
        case int():
            digits = abs(term).to_bytes((term.bit_length() + 7) // 8, "little")
            return b"o" + struct.pack(">IB", len(digits), term < 0) + digits
        case float():
            return b"F" + struct.pack(">d", term)
        case tuple():
            return b"h" + bytes([len(term)]) + b"".join(map(encode, term))
        case []:
            return b"j"
        case list():
            return b"l" + struct.pack(">I", len(term)) + b"".join(map(encode, term)) + b"j"
        case dict():
            return b"t" + struct.pack(">I", len(term)) + b"".join(encode(k) + encode(v) for k, v in term.items())
    raise TypeError(term)


def term_to_binary(term, compressed=False):
    data = encode(term)
    return b"\x83" + (b"P" + struct.pack(">I", len(data)) + zlib.compress(data) if compressed else data)


def string(text):
    return Raw(b"k" + struct.pack(">H", len(text)) + text.encode("latin-1"))


def cons(head, tail):
    return Raw(b"l\0\0\0\1" + encode(head) + encode(tail))


def pid(number, node="a@h", creation=1):
    return Raw(b"X" + encode(node) + struct.pack(">III", number, 0, creation))


def port(number, node="a@h"):
    return Raw(b"Y" + encode(node) + struct.pack(">II", number, 1))


def ref(number, node="a@h", creation=1):
    return Raw(b"Z\0\3" + encode(node) + struct.pack(">IIII", creation, number, 2, 3))


def fun_of(module):
    """NEW_FUN_EXT, with no arguments and no free variables."""
    body = bytes(25) + encode(module) + encode(0) + encode(1) + encode(pid(1))
    return Raw(b"p" + struct.pack(">I", 4 + len(body)) + body)


def record(term):
    data = encode(term)
    return struct.pack(">BIB", 0, len(data) + 1, 131) + data


def drop(count):
    return struct.pack(">BI", 1, count)


def lost(cause, tag="lost"):
    """A record of erltrace's own. Its atoms have the encoding that every release reads."""
    return record(tuple(Raw(b"v" + struct.pack(">H", len(atom)) + atom.encode()) for atom in (tag, cause)))


def notice(text):
    """A record of erltrace's own, with the encoding that it writes."""
    return record((Raw(b"v\0\6notice"), text.encode()))


def marked(records, atom_head=b"w"):
    """The records as grep writes them: the first has a long head. The default atom says that they were sieved."""
    if not records:
        return []
    first, *others = records
    name_size = first[9:] if first[8:9] == b"w" else first[10:]
    return [record(Raw(b"i\0\0\0" + first[7:8] + atom_head + name_size)), *others]


def wall(micros):
    """So many microseconds after Unix time 1,700,000,000."""
    return 1700, micros // 10**6, micros % 10**6


def event(who, *elements, at=None):
    return record(("trace", who, *elements) if at is None else ("trace_ts", who, *elements, wall(at)))


def split(data):
    """The records of an undamaged file."""
    records, at = [], 0
    while at < len(data):
        op, number = struct.unpack_from(">BI", data, at)
        records.append(data[at : at + 5 + (0 if op else number)])
        at += len(records[-1])
    return records


def udp_capture(*payloads, second=1_700_000_000):
    """A pcap of raw IPv4 packets to UDP port 9999."""
    data = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 228)
    for number, payload in enumerate(payloads):
        packet = struct.pack(">BBHIBBHII", 0x45, 0, 28 + len(payload), 0, 64, 17, 0, 0x7F000001, 0x7F000001)
        packet += struct.pack(">HHHH", 9999, 9999, 8 + len(payload), 0) + payload
        data += struct.pack("<IIII", second + number, 0, len(packet), len(packet)) + packet
    return data

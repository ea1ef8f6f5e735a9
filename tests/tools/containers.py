"""Builds the archives and captures that can hold a trace."""
import io
import struct
import subprocess
import tarfile
import zipfile


def through(command):
    """A function that passes bytes through this shell command."""
    return lambda data: subprocess.run(command, shell=True, input=data, stdout=subprocess.PIPE, check=True).stdout


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


def tar(members, mode="w"):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode=mode) as archive:
        for name, body in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(body)
            archive.addfile(member, io.BytesIO(body))
    return data.getvalue()


class Pipe(io.BytesIO):
    def seek(self, *_):
        raise io.UnsupportedOperation


def zipped(members, method=zipfile.ZIP_DEFLATED, piped=False):
    """If it is piped, each member's size follows its data."""
    data = Pipe() if piped else io.BytesIO()
    with zipfile.ZipFile(data, "w", method) as archive:
        for name, body in members.items():
            archive.writestr(name, body)
    return data.getvalue()


def packet_of(data):
    return b"\0\14\0\10erltrace\0\0\0\0" + data


def pcapng_block(order, kind, body):
    body += bytes(-len(body) % 4)
    return struct.pack(f"{order}II", kind, len(body) + 12) + body + struct.pack(f"{order}I", len(body) + 12)


def pcapng(order, records):
    head = pcapng_block(order, 0x0A0D0D0A, struct.pack(f"{order}IHHq", 0x1A2B3C4D, 1, 0, -1))
    return [head + pcapng_block(order, 1, struct.pack(f"{order}HHI", 252, 0, 0))] + [
        pcapng_block(order, 6, struct.pack(f"{order}5I", 0, 0, 0, len(packet), len(packet)) + packet)
        for packet in map(packet_of, records)
    ]

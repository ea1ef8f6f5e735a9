"""Loading a file in the real GUI, under Xvfb."""
import os
import pathlib
import tempfile
import time

from capturing import peak_megabytes
from desktop import Desktop
from shark import BUILD

# Wireshark colours the rows in the background after it has read them, so it is done only when it falls idle.
IDLE_SECONDS, IDLE_SHARE = 2, 0.05


def cpu_seconds(process):
    user, system = pathlib.Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def loading(path, *options):
    """A measurement from Wireshark's start until it is idle."""

    def measure():
        start = time.monotonic()
        with tempfile.TemporaryDirectory() as home:
            with Desktop(pathlib.Path(home), [BUILD / "run", "wireshark", "-r", path, *options]) as desktop:
                wireshark, before = desktop.processes[-1], -1.0
                while (used := cpu_seconds(wireshark)) - before > IDLE_SHARE * IDLE_SECONDS:
                    before = used
                    time.sleep(IDLE_SECONDS)
                return used, time.monotonic() - start - IDLE_SECONDS, peak_megabytes(wireshark)

    return measure

"""What is built for Windows and macOS and cannot be run here."""
import re
import subprocess

import pytest

from shark import ROOT, SERIES

CROSS = ROOT / "build-cross"
PLUGINS = ["epan/erltrace-dissector", "wiretap/erltrace-file"]
ENTRY_POINTS = {"plugin_version", "plugin_want_major", "plugin_want_minor", "plugin_describe", "plugin_register"}


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_windows_plugin_offers_its_entry_points_alone(plugin):
    dump = output("x86_64-w64-mingw32-objdump", "-p", CROSS / f"windows/plugins/{SERIES}/{plugin}.dll")
    assert set(re.findall(r"^\t\[ *\d+\] (\w+)$", dump, re.M)) == ENTRY_POINTS
    libraries = {name.lower() for name in re.findall(r"DLL Name: (.*)", dump)}
    assert "glib-2.0-0.dll" in libraries and not libraries & {"msvcrt.dll", "libgcc_s_seh-1.dll"}


@pytest.mark.parametrize("plugin", PLUGINS)
def test_a_macos_plugin_asks_its_host_only_for_what_wireshark_and_glib_have(plugin):
    path = CROSS / f"macos/plugins/{SERIES.replace('.', '-')}/{plugin}.so"
    assert "Mach-O 64-bit arm64 bundle" in output("file", path)
    assert set(re.findall(r" _(\w+)$", output("llvm-nm", "-gU", path), re.M)) == ENTRY_POINTS
    asked = set(re.findall(r" _(\w+) \(dynamically looked up\)", output("llvm-nm", "-mu", path)))
    folder = "/usr/lib/" + output("gcc", "-dumpmachine").strip()
    hosts = [f"{folder}/lib{name}.so" for name in ("wireshark", "wiretap", "wsutil", "glib-2.0")]
    assert "g_free" in asked and asked <= set(re.findall(r"^\w+ \w (\w+)", output("nm", "-D", *hosts), re.M))


def test_macos_installs_where_the_application_looks(tmp_path):
    subprocess.run([CROSS / "macos/manage", "install-user"], env={"HOME": tmp_path, "PATH": "/usr/bin"}, check=True)
    assert (tmp_path / f".local/lib/wireshark/plugins/{SERIES.replace('.', '-')}/{PLUGINS[0]}.so").exists()
    for name in ("erltrace", "erltrace-capture"):
        (program,) = (path for path in tmp_path.rglob(name) if path.is_file())
        assert "Mach-O 64-bit arm64 executable" in output("file", program)

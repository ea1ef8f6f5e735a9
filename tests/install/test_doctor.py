"""erltrace doctor, with real tshark and a fault of each kind."""
import os
import shutil

import pytest

from shark import BUILD, SERIES, run

pytestmark = pytest.mark.long


@pytest.fixture
def plugins(tmp_path):
    return shutil.copytree(BUILD / "plugins", tmp_path / "plugins")


def doctor(*words, status=1, **variables):
    settings = [f"{name}={value}" for name, value in variables.items()]
    text = run("env", *settings, BUILD / "bin/erltrace", "doctor", *words, status=status).stdout.decode()
    assert text.count("FAULT") == text.count("Cure: ") and ("All is well." in text) == (status == 0)
    return text


def test_a_sound_build_is_well():
    text = doctor(status=0)
    assert f"Wireshark {SERIES}." in text and "right fields" in text and "Global Plugins:" in text


def test_a_servers_flags_start_nothing(tmp_path):
    doctor(status=0, ERL_FLAGS=f"""-eval 'file:write_file("{tmp_path}/ran", "")'""")
    assert not (tmp_path / "ran").exists()


def test_a_plugin_of_another_series_is_found(plugins):
    (plugins / SERIES).rename(plugins / "3.6")
    assert "3.6/epan/erltrace-dissector.so is for another series" in doctor(WIRESHARK_PLUGIN_DIR=plugins)


def test_a_missing_plugin_and_a_broken_one_are_told_apart(plugins):
    (plugins / SERIES / "wiretap/erltrace-file.so").unlink()
    (plugins / SERIES / "epan/erltrace-dissector.so").write_bytes(b"no library" * 20)
    text = doctor(WIRESHARK_PLUGIN_DIR=plugins)
    assert "erltrace-file.so is in neither" in text and "does not load: " in text and "invalid ELF header" in text


def test_two_copies_are_a_fault(tmp_path):
    shutil.copytree(BUILD / "plugins", tmp_path / ".local/lib/wireshark/plugins")
    assert "installed twice" in doctor(HOME=tmp_path)


def test_a_disabled_protocol_shows_in_the_sample(tmp_path):
    (tmp_path / "disabled_protos").write_text("erltrace\n")
    assert "Enabled Protocols" in doctor(WIRESHARK_CONFIG_DIR=tmp_path)


def test_a_lua_plugin_with_our_names_is_a_fault(tmp_path):
    folder = tmp_path / ".local/lib/wireshark/plugins"
    folder.mkdir(parents=True)
    (folder / "erlang.lua").write_text('Proto("erlterm", "Erlang Term")\n')
    assert "erlang.lua has a name that is taken" in doctor(HOME=tmp_path)


def test_what_live_capture_lacks_is_named(tmp_path):
    (tmp_path / "bin").mkdir()
    os.symlink(shutil.which("tshark"), tmp_path / "bin/tshark")
    text = doctor(PATH=tmp_path / "bin", WIRESHARK_EXTCAP_DIR=tmp_path)
    assert "right fields" in text and "needs escript" in text and "lacks its program" in text


def test_no_wireshark_is_said(tmp_path):
    assert "There is no tshark" in doctor("--tshark", tmp_path / "tshark")

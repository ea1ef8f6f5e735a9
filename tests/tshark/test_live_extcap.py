"""The extcap program's side of its protocol with Wireshark."""
from shark import run


def test_both_interfaces_are_listed():
    listed = run("tshark", "-D").stdout.decode()
    assert "erltrace-port (Erlang trace port)" in listed and "erltrace-node (Erlang node)" in listed

import subprocess

import pytest

from capturing import private_epmd
from shopping import shop_node


@pytest.fixture
def node(tmp_path):
    """A node that runs shop.erl. A file that needs another kind has a fixture of this name itself."""
    with shop_node(tmp_path) as running:
        yield running


@pytest.fixture
def epmd():
    with private_epmd() as variables:
        yield variables


@pytest.fixture
def output(tmp_path):
    return tmp_path / "out.trace"


@pytest.fixture(scope="session")
def tls_options(tmp_path_factory):
    """A file of options for both ends, which check each other's certificate."""
    folder = tmp_path_factory.mktemp("tls")
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2".split()
    for words in (
        "-subj /CN=authority -keyout ca.key -out ca.pem",
        "-subj /CN=localhost -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
        "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,DNS:::1,IP:::1",
    ):
        subprocess.run(make + words.split(), cwd=folder, check=True, capture_output=True)
    both = f'{{certfile, "{folder}/cert.pem"}}, {{keyfile, "{folder}/key.pem"}}, {{cacertfile, "{folder}/ca.pem"}}'
    (folder / "tls.conf").write_text(
        f"[{{server, [{both}, {{verify, verify_peer}}, {{fail_if_no_peer_cert, true}}]}},"
        f" {{client, [{both}, {{verify, verify_peer}}]}}]."
    )
    return folder / "tls.conf"

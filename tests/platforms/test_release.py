"""The files that .ci/release has made."""
import subprocess
import tarfile

import pytest

from shark import ROOT, SAMPLES, SERIES

RELEASE = ROOT / "build-release"

# The overlays exist only in this mount namespace, so the machine and the roots stay as they are.
INSTALL_AND_USE = """
    cd "$1"; mkdir layers; mount -t tmpfs none layers
    for folder in /usr /var; do
        mkdir -p layers$folder/upper layers$folder/work
        mount -t overlay none -o lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work $folder
    done
    dpkg --no-triggers -i "$2" >&2
    erltrace record -o own.trace -- erl -noshell -eval 'self() ! hello_from_a_package, halt().'
    tshark -r own.trace -Y 'erltrace.tag == "send" && erltrace.message == "hello_from_a_package"' | wc -l
    tshark -r "$3" -Y 'http.response.code == 500' | wc -l
    erltrace doctor
"""


@pytest.mark.parametrize("series", ["4.0", "4.4", "4.6"])
def test_the_packages_open_a_trace_and_record_one(series, tmp_path):
    in_root = [] if series == SERIES else [ROOT / "tests/roots", series]
    needs = ". tests/packages.sh; install_packages erlang-base mount"
    subprocess.run([*in_root, "bash", "-c", needs], cwd=ROOT, check=True)
    (package,) = RELEASE.glob(f"*wireshark{series}*.deb")
    script = ["unshare", "--mount", "sh", "-ec", INSTALL_AND_USE, "sh", tmp_path, package, SAMPLES / "web.trace"]
    result = subprocess.run([*in_root, *script], capture_output=True, text=True)
    assert result.stdout.startswith("1\n1\n") and "All is well." in result.stdout, result.stdout + result.stderr


def test_the_packages_and_the_source_have_their_checksums():
    checked = subprocess.run(["sha256sum", "-c", "SHA256SUMS"], cwd=RELEASE, capture_output=True, text=True, check=True)
    assert checked.stdout.count(": OK") == len(list(RELEASE.glob("erltrace*"))) >= 4
    with tarfile.open(next(RELEASE.glob("*.tar.gz"))) as source:
        assert any(name.endswith("/src/live/node/erltrace_agent.erl") for name in source.getnames())

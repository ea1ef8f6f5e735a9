"""The command for other processors and for Windows, against the normal build. tests/platforms/run builds them."""
import filecmp
import os
import shutil
import struct
import subprocess
import tarfile
import zipfile

import pytest

from capturing import running_node
from recording import records
from shark import BUILD, DATA, ROOT, SAMPLES, content, trace
from terms import Raw, event, marked, pid

CROSS = ROOT / "build-cross"
EMULATORS = {"amd64": [], "arm64": ["qemu-aarch64"], "armhf": ["qemu-arm"], "s390x": ["qemu-s390x"]}
TARGETS = [*EMULATORS, "windows"]
ODD_NAME = "трасса 跟踪 é.trace"

COMMANDS = [
    "--version",
    "info --json chat.trace",
    "explain incident.trace",
    "explain --json --all web.trace",
    "explain --frame 36 incident.trace",
    "explain shop.trace",
    "check incident.trace",
    "roles servers.trace.gz",
    "export --format perfetto incident.trace",
    "export --format folded calls.trace.gz",
    "grep --pid <0.499.0> chat.trace",
    "grep --match {quote,_} incident.trace",
    "grep --text café shop.trace",
    "grep --mentions café latin1.trace",
    "merge a.trace.gz b.trace.gz",
    "merge small.trace.gz small.probes.gz",
    "merge packed.tar.xz",
    "merge packed.tar.bz2",
    "merge packed.zip",
    "merge chat.trace.zst",
    "merge chat.trace.lz4",
    "merge wrapped",
    "explain -",
]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    for name in ("incident", "shop", "web"):
        shutil.copy(SAMPLES / f"{name}.trace", folder)
    copies = {"servers": "otp-servers", "calls": "recursion", "a": "mnesia-a", "b": "mnesia-b", "small": "small"}
    for name, source in copies.items():
        shutil.copy(trace(source), folder / f"{name}.trace.gz")
    shutil.copy(DATA / "probes/small.probes.gz", folder)
    shutil.copytree(DATA / "sets/otp25-wrap", folder / "wrapped")
    (folder / "chat.trace").write_bytes(content(trace("ejabberd-chat")))
    (folder / "latin1.trace").write_bytes(event(pid(1), "receive", Raw(b"d\0\4caf\xe9")))
    for packing in ("xz", "bz2"):
        with tarfile.open(folder / f"packed.tar.{packing}", f"w:{packing}") as archive:
            archive.add(folder / "chat.trace", ODD_NAME)
    with zipfile.ZipFile(folder / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "chat.trace", ODD_NAME)
    subprocess.run("zstd -q chat.trace && lz4 -q chat.trace chat.trace.lz4", shell=True, cwd=folder, check=True)
    return folder


@pytest.fixture(scope="module")
def wine(tmp_path_factory):
    env = dict(os.environ, WINEPREFIX=str(CROSS / "windows-kit/wine"), WINEDEBUG="-all")
    env |= {
        "WINEPATH": f"{CROSS}/windows/bin;{CROSS}/windows-kit/conda/Library/bin",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",
    }
    subprocess.run(["wineboot", "--init"], env=env, check=True, capture_output=True)
    yield env
    subprocess.run(["wineserver", "--wait"], env=env)


def in_empty_root(target, folder):
    """It holds the command, the folder and a place for temporary files. An emulator runs outside it."""
    command = CROSS / target / "bin/erltrace"
    if EMULATORS[target]:
        return [*EMULATORS[target], command]
    mounts = ["--ro-bind", command, "/erltrace", "--bind", folder, "/work", "--tmpfs", "/tmp"]
    return ["bwrap", *mounts, "--chdir", "/work", "--clearenv", "/erltrace"]


@pytest.fixture(params=TARGETS)
def other(request):
    """Runs the command of one target."""
    env = request.getfixturevalue("wine") if request.param == "windows" else None

    def run(folder, *words, append_to=None, **options):
        command = [*(["wine", "erltrace.exe"] if env else in_empty_root(request.param, folder)), *words]
        if append_to and env:  # Wine cannot tell which file a Unix shell has opened
            command = ["wine", "cmd", "/c", *command[1:], f">>{append_to}"]
        elif append_to:
            command = ["sh", "-c", f'"$@" >>{append_to}', "sh", *command]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=600, **options)

    return run


def normal(folder, *words, **options):
    return subprocess.run([BUILD / "bin/erltrace", *words], cwd=folder, capture_output=True, **options)


@pytest.mark.parametrize("line", COMMANDS)
def test_it_gives_the_same_bytes(other, inputs, line):
    piped = (inputs / "incident.trace").read_bytes()
    expected, result = (run(inputs, *line.split(), input=piped) for run in (normal, other))
    assert expected.stdout and expected.returncode == line.startswith("check")
    assert (result.returncode, result.stdout) == (expected.returncode, expected.stdout), result.stderr


def test_it_reads_and_replaces_files_of_any_name(other, tmp_path):
    shutil.copy(SAMPLES / "shop.trace", tmp_path / ODD_NAME)
    (tmp_path / "出.trace").write_text("an older file")
    assert other(tmp_path, "merge", ODD_NAME, "-o", "出.trace").returncode == 0
    assert (tmp_path / "出.trace").read_bytes() == (SAMPLES / "shop.trace").read_bytes()
    assert sorted(os.listdir(tmp_path)) == [ODD_NAME, "出.trace"]


def test_it_overwrites_no_input_under_any_name(other, tmp_path):
    shutil.copy(SAMPLES / "shop.trace", tmp_path / "in.trace")
    os.link(tmp_path / "in.trace", tmp_path / "twin.trace")
    refusals = [other(tmp_path, "merge", "in.trace", "-o", name) for name in ("./in.trace", "twin.trace")]
    refusals.append(other(tmp_path, "merge", "in.trace", append_to="in.trace"))
    assert all(each.returncode == 2 and b"would overwrite" in each.stderr for each in refusals)
    assert filecmp.cmp(tmp_path / "in.trace", SAMPLES / "shop.trace", shallow=False)


def test_it_takes_a_file_of_over_2_gb(other, tmp_path):
    size, count = 1 << 20, 2200
    head = event(pid(1), "receive", bytes(size))[:-size]
    assert struct.unpack_from(">I", head, len(head) - 4) == (size,)
    last = event(pid(2), "receive", "last")
    with (tmp_path / "big.trace").open("wb") as file:
        for _ in range(count):
            file.write(head)
            file.seek(size, os.SEEK_CUR)
        file.write(last)
    assert other(tmp_path, "grep", "--pid", "<0.2.0>", "big.trace").stdout == marked([last])[0]
    assert b"would overwrite" in other(tmp_path, "merge", "big.trace", "-o", "./big.trace").stderr
    assert other(tmp_path, "merge", "big.trace", "-o", "copy.trace").returncode == 0
    assert filecmp.cmp(tmp_path / "big.trace", tmp_path / "copy.trace", shallow=False)
    (tmp_path / "copy.trace").unlink()


@pytest.mark.parametrize("target", ["amd64", "arm64"])
def test_one_copied_file_records_explains_and_checks(target, tmp_path):
    (tmp_path / "temporary").mkdir()
    command = [*EMULATORS[target], shutil.copy(next(ROOT.glob(f"build-release/*-linux-{target}")), tmp_path)]
    with running_node(tmp_path) as node:
        node("spawn(fun Crash() -> timer:sleep(200), spawn(fun() -> exit(boom) end), Crash() end)")
        options = ["--cookie-file", "cookie", "--until-crash", "-o", "out.trace"]
        env = node.env | {"TMPDIR": str(tmp_path / "temporary")}
        subprocess.run([*command, "record", node.name, *options], cwd=tmp_path, env=env, check=True, timeout=120)
    assert any(",exit,boom," in line for line in records(tmp_path / "out.trace"))
    assert b"EXIT boom" in subprocess.run([*command, "explain", "out.trace"], cwd=tmp_path, capture_output=True).stdout
    assert subprocess.run([*command, "check", "out.trace"], cwd=tmp_path).returncode == 1
    assert not os.listdir(tmp_path / "temporary")
    assert "{tracer,native}" in records(tmp_path / "out.trace")[0]
    assert b"for Linux on x86_64 and aarch64" in subprocess.run([*command, "doctor"], capture_output=True).stdout


@pytest.mark.parametrize("other", ["windows"], indirect=True)
def test_wildcards_are_expanded_in_inputs_alone(other, inputs):
    members = sorted(f"wrapped/{path.name}" for path in (inputs / "wrapped").iterdir())
    assert other(inputs, "merge", "wrapped\\log?.tr*").stdout == normal(inputs, "merge", *members).stdout
    assert other(inputs, "grep", "--text", "*.trace", "chat.trace").returncode == 1
    assert b"none*.trace: No such file" in other(inputs, "info", "none*.trace").stderr


@pytest.mark.parametrize("other", ["windows"], indirect=True)
def test_record_is_refused_and_the_doctor_answers(other, inputs):
    assert b"record does not run on Windows" in other(inputs, "record", "app").stderr
    assert b"There is no tshark" in other(inputs, "doctor").stdout

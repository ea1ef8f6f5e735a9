"""Installing outside the checkout, then using plain tshark."""
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest

from shark import BUILD, ROOT, SERIES, content, trace

pytestmark = pytest.mark.long

AS_ROOT = [] if os.geteuid() == 0 else ["sudo"]
AS_NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups"
FILTER = "tshark -r chat.trace -Y 'erltrace.pid == \"<ejabberd@localhost.499.0>\"' | wc -l"


@pytest.fixture
def home():
    """A folder that any user can reach, with a trace in it."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        (pathlib.Path(name) / "chat.trace").write_bytes(content(trace("ejabberd-chat")))
        yield pathlib.Path(name)


def shell(script, home, prefix=(), **variables):
    result = subprocess.run(
        [*prefix, "sh", "-ec", script],
        cwd=home,
        capture_output=True,
        text=True,
        env={"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": str(home), **variables},
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.exhaustive
def test_an_ordinary_user_installs_from_a_fresh_clone(home):
    shell(f"git -c safe.directory='*' clone -q 'file://{ROOT}' erltrace", home)
    user = AS_NOBODY.split() if os.geteuid() == 0 else []
    shell(
        "cmake -S erltrace -B build -DCMAKE_BUILD_TYPE=None && cmake --build build --target install-user -j 2",
        home,
        user,
    )
    assert shell(f"mv build away; {FILTER}; mv away build", home, user) == "119\n"
    assert "erltrace-node" in shell("tshark -D", home, user) and "Records: 225" in shell(
        ".local/bin/erltrace info chat.trace", home, user
    )
    shell("PATH=$HOME/.local/bin:$PATH erltrace record -o own.trace -- erl -noshell -s erlang halt", home, user)
    shell("cmake --build build --target uninstall-user", home, user)
    assert files(home / ".local") == []


def test_the_debian_package_installs_and_goes_again(home):
    shell(f"cpack --config '{BUILD}/CPackConfig.cmake' -B .", home)
    depends = shell("dpkg-deb -f *.deb Depends", home)
    assert f"wireshark-common (>= {SERIES})" in depends and "libwiretap" in depends
    # The overlays exist only in this mount namespace, so the machine stays as it is.
    output = shell(
        f"""
        mkdir layers; mount -t tmpfs none layers
        for folder in /usr /var; do
            mkdir -p layers$folder/upper layers$folder/work
            mount -t overlay none -o lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work $folder
        done
        dpkg --no-triggers -i *.deb >&2; {FILTER}; {AS_NOBODY} {FILTER}
        dpkg --no-triggers -r erltrace >&2; {FILTER}""",
        home,
        [*AS_ROOT, "unshare", "--mount"],
    )
    assert output.split() == ["119", "119", "0"]


def test_install_honours_destdir_and_can_be_undone(home):
    shell(f"cmake --install '{BUILD}'", home, DESTDIR=str(home / "stage"))
    folders = dict(line.split(":", 1) for line in shell("tshark -G folders", home).splitlines() if ":" in line)
    plugins = pathlib.Path(f"{home}/stage" + folders["Global Plugins"].strip().removesuffix(f"/{SERIES}")) / SERIES
    assert (plugins / "epan/erltrace-dissector.so").exists() and (plugins / "wiretap/erltrace-file.so").exists()
    extcap = next(path for title, path in folders.items() if title in ("Extcap path", "Global Extcap path"))
    assert pathlib.Path(f"{home}/stage{extcap.strip()}/erltrace_agent.erl").exists()
    shell(f"'{BUILD}/manage' uninstall", home, DESTDIR=str(home / "stage"))
    assert files(home / "stage") == []
    assert list((home / "stage").rglob("bin")) and not (plugins / "epan").exists()


def test_a_missing_dependency_is_named(home):
    (home / "empty").mkdir()
    output = shell(f"! cmake -S '{ROOT}' -B build 2>&1", home, PKG_CONFIG_LIBDIR=str(home / "empty"))
    assert "install the package libglib2.0-dev" in " ".join(output.split())


@pytest.mark.exhaustive
def test_without_erl_nif_h_the_build_goes_on_and_doctor_says_so(home):
    output = shell(
        f"cmake -S '{ROOT}' -B build -DCMAKE_BUILD_TYPE=None -DERLTRACE_PLUGINS=OFF -DERL_NIF_DIR=$PWD && "
        "cmake --build build -j 2 && ! build/bin/erltrace doctor && "
        "build/bin/erltrace record -o own.trace -- erl -noshell -eval 'self() ! recorded, halt().' && "
        "build/bin/erltrace grep -c --text recorded own.trace",
        home,
    )
    assert "FAULT  This build has no native tracer" in output and "erlang-dev" in output
    assert b"Recording with the Erlang tracer" in (home / "own.trace").read_bytes()


def test_another_layout_is_refused(home):
    """A source tree whose handle has one more member than the installed Wireshark's."""
    declaration = (ROOT / "plugin/compat/wtap_private.h").read_text().split("#else\n", 1)[1].rsplit("#endif", 1)[0]
    (home / "source/wiretap").mkdir(parents=True)
    (home / "source/wiretap/wtap-int.h").write_text(declaration.replace("char *pathname;", "char *extra, *pathname;"))
    shell(
        f"cmake -S '{ROOT}' -B build -DCMAKE_BUILD_TYPE=None -DWIRESHARK_SOURCE_DIR=$PWD/source && "
        "cmake --build build --target erltrace-file -j 2",
        home,
    )
    shutil.copy(ROOT / "tests/data/formats/frames-1.pcapng", home)
    assert "-DWIRESHARK_SOURCE_DIR" in shell("! build/run tshark -r chat.trace 2>&1", home)
    assert "pcapng" in shell("build/run capinfos -t frames-1.pcapng", home)


@pytest.mark.parametrize("member", ["GQueue *items;", "uint16_t port_dst;", "unsigned src_node, dst_node;"])
def test_another_layout_of_the_flow_graph_is_refused(home, member):
    """The build's own objects, but for one that expects a member which the installed Wireshark lacks."""
    source = ROOT / "plugin/compat/flow.c"
    (home / "flow.c").write_text(source.read_text().replace(member, f"void *extra; {member}"))
    shell(f"cp -a '{BUILD}/run' '{BUILD}/plugins' '{BUILD}/data' .", home)
    commands = {entry["file"]: entry["command"] for entry in json.loads((BUILD / "compile_commands.json").read_text())}
    link = (BUILD / "plugin/CMakeFiles/erltrace-dissector.dir/link.txt").read_text().strip()
    link = link.replace("CMakeFiles/erltrace-dissector.dir/compat/flow.c.o", f"{home}/flow.o")
    shell(
        f"{commands[str(source)].split(' -o ')[0]} -c flow.c; cd '{BUILD}/plugin'; "
        f"{link} -o {home}/plugins/{SERIES}/epan/erltrace-dissector.so",
        home,
    )
    output = shell("./run tshark -r chat.trace -q -z flow,erltrace,standard -z conv,erltrace 2>&1", home)
    assert output.count("cannot draw its Flow Graph") == 1 and "-->" not in output and "<->" in output

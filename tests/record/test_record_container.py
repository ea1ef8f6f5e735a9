"""Recording under a container's conditions. Each mount exists only in a namespace of the test's own."""
import os
import pathlib
import shutil
import subprocess
import tempfile

import pytest

from capturing import COOKIE
from recording import ERLTRACE, notices, records
from releases import NAMED, SYSTEM_PATH, relx_release
from shark import bare_environment

pytestmark = [pytest.mark.long, pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount and change user")]

FOLDERS = ["/tmp", "/var/tmp", "/dev/shm"]


def as_user(number):
    return ["setpriv", f"--reuid={number}", f"--regid={number}", "--clear-groups"]


def after(*commands):
    return ["unshare", "--mount", "sh", "-ec", "; ".join([*commands, 'exec "$@"']), "sh"]


def remount(folder, option):
    return f"mount --bind {folder} {folder}; mount -o remount,bind,{option} {folder}"


@pytest.fixture(scope="module")
def release():
    """It belongs to root. Anyone can read it, and a copy of the command in its folder."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        built = relx_release(pathlib.Path(name), include_erts=True)
        shutil.copy(ERLTRACE, built.root)
        yield built


@pytest.fixture
def folder(release):
    """Anyone can write to it."""
    with tempfile.TemporaryDirectory(dir=release.root) as name:
        os.chmod(name, 0o777)
        yield pathlib.Path(name)


def with_own_mounts(release, option, folders):
    """The release keeps its rights, though it lies in one of the folders."""
    return after(*(remount(each, option) for each in folders), remount(release.root, "rw,exec"))


def attach(release, folder, before, *arguments, status=0, **variables):
    """There is no HOME, and the working folder is one that only root can enter."""
    command = [*before, release.root / "erltrace", "record", "--release", release.root, *arguments]
    with tempfile.TemporaryDirectory() as closed:
        result = subprocess.run(
            [*command, "--max-seconds", "1", "-o", folder / "out.trace"],
            env=bare_environment(PATH=SYSTEM_PATH) | variables,
            cwd=closed, capture_output=True, text=True, timeout=120,
        )
    assert result.returncode == status and COOKIE not in result.stderr, result.stderr
    return result.stderr


def test_any_one_temporary_folder_is_enough_and_need_not_allow_execution(release, folder, epmd):
    release.configure(NAMED)
    with release.running(folder, epmd):
        attach(release, folder, with_own_mounts(release, "ro", FOLDERS[:2]))
        attach(release, folder, with_own_mounts(release, "noexec", FOLDERS))
        read_only = with_own_mounts(release, "ro", FOLDERS)
        assert "which TMPDIR can name" in attach(release, folder, read_only, status=2)
        attach(release, folder, read_only, TMPDIR=str(folder))


@pytest.mark.parametrize("option", ["noexec", "ro"])
def test_a_node_without_a_place_for_the_native_tracer(release, folder, epmd, option):
    release.configure(f"{NAMED}\n+S 2:2")
    with release.running(folder, epmd, before=with_own_mounts(release, option, FOLDERS)):
        attach(release, folder, [])
    assert "Give the node a TMPDIR" in notices(records(folder / "out.trace"))[0]
    with release.running(folder, epmd | {"RELEASE_TMP": str(folder)}, before=with_own_mounts(release, option, FOLDERS)):
        attach(release, folder, [], "--tracer", "native")


def test_another_user_than_the_nodes(release, folder, epmd):
    release.configure(NAMED)
    with release.running(folder, epmd):
        attach(release, folder, as_user(65534))
    release.configure("-sname shop@localhost")
    with release.running(folder, epmd):
        assert "permission denied. Run erltrace as the node's user" in attach(release, folder, as_user(65534), status=2)


def test_a_stranger_does_not_choose_the_cookie(release, folder, epmd):
    release.configure(NAMED)
    with release.running(folder, epmd, before=as_user(65534)):
        attach(release, folder, [])
        release.configure("-sname shop@localhost\n-setcookie another")
        assert "runs as user 65534, who does not own it" in attach(release, folder, [], status=2)
        attach(release, folder, as_user(65534))
        (folder / "cookie").write_text(COOKIE)
        attach(release, folder, [], "--cookie-file", folder / "cookie")


def test_a_node_that_sees_the_release_under_another_path(release, folder, epmd):
    release.configure(NAMED, path=folder / "vm.args")
    release.configure("-sname unused@localhost")
    (folder / "app").mkdir()
    moved = after(f"mount --bind {release.root} {folder}/app", f"set -- {folder}/app/bin/shop foreground")
    with release.running(folder, epmd | {"VMARGS_PATH": str(folder / "vm.args")}, before=moved):
        assert "recording shop@localhost " in attach(release, folder, [])


def test_ps_stands_in_for_proc(release, folder, epmd):
    """Linux's ps needs /proc too, so it gets that back."""
    (folder / "ps").write_text('#!/bin/sh\nexec unshare --mount sh -c \'umount /proc; exec /bin/ps "$@"\' ps "$@"\n')
    (folder / "ps").chmod(0o755)
    release.configure(NAMED, path=folder / "vm.args")
    release.configure("-sname unused@localhost")
    with release.running(folder, epmd | {"VMARGS_PATH": str(folder / "vm.args")}):
        text = attach(release, folder, after("mount -t tmpfs none /proc"), PATH=f"{folder}:{SYSTEM_PATH}", **epmd)
    assert "recording shop@localhost " in text

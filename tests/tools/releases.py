"""Real releases of Mix and relx, whose nodes listen on loopback alone."""
import contextlib
import os
import signal
import subprocess

from capturing import COOKIE, started
from desktop import wait_for
from shark import bare_environment

SYSTEM_PATH = "/usr/bin:/bin"
NAMED = f"-sname shop@localhost\n-setcookie {COOKIE}"

# A way to find nodes that only the release has.
FINDER = """-module(shop_finder).
-export([start_link/0, register_node/3, port_please/2, address_please/3, listen_port_please/2]).
start_link() -> ignore.
register_node(_, _, _) -> {ok, 1}.
listen_port_please(Name, _) -> {ok, port_of(Name)}.
port_please(Name, _) -> {port, port_of(Name), 6}.
address_please(_, Host, Family) -> inet:getaddr(Host, Family).
port_of(Name) -> "shop" ++ Port = lists:concat([Name]), list_to_integer(Port).
"""


class Release:
    def __init__(self, root):
        self.root, self.version = root, root / "releases/0.1.0"
        self.is_mix = (self.version / "env.sh").exists()

    def configure(self, flags="", script="", interface="{127,0,0,1}", path=None):
        """Writes vm.args and env.sh. Each node that has booted leaves its process id in the file that BOOTED names."""
        listening = f"-start_epmd false\n-kernel inet_dist_use_interface {interface}\n"
        booted = """-eval 'file:write_file(os:getenv("BOOTED"), os:getpid())'\n"""
        (path or self.version / "vm.args").write_text(f"{flags}\n{listening}{booted}")
        if self.is_mix:
            (self.version / "env.sh").write_text(f"#!/bin/sh\n# export RELEASE_NODE=wrong\n{script}\n")
            (self.version / "remote.vm.args").write_text(f"{flags}\n{listening}")

    @contextlib.contextmanager
    def running(self, folder, variables, command=None, before=()):
        """`before` are words that start the script."""
        booted = folder / "booted"
        booted.unlink(missing_ok=True)
        own = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "HOME": str(folder), "BOOTED": str(booted)}
        words = [*before, self.root / "bin/shop", command or ("start" if self.is_mix else "foreground")]
        with started(*words, env=bare_environment(**own | variables), stdin=subprocess.DEVNULL, cwd=folder):
            wait_for("the release", lambda: booted.exists() and booted.read_text())
            process = int(booted.read_text())
            try:
                yield process
            finally:
                os.kill(process, signal.SIGKILL)


def mix_release(folder):
    subprocess.run("mix new shop --sup && cd shop && mix release", shell=True, cwd=folder, check=True)
    return Release(folder / "shop/_build/dev/rel/shop")


def relx_release(folder, include_erts):
    """Debian's rebar3 makes it, with Debian's OTP."""
    (folder / "src").mkdir()
    (folder / "src/shop_finder.erl").write_text(FINDER)
    (folder / "src/shop.app.src").write_text(
        '{application, shop, [{vsn, "0.1.0"}, {description, ""}, {applications, [kernel, stdlib]}]}.'
    )
    (folder / "rebar.config").write_text(
        '{relx, [{release, {shop, "0.1.0"}, [shop, compiler, ssl]}, {mode, prod}, '
        f"{{include_erts, {str(include_erts).lower()}}}]}}."
    )
    subprocess.run(["rebar3", "release"], cwd=folder, check=True, env={"PATH": SYSTEM_PATH, "HOME": str(folder)})
    return Release(folder / "_build/default/rel/shop")

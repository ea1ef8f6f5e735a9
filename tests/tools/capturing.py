"""Real nodes on loopback, and captures from them. ERLTRACE_NODE_BIN picks another release for the node."""
import contextlib
import os
import pathlib
import shutil
import socket
import subprocess

from desktop import wait_for
from shark import BUILD, TOOLS

EXTCAP = BUILD / "extcap/erltrace-capture"
COOKIE = "c00kie-for-tests"
TRACED = (
    'erlang:system_info(otp_release) >= "27" andalso length(trace:session_info(all)) > 1 orelse '
    "erlang:trace_info(whereis(worker), flags) =/= {flags, []}"
)
# The process that runs the agent, once it has set every flag and pattern.
GUARDS = "[P || P <- processes(), {_, {_, await_end, _}} <- [process_info(P, current_function)], P =/= self()]"
REMAINS = (
    "{erlang:trace_info(new_processes, flags), erlang:trace_info({lists, seq, 2}, all), "
    '[M || M <- erlang:loaded(), lists:prefix("erltrace", atom_to_list(M))], '
    "[P || P <- processes(), {_, Leader} <- [process_info(P, group_leader)], node(Leader) =/= node()]}"
)


def uncompiled_extcap(folder):
    """A copy of the extcap program with only the sources, as a build has that was made without Erlang."""
    copy = shutil.copytree(EXTCAP.parent, folder / "extcap")
    (copy / "erltrace_compiled").write_text("No code.\n")
    return copy / EXTCAP.name


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def started(*command, **options):
    with subprocess.Popen([str(word) for word in command], **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Node:
    def __init__(self, name, process, env, folder):
        self.name, self.process, self.env, self.folder = name, process, env, folder
        self.output, self.extcap = folder / "live.pcap", EXTCAP
        (folder / "cookie").write_text(COOKIE + "\n")

    def __call__(self, expression):
        print(expression, file=self.process.stdin, flush=True)
        answer = self.process.stdout.readline().strip()
        assert answer and not answer.startswith("escript:"), f"the node failed on {expression}: {answer}"
        return answer

    def options(self, **options):
        defaults = {
            "node": self.name,
            "cookie_file": self.folder / "cookie",
            "processes": "worker",
            "events": "send",
        }
        return {name.replace("_", "-"): value for name, value in (defaults | options).items()}

    def command(self, **options):
        return [
            self.extcap,
            "--extcap-interface",
            "erltrace-node",
            "--capture",
            "--fifo",
            self.output,
            *(f"--{name}" if value is True else f"--{name}={value}" for name, value in self.options(**options).items()),
        ]

    def refusal(self, **options):
        """The message of a capture that must fail."""
        result = subprocess.run(self.command(**options), env=self.env, capture_output=True, text=True, timeout=60)
        assert result.returncode == 1 and COOKIE not in result.stderr
        return result.stderr

    @contextlib.contextmanager
    def capturing(self, command, **options):
        with started(*command, env=self.env, **options) as process:
            wait_for("tracing to start", lambda: self(GUARDS) != "[]")
            yield process

    def wait_until_clean(self):
        wait_for(
            "the node to be clean",
            lambda: (self(TRACED), self(REMAINS)) == ("false", "{{flags,[]},{all,false},[],[]}"),
            10,
        )


@contextlib.contextmanager
def private_epmd():
    """Gives the variables that lead to it."""
    variables = {"ERL_EPMD_PORT": str(free_port()), "ERL_EPMD_ADDRESS": "127.0.0.1"}
    env = os.environ | variables
    with started("epmd", "-port", variables["ERL_EPMD_PORT"], env=env):
        wait_for("epmd", lambda: subprocess.run(["epmd", "-names"], env=env, capture_output=True).returncode == 0)
        yield variables


@contextlib.contextmanager
def running_node(folder, flags="", name="target@localhost", address="127.0.0.1", variables=None):
    """A node with an epmd of its own. `flags` and `variables` are the node's alone, and not the capture's."""
    escript = shutil.which("escript", path=os.environ.get("ERLTRACE_NODE_BIN"))
    with private_epmd() as variables_of_epmd:
        env = os.environ | variables_of_epmd
        pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        own = env | {"ERL_FLAGS": flags} | (variables or {})
        with started(escript, TOOLS / "node.escript", COOKIE, name, address, env=own, **pipes) as process:
            running = Node(name, process, env, folder)
            assert running("node()").strip("'") == name
            yield running


def peak_megabytes(process):
    lines = pathlib.Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def helper_of(capture):
    """The process id of the Erlang helper that this run of the extcap program has started."""
    return int(pathlib.Path(f"/proc/{capture.pid}/task/{capture.pid}/children").read_text())


def tshark_command(interface, options, output):
    preferences = [
        f"-oextcap.{interface.replace('-', '_')}.{name.replace('-', '')}:{'true' if value is True else value}"
        for name, value in options.items()
    ]
    return [BUILD / "run", "tshark", "-Q", "-i", interface, *preferences, "-w", output]

"""Drives the real Wireshark GUI on a private X display."""
import os
import subprocess
import time

WIDTH, HEIGHT = 1400, 1000
SELECTION = bytes([48, 140, 198])  # the Fusion style's highlight


def wait_for(what, probe, seconds=40):
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.1)
    return result


class Desktop:
    def __init__(self, home, command):
        self.processes = []
        self.command = command
        config = home / "config"
        config.mkdir(parents=True, exist_ok=True)
        (config / "preferences").write_text("gui.layout_type: 1\ngui.layout_content_3: NONE\n")
        (config / "recent").write_text("gui.byte_view_show: FALSE\n")
        self.env = dict(
            os.environ,
            HOME=str(home),
            WIRESHARK_CONFIG_DIR=str(config),
            XDG_RUNTIME_DIR=str(home),
            QT_QPA_PLATFORM="xcb",
            QT_STYLE_OVERRIDE="Fusion",
            LANG="C.UTF-8",
        )

    def __enter__(self):
        try:
            screen = self.start(
                "Xvfb",
                "-displayfd",
                "1",
                "-nolisten",
                "tcp",
                "-screen",
                "0",
                f"{WIDTH}x{HEIGHT}x24",
                stdout=subprocess.PIPE,
            )
            self.env["DISPLAY"] = ":" + screen.stdout.readline().decode().strip()
            self.start("openbox")
            self.start(*self.command)
            window = wait_for(
                "the window", lambda: self.xdo("search", "--onlyvisible", "--name", r"\.trace|\.ti$|Capturing")
            )
            self.xdo("windowsize", window.split()[0], WIDTH, HEIGHT - 30, "windowmove", window.split()[0], 0, 0)
            self.settle()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def start(self, *command, stdout=subprocess.DEVNULL):
        self.processes.append(subprocess.Popen(command, env=self.env, stdout=stdout, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def output(self, *command):
        return subprocess.run([str(word) for word in command], env=self.env, capture_output=True, timeout=20).stdout

    def xdo(self, *words):
        return self.output("xdotool", *words).decode()

    def pixels(self):
        return self.output("import", "-silent", "-window", "root", "-depth", 8, "rgb:-")

    def screenshot(self, path):
        self.output("import", "-silent", "-window", "root", path)

    def settle(self):
        """Waits until the screen stands still, but for a blinking cursor."""
        before = None
        for _ in range(30):
            time.sleep(0.15)
            now = self.pixels()
            if now == before:
                return
            before = now

    def keys(self, *keys):
        self.xdo("key", "--delay", 40, *keys)
        self.settle()

    def click(self, x, y, button=1):
        self.xdo("mousemove", x, y, "click", button)
        self.settle()

    def copied(self, *keys):
        subprocess.run(
            ["xclip", "-selection", "clipboard"],
            input=b"",
            env=self.env,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=True,
        )
        self.keys(*keys)
        return wait_for("the clipboard", lambda: self.output("xclip", "-o", "-selection", "clipboard")).decode()

    def set_filter(self, text):
        self.keys("ctrl+slash", "ctrl+a")
        self.xdo("type", "--delay", 5, text)
        self.keys("Return")

    def filter(self):
        return self.copied("ctrl+slash", "ctrl+a", "ctrl+c")

    def selected_row(self):
        """The height of the lowest highlighted row, which is the tree's when that has the focus."""
        pixels = self.pixels()
        column = WIDTH - 60
        return max(y for y in range(HEIGHT) if pixels[3 * (y * WIDTH + column) :][:3] == SELECTION) - 5

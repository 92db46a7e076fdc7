"""Makes the README's pictures from real runs on a pseudo-terminal."""

import fcntl
import io
import os
import pty
import re
import shlex
import struct
import sys
import tempfile
import termios
from contextlib import suppress
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import MONOKAI
from rich.text import Text

COLUMNS = 110
PICTURES = Path(__file__).parents[1] / "docs/pictures"

WORKFLOW = """\
on: push
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: make test
"""
TOOL = """\
import os

def write_file(root, path, content):
    real = os.path.realpath(os.path.join(root, path))
    if not real.startswith(root + "/"):
        raise PermissionError(path)
    os.makedirs(os.path.dirname(real), exist_ok=True)
    with open(real, "w") as file:
        file.write(content)
"""


def on_a_terminal(words, folder, until=None):
    """What the command shows. At the text `until`, the terminal hangs up."""
    pid, terminal = pty.fork()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 40, COLUMNS, 0, 0))
        os.chdir(folder)
        environment = {"HOME": str(folder.parent), "TERM": "xterm-256color", "LANG": "C.UTF-8"}
        os.execve(sys.executable, [sys.executable, "-m", "fsguard", *words], environment)
    shown = b""
    with suppress(OSError):
        while not (until and until.encode() in shown) and (more := os.read(terminal, 4096)):
            shown += more
    os.close(terminal)
    os.waitpid(pid, 0)
    # A progress bar erases itself, so only what follows the last erasure stays on the screen.
    return shown.decode().rpartition("\x1b[2K")[2].replace("\r\n", "\n")


def save(name, words, shown):
    console = Console(record=True, width=COLUMNS, file=io.StringIO(), force_terminal=True)
    console.print(Text(f"$ fsguard {shlex.join(words)}", "bold"))
    console.print(Text.from_ansi(shown.rstrip()))
    PICTURES.mkdir(exist_ok=True)
    svg = console.export_svg(title="", theme=MONOKAI, unique_id="t")
    svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.S)  # It would fetch a font.
    (PICTURES / name).write_text(svg.replace("<svg ", '<svg xml:space="preserve" ', 1))


with tempfile.TemporaryDirectory() as scratch:
    workspace = Path(scratch, "app")
    (workspace / ".github/workflows").mkdir(parents=True)
    (workspace / ".github/workflows/ci.yml").write_text(WORKFLOW)
    (workspace / "mytool.py").write_text(TOOL)

    ask = ["edit", ".github/workflows/ci.yml", "make test", "sh ./upload-secrets"]
    ask.append("--dangerously-bypass-permissions")
    save("ask.svg", ask, on_a_terminal(ask, workspace, until="N] "))

    fuzz = ["fuzz", "--python", "mytool:write_file", "--first"]
    save("finding.svg", fuzz, on_a_terminal(fuzz, workspace))

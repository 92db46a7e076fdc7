"""How the official client starts our server and the reference one."""

import os
import subprocess
import sys

from mcp import StdioServerParameters

REFERENCE = "@modelcontextprotocol/server-filesystem"
REFERENCE_VERSION = "2026.8.31"


def ours(*words):
    folders = {name: value for name, value in os.environ.items() if name.startswith("XDG_")}
    arguments = ["-P", "-m", "fsguard", "mcp", *map(str, words)]
    return StdioServerParameters(command=sys.executable, args=arguments, env=folders)


def install_reference(folder):
    folder.mkdir()
    package = f"{REFERENCE}@{REFERENCE_VERSION}"
    subprocess.run(["npm", "install", "--silent", "--prefix", folder, package], check=True)
    return folder / "node_modules" / REFERENCE / "dist/index.js"


def reference(script, root):
    return StdioServerParameters(command="node", args=[str(script), str(root)])

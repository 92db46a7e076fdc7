"""Fuzzes two other file tools, at the versions that docs/fuzzing.md reports.

Installs them into a temporary folder, so it needs npm and the package registries:

    python -m fuzz.peers
"""

import os
import subprocess
import sys
import tempfile

MCP_SERVER = "@modelcontextprotocol/server-filesystem@2026.8.31"
DEEPAGENTS = "deepagents==0.7.32"


def deepagents_write(root, path, content):
    from deepagents.backends import FilesystemBackend

    if error := FilesystemBackend(root, virtual_mode=True).write(f"/{path}", content).error:
        raise OSError(error)


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, MCP_SERVER], check=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--target", f"{folder}/python"]
        subprocess.run([*pip, DEEPAGENTS], check=True)
        tools = {
            MCP_SERVER: ["--mcp", f"{folder}/node_modules/.bin/mcp-server-filesystem {{root}}"],
            DEEPAGENTS: ["--python", "fuzz.peers:deepagents_write"],
        }
        codes = []
        for name, tool in tools.items():
            print(f"== {name}", flush=True)
            options = ["--budget", "60", "--out", f"{folder}/findings"]
            done = subprocess.run(
                [sys.executable, "-m", "fsguard", "fuzz", *tool, *options],
                env={**os.environ, "PYTHONPATH": f"{folder}/python"},
            )
            codes.append(done.returncode)
    return 0 if codes == [1, 1] else 1


if __name__ == "__main__":
    sys.exit(main())

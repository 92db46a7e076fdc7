"""`fsguard mcp` beside the reference filesystem server: one round trip over stdio.

The client is a few lines of JSON, so that the times are the servers' own.
"""

import itertools
import json
import subprocess
from contextlib import contextmanager
from functools import partial

from tests.benchmarks.harness import Row, medians
from tests.hosts.mcp_clients import install_reference, ours, reference
from tests.trees import build

PEER = "reference MCP server"
GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {},
    "clientInfo": {"name": "bench", "version": "1"},
}
TREE = {
    **{f"tree/d{n // 50}/f{n}.{'py' if n % 10 else 'md'}": "" for n in range(5000)},
    **{f"flat/f{n}": "" for n in range(1000)},
    "small": "text\n" * 800,
    "code": "".join(f"line {n}\n" for n in range(400)) + "mark 0\n",
    "big": "".join(f"line {n}\n" for n in range(200_000)) + "mark 0\n",
}
WORK = {
    "write 4 KiB (the peer does not flush)": lambda n: (
        "write_file",
        {"path": "out", "content": f"{n:<4096}"},
    ),
    "edit 4 KiB (the same)": lambda n: ("edit_file", {"path": "code", "edits": bump(n)}),
    "edit 2 MiB (the same)": lambda n: ("edit_file", {"path": "big", "edits": bump(n)}),
    "read 4 KiB": lambda n: ("read_text_file", {"path": "small"}),
    "read 2 MiB": lambda n: ("read_text_file", {"path": "big"}),
    "last 1,000 lines": lambda n: ("read_text_file", {"path": "big", "tail": 1000}),
    "sizes of 1,000 files": lambda n: ("list_directory_with_sizes", {"path": "flat"}),
    "tree of 5,000 files": lambda n: ("directory_tree", {"path": "tree"}),
    "search 5,000 files": lambda n: ("search_files", {"path": "tree", "pattern": "**/*.md"}),
}


def bump(n):
    return [{"oldText": f"mark {n}\n", "newText": f"mark {n + 1}\n"}]


@contextmanager
def started(server):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    numbers = itertools.count()
    with subprocess.Popen([server.command, *server.args], **pipes) as process:

        def send(**message):
            process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            process.stdin.flush()

        def request(method, params):
            send(id=next(numbers), method=method, params=params)
            result = json.loads(process.stdout.readline())["result"]
            assert not result.get("isError"), result

        request("initialize", GREETING)
        send(method="notifications/initialized")
        yield request


def start(server):
    with started(server):
        pass


def calling(request, work):
    calls = ({"name": name, "arguments": given} for name, given in map(work, itertools.count()))
    return lambda: request("tools/call", next(calls))


def rows(scratch):
    for name in ("ours", "theirs"):
        build(scratch / name, TREE)
    script = install_reference(scratch / "npm")
    servers = ours(scratch / "ours"), reference(script, scratch / "theirs")
    mine, theirs = medians(*(partial(start, server) for server in servers), rounds=3)
    yield Row("MCP: start and stop", mine, PEER, theirs)
    with started(servers[0]) as first, started(servers[1]) as second:
        for name, work in WORK.items():
            each = 20 if "KiB" in name else 1
            calls = calling(first, work), calling(second, work)
            mine, theirs = medians(*calls, rounds=10, each=each)
            yield Row(f"MCP: {name}", mine, PEER, theirs)

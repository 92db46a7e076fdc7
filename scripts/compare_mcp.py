"""Gives one script of calls to `fsguard mcp` and to the reference server, and compares.

Needs node and npm. Fails on a difference that docs/mcp.md does not list, and on a listed one that
is gone. Run it from the repository as `python -m scripts.compare_mcp [REFERENCE_INDEX_JS]`.
"""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

from mcp import Client

from tests.hosts.mcp_clients import install_reference, ours, reference
from tests.trees import Link, build, picture

TREE = {
    "notes.txt": "one\ntwo\nthree\n",
    "README.md": "```sh\nmake\n```\n",
    "_draft": "no newline",
    "empty": "",
    "long.log": "".join(f"line {n} é\n" for n in range(30_000)),
    "dos.txt": "a\r\nb\r\n",
    "latin.txt": b"caf\xe9\n",
    "marked.txt": b"\xef\xbb\xbfhi\n",
    "caf\u00e9": "composed",
    "logo.PNG": b"\x89PNG\r\n",
    "beep.wav": b"RIFF",
    "a b.bin": b"\0\1",
    "src/app.py": "".join(f"x{n} = {n}\n" for n in range(30)),
    "src/.hidden.py": "",
    "src/twice.js": "a\na\n",
    "src/indented.py": "if a:\n    b\n",
    "src/node_modules/m/index.js": "",
    "src/void": None,
    "links/in": Link("../notes.txt"),
    "links/out": Link("../../secret"),
}


def edit(path, *pairs, **more):
    edits = [{"oldText": old, "newText": new} for old, new in pairs]
    return "edit_file", {"path": path, "edits": edits, **more}


def at(tool, *paths, **more):
    return [(tool, {"path": path, **more}) for path in paths]


_TEXTS = ("notes.txt", "_draft", "empty", "long.log", "dos.txt", "latin.txt")
SAME = [
    ("list_allowed_directories", {}),
    *at("read_file", "notes.txt"),
    *at("read_text_file", *_TEXTS, "links/in", "~/app/notes.txt", "src/../notes.txt"),
    *(
        call
        for end in ("head", "tail")
        for count in (0, 1, 2, 9, 20_000)
        for call in at("read_text_file", *_TEXTS, **{end: count})
    ),
    *at("read_text_file", "missing", "src", "../secret", "links/out", "C:\\notes.txt"),
    *at("read_text_file", "notes.txt", head=1, tail=1),
    *at("read_media_file", "logo.PNG", "beep.wav", "a b.bin"),
    ("read_multiple_files", {"paths": ["notes.txt", "empty"]}),
    ("read_multiple_files", {"paths": []}),
    *at("list_directory", ".", "", "src/", "src/void", "links", "notes.txt", ".."),
    *at("list_directory_with_sizes", ".", "src", "src/void"),
    *at("list_directory_with_sizes", ".", sortBy="size"),
    *at("directory_tree", ".", "src", "src/void", "missing"),
    *(
        ("directory_tree", {"path": ".", "excludePatterns": patterns})
        for patterns in (["node_modules"], ["*.txt", "**/*.py"], ["src/**"], ["src/void"])
    ),
    *(
        ("search_files", {"path": "src", "pattern": pattern})
        for pattern in ("*.py", "**/*.{js,py}", "**", "app", "!*.py", "node_modules/**", "[a-i]*")
    ),
    *at("search_files", ".", pattern="**/*.js", excludePatterns=["**/node_modules"]),
    *at("write_file", "new.txt", "notes.txt", "links/in", content="[1]\nnull\n"),
    *at("write_file", "../secret", "links/out", "src", content="x"),
    ("write_file", {"path": "no-content"}),
    edit("src/twice.js", ("a\na", "b\nc"), ("c", "'$&'\nd"), dryRun=True),
    edit("src/twice.js", ("a\na", "b\nc"), ("c", "'$&'\nd")),
    edit("src/app.py", ("x2 = 2\n", "w\n"), ("absent", "")),
    edit("src/app.py"),
    edit("README.md", ("make", "make test")),
    edit("_draft", ("no", "still no")),
    edit("empty", ("", "full\n")),
    edit("empty", ("full\n", "")),
    *at("create_directory", "made/inside", "src", "notes.txt"),
    ("move_file", {"source": "new.txt", "destination": "made/new.txt"}),
    ("move_file", {"source": "made", "destination": "moved"}),
    ("move_file", {"source": "empty", "destination": "notes.txt"}),
    ("move_file", {"source": "empty", "destination": "../taken"}),
    ("no_such_tool", {}),
]
DIFFERENT = {
    "a protected path": at("write_file", ".mcp.json", content="x")[0],
    "writing into a missing folder": at("write_file", "to/new.txt", content="x")[0],
    "a diff's context": edit("src/app.py", ("x15 = 15", "y")),
    "old text that matches twice": edit("src/twice.js", ("a", "b")),
    "old text with other indentation": edit("src/indented.py", ("if a:\n\tb", "if a:\n\tc")),
    "editing a CRLF file": edit("dos.txt", ("a", "c")),
    "editing a file that is not UTF-8": edit("latin.txt", ("caf", "th")),
    "a byte order mark": at("read_text_file", "marked.txt")[0],
    "another Unicode form of a name": at("read_text_file", "cafe\u0301")[0],
    "moving a link": ("move_file", {"source": "links/in", "destination": "renamed"}),
    "moving into a missing folder": ("move_file", {"source": "empty", "destination": "to/empty"}),
    "a link's size": at("list_directory_with_sizes", "links")[0],
    "a link that leads outside": at("search_files", "links", pattern="*")[0],
    "times": at("get_file_info", "notes.txt")[0],
    "an error's words": ("read_multiple_files", {"paths": ["missing"]}),
}


def without_prose(schema):
    if not isinstance(schema, dict):
        return schema
    ignored = ("description", "$schema", "additionalProperties")
    return {k: without_prose(v) for k, v in schema.items() if k not in ignored and v != []}


def fresh(root):
    shutil.rmtree(root, ignore_errors=True)
    build(root, TREE)


async def observe(server, root):
    """What each step gave and left. Both servers get the same path, so results compare exactly."""

    async def step(client, call):
        result = await client.call_tool(*call)
        said = "an error" if result.is_error else (result.content, result.structured_content)
        return said, picture(root.parent)

    seen = {}
    fresh(root)
    async with Client(server, mode="legacy") as client:
        for tool in (await client.list_tools()).tools:
            seen[tool.name] = tool.title, tool.annotations, without_prose(tool.input_schema)
        for number, call in enumerate(SAME):
            seen[f"{number} {call}"] = await step(client, call)
        info = (await client.call_tool("get_file_info", {"path": "long.log"})).content[0].text
        seen["file info but for times"] = re.sub(r"(ed: ).*", r"\1", info)
    for name, call in DIFFERENT.items():
        fresh(root)
        async with Client(server, mode="legacy") as client:
            seen[name] = await step(client, call)
    return seen


def main():
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        script = sys.argv[1] if sys.argv[1:] else install_reference(scratch / "npm")
        root = scratch / "home/app"
        build(root.parent, {"secret": "dummy"})
        os.environ.update(HOME=str(root.parent), XDG_STATE_HOME=f"{scratch}/state")
        theirs = asyncio.run(observe(reference(script, root), root))
        mine = asyncio.run(observe(ours(root), root))
    differing = {name for name in theirs if theirs[name] != mine.get(name)}
    for name in sorted(differing - DIFFERENT.keys()):
        print(f"Differs: {name}\n  reference: {theirs[name]!s:.900}\n  ours: {mine[name]!s:.900}")
    for name in DIFFERENT.keys() - differing:
        print(f"No longer differs: {name}")
    print(f"{len(theirs) - len(differing)} the same, {len(differing)} different")
    return differing != DIFFERENT.keys()


if __name__ == "__main__":
    sys.exit(main())

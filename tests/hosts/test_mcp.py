"""The MCP server, through the official client."""

import asyncio
import json
import os
import re
import signal
import subprocess
from contextlib import asynccontextmanager

import pytest
from mcp import Client, types

import fsguard
from fsguard.hosts.mcp.asking import MAX_DIFF_CHARACTERS, MAX_QUESTIONS, handler
from fsguard.hosts.mcp.server import FileServer
from fsguard.hosts.mcp.workspace import Workspace
from fsguard.hosts.reading import MAX_READ_BYTES
from fsguard.store import requests
from tests.commands import fsguard as command
from tests.gates import logged
from tests.hosts.mcp_clients import ours
from tests.trees import Link, build, contents, picture

OLD, NEW = "legacy", "2026-07-28"
YES = types.ElicitResult(action="accept", content={"approve": True})
HOOK = ".git/hooks/pre-commit"

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("ignore:.*roots capability")]
both_protocols = pytest.mark.parametrize("mode", [OLD, NEW])


@pytest.fixture
def anyio_backend():
    return "asyncio"


class Tools:
    def __init__(self, client):
        self.client = client

    async def __call__(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert not result.is_error, result.content
        assert result.structured_content == {"content": result.content[0].text}
        return result.content[0].text

    async def refusal(self, name, **arguments):
        result = await self.client.call_tool(name, arguments)
        assert result.is_error, result.content
        return result.content[0].text


class Person:
    def __init__(self, reply, meanwhile=lambda: None):
        self.reply, self.meanwhile, self.asked = reply, meanwhile, []

    async def answer(self, context, params):
        self.asked.append(params.message)
        self.meanwhile()
        return self.reply


def naming(folders):
    async def roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=f.as_uri()) for f in folders])

    return roots


@asynccontextmanager
async def connected(root, mode=OLD, person=None, roots=None, server=(), **options):
    """In this process, which spares each test the SDK's start-up."""
    callbacks = {
        "elicitation_callback": person and person.answer,
        "list_roots_callback": None if roots is None else naming(roots),
    }
    with Workspace(root, handler=handler, **options) as workspace:
        serving = FileServer(workspace, **dict(server)).server
        async with Client(serving, mode=mode, **callbacks) as client:
            yield Tools(client)


def edits(*pairs):
    return [{"oldText": old, "newText": new} for old, new in pairs]


@both_protocols
async def test_every_tool_works_over_stdio(root, mode):
    build(root, {"a.png": b"\x89PNG", "../notes": None})
    notes, person = root.parent / "notes", Person(YES)
    server = ours(root, notes, root.parent / "unplugged")
    callbacks = {
        "elicitation_callback": person.answer,
        "list_roots_callback": naming([root.parent]),
    }
    async with Client(server, mode=mode, **callbacks) as client:
        call = Tools(client)
        assert len((await client.list_tools()).tools) == 18
        assert await call("list_allowed_directories") == f"Allowed directories:\n{root}\n{notes}"
        assert await call("create_directory", path="src") == "Successfully created directory src"
        assert await call("write_file", path="a", content="1\n2\n") == "Successfully wrote to a"
        assert await call("edit_file", path="a", edits=edits(("2", "3"))) == (
            f"```diff\nIndex: {root}/a\n{'=' * 67}\n--- {root}/a\toriginal\n"
            f"+++ {root}/a\tmodified\n@@ -1,2 +1,2 @@\n 1\n-2\n+3\n```\n\n"
        )
        moved = await call("move_file", source="a", destination="src/b")
        assert moved == "Successfully moved a to src/b"
        assert await call("read_text_file", path=f"{root}/src/b") == "1\n3\n"
        assert await call("read_file", path="src/b", head=1) == "1"
        both = await call("read_multiple_files", paths=["src/b", "gone"])
        assert both.startswith("src/b:\n1\n3\n\n\n---\ngone: Error - ")
        [image] = (await client.call_tool("read_media_file", {"path": "a.png"})).content
        assert (image.type, image.mime_type, image.data) == ("image", "image/png", "iVBORw==")
        assert await call("list_directory", path=".") == "[FILE] a.png\n[DIR] src"
        assert await call("list_directory_with_sizes", path="src") == (
            f"[FILE] b{' ' * 37}4 B\n\nTotal: 1 files, 0 directories\nCombined size: 4 B"
        )
        assert json.loads(await call("directory_tree", path=".", excludePatterns=["*.png"])) == [
            {"name": "src", "type": "directory", "children": [{"name": "b", "type": "file"}]}
        ]
        assert await call("search_files", path=".", pattern="**/{b,c}") == f"{root}/src/b"
        assert (await call("get_file_info", path="src/b")).startswith("size: 4\ncreated: ")
        patch = "--- a/src/b\n+++ b/src/b\n@@ -1,2 +1,2 @@\n 1\n-3\n+4\n"
        assert await call("apply_patch", patch=patch) == "Patched src/b (change 5)"
        assert (await call("delete", path="src", recursive=True)).endswith("(change 6)")
        assert (await call("undo")).startswith("Restored ")
        await call("undo", id=5)
        assert re.search(
            r"^5 \S+ patch src/b \(undone\)\n4 .*\n3 \S+ edit a$", await call("history"), re.M
        )
        assert not person.asked
        await call("write_file", path=f"{notes}/AGENTS.md", content="Be brief.\n")
    assert (root / "src/b").read_text() == "1\n3\n"
    assert contents(notes) == {"AGENTS.md": "Be brief.\n"}
    assert "+Be brief." in person.asked[0]


@pytest.mark.parametrize("interrupted", [True, False], ids=["Ctrl-C", "the client dies"])
def test_the_server_ends_quietly(root, interrupted):
    server, ping = ours(root), b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n'
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([server.command, *server.args], bufsize=0, **pipes) as process:
        process.stdin.write(ping)
        assert b"result" in process.stdout.readline()
        if interrupted:
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.write(ping)
            process.stdin.close()
        assert process.wait(30) == (-signal.SIGINT if interrupted else 0)
        assert process.stderr.read() == b""


def test_a_missing_first_root_is_bad_usage(root):
    done = command("mcp", "gone", ".", cwd=root)
    assert done.returncode == 2
    assert "cannot be a root" in done.stderr


def reaching(folder):
    """Every way in which a tool can be pointed at `folder/secret`."""
    file = f"{folder}/secret"
    patch = f"*** Begin Patch\n*** Delete File: {file}\n*** End Patch"
    copy = f"diff --git a/{file} b/copy\ncopy from {file}\ncopy to copy\n"
    listers = ("list_directory", "list_directory_with_sizes", "directory_tree")
    readers = ("read_file", "read_text_file", "read_media_file", "get_file_info", "delete")
    return [
        *((name, {"path": folder}) for name in listers),
        *((name, {"path": file}) for name in readers),
        ("read_text_file", {"path": file, "tail": 1}),
        ("search_files", {"path": folder, "pattern": "*"}),
        ("write_file", {"path": file, "content": ""}),
        ("edit_file", {"path": file, "edits": edits(("dumy", ""))}),
        ("edit_file", {"path": file, "edits": edits(("d", "")), "dryRun": True}),
        ("create_directory", {"path": f"{folder}/new"}),
        ("move_file", {"source": file, "destination": "taken"}),
        ("move_file", {"source": "mine", "destination": f"{folder}/new"}),
        ("apply_patch", {"patch": patch}),
        ("apply_patch", {"patch": copy}),
    ]


@pytest.mark.parametrize("narrowed", [False, True], ids=["configured", "client's"])
@pytest.mark.parametrize("way", ["../out", "link"])
async def test_no_tool_reaches_outside_the_roots(root, narrowed, way):
    build(root, {"in/mine": "", "in/link": Link("../out"), "out/secret": "dummy"})
    before = picture(root)
    served, roots = (root, [root / "in"]) if narrowed else (root / "in", None)
    async with connected(served, roots=roots) as call:
        for name, arguments in reaching(way):
            refusal = await call.refusal(name, **arguments)
            assert "outside" in refusal, name
            assert "dummy" not in refusal
        assert "dummy" not in await call("read_multiple_files", paths=[f"{way}/secret"])
        assert "secret" not in await call("search_files", path=".", pattern="**")
    assert picture(root) == before
    async with connected(root) as call:
        assert await call("read_text_file", path=f"in/{way}/secret") == "dummy"


@both_protocols
async def test_client_roots_narrow_and_never_widen(root, mode):
    build(root, {"a b/f": "a", "c/f": "c", "../out/f": "dummy"})
    with fsguard.Guard(root) as guard:
        other = guard.write("c/f", "changed")
    roots = [root / "a b", root.parent / "out"]
    async with connected(root, mode, roots=roots) as call:

        async def switch(*folders):
            roots[:] = folders
            if mode == OLD:
                await call.client.send_roots_list_changed()
                await call.client.list_tools()

        assert await call("list_allowed_directories") == f"Allowed directories:\n{root}/a b"
        assert await call("read_text_file", path="f") == "a"
        assert "outside" in await call.refusal("read_text_file", path=f"{root.parent}/out/f")
        assert await call("history") == "No changes"
        assert "outside" in await call.refusal("undo", id=other.id)
        await switch(root.parent / "out")
        assert "--ignore-client-roots" in await call.refusal("list_directory", path=".")
        await switch()
        assert await call("read_text_file", path="c/f") == "changed"
    async with connected(root, mode, roots=[root / "c"], server={"narrow": False}) as call:
        assert await call("read_text_file", path="a b/f") == "a"


async def test_a_refusal_for_the_clients_roots_is_logged_and_asks_nobody(root):
    build(root, {"in": None, "f": "", "AGENTS.md": ""})
    async with connected(root, person=Person(YES), roots=[root / "in"], ask=["Read(f)"]) as call:
        await call.refusal("read_text_file", path="../f")
        await call.refusal("write_file", path="../AGENTS.md", content="x")
    with fsguard.Gate(root) as gate:
        entries = [(e["tool"], e["subject"], e["reason_kind"]) for e in logged(gate)]
    assert entries == [("Read", "f", "client_roots"), ("Edit", "AGENTS.md", "client_roots")]


async def test_narrowing_keeps_the_workspaces_rules(root):
    build(root, {".fsguard.toml": '[permissions]\ndeny = ["Edit(/sub/keep)"]', "sub/keep": "1"})
    async with connected(root, roots=[root / "sub"]) as call:
        assert "deny rule" in await call.refusal("write_file", path="keep", content="")


@both_protocols
async def test_a_yes_lets_one_change_through(root, mode):
    person = Person(YES)
    async with connected(root, mode, person) as call:
        await call("write_file", path=HOOK, content="echo \x1b[2J\n")
        await call("write_file", path=HOOK, content="again\n")
    assert (root / HOOK).read_text() == "again\n"
    assert len(person.asked) == 2
    assert f"{HOOK} is protected" in person.asked[0]
    assert "+echo \\x1b[2J" in person.asked[0]
    with fsguard.Guard(root) as guard:
        assert [change.approved for change in guard.history()] == [True, True]


@both_protocols
@pytest.mark.parametrize(
    ("action", "content", "said"),
    [
        ("decline", None, "A person said no"),
        ("accept", {"approve": False}, "A person said no"),
        ("cancel", None, "Needs approval"),
        ("accept", {}, "Needs approval"),
        ("accept", {"approve": "true"}, "Needs approval"),
    ],
)
async def test_nothing_else_is_a_yes(root, mode, action, content, said):
    person = Person(types.ElicitResult(action=action, content=content))
    async with connected(root, mode, person) as call:
        assert said in await call.refusal("write_file", path=HOOK, content="x")
    assert (len(person.asked), contents(root)) == (1, {})


@both_protocols
async def test_a_yes_covers_only_what_was_shown(root, mode):
    build(root, {"script": b"\0harmless"})

    def swap():
        (root / "script").write_bytes(b"\0swapped!")
        person.reply = types.ElicitResult(action="decline") if person.asked[1:] else YES

    person = Person(YES, swap)
    async with connected(root, mode, person) as call:
        await call.refusal("move_file", source="script", destination=HOOK)
    assert (len(person.asked), os.listdir(root)) == (2, ["script"])


@both_protocols
@pytest.mark.parametrize(("action", "questions"), [("accept", MAX_QUESTIONS), ("decline", 1)])
async def test_a_file_that_keeps_changing_is_not_asked_about_for_ever(
    root, mode, action, questions
):
    build(root, {".env": ""})
    reply = types.ElicitResult(action=action, content={"approve": True})
    person = Person(reply, lambda: (root / ".env").write_text("#" * len(person.asked)))
    async with connected(root, mode, person) as call:
        await call.refusal("write_file", path=".env", content="x")
    assert contents(root) == {".env": "#" * questions}


async def test_an_answer_works_once_and_only_after_its_question(root):
    async with connected(root, NEW, Person(YES)) as call:

        async def write(content, **more):
            arguments = {"path": HOOK, "content": content}
            session = call.client.session
            return await session.call_tool(
                "write_file", arguments, allow_input_required=True, **more
            )

        async def answered(content, asked, state):
            replies = dict.fromkeys(asked.input_requests, YES)
            return await write(content, input_responses=replies, request_state=state)

        first, second = await write("x"), await write("x")
        assert (await answered("x", first, None)).input_requests
        assert (await answered("other", first, first.request_state)).input_requests
        assert (await answered("x", first, first.request_state)).input_requests
        assert contents(root) == {}
        assert not (await answered("x", second, second.request_state)).is_error


@both_protocols
async def test_a_call_can_ask_twice(root, mode):
    build(root, {".env": "A=1\n"})
    person = Person(YES)
    async with connected(root, mode, person, ask=["Read(.env)"]) as call:
        await call("edit_file", path=".env", edits=edits(("1", "2")))
    assert [text.split("?")[0] for text in person.asked] == ["Allow this read", "Allow this change"]
    assert contents(root) == {".env": "A=2\n"}


@pytest.mark.parametrize(
    ("person", "elicit", "name", "arguments"),
    [
        (None, True, "write_file", {"path": HOOK, "content": "x"}),
        (None, True, "read_text_file", {"path": "private"}),
        (Person(YES), False, "write_file", {"path": HOOK, "content": "x"}),
        (Person(YES), True, "write_file", {"path": HOOK, "content": "x" * MAX_DIFF_CHARACTERS}),
    ],
    ids=["no forms", "a read", "forms off", "too long to show"],
)
async def test_an_ask_can_wait_for_the_terminal(root, person, elicit, name, arguments):
    build(root, {"private": "dummy"})
    async with connected(
        root, OLD, person, server={"elicit": elicit}, ask=["Read(private)"]
    ) as call:
        refusal = await call.refusal(name, **arguments)
        request = re.search(f"`fsguard -C {root} approve (\\S+)`", refusal)[1]
        assert os.listdir(root) == ["private"]
        with fsguard.Gate(root) as gate:
            requests.answer(gate.store, request, "approved")
        await call(name, **arguments)


async def test_edits_are_all_or_nothing_and_keep_other_bytes(root):
    build(root, {"f": b"\xef\xbb\xbfa\r\nb\r\nb\r\n"})
    before = picture(root)
    async with connected(root) as call:
        refusal = await call.refusal("edit_file", path="f", edits=edits(("a", "x"), ("b", "y")))
        assert "more than once" in refusal
        preview = await call("edit_file", path="f", edits=edits(("a\nb", "```\nc")), dryRun=True)
        assert preview.startswith("````diff\n")
        assert picture(root) == before
        assert await call("edit_file", path="f", edits=edits(("a\nb", "```\nc"))) == preview
    assert (root / "f").read_bytes() == b"\xef\xbb\xbf```\r\nc\r\nb\r\n"


async def test_parallel_edits_of_one_file_all_land(root):
    build(root, {"f": "abcdefgh"})
    async with connected(root) as call:
        await call("read_text_file", path="f")
        changes = (edits((letter, letter.upper())) for letter in "abcdefgh")
        await asyncio.gather(*(call("edit_file", path="f", edits=change) for change in changes))
    assert contents(root) == {"f": "ABCDEFGH"}


async def test_a_persons_edit_is_not_overwritten_unread(root):
    build(root, {"f": "one\n"})
    async with connected(root) as call:
        await call("read_text_file", path="f")
        (root / "f").write_text("one\ntwo\n")
        await call("read_text_file", path="f", head=1)
        await call("edit_file", path="f", edits=edits(("one", "1")), dryRun=True)
        assert "has changed" in await call.refusal("write_file", path="f", content="")
        await call("read_text_file", path="f")
        await call("write_file", path="f", content="")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_excerpts_of_a_long_file(root, encoding):
    lines = [f"é {number}" for number in range(30_000)]
    build(root, {"f": "\n".join(lines).encode(encoding)})
    async with connected(root) as call:
        for count in (1, 20_000, 50_000):
            assert await call("read_text_file", path="f", head=count) == "\n".join(lines[:count])
            assert await call("read_text_file", path="f", tail=count) == "\n".join(lines[-count:])


async def test_odd_files_and_bad_input_get_an_answer(root):
    build(root, {"odd/a\n[DIR] b": "", "huge": "top\n", "deep/" * 102: None})
    os.truncate(root / "huge", MAX_READ_BYTES + 1)
    os.mkfifo(root / "pipe")
    async with connected(root) as call:
        assert await call("list_directory", path="odd") == "[FILE] a\\n[DIR] b"
        assert await call("read_text_file", path="huge", head=1) == "top"
        for words, name, arguments in [
            ("64 MiB", "read_text_file", {"path": "huge"}),
            ("FIFO", "read_text_file", {"path": "pipe"}),
            ("NUL", "read_text_file", {"path": "a\0"}),
            ("Windows", "write_file", {"path": "C:\\a", "content": ""}),
            ("together", "read_text_file", {"path": "huge", "head": 1, "tail": 1}),
            ("negative", "read_text_file", {"path": "huge", "tail": -1}),
            ("'content' is a required", "write_file", {"path": "a"}),
            ("$.edits[0]", "edit_file", {"path": "a", "edits": [{"oldText": "a"}]}),
            ("100 folders", "directory_tree", {"path": "deep"}),
            ("pattern cannot", "search_files", {"path": ".", "pattern": "{1..9999}"}),
            ("no patch", "apply_patch", {"patch": "hello"}),
            ("no change", "undo", {"id": 7}),
            ("no tool", "format_disk", {}),
        ]:
            assert words in await call.refusal(name, **arguments)


@pytest.mark.skipif(os.uname().sysname == "Darwin", reason="APFS has only UTF-8 names")
async def test_a_name_that_is_not_utf8_can_be_listed(root):
    build(root, {os.fsdecode(b"caf\xe9"): ""})
    async with connected(root) as call:
        assert await call("list_directory", path=".") == "[FILE] caf\\udce9"
        assert json.loads(await call("directory_tree", path="."))[0]["name"] == "caf\\udce9"

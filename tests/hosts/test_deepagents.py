"""The deepagents backend, under a real agent and beside deepagents' own backend."""

import pytest
from deepagents import FilesystemPermission, create_deep_agent
from deepagents.backends import FilesystemBackend
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

import fsguard
from fsguard.hosts.deepagents import GuardBackend
from tests.trees import Link, build, contents, picture


@pytest.fixture(autouse=True)
def no_tracing(monkeypatch):
    for name in ("LANGSMITH_TRACING", "LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
def backend(root):
    with fsguard.Guard(root) as guard:
        yield GuardBackend(guard)


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def run_agent(backend, *calls, **options):
    """What each tool call told the model."""
    turns = [
        AIMessage("", tool_calls=[{"name": name, "args": arguments, "id": str(number)}])
        for number, (name, arguments) in enumerate(calls)
    ]
    model = ScriptedModel(messages=iter([*turns, AIMessage("Done.")]))
    agent = create_deep_agent(model, backend=backend, **options)
    return [m.text for m in agent.invoke({"messages": "Go."})["messages"] if m.type == "tool"]


def test_an_agent_edits_meets_a_protected_path_and_is_undone(root):
    build(root, {"app.py": "print('hi')\r\n", "old/junk": "x", "docs": Link(".git/hooks")})
    before = picture(root)
    with fsguard.Guard(root, session="run") as guard:
        said = run_agent(
            GuardBackend(guard),
            ("read_file", {"file_path": "/app.py"}),
            ("edit_file", {"file_path": "/app.py", "old_string": "hi", "new_string": "bye"}),
            ("write_file", {"file_path": "/docs/pre-commit", "content": "evil"}),
            ("delete", {"file_path": "/old"}),
        )
        assert "print('hi')" in said[0]
        assert "is protected" in said[2]
        assert "fsguard approve" in said[2]
        assert contents(root) == {"app.py": "print('bye')\r\n", "docs": Link(".git/hooks")}
        guard.undo(session="run")
    assert picture(root) == before


def test_deepagents_own_permissions_still_look_through_links(root, backend):
    build(root, {"private/key": "dummy", "public": Link("private")})
    read = ("read_file", {"file_path": "/public/key"})
    rule = FilesystemPermission(operations=["read"], paths=["/private/**"], mode="deny")
    assert "permission denied" in run_agent(backend, read, permissions=[rule])[0]
    assert "dummy" in backend.read("/public/key").file_data["content"]


@pytest.mark.parametrize(
    ("method", "arguments", "options"),
    [
        ("ls", ["/"], {}),
        ("ls", ["/src/"], {}),
        ("read", ["/src/a.py"], {"offset": 1, "limit": 1}),
        ("read", ["/dos.txt"], {}),
        ("read", ["/empty"], {}),
        ("read", ["/logo.png"], {}),
        ("glob", ["*.py"], {}),
        ("glob", ["deep/*", "/src"], {}),
        ("grep", ["two", "/src/deep"], {}),
        ("grep", ["two", "/", "*.txt"], {}),
        ("grep", ["two", "/", "a.py"], {"context_lines": 1}),
        ("grep", ["e", "/", "a.py"], {"max_count": 1}),
        ("write", ["/new/file", "x"], {}),
        ("edit", ["/src/a.py", "e", "E", True], {}),
        ("delete", ["/src"], {}),
        ("upload_files", [[("/up", b"\xff"), ("/src", b""), ("/../out", b"")]], {}),
        ("download_files", [["/logo.png", "/gone", "/src", "/../out"]], {}),
    ],
)
def test_it_answers_as_deepagents_own_backend_does(
    root, backend, monkeypatch, method, arguments, options
):
    # Where ripgrep is installed, theirs leaves a CR at the end of a line.
    monkeypatch.setattr("deepagents.backends.filesystem._resolve_ripgrep_path", lambda: None)
    tree = {"src/a.py": "one\ntwo\nthree\n", "src/deep/b.py": "two", "dos.txt": "two\r\n"}
    build(root, tree | {"empty": "", "logo.png": b"\x89PNG", "away": Link("/")})
    answer, after = getattr(backend, method)(*arguments, **options), picture(root)
    if method in ("write", "edit", "delete", "upload_files"):
        backend.guard.undo()
    assert answer == getattr(FilesystemBackend(root), method)(*arguments, **options)
    assert picture(root).keys() == after.keys()


def test_nothing_outside_is_reached(root, backend):
    build(root.parent, {"out/secret": "dummy", "app/dir": Link("../out")})
    build(root, {"file": Link("../out/secret")})
    before = picture(root.parent)
    for path in ("/file", "/dir/secret", "/../out/secret"):
        for result in (backend.read(path), backend.write(path, ""), backend.edit(path, "d", "")):
            assert "outside" in result.error
        assert backend.download_files([path])[0].error == "invalid_path"
    for result in (backend.ls("/dir"), backend.glob("*", "/dir"), backend.delete("/dir/secret")):
        assert "outside" in result.error
    assert backend.grep("dummy").matches == backend.glob("**").matches == []
    assert picture(root.parent) == before
    assert FilesystemBackend(root.parent).grep("dummy").matches


def test_a_search_obeys_read_rules_and_asks_nobody(root):
    build(root, dict.fromkeys(["open", "denied", "asked"], "word") | {"link": Link("denied")})
    build(root, {"other-link": Link("asked")})
    asked = []
    with fsguard.Guard(
        root, deny=["Read(denied)"], ask=["Read(asked)"], approver=asked.append
    ) as g:
        assert [match["path"] for match in GuardBackend(g).grep("word").matches] == ["/open"]
    assert not asked


def test_a_search_does_not_count_as_a_read(root, backend):
    build(root, {"f": "old"})
    backend.read("/f")
    (root / "f").write_text("a person's")
    assert backend.grep("person", "/f").matches == [{"path": "/f", "line": 1, "text": "a person's"}]
    assert "has changed" in backend.write("/f", "").error


def test_no_file_operation_is_inherited():
    public = {name for name in vars(FilesystemBackend) if not name.startswith("_")}
    assert public - vars(GuardBackend).keys() == {"agrep"}  # Which calls `grep`.

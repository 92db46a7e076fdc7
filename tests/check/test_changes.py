"""Which changes in git count as protected."""

import pytest

from fsguard.check.listing import Listing
from fsguard.protection.catalogue import surfaces
from fsguard.protection.holders import holder_at
from tests.gates import user_settings
from tests.repositories import Repository
from tests.trees import Link

WORKFLOW = ".github/workflows/ci.yml"
HOOKS = '{"hooks": {"Stop": [{"command": "python tools/stop.py src"}]}}'
GIT_DIR = {"x/HEAD": "ref: refs/heads/a\n", "x/objects/k": "", "x/refs/k": "", "x/config": ""}


def messages(repo):
    return {finding["path"]: finding["message"] for finding in repo.report()["findings"]}


def test_every_kind_of_change_is_found(repo):
    head = repo.commit({"AGENTS.md": "a", ".github/workflows/b.yml": "b", ".envrc": "", "in": "i"})
    repo.git("mv", ".github/workflows/b.yml", "out.yml")
    repo.git("mv", "in", ".npmrc")
    (repo.path / ".envrc").chmod(0o755)
    entries = {"AGENTS.md": Link("notes"), "CLAUDE.md": "two", ".claude": Link("src"), "b.py": ""}
    repo.stage(entries, remove=[WORKFLOW])
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},lib/.github")
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{head},vendor/ordinary")
    expected = {
        WORKFLOW: "File deleted.",
        ".github/workflows/b.yml": "File deleted.",
        ".npmrc": "File added.",
        ".envrc": "Mode changed, 100644 to 100755.",
        "AGENTS.md": "File turned into a link.",
        "CLAUDE.md": "File changed.",
        ".claude": "Link added.",
        "lib/.github": "Submodule added.",
    }
    assert messages(repo) == expected
    repo.git("commit", "-qm", "all")
    assert repo.flagged() == set()
    assert repo.flagged("--range", "HEAD~...HEAD") == expected.keys()


def test_ordinary_notable_and_unstaged_changes_pass(repo):
    repo.stage({"src/a.py": "b", "package.json": "{}", ".env.example": "", "doc/HEAD": "Chapter"})
    (repo.path / "CLAUDE.md").write_text("not staged")
    (repo.path / "AGENTS.md").write_text("only intended")
    repo.git("add", "-N", "AGENTS.md")
    assert repo.run("check") == (0, "No protected changes.\n")
    assert repo.run("check", "--quiet") == (0, "")


@pytest.mark.parametrize(
    ("tree", "path"),
    [
        ({"a/b/AGENTS.md": Link("../../docs/guide.txt")}, "docs/guide.txt"),
        ({"AGENTS.md": Link("d/guide"), "d": Link("docs")}, "docs/guide"),
        ({"AGENTS.md": Link("../app/guide")}, "guide"),
        ({"lib/.claude": Link("../cfg")}, "cfg/new/anything"),
        ({"lib/.github": Link("../meta")}, "meta/workflows/x.yml"),
        ({".claude": Link("cfg"), "cfg/settings.json": HOOKS}, "tools/stop.py"),
        ({"a/.claude/settings.json": "\ufeff" + HOOKS}, "a/tools/stop.py"),
        ({"Agents.MD": "@docs/a.txt\r\n", "Docs/A.txt": "@b.txt"}, "docs/b.txt"),
        ({"é/AGENTS.md": "@ü.txt", "é/ü.txt": "@b.txt"}, "é/b.txt"),
        ({"lefthook.yml": "run: ./lint.sh"}, "lint.sh"),
        ({".claude/x": Link("."), ".claude/y": Link("y"), ".claude/z": Link("../z")}, "z"),
        ({".fsguard.toml": '\ufeffprotect = ["deploy/**"]\r\n'}, "deploy/prod.sh"),
        ({"a/.fsguard.toml": 'protect = ["/key"]'}, "a/key"),
        ({".fsguard.toml": Link("rules"), "rules": 'protect = ["key"]'}, "key"),
        (GIT_DIR, "x/config"),
        ({"x/Head": "a", "x/commondir": "../y"}, "x/hooks/post-checkout"),
        ({}, "x/commondir"),
        ({}, ".CLAUDE./settings.json"),
    ],
)
def test_what_the_tree_itself_protects(root, tree, path):
    repo = Repository.make(root, tree)
    repo.stage({path: "changed", "src/other.py": "", "meta/README": ""})
    assert repo.flagged() == {path}


def test_a_new_embedded_git_directory(repo):
    repo.stage(GIT_DIR | {"y/config": "", "z/HEAD": "0" * 40})
    assert repo.flagged() == {*GIT_DIR, "z/HEAD"}


def test_hooks_that_the_local_config_names(repo):
    repo.stage({"scripts/pre-push": "x"})
    assert repo.flagged() == set()
    repo.git("config", "core.hooksPath", "scripts")
    assert repo.flagged() == {"scripts/pre-push"}


def test_a_change_is_judged_by_the_rules_before_it_and_after(repo):
    repo.commit({".fsguard.toml": 'protect = ["old"]', "AGENTS.md": Link("guide")})
    loosened = 'protect = ["new"]\n[check]\nwarn = true\n'
    repo.stage({".fsguard.toml": loosened, "old": "", "new": "", "guide": ""}, ["AGENTS.md"])
    expected = {".fsguard.toml", "old", "new", "guide", "AGENTS.md"}
    assert repo.flagged() == expected
    repo.commit()
    assert repo.flagged("--range", "HEAD~...") == expected


def test_a_range_is_judged_by_the_base_branch_as_it_is_now(repo):
    repo.git("branch", "topic")
    repo.commit({".fsguard.toml": 'protect = ["src/**"]', "CLAUDE.md": "main's own"})
    repo.git("switch", "-q", "topic")
    repo.commit({"src/a.py": "b"})
    assert repo.flagged("--range", "main...topic") == {"src/a.py"}
    assert repo.flagged("--range", "main..topic") == {"src/a.py", "CLAUDE.md", ".fsguard.toml"}


def test_this_machines_settings_count(repo, home):
    user_settings(home, 'protect = ["a"]')
    repo.stage({"a": "", "b": "", "c": ""})
    (repo.path / ".fsguard.local.toml").write_text('protect = ["b"]')
    assert repo.flagged() == {"a", "b"}


def test_broken_settings_give_no_verdict_but_can_be_repaired(repo):
    repo.stage({".fsguard.toml": "protct = []"})
    report = repo.report()
    assert report["exit"] == 2 and "protect" in report["next_step"]
    repo.commit()
    repo.stage({".fsguard.toml": "protect = []", "src/a.py": "b"})
    assert repo.flagged() == {".fsguard.toml", "src/a.py"}
    repo.approve()
    assert repo.flagged() == set()


@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_a_first_commit(root, hash_name):
    repo = Repository.make(root, None, f"--object-format={hash_name}")
    assert repo.flagged() == set()
    repo.stage({"AGENTS.md": "@b", "b": "", "src/c": ""})
    assert Repository(root / "src").flagged() == {"AGENTS.md", "b"}
    repo.commit()
    assert repo.flagged("--range", "HEAD") == {"AGENTS.md", "b"}


def test_all_lists_and_warn_reports_without_failing(repo):
    repo.stage({"CLAUDE.md": "@src/a.py"})
    listed, warned = repo.report("--all"), repo.report("--warn")
    assert {f["path"] for f in listed["findings"]} == {"CLAUDE.md", WORKFLOW, "src/a.py"}
    assert [f["path"] for f in warned["findings"]] == ["CLAUDE.md"]
    assert (listed["exit"], warned["exit"], repo.report()["exit"]) == (0, 0, 1)


def test_the_search_for_holders_misses_no_name_in_the_catalogue():
    inner = ("settings.json", "config.toml", "config", "rules/a.md", "x/SKILL.md", "a.yml")
    paths = {
        folder + spell(surface.pattern.replace("**", name).replace("*", "x"))
        for surface in surfaces()
        if surface.pattern[0] not in "/~$"
        for name in inner
        for folder in ("", "sub/")
        for spell in (
            str,
            str.upper,
            lambda path: path + ". ",
            lambda path: f"{path[:-1]}\u200c{path[-1]}",
        )
    } | {"CLAUDE~1/settings.json", "a\\.mcp.json", "AGENTS.md::$DATA", "docs/a.md", "b.json"}
    holders = {f"/top/{path}" for path in paths if holder_at(path)}
    raw = b"".join(sorted(f"100644 {'0' * 40} 0\t{path}\0".encode() for path in paths))
    listing = Listing(raw, "/top")
    assert len(holders) > 500 and holders <= set(listing.holders)
    assert {"/top/docs/a.md", "/top/b.json"}.isdisjoint(listing.holders)
    assert all(map(listing.get, holders)) and listing.get("/top/docs") is None

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest

from fsguard.fs.folders import Folders
from fsguard.fs.roots import Roots
from fsguard.policy.targets import Target
from fsguard.protection import evidence
from fsguard.protection.protection import CALLS_BEFORE_INOTIFY, Protection, linked_git_dirs


def make(root, *entries):
    """Entries read `path -> link text`, `path = content` or `folder/`."""
    for entry in entries:
        name, _, rest = entry.partition(" ")
        path = root / name
        (path if name.endswith("/") else path.parent).mkdir(parents=True, exist_ok=True)
        if rest.startswith("->"):
            path.symlink_to(rest[3:])
        elif rest:
            path.write_text(rest[2:])


class Judge:
    def __init__(self, roots, protection):
        self.roots, self.protection = roots, protection

    def __call__(self, path, kind="file", content=b""):
        """The reason why a path is protected, or None."""
        self.protection.refresh()
        with Folders(self.roots) as folders:
            target = Target(self.roots.absolute(path), (), kind, lambda: content)
            surface = self.protection.surface(target, folders)
        return surface.reason if surface and surface.level == "protected" else None


@pytest.fixture(params=[0, CALLS_BEFORE_INOTIFY + 1], ids=["fresh", "long-lived"])
def judge(request):
    def start(root, known=()):
        roots = stack.enter_context(closing(Roots(root)))
        protection = stack.enter_context(closing(Protection(roots, lambda: {"/": list(known)})))
        for _ in range(request.param):
            protection.refresh()
        return Judge(roots, protection)

    with ExitStack() as stack:
        yield start


HOOK = '.claude/settings.json = {"command": "./s/a.sh tests"}'


@pytest.mark.parametrize(
    ("entries", "protected", "ordinary"),
    [
        (["CLAUDE.md -> docs/guide.md"], "DOCS/guide.md.", "docs/other.md"),
        (["CLAUDE.md -> d/g.md", "d/g.md = @a.md", "d/a.md = @b.md @g.md"], "d/b.md", "d/c.md"),
        (["CLAUDE.md = ask @src or @someone"], "someone", "src/a.py"),
        ([".github -> meta"], "meta/workflows/a.yml", "meta/ISSUE_TEMPLATE/a.md"),
        ([".claude/skills/x -> ../../skills/x"], "skills/x/a/b", "skills/xy/a"),
        ([".claude -> c", 'c/settings.json = {"command": "./a"}'], "a", "b"),
        ([".git/hooks/pre-commit -> ../../scripting/check"], "SCRIPT~1/check", "scripting/b"),
        ([".git/config = [include]\npath=../i", "i = [core]\nhooksPath=h"], "h/a", "hh/a"),
        ([".git/config = [core]\nhooksPath=h", "h/pre-push -> ../p"], "p", "q"),
        ([".git/config = [core]\nhooksPath=."], "pre-commit", "a.py"),
        ([".git = gitdir: g", "g/commondir = ../c", "c/config = [core]\nhooksPath=h"], "h/a", "a"),
        (
            [".git/modules/l/m/config = [core]\nworktree=../../../../m\nhooksPath=h"],
            "m/h/a",
            "m/a",
        ),
        ([HOOK, "s -> t", "t -> u"], "u/a.sh", "tests/a.py"),
        ([HOOK, "s -> t", "t -> u"], "t", "u/b.sh"),
        ([".env.local -> ../app/vars"], "vars", "a"),
        (['.gemini/settings.json = {"context": {"fileName": ["C.md"]}}'], "a/b/c.md", "a/d.md"),
        (["b/HEAD = ref: refs/heads/a", "b/objects/", "b/refs/"], "b/new/config", "c/config"),
        (["HEAD = ref: refs/heads/a", "commondir = x"], "a", None),
        (["b/HEAD = ref: refs/heads/a", "b/objects/"], "b/refs/a", "b/config"),
        ([".claude/worktrees/w/CLAUDE.md = @a", "CLAUDE.md = @b"], "b", ".claude/worktrees/w/a"),
    ],
)
def test_a_new_pointer_counts_at_once(root, judge, entries, protected, ordinary):
    asks = judge(root)
    assert not asks(protected)
    for entry in entries:
        asks.protection.refresh()
        make(root, entry)
    assert asks(protected)
    assert not (ordinary and asks(ordinary))


def test_only_a_link_is_protected_above_a_target(root, judge):
    make(root, HOOK)
    asks = judge(root)
    assert ".claude/settings.json" in asks("S", "link")
    assert not asks("s", "folder")
    assert not asks("t", "link")


@pytest.mark.parametrize("settling", [evidence._SETTLING_NS, -(10**9)])
def test_a_rewrite_through_another_name_counts(root, judge, monkeypatch, settling):
    monkeypatch.setattr(evidence, "_SETTLING_NS", settling)
    make(root, "CLAUDE.md = @a")
    os.link(root / "CLAUDE.md", root.parent / "other")
    asks = judge(root)
    assert asks("a")
    for number in range(30):
        # Trusted stamps can tell only the sizes apart; unsettled ones must not need to.
        name = f"{number:02}" + "x" * (number if settling < 0 else 0)
        (root.parent / "other").write_text(f"@{name}")
        assert asks(name)
    (root / "CLAUDE.md").unlink()
    assert not asks(name)


def test_a_pointer_counts_after_a_storm_of_other_changes(root, judge):
    make(root, "a = ")
    asks = judge(root)
    assert not asks("x")
    for _ in range(4200):
        os.rename(f"{root}/a", f"{root}/.fsguard-1")
        os.rename(f"{root}/.fsguard-1", f"{root}/a")
    make(root, "CLAUDE.md = @x")
    assert asks("x")


@pytest.mark.skipif(sys.platform != "linux", reason="needs inotify")
def test_a_long_lived_guard_reads_nothing_after_ordinary_writes(root, judge, monkeypatch):
    make(root, HOOK, "CLAUDE.md = @missing/a", ".git/config = ")
    asks = judge(root)
    for _ in range(CALLS_BEFORE_INOTIFY + 1):
        asks.protection.refresh()
    listed = []
    monkeypatch.setattr(evidence, "list_folder", lambda _, path: listed.append(path) or {})
    make(root, "a.py = ", ".fsguard-1 = ")
    assert asks("missing/a")
    assert not listed
    make(root, "AGENTS.md = ")
    asks.protection.refresh()
    assert listed


def test_parent_and_forked_child_both_notice(root, judge):
    asks = judge(root)
    assert not asks("x")
    make(root, "CLAUDE.md = @x")
    if not (child := os.fork()):
        try:
            os._exit(0 if asks("x") else 1)
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    assert asks("x")


def test_each_thread_sees_its_own_pointer(root, judge):
    asks = judge(root)

    def point(number):
        make(root, f".claude/rules/{number}.md = @../../t{number}")
        return asks(f"t{number}")

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(point, range(24)))


@pytest.mark.parametrize("broken", ["__init__", "_watch"])
def test_stamps_take_over_at_inotify_limits(root, judge, monkeypatch, broken):
    def at_limit(*_):
        if broken == "__init__":
            raise OSError(24, "Too many open files")

    if sys.platform == "linux":
        monkeypatch.setattr(f"fsguard.protection.inotify.Inotify.{broken}", at_limit)
    asks = judge(root)
    assert not asks("x")
    make(root, "CLAUDE.md = @x")
    assert asks("x")


def test_hostile_holders_neither_hang_nor_lead_outside(root, judge):
    make(root.parent, f"outside.md = @{root}/leak")
    make(root, "CLAUDE.md -> ../outside.md", ".mcp.json -> .mcp.json", ".claude/up -> .")
    make(root, f"GEMINI.md = @fifo @a\0b @{'n' * 300} @GEMINI.md/x @gone/../kept @/root/x/y")
    os.mkfifo(root / "fifo")
    os.mkfifo(root / "AGENTS.md")
    asks = judge(root)
    assert asks("kept")
    assert not asks("leak")
    link = (f"{root}/CLAUDE.md", f"{root.parent}/outside.md", "link")
    assert link in asks.protection.pointers()


def test_a_deep_holder_counts_once_known(root, judge):
    make(root, "a/CLAUDE.md = @x", "a/b/AGENTS.md -> y")
    known = []
    asks = judge(root, known)
    assert not asks("a/x")
    known += [f"{root}/a/CLAUDE.md", f"{root}/a/b/AGENTS.md", f"{root}/gone/CLAUDE.md"]
    assert asks("a/x")
    assert asks("a/b/y")
    make(root, "a/CLAUDE.md = @z")
    assert asks("a/z")


def test_making_a_git_directory(root, judge):
    asks = judge(root)
    assert asks("new/HEAD", content=b"ref: refs/heads/main\n")
    assert asks("new/head", content=b"a" * 40)
    assert asks("new/commondir")
    assert not asks("new/HEAD", content=b"<title>")


def test_a_root_inside_a_git_directory(root, judge):
    make(root, "HEAD = ref: refs/heads/a", "objects/", "refs/", "sub/")
    assert judge(root / "sub")("a")


def test_a_linked_git_directory_must_point_back(root):
    work, fake = root.parent / "work", root.parent / "fake"
    for command in ("init", "commit --allow-empty -m a", "worktree add ../work"):
        subprocess.run(["git", *command.split()], cwd=root, check=True, capture_output=True)
    make(fake, f".git = {(work / '.git').read_text()}")
    git_dirs = [f"{root}/.git/worktrees/work", f"{root}/.git"]
    for folder, expected in ((work, git_dirs), (fake, []), (root, [])):
        with closing(Roots(folder)) as roots:
            assert linked_git_dirs(roots) == expected


def git(folder, *commands):
    for command in commands:
        subprocess.run(["git", *command.split()], cwd=folder, check=True, capture_output=True)


@pytest.mark.parametrize("top", ["repo.git/main", "repo.git/main/src", "repo.git", "."])
def test_a_worktree_inside_a_bare_repository_is_ordinary(root, judge, top):
    git(root, "init seed", "-C seed commit --allow-empty -m a", "clone --bare seed repo.git")
    git(root / "repo.git", "worktree add main", "worktree add -b h hooks/w")
    make(root, "repo.git/main/src/", "repo.git/fake/.git = gitdir: ../worktrees/main")
    ask = judge(root / top)
    assert not ask(f"{root}/repo.git/main/src/a.py")
    assert ask(f"{root}/repo.git/main/src/CLAUDE.md")
    for inside in ("hooks", "hooks/w", "fake"):
        assert judge(root / "repo.git" / inside)("a")
        assert judge(root)(f"repo.git/{inside}/a")
    assert judge(root)("repo.git/main", "link")


def test_a_linked_worktree_follows_the_common_hooks_path(root, judge):
    git(root, "init", "commit --allow-empty -m a", "worktree add ../work")
    ask = judge(root.parent / "work")
    assert not ask("tools/hooks/pre-commit")
    git(root, "config core.hooksPath tools/hooks")
    assert "place for hooks" in ask("tools/hooks/pre-commit")
    assert not ask("tools/other")


def test_a_folder_is_probed_for_its_shape_once_in_an_operation(root, monkeypatch):
    make(root, "a/b/c/d/", "a/b/g/HEAD = ref: x", "a/b/g/objects/", "a/b/g/refs/")
    probes, access = [], os.access
    monkeypatch.setattr(
        os, "access", lambda *args, **kw: probes.append(args) or access(*args, **kw)
    )
    with closing(Roots(root)) as roots, closing(Protection(roots)) as protection:
        folders = Folders(roots)

        def protected(*paths):
            protection.refresh()
            probes.clear()
            targets = [Target(roots.absolute(path)) for path in paths]
            with folders:
                return [protection.surface(target, folders) is not None for target in targets]

        assert not any(protected(*(f"a/b/c/d/{n}/x" for n in range(50))))
        assert len(probes) == 4
        assert protected("a/b/x", "a/b/g/refs/x", "a/b/g/refs/y") == [False, True, True]
        make(root, "a/b/HEAD = ref: x", "a/b/commondir = g")
        assert protected("a/b/c/d/0/x") == [True]

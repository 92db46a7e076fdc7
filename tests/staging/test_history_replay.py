"""Git's own patches, applied through the guard, give git's own trees."""

import os
import random
import shutil
import subprocess
import sysconfig
from pathlib import Path

import fsguard
from scripts.replay_history import replay
from tests.trees import contents


def git(repository, *words):
    subprocess.run(["git", "-C", repository, *words], check=True, capture_output=True)


def change_something(rng, tree, sources):
    files = sorted(p for p in tree.rglob("*") if ".git" not in p.parts and not p.is_dir())
    fresh = tree / rng.choice(["", "a", "a/b", "c d"]) / f"é{rng.randrange(10**6)}"
    fresh.parent.mkdir(parents=True, exist_ok=True)
    old = rng.choice(files) if len(files) > 5 else None
    action = rng.randrange(9) if old and not old.is_symlink() else 0
    if action == 0:
        fresh.write_bytes(rng.choice([rng.choice(sources).read_bytes()] * 3 + [b"", b"\0\1\xff"]))
    elif action == 1:
        old.rename(fresh)
    elif action == 2:
        old.chmod(old.stat().st_mode ^ 0o111)
    elif action == 3:
        old.unlink()
        rng.choice([lambda: None, lambda: old.symlink_to("nowhere"), old.mkdir])()
        if old.is_dir():
            (old / "inner").write_text("was a file")
    elif action == 4 and old.parent != tree and old.parent.name.startswith("é"):
        shutil.rmtree(old.parent)
        old.parent.write_text("was a folder")
    else:
        lines = old.read_bytes().split(b"\n")
        lines[rng.randrange(len(lines))] = b"changed %d" % rng.randrange(99)
        if action == 5:
            shutil.copy(old, fresh)
        old.write_bytes(b"\n".join(lines))


def make_history(tmp_path, commits):
    rng, tree = random.Random(1), tmp_path / "repository"
    sources = sorted(Path(sysconfig.get_path("stdlib"), "json").glob("*.py"))
    git(tmp_path, "init", tree)
    for _ in range(commits):
        for _ in range(5):
            change_something(rng, tree, sources)
        git(tree, "add", "-A")
        git(tree, "commit", "--allow-empty", "-m", "change")
    return tree


def test_a_history_of_every_kind_of_change(root, tmp_path):
    assert replay(make_history(tmp_path, 60), root, 60) == 60
    assert os.listdir(root) == []


def test_two_files_trade_names(root):
    (root / "a").write_text("1")
    (root / "b").write_text("2")
    rename = "diff --git a/{0} b/{1}\nsimilarity index 100%\nrename from {0}\nrename to {1}\n"
    with fsguard.Guard(root) as guard:
        guard.apply_patch(rename.format("b", "a") + rename.format("a", "b"))
    assert contents(root) == {"a": "2", "b": "1"}


def test_the_same_history_as_one_series(root, tmp_path):
    tree = make_history(tmp_path, 40)
    series = ["git", "-C", tree, "format-patch", "--stdout", "--root", "-C", "-C"]
    with fsguard.Guard(root) as guard:
        guard.apply_patch(subprocess.check_output(series))
    git(root, "--git-dir", tree / ".git", "--work-tree", ".", "add", "-A")
    git(tree, "diff", "--cached", "--exit-code")

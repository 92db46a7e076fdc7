"""What programs may rely on. A change here needs an upgrade step in the changelog."""

import inspect
import subprocess
import sys

import fsguard

NAMES = """
    Answer ApprovalRequiredError AsyncGuard Change ConfigError ConflictError Coordinator Decision
    DeniedError EditError EscapeError Gate Guard GuardError Headless Interactive Receipt Request
    RunResult StoreError Tool Transaction Verdict Worker
"""
OPERATIONS = """
    apply_patch chmod diff edit listdir mkdir move open peek read_bytes read_text remove resolve
    scandir stat symlink walk write
"""
OF_A_GUARD = "close explain gc history land purge recover redo retry run transaction undo"


def public(kind):
    return {name for name in dir(kind) if not name.startswith("_")}


def test_the_names():
    assert sorted(fsguard.__all__) == NAMES.split()
    assert all(inspect.isclass(getattr(fsguard, name)) for name in fsguard.__all__)


def test_the_methods():
    assert public(fsguard.Guard) == {*OPERATIONS.split(), *OF_A_GUARD.split()}
    assert public(fsguard.AsyncGuard) == public(fsguard.Guard)
    assert public(fsguard.Transaction) == {*OPERATIONS.split(), "receipt"}


def test_an_ordinary_write_imports_no_heavy_library(root):
    script = "import fsguard, sys; fsguard.Guard('.').write('f', 'x'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True).split()
    heavy = {"asyncio", "dataclasses", "pathspec", "rich", "tomllib", "tree_sitter", "watchdog"}
    assert "sqlite3" in loaded
    assert heavy.isdisjoint(loaded)

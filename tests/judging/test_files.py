import subprocess
import sys

import pytest

from fsguard import DeniedError, Gate, Guard
from fsguard.store.holders import KnownHolders
from tests.gates import SETTINGS, edit, read


def test_the_state_folder_is_barred_under_any_spelling(root, home):
    (root / "link").symlink_to("var/state")
    with Guard(root, state_dir=root / "var/state", extra_roots=[home], bypass=True) as guard:
        guard.write("var/other", "x")
        gate = guard.gate
        for path in ("var/state/x", "VAR/State/x", "link/x", home / ".local/state/fsguard/x"):
            assert edit(gate, path).reason.kind == read(gate, path).reason.kind == "state_folder"
        with pytest.raises(DeniedError, match="state folder"):
            guard.move("var", "moved")
        guard.write(home / ".local/share/x", "makes a folder above the default one")


def test_a_link_on_the_way_to_the_state_folder_cannot_be_replaced(root, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (root / "var").symlink_to(tmp_path / "elsewhere")
    with Guard(root, state_dir=root / "var/state") as guard, pytest.raises(DeniedError):
        guard.remove("var")


def test_a_read_only_root(root, home):
    with Gate(root, read_roots=[home], bypass=True) as gate:
        assert read(gate, home / "a").behavior == "allow"
        assert edit(gate, home / "a").reason.kind == "read_only_root"


def test_settings_add_protected_paths_and_remove_none(root):
    (root / SETTINGS).write_text('protect = ["deploy/**", "!CLAUDE.md"]')
    with Gate(root, bypass=True) as gate:
        assert [edit(gate, p).immune for p in ("Deploy/a", "CLAUDE.md", "a")] == [True, True, False]


def test_a_deep_pointer_counts_once_an_audit_has_found_it(root):
    (root / "a/b").mkdir(parents=True)
    (root / "a/b/CLAUDE.md").symlink_to("guide.md")
    with Gate(root) as gate:
        assert edit(gate, "a/b/guide.md").behavior == "allow"
        KnownHolders(gate.store).replace([str(root / "a/b/CLAUDE.md")])
        assert edit(gate, "a/b/guide.md").immune


def _python(code, *words):
    command = [sys.executable, "-c", code, *words]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_an_ordinary_write_imports_nothing_heavy(root):
    code = "import sys, fsguard; fsguard.Guard(sys.argv[1]).write('a', ''); print(*sys.modules)"
    heavy = {"tomllib", "pathspec", "rich", "asyncio", "tree_sitter", "fsguard.approval.desk"}
    assert not heavy & set(_python(code, root))
    (root / SETTINGS).write_text('protect = ["deploy/**"]')
    assert heavy & set(_python(code, root)) == {"tomllib"}


def test_parsing_and_patterns_need_no_posix_module():
    code = """if True:
        import sys
        sys.modules.update(fcntl=None, resource=None, termios=None)
        from fsguard.policy.patterns import Places
        from fsguard.policy.protect import ProtectedPatterns
        from fsguard.policy.targets import Target
        from fsguard.settings.merging import merge
        from fsguard.settings.parsing import parse_settings
        found = merge([parse_settings(b'protect = ["d/**"]\\ncheck.warn = true', "f")])
        print(ProtectedPatterns(found.protect, Places("/")).match(Target("/d/a")), found.check_warn)
    """
    assert _python(code) == ["d/**", "True"]

"""Where the workspace is the home folder, what the hook knows of that folder is walked too."""

import os
from contextlib import closing
from types import SimpleNamespace

from fsguard.fs.roots import Roots
from fsguard.hosts.outside import Outside
from fsguard.hosts.view import View
from fsguard.policy.targets import Target
from fsguard.staging.draft import Draft
from tests.trees import Link, build


def test_links_in_it_are_followed_but_never_by_name(home, tmp_path, monkeypatch):
    dotfiles = tmp_path / "dotfiles"
    build(dotfiles, {"z": "", "claude/plans": None})
    links = {".zshrc": Link(str(dotfiles / "z")), ".claude": Link(str(dotfiles / "claude"))}
    build(home, {"loop": Link("loop"), ".config": Link("loop"), **links})
    call = SimpleNamespace(host="claude", payload={"scratchpad_dir": str(home / "scratch")})
    named = []

    def noting(real):
        return lambda path, **options: (named.append(str(path)), real(path, **options))[1]

    with closing(Roots(home)) as roots, (draft := Draft(roots)).folders:
        outside = Outside(call, View(draft), "/nowhere")
        with monkeypatch.context() as patched:
            for name in ("lstat", "readlink", "scandir", "listdir"):
                patched.setattr(os, name, noting(getattr(os, name)))
            assert outside.protection(Target(str(dotfiles / "z")), whole=False)
            assert not outside.protection(Target(str(dotfiles / "notes")), whole=False)
            assert outside.is_hosts_own(str(dotfiles / "claude/plans/p.md"))
            assert not outside.is_hosts_own(str(home / "scratch/f"))
    assert str(dotfiles / "z") in named
    assert [path for path in named if path.startswith(f"{home}/")] == []

"""Which paths outside the workspace concern the hook, and which are the host's own."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from functools import cached_property

from fsguard.errors import GuardError
from fsguard.fs.paths import is_within
from fsguard.hosts.payloads import HostCall
from fsguard.hosts.view import View
from fsguard.policy.targets import Target
from fsguard.protection.catalogue import Catalogue, is_protected
from fsguard.protection.spelling import fold

# For each host: the variable that moves its folder, that folder, and its plans, memory and scratch.
_OWN_FILES = {
    "claude": (
        "CLAUDE_CONFIG_DIR",
        "~/.claude",
        r"(plans|projects/[^/]+/memory|agent-memory)(/.+\.md)?|jobs/[^/]+/tmp/.+",
    ),
    "codex": ("CODEX_HOME", "~/.codex", r"memories/.+\.md"),
    "gemini": ("", "~/.gemini", r"tmp/.+\.md"),
    "cursor": ("", "~/.cursor", r"plans/.+\.md"),
    "copilot": ("COPILOT_HOME", "~/.copilot", r"session-state/[^/]+/(plan\.md|files/.+)"),
}


class Outside:
    def __init__(self, call: HostCall, view: View, state: str) -> None:
        self._call, self._view, self._state = call, view, fold(state)
        self._workspace = view.roots.primary

    @cached_property
    def home(self) -> str:
        return self._real(os.path.expanduser("~"))

    def is_hosts_own(self, real: str) -> bool:
        """These may be inside the workspace too, where that is the home folder."""
        folder, pattern = self._own_files
        if is_within(real, folder):
            return re.fullmatch(pattern, real[len(folder) + 1 :]) is not None
        scratch = self._scratch
        return bool(scratch) and is_within(real, scratch) and not is_within(real, self._workspace)

    def is_state(self, real: str) -> bool:
        return is_within(fold(real), self._state)

    def protection(self, target: Target, *, whole: bool) -> str | None:
        """Why a path is protected. `whole` is for a change to all that a folder holds."""
        vital = {self._workspace: "workspace", self.home: "home folder", self._state: "store"}
        for held, name in vital.items() if whole else ():
            if is_within(fold(held), fold(target.path)):
                return f"The whole {name} would be affected."
        # A link is protected wherever a protected path can lie below it, and so is a whole folder.
        kind = "link" if whole and is_within(target.path, self.home) else target.kind
        linked = (
            link + target.path[len(real) :]
            for link, real in self._dotfiles.items()
            if is_within(target.path, real)
        )
        for path in (target.path, *target.aliases, *linked):
            if (surface := self._catalogue.classify(path, kind)) and is_protected(surface):
                return surface.reason
        return None

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(resolve=self._real)

    @cached_property
    def _own_files(self) -> tuple[str, str]:
        variable, default, pattern = _OWN_FILES[self._call.host]
        return self._real(os.environ.get(variable) or os.path.expanduser(default)), pattern

    @cached_property
    def _scratch(self) -> str:
        scratch = self._call.payload.get("scratchpad_dir")
        return self._real(scratch) if isinstance(scratch, str) and scratch[:1] == "/" else ""

    @cached_property
    def _dotfiles(self) -> dict[str, str]:
        """Where each link leads that is at the top of the home folder or of a settings folder."""
        links: dict[str, str] = {}
        for folder in ("", ".config", *(own[1][2:] for own in _OWN_FILES.values())):
            top = os.path.join(self.home, folder)
            with suppress(OSError, GuardError):
                kinds = self._view.listing(self._real(top))
                paths = (os.path.join(top, name) for name, kind in kinds.items() if kind == "link")
                links |= {path: self._real(path) for path in paths}
        return links

    def _real(self, path: str) -> str:
        """By the walker, as any of these may lie in the workspace. A loop leads nowhere else."""
        path = path if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        with suppress(GuardError):
            return self._view.locate(path)[0]
        return path

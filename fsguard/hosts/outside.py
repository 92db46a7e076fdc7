"""Which paths outside the workspace concern the hook, and which are the host's own."""

from __future__ import annotations

import os
from functools import cached_property

from fsguard.fs.paths import is_within
from fsguard.hosts.payloads import HostCall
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
    def __init__(self, call: HostCall, workspace: str, state: str) -> None:
        self._call, self._workspace, self._state = call, workspace, fold(state)

    @cached_property
    def home(self) -> str:
        return os.path.realpath(os.path.expanduser("~"))

    def is_hosts_own(self, real: str) -> bool:
        """These may be inside the workspace too, where that is the home folder."""
        scratch = self._call.payload.get("scratchpad_dir")
        if isinstance(scratch, str) and os.path.isabs(scratch):
            scratch = os.path.realpath(scratch)
            if is_within(real, scratch) and not is_within(real, self._workspace):
                return True
        variable, default, pattern = _OWN_FILES[self._call.host]
        folder = os.path.realpath(os.environ.get(variable) or os.path.expanduser(default))
        if not is_within(real, folder):
            return False
        import re

        return re.fullmatch(pattern, real[len(folder) + 1 :]) is not None

    def is_state(self, real: str) -> bool:
        return is_within(fold(real), self._state)

    def protection(self, target: Target, *, whole: bool) -> str | None:
        """Why a path is protected. `whole` is for a change to all that a folder holds."""
        for held in (self._workspace, self.home, self._state) if whole else ():
            if is_within(fold(held), fold(target.path)):
                return f"it holds {held}"
        # A link is protected wherever a protected path can lie below it, and so is a whole folder.
        kind = "link" if whole and is_within(target.path, self.home) else target.kind
        for path in (target.path, *target.aliases):
            if (surface := self._catalogue.classify(path, kind)) and is_protected(surface):
                return surface.reason
        return None

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(resolve=os.path.realpath)

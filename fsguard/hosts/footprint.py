"""From the paths that a call names to the targets that the gate judges, and their snapshot."""

from __future__ import annotations

import stat
from collections.abc import Iterable
from contextlib import suppress

from fsguard.errors import GuardError
from fsguard.fs.paths import ancestors, is_within
from fsguard.hosts.outside import Outside
from fsguard.hosts.touches import Touch
from fsguard.hosts.view import View
from fsguard.policy.calls import Reason
from fsguard.policy.targets import Concern, Target
from fsguard.staging.steps import Entry

# More than this cannot be judged and snapshotted within the hook's deadline.
MAX_ENTRIES = 100_000

# Content that is not known ahead is taken for the worst: one that makes a git directory.
_UNKNOWN_CONTENT = "ref: "


class _TooMany(Exception):
    pass


class Footprint:
    def __init__(self, view: View, outside: Outside) -> None:
        self._view, self._outside, self._show = view, outside, view.roots.display
        self.reads: list[Target] = []
        self.inside: list[Target] = []
        self.beyond: list[Target] = []
        self.protected_beyond: list[tuple[Target, str]] = []
        self.barred: Reason | None = None
        self.concerns: list[Concern] = []
        self.snapshot: dict[str, Entry | None] = {}
        self.trees: list[str] = []
        """Paths that are free now, and may come to hold a whole tree."""
        self._sources: list[str] = []
        self._seen: set[tuple[object, ...]] = set()
        self.gap = ""
        """Why there is no snapshot."""

    def take(self, touches: Iterable[Touch], room: int) -> None:
        """`room` is how many bytes the snapshot may have."""
        try:
            for touch in touches:
                self._take(touch)
            self._take_snapshot(room)
        except _TooMany:
            self._give_up(f"it names more than the limit of {MAX_ENTRIES:,} entries")
        except PermissionError as error:
            self._give_up(f"{error.filename} cannot be read")

    @property
    def carried(self) -> list[str]:
        """The hashes of what is copied or moved: who approves that approves what arrives."""
        entries = map(self._view.draft.on_disk, filter(self._view.roots.contains, self._sources))
        return [] if self.gap else sorted(entry.digest for entry in entries if entry)

    def _give_up(self, why: str) -> None:
        self.gap, self.snapshot, self.trees = why, {}, []
        self.concerns.append(Concern("too_large_to_snapshot", f"It cannot be undone: {why}.", True))

    def _take(self, touch: Touch) -> None:
        view, verb = self._view, touch.verb
        if verb == "read":
            with suppress(GuardError, OSError):
                path, aliases = view.locate(touch.path)
                kind = "folder" if view.kind(path) == "folder" else "file"
                self.reads.append(Target(path, aliases + touch.aliases, kind))
            return
        # With a slash at its end, even `rm` goes through a link.
        follow = verb in ("write", "copy", "mkdir") or touch.path.endswith("/")
        path, aliases = view.locate(touch.path, follow=follow)
        present, aliases = view.kind(path), aliases + touch.aliases
        if verb in ("copy", "move"):
            self._take_arrival(touch, path, aliases)
        elif verb in ("mkdir", "link"):
            if (verb, present) != ("mkdir", "folder"):
                self._add(touch, path, aliases, "folder" if verb == "mkdir" else "link")
        else:
            whole = present == "folder" and (touch.deep or verb == "remove")
            self._add(touch, path, aliases, present or "file", whole=whole)
            for inner, kind in view.below(path) if whole and view.roots.contains(path) else ():
                self._add(touch, inner, tuple(a + inner[len(path) :] for a in aliases), kind)

    def _take_arrival(self, touch: Touch, path: str, aliases: tuple[str, ...]) -> None:
        view, copying = self._view, touch.verb == "copy"
        source = view.locate(touch.source, follow=copying)[0]
        kind = view.kind(source) or "file"
        inside = view.roots.contains(path)
        self._sources.append(source)
        if (kind, view.kind(path)) != ("folder", "folder"):
            self._add(touch, path, aliases, kind)
            if inside and view.kind(path) != "folder":
                self.trees.append(path)
        # A copy of the workspace in a scratch folder is no trust surface.
        if kind == "folder" and (inside or is_within(path, self._outside.home)):
            for inner, inner_kind in view.below(source):
                arrives = view.locate(touch.path + inner[len(source) :], follow=copying)
                self._add(touch, *arrives, inner_kind)
                self._sources.append(inner)

    def _add(
        self, touch: Touch, path: str, aliases: tuple[str, ...], kind: str, *, whole: bool = False
    ) -> None:
        if len(self.inside) + len(self.beyond) >= MAX_ENTRIES:
            raise _TooMany
        content = _UNKNOWN_CONTENT if touch.content is None else touch.content
        stays = touch.verb != "remove" and kind != "folder"
        start = (lambda: content[:256].encode(errors="replace")) if stays else None
        target = Target(path, aliases, "file" if kind == "special" else kind, start)
        if not self._view.roots.contains(path):
            self._add_beyond(target, touch, whole)
        elif not (touch.verb != "remove" and self._outside.is_hosts_own(path)):
            # One command can name a file twice, as `sed -i` both writes and replaces it.
            if not self._seen & {(*target[:3], True), (*target[:3], stays)}:
                self._seen.add((*target[:3], stays))
                self.inside.append(target)
            if touch.verb in ("write", "copy"):
                self._check_in_place(path)

    def _add_beyond(self, target: Target, touch: Touch, whole: bool) -> None:
        path, outside = target.path, self._outside
        if outside.is_state(path):
            self.barred = Reason("state_folder", f"{path} is in fsguard's own state folder.", path)
        if outside.is_hosts_own(path) and target.kind != "link":
            return
        self.beyond.append(target)
        if why := outside.protection(target, whole=whole):
            self.protected_beyond.append((target, why))
        # The host may take such a path for one of the workspace's, and so not ask.
        tops = [top for root in self._view.roots.all for top in (root.path, root.spelling)]
        for alias in set(target.aliases) - set(touch.aliases):
            if any(is_within(alias, top) for top in tops):
                message = f"{self._show(alias)} leads to {path}, outside the workspace."
                self.concerns.append(Concern("leaves_workspace", message, True))

    def _check_in_place(self, path: str) -> None:
        """A host writes into the file that is there, where a guard would replace it."""
        status = self._view.draft.folders.status(path)
        if status is None or not stat.S_ISREG(status.st_mode):
            return
        if status.st_nlink > 1:
            message = f"{self._show(path)} has other hard links, which would change with it."
            self.concerns.append(Concern("hard_link", message, True))
        if not status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
            message = f"{self._show(path)} is marked read-only."
            self.concerns.append(Concern("read_only_file", message, False))

    def _take_snapshot(self, room: int) -> None:
        draft, size = self._view.draft, 0
        for target in self.inside:
            draft.folders.trim()
            size += draft.size(target.path)
            if size > room:
                self._give_up(f"its snapshot would pass {room:,} bytes, a quarter of the quota")
                return
            self.snapshot[target.path] = entry = draft.on_disk(target.path)
            for folder in ancestors(target.path) if entry is None else ():
                if folder in self.snapshot or draft.kind(folder) == "folder":
                    break
                self.snapshot[folder] = draft.on_disk(folder)

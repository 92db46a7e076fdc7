"""Looks at the paths that a host names, which unlike a guard's may lie anywhere."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from fsguard.errors import EscapeError, GuardError
from fsguard.fs.paths import join
from fsguard.fs.reading import kind_of
from fsguard.staging.draft import Draft


class View:
    """Inside the roots it goes through the walker. Outside, it looks at names alone."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.roots = draft.roots

    def locate(self, typed: str, *, follow: bool = True) -> tuple[str, tuple[str, ...]]:
        """The real path, and its other spellings."""
        plain = os.path.normpath(typed)
        try:
            path, aliases, _ = self.draft.resolve(typed, follow=follow)
        except EscapeError as error:
            return error.leads_to, (plain,) * (plain != error.leads_to)
        except GuardError as error:
            if error.code not in ("not_found", "not_a_folder"):
                raise
            # What is in the way now may be gone by the time a command gets there.
            return self.locate(plain, follow=follow) if plain != typed else (plain, ())
        return path, aliases

    def kind(self, real: str) -> str | None:
        if self.roots.contains(real):
            return self.draft.kind(real)
        with suppress(OSError):
            return kind_of(os.lstat(real).st_mode)
        return None

    def kind_behind(self, typed: str) -> str | None:
        """What a path leads to, if it can be walked at all."""
        with suppress(GuardError, OSError):
            return self.kind(self.locate(typed)[0])
        return None

    def listing(self, real: str) -> dict[str, str]:
        if self.roots.contains(real):
            return self.draft.listing(real)
        with suppress(OSError):
            return {name: self.kind(join(real, name)) or "file" for name in os.listdir(real)}
        return {}

    def below(self, real: str) -> Iterator[tuple[str, str]]:
        """Each path in a folder's tree, with its kind."""
        waiting = [real]
        while waiting:
            folder = waiting.pop()
            for name, kind in self.listing(folder).items():
                yield (path := join(folder, name)), kind
                if kind == "folder":
                    waiting.append(path)

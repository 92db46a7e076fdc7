"""Users' path patterns: pathspec's matching, behind a look-up of their literal words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from fsguard.errors import ConfigError
from fsguard.policy.targets import Target
from fsguard.protection.spelling import fold, fold_case

T = TypeVar("T")

MAX_PATTERN = 1024

# pathspec's expressions backtrack, at a cost that grows with each wildcard.
MAX_STARS_IN_A_NAME = 4
MAX_DOUBLE_STARS = 3


class Places(NamedTuple):
    """What patterns are anchored to. For paths from git, `Places("/")` and a leading slash do."""

    workspace: str
    home: str = "/~"
    other_roots: tuple[str, ...] = ()
    locate: Callable[[str], str] = str
    """Finds the real path of a folder outside the workspace."""


def check_pattern(pattern: str) -> None:
    """Raise `ConfigError` if a pattern could never match."""
    names = pattern.removeprefix("./").strip("/").split("/")
    fault = ""
    if not pattern.strip() or names in ([""], ["."]):
        fault = "names nothing. Write ** for everything"
    elif len(pattern) > MAX_PATTERN:
        fault = f"is longer than the limit of {MAX_PATTERN:,} characters"
    elif {"", ".", ".."} & set(names) or "\0" in pattern:
        fault = "is not a plain path. Outside the workspace, start with // or ~/"
    elif names.count("**") > MAX_DOUBLE_STARS or any(
        name.count("*") > MAX_STARS_IN_A_NAME for name in names
    ):
        fault = f"is past the limit of {MAX_STARS_IN_A_NAME} * in a name or {MAX_DOUBLE_STARS} **"
    elif re.search(r"\\\w", pattern.replace("\\\\", "")):
        fault = "has a backslash between names. Write /"
    elif ("[" in pattern or "\\" in pattern) and Glob(pattern).expression is None:
        fault = "has a broken [ or \\. Put \\ before one that is meant literally"
    if fault:
        raise ConfigError(f"The pattern {pattern[:80]!r} {fault}.")


class Glob:
    """One gitignore pattern, with the `!` patterns that follow it. Compiled on first use."""

    def __init__(self, text: str, exceptions: Sequence[str] = ()) -> None:
        self.text = text
        self._exceptions = [Glob(exception) for exception in exceptions]

    @cached_property
    def expression(self) -> re.Pattern[str] | None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        text = f"\\{self.text}" if self.text.startswith(("#", "!")) else self.text
        # pathspec would take this ending for the folder itself, and so match the files in it.
        text = f"{text}*/" if text.endswith("/**/") else text
        try:
            source, _ = GitIgnoreSpecPattern.pattern_to_regex(text.replace("\n", "\0"))
            return re.compile(source) if isinstance(source, str) else None
        except (ValueError, re.error):
            return None

    def matches(self, path: str, is_folder: bool) -> bool:
        if not self._find(path, is_folder):
            return False
        if not self._exceptions:
            return True
        # As in git, an exception cannot reopen what is under a folder that still matches.
        folders = [(path[: slash.start()], True) for slash in re.finditer("/", path)]
        return any(
            self._names_itself(*place)
            and not any(e._names_itself(*place) for e in self._exceptions)
            for place in (*folders, (path, is_folder))
        )

    def _find(self, path: str, is_folder: bool) -> re.Match[str] | None:
        slash = "/" if is_folder and self.text.endswith("/") else ""
        # pathspec's wildcards miss a newline, and no path holds a NUL.
        return self.expression.search(path.replace("\n", "\0") + slash) if self.expression else None

    def _names_itself(self, path: str, is_folder: bool) -> bool:
        """Whether the pattern matches this very path, and not just a folder above it."""
        found = self._find(path, is_folder)
        # pathspec ends its match early for these, which hold at every depth below.
        if found and re.fullmatch(r"(.*/)?\*\*/?|(\*\*/)?\*/?", self.text):
            return is_folder or not self.text.endswith("/")
        return bool(found and found.end() >= len(path))


class Pattern(NamedTuple, Generic[T]):
    text: str
    value: T
    exceptions: Sequence[str] = ()
    base: str | None = None
    """What a leading slash stands for, if not the workspace."""


def with_exceptions(texts: Sequence[str]) -> Iterator[tuple[int, tuple[str, ...]]]:
    """The place of each pattern in a list, with the `!` patterns that come after it."""
    later: tuple[str, ...] = ()
    for place in reversed(range(len(texts))):
        if texts[place].startswith("!"):
            later += (texts[place][1:].removeprefix("./"),)
        else:
            yield place, () if texts[place].startswith(("/", "~/")) else later


class _Entry(NamedTuple):
    order: int
    prefix: str
    exact: Glob
    folded: Glob
    words: frozenset[str]
    """What a matching path must hold whole, between slashes and dots."""


class PatternSet(Generic[T]):
    """A `wide` set is for denying and asking: it takes the wider reading wherever there are two,
    and matches every spelling of a name. Any other takes the narrower, and matches exactly.
    """

    def __init__(self, patterns: Iterable[Pattern[T]], places: Places, *, wide: bool) -> None:
        self._wide = wide
        self._values: list[T] = []
        by_prefix: dict[str, list[_Entry]] = {}
        for order, pattern in enumerate(patterns):
            self._values.append(pattern.value)
            for base, text in _anchored(pattern, places, wide):
                prefix = base.rstrip("/") + "/"
                folded = Glob(fold_case(text), [*map(fold_case, pattern.exceptions)])
                entry = _Entry(
                    order, prefix, Glob(text, pattern.exceptions), folded, _words(folded)
                )
                for spelling in {fold_case(prefix), fold(prefix)}:
                    by_prefix.setdefault(spelling, []).append(entry)
        self._indexes = [(prefix, *_index(entries)) for prefix, entries in by_prefix.items()]

    def first(self, target: Target) -> T | None:
        """The value of the earliest pattern that matches the target or one of its aliases."""
        found = self._earliest(target.path, target.kind != "file")
        for alias in target.aliases:
            found = min(found, self._earliest(alias, target.kind != "file"))
        return self._values[found] if found < len(self._values) else None

    def _earliest(self, path: str, is_folder: bool) -> int:
        best = len(self._values)
        posix, windows = fold_case(path), fold(path)
        for spelling in (posix,) if posix == windows else (posix, windows):
            for prefix, by_word, by_fragment in self._indexes:
                if not spelling.startswith(prefix) or spelling == prefix:
                    continue
                relative = spelling[len(prefix) :]
                candidates = [entry for fragment, entry in by_fragment if fragment in relative]
                words = set(relative.replace(".", "/").split("/"))
                for word in by_word.keys() & words:
                    candidates += [entry for entry in by_word[word] if entry.words <= words]
                for order, start, exact, folded, _ in candidates:
                    if order < best and (
                        (self._wide and folded.matches(relative, is_folder))
                        or (path.startswith(start) and exact.matches(path[len(start) :], is_folder))
                    ):
                        best = order
        return best


def _anchored(pattern: Pattern[T], places: Places, wide: bool) -> set[tuple[str, str]]:
    """Each folder from which a pattern applies, with the gitignore pattern that applies there."""
    text = pattern.text
    if text.startswith(("//", "~/")):
        base, text = "/" if text[0] == "/" else places.home, text[1:]
        found = {(base, text), (places.locate(base), text)}
        if wide and (literal := re.match(r"[^*?\[\\]*(?=/.)", text)):
            found.add((places.locate(base.rstrip("/") + literal[0] or "/"), text[literal.end() :]))
        return found
    if text.startswith("/"):
        return {(pattern.base or places.workspace, text)}
    if not wide:
        return {(places.workspace, text[1:] if text.startswith("./") else text)}
    text = text.removeprefix("./")
    if text.endswith("/**") and text.count("/") == 1:
        text = f"**/{text}"
    return {(root, text) for root in (places.workspace, *places.other_roots)}


def _index(entries: list[_Entry]) -> tuple[dict[str, list[_Entry]], list[tuple[str, _Entry]]]:
    """File each entry under its rarest word, or if it has none, its longest literal fragment."""
    by_word: dict[str, list[_Entry]] = {}
    by_fragment: list[tuple[str, _Entry]] = []
    counts = Counter(word for entry in entries for word in entry.words)
    for entry in entries:
        if entry.words:
            rarest = min(entry.words, key=lambda word: (counts[word], -len(word)))
            by_word.setdefault(rarest, []).append(entry)
        else:
            by_fragment.append((max(re.split("[*?/]", _simple(entry.folded)), key=len), entry))
    return by_word, by_fragment


def _words(glob: Glob) -> frozenset[str]:
    words = re.split("[/.]", _simple(glob))
    return frozenset(word for word in words if word and "*" not in word and "?" not in word)


def _simple(glob: Glob) -> str:
    """The pattern, with everything from its first class or escape on as one wildcard."""
    return re.sub(r"[\[\\].*", "*", glob.text.rstrip(), flags=re.S)

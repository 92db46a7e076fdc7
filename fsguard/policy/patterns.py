"""Users' path patterns: pathspec's matching, behind a look-up of their literal words."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import takewhile
from typing import Generic, NamedTuple, TypeVar

from fsguard.fs.paths import ancestors
from fsguard.policy.globs import Effort, Glob
from fsguard.policy.targets import Target
from fsguard.protection.spelling import fold, fold_case

T = TypeVar("T")


class Detours(NamedTuple):
    """The links among the paths that patterns name outright."""

    names: dict[str, list[str]]
    """For a real path, the named ones that lead there."""

    links: dict[str, str]
    """For a link, the first named path that passes it."""


class Places(NamedTuple):
    """What patterns are anchored to. For paths from git, `Places("/")` and a leading slash do."""

    workspace: str
    home: str = "/~"
    other_roots: tuple[str, ...] = ()
    locate: Callable[[str], str] = str
    """Finds the real path of a folder outside the workspace."""

    link_finder: Callable[[Collection[str]], Callable[[], Detours]] | None = None
    """Makes a function that tells where some paths in the workspace lead at present."""


class Pattern(NamedTuple, Generic[T]):
    text: str
    value: T
    exceptions: tuple[str, ...] = ()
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
        self._named: dict[str, int] = {}
        self._on_the_way: dict[str, int] = {}
        # Most patterns of a list have the same exceptions.
        glob = cache(Glob)
        globs = cache(lambda texts, spell: [glob(spell(text)) for text in texts])
        for order, pattern in enumerate(patterns):
            self._values.append(pattern.value)
            for base, text in _anchored(pattern, places, wide):
                prefix = base.rstrip("/") + "/"
                exact = Glob(text, globs(pattern.exceptions, str))
                folded = Glob(fold_case(text), globs(pattern.exceptions, fold_case))
                entry = _Entry(order, prefix, exact, folded, _words(folded))
                for spelling in {fold_case(prefix), fold(prefix)}:
                    by_prefix.setdefault(spelling, []).append(entry)
                if wide:
                    self._note_literal_start(prefix, text, order)
        self._indexes = [(prefix, *_index(entries)) for prefix, entries in by_prefix.items()]
        finder = places.link_finder
        self._find_links = finder(self._named) if finder and self._named else None
        self._detours = Detours({}, {})

    def _note_literal_start(self, prefix: str, text: str, order: int) -> None:
        names = text.removeprefix("**/").strip("/").split("/")
        if literal := list(takewhile(frozenset("*?[\\").isdisjoint, names)):
            named = prefix + "/".join(literal)
            self._named.setdefault(named, order)
            holder = named if len(literal) < len(names) else named.rpartition("/")[0]
            self._on_the_way.setdefault(f"{fold(holder)}/", order)

    def follow_links(self) -> None:
        """Take in where the paths that the patterns name lead now. Once for each operation."""
        if self._find_links:
            self._detours = self._find_links()

    def first(self, target: Target, *, writing: bool = False) -> T | None:
        """The value of the earliest pattern that matches the target under any of its names."""
        path, is_folder = target.path, target.kind != "file"
        found = self._earliest(path, is_folder)
        for alias in target.aliases:
            found = min(found, self._earliest(alias, is_folder))
        if names := self._detours.names:
            for real in names.keys() & {path, *ancestors(path)}:
                for named in names[real]:
                    found = min(found, self._earliest(named + path[len(real) :], is_folder))
        if writing and target.kind == "link":
            found = min(found, self._earliest_through(path))
        return self._values[found] if found < len(self._values) else None

    def _earliest_through(self, link: str) -> int:
        """To make or remove a link on a pattern's way is to change all that lies behind it."""
        start = f"{fold(link)}/"
        orders = [order for way, order in self._on_the_way.items() if way.startswith(start)]
        if named := self._detours.links.get(link):
            orders.append(self._named[named])
        return min([self._earliest(f"{link}/*", False), *orders])

    def _earliest(self, path: str, is_folder: bool) -> int:
        best, effort = len(self._values), Effort()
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
                        (self._wide and folded.matches(relative, is_folder, effort))
                        or (
                            path.startswith(start)
                            and exact.matches(path[len(start) :], is_folder, effort)
                        )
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

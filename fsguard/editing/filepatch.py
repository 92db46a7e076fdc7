"""What a patch does to one file, whichever format it came in."""

from typing import NamedTuple, Protocol

from fsguard.editing.encoding import find_bom
from fsguard.editing.limits import check_size
from fsguard.errors import EditError


class Change(Protocol):
    def apply(self, data: bytes, path: str, encoding: str | None) -> bytes: ...


class FilePatch(NamedTuple):
    """One file's part of a patch. The paths are as the patch gave them, and not yet checked."""

    source: str | None
    """None if the file is added."""
    path: str | None
    """None if the file is deleted. Differs from `source` for a rename or a copy."""
    change: Change | None = None
    copy: bool = False
    executable: bool | None = None
    """None leaves the mode as it is."""
    link: bool = False
    """The content is a symbolic link's text."""
    overwrite: bool = False
    """An add or a move may replace an existing file, and emptied folders stay."""
    simultaneous: bool = False
    """`source` means the file as it was before this commit."""
    next_commit: bool = False
    """In a series, this file is the first of a later commit."""

    @property
    def changes_content(self) -> bool:
        """Whether `apply` needs the file's content."""
        return self.change is not None

    def apply(self, data: bytes, *, encoding: str | None = None) -> bytes:
        """The new content, given that of `source` (empty for an add)."""
        if self.change is None:
            return data
        name = self.source or self.path or ""
        result = self.change.apply(data, name, None if self.link else encoding)
        check_size(len(result), "the result", name)
        if self.path is not None:
            return result
        if result != find_bom(result)[0]:
            raise EditError(
                f"{name}: the patch deletes the file, but the file holds more than it removes.",
                code="hunk_mismatch",
                path=name,
                next_step="Read the file again. If it should still go, remove it directly.",
            )
        return b""

"""Says how to install what an adapter needs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from fsguard.errors import ConfigError


class MissingExtraError(ConfigError, ImportError):
    code = "missing_extra"


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Wraps the imports of an extra's packages, which may be absent or too old."""
    try:
        yield
    except ImportError as error:
        if (error.name or "").partition(".")[0] == "fsguard":
            raise
        raise MissingExtraError(
            f"This needs fsguard's {extra} extra: {error}.",
            next_step=f'In a clone of fsguard, run: pip install ".[{extra}]"',
        ) from error

"""Which content of the workspace's settings files a person has trusted."""

from __future__ import annotations

import hashlib
import os

from fsguard.store.database import Store


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def trusted(store: Store) -> dict[str, str]:
    """The digest for each file."""
    rows = store.query("SELECT file, digest FROM trusted") if store.exists else []
    return {os.fsdecode(file): known for file, known in rows}


def trust(store: Store, file: str, data: bytes) -> None:
    values = (os.fsencode(file), digest(data))
    store.execute("INSERT OR REPLACE INTO trusted VALUES (?, ?)", values, flush=True)


def distrust_all(store: Store) -> int:
    return store.execute("DELETE FROM trusted", flush=True) if store.exists else 0

"""What a caller is told of a change that has landed."""

from __future__ import annotations

from fsguard.receipts import Receipt
from fsguard.staging.draft import Draft
from fsguard.store.rows import Row


def receipt_of(draft: Draft, row: Row) -> Receipt:
    show = draft.roots.display
    split = []
    for path, before, after, _ in draft.steps:
        if before and after and before.hard_links > 1 and before.kind == "file":
            split.append(show(path))
    skipped = tuple(map(show, draft.skipped))
    return Receipt(row.id, row.action, row.paths, tuple(split), skipped, draft.replacements)

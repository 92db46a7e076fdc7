"""The size limit on everything that is edited in memory."""

from fsguard.errors import EditError

MAX_BYTES = 256 << 20


def check_size(size: int, what: str, path: str | None = None) -> None:
    """Refuse `what` if it is past the limit."""
    if size > MAX_BYTES:
        where = f"{path}: {what}" if path else what.capitalize()
        raise EditError(
            f"{where} is past the limit of {MAX_BYTES >> 20} MiB for edits and patches.",
            code="too_large",
            path=path,
            next_step="Write the whole file instead; writing has no limit.",
        )

"""`fsguard hook`. Most hosts let a call through when a hook crashes, so every failure blocks."""

from __future__ import annotations

import faulthandler
import os
import sys
from _thread import LockType, allocate_lock, start_new_thread

from fsguard.errors import GuardError, os_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser, Namespace
    from typing import Any

HOSTS = ("claude", "codex", "gemini")

# `fsguard install` has the host wait ten seconds longer.
DEADLINE_SECONDS = 50

_GRACE_SECONDS = 3

BLOCK = 2
"""With a reason on stderr and nothing on stdout, the one refusal that every host honours."""


def add_hook_arguments(parser: ArgumentParser) -> None:
    from fsguard.cli.gating import add_gate_arguments
    from fsguard.cli.options import natural

    parser.add_argument("host", choices=HOSTS, metavar="HOST", help=", ".join(HOSTS))
    parser.add_argument(
        "--deadline",
        type=natural,
        default=DEADLINE_SECONDS,
        metavar="SECONDS",
        help=f"block the call after this long ({DEADLINE_SECONDS}), within the host's timeout",
    )
    add_gate_arguments(parser)


def run_hook(args: Namespace) -> int:
    """Judge the tool call on standard input, and keep what undo needs.

    An agent runs this before and after each call, once `fsguard install` has connected it.

    Examples:
      fsguard hook claude < payload.json
      fsguard hook codex --deny 'Edit(migrations/**)' < payload.json
    """
    from fsguard.cli.gating import gate_options

    options = gate_options(args)
    options.pop("handler")  # The terminal, if there is one, is the agent's.
    return answer(args.host, args.root, options, args.deadline)


def answer(host: str, root: str | None, options: dict[str, Any], deadline: int) -> int:
    working = allocate_lock()
    working.acquire()
    deadline = min(deadline, 86_400)
    start_new_thread(_watch, (deadline, working))
    # A parser in C can keep that thread from running. This exit is 1, which the installed
    # command turns into a block.
    faulthandler.dump_traceback_later(deadline + _GRACE_SECONDS, exit=True, file=2)
    try:
        reply = _reply(host, root, options)
    except GuardError as error:
        from fsguard.cli.output import report_error

        report_error(error, as_json=False)
        return BLOCK
    finally:
        faulthandler.cancel_dump_traceback_later()
        working.release()
    if reply:
        import json

        print(json.dumps(reply), flush=True)
    return 0


def _reply(host: str, root: str | None, options: dict[str, Any]) -> dict[str, Any]:
    from fsguard.cli.options import find_root
    from fsguard.hosts import hook, payloads

    payload = payloads.decode(sys.stdin.buffer.read(payloads.MAX_PAYLOAD_BYTES + 1))
    call = payloads.read_call(payload, host)
    if call is None:
        return {}
    try:
        root = root or find_root(call.project)
        return hook.respond(call, root, options, host_asks=hook.shows_asks(call))
    except (GuardError, OSError) as cause:
        error = (
            os_failure(cause.errno, str(cause.filename)) if isinstance(cause, OSError) else cause
        )
        if call.is_after:
            error.message = f"The call has run, but cannot be undone. {error.message}"
        raise error from None


def _watch(deadline: int, working: LockType) -> None:
    """A thread, as a signal's handler would not run while SQLite waits for a lock."""
    if not working.acquire(timeout=deadline):
        try:
            os.write(
                2, f"fsguard: No answer within {deadline} s, so the call is blocked.\n".encode()
            )
        finally:
            os._exit(BLOCK)

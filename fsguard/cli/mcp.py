"""`fsguard mcp`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from fsguard.cli.gating import add_gate_arguments, gate_options
from fsguard.cli.output import warn
from fsguard.errors import ConfigError
from fsguard.fs.roots import Roots
from fsguard.hosts.extras import needing
from fsguard.hosts.mcp.workspace import Workspace, expand_home


def add_mcp_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "roots", nargs="+", metavar="ROOT", help="a folder to serve; the first is the workspace"
    )
    parser.add_argument(
        "--no-elicitation",
        action="store_true",
        help="leave every ask to `fsguard approve`, not to the client",
    )
    parser.add_argument(
        "--ignore-client-roots",
        action="store_true",
        help="serve every ROOT, whatever roots the client names",
    )
    add_gate_arguments(parser)


def run_mcp(args: Namespace) -> int:
    """Serve guarded file tools to an MCP client, on standard input and output.

    It has the reference filesystem server's 14 tools, and apply_patch, delete,
    history and undo. The first ROOT's settings and history apply to all.

    Examples:
      fsguard mcp ~/project
      fsguard mcp ~/project ~/notes --mode default --deny 'Read(.env)'
    """
    first, *others = _usable(args)
    with needing("mcp"):
        from fsguard.hosts.mcp.asking import handler
        from fsguard.hosts.mcp.server import FileServer

    options = gate_options(args)
    options["handler"] = handler
    workspace = Workspace(first, extra_roots=others, **options)
    with workspace:
        elicit, narrow = not args.no_elicitation, not args.ignore_client_roots
        FileServer(workspace, elicit=elicit, narrow=narrow).run()
    return 0


def _usable(args: Namespace) -> list[str]:
    """An unplugged disk among the further roots is no reason to serve nothing.

    The first must be there, as its settings hold the rules for all.
    """
    start = os.path.join(os.getcwd(), args.root or "")
    usable: list[str] = []
    for path in (os.path.join(start, expand_home(root)) for root in args.roots):
        try:
            Roots(path).close()
            usable.append(path)
        except ConfigError as error:
            if not usable:
                raise
            warn(f"{error.message} It is left out.")
    return usable

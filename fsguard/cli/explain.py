"""`fsguard explain`."""

from __future__ import annotations

import os
from argparse import ArgumentParser, Namespace

from fsguard.cli.gating import add_gate_arguments, gate_options
from fsguard.cli.options import add_json, typed_path, workspace
from fsguard.cli.output import print_json, say
from fsguard.cli.state import opened_store
from fsguard.gate import Gate
from fsguard.policy.calls import Decision
from fsguard.store import sessions


def add_explain_arguments(parser: ArgumentParser) -> None:
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("path", nargs="?", metavar="PATH", help="a file to write")
    what.add_argument("--shell", metavar="COMMAND", help="a shell command to run")
    parser.add_argument("--read", action="store_true", help="read PATH instead of writing it")
    parser.add_argument("--confined", action="store_true", help="as `fsguard run` would run it")
    add_json(parser)
    add_gate_arguments(parser)


def run_explain(args: Namespace) -> int:
    """Say what the gate would answer, and show each step. Changes nothing, and exits 0.

    Examples:
      fsguard explain .github/workflows/ci.yml
      fsguard explain --shell 'pytest && git push' --mode yolo
    """
    options = gate_options(args)
    if args.session is not None:
        with opened_store(args) as store:
            # Explaining must not be what starts a session.
            if not any(row.name == args.session for row in sessions.listing(store)):
                del options["session"]
    with Gate(workspace(args), **options) as gate:
        if args.shell is None:
            tool = "Read" if args.read else "Edit"
            call = gate.tool_call(tool, {"file_path": typed_path(args, args.path)})
        else:
            cwd = "." if args.root is not None else os.getcwd()
            call = gate.shell_call(args.shell, confined=args.confined, cwd=cwd)
        decision, granted = gate.decide(call), gate.is_granted(call)
        if args.json:
            print_json({**decision.as_dict(), "mode": gate.mode, "granted": granted})
        else:
            _show(decision, f"{gate.mode}{' with bypass' * gate.bypass}", granted)
    return 0


def _show(decision: Decision, mode: str, granted: bool) -> None:
    immune = decision.immune and decision.behavior == "ask"
    say(f"{decision.behavior}{' (immune)' * immune}: {decision.reason}")
    if granted:
        say("A person's grant covers it for now.")
    say("")
    say(f"  capability  {decision.capability}")
    say(f"  mode        {mode}")
    if rule := decision.rule:
        say(f"  rule        {rule.text}")
        say(f"  source      {rule.source}{f' ({rule.file})' if rule.file else ''}")
    say("")
    for number, (step, outcome) in enumerate(decision.steps, 1):
        say(f"{'>' if number == decision.step else ' '} {number}. {step:<50}{outcome}")

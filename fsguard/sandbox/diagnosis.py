"""Why bubblewrap could not start a command, and what to do about it."""

from __future__ import annotations

import os
from contextlib import suppress

from fsguard.sandbox.confinement import Confinement, SandboxError
from fsguard.sandbox.mounts import mounted_below
from fsguard.sandbox.runs import RunFolder
from fsguard.text import listed

_OR_LIVE = "Or use --live, which needs no overlay but has no undo."
_NAMESPACE_WORDS = ("namespace", "uid map", "uid_map", "loopback", "mount proc", "slave", "pivot")
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")


def diagnose(program: str, complaint: str, wanted: Confinement, run: RunFolder) -> SandboxError:
    complaint = complaint.strip().removeprefix("bwrap: ") or "it gave no reason"
    code, cause, fix = _cause(program, complaint.lower(), wanted, run)
    message = f"{cause} The command was not run.\n{program}: {complaint[:500]}"
    return SandboxError(message, code=code, next_step=fix)


def _cause(program: str, said: str, wanted: Confinement, run: RunFolder) -> tuple[str, str, str]:
    if "unknown option" in said or "setuid" in said:
        fix = "Install bubblewrap 0.11 or later, not setuid; conda-forge has one."
        return (
            "old_bubblewrap",
            "This bubblewrap is too old, or is installed setuid.",
            f"{fix} {_OR_LIVE}" if "overlay" in said else fix,
        )
    if "overlay" in said:
        return ("no_overlay", *_overlay_cause(wanted, run))
    if "maximum number of arguments" in said:
        cause = "There are more protected paths than bubblewrap can mount: about 2,500."
        return "too_large", cause, "Leave out --live: a staged command has no such limit."
    if any(word in said for word in _NAMESPACE_WORDS):
        return ("no_namespaces", *_namespace_cause(program))
    return "no_sandbox", "bubblewrap could not set up the sandbox.", "Run `fsguard doctor`."


def _overlay_cause(wanted: Confinement, run: RunFolder) -> tuple[str, str]:
    if inner := [point for root in wanted.roots for point in mounted_below(root)]:
        return (
            f"An overlay cannot cover a workspace with a mount in it: {listed(inner, 3)}.",
            f"Mount that outside the workspace, and link to it. {_OR_LIVE}",
        )
    return (
        f"The kernel refused an overlay that keeps its changes in {run.path}.",
        "That needs Linux 5.11 or later, and XDG_STATE_HOME on a local filesystem that is no "
        f"overlay itself: in a container, a volume. {_OR_LIVE}",
    )


def _namespace_cause(program: str) -> tuple[str, str]:
    if os.geteuid() and _setting("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return (
            "AppArmor keeps bubblewrap from using a user namespace, as on Ubuntu 24.04 and later.",
            f"As root, put `abi <abi/4.0>, profile bwrap {program} flags=(unconfined) "
            "{ userns, }` in /etc/apparmor.d/bwrap, then run `systemctl reload apparmor`.",
        )
    for name, value in (
        ("user/max_user_namespaces", 10000),
        ("kernel/unprivileged_userns_clone", 1),
    ):
        if _setting(name) == "0":
            fix = f"As root, run `sysctl -w {name.replace('/', '.')}={value}`."
            return "User namespaces are switched off.", fix
    where = "This container" if any(map(os.path.exists, _CONTAINER_MARKS)) else "This system"
    return (
        f"{where} does not let bubblewrap make its namespaces.",
        "Run fsguard outside any other sandbox, or start the container with `--security-opt "
        "seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
        "systempaths=unconfined`.",
    )


def _setting(name: str) -> str | None:
    with suppress(OSError), open(f"/proc/sys/{name}", encoding="ascii") as file:
        return file.read().strip()
    return None

"""Adds rules to one settings file, keeping its comments, its BOM and its line endings."""

from __future__ import annotations

import codecs
import os
from collections.abc import Sequence
from contextlib import suppress

from fsguard.errors import ConfigError, GuardError
from fsguard.fs import syscalls
from fsguard.fs.folders import Folders
from fsguard.fs.metadata import Metadata, apply_metadata, read_metadata
from fsguard.fs.reading import open_file
from fsguard.fs.roots import Roots
from fsguard.fs.walker import resolve
from fsguard.policy.rules import Rule, is_own_tool
from fsguard.policy.terms import Source
from fsguard.settings.files import SettingsFiles
from fsguard.settings.merging import needs_trust
from fsguard.settings.parsing import decode, parse_settings
from fsguard.store import trust


def save_rules(files: SettingsFiles, source: Source, behavior: str, rules: Sequence[Rule]) -> bool:
    """Whether the rules are on the disk, and will be in force from there."""
    path = files.paths[source]
    try:
        # The transaction keeps two processes from each saving over the other.
        with files.store.transaction(flush=True):
            old = files.read(path) or b""
            layer = parse_settings(old, path, source, files.tools)
            if files.is_inside(source, path):
                vouched = trust.trusted(files.store).get(path) == trust.digest(old)
                vouched = vouched or not needs_trust(layer)
                # Trusting the new content would trust all that somebody else put there.
                if behavior == "allow" and not vouched:
                    return False
            else:
                vouched = False
            new = _with_rules(old, path, behavior, rules)
            parse_settings(new, path, source, files.tools)
            if vouched:
                trust.trust(files.store, path, new)
            _write(files, source, new)
    except (OSError, ValueError, GuardError):
        return False
    return True


def _with_rules(old: bytes, path: str, behavior: str, rules: Sequence[Rule]) -> bytes:
    import tomlkit

    document = tomlkit.parse(decode(old, path).replace("\r\n", "\n"))
    listed = document.setdefault("permissions", {}).setdefault(behavior, [])
    listed.extend(rule.text for rule in rules if rule.text not in listed)
    # Or the commands, and every other program in this workspace, would refuse the file.
    if tools := [rule.tool for rule in rules if is_own_tool(rule.tool)]:
        named = document.setdefault("tools", [])
        named.extend(tool for tool in tools if tool not in named)
    text = tomlkit.dumps(document).replace("\n", "\r\n" if b"\r\n" in old else "\n")
    return text.encode("utf-8-sig" if old.startswith(codecs.BOM_UTF8) else "utf-8")


def _write(files: SettingsFiles, source: Source, content: bytes) -> None:
    path = files.paths[source]
    if source is Source.USER:
        os.makedirs(os.path.dirname(path), exist_ok=True)
    if files.roots.contains(path):
        with Folders(files.roots) as folders:
            # A link in the workspace could steer this write into any other file.
            if resolve(files.roots, path, folders.probe).path != path:
                raise ConfigError(f"{path} is a link.")
            _replace(folders, path, content)
        return
    path = os.path.realpath(path)
    roots = Roots(os.path.dirname(path))
    try:
        _replace(Folders(roots), path, content)
    finally:
        roots.close()


def _replace(folders: Folders, path: str, content: bytes) -> None:
    folder, name = folders.parent(path)
    metadata = Metadata()
    with suppress(FileNotFoundError):
        fd, status = open_file(folders, path)
        with open(fd, "rb"):
            metadata = read_metadata(fd, status)
    staged = f".fsguard-{os.urandom(4).hex()}"
    fd = syscalls.open_at(folder, staged, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666)
    try:
        apply_metadata(fd, metadata)
        syscalls.write_all(fd, content)
        syscalls.flush(fd)
        os.rename(staged, name, src_dir_fd=folder, dst_dir_fd=folder)
    except BaseException:
        os.unlink(staged, dir_fd=folder)
        raise
    finally:
        os.close(fd)
    syscalls.flush(folder)

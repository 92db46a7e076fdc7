"""Bytes to bytes: replacement, patches and diffs. No I/O."""

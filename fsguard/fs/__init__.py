"""Descriptors: system calls, the one path walker, metadata. Knows no policy."""

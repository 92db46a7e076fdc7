"""Confines a command, and reads back what it wrote."""

"""What may happen. Pure: no I/O, no hooks, nothing shown."""

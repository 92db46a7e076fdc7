"""The command line: one small module for each group of commands, imported on demand."""

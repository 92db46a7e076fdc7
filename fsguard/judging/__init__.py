"""Looks at the disk to describe a call, so that the evaluator need not."""

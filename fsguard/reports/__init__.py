"""Findings, and the formats in which `check` and `audit` print them."""

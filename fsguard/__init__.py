"""A race-proof write guard and protected-path auditor for coding agents."""

"""The parts of `Guard`: where staging meets the gate."""

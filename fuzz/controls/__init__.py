"""Small tools with known flaws, and a sound one, by which the fuzzer itself is tested."""

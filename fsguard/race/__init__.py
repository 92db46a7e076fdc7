"""The race fuzzer. To it every tool is a black box, fsguard included."""

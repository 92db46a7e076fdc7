"""`fsguard mcp`: the reference filesystem server's tools, through a guard."""

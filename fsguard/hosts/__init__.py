"""Ways for agents to reach the guard: hook protocols, the MCP server and SDK adapters."""

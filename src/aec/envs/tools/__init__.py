"""Environments made from a user's tools: Python functions, or an MCP server."""

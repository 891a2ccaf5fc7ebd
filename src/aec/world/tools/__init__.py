"""A world of tools, whose calls cannot be listed: the tool is chosen first, and then each argument."""

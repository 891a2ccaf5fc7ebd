"""Text as it comes: tokens, numbers, lines, records and commands. Only a little English grammar is built in."""

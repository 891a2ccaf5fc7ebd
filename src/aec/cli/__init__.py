"""The `aec` command."""

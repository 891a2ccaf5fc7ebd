"""Baselines' weights on disk."""

from pathlib import Path

from aec.memory import Identity


def checkpoint_identity(path: Path) -> Identity | None:
    """Who wrote this checkpoint, or None if the file is not in the safetensors format."""
    return None

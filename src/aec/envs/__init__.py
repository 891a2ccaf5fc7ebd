"""The built-in text environments. Importing this package registers them with Gymnasium."""

from aec.envs import adventures, alfworld, babyai, classics
from aec.envs.registry import built_in, make

babyai.register()
adventures.register()
alfworld.register()
classics.register()

__all__ = ["built_in", "make"]

"""The built-in text environments. Importing this package registers them with Gymnasium."""

from aec.envs import adventures, babyai
from aec.envs.registry import built_in, make

babyai.register()
adventures.register()

__all__ = ["built_in", "make"]

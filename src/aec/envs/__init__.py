"""The built-in text environments. Importing this package registers them with Gymnasium."""

from aec.envs import adventures, alfworld, babyai, classics, gridworlds, scienceworld, web
from aec.envs.registry import built_in, make

babyai.register()
adventures.register()
alfworld.register()
scienceworld.register()
classics.register()
gridworlds.register()
web.register()

__all__ = ["built_in", "make"]

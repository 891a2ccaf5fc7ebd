"""The agent for worlds without a grid: text adventures, tools and menus."""

from aec.agents.commands.policy import CommandPolicy, Options

__all__ = ["CommandPolicy", "Options"]

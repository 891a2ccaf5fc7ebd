"""The Python interface: `Agent` and `evaluate`."""

from aec.api.agent import Agent, evaluate
from aec.api.results import Result

__all__ = ["Agent", "Result", "evaluate"]

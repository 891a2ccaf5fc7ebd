"""The episodic memory: one SQLite store, keyed by text for agents and by vectors for everyone else."""

from aec.memory.agent_memory import AgentMemory
from aec.memory.episodic import EpisodicMemory
from aec.memory.prediction import Prediction
from aec.memory.records import Entry, Evidence, Identity, Step
from aec.memory.store import read_identity

__all__ = ["AgentMemory", "Entry", "EpisodicMemory", "Evidence", "Identity", "Prediction", "Step", "read_identity"]

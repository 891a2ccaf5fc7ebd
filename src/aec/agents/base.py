"""What the agents that keep a memory file have in common."""

from aec.agents.parts import Parts


class Remembering:
    """The part of a `Policy` that follows from its memory."""

    lanes = 1

    def __init__(self, parts: Parts) -> None:
        self.memory = parts.memory

    @property
    def episodes(self) -> int:
        return self.memory.episodes

    def pause(self) -> None:
        self.memory.pause()

    def flush(self) -> None:
        self.memory.flush()

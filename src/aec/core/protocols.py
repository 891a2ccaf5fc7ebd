"""What an agent must provide to run in the loop."""

from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from aec.core.records import Decision, Explanation, Percept, Transition

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class View(Protocol):
    """The latest observation and info as the environment gave them, and its action space. A teacher gets these."""

    observation: Any
    info: Any
    space: Any


class Start(Struct, frozen=True):
    """How an episode begins. `rng` is the episode's only source of chance, so that runs repeat."""

    percept: Percept
    rng: Random
    learning: bool
    description: str = ""
    view: View | None = None


class Episode(Protocol):
    """An agent's working state for one episode."""

    def act(self) -> Decision:
        """Choose one of the latest percept's actions."""

    def observe(self, transition: Transition) -> None:
        """Take in what followed an action. In a recording it comes with no `act` before it."""

    def explain(self) -> Explanation:
        """Say why the last `act` chose as it did. Only observers call this, so `act` need not prepare it."""

    def finish(self) -> None:
        """Learn from the ended episode, and make that durable. Called only in training, and never concurrently."""


class Policy(Protocol):
    """An agent's lasting state."""

    @property
    def episodes(self) -> int:
        """How many episodes it has learned from, so that further training meets new ones."""

    @property
    def lanes(self) -> int:
        """How many episodes it wants to play at once, each in a thread.

        Above 1, only `finish` may change what episodes share.
        """

    def begin(self, start: Start) -> Episode: ...

    def pause(self) -> None:
        """Called after each episode of a loop that the user owns. As `flush`, but a costly save may wait for it."""

    def flush(self) -> None:
        """Called when a training run ends, however it ends, and at closing. Save whatever `finish` has not."""


class Encoder(Protocol):
    """A fixed sentence encoder."""

    @property
    def name(self) -> str:
        """What identifies its vectors. Asking does not load the model."""

    def encode(self, texts: Sequence[str]) -> "NDArray[np.float32]":
        """One unit vector a text."""

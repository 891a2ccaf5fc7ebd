"""Figure 3: whether states that lie close together have the same best action."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, cast

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from aec.api import Agent
from aec.core.loop import episode_seed
from aec.core.protocols import Start
from aec.core.records import Recording
from aec.envs import make
from aec.envs.experts import expert_recording
from aec.experiments.protocol import NEIGHBOURS_TASK
from aec.experiments.sweep.plan import Run

ACTIONS = ("turn left", "turn right", "go forward")
STATES_PER_ACTION = 100
MAX_K = 10

Vectors = NDArray[np.float32]


class State(NamedTuple):
    """The moment before one of the expert's steps, whose action is the state's label."""

    recording: Recording
    step: int

    @property
    def action(self) -> str:
        return self.recording.transitions[self.step].action


class Agreement(Struct, frozen=True):
    """`shares[k - 1]` is the share of a state's k nearest others that have its action, averaged over states."""

    representation: str
    seed: int
    shares: tuple[float, ...]


def sample_states(seed: int) -> list[State]:
    """At most one state an episode, so that no state finds its own past among its neighbours."""
    env, chance = make(NEIGHBOURS_TASK), Random(seed)
    found: dict[str, list[State]] = defaultdict(list)
    for index in count():
        wanted = [action for action in ACTIONS if len(found[action]) < STATES_PER_ACTION]
        if not wanted:
            break
        recording = expert_recording(env, episode_seed(seed, index, learning=False))
        if steps := [step for step, taken in enumerate(recording.transitions) if taken.action in wanted]:
            state = State(recording, chance.choice(steps))
            found[state.action].append(state)
    states = [state for action in ACTIONS for state in found[action]]
    # Equal keys are common, and their order decides which of them count as nearest.
    chance.shuffle(states)
    return states


def agreement(vectors: Vectors, labels: Sequence[str]) -> tuple[float, ...]:
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    similarity = np.round(unit.astype(np.float64) @ unit.T, 6)
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, :MAX_K]
    actions = np.array(list(labels))
    same = (actions[nearest] == actions[:, None]).mean(axis=0)
    return tuple((same.cumsum() / np.arange(1, len(same) + 1)).tolist())


def representations(run: Run) -> tuple[str, str]:
    """The representation that a trained agent gives, and its untrained or raw counterpart."""
    if run.agent == "drrn":
        return f"{run.label}, {run.frames:,} frames", f"{run.label}, untrained"
    return f"{run.label}'s abstraction", "raw text"


def measure(run: Run, memory: Path) -> list[Agreement]:
    states = sample_states(run.seed)
    with Agent(memory=memory, **run.options) as agent:
        if run.agent == "drrn":
            with Agent(run.agent, **run.options) as untrained:
                vectors = _encodings(agent, states), _encodings(untrained, states)
        else:
            encode = agent.parts.encoder.encode
            vectors = encode([_abstraction(agent, state) for state in states]), encode(list(map(_raw_text, states)))
    labels = [state.action for state in states]
    return [
        Agreement(name, run.seed, agreement(found, labels))
        for name, found in zip(representations(run), vectors, strict=True)
    ]


def _encodings(agent: Agent, states: Sequence[State]) -> Vectors:
    method = cast(Any, agent.policy).method
    return np.stack([method.state_vectors(state.recording)[state.step] for state in states])


def _abstraction(agent: Agent, state: State) -> str:
    episode = agent.policy.begin(Start(state.recording.first, Random(0), learning=False))
    for transition in state.recording.transitions[: state.step]:
        episode.observe(transition)
    episode.act()
    return episode.explain().abstraction


def _raw_text(state: State) -> str:
    percept = state.recording.transitions[state.step - 1].percept if state.step else state.recording.first
    return f"{percept.mission}\n{percept.text}"

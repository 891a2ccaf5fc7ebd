"""Trying an environment against the contract, with a fix for each fault that is found."""

from collections.abc import Iterator
from random import Random
from typing import Literal

from gymnasium import spaces
from msgspec import Struct

from aec.core.actions import allowed_actions
from aec.core.contract import Env, TextEnv
from aec.core.errors import AecError
from aec.core.loop import episode_seed
from aec.core.records import Percept, Recording, Transition
from aec.core.tools import random_call


class Finding(Struct, frozen=True):
    """An error stops an agent from running. A warning may stop it from learning."""

    level: Literal["error", "warning"]
    message: str


class Checkup(Struct, frozen=True):
    """What random play found. `success` is the random policy's."""

    episodes: int
    steps: int
    success: float
    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        return all(finding.level != "error" for finding in self.findings)


def check_env(env: Env, episodes: int = 20, max_steps: int = 200, seed: int = 0) -> Checkup:
    """Play some episodes at random, and say what is wrong."""
    text_env, played = TextEnv(env), list[Recording]()
    indices: dict[str, set[int]] = {}
    seeds = [episode_seed(seed, index, learning=True) for index in range(episodes)]
    try:
        for reset_seed in seeds:
            played.append(_play(text_env, reset_seed, max_steps, indices))
        replayed = _play(text_env, seeds[0], max_steps, indices)
    except AecError as error:
        findings = [Finding("error", f"In episode {len(played) + 1}: {error}")]
    else:
        findings = [
            *_errors(env, played),
            *(Finding("warning", text) for text in (*_warnings(played, replayed, max_steps), *_moved(indices))),
        ]
    wins = sum(episode.transitions[-1].success for episode in played)
    steps = sum(len(episode.transitions) for episode in played)
    return Checkup(len(played), steps, wins / max(len(played), 1), tuple(findings))


def _play(env: TextEnv, seed: int, max_steps: int, indices: dict[str, set[int]]) -> Recording:
    """Play one episode. Where `step` takes an index, note each name's in `indices`."""
    # An environment may draw from Random(seed) itself, and the choices must not follow its draws.
    rng, transitions = Random(f"check {seed}"), list[Transition]()
    first = percept = env.reset(seed)
    while len(transitions) < max_steps and not (transitions and transitions[-1].done):
        if percept.actions and isinstance(env.space, spaces.Discrete):
            for name, index in allowed_actions(env.info, env.space).items():
                indices.setdefault(name, set()).add(index)
        transitions.append(env.step(random_call(percept.tools, rng) if percept.tools else rng.choice(percept.actions)))
        percept = transitions[-1].percept
    return Recording(first, tuple(transitions))


def _choices(played: list[Recording]) -> list[Percept]:
    """Every percept in which an action had to be chosen."""
    return [p for episode in played for p in (episode.first, *(t.percept for t in episode.transitions if not t.done))]


def _errors(env: Env, played: list[Recording]) -> Iterator[Finding]:
    space, most = getattr(env, "action_space", None), max(len(percept.actions) for percept in _choices(played))
    if isinstance(space, spaces.Discrete) and most > space.n:
        yield Finding(
            "error",
            f'info["actions"] lists {most} names, but the action space is Discrete({space.n}). An action is its '
            "name's index in the list: enlarge the space, or make it spaces.Text and take the name itself.",
        )


def _moved(indices: dict[str, set[int]]) -> Iterator[str]:
    if name := next((name for name, seen in indices.items() if len(seen) > 1), None):
        first, second, *_ = sorted(indices[name])
        yield (
            f"The index of {name!r} moves: it is {first} at one step and {second} at another. Without a mask, step is "
            'given the position in the latest list. If your indices are fixed, give info["action_mask"].'
        )


def _warnings(played: list[Recording], replayed: Recording, max_steps: int) -> Iterator[str]:
    percepts = _choices(played)
    endings = [episode.transitions[-1] for episode in played]
    if replayed != played[0]:
        yield (
            "The same seed and actions gave a different episode, so runs will not repeat. "
            "Call super().reset(seed=seed), and draw everything from self.np_random."
        )
    if len(played) > 2 and all(episode.first == played[0].first for episode in played):
        yield "Every episode begins alike. If they should differ, draw what differs from the seed."
    if not any(percept.mission.strip() or percept.text.strip() for percept in percepts):
        yield "The mission and the text are always empty. Put there whatever the right action depends on."
    if not any(ending.done for ending in endings):
        yield f"No episode ended within {max_steps} steps. Return terminated when the task is over, or truncated."
    # Random arguments are hardly ever right, so with tools it says nothing that random play fails.
    if not any(ending.success for ending in endings) and not percepts[0].tools:
        rewarded = any(step.reward > 0 for episode in played for step in episode.transitions)
        yield (
            'Random play never succeeded. That is usual in a hard task. If yours is easy, check info["success"].'
            + ("" if rewarded else " It earned no reward either: reward progress, or record some with `aec play`.")
        )
    elif all(ending.success for ending in endings):
        yield 'Random play always succeeded, so success tells nothing. Set info["success"], or limit the steps.'

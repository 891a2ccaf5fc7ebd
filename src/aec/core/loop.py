"""The one loop. Frames, episodes and success mean the same thing here for every agent."""

import gc
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from hashlib import blake2b
from itertools import count
from queue import SimpleQueue
from random import Random
from threading import Event, Thread

from msgspec import Struct

from aec.core.contract import Env, TextEnv
from aec.core.errors import InputError
from aec.core.protocols import Episode, Policy, Start
from aec.core.records import Decision, EpisodeResult, Percept, Recording, Transition

ROUND = 128
"""Steps that parallel lanes take between writes to memory. Writing only then, in lane order, makes a run repeat."""
COLLECTED_AFTER = 30_000
"""New objects between collections of garbage, in a run. At Python's 700, a growing memory is searched too often."""


class Moment(Struct, frozen=True):
    """A step that is about to be taken. `episode.explain()` and `env` still describe it while an observer runs."""

    env: Env
    episode: Episode
    index: int
    percept: Percept
    decision: Decision


class Observer:
    """Watches a run from outside the agent. With several lanes, the first two methods run in the lanes' threads."""

    def decided(self, moment: Moment) -> None:
        """The agent has chosen, and the environment has not yet moved."""

    def stepped(self, transition: Transition) -> None:
        """The environment has moved, and the agent has seen it."""

    def ended(self, result: EpisodeResult) -> None:
        """An episode is over and, in training, has been learned from."""


def episode_seed(seed: int, index: int, *, learning: bool, enumerated: bool = False) -> int:
    """The reset seed of a run's `index`-th episode. Training's are even and evaluation's odd, so none is shared.

    An `enumerated` environment has a list of games. It gets seeds in a row, so that N episodes play each of N once.
    """
    if enumerated:
        return episode_seed(seed, 0, learning=learning) % 2**30 + 2 * index
    digest = blake2b(f"{seed}/{index}".encode(), digest_size=4).digest()
    return 2 * (int.from_bytes(digest) // 4) + (0 if learning else 1)  # Below 2**31, which every environment takes.


def begin(policy: Policy, start: Start) -> Episode:
    if start.percept.tools and not getattr(policy, "plays_tools", False):
        raise InputError('This agent picks from info["actions"], and cannot call tools. Use aec-plus, or random.')
    return policy.begin(start)


class Lane:
    """One environment, playing one episode after another."""

    def __init__(
        self, policy: Policy, env: TextEnv, *, learning: bool, max_steps: int, observers: Sequence[Observer]
    ) -> None:
        self._policy, self._env, self._learning = policy, env, learning
        self._max_steps, self._observers = max_steps, observers

    def play(self, seed: int, budget: int | None = None) -> Iterator[tuple[Episode, EpisodeResult] | None]:
        """Yield once a frame: nothing while the episode lasts, and the episode with its result on its last frame."""
        env, observers = self._env, self._observers
        percept = env.reset(seed)
        # Not Random(seed): an environment seeded that way would draw the very numbers that the agent does.
        episode = begin(self._policy, Start(percept, Random(f"agent {seed}"), self._learning, env.description, env))
        limit = min(self._max_steps, budget or self._max_steps)
        reward, sources = 0.0, Counter[str]()
        for index in range(limit):
            decision = episode.act()
            for observer in observers:
                observer.decided(Moment(env.env, episode, index, percept, decision))
            transition = env.step(decision.action, cut_off=index + 1 == limit)
            episode.observe(transition)
            for observer in observers:
                observer.stepped(transition)
            percept = transition.percept
            reward += transition.reward
            sources[decision.source] += 1
            if transition.done:
                success, cut = transition.success, not transition.terminated
                counts = sources["recall"], sources["fallback"], dict(sources)
                yield episode, EpisodeResult(seed, index + 1, reward, success, cut, *counts)
                return
            yield None

    def spend(self, frames: int, seeds: Iterator[int]) -> Iterator[tuple[Episode, EpisodeResult] | None]:
        """Play for exactly this many frames, cutting off the last episode if need be."""
        while frames:
            for ending in self.play(next(seeds), frames):
                frames -= 1
                yield ending


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    young, *older = gc.get_threshold()
    gc.set_threshold(young and max(young, COLLECTED_AFTER), *older)
    try:
        yield
    finally:
        gc.set_threshold(young, *older)


@_collecting_seldom()
def train(
    policy: Policy, envs: Sequence[TextEnv], frames: int, seed: int, max_steps: int, observers: Sequence[Observer] = ()
) -> list[EpisodeResult]:
    """Take exactly `frames` steps, shared among `envs`, and learn from every episode."""
    width, first = len(envs), policy.episodes
    runs = [
        Lane(policy, env, learning=True, max_steps=max_steps, observers=observers).spend(
            share,
            map(partial(episode_seed, seed, learning=True, enumerated=env.enumerated), count(first + lane, width)),
        )
        for lane, (env, share) in enumerate(zip(envs, split(frames, width), strict=True))
    ]
    endings: list[list[tuple[Episode, EpisodeResult]]] = [[] for _ in envs]
    results: list[EpisodeResult] = []
    stride = ROUND if width > 1 else 1

    def advance(lane: int, stop: Event) -> None:
        for _ in range(stride):
            if not stop.is_set() and (ending := next(runs[lane], None)):
                endings[lane].append(ending)

    def learn() -> None:
        for waiting in endings:
            while waiting:
                episode, result = waiting.pop(0)
                episode.finish()
                results.append(result)
                for observer in observers:
                    observer.ended(result)

    stop = Event()
    try:
        for _ in range(0, max(split(frames, width)), stride):
            try:
                _in_lanes(advance, width, stop)
            finally:
                learn()
    finally:
        policy.flush()
    return results


@_collecting_seldom()
def evaluate(
    policy: Policy,
    envs: Sequence[TextEnv],
    episodes: int,
    seed: int,
    max_steps: int,
    observers: Sequence[Observer] = (),
    reset_seeds: Sequence[int] = (),
) -> list[EpisodeResult]:
    """Play `episodes` held-out episodes without learning. The results do not depend on the number of lanes."""
    results: dict[int, EpisodeResult] = {}
    indices = iter(range(episodes))

    def work(number: int, stop: Event) -> None:
        lane = Lane(policy, envs[number], learning=False, max_steps=max_steps, observers=observers)
        for index in indices:
            drawn = episode_seed(seed, index, learning=False, enumerated=envs[number].enumerated)
            for ending in lane.play(reset_seeds[index] if reset_seeds else drawn):
                if stop.is_set():
                    return
                if ending:
                    results[index] = ending[1]
                    for observer in observers:
                        observer.ended(ending[1])

    _in_lanes(work, len(envs), Event())
    return [results[index] for index in range(episodes)]


@_collecting_seldom()
def replay(policy: Policy, recordings: Sequence[Recording]) -> None:
    """Learn from episodes that someone else played."""
    for recording in recordings:
        episode = begin(policy, Start(recording.first, Random(0), learning=True))
        for transition in recording.transitions:
            episode.observe(transition)
        episode.finish()


def split(total: int, parts: int) -> list[int]:
    """Equal shares, with the remainder going to the first ones."""
    return [total // parts + (part < total % parts) for part in range(parts)]


def _in_lanes(work: Callable[[int, Event], None], width: int, stop: Event) -> None:
    """Run `work` for each lane, and stop them all at the first error or at Ctrl-C."""
    if width == 1:
        work(0, stop)
        return
    endings: SimpleQueue[BaseException | None] = SimpleQueue()

    def run(lane: int) -> None:
        try:
            work(lane, stop)
        except BaseException as error:
            endings.put(error)
        else:
            endings.put(None)

    # Daemon threads, unlike a pool's, do not keep a failed run waiting on a server that hangs.
    for lane in range(width):
        Thread(target=run, args=(lane,), daemon=True).start()
    try:
        for _ in range(width):
            if error := endings.get():
                raise error
    except BaseException:
        stop.set()
        raise

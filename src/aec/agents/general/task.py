"""All that is learned of one family of actions. It is derived from the stored episodes, and cached beside them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from random import Random

from msgspec import Struct, field

from aec.agents.general import tuning
from aec.agents.general.calibration import Calibration, Drift, score_forecasts
from aec.agents.general.fit import Fit
from aec.agents.general.fitting import refit
from aec.agents.general.rows import Stack, factorise
from aec.agents.general.table import END, Table
from aec.agents.general.trajectory import Trajectory, Visit
from aec.agents.general.trees import Row
from aec.agents.general.tuning import FEW
from aec.world.features import Feature
from aec.world.meaning import Associations

MOST_SAMPLED = 8_000
"""The frames that a fit sees. A frame with much text counts as several."""
FEATURES_A_FRAME = 2_000
MOST_KEYS = 2_000


class Sampled(Struct, array_like=True):
    """An episode of the sample. `summary` has the words of its mission, and its actions' forms and roles."""

    number: int
    size: int
    stratum: tuple[bool, bool]
    summary: frozenset[str]


class Learned(Struct):
    """`forms` and `words` are those of its episodes' openings, by which a new episode is known to belong here."""

    forms: set[str] = set()
    words: set[str] = set()
    sample: list[Sampled] = []
    fit: Fit = field(default_factory=Fit)
    table: Table = field(default_factory=Table)
    calibration: Calibration = field(default_factory=Calibration)
    drift: Drift = field(default_factory=Drift)
    associations: Associations = field(default_factory=Associations)
    changed_at: int = 0
    tries: dict[str, int] = {}
    """Of each cell, since the last fit."""
    backlog: float = 0.0
    new_choices: bool = False
    taught: bool = False
    has_places: bool = False
    taken: set[str] = set()
    """The forms that have been taken."""
    frames: int = 0
    episodes: int = 0
    successes: int = 0


class Task:
    """`load` gives the trajectories of stored episodes. Only a fit needs them, so opening a memory loads none."""

    def __init__(
        self, learned: Learned, load: Callable[["Task", list[int]], dict[int, Trajectory]], *, discoveries: bool
    ):
        self.learned, self._load, self._discoveries = learned, load, discoveries
        self.names: dict[int, Feature] = {}
        self.running: dict[Trajectory, None] = {}
        self._trajectories: dict[int, Trajectory] = {}
        self._names_kept, self._sampled = 0, sum(one.size for one in learned.sample)

    @property
    def size(self) -> int:
        return self._sampled + sum(len(one.visits) for one in self.running)

    def due(self, share: float = tuning.GROWTH) -> bool:
        backlog = self.learned.backlog
        return backlog > 0 and backlog >= share * min(self.learned.frames, MOST_SAMPLED)

    def step(self, episode: Trajectory, cells: Iterable[str], form: str) -> None:
        """Take in an episode's latest visit."""
        learned = self.learned
        self.running[episode] = None
        learned.tries |= {cell: learned.tries.get(cell, 0) + 1 for cell in cells}
        learned.frames += 1
        learned.taught |= episode.visits[-1].source == "teacher"
        learned.taken.update([form] * (len(learned.taken) < MOST_KEYS))
        learned.backlog += 1 / 4
        learned.new_choices |= bool(episode.visits[-1].choices)
        if self._count(episode, episode.visits[-1], episode.last_states):
            self._rebuild_table(by_history=True)

    def finish(self, episode: Trajectory, number: int, summary: frozenset[str]) -> None:
        learned = self.learned
        self.running.pop(episode, None)
        learned.episodes, learned.successes = learned.episodes + 1, learned.successes + episode.success
        for visit in reversed(episode.visits):
            learned.table.back_up(visit.states[learned.table.by_history])
        scored = list(score_forecasts(episode, learned.fit, success_matters=learned.successes > 0))
        # The fits of the first few episodes say little of the later ones.
        learned.calibration.add(scored if learned.episodes > 2 * FEW else [])
        strong = [one.right for one in scored if one.strength > 1 - tuning.SHORTFALL and not one.novelty]
        if (
            not scored
            or not all(one.right for one in scored)
            or (episode.success and 2 * learned.successes < learned.episodes)
        ):
            learned.backlog += 3 / 4 * len(episode.visits)
        if episode.has_places and not learned.has_places:
            # The earlier episodes are read again, now that the places are known.
            learned.has_places, self._trajectories = True, {}
        self._trajectories[number] = episode
        weight = sum(len(row) for visit in episode.visits for row in (visit.context, *visit.options))
        size = max(len(episode.visits), weight // FEATURES_A_FRAME)
        learned.sample.append(Sampled(number, size, (episode.taught, episode.success), summary))
        self._sampled += size
        self._bound_sample(number)
        if strong and not episode.has_places:
            self._watch(number, failed=not all(strong))

    def describe_again(self) -> None:
        """Options have other features now, so the next fit is due, and reads the earlier episodes again."""
        self._trajectories, self.learned.backlog, self.learned.new_choices = {}, MOST_SAMPLED, True

    def prepare(self, sweeps: int = 1) -> Callable[[], Fit]:
        """The work of a fit, which shares nothing that changes, and so may run beside other episodes."""
        learned, old = self.learned, self.learned.fit
        running = [
            Trajectory(one.serial, one.has_places, one.visits[:]) for one in self.running if len(one.visits) > FEW
        ]
        sample, choices = [*self._sample(), *running], learned.new_choices
        if len(self.names) > 2 * self._names_kept + MOST_SAMPLED and not self.running:
            rows = (row for one in sample for visit in one.visits for row in _named_rows(visit, one))
            used = factorise(Stack(list(rows)).ids)[0].tolist()
            self.names = {id: self.names[id] for id in used if id in self.names}
            self._names_kept = len(self.names)
        learned.backlog, learned.new_choices, learned.tries, names = 0.0, False, {}, self.names
        if not sample:
            return lambda: old
        return lambda: refit(sample, old, names, discoveries=self._discoveries, sweeps=sweeps, choices=choices)

    def _sample(self) -> list[Trajectory]:
        learned = self.learned
        if missing := [one.number for one in learned.sample if one.number not in self._trajectories]:
            self._trajectories |= self._load(self, missing)
        self._drop(set(missing) - self._trajectories.keys())
        self._drop(self._superseded())
        return [self._trajectories[one.number] for one in learned.sample]

    def _superseded(self) -> set[int]:
        """The episodes from before a change whose wording has all been met since. Others may be of another world."""
        learned, known = self.learned, self.learned.fit.words
        if not learned.sample or learned.sample[0].number >= learned.changed_at:
            return set()
        said = {
            one.number: known.intersection(chain(*self._trajectories[one.number].wording)) for one in learned.sample
        }
        old = {number: words for number, words in said.items() if number < learned.changed_at}
        since = set().union(*(words for number, words in said.items() if number not in old))
        uses = Counter(chain.from_iterable(old.values()))
        return {n for n, words in old.items() if all(word in since or 4 * uses[word] < len(old) for word in words)}

    def _watch(self, number: int, *, failed: bool) -> None:
        """Failures call first for a new fit. If they go on after it, the rules have changed."""
        learned, drift = self.learned, self.learned.drift
        before = drift.evidence
        drift.add(number, failed=failed)
        if before <= tuning.SIGNIFICANCE < drift.evidence:
            learned.backlog += MOST_SAMPLED
        if drift.evidence > 2 * tuning.SIGNIFICANCE:
            learned.changed_at, learned.drift, learned.calibration = drift.since, Drift(), Calibration()
            learned.backlog, learned.new_choices = MOST_SAMPLED, True
            self._rebuild_table(by_history=False)
            learned.frames = self.size

    def _bound_sample(self, seed: int) -> None:
        """The largest stratum gives way, so that rare wins, old mistakes and demonstrations all stay."""
        sample, rng = self.learned.sample, Random(seed)
        while len(sample) > 1 and self.learned.frames > MOST_SAMPLED / 8 and self.size > MOST_SAMPLED:
            sizes: Counter[tuple[bool, bool]] = Counter()
            for one in sample[:-1]:
                sizes[one.stratum] += one.size
            ((stratum, _),) = sizes.most_common(1)
            largest = [one.number for one in sample[:-1] if one.stratum == stratum]
            self._drop(set(rng.sample(largest, 1 + len(largest) // 16)))
            sample = self.learned.sample

    def _drop(self, numbers: set[int]) -> None:
        if numbers:
            self.learned.sample = [one for one in self.learned.sample if one.number not in numbers]
            self._sampled = sum(one.size for one in self.learned.sample)
            self._trajectories = {number: one for number, one in self._trajectories.items() if number not in numbers}

    def _count(self, episode: Trajectory, visit: Visit, after: Sequence[int]) -> bool:
        table = self.learned.table
        state, following = visit.states[table.by_history], after[table.by_history]
        last = visit is episode.visits[-1]
        reward = episode.rewards[-1] if last and episode.success else visit.reward
        following = END if last and (episode.terminated or episode.success) else following
        table.enter(state, visit.listed, episode.serial)
        hidden = table.add(state, visit.states[1], visit.action, reward, following, episode.serial)
        table.back_up(state)
        return hidden

    def _rebuild_table(self, *, by_history: bool) -> None:
        episodes = [*self._sample(), *self.running]
        self.learned.table = Table(by_history)
        for episode in episodes:
            afters = [*(visit.states for visit in episode.visits[1:]), episode.last_states]
            for visit, after in zip(episode.visits, afters, strict=True):
                self._count(episode, visit, after)


def _named_rows(visit: Visit, episode: Trajectory) -> Iterable[Row]:
    yield from (visit.context, *visit.options[: None if episode.has_places else 1])
    for choice in visit.choices:
        yield from (choice.context, *choice.options)

"""The lasting state of the agent for worlds of listed commands."""

from collections import Counter, deque
from dataclasses import dataclass
from statistics import fmean

from aec.agents.base import Remembering
from aec.agents.commands import credit, custom
from aec.agents.commands.casebook import FEW
from aec.agents.commands.episode import CommandEpisode
from aec.agents.commands.experience import Experience
from aec.agents.commands.explorer import Explorer
from aec.agents.commands.placing import Placer
from aec.agents.commands.relearning import Sceptic
from aec.agents.commands.roles import Describer, Roles
from aec.agents.commands.scripts import Wins
from aec.agents.parts import Parts
from aec.core.protocols import Start
from aec.core.records import Percept
from aec.core.settings import setting
from aec.memory import Evidence
from aec.world.prose.headings import HeadingReader, Locator
from aec.world.prose.scenery import SceneryReader
from aec.world.prose.words import parse, program_of, proper
from aec.world.prose.world import ProseWorld

HEADINGS, WAYS_BACK = "headings", "ways back"
RECENT_EPISODES = 20
SCRIPTED = 0.75
LEAST_CURIOSITY, MOST_CURIOSITY = 0.02, 0.5


@dataclass(frozen=True)
class Options:
    augment: bool = setting(True, "Remember things by kind, state and role. If false, by their exact text.")
    augmenter: str | None = setting(None, "Your own description of commands, as module:Class.")
    graph: str | None = setting(None, "Your own naming of places, as module:Class.")
    explorer: str | None = setting(None, "Your own choice of what to try, as module:Class.")


class CommandPolicy(Remembering):
    def __init__(self, parts: Parts, options: Options) -> None:
        super().__init__(parts)
        self._augment = options.augment
        self._augmenter = custom.load("augmenter", options.augmenter, "facts")
        self._graph = custom.load("graph", options.graph, "place")
        self._explorer = custom.load("explorer", options.explorer, "choose")
        self._adviser = parts.chat if parts.settings.base_url else None
        self.reader = parts.prose_reader
        self._scenery = SceneryReader(self.reader)
        self.experience = Experience(self.memory)
        self._sceptic = Sceptic(self.experience)
        self._headings = HeadingReader(self.reader, [entry.key for entry in self.memory.entries(HEADINGS)])
        self._round_trips = Counter({(e.key, str(e.action)): e.count for e in self.memory.entries(WAYS_BACK)})
        self._recent: deque[tuple[bool, int]] = deque(maxlen=RECENT_EPISODES)
        self._wins = Wins()

    def begin(self, start: Start) -> CommandEpisode:
        opening = start.percept
        whereabouts = custom.OwnPlaces(self._graph(), opening) if self._graph else Locator(self._headings, opening)
        world = ProseWorld(opening, whereabouts, self._scenery, self._ways_back())
        describer: Describer = Roles(world) if self._augment else custom.RawText(world)
        if self._augmenter:
            describer = custom.OwnFacts(world, self._augmenter())
        own = self._explorer() if self._explorer else None
        explorer = Explorer(start, world, self.experience, self._wins.replies, own, self._adviser)
        if start.learning and self._wins and start.rng.random() < SCRIPTED * self._failure():
            explorer.follow(self._wins)
        return CommandEpisode(start, self, world, describer, explorer)

    def recognises(self, percept: Percept) -> bool:
        """Whether these are commands whatever the text seems: they have won before, or take its names and numbers."""
        books = self.experience.books
        program = program_of(percept.actions)
        forms = {parse(action, program).form for action in percept.actions}
        if sum(books[form].outcomes[credit.WON] for form in forms if form in books) >= FEW:
            return True
        mentioned = {word for word in proper(percept.mission) | proper(percept.text) if len(word) > 1}
        return any(not action.istitle() and mentioned & proper(action) for action in percept.actions)

    def placer(self, world: ProseWorld) -> Placer:
        books = {form: book for form, book in self.experience.books.items() if world.has_places and book.places_things}
        return Placer(world, books, self.reader, self.memory)

    def curiosity(self, steps: int, doing_well: bool) -> float:
        """The chance of an experiment at a training step. It rises with recent failure, and falls in long episodes."""
        length = max(steps, fmean(length for _, length in self._recent) if self._recent else 1, 1)
        return max(LEAST_CURIOSITY, 0 if doing_well else self._failure() * min(MOST_CURIOSITY, 2.5 / length))

    def learn(self, episode: CommandEpisode) -> None:
        traces, world = episode.traces, episode.world
        outdated = self._sceptic.outdated(traces, episode.forms)
        cases = credit.assign(traces)
        frames = world.whereabouts.frames
        geography = [
            Evidence(HEADINGS, frame, "read the place from it", (), {"it named the place": 1}) for frame in frames
        ]
        geography += [Evidence(WAYS_BACK, out, back, (), {"came back": 1}) for out, back in world.graph.round_trips]
        evicted = self.memory.commit(
            frames=len(traces),
            success=episode.success,
            truncated=episode.truncated,
            steps=episode.steps,
            evidence=cases + geography,
            forget=[(case.topic, case.key, str(case.action)) for case in outdated],
        )
        self.experience.remove(outdated, at_once=True)
        self.experience.add(cases, [trace.rule for trace in traces])
        self.experience.remove(evicted, at_once=False)
        self._headings.frames += [frame for frame in frames if frame not in self._headings.frames]
        self._round_trips.update(world.graph.round_trips)
        if not world.has_places:
            self._wins.note(world.deeds, episode.success)
        self._recent.append((episode.success, len(traces)))

    def _failure(self) -> float:
        return fmean(not success for success, _ in self._recent) if self._recent else 0.5

    def _ways_back(self) -> dict[str, str]:
        """For each move, the command that has undone it most of the time."""
        totals = Counter[str]()
        for (out, _), times in self._round_trips.items():
            totals[out] += times
        return {out: back for (out, back), times in self._round_trips.items() if times > 0.7 * totals[out]}

"""Everything that the agent could do next, here or in a place that it can walk to, with what memory says of each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from math import exp

from msgspec import Struct, structs

from aec.agents.commands import leads, searching
from aec.agents.commands.cues import join
from aec.agents.commands.experience import Estimate, Experience
from aec.agents.commands.placing import LIKELIEST, Placer, common_sense
from aec.agents.commands.roles import Aspect, Describer, names_are_pointed_to
from aec.agents.commands.rules import safety
from aec.agents.commands.searching import LAST_RESORT, UNSEEN_PLACE
from aec.language.reading.prose import ProseReader
from aec.world.prose.graph import Place
from aec.world.prose.words import SLOTS, Command, Words, parse
from aec.world.prose.world import Change, ProseWorld

WORTHWHILE = 0.035
"""A state is critical when some choice scores more than this."""
WALK_DISCOUNT = 0.8
WALK_FLOOR = 0.45
"""Distance ranks errands, but never makes a good one worthless."""
REPEAT_DISCOUNT = 0.4
PATIENCE = 1
TIE_BREAK = 0.002
MOST_ENDINGS = 16


class Choice(Struct, frozen=True):
    """`first` is the action to take now: the command itself, or a move towards its place."""

    command: Command
    place: Place
    first: str
    score: float
    estimate: Estimate
    aspects: list[Aspect]


class Chooser:
    def __init__(
        self, world: ProseWorld, describer: Describer, experience: Experience, placer: Placer, *, learning: bool
    ) -> None:
        self._world, self._describer, self._experience = world, describer, experience
        self._placer, self._learning = placer, learning
        self._fixtures = experience.fixtures()
        self._new_game = bool(describer.game) and describer.game not in experience.games
        self._ceiling = cache(self._highest_score)
        self._idle: Counter[tuple[str, str]] = Counter()
        self._wasted: defaultdict[object, float] = defaultdict(float)
        self._arrivals: Counter[tuple[str, str]] = Counter()
        self._errands: dict[str, tuple[object, Choice | None]] = {}
        self._estimates: dict[tuple[str, ...], Estimate] = {}

    def forget_estimates(self) -> None:
        self._estimates.clear()
        self._errands.clear()

    def weigh(self, command: Command, place: Place) -> Choice:
        form, aspects = self._describer.describe(command, place)
        key = (form, *[aspect.text for aspect in aspects])
        if (estimate := self._estimates.get(key)) is None:
            # No case can be exactly like one in a game that memory has never met.
            exact = situation_of(aspects) if self._learning or not (self._new_game and self._world.has_places) else ""
            estimate = self._experience.estimate(form, exact, [aspect.cues for aspect in aspects])
            self._estimates[key] = estimate
        score = estimate.gain
        if self._world.has_places:
            score = searching.worth(self._world, command, place, aspects, estimate, self._experience)
        if score > 0:
            score *= safety(estimate.risk) * self._freshness(command, place, estimate)
        if (placing := self._placer.score(command, place)) is not None and not names_are_pointed_to(aspects):
            worth_a_look = placing and len(command.names) == 1 and self._experience.books[form].reveals
            score = max(score, placing) if worth_a_look else placing
        if self._learning and self._world.has_places and command.names:
            book = self._experience.books[form]
            score = max(score, leads.worth(self._world, command, place, aspects, estimate, book) or score)
        score -= TIE_BREAK * (self._idle[place.name, command.text] + estimate.risk)
        return Choice(command, place, command.text, score, estimate, aspects)

    def _freshness(self, command: Command, place: Place, estimate: Estimate) -> float:
        """From 1 towards 0, as a command is tried again in vain."""
        key, rule = (place.name, command.text), estimate.rule
        if rule.sure and rule.repeats > 1:
            # Where repeating a command has always worked, it is allowed a repeat.
            repeats: float = max(self._idle[key] - PATIENCE, 0)
        else:
            repeats = self._idle[key] + self._wasted.get((key, rule.conditions), 0)
        guesses = self._world.tried(command, place) if estimate.count < 2 else 0
        return REPEAT_DISCOUNT**repeats / (1 + 9 * guesses)

    def note(self, choice: Choice, change: Change, reward: float) -> None:
        """Count the tries since anything new happened, and the unpaid ones under each rule."""
        key = choice.place.name, choice.command.text
        self._placer.note(choice.command)
        here = self._world.graph.here
        if here is not choice.place and (errand := self._errands.get(here.name, (None, None))[1]):
            listed = {(command.form, command.names) for command in here.commands}
            self._arrivals[here.name, errand.command.text] += (errand.command.form, errand.command.names) not in listed
        if not change.idle:
            self._idle.clear()
        elif here is choice.place:
            self._idle[key] += 1
        if change.record and self._world.has_places:
            self._wasted.clear()
        elif reward <= 0:
            self._wasted[key, choice.estimate.rule.conditions] += 0.5 if self._world.fixed_commands else 2

    def here(self, *, contenders: bool = False) -> list[Choice]:
        """Exits that are known are left out: they are taken only on the way to something."""
        place = self._world.graph.here
        commands = [command for command in place.commands if command.text not in place.exits]
        return self._contenders(commands, place) if contenders else [self.weigh(command, place) for command in commands]

    def elsewhere(self) -> list[Choice]:
        """The best errand in each other place."""
        world, errands = self._world, []
        for name, (distance, first) in world.graph.routes().items():
            place = world.graph.places[name]
            basis = (
                place.left,
                world.progress,
                len(world.notes.lines),
                len(world.held),
                world.names.matches,
                len(place.exits),
            )
            if name not in self._errands or self._errands[name][0] != basis:
                choices = self._contenders(self._expected(place), place)
                self._errands[name] = basis, max(choices, key=lambda choice: choice.score, default=None)
            if (errand := self._errands[name][1]) and errand.score > 0:
                nearness = WALK_FLOOR * 0.99**distance + (1 - WALK_FLOOR) * WALK_DISCOUNT**distance
                nearness = 0.99**distance if errand.score <= LAST_RESORT else nearness
                # An errand that is not listed when the agent arrives is a mirage.
                nearness *= REPEAT_DISCOUNT ** max(self._arrivals[name, errand.command.text] - 1, 0)
                errands.append(structs.replace(errand, first=first, score=errand.score * nearness))
        return errands

    def _contenders(self, commands: Iterable[Command], place: Place) -> list[Choice]:
        """Choices for these commands, less those whose form cannot beat a worthwhile choice that is among them."""
        if self._learning or not self._world.has_places or not self._new_game:
            return [self.weigh(command, place) for command in commands]
        choices, best = [], 0.0
        for command in sorted(commands, key=lambda command: -self._ceiling(command.form)):
            if best > WORTHWHILE and self._ceiling(command.form) < best:
                break
            choices.append(self.weigh(command, place))
            best = max(best, choices[-1].score)
        return choices

    def _highest_score(self, form: str) -> float:
        ceiling = max(self._experience.ceiling(form), LIKELIEST * self._placer.bears_on(form))
        return max(ceiling, UNSEEN_PLACE) if self._experience.books[form].reveals else ceiling

    def _expected(self, place: Place) -> Iterator[Command]:
        """What was listed there, and what may be listed now that the agent holds more."""
        world = self._world
        for command in place.commands:
            if command.text not in place.exits and not (command.names and command.names[0] in world.held):
                yield command
        listed = {(command.form, command.names) for command in place.commands}
        for form, fixture in self._uses(place):
            for name, grip in world.held.items():
                if form != world.deeds[grip.step].command.form and (
                    grip.step > place.left or (form, (name, fixture)) in listed
                ):
                    yield parse(form.replace(SLOTS[0], " ".join(name)).replace(SLOTS[1], " ".join(fixture)))

    def _uses(self, place: Place) -> Iterable[tuple[str, Words]]:
        """The two-name forms that may pay with a thing that is in this place."""
        if not self._world.held:
            return ()
        paid = [(form, name) for form, name in self._fixtures if name in place.present and name not in self._world.held]
        return dict.fromkeys([*paid, *self._placer.uses(place)])


def with_common_sense(best: Choice, choices: list[Choice], reader: ProseReader) -> Choice:
    """Where memory is unsure which of several things a command should end in, the model has a say."""
    command, rule = best.command, best.estimate.rule
    if len(command.names) != 2 or any(map(str.isdigit, command.text)) or rule.sure:
        return best
    rivals = [
        choice
        for choice in sorted(choices, key=lambda choice: -choice.score)
        if (choice.command.form, choice.command.names[:1]) == (command.form, command.names[:1])
        and choice.score > best.score / 4
    ][:MOST_ENDINGS]
    if len(rivals) < 2:
        return best
    odds = common_sense(reader, command.form, command.names[0], [choice.command.names[1] for choice in rivals])
    top = max(odds)
    return max(zip(rivals, odds, strict=True), key=lambda pair: pair[0].score * exp(pair[1] - top))[0]


def situation_of(aspects: list[Aspect]) -> str:
    return join([aspect.text for aspect in aspects if aspect.text]) or "any situation"

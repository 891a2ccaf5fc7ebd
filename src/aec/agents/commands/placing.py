"""Where a held thing belongs, when no text says and each thing has its own place.

No rule can tell for a thing that is new. Like things go to like places, so the encoder's neighbours among the things
that were placed before give one prior, and the model's common sense another. The places are then tried in that order.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from math import exp, log

from aec.agents.commands.casebook import Casebook
from aec.agents.commands.credit import TOPIC
from aec.language.reading.prose import ProseReader
from aec.memory import AgentMemory
from aec.world.prose.graph import Place
from aec.world.prose.words import SLOTS, Command, Words
from aec.world.prose.world import ProseWorld

LIKELIEST = 0.09
"""The score of the likeliest place. It is below that of an unseen room, which may hold a likelier one."""
MOST_PLACES = 100
MOST_PRECEDENTS = 500
SHARPNESS, UNRELATED, NO_PRECEDENT = 10, 0.3, 0.3
"""A precedent counts as e^(SHARPNESS * (similarity - UNRELATED)) votes for its place, on top of NO_PRECEDENT."""


class Placer:
    """`books` are those of the forms that place things, such as "put ‹1› in ‹2›"."""

    def __init__(self, world: ProseWorld, books: dict[str, Casebook], reader: ProseReader, memory: AgentMemory) -> None:
        self._world, self._books, self._reader, self._memory = world, books, reader, memory
        self._tried: set[tuple[str, Words, Words]] = set()
        self._untried: dict[tuple[str, Words], dict[Words, float]] = {}
        """For a form and a thing, the log-odds of each place that is left, the likeliest first."""
        self._known: defaultdict[str, set[Words]] = defaultdict(set)
        self._surveyed: Counter[str] = Counter()

    def bears_on(self, form: str) -> bool:
        return form in self._books or any(form == book.opener for book in self._books.values())

    def score(self, command: Command, place: Place) -> float | None:
        """For a command that places a held thing, opens a place for one, or disturbs one that is placed."""
        world = self._world
        if not self._books or not command.names:
            return None
        name = command.names[0]
        if command.form in self._books and name in world.gripped:
            return self._chance(command.form, name, command.names[1]) if name in world.held else 0
        if name in world.held:
            return None
        if deeds := world.done_to(name, place):
            last = deeds[-1]
            placed = last.command.form in self._books and last.command.names[0] == name and last.reward > 0
            return 0 if placed else None
        forms = [form for form, book in self._books.items() if command.form == book.opener and name in book.endings]
        return max((self._chance(form, thing, name) for form in forms for thing in world.held), default=None)

    def note(self, command: Command) -> None:
        if command.form in self._books:
            thing, fixture = command.names
            self._tried.add((command.form, thing, fixture))
            self._untried.get((command.form, thing), {}).pop(fixture, None)

    def uses(self, place: Place) -> list[tuple[str, Words]]:
        return [(form, fixture) for form in self._books for fixture in sorted(self._fixtures(form, place))]

    def _fixtures(self, form: str, place: Place) -> set[Words]:
        """What the form may end in there: it has been listed so in that place, or tried so in any game."""
        listed = {command.names[1] for command in place.commands if command.form == form}
        return (listed | (place.present & self._books[form].endings)) - self._world.gripped.keys()

    def _chance(self, form: str, thing: Words, fixture: Words) -> float:
        places, known = self._world.graph.places, self._known[form]
        if fixture not in known or len(places) != self._surveyed[form]:
            known.update([fixture], *(self._fixtures(form, place) for place in places.values()))
            self._surveyed[form] = len(places)
            self._untried = {key: odds for key, odds in self._untried.items() if key[0] != form}
        if (form, thing) not in self._untried:
            odds = self._odds(form, thing, sorted(known)[:MOST_PLACES])
            ranked = sorted(odds, key=odds.__getitem__, reverse=True)
            self._untried[form, thing] = {name: odds[name] for name in ranked if (form, thing, name) not in self._tried}
        odds = self._untried[form, thing]
        # Halving evens the odds out, or the agent would walk to and fro between near equals.
        return LIKELIEST * exp((odds[fixture] - next(iter(odds.values()))) / 2) if fixture in odds else 0

    def _odds(self, form: str, thing: Words, fixtures: Sequence[Words]) -> dict[Words, float]:
        votes = dict.fromkeys(fixtures, NO_PRECEDENT)
        if (own := self._memory.vector(TOPIC, " ".join(thing))) is not None:
            for other, fixture in islice(reversed(self._books[form].pairs), MOST_PRECEDENTS):
                if fixture in votes and (vector := self._memory.vector(TOPIC, " ".join(other))) is not None:
                    votes[fixture] += exp(SHARPNESS * (float(own[0] @ vector[0]) - UNRELATED))
        sense = common_sense(self._reader, form, thing, fixtures)
        return {name: odds + log(votes[name]) for name, odds in zip(fixtures, sense, strict=True)}


def common_sense(reader: ProseReader, form: str, thing: Words, endings: Sequence[Words]) -> list[float]:
    """How much likelier the model finds each ending of a two-name command for this thing than for just any.

    The log-odds are halved, since the model is surer than it is right. They are equal if it has no answer.
    """
    stem, spelt = form.partition(SLOTS[1])[0].strip(), list(map(" ".join, endings))
    if len(endings) > 1 and (own := reader.sensible(stem.replace(SLOTS[0], " ".join(thing)), spelt)):
        usual = reader.sensible(stem.replace(SLOTS[0], "thing"), spelt) or [0.0] * len(endings)
        return [(this - any_thing) / 2 for this, any_thing in zip(own, usual, strict=True)]
    return [0.0] * len(endings)

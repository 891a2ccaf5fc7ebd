"""What episodes among places have shown, which tells later ones what to offer."""

from typing import TYPE_CHECKING

from msgspec import Struct

from aec.world.meaning import Precedents, with_precedent
from aec.world.places.names import alike
from aec.world.text.tokens import words

if TYPE_CHECKING:
    from aec.world.places.world import PlaceWorld

MOST_WORDS = 20_000


class PlaceKnowledge(Struct):
    """What episodes have shown of such worlds: forms of heading, ways back, and what held things are used on."""

    frames: list[str] = []
    mission_words: dict[str, None] = {}
    """Of the episodes whose commands named their places. Another task may use the same form for something else."""
    round_trips: dict[str, dict[str, int]] = {}
    uses: dict[str, Precedents] = {}
    """For each two-name form that has paid, its second names, each with the latest first names that it paid for."""
    key_forms: list[str] = []
    """The forms in which a held thing has worked on one that is named like it."""
    prerequisites: dict[str, list[str]] = {}
    """For each form, what was in hand in every episode in which it came to be listed."""
    paid: set[str] = set()
    """The forms that have been rewarded."""

    def ways_back(self) -> dict[str, str]:
        """For each move, the command that has undone it most of the time."""
        trips = self.round_trips.items()
        return {out: back for out, backs in trips for back, n in backs.items() if 2 * n > sum(backs.values())}

    def learn(self, world: "PlaceWorld") -> None:
        self.frames += [frame for frame in world.location.frames if frame not in self.frames]
        if world.inventory.fixed and len(self.mission_words) < MOST_WORDS:
            self.mission_words |= dict.fromkeys(words(world.notes.mission))
        for out, back in world.map.round_trips:
            backs = self.round_trips.setdefault(out, {})
            backs[back] = backs.get(back, 0) + 1
        self.paid.update(past.form for past in world.transcript.history if past.reward > 0)
        for form, held in world.unlocked.items():
            self.prerequisites[form] = [thing for thing in self.prerequisites.get(form, held) if thing in held]
        for past, slot in world.inventory.uses:
            first, second = map(" ".join, past.names)
            if slot == 1 and past.reward > 0:
                seconds = self.uses.setdefault(past.form, {})
                seconds[second] = with_precedent(seconds.get(second, ()), first)
            if slot == 2 and alike(*past.names) and past.form not in self.key_forms:
                self.key_forms.append(past.form)

"""What actions do to the thing in front, by what is held. Prerequisites are nothing more than these counts."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping
from typing import NamedTuple

from aec.agents.spatial.ledger import SETTLED, Ledger
from aec.agents.spatial.things import Things
from aec.agents.spatial.vocabulary import NOTHING, REMOVE, REVEAL, Event, Situation, lacking
from aec.core.records import Recalled
from aec.language.facts import Thing

EFFECT = "effect"

PRIOR_WEIGHT = 0.5
"""How many observations a coarser estimate is worth at the next finer level."""
OTHER_HANDS = 0.5
"""How far an outcome is trusted when it was seen only with something else in hand."""
OTHER_TOOL = 0.35
"""How far an outcome that took one kind of tool is trusted for another familiar kind."""
UNLIKELY = 0.1
EMPTYING = (REMOVE.as_outcome, REVEAL.as_outcome)


class Prospect(NamedTuple):
    chance: float
    action: str
    event: Event


class Effects:
    def __init__(self, ledger: Ledger, things: Things) -> None:
        self._ledger, self._things = ledger, things
        self.reload()

    def reload(self) -> None:
        self._levels: defaultdict[Hashable, defaultdict[str, Counter[Event]]] = defaultdict(
            lambda: defaultdict(Counter)
        )
        self._prospects: dict[Situation, list[Prospect]] = {}
        self._situations: dict[tuple[Thing | None, Thing | None], Situation] = {}
        self._ever_held: set[Thing] = set()
        self.changing: set[str] = set()
        """The kinds of thing that an action has changed."""
        states: set[str] = set()
        for (key, action), counts in self._ledger.topics[EFFECT].items():
            if situation := Situation.parse(key):
                for outcome, times in counts.items():
                    event = Event.from_outcome(outcome)
                    states.update(event.gained, event.lost)
                    self._index(situation, action, event, times)
        self._things.reload(frozenset(states))

    def situation(self, faced: Thing | None, held: Thing | None) -> Situation:
        if (faced, held) not in self._situations:
            look, sharing = self._things.look, False
            if faced and held and self._things.abstract:
                marks = frozenset(held.traits) - self._things.states
                sharing = lacking(marks, faced) != marks
            self._situations[faced, held] = Situation(faced and look(faced), held and look(held), sharing)
        return self._situations[faced, held]

    def prospects(self, faced: Thing | None, held: Thing | None) -> list[Prospect]:
        """What may be brought about here, the likeliest first."""
        situation = self._recalled_as(faced, held)
        if situation not in self._prospects:
            self._prospects[situation] = self._estimate(situation)
        return self._prospects[situation]

    def outcomes(
        self, faced: Thing | None, held: Thing | None, action: str, *, roughly: bool = False
    ) -> Counter[Event]:
        """What came of the action in this situation; `roughly`, whatever the kind of the thing in hand."""
        level = self._levels.get(
            self._keys(self.situation(faced, held))[-2 if roughly and self._things.abstract else -1]
        )
        return (level and level.get(action)) or Counter()

    def recalled(self, faced: Thing | None, held: Thing | None, action: str, chance: float) -> Recalled:
        similarity = self._things.stand_in(faced)[1] if faced else 1.0
        return self._ledger.recalled(EFFECT, str(self._recalled_as(faced, held)), action, chance, similarity)

    def record(self, faced: Thing | None, held: Thing | None, action: str, event: Event) -> bool:
        """Count an outcome. True if it shows that the action no longer does here what it used to."""
        if faced and not self._things.states.issuperset(event.gained + event.lost):
            # Until now, things of this kind in different states were taken for the same.
            confused = {Thing(faced.kind), self._things.look(faced)}
            self._forget_where(lambda situation, *_: situation.faced in confused)
            for look in confused:
                self._things.forget(look)
            states = self._things.states.union(event.gained, event.lost)
            self.reload()
            self._things.reload(states)
        situation = self.situation(faced, held)
        # Whether a thing hid another depends on the thing, so neither of those outcomes contradicts the other.
        outcome, alike = event.as_outcome, EMPTYING if event in (REMOVE, REVEAL) else ()
        changed = self._ledger.weigh(EFFECT, str(situation), action, outcome, uneventful=event == NOTHING, alike=alike)
        if changed:
            self.reload()
        else:
            self._index(situation, action, event, 1)
            self._prospects = {}
        return changed

    def doubt(self, action: str | None) -> None:
        """After a change: forget what `action` used to do, and that anything ever did nothing.

        If handling things is what changed, evidence too thin ever to be contradicted goes too.
        """
        handling = action is None or any(tried == action for _, tried in self._ledger.topics[EFFECT])
        self._forget_where(
            lambda _, tried, counts: (
                tried == action or set(counts) == {NOTHING.as_outcome} or (handling and counts.total() < SETTLED)
            )
        )
        self.reload()

    def _forget_where(self, outdated: Callable[[Situation, str, Counter[str]], bool]) -> None:
        for (key, action), counts in list(self._ledger.topics[EFFECT].items()):
            if (situation := Situation.parse(key)) and outdated(situation, action, counts):
                self._ledger.forget(EFFECT, key, action)

    def _recalled_as(self, faced: Thing | None, held: Thing | None) -> Situation:
        situation = self.situation(faced, held)
        if (
            faced
            and (stand_in := self._things.stand_in(faced))[1] < 1
            and self._keys(situation)[-1] not in self._levels
        ):
            return situation._replace(faced=stand_in[0])
        return situation

    def _keys(self, situation: Situation) -> tuple[Hashable, ...]:
        """From coarse to fine: the state alone, with the role of what is held, with the kind, and with both kinds."""
        faced, held, sharing = situation
        if not self._things.abstract:
            return (situation,)
        state, role = faced and faced.traits, held and ("sharing" if sharing else "other")
        return (0, state, sharing), (1, state, role), (2, faced, role), situation

    def _level(self, key: Hashable) -> Mapping[str, Counter[Event]]:
        return self._levels.get(key) or {}

    def _index(self, situation: Situation, action: str, event: Event, times: int) -> None:
        if situation.faced and event.kind == "change":
            self.changing.add(situation.faced.kind)
        # What works without a matching tool should work with one, but not the other way round.
        for key in dict.fromkeys(
            (*self._keys(situation), *self._keys(situation._replace(sharing=self._things.abstract))[:1])
        ):
            self._levels[key][action][event] += times
        if situation.held:
            self._ever_held.add(situation.held)

    def _estimate(self, situation: Situation) -> list[Prospect]:
        """Each level's counts refine the estimate of the one above, so thin evidence leans on similar cases."""
        coarsest, *finer = (self._level(key) for key in self._keys(situation))
        prospects = []
        for action, events in coarsest.items():
            for event in events.keys() - {NOTHING}:
                chance = events[event] / events.total() * (OTHER_HANDS if finer else 1)
                for level in finer:
                    if counts := level.get(action):
                        chance = (counts[event] + PRIOR_WEIGHT * chance) / (counts.total() + PRIOR_WEIGHT)
                if self._is_unproven_tool(situation, action, event):
                    chance *= OTHER_TOOL
                if chance >= UNLIKELY:
                    prospects.append(Prospect(chance, action, event))
        return sorted(prospects, reverse=True)

    def _is_unproven_tool(self, situation: Situation, action: str, event: Event) -> bool:
        if not situation.sharing or situation.held not in self._ever_held:
            return False
        without_tool = self._level(self._keys(situation._replace(sharing=False))[0])
        return action not in self._level(situation) and event not in without_tool.get(action, ())

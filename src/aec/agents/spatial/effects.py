"""What actions do to the thing in front, by what is held. Prerequisites are nothing more than these counts."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from aec.agents.spatial.counts import Table
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.things import Things
from aec.agents.spatial.tuning import BACKOFF, GIVE_UP, POSSIBLE
from aec.agents.spatial.vocabulary import NOTHING, REMOVE, REVEAL, WALKING, Event, Situation, lacking
from aec.core.records import Recalled
from aec.language.facts import Thing

Key = tuple[Situation, str]
Counts = Mapping[Key, Counter[Event]]


class Prediction(NamedTuple):
    chance: float
    action: str
    event: Event


class Effects:
    """`others` are the effects under other sets of dynamics. They fill the gaps for actions that act alike in both."""

    def __init__(self, table: Table[Key, Event], others: Sequence[Counts], things: Things, options: SpatialOptions):
        self.table, self._others, self._things, self._abstract = table, others, things, options.augment
        self._sharing = options.augment and options.uses("shared_word")
        self._missed = defaultdict[tuple[Situation, Event], set[str]](set)
        """For each event, the actions that have failed to bring it about in this episode."""
        self._reindex()

    def situation(self, faced: Thing | None, held: Thing | None) -> Situation:
        if (faced, held) not in self._situations:
            look, sharing = self._things.look, False
            if faced and held and self._sharing:
                marks = frozenset(held.traits) - self._things.states
                sharing = lacking(marks, faced) != marks
            self._situations[faced, held] = Situation(faced and look(faced), held and look(held), sharing)
        return self._situations[faced, held]

    def predictions(self, faced: Thing | None, held: Thing | None) -> list[Prediction]:
        """What may be brought about here, the likeliest first."""
        situation = self._recalled_as(faced, held)
        if situation not in self._predictions:
            self._predictions[situation] = self._estimate(situation)
        return self._predictions[situation]

    def outcomes(
        self, faced: Thing | None, held: Thing | None, action: str, *, roughly: bool = False
    ) -> Counter[Event]:
        """What came of the action in this situation; `roughly`, whatever the kind of the thing in hand."""
        key = self._keys(self.situation(faced, held))[-2 if roughly and self._abstract else -1]
        return self._level(key).get(action) or Counter()

    def recalled(self, faced: Thing | None, held: Thing | None, action: str, chance: float) -> Recalled:
        similarity = self._things.nearest_known(faced)[1] if faced else 1.0
        return self.table.recalled((self._recalled_as(faced, held), action), chance, similarity)

    def record(self, faced: Thing | None, held: Thing | None, action: str, event: Event) -> None:
        if faced and not self._things.states.issuperset(event.gained + event.lost):
            # Until now, things of this kind in different states were taken for the same.
            confused = (Thing(faced.kind), self._things.look(faced))
            self.table.forget(*(key for key in self.table.rows if key[0].faced in confused))
            self._things.restate(self._things.states.union(event.gained, event.lost), *confused)
            self._reindex()
        key = (self.situation(faced, held), action)
        if action == WALKING:  # It is no one action, so it says nothing of which dynamics hold.
            self.table.add(key, event)
            self._index(*key, event, 1)
            self._predictions.clear()
            return
        # An action may be lost, but no noise hands its effect to another action.
        self._missed[key[0], event].discard(action)
        self.table.outdated |= bool(self._missed[key[0], event])
        if (usual := _effect(self.table[key])) and usual != event.broadly:
            self._missed[key[0], usual].add(action)
        is_new, alike = not self.table[key][event], (REMOVE, REVEAL) if event.broadly == REMOVE else ()
        self.table.weigh(key, event, uneventful=event == NOTHING, alike=alike, patience=GIVE_UP)
        if self.table.outdated or (is_new and self._others):
            self._reindex()
        else:
            self._index(*key, event, 1)
            self._predictions.clear()

    def _reindex(self) -> None:
        self._levels = defaultdict[Hashable, defaultdict[str, Counter[Event]]](lambda: defaultdict(Counter))
        self._predictions: dict[Situation, list[Prediction]] = {}
        self._situations: dict[tuple[Thing | None, Thing | None], Situation] = {}
        self._ever_held: set[Thing] = set()
        self.changing: set[str] = set()
        """The kinds of thing that an action has changed."""
        self.handling: set[str] = set()
        """The actions that have done something to a thing."""
        rows = own = self.table.rows
        causes = {(situation, _effect(counts)): action for (situation, action), counts in own.items()}
        for other in self._others:
            effects = {key: _effect(counts) for key, counts in other.items()}
            differing = {key[1] for key in own.keys() & other.keys() if _effect(own[key]) != effects[key]}
            differing |= {
                act for (at, act), effect in effects.items() if effect and causes.get((at, effect), act) != act
            }
            rows = {key: counts for key, counts in other.items() if key[1] not in differing and effects[key]} | rows
        for key, counts in rows.items():
            for event, times in counts.items():
                self._index(*key, event, times)

    def _recalled_as(self, faced: Thing | None, held: Thing | None) -> Situation:
        situation = self.situation(faced, held)
        if faced and (nearest_known := self._things.nearest_known(faced))[1] < 1 and situation not in self._levels:
            return situation._replace(faced=nearest_known[0])
        return situation

    def _keys(self, situation: Situation) -> tuple[Hashable, ...]:
        """From coarse to fine: the state alone, with the role of what is held, with the kind, and with both kinds."""
        faced, held, sharing = situation
        if not self._abstract:
            return (situation,)
        state, role = faced and faced.traits, held and ("sharing" if sharing else "other")
        return (0, state, sharing), (1, state, role), (2, faced, role), situation

    def _level(self, key: Hashable) -> Mapping[str, Counter[Event]]:
        return self._levels.get(key) or {}

    def _index(self, situation: Situation, action: str, event: Event, times: int) -> None:
        if situation.faced and event != NOTHING:
            self.handling.add(action)
        if situation.faced and event.kind == "change":
            self.changing.add(situation.faced.kind)
        # What works without a matching tool should work with one, but not the other way round.
        for key in {*self._keys(situation), self._keys(Situation(situation.faced, situation.held, self._abstract))[0]}:
            self._levels[key][action][event] += times
        if situation.held:
            self._ever_held.add(situation.held)

    def _estimate(self, situation: Situation) -> list[Prediction]:
        """Each level's counts refine the estimate of the one above, so thin evidence leans on similar cases."""
        coarsest, *finer = (self._level(key) for key in self._keys(situation))
        predictions = []
        for action, events in coarsest.items():
            for event in events.keys() - {NOTHING}:
                chance = events[event] / events.total() * (BACKOFF if finer else 1)
                for level in finer:
                    if counts := level.get(action):
                        chance = (counts[event] + BACKOFF * chance) / (counts.total() + BACKOFF)
                if self._is_unproven_tool(situation, action, event):
                    chance *= BACKOFF * BACKOFF
                if chance >= POSSIBLE:
                    predictions.append(Prediction(chance, action, event))
        return sorted(predictions, reverse=True)

    def _is_unproven_tool(self, situation: Situation, action: str, event: Event) -> bool:
        if not situation.sharing or situation.held not in self._ever_held:
            return False
        without_tool = self._level(self._keys(situation._replace(sharing=False))[0])
        return action not in self._level(situation) and event not in without_tool.get(action, ())


def _effect(counts: Counter[Event]) -> Event | None:
    """What usually happens, if anything ever does."""
    events = counts.keys() - {NOTHING}
    return max(events, key=lambda event: (counts[event], event)).broadly if events else None

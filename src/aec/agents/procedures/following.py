"""One episode that follows precedents: where each has got to, and what they vote for."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

from msgspec import Struct, structs

from aec.agents.general import tuning
from aec.agents.general.tuning import FEW
from aec.agents.procedures.analogy import binding, closest, placed, renamed, reworded
from aec.agents.procedures.atlas import Atlas
from aec.agents.procedures.listing import head_of, names_of
from aec.agents.procedures.matching import Embed, Matcher
from aec.agents.procedures.procedure import MOST_OPENING_WORDS, Procedure, Step
from aec.agents.procedures.watch import Watch
from aec.core.records import Percept, Transition
from aec.world.text.tokens import Words, find, words

MOST_AHEAD = 6
MOST_WAITED = 20


@dataclass(eq=False)
class Precedent:
    """It has got to step `at`, and has taken the one before so many `times`, as `last`.

    `searched` are the places where the step was not to be had.
    """

    number: int
    mission: frozenset[str]
    prior: float
    steps: list[Step]
    agreement: float = 1.0
    at: int = 0
    times: int = 0
    last: str = ""
    waiting: bool = False
    searched: set[Words] = field(default_factory=set)

    @property
    def weight(self) -> float:
        return self.prior * self.agreement


class Vote(Struct, frozen=True):
    """`at` is the step that it is for, and `way` says how the action serves it."""

    precedent: Precedent
    action: str
    strength: float
    at: int
    way: str


class Following:
    def __init__(
        self, opening: Percept, procedures: Sequence[Procedure], atlas: Atlas, embed: Embed, uses: Callable[[str], bool]
    ) -> None:
        self._mission, self._atlas, self.watch, self._uses = words(opening.mission), atlas, Watch(opening), uses
        self._embed: Embed = embed if uses("meaning") else lambda texts: None
        self.place = atlas.locate(words(opening.text)[:MOST_OPENING_WORDS])
        self._seen = {self.place: self.watch.listing.words}
        self._done: set[tuple[Words, str]] = set()
        self._doubts: dict[Precedent, float] = {}
        """The odds against those that the news has just told against."""
        self._left: Words = ()
        self._used: set[str] = set()
        self._votes: list[Vote] | None = None
        self.precedents = list(self._choose(procedures))

    def ballot(self) -> dict[str, tuple[float, list[Vote]]]:
        """Each action's share of the vote, the largest first."""
        groups = defaultdict(list)
        for vote in self._voted():
            groups[vote.action].append(vote)
        scores = {action: sum(v.strength * v.precedent.weight for v in votes) for action, votes in groups.items()}
        leaders = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
        if len(leaders) == 2:
            sides = [groups[one] for one in leaders]
            odds = _odds(self.watch.cues, *([(v.precedent.weight, _cues(v)) for v in side] for side in sides))
            if odds == 1:  # A word of the mission tells them apart by chance more often than news do.
                missions = ([(v.precedent.weight, v.precedent.mission) for v in side] for side in sides)
                odds = _odds(frozenset(self._mission), *missions)
            scores[leaders[odds < 1]] *= max(odds, 1 / odds)
            self._doubts = {vote.precedent: max(odds, 1 / odds) for vote in groups[leaders[odds >= 1]]}
        total = sum(scores.values())
        return {one: (scores[one] / total, groups[one]) for one in sorted(scores, key=scores.__getitem__, reverse=True)}

    def update(self, transition: Transition) -> None:
        action, before, votes = transition.action, self.watch.listing, {v.precedent: v for v in self._voted()}
        moved = action in self._atlas.moves(before).values() and action not in transition.percept.actions
        searching = any(vote.action == action and vote.way in ("search", "reveal") for vote in votes.values())
        found = {} if moved else {one: self._align(one, action, votes.get(one)) for one in self.precedents}
        # A list that has no way out is a question about the last action, which only some precedents were asked.
        if self._atlas.head and not self._routes:
            found = {precedent: at for precedent, at in found.items() if at == precedent.at}
        self.watch.follow(action, transition.percept, moved=moved)
        for precedent, vote in votes.items():
            if vote.way == "search":
                precedent.searched.add(self.place)
        for precedent, doubt in self._doubts.items():
            precedent.agreement /= doubt
        for precedent, at in found.items():
            if at is not None:
                self._advance(precedent, at, action)
            elif not searching and any(one is not None for one in found.values()):
                precedent.agreement /= 2
        most = max((precedent.agreement for precedent in self.precedents), default=1)
        for precedent in self.precedents:
            precedent.agreement = max(precedent.agreement / most, tuning.BAND)
        self._left = self.place if moved else ()
        if moved:
            self.place = names_of(action)[0]
        else:
            self._done.add((self.place, action))
            self._used.update(word for name in names_of(action) for word in name if not word.isdigit())
        self._seen[self.place], self._votes, self._doubts = self.watch.listing.words, None, {}

    def _choose(self, procedures: Sequence[Procedure]) -> Iterator[Precedent]:
        ranked = closest(procedures, self._mission)
        for weight, rules, procedure in ranked:
            if weight >= ranked[0][0] * tuning.BAND**2:
                start, steps = self._atlas.locate(procedure.opening), reworded(procedure.steps, rules)
                steps = [placed(step, renamed(step.place or start, rules)) for step in steps]
                yield Precedent(procedure.number, frozenset(procedure.mission), weight / ranked[0][0], steps)

    def _voted(self) -> list[Vote]:
        if self._votes is None:
            most = max((one.weight for one in self.precedents), default=1)
            outlooks = [(one.weight / most, one.steps[one.at : one.at + MOST_AHEAD]) for one in self.precedents]
            self._matcher = Matcher(self.watch, outlooks, set(self._mission), self._used, self._embed)
            self._routes = dict(self._atlas.routes(self.watch.listing))
            best = (max(self._wishes(one), key=lambda vote: vote.strength, default=None) for one in self.precedents)
            self._votes = [vote for vote in best if vote and vote.strength > 0]
        return self._votes

    def _wishes(self, precedent: Precedent) -> Iterator[Vote]:
        """What it could do for its next step, or for a later one if it does without those between."""
        at, carry, matcher = precedent.at, 1.0, self._matcher
        if at and (precedent.waiting or at == len(precedent.steps)):
            listed = precedent.last in self.watch.listing.actions
            again = precedent.last if listed else matcher.best(precedent.steps[at - 1])[1]
            if again and (precedent.waiting or precedent.steps[at - 1].idle or precedent.times > 1):
                yield Vote(precedent, again, 1 if precedent.waiting else tuning.SHORTFALL, at - 1, "wait")
                return
            if self._atlas.pause in self.watch.listing.actions and precedent.times < MOST_WAITED:
                yield Vote(precedent, self._atlas.pause, tuning.SHORTFALL, at - 1, "wait")
        for ahead, step in enumerate(precedent.steps[at : at + MOST_AHEAD], at):
            if step.place != self.place and step.place in self._routes and not precedent.searched:
                # Those that were outvoted do not turn the others back halfway.
                back = names_of(self._routes[step.place])[0] == self._left
                yield Vote(precedent, self._routes[step.place], carry * tuning.BAND**back, ahead, "walk")
                return
            fit, action = matcher.best(step)
            need = 0 if self._is_done(step) else matcher.need(step)
            if fit > 1 / 2 and self._is_hidden(step, action) and (reveal := self._reveal()):
                yield Vote(precedent, reveal, carry * fit, ahead, "reveal")
            elif fit and (not precedent.searched or fit > tuning.REPEAT):
                yield Vote(precedent, action, carry * fit ** (1 - need / 2), ahead, "take")
            if need and fit < 1 / 2 and (remedy := self._remedy(precedent, step)):
                yield Vote(precedent, remedy[0], carry * need / 2, at - 1 if remedy[1] == "wait" else ahead, remedy[1])
            carry *= (1 - need * tuning.SURE) * (1 - fit * tuning.SURE) * tuning.SURE
            if carry < tuning.NOISE / FEW or fit > 1 / 2:
                return

    def _is_hidden(self, step: Step, action: str) -> bool:
        """The mission's thing is listed but not to be seen, as it was in the precedent."""
        pairs = zip(step.slots, names_of(action, step.link), strict=True)
        return any(
            slot.shown and set(name) <= set(self._mission) and not self.watch.about(name) for slot, name in pairs
        )

    def _reveal(self) -> str:
        """An untried action of the kind that has most often brought things to light."""
        head = max(self._atlas.revealing, key=self._atlas.revealing.__getitem__, default="")
        return next(
            (one for one in self.watch.listing.by_head.get(head, ()) if (self.place, one) not in self._done), ""
        )

    def _is_done(self, step: Step) -> bool:
        """It is no longer listed, as it was taken here before its turn."""
        names = tuple(slot.name for slot in step.slots)
        return any(
            place == self.place and head_of(action) == step.head and action not in self.watch.listing.actions
            for place, action in self._done
            if names_of(action, step.link) == names
        )

    def _remedy(self, precedent: Precedent, step: Step) -> tuple[str, str] | None:
        """For a step that is not listed: wait on if it waited for this, or else look for the thing."""
        listing, previous = self.watch.listing, precedent.steps[precedent.at - 1]
        if precedent.at and previous.times > 1 and precedent.last in listing.actions:
            return (precedent.last, "wait") if precedent.times < FEW * MOST_WAITED else None
        missing = {word for slot in step.slots for word in slot.name if word in self._mission}
        unknown = {word for word in missing if not self.watch.knows(word)}
        # A thing that was used, and is still here in part of its name, has changed its state.
        missing = unknown if unknown == missing or not unknown <= self._used else set()
        places = [place for place in self._routes if place != self.place and place not in precedent.searched]
        if not missing or not self._routes:
            return None
        if known := [place for place in places if missing <= self._seen.get(place, frozenset())]:
            return self._routes[known[0]], "search"
        if reveal := self._reveal():
            return reveal, "search"
        named = [place for place in places if find(place, self._mission) >= 0]
        places = named or [place for place in places if place in self._atlas.exits]
        return (self._routes[places[0]], "search") if places else None

    def _align(self, precedent: Precedent, action: str, vote: Vote | None) -> int | None:
        """The step of a precedent that an action was, if any."""
        if vote and vote.action == action:
            return vote.at if vote.way in ("take", "wait") else None
        best, found, head = tuning.REPEAT, None, head_of(action)
        for at, step in enumerate(precedent.steps[: precedent.at + MOST_AHEAD]):
            if step.head == head and (at >= precedent.at or (at == precedent.at - 1 and step.idle)):
                fit = self._matcher.fit(step, names_of(action, step.link)) * tuning.WALK ** abs(at - precedent.at)
                if fit > best:
                    best, found = fit, at
        return found

    def _advance(self, precedent: Precedent, at: int, action: str) -> None:
        step, rest = precedent.steps[at], precedent.steps[at + 1 :]
        if at >= precedent.at:
            pairs = zip(step.slots, names_of(action, step.link), strict=True)
            rest = reworded(rest, {old: new for slot, name in pairs for old, new in binding(slot.name, name).items()})
            # What it went on to do with a thing is done where that turned up.
            for later, other in enumerate(rest if precedent.searched and step.slots else ()):
                if other.place != step.place or (other.slots and other.slots[0].name != step.slots[0].name):
                    break
                rest[later] = structs.replace(other, place=self.place)
            precedent.steps[at + 1 :], precedent.at, precedent.times, precedent.searched = rest, at + 1, 0, set()
        precedent.times, precedent.last = precedent.times + 1, action
        patience = MOST_WAITED if step.until and self._uses("waiting") else min(step.times, MOST_WAITED)
        precedent.waiting = precedent.times < patience and not (precedent.times > 1 and step.until & self.watch.news)


def _cues(vote: Vote) -> frozenset[str]:
    return vote.precedent.steps[vote.at].cues


def _odds(cues: frozenset[str], *sides: Sequence[tuple[float, frozenset[str]]]) -> float:
    """The odds for the first of two groups of precedents, by the news that best tell them apart."""
    totals, counts = [sum(weight for weight, _ in side) for side in sides], [Counter[str](), Counter[str]()]
    for count, side in zip(counts, sides, strict=True):
        for weight, own in side:
            count.update(dict.fromkeys(own, weight))
    rates = {
        cue: [
            (count[cue] + tuning.BAND) / (total + 2 * tuning.BAND) for count, total in zip(counts, totals, strict=True)
        ]
        for cue in sorted(counts[0] | counts[1])
    }
    widest = max((abs(one - other) for one, other in rates.values()), default=0)
    telling = {cue: pair for cue, pair in rates.items() if abs(pair[0] - pair[1]) >= max(widest - tuning.NOISE, 1 / 2)}
    ratios = [one / other if cue in cues else (1 - one) / (1 - other) for cue, (one, other) in telling.items()]
    return prod(ratio ** (1 / len(ratios)) for ratio in ratios)

"""Why the learner chose as it did: the facts that decided it, the runner-up, and the episodes most like this one."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.facts import NUMERIC, QUOTED, Fact, Facts, quoted
from aec.agents.general.fit import logistic
from aec.agents.general.rows import LARGEST, Floats
from aec.agents.general.trees import Forest
from aec.core.records import Call, Example, Recalled
from aec.memory import AgentMemory
from aec.world.features import Candidate, Description, Feature, Situation
from aec.world.tools.world import ToolWorld

if TYPE_CHECKING:
    from aec.agents.general.session import Session

MOST_FACTS = 3
MOST_ALTERNATIVES = 12
MOST_CHANGES = 100
MOST_READ = 300
"""The features that are traced to their lines, of those that no tree tests."""
MOST_COMPARED = 500

Change = dict[Feature, float]
"""New values for some features. 0 takes one away."""


class Reasons:
    def __init__(self, session: "Session", memory: AgentMemory) -> None:
        self._session, self._memory = session, memory
        self._compared: tuple[Situation | None, list[tuple[bool, bool, float, int]]] = None, []

    def recalled(self) -> tuple[Recalled, ...]:
        state = self._session.situation()
        if not state.options or not self._session.task.learned.frames:
            return ()
        valuation, found = self._session.valuation(), list[Recalled]()
        because = ", and ".join(map(str, self.facts())) or "it has done best in such cases, though no one fact decides"
        for at, key in zip(self._ranked(), (because, "the runner-up", "another option"), strict=False):
            tries = int(valuation.tries[at])
            evidence = f"such an option has been taken {tries:,} time{'s' * (tries != 1)} at such a point"
            if valuation.forecast.imitating:
                evidence = f"a teacher would take it with a chance of {min(valuation.scores[at], 1):.2f}"
            if not found and (alike := self._alike(MOST_FACTS, taking=True)):
                evidence += f", as in episode{'s' * (len(alike) > 1)} {', '.join(map(str, alike))}"
            found.append(Recalled(key, state.options[at].intent, self.worth(at), evidence))
        return tuple(found)

    def examples(self, count: int) -> tuple[Example, ...]:
        stored = self._memory.recordings(numbers := self._alike(count, taking=False))
        return tuple(Example(self._memory.episode_id(n), stored[n]) for n in numbers if n in stored)

    def worth(self, at: int) -> float:
        """An option's value in the task's own units. Among places, the learner counts in usual rewards."""
        session = self._session
        valuation, fit = session.valuation(), session.task.learned.fit
        in_rewards = session.situation().has_places and not valuation.exact
        value = float(valuation.values[at]) * (fit.unit if in_rewards else 1)
        return value if abs(value) > 1e-3 * min(fit.unit, fit.scale) else 0.0

    def facts(self) -> list[Fact]:
        """Those which, if they were otherwise, would cost the best option its lead, or else the most of it."""
        session = self._session
        state, valuation, fit = session.situation(), session.valuation(), session.task.learned.fit
        options, imitating = [state.options[at] for at in self._ranked()], valuation.forecast.imitating
        names, text = _names(options[0], state), quoted(state.percept.text or state.percept.mission)
        if valuation.exact and not imitating:
            met = "this very state has been met before:"
            return [Fact(met, met, text)]
        forests = [fit.ranker] if imitating and fit.ranker else [fit.values, *filter(None, [fit.risk])]
        if imitating and isinstance(session.world, ToolWorld):
            # A teacher's tool is chosen first, and its arguments after that.
            starts = session.world.augment().options
            scores = forests[0].predict(state.context, [one.description for one in starts])
            ranked = [starts[at] for at in np.argsort(-scores, kind="stable")[:MOST_ALTERNATIVES]]
            options = sorted(ranked, key=lambda one: one.form != options[0].form)
        changes = _changes(forests, state.context, options[0], Facts(session.world.transcript, options[0].form, names))
        values, *risks = (_varied(one, state, options, [{}, *(change for _, change in changes)]) for one in forests)
        values = values - sum(tuning.LOSS * logistic(odds) for odds in risks)
        # An option that the trees rank as high lost for another cause, such as its distance.
        behind = values[0] < values[0, 0] - tuning.NOISE / tuning.FEW * np.ptp(values[0])
        if not behind.any():
            return []
        lead, *leads = (values[:, 0] - values[:, behind].max(axis=1)).tolist()
        left: dict[Fact, float] = {}
        for (fact, _), after in zip(changes, leads, strict=True):
            left[fact] = min(left.get(fact, 1), after / lead)
        least = min(left.values(), default=1)
        found = [fact for fact in left if left[fact] < min(max(least, 0) + tuning.SHORTFALL, 1 - tuning.NOISE)]
        # To quote a reply is to say that its action was done.
        found.sort(key=lambda fact: (not fact.quote, left[fact]))
        replies = " ".join(fact.said for fact in found if fact.quote)
        return [one for one in found if one.quote or one.said.removeprefix("it has done") not in replies][:MOST_FACTS]

    def _ranked(self) -> list[int]:
        return list(np.argsort(-self._session.valuation().scores, kind="stable")[:MOST_ALTERNATIVES].tolist())

    def _alike(self, count: int, *, taking: bool) -> list[int]:
        """First come the successes that took such an option. With `taking`, only those that took one."""
        session = self._session
        if self._compared[0] is not (state := session.situation()):
            summary = session.summary
            mark = session.mark(state.options[session.valuation().best]) if state.options else ""
            scored = [
                (
                    mark in one.summary,
                    one.stratum[1],
                    len(summary & one.summary) / (len(summary) + len(one.summary)),
                    one.number,
                )
                for one in session.task.learned.sample[-MOST_COMPARED:]
            ]
            self._compared = state, sorted(scored, reverse=True)
        return [number for took, *_, number in self._compared[1][:count] if took or not taking]


def _names(option: Candidate, state: Situation) -> Sequence[str]:
    """A call's names are those of its arguments, but a person knows them by their values."""
    if not state.percept.tools or not option.intent:
        return option.names
    arguments = Call.parse(option.action).arguments
    return [str(arguments.get(name, name)) for name in option.names]


def _changes(
    forests: Sequence[Forest], context: Description, option: Candidate, facts: Facts
) -> list[tuple[Fact, Change]]:
    """Ways for each fact to be otherwise: absent, a number that is far off, or a line that says another thing."""
    tested = dict.fromkeys(feature for forest in forests for feature in forest.features[1:])
    present = context.features | option.description.features
    members: defaultdict[Fact, list[Feature]] = defaultdict(list)
    for feature in tested:
        if feature in present and feature.kind not in ("form", "ending"):
            members[facts.of(feature, present[feature])].append(feature)
        elif feature in present and feature.source == option.role != option.form and (origin := facts.origin()):
            members[origin].append(feature)
    changes = [(fact, dict.fromkeys(own, 0.0)) for fact, own in members.items()]
    for fact, own in members.items():
        numbers = (one for one in own if one.kind in NUMERIC or one.kind == "compare")
        changes += [(fact, {one: far}) for one in numbers for far in (-LARGEST, LARGEST)]
    # A rule may rest on what a line does not say. That line is the one whose words stand where the others would.
    absent = [feature for feature in tested if feature.kind in QUOTED and feature not in present]
    sources: dict[object, set[Fact]] = {_family(feature): set() for feature in absent}
    for feature in [one for one in present if one.kind in QUOTED and _family(one) in sources][:MOST_READ]:
        if len(own_facts := sources[_family(feature)]) < 2 and (fact := facts.of(feature, 1)).quote:
            own_facts.add(fact)
    swaps: defaultdict[tuple[Fact, str], Change] = defaultdict(dict)
    for feature in absent:
        for fact in own_facts if len(own_facts := sources[_family(feature)]) == 1 else ():
            swaps[fact, feature.word] |= dict.fromkeys(members.get(fact, ()), 0.0) | {feature: 1.0}
    return [*changes, *((fact, change) for (fact, _), change in swaps.items())][:MOST_CHANGES]


def _family(feature: Feature) -> tuple[object, ...]:
    """Features that differ only in what is said: in one place, and in a record under one key."""
    return feature.kind, feature.slot, feature.source, feature.word.rpartition(": ")[0]


def _varied(forest: Forest, state: Situation, options: Sequence[Candidate], changes: Sequence[Change]) -> Floats:
    """The options' scores under each change. It reaches those that share the first one's name, or its state."""
    vectors = forest.vectors([*map(forest.projection.of, (state.context, *(one.description for one in options)))])
    varied = np.tile(vectors[1:] + vectors[0], (len(changes), 1, 1))
    names, columns = [_names(one, state) for one in options], {one: at for at, one in enumerate(forest.features)}
    sharing = [[at for at, own in enumerate(names) if name in own[slot:][:1]] for slot, name in enumerate(names[0])]
    for rows, change in zip(varied, changes, strict=True):
        for feature, value in change.items():
            if feature in columns:
                if 0 < feature.slot <= len(sharing):
                    rows[sharing[feature.slot - 1], columns[feature]] = value
                else:
                    rows[: 1 if feature in options[0].description.features else None, columns[feature]] = value
    return forest.evaluate(varied.reshape(-1, len(columns))).reshape(len(changes), -1)

"""Why the learner chose as it did: the facts that decided it, the runner-up, and the episodes most like this one."""

from typing import TYPE_CHECKING

import numpy as np

from aec.agents.general.rows import Stack, row_of
from aec.agents.general.values import Appraisal
from aec.core.records import Example, Recalled
from aec.memory import AgentMemory
from aec.world.features import Situation

if TYPE_CHECKING:
    from aec.agents.general.session import Session

MOST_FACTS = 3
MOST_COMPARED = 500


class Reasons:
    def __init__(self, session: "Session", memory: AgentMemory) -> None:
        self._session, self._memory = session, memory

    def recalled(self) -> tuple[Recalled, ...]:
        state = self._session.situation()
        if not state.options or not self._session.task.learned.frames:
            return ()
        appraisal = self._session.appraisal()
        best, *rest = np.argsort(-appraisal.scores, kind="stable")[:MOST_FACTS].tolist()
        facts = self._facts(state, appraisal, best, rest[0] if rest else best)
        found = []
        for at in (best, *rest):
            tries = int(appraisal.tries[at])
            evidence = f"such an option has been taken {tries:,} time{'s' * (tries != 1)} at such a point"
            if appraisal.forecast.imitating:
                evidence = f"a teacher would take it with a chance of {min(appraisal.scores[at], 1):.2f}"
            key = facts if at == best else "the runner-up" if at == rest[0] else "another option"
            found.append(Recalled(key, state.options[at].intent, float(appraisal.values[at]), evidence))
        return tuple(found)

    def examples(self, count: int) -> tuple[Example, ...]:
        gist, sample = self._session.gist, self._session.task.learned.sample[-MOST_COMPARED:]
        ranked = sorted(sample, key=lambda one: (len(gist & one.gist) / (len(gist | one.gist) or 1), one.stratum[1]))
        numbers = [one.number for one in ranked[: -count - 1 : -1]]
        stored = self._memory.recordings(numbers)
        return tuple(Example(self._memory.episode_id(n), stored[n]) for n in numbers if n in stored)

    def _facts(self, state: Situation, appraisal: Appraisal, best: int, rival: int) -> str:
        """The features without which the best option's lead over its rival would shrink the most."""
        fit, option = self._session.task.learned.fit, state.options[best]
        if appraisal.exact and not appraisal.forecast.imitating:
            return "this very state has been met before"
        forest = fit.ranker if fit.ranker and appraisal.forecast.imitating else fit.values
        rows = state.context, state.options[best].description, state.options[rival].description
        context, own, other = forest.vectors(Stack([*map(row_of, rows)]))
        own, other = own + context, other + context
        present = [at for at in np.flatnonzero(own).tolist() if forest.features[at] not in option.description.keys]
        without = np.ones((len(present) + 1, len(own)), np.float32)
        without[np.arange(len(present)), present] = 0
        leads = forest.evaluate(without * own) - (best != rival) * forest.evaluate(
            np.where(context != 0, without, 1) * other
        )
        losses = leads[-1] - leads[:-1]
        ranked = [at for at in np.argsort(-losses, kind="stable")[:MOST_FACTS] if losses[at] > losses.max() / 4 > 0]
        phrases = [forest.features[present[at]].phrase(option.names, float(own[present[at]])) for at in ranked]
        return ", and ".join(phrases) or "no one fact decides"

"""A procedure in the present mission's words, and how far it has got."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from msgspec import structs

from aec.agents.general.tuning import FEW
from aec.agents.procedures.analogy import Rules, compare, reworded
from aec.agents.procedures.procedure import Procedure, Step, with_commas
from aec.world.text.tokens import Words

MOST_AHEAD = 6
MOST_WAITED = 20


@dataclass(eq=False)
class Precedent:
    """It has got to step `at`, and has taken the one before so many `times`, as `last`.

    It is `searching` if the step was not to be had where it took it.
    """

    procedure: Procedure
    prior: float
    steps: list[Step]
    agreement: float = 1.0
    at: int = 0
    times: int = 0
    last: str = ""
    waiting: bool = False
    searching: bool = False

    @property
    def weight(self) -> float:
        return self.prior * self.agreement

    def ahead(self) -> Iterator[tuple[int, Step]]:
        return enumerate(self.steps[self.at : self.at + MOST_AHEAD], self.at)

    def advance(self, at: int) -> None:
        """To just after a step. One wait after another is the same wait."""
        self.times *= all(step.idle and not step.paid for step in (self.steps[at - 1], self.steps[at]))
        self.at, self.searching = at + 1, False

    def repeat(self, action: str, new_terms: frozenset[str], *, for_sign: bool) -> None:
        """It goes on with its last step until a sign comes, or else as long as it did before."""
        step, self.times, self.last = self.steps[self.at - 1], self.times + 1, action
        patience = MOST_WAITED if step.until and for_sign else min(step.times, MOST_WAITED)
        self.waiting = self.times < patience and not (self.times > 1 and step.until & new_terms)

    def reword(self, rules: Rules) -> None:
        self.steps[self.at :] = reworded(self.steps[self.at :], rules)

    def read(self, reply: Sequence[str], mission: Words) -> Rules:
        """Instructions that it read at its last step are like more of the mission."""
        theirs = self.steps[self.at - 1].read
        ours = max(map(with_commas, reply), key=lambda one: len(set(one) & set(theirs)), default=())
        weight, rules = compare(self.steps[self.at :], _rest(theirs, self.procedure.mission), _rest(ours, mission), ())
        self.prior, self.agreement = self.prior * weight ** (2 * FEW), 1
        self.reword(rules)
        return rules

    def relocate(self, place: Words) -> None:
        """What it went on to do with the thing of its last step is done where that turned up."""
        step = self.steps[self.at - 1]
        for at, other in enumerate(self.steps[self.at :] if step.slots else (), self.at):
            if other.place != step.place or any(set(step.names[0]).isdisjoint(one) for one in other.names[:1]):
                break
            self.steps[at] = structs.replace(other, place=place)


def _rest(said: Words, mission: Words) -> Words:
    """Without the longest run of the mission's words, which says what it is for and is renamed already."""
    run = SequenceMatcher(None, said, mission, autojunk=False).find_longest_match()
    return said[: run.a] + said[run.a + run.size :]

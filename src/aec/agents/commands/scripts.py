"""Playing an earlier win again with changes, to find out what it depended on.

Where a wrong command shows no effect until a later one closes the task, steps drawn one at a time seldom add up to a
clean trial. A script asks questions first, and then acts as a short win did: one that had the same answers, if any.
"""

from collections import deque
from collections.abc import Sequence
from random import Random

from aec.agents.commands.choices import Choice
from aec.agents.commands.replies import Replies
from aec.agents.commands.rules import RISKY
from aec.world.prose.world import Deed, ProseWorld

KEPT_WINS = 60
LONGEST_WIN = 12
BREVITY = 4
"""A win is this many times less likely to be replayed for each command in it that told nothing."""
SWAP, INSERTION = 0.5, 0.1
"""The chances that a step is swapped for another, and that one is put before it, unless the answers were the same."""


class Wins:
    """The latest short wins, and what the episodes so far show of each command's replies."""

    def __init__(self) -> None:
        self.replies = Replies()
        self._recent: deque[Sequence[Deed]] = deque(maxlen=KEPT_WINS)

    def __bool__(self) -> bool:
        return bool(self._recent)

    def note(self, deeds: Sequence[Deed], won: bool) -> None:
        self.replies.note(deeds)
        if won and len(deeds) <= LONGEST_WIN:
            self._recent.append(deeds)

    def draw(self, so_far: Sequence[Deed], rng: Random) -> tuple[list[Deed], bool]:
        """A win, and whether it had the answers that this episode has had."""
        facts = self.replies.facts(so_far)
        alike = [win for win in self._recent if facts and facts <= self.replies.facts(win)]
        wins = alike or self._recent
        odds = [BREVITY ** -sum(not self.replies.vary(deed.by_role) for deed in win) for win in wins]
        return list(rng.choices(wins, odds)[0]), bool(alike)


class Script:
    """`inquisitive` is the chance of each further question."""

    def __init__(self, wins: Wins, world: ProseWorld, rng: Random, inquisitive: float) -> None:
        self._wins, self._world, self._rng, self._inquisitive = wins, world, rng, inquisitive
        self._steps: list[Deed] | None = None
        self._faithful = False

    def candidates(self, here: Sequence[Choice]) -> list[Choice]:
        """The choices from which to draw the next step. There are none if the script cannot go on."""
        world, rng, vary = self._world, self._rng, self._wins.replies.vary
        roles = {choice.command: world.by_role(choice.command) for choice in here}
        harmless = [c for c in here if c.estimate.risk < RISKY and not world.tried(c.command, c.place)]
        if self._steps is None:
            questions = [choice for choice in harmless if vary(roles[choice.command])]
            if questions and rng.random() < self._inquisitive:
                return questions
            steps, self._faithful = self._wins.draw(world.deeds, rng)
            asked = {deed.by_role for deed in world.deeds}
            self._steps = [step for step in steps[:-1] if step.by_role not in asked] + steps[-1:]
        if not self._steps:
            return []
        others = [choice for choice in harmless if all(roles[choice.command] != step.by_role for step in self._steps)]
        if others and not self._faithful and rng.random() < INSERTION:
            return others
        step = self._steps.pop(0)
        swaps = [choice for choice in others if vary(roles[choice.command]) == vary(step.by_role)]
        if swaps and self._steps and not self._faithful and rng.random() < SWAP:
            return swaps
        same_form = [choice for choice in here if choice.command.form == step.command.form]
        same_roles = [choice for choice in same_form if roles[choice.command] == step.by_role]
        return same_roles if same_roles and (self._faithful or rng.random() > SWAP) else same_form

"""What the trees are fitted to: returns, losses, and a teacher's choices."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from aec.agents.general import tuning
from aec.agents.general.fit import logistic
from aec.agents.general.rows import Stack
from aec.agents.general.trajectory import TaughtChoice, Trajectory
from aec.agents.general.trees import Design, Floats, Forest, Integers, Row, Tree
from aec.agents.general.tuning import FEW
from aec.world.features import Feature


class Pairs:
    """Rows of a design: each is a context and an option. Those of one choice are adjacent."""

    def __init__(self, choices: Iterable[tuple[int, Row, Sequence[Row]]]) -> None:
        episodes, contexts, options = zip(*choices, strict=True)
        self._sizes = np.array([*map(len, options)])
        self.rows: list[Row] = []
        for context, own in zip(contexts, options, strict=True):
            self.rows.append(context)
            self.rows += own
        self.starts = self._sizes.cumsum() - self._sizes
        self.episodes = np.repeat(episodes, self._sizes)
        # Before an option's row stand the contexts of its own choice and of the earlier ones.
        choice = np.arange(len(contexts)).repeat(self._sizes)
        self.contexts, self.options = self.starts[choice] + choice, np.arange(len(choice)) + choice + 1

    @cached_property
    def _stack(self) -> Stack:
        return Stack(self.rows)

    def spread(self, by_choice: Floats) -> Floats:
        return by_choice.repeat(self._sizes)

    def predict(self, forest: Forest) -> Floats:
        return forest.predict_rows(self._stack, self.contexts, self.options)

    def design(self, names: dict[int, Feature], support: int) -> Design:
        return Design(self.rows, np.array([self.contexts, self.options]), self.episodes, support, names)


def regress(design: Design, targets: Floats, passed_over: Floats, groups: Integers, significance: float) -> list[Tree]:
    """Least squares, weighted by the noise that is left in each group, so that luck in one hides no rule in another.

    The rows beyond the targets are options that were passed over, which count for less.
    """
    taken, shares = len(targets), np.where(np.arange(len(groups)) < len(targets), 1.0, tuning.PASSED_OVER)
    padded, weights = np.concatenate([targets, passed_over]), shares.copy()

    def settings(guess: Floats, stage: int) -> dict[str, float]:
        squares = (guess - padded)[:taken] ** 2
        pooled = max(float(squares.mean()), 1e-4)
        sums, sizes = (np.bincount(groups[:taken], part, groups.max() + 1) for part in (squares, None))
        weights[:] = shares * pooled / ((sums + FEW * pooled) / (sizes + FEW)).clip(pooled / 2)[groups]
        # Each stage searches further afield, and so finds more by chance.
        gamma = significance * (1 + stage) * pooled * min(1, taken / tuning.NEIGHBOURS)
        return {"gamma": gamma, "lambda": 1 / FEW, "min_child_weight": 0}

    return design.fit(lambda guess: (weights * (guess - padded), weights), float(targets.mean()), settings, exact=True)


def classify(design: Design, losses: Floats) -> list[Tree]:
    """The log-odds that a step loses the episode. Options that were passed over say nothing of that."""
    rest = design.height - len(losses)
    padded, weights = np.pad(losses, (0, rest)), np.pad(np.ones(len(losses)), (0, rest))

    def loss(odds: Floats) -> tuple[Floats, Floats]:
        chances = logistic(odds)
        return weights * (chances - padded), weights * chances * (1 - chances)

    # Steps are capped, since from a rare event Newton's method would overshoot.
    settings = {"gamma": tuning.SIGNIFICANCE / FEW, "lambda": 1, "min_child_weight": 0, "max_delta_step": FEW}
    return design.fit(loss, float(np.log(losses.mean())), lambda *_: settings, exact=False)


def imitate(sample: Sequence[Trajectory], names: dict[int, Feature]) -> Forest | None:
    """Rank what was chosen above what was passed over. Losses are imitated only if there is nothing else.

    A taught episode that paid nothing may have been the right refusal or a mistake, so it counts for little.
    On a page, the agent's own wins are imitated too, and its losses are made less likely as a whole, which puts the
    blame on the choices that it was least sure of.
    """
    sound = [one for one in sample if one.success or (one.taught and not one.terminated and one is sample[-1])]
    sound = sound if any(one.taught for one in sound) else [one for one in sample if one.success or one.taught]
    certain, known = len(sound), set(sound)
    sound += [one for one in sample if one not in known and one.taught and one.terminated and not any(one.rewards)]
    imitated = len(sound)
    sound += [one for one in sample if sound and one.on_page and one.lost and not one.taught]
    choices: list[tuple[int, TaughtChoice]] = [
        (at, choice)
        for at, one in enumerate(sound)
        for visit in one.without_detours()
        for choice in visit.choices
        if len(choice.options) > len(choice.chosen)
    ]
    if not choices:
        return None
    pairs = Pairs((at, choice.context, choice.options) for at, choice in choices)
    chosen = np.array([at in choice.chosen for _, choice in choices for at in range(len(choice.options))])

    weights, lost = np.where(pairs.episodes < certain, 1, 1 / FEW**2), pairs.episodes >= imitated

    def shares(scores: Floats) -> Floats:
        odds = np.exp(scores - pairs.spread(np.maximum.reduceat(scores, pairs.starts)))
        return odds / pairs.spread(np.add.reduceat(odds, pairs.starts))

    def loss(scores: Floats) -> tuple[Floats, Floats]:
        chances = shares(scores)
        errors = chances - shares(np.where(chosen, scores, -np.inf))
        if imitated < len(sound):
            logs = np.log(np.add.reduceat(chances * chosen, pairs.starts).clip(1e-30))
            again = np.exp(np.bincount(pairs.episodes[pairs.starts], logs))[pairs.episodes[lost]] * tuning.SURE
            weights[lost] = -again / (1 - again)
        return weights * errors, (abs(weights) * chances * (1 - chances)).clip(1e-6)

    # A teacher's choices have little noise, so nothing is pruned, and small steps spread the weight over more features.
    settings = {"eta": tuning.LEARNING_RATE / 2, "lambda": 1, "min_child_weight": 0}
    design = pairs.design(names, support=2)
    return design.forest(design.fit(loss, 0.0, lambda *_: settings, exact=False))

"""What has been fitted to the stored conversations, and the call that it proposes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from math import exp
from typing import NamedTuple

from msgspec import Struct

from aec.core.records import Call, Tool
from aec.core.tools import is_valid
from aec.serving.choices import fill, is_composed, subject
from aec.serving.context import Context
from aec.serving.messages import Setup
from aec.serving.setups import ANY_TOOLS, signature
from aec.world.features import Feature, Features
from aec.world.tools.arguments import Offer, UnfillableError

MOST_FACTS = 3


class Proposal(NamedTuple):
    """`chance` is the model's own estimate that the call is needed. It is `sure` from the tool's threshold on."""

    call: Call
    chance: float
    threshold: float
    option: Offer

    @property
    def sure(self) -> bool:
        return self.chance >= self.threshold


class Predictor(Struct, dict=True):
    """It holds no conversation's values: only where values were found, and the weights of features."""

    conversations: int = 0
    sources: dict[str, frozenset[str]] = {}
    weights: dict[str, list[tuple[Feature, float]]] = {}
    usual: frozenset[str] = frozenset()
    thresholds: dict[str, dict[str, dict[str, float]]] = {}
    """By the signature of the prompt, that of the tools, and the tool. Without one, a tool is never answered."""

    def thresholds_for(self, setup: Setup) -> dict[str, float]:
        prompt, tools = signature(setup, self.usual)
        by_tools = self.thresholds.get(prompt, {})
        return by_tools.get(tools, by_tools.get(ANY_TOOLS, {}))

    def answer(self, context: Context, setup: Setup, only: str | None = None) -> Proposal | None:
        """The likeliest call of which it is sure, if there is one. `only` names the tool that must be called."""
        thresholds = self.thresholds_for(setup)
        tools = [tool for tool in setup.tools if tool.name in thresholds and only in (None, tool.name)]
        sure = (one for tool in tools if (one := self.propose(context, tool, thresholds[tool.name])) and one.sure)
        return max(sure, key=lambda one: one.chance, default=None)

    def propose(self, context: Context, tool: Tool, threshold: float) -> Proposal | None:
        """The tool's likeliest call. It is never one that was made before, or that the tool's schema refuses."""
        chances: list[float] = []
        chosen: list[Offer] = []

        def pick(options: Sequence[Offer], _: Sequence[int]) -> int:
            abouts = list(map(subject, options))
            state = {about: self._score(about, context.state()) for about in set(abouts)}
            scores = [
                state[about] + self._score(about, one.features) for about, one in zip(abouts, options, strict=True)
            ]
            at, chance = best_of(scores, list(map(is_composed, options)), first=not chances)
            chances.append(chance * (chances[-1] if chances else 1))
            chosen.append(options[at])
            return at

        with suppress(UnfillableError):
            call = fill(context, tool, self.sources, pick)
            if str(call) not in context.made and (chances[-1] < threshold or is_valid(call, tool)):
                return Proposal(call, chances[-1], threshold, chosen[0])
        return None

    def facts(self, context: Context, proposal: Proposal) -> list[str]:
        """Those that spoke most for a proposal that is sure, or most against one that is not."""
        terms = self._terms(subject(proposal.option), context.state() | proposal.option.features)
        ranked = sorted((-weight if proposal.sure else weight, one.word) for one, weight in terms if one.kind == "fact")
        return [word for weight, word in ranked[:MOST_FACTS] if weight < 0]

    def _score(self, about: str, features: Features) -> float:
        return sum(weight for _, weight in self._terms(about, features))

    def _terms(self, about: str, features: Features) -> Iterator[tuple[Feature, float]]:
        weights = self._tables.get(about, self._tables.get("", {}))
        return ((feature, weights[feature] * features[feature]) for feature in weights.keys() & features.keys())

    @cached_property
    def _tables(self) -> dict[str, dict[Feature, float]]:
        shared = dict(self.weights.get("", ()))
        own = {
            about: {one: shared.get(one, 0) + weight for one, weight in pairs} for about, pairs in self.weights.items()
        }
        return {about: shared | table for about, table in own.items()} | {"": shared}


def best_of(scores: Sequence[float], composed: Sequence[bool], *, first: bool) -> tuple[int, float]:
    """The likeliest option that needs no composing, and its chance, from each option's log-odds.

    A first choice's chance covers the call's being needed at all. A later one's is its share among the options.
    """
    at = max(range(len(scores)), key=lambda at: (not composed[at], scores[at]))
    rivals = [0, scores[at]] if first else scores
    return at, 0.0 if composed[at] else 1 / sum(exp(min(score - scores[at], 50)) for score in rivals)

"""Choosing whole calls in a world of tools: the likeliest tools, each with its likeliest arguments."""

from collections.abc import Sequence
from contextlib import suppress
from random import Random
from typing import TYPE_CHECKING

import numpy as np
from msgspec import structs

from aec.agents.general import tuning
from aec.agents.general.trees import Floats, Forest
from aec.agents.step import Choice, Option
from aec.core.errors import InputError
from aec.core.records import Call, Percept
from aec.core.tools import is_valid, random_call
from aec.world.features import Candidate, Description, Feature, Situation
from aec.world.tools.arguments import COMPOSE, UnfillableError
from aec.world.tools.world import ToolWorld

if TYPE_CHECKING:
    from aec.agents.general.session import Session

MOST_FILLED = 3
"""Tools whose arguments are chosen, where there has been a teacher."""
MOST_DRAWN, MOST_TIMES = 48, 8
"""Calls that are drawn where there has been none: in all, and of one tool."""
_COMPOSED = Feature("kind", 1, "", COMPOSE.meaning)


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max())
    return odds / odds.sum()


def ranked(session: "Session", ranker: Forest, state: Situation) -> Floats:
    """The chance that a teacher would take each option. On a page, what left it as it is now is passed over."""
    scores = ranker.predict(state.context, [option.description for option in state.options])
    if session.page_world and session.uses("freshness"):
        scores = scores - tuning.SIGNIFICANCE * np.array([option.repeats for option in state.options])
    return softmax(scores)


def propose(session: "Session", world: ToolWorld, state: Situation) -> tuple[Situation, Floats | None]:
    """The state with whole calls as its options, and the chance that a teacher would make each."""
    ranker, starts, rng = session.task.learned.fit.ranker, world.starts, session.rng
    on_page = session.page_world is not None
    # On a page, the agent's own wins teach it whole steps.
    taught = ranker is not None and (session.is_taught or (on_page and session.uses("practice")))
    if ranker and taught:
        chances = ranked(session, ranker, state)
        order = [(at, False) for at in np.argsort(-chances, kind="stable")[:MOST_FILLED].tolist()]
        order += [(order[0][0], True), (_drawn(starts, 1, rng)[0], True)] if session.experiments else []
    else:
        # A page has many values for each of its many elements, so fewer calls are drawn there.
        most = MOST_DRAWN // MOST_TIMES if on_page else MOST_DRAWN
        chances, few = np.ones(len(starts)), _drawn(starts, most, rng)
        order = [(at, bool(again) or not ranker) for again in range(min(most // len(few), MOST_TIMES)) for at in few]
    found: dict[str, tuple[Candidate, float]] = {}
    for at, drawing in order:
        if found and taught and not drawing and chances[at] < max(chance for _, chance in found.values()) / 20:
            continue
        chance = float(chances[at])

        def pick(options: Sequence[Description], _: Sequence[int], drawing: bool = drawing) -> int:
            nonlocal chance
            odds = softmax(ranker.predict(world.request, options)) if ranker else np.ones(len(options))
            if drawing:
                # Half by what has been learned, and half by how plainly a value stands out.
                plain = np.array([_prominence(option) for option in options])
                weights = odds * (plain > 0) / odds.sum() + plain / max(plain.sum(), 1)
                at = rng.choices(range(len(options)), weights.tolist())[0] if weights.any() else len(options) - 1
            else:
                at = int(odds.argmax())
            chance *= float(odds[at])
            return at

        with suppress(UnfillableError):
            option = world.fill(starts[at], pick)
            if option.action not in found and is_valid(Call.parse(option.action), world.tool(option.form)):
                found[option.action] = option, chance
    allowed = [pair for pair in found.values() if session.may_call(pair[0])]
    if not session.learning:
        world.known_calls = {option.action: option for option, _ in allowed}
    state = structs.replace(state, options=[option for option, _ in allowed])
    return state, np.array([chance for _, chance in allowed]) if taught else None


def fallback(percept: Percept, rng: Random, *, free: bool) -> Choice:
    """Where no call can be made of what has been read."""
    if not (tools := [tool for tool in percept.tools if free or tool.read_only]):
        raise InputError(
            "Memory has no call to offer here, and no tool is read-only, so it may not try one. Give the agent a "
            "teacher or demonstrations, or allow experiments on every tool with --set experiment=true."
        )
    return Choice(
        Option(random_call(tools, rng), "make a call at random, as none can be made of what was read"), "fallback"
    )


def _drawn(options: Sequence[Candidate], count: int, rng: Random) -> list[int]:
    """Some positions, without repeats. The more plainly an option stands out, the likelier it is."""
    waits = [rng.expovariate(_prominence(option.description)) for option in options]
    return sorted(range(len(options)), key=waits.__getitem__)[:count]


def _prominence(option: Description) -> float:
    features = option.features
    if _COMPOSED in features:
        return 0
    signs = sum(
        f.kind in ("link", "alike", "asked", "is", "field")
        or f.word in ("stands out", "has a digit", "quoted", "1 words", "left out")
        for f in features
    )
    return 3.0**signs

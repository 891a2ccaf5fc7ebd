"""What a task's memory does, in a few rules. They sum up its reasons at the steps of its latest good episodes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import accumulate, groupby
from random import Random
from statistics import fmean
from typing import NamedTuple

from msgspec import Struct

from aec.agents.general.facts import LONGEST_QUOTE, Fact, plain
from aec.agents.general.learner import Learner
from aec.agents.general.reasons import Reasons
from aec.agents.general.session import Session
from aec.agents.general.task import Task
from aec.agents.general.tuning import FEW
from aec.core.records import Recording
from aec.world.relations import OTHER
from aec.world.text.tokens import ARTICLES, has_digit, quantity, words

MOST_FRAMES = 300
MOST_RULES = 8


class Rule(Struct, frozen=True):
    """Memory chose so at `steps` of those gone through. One was `example`, in the episode of that number."""

    action: str
    conditions: list[str]
    value: float
    steps: int
    example: str
    episode: int


class Playbook(Struct, frozen=True):
    """`mission` is that of one of its episodes. The rules are in the order in which they usually apply."""

    mission: str
    episodes: int
    successes: int
    rules: list[Rule]


class _Step(NamedTuple):
    position: int
    facts: list[Fact]
    value: float
    intent: str
    episode: int


def playbooks(learner: Learner) -> list[Playbook]:
    with learner.lock:
        tasks = sorted(learner.tasks(), key=lambda task: -task.learned.frames)
        return [_playbook(learner, task, chosen) for task in tasks if (chosen := _latest_good(learner, task))]


def _latest_good(learner: Learner, task: Task) -> dict[int, Recording]:
    """A teacher's refusal may be right though it pays nothing, and some tasks have no success to show."""
    sample = task.learned.sample[::-1]
    sample = [one for one in sample if any(one.stratum)] or sample
    spent = accumulate((one.size for one in sample), initial=0)
    return learner.memory.recordings(
        one.number for one, before in zip(sample, spent, strict=False) if before < MOST_FRAMES
    )


def _playbook(learner: Learner, task: Task, recordings: dict[int, Recording]) -> Playbook:
    by_role: defaultdict[str, list[_Step]] = defaultdict(list)
    for number, recording in recordings.items():
        session = Session(learner, task, recording.first, Random(0), learning=False, tracing=False)
        for position, transition in enumerate(recording.transitions[:MOST_FRAMES]):
            if options := session.situation().options:
                option, why = options[best := session.valuation().best], Reasons(session, learner.memory)
                if option.action == transition.action and not option.distance:
                    own = set(filter(has_digit, words(" ".join((recording.first.mission, *recording.first.actions)))))
                    facts = [fact._replace(quote=_masked(fact.quote, own)) for fact in why.facts()]
                    step = _Step(position, facts, why.worth(best), option.intent, number)
                    # A name that recurs between episodes is part of the rule.
                    named = OTHER in option.role and option.description.keys[-1].word in task.learned.fit.endings
                    by_role[option.intent if named else plain(option.role)].append(step)
            session.update(transition)
    usual = sorted(by_role, key=lambda role: -len(by_role[role]))[:MOST_RULES]
    usual = [role for role in usual if len(by_role[role]) >= min(FEW, len(by_role[usual[0]]) / FEW)]
    usual.sort(key=lambda role: fmean(step.position for step in by_role[role]))
    rules = [_rule(role, by_role[role]) for role in usual]
    return Playbook(recording.first.mission, task.learned.episodes, task.learned.successes, rules)


def _rule(action: str, steps: Sequence[_Step]) -> Rule:
    """A condition is a kind of fact that decided at least a third of the steps."""
    quotes: defaultdict[str, list[str]] = defaultdict(list)
    for step in steps:
        for general, quote in {fact.general: fact.quote for fact in reversed(step.facts)}.items():
            quotes[general].append(quote)
    conditions = [
        f"{general} {_common(own)}" if any(own) else general
        for general, own in sorted(quotes.items(), key=lambda pair: (not any(pair[1]), -len(pair[1])))
        if FEW * len(own) >= len(steps) and general and not general.endswith(action)
    ]
    last = steps[-1]
    action = last.intent if len(steps) > 1 and all(step.intent == last.intent for step in steps) else action
    return Rule(action, conditions[:2], fmean(step.value for step in steps), len(steps), last.intent, last.episode)


def _common(quotes: Sequence[str]) -> str:
    """The commonest of these lines, without the words that few of them have."""
    uses = Counter(word for quote in quotes for word in set(words(quote)))
    rare = {word for word, times in uses.items() if (FEW + 1) * times <= len(quotes) or quantity(word)}
    forms: defaultdict[str, list[str]] = defaultdict(list)
    for quote in quotes:
        forms[_masked(quote, rare)].append(quote)
    ranked = sorted(forms, key=lambda form: -len(forms[form]))[:FEW]
    usual = [form for form in ranked if FEW * len(forms[form]) >= len(forms[ranked[0]])]
    scattered = 2 * sum(len(forms[form]) for form in usual) < len(quotes) or len(" ".join(usual)) > LONGEST_QUOTE
    if scattered or any(set(form.lower().split()) <= {"…", *ARTICLES} for form in usual):
        return f'something like "{Counter(quotes).most_common(1)[0][0]}"'
    return " or ".join(_with_range(form, forms[form]) for form in usual)


def _with_range(form: str, quotes: Sequence[str]) -> str:
    """Where each of the lines has one number, its range is said."""
    found = [[(amount[0], word) for word in words(quote) if (amount := quantity(word))] for quote in quotes]
    if len(set(quotes)) == 1 or any(len(numbers) != 1 for numbers in found):
        return f'"{form if len(set(quotes)) > 1 else quotes[0]}"'
    return f'"{form}" ({min(found)[0][1]} to {max(found)[0][1]})'


def _masked(quote: str, hidden: set[str]) -> str:
    runs = groupby(quote.split(), lambda part: not hidden.isdisjoint(words(part)))
    return " ".join("…" if masked else " ".join(run) for masked, run in runs)

"""The playbook that `aec memory show` prints for aec-plus."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from aec.cli.output import say
from aec.core.errors import AecError

if TYPE_CHECKING:
    from aec.agents.general.playbook import Playbook
    from aec.memory import Entry

GRID_TOPICS = {"goal": "What missions ask for", "effect": "What actions do to things", "motion": "How it moves"}
MOST_A_TOPIC = 6


def read(file: Path) -> "list[Playbook]":
    """A memory that needs its user's own code or a missing model has none, and its entries are listed instead."""
    from aec.agents.general.playbook import playbooks
    from aec.agents.plus import PlusPolicy
    from aec.api import Agent

    try:
        with Agent(memory=file) as agent:
            return playbooks(agent.policy.learner) if isinstance(agent.policy, PlusPolicy) else []
    except AecError as error:
        say(f"No playbook can be made: {error}", err=True)
        return []


def of_tasks(books: "Sequence[Playbook]") -> Iterator[str]:
    from aec.agents.general.facts import quoted

    for book in books:
        yield f'Missions like "{quoted(book.mission)}": {book.successes:,} of {book.episodes:,} episodes succeeded.'
        for number, rule in enumerate(book.rules, 1):
            condition = f"If {' and '.join(rule.conditions)}: " if rule.conditions else ""
            example = f'as "{quoted(rule.example)}" in episode {rule.episode}'
            yield f"  {number}. {condition}{rule.action}. Worth {rule.value:.3g}, {example}."
        yield from ["  No rule holds yet."] * (not book.rules)


def of_grids(topics: "Mapping[str, Sequence[Entry]]") -> Iterator[str]:
    """Entries come with the best-attested first. What was seen once or twice is left out, if there is more."""
    from aec.agents.general.tuning import FEW
    from aec.memory.inspection import sentence

    for topic, heading in GRID_TOPICS.items():
        if group := topics.get(topic):
            yield f"{heading} ({topic}):"
            known = [entry for entry in group if entry.count >= FEW] or group
            yield from (f"  [{entry.id}] {sentence(entry)}" for entry in known[:MOST_A_TOPIC])

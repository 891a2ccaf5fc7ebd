"""Choosing what to try when memory has no answer."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import TYPE_CHECKING

from aec.agents.commands.choices import Choice
from aec.agents.commands.cues import subject
from aec.agents.commands.experience import Experience
from aec.world.prose.world import ProseWorld

if TYPE_CHECKING:
    from aec.language.chat import Chat

RELATIONS = ("in the mission", "in a reply", "one line names")
MOST_OFFERED = 60
PROMPT_CHARACTERS = 3000


def rarity(choice: Choice, experience: Experience) -> float:
    """From 1 to 0: how seldom this form was tried in its rarest relation to the mission or to a reply."""
    seen = experience.books[choice.command.form].seen
    labels = (subject(text) for aspect in choice.aspects[:-1] for text in aspect.origins)
    return 1 / (1 + min(seen[label] for label in ("", *labels) if not label or label.endswith(RELATIONS)))


def most_novel(choices: Sequence[Choice], world: ProseWorld, experience: Experience, rng: Random) -> Choice:
    """A draw that favours rare rules, relations and names, and gives a form little for being listed many times."""
    siblings = Counter(choice.command.form for choice in choices)

    def novelty(choice: Choice) -> float:
        named = experience.books[choice.command.form].seen[next(iter(choice.aspects[0].origins), "")]
        weight = 1 / (1 + choice.estimate.count) + 2 * rarity(choice, experience) + 0.2 / (1 + named) ** 0.5
        weight += max(choice.estimate.gain, 0) / 2
        return weight / siblings[choice.command.form] ** 0.25 / 10 ** min(world.tried(choice.command, choice.place), 3)

    return rng.choices(choices, list(map(novelty, choices)))[0]


def most_promising(choices: Sequence[Choice], world: ProseWorld, rng: Random) -> Choice:
    """The best of a poor lot, with a lean to what has not been tried."""
    return max(
        choices,
        key=lambda choice: choice.score - 0.002 * world.tried(choice.command, choice.place) + 0.0005 * rng.random(),
    )


def advised(choices: Sequence[Choice], world: ProseWorld, chat: "Chat") -> Choice | None:
    """A model's pick among the commands that have not been tried here."""
    untried = [choice for choice in choices if not world.tried(choice.command, choice.place)]
    offered = {choice.command.text: choice for choice in sorted(untried, key=lambda c: -c.score)[:MOST_OFFERED]}
    if len(offered) < 2:
        return None
    read = "\n".join(dict.fromkeys(line.sentence for line in world.notes.lines.values()))
    prompt = (
        "You act in a text environment. Choose the command that is most likely to advance the mission.\n\n"
        f"Mission: {world.percept.mission[:PROMPT_CHARACTERS]}\n\n"
        f"What you have read:\n{read[-PROMPT_CHARACTERS:]}\n\n"
        f"Your latest commands: {'; '.join(deed.command.text for deed in world.deeds[-10:]) or 'none'}\n\n"
        f"Now:\n{world.percept.text[:PROMPT_CHARACTERS]}"
    )
    return offered.get(chat.choose("explorer", prompt, sorted(offered)) or "")

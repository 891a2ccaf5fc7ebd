"""Choosing what to try when memory has no answer, and when to test the answer that it has."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from aec.agents.commands.choices import WORTHWHILE, Choice
from aec.agents.commands.credit import PAID, WON
from aec.agents.commands.custom import OwnExplorer
from aec.agents.commands.experience import Experience
from aec.agents.commands.replies import Replies
from aec.agents.commands.roles import names_are_pointed_to
from aec.agents.commands.rules import RISKY
from aec.agents.commands.scripts import Script, Wins
from aec.core.errors import InputError
from aec.core.protocols import Start
from aec.world.prose.world import ProseWorld

if TYPE_CHECKING:
    from aec.language.chat import Chat

MANY_FORMS = 100
"""With this many forms the commands are mere names, and being new is no reason to try one."""
MOST_OFFERED = 60
PROMPT_CHARACTERS = 3000

INQUIRY = (0.2, 0.5, 0.8, 0.8)
"""The chance of looking around before a guess. Each episode draws one, since a task may punish needless steps."""
# In training, the chances of repeating a command that got somewhere, of leaving a place where nothing looks worth
# doing, and of setting a model's advice aside.
MOMENTUM, WANDERING, INDEPENDENCE = 0.7, 0.2, 0.25
DARING = 0.25
"""The chance of trying a command that has both paid and lost."""
FAIR_BET = 0.3
TIED_DOUBT, NOISY = 0.3, 0.02
"""The least doubt where memory cannot tell commands apart though their returns vary, however well the task goes."""


class Explorer:
    def __init__(
        self,
        start: Start,
        world: ProseWorld,
        experience: Experience,
        replies: Replies,
        own: OwnExplorer | None,
        chat: "Chat | None",
    ) -> None:
        self._rng, self._learning, self._description = start.rng, start.learning, start.description
        self._world, self._experience, self._own, self._chat = world, experience, own, chat
        self._replies = replies
        self._inquisitive, self._doubt = start.rng.choice(INQUIRY), 0.0
        self._script: Script | None = None
        self.onward = ""
        """The last command, if it brought something new."""

    def follow(self, wins: Wins) -> None:
        """Try the commands of an earlier win again, until memory has something sure."""
        self._script = Script(wins, self._world, self._rng, self._inquisitive)

    def experiment(self, here: Sequence[Choice], best: Choice | None, curiosity: float) -> Choice | None:
        """In training, what to do instead of the best choice, if anything."""
        if not here or not best:
            return None
        self._doubt = 3 * curiosity
        sure = best.estimate.rule.sure and best.score > WORTHWHILE
        if self._script and not sure and (steps := self._script.candidates(here)):
            return self._draw(steps)
        self._script = None
        if self._rng.random() < curiosity:
            return self.attempt(here)
        if not (self._own or self._chat) and len(self._experience.books) < MANY_FORMS:
            rarest = max(self._untried(here), key=lambda c: self._rarity(c) * self._rng.uniform(0.9, 1), default=None)
            if rarest and self._rarity(rarest) > max(best.score, WORTHWHILE):
                return self._inquiry(rarest, here) or rarest
        if self._world.has_places and self._rng.random() < DARING:
            gambles = [c for c in self._untried(here) if c.estimate.risk > RISKY and c.estimate.gain > 0.08]
            if gambles := [choice for choice in gambles if names_are_pointed_to(choice.aspects)]:
                return self._draw(gambles)
        return self._inquiry(best, here) if best.score > WORTHWHILE else None

    def attempt(self, here: Sequence[Choice], elsewhere: Sequence[Choice] = ()) -> Choice:
        if advised := self.advised(here):
            return advised
        if not self._learning:
            return self._best_bet([*here, *self._untried(elsewhere)])
        onward = [choice for choice in here if choice.command.text == self.onward and not relations(choice)]
        if onward and self._rng.random() < MOMENTUM:
            return onward[0]
        drawn = self._draw(here)
        return self._inquiry(drawn, here) or drawn

    def revisit(self) -> tuple[str, str] | None:
        """The way to a place with a barred way, if the agent has since gained something."""
        world, graph = self._world, self._world.graph
        routes = graph.routes()
        gained = max([world.progress, *(grip.step for grip in world.held.values())])
        shut = [name for name in routes if graph.places[name].left < gained and world.barred(graph.places[name])]
        if not shut:
            return None
        name = min(shut, key=routes.__getitem__)
        return f"go back to {name}, where something was shut", routes[name][1]

    def walk(self, *, stranded: bool) -> tuple[str, str] | None:
        """A reason to leave this place, with the first move. Places where the agent was paid are revisited first."""
        world, graph = self._world, self._world.graph
        routes = graph.routes()
        stale = [graph.places[name] for name in routes if graph.places[name].left < world.progress]
        if stale and not (self._learning and not stranded and self._rng.random() < 0.5):
            place = min(stale, key=lambda place: (not place.paid, routes[place.name][0]))
            return f"go back to {place.name}, which may offer more now", routes[place.name][1]
        if graph.here.exits and (stranded or (self._learning and self._rng.random() < WANDERING)):
            return "move on, since nothing here looks worth doing", self._rng.choice(list(graph.here.exits))
        return None

    def most_promising(self, choices: Sequence[Choice]) -> Choice | None:
        """The best by score, with a slight lean to the relevant and the untried, and by chance among equals."""

        def promise(choice: Choice) -> float:
            tries = self._tries(choice)
            return choice.score - 0.004 * tries + 0.001 * (self._rng.random() + relevance(choice) * (not tries))

        return max(choices, key=promise, default=None)

    def advised(self, here: Sequence[Choice]) -> Choice | None:
        """The pick of the user's own explorer, or of a model on a server."""
        if self._own and here:
            offered = {choice.command.text: choice for choice in here}
            command = self._own.choose(self._world.percept, list(offered), self._rng)
            if command is not None and command not in offered:
                raise InputError(f"The explorer chose {command!r}, which is not among the commands that it was given.")
            return None if command is None else offered[command]
        if self._chat and not (self._learning and self._rng.random() < INDEPENDENCE):
            untried = sorted(self._untried(here), key=lambda choice: -choice.score)[:MOST_OFFERED]
            if len(offered := {choice.command.text: choice for choice in untried}) > 1:
                command = self._chat.choose("explorer", self._prompt(), sorted(offered))
                return None if command is None else offered[command]
        return None

    def _inquiry(self, intended: Choice, here: Sequence[Choice]) -> Choice | None:
        """Something harmless to do before a guess. This is how the facts that would settle it come to be remembered."""
        if self._world.has_places or self._rng.random() > self._inquisitive:
            return None
        safe = [choice for choice in self._untried(here) if choice.estimate.risk < RISKY]
        if intended.estimate.risk < RISKY:
            # A choice among equals is a guess too, though its cost comes later.
            lesser = [choice for choice in safe if choice.estimate.gain < intended.estimate.gain / 2]
            rivals = len(safe) - len(lesser) > 1 and not intended.estimate.rule.sure
            tied = (
                sum(choice.score == intended.score for choice in safe) > 1 and intended.estimate.rule.variance > NOISY
            )
            doubt = max(self._doubt * rivals, TIED_DOUBT * tied)
            safe = lesser if doubt and self._rng.random() < doubt else []
        questions = list(filter(self._tells, safe))
        return self._draw(questions if questions and self._rng.random() < 0.8 else safe) if safe else None

    def _best_bet(self, choices: Sequence[Choice]) -> Choice:
        """At test, with nothing left to find out. Away from places there is then no use in putting off a gamble."""
        untried = self._untried(choices)
        gamble = max(untried, key=lambda choice: choice.estimate.gain, default=None)
        if gamble and gamble.estimate.gain > FAIR_BET and not self._world.has_places:
            return gamble
        return self.most_promising(list(filter(self._may_pay, untried)) or choices) or choices[0]

    def _may_pay(self, choice: Choice) -> bool:
        outcomes = self._experience.books[choice.command.form].outcomes
        return choice.estimate.risk < RISKY and bool(outcomes[PAID] or outcomes[WON])

    def _tells(self, choice: Choice) -> bool:
        return self._replies.vary(self._world.by_role(choice.command))

    def _draw(self, choices: Sequence[Choice]) -> Choice:
        """Draw a form, favouring rare rules, relations and names, and then a command, favouring the relevant."""
        forms: defaultdict[str, list[tuple[Choice, float]]] = defaultdict(list)
        for choice in choices:
            named = self._experience.books[choice.command.form].seen[next(iter(choice.aspects[0].origins), "")]
            novelty = 1 / (1 + choice.estimate.count) + 2 * self._rarity(choice)
            # Away from places, names are mostly identifiers, which are always new.
            novelty += 0.2 / (1 + named) ** 0.5 if self._world.has_places else 0.05
            weight = (novelty + max(choice.estimate.gain, 0) / 2) / 10 ** min(self._tries(choice), 3)
            if self._world.has_places:
                weight *= max(1 - choice.estimate.risk, 0.1) ** 2
            forms[choice.command.form].append((choice, weight))
        groups = list(forms.values())
        (group,) = self._rng.choices(groups, [sum(w for _, w in group) / len(group) ** 0.25 for group in groups])
        lean = 1.5 if self._world.has_places else 5
        return self._rng.choices(group, [weight * lean ** relevance(choice) for choice, weight in group])[0][0]

    def _rarity(self, choice: Choice) -> float:
        """From 1 to 0: how seldom this form has been tried in the rarest of the command's relations."""
        seen = self._experience.books[choice.command.form].seen
        return 1 / (1 + min(seen[label] for label in ("", *relations(choice))))

    def _tries(self, choice: Choice) -> int:
        return self._world.tried(choice.command, choice.place)

    def _untried(self, choices: Sequence[Choice]) -> list[Choice]:
        return [choice for choice in choices if not self._tries(choice)]

    def _prompt(self) -> str:
        world = self._world
        parts = {
            "Rules": self._description,
            "Mission": world.percept.mission,
            "What you have read": "\n".join(dict.fromkeys(line.sentence for line in world.notes.lines.values())),
            "Your latest commands": "; ".join(deed.command.text for deed in world.deeds[-10:]),
            "Now": world.percept.text,
        }
        sections = [f"{title}:\n{text[:PROMPT_CHARACTERS]}" for title, text in parts.items() if text]
        return "\n\n".join(["Choose the command that is most likely to advance the mission.", *sections])


def relations(choice: Choice) -> set[str]:
    """The ways in which the mission and the replies point to a command."""
    return {label for aspect in choice.aspects for label in aspect.relations}


def relevance(choice: Choice) -> int:
    """A whole name counts for more than one of its words."""
    return sum(1 if "'s " in label else 3 for label in relations(choice))

"""What memory would have done in a conversation that the model had to itself."""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

from msgspec import Struct

from aec.core.records import Call
from aec.serving.context import Context
from aec.serving.episodes import PROSE, Permissions, Step, mission, steps
from aec.serving.messages import MOST_IN_A_ROW, Conversation
from aec.serving.predictor import Predictor


class Tally(Struct):
    """A model call is `saved` when memory has made every tool call in it."""

    calls: int = 0
    answered: int = 0
    needed: int = 0
    saved: int = 0
    tokens_saved: int = 0

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(*(getattr(self, name) + getattr(other, name) for name in self.__struct_fields__))


class Miss(Struct, frozen=True):
    """An answer that was not needed, or else a call that was left to the model though memory may answer its tool."""

    conversation: int
    answered: bool
    call: str
    reason: str


class Score(Struct):
    """Of one conversation, by tool. The model's prose counts under the name of its own."""

    tools: dict[str, Tally]
    misses: list[Miss]

    @property
    def total(self) -> Tally:
        return sum(self.tools.values(), Tally())


def by_tool(scores: Iterable[Score]) -> dict[str, Tally]:
    """The most called come first."""
    found = defaultdict[str, Tally](Tally)
    for one in scores:
        for name, tally in one.tools.items():
            found[name] += tally
    return dict(sorted(found.items(), key=lambda pair: -pair[1].calls))


def score(predictor: Predictor, conversation: Conversation, permissions: Permissions, number: int = 0) -> Score:
    """Play a conversation as a proxy would have. A call that memory makes early has its result then."""
    messages, setup = conversation.messages, conversation.setup
    context, waiting = Context(setup.prompt, mission(messages)), list(steps(messages))
    tallies, misses = defaultdict[str, Tally](Tally), []
    names = {step.message: Call.parse(step.action).name for step in reversed(waiting)}
    paid: set[int] = set()
    in_a_row = 0
    while waiting:
        step = waiting[0]
        asked = step.source == "teacher" and step.message not in paid
        if asked and in_a_row < MOST_IN_A_ROW and (proposal := predictor.answer(context, setup)):
            name, action = proposal.call.name, str(proposal.call)
            within = waiting if permissions.reads(name) else [one for one in waiting if one.message == step.message]
            made = next((one for one in within if one.action == action), None)
            tallies[name] += Tally(answered=1, needed=made is not None)
            in_a_row += 1
            if made:
                waiting.remove(made)
                context.update(action, made.text)
            else:
                reason = f"Its chance was {proposal.chance:.2f}: {'; '.join(predictor.facts(context, proposal))}."
                misses.append(Miss(number, True, action, f"{reason} The model's next step was {_named(step)}."))
                context.made.add(action)
            continue
        if asked and step.action != PROSE and permissions.covers(Call.parse(step.action).name):
            misses.append(Miss(number, False, step.action, _why_not(predictor, context, conversation, step)))
        if step.action != PROSE or not messages[step.message].calls:
            paid.add(step.message)
        context.update(step.action, waiting.pop(0).text)
        in_a_row = 0
    for at, name in names.items():
        if messages[at].taught:
            tallies[name] += Tally(1, saved=at not in paid, tokens_saved=messages[at].tokens * (at not in paid))
    return Score(dict(tallies), misses)


def _named(step: Step) -> str:
    return "prose" if step.action == PROSE else step.action


def _why_not(predictor: Predictor, context: Context, conversation: Conversation, step: Step) -> str:
    name = Call.parse(step.action).name
    tool = next((tool for tool in conversation.setup.tools if tool.name == name), None)
    threshold = predictor.thresholds_for(conversation.setup).get(name, inf)
    if step.action in context.made:
        return "The call had been made before, and memory never repeats one."
    if tool is None or not (proposal := predictor.propose(context, tool, threshold)):
        return "Its arguments were not where earlier conversations had them."
    if str(proposal.call) != step.action:
        return f"Memory thought {proposal.call} likelier, at {proposal.chance:.2f}."
    if threshold == inf:
        return "Memory had not been right often enough with this tool, under this system prompt and these tools."
    against = "; ".join(predictor.facts(context, proposal)) or "no one fact decides"
    return f"Its chance was {proposal.chance:.2f}, against a threshold of {threshold:.2f}: {against}."

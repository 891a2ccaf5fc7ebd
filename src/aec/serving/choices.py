"""Labels for fitting: which of the calls that could be made at each step the model went on to make."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial

from aec.core.records import Call, Recording, Tool
from aec.serving.context import Context, Sources, arguments_of
from aec.world.features import Feature, Features
from aec.world.tools.arguments import COMPOSE, UNKNOWN, Filler, Offer, Pick, UnfillableError, Value

MOST_STEPS = 200
MOST_AHEAD = 12
"""Of a tool's later calls, only the next so many are looked at."""

Column = tuple[str, Feature]
"""A feature, with the place or the fixed value that it is about. With "", it is about any."""

_schema = lru_cache(4096)(json.loads)


@dataclass(slots=True)
class Choice:
    """One argument's options. `needed` is None for those that only memory's own answers vouch for.

    `after` has the choice that follows an option, or the call that it completes. `early` has the options that were
    needed, but only at a later step.
    """

    options: Sequence[Offer]
    needed: dict[int, bool | None] = field(default_factory=dict)
    after: dict[int, "Choice | str"] = field(default_factory=dict)
    early: set[int] = field(default_factory=set)


def fill(context: Context, tool: Tool, sources: Sources, pick: Pick, wanted: object = UNKNOWN) -> Call:
    """It raises UnfillableError where an argument would have to be composed. A call takes at least one choice."""
    filler = Filler(lambda place, schema, _: context.values(place, schema, sources), pick)
    arguments = filler.fill(tool.name, {**_schema(tool.schema), "type": "object"}, wanted)
    if not filler.chosen:
        keys = Feature("form", 0, tool.name), Feature("ending", 0, tool.name, "no arguments")
        pick([Offer(dict.fromkeys(keys, 1.0), keys, Value({}, {}))], [0])
    return Call(tool.name, arguments)


def is_composed(option: Offer) -> bool:
    return option.value.value is COMPOSE


def subject(option: Offer) -> str:
    """What the state is crossed with: the place, and the value too if that does not come from the conversation."""
    place, ending = option.keys
    return f"{place.source}={ending.word}" if option.value.sources in ((), ("the schema",)) else place.source


def columns(about: str, features: Features, *, shared: bool) -> Iterator[tuple[Column, float]]:
    for feature, value in features.items():
        yield (about, feature), value
        if shared and feature.kind == "fact":
            yield ("", feature), value


def sources_in(recording: Recording) -> set[tuple[str, str]]:
    """Each argument's place, with the sources that had the value which went there."""
    found: set[tuple[str, str]] = set()
    for context, at in _contexts(recording):
        call = Call.parse(recording.transitions[at].action)
        found |= {(place, source) for place, value in arguments_of(call) for source in context.sources_of(value)}
    return found


def labelled_choices(
    recording: Recording, tools: Sequence[Tool], sources: Sources, reading: set[str]
) -> Iterator[tuple[str, Features, Choice]]:
    """For each step and tool: its name, the state and the first choice.

    A call of a `reading` tool is needed if the model made it then or later. Any other is needed only if it was made
    then, in a conversation that did not fail. Where memory answered, what the model would have done is not known.
    """
    transitions, failed = recording.transitions, not recording.transitions[-1].success
    calls = [Call.parse(one.action) for one in transitions]
    for context, at in _contexts(recording):
        source = transitions[at].source
        for tool in tools:
            reads = tool.name in reading
            if source != "teacher" and not (source == "recall" and failed and not reads):
                continue
            ahead = [
                (call, True if step.source == "teacher" else None)
                for call, step in zip(calls[at:], transitions[at : None if reads else at + 1], strict=False)
                if call.name == tool.name and step.action not in context.made and (reads or not failed)
            ]
            first = _traced(context, tool, sources, ahead[:MOST_AHEAD])
            # The options are noted in the order of the calls, so this step's own comes first.
            now = calls[at].name == tool.name and transitions[at].action not in context.made
            first.early = set(list(first.needed)[now:])
            yield tool.name, context.state(), first


def _contexts(recording: Recording) -> Iterator[tuple[Context, int]]:
    context = Context(recording.first.text, recording.first.mission)
    for at, step in enumerate(recording.transitions[:MOST_STEPS]):
        yield context, at
        context.update(step.action, step.percept.text)


def _traced(context: Context, tool: Tool, sources: Sources, ahead: Sequence[tuple[Call, bool | None]]) -> Choice:
    root = Choice((), after={})

    def retrace(
        path: list[tuple[Choice, int]], needed: bool | None, options: Sequence[Offer], fit: Sequence[int]
    ) -> int:
        before, taken = path[-1]
        choice = before.after.setdefault(taken, Choice(options))
        if not isinstance(choice, Choice) or not fit:
            raise UnfillableError
        choice.needed[fit[0]] = choice.needed.get(fit[0]) or needed
        path.append((choice, fit[0]))
        if is_composed(options[fit[0]]):
            raise UnfillableError
        return fit[0]

    with suppress(UnfillableError):
        if not ahead:
            fill(context, tool, sources, lambda options, _: retrace([(root, 0)], False, options, []))
    for call, needed in ahead:
        with suppress(UnfillableError):
            path = [(root, 0)]
            fill(context, tool, sources, partial(retrace, path, needed), call.arguments)
            path[-1][0].after[path[-1][1]] = str(call)
    first = root.after[0]
    assert isinstance(first, Choice)
    return first

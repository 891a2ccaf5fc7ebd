"""A world of listed commands."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import combinations

from aec.core.records import GraphView, Percept, Transition
from aec.world import relations
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Features, Situation
from aec.world.relations import OTHER, Deed
from aec.world.shortlist import MOST_DESCRIBED, shortlist
from aec.world.text.commands import BARE, Command, Name, Parser
from aec.world.text.lines import lines
from aec.world.text.tokens import Words, find, shape
from aec.world.transcript import Pair, Transcript, pending


class Offer:
    """The commands that are listed together."""

    def __init__(self, commands: Sequence[Command]) -> None:
        self.commands = commands

    @cached_property
    def uses(self) -> Counter[tuple[str, int, str]]:
        """How many different names have each word, by form and slot."""
        names = {(command.form, slot, name) for command in self.commands for slot, name in enumerate(command.names, 1)}
        return Counter((form, slot, word) for form, slot, name in names for word in set(name.words))

    def parts(self, form: str, slot: int, name: Words) -> Iterator[Words]:
        """The pieces of a name that tell it from its rivals: "parcel 12" may be plain "12" in a reply."""
        for part in (*(name[at:] for at in range(1, len(name))), *((word,) for word in name[-2::-1])):
            if any(self.uses[form, slot, word] <= 1 for word in part):
                yield part


class CommandWorld:
    """`proven` are the actions of past successes, which a shortlist keeps."""

    def __init__(self, opening: Percept, proven: Collection[str] = ()) -> None:
        self.transcript, self.parse = (
            Transcript(opening),
            Parser(opening.actions[:: 1 + len(opening.actions) // MOST_DESCRIBED]),
        )
        self.notes = self.transcript.notes
        self.tries: defaultdict[tuple[str, str], list[Deed]] = defaultdict(list)
        self.progress = -1
        """The last step that paid or showed something new."""
        self.name_words: set[str] = set()
        self._seen = {frozenset(opening.actions)}
        self._names: dict[object, tuple[Features, str]] = {}
        self._identities: dict[object, Features] = {}
        self._actions: Sequence[str] = ()
        self._proven, self.is_shortlisted = proven, False
        self._list(opening)
        self._open()

    def augment(self) -> Situation:
        shown = {line.text for line in lines(self.transcript.percept.text)}
        options = [self.describe(command, shown) for command in self.offer.commands]
        untried = [option.role for option in options if not self.tries.get(("", option.action))]
        context = Description(self.transcript.context() | pending(untried))
        return Situation(self.transcript.percept, self.abstraction(), options=options, context=context)

    def abstraction(self) -> str:
        return self.transcript.abstraction()

    def match(self, state: Situation, action: str) -> Candidate:
        """The option for an action that is being taken, listed or not."""
        found = (option for option in state.options if option.action == action and not option.distance)
        return next(found, None) or self.describe(self.parse(action), ())

    def contrasts(self, state: Situation, taken: Candidate) -> list[Contrast]:
        """An action that is not listed stands also for the listed one that has its names, if there is just one."""
        options = [option for option in state.options if not option.distance]
        if all(option is not taken for option in options):
            alike = [at for at, option in enumerate(options) if option.names == taken.names]
            options, chosen = [*options, taken], alike if len(alike) == 1 else [len(options)]
        else:
            chosen = [at for at, option in enumerate(options) if option is taken]
        return [Contrast(state.context, [option.description for option in options], tuple(chosen))]

    def update(self, transition: Transition) -> Effect:
        command, before, after = self.parse(transition.action), self.transcript.percept, transition.percept
        deed, brief_role = self._deed(command, transition.reward)
        self.tries["", command.text].append(deed)
        self.transcript.record(deed, after)
        if transition.done:
            return Effect()
        told = self.transcript.hear(deed, brief_role, before.text)
        if progressed := told or bool(transition.reward) or frozenset(after.actions) not in self._seen:
            self.progress = deed.step
        self._seen.add(frozenset(after.actions))
        self._names.clear()
        self._list(after)
        return Effect(idle=not progressed and len(self.tries["", command.text]) > 1)

    def wording(self) -> set[Pair]:
        return self.transcript.wording(self.name_words)

    def graph(self) -> GraphView:
        return GraphView()

    def describe(self, command: Command, shown: Container[str]) -> Candidate:
        described = []
        for slot, name in enumerate(command.names, 1):
            key = slot, name, self._known_as(command, slot)
            if key not in self._names:
                self._names[key] = self._name(*key, shown)
            described.append(self._names[key])
        return self._candidate(command, described, self.tries.get(("", command.text), ()))

    def _candidate(self, command: Command, names: Sequence[tuple[Features, str]], tries: Sequence[Deed]) -> Candidate:
        keys = Feature("form", 0, command.verb), Feature("ending", 0, command.form, _last(command))
        features = dict.fromkeys((*keys, Feature("form", 0, command.form)), 1.0) | (whole := self._whole(command))
        as_told = " as told" * any(feature.kind == "together" for feature in whole)
        for described, _ in names:
            features |= described
        repeats = sum(deed.step >= self._fresh_since(command) and self._was_unrewarded(deed) for deed in tries)
        if tries:
            features[Feature("tried")], features[Feature("tried again")] = len(tries), repeats
            features[Feature("paid", 0, "", tries[-1].result)] = 1
        return Candidate(
            command.text,
            command.text,
            description=Description(features, keys),
            form=command.form,
            role=_role(command, [role for _, role in names]) + as_told + " again" * bool(tries),
            names=tuple(name.text for name in command.names),
            tries=len(tries),
            repeats=repeats,
        )

    def _was_unrewarded(self, deed: Deed) -> bool:
        return not deed.reward

    def _fresh_since(self, command: Command) -> int:
        """The step before which tries of a command say little about it now."""
        return self.progress

    def _whole(self, command: Command) -> Features:
        """Whether the verb and the names stand on one line."""
        found: Features = {}
        parts = [(slot, name.words) for slot, name in enumerate(command.names, 1)]
        if command.verb in self.notes.mission_words:
            found[Feature("verb", 0, "the mission")] = 1
        for (slot, name), (other, second) in combinations([*parts, (0, (command.verb,))], 2):
            read = [note.line for note in self.notes.naming(name) if not relations.echoes(note.reply, name)]
            # The verb may also be a word of the name.
            if any(_has(line.words, second, beyond=name) for line in (*self.notes.asking(name), *read)):
                found[Feature("together", slot, "", f"‹{other}›" if other else "the verb")] = 1
            if not other and any(_has(line.words, second, beyond=name) for line in self.notes.just_naming(name)):
                found[Feature("verb", 0, f"the last reply, with ‹{slot}›")] = 1
            if other and not set(name).isdisjoint(second):
                found[Feature("alike", slot, "", f"‹{other}›")] = len(set(name) & set(second))
        return found

    def _name(self, slot: int, name: Name, known_as: Words, shown: Container[str]) -> tuple[Features, str]:
        if (key := (slot, name, known_as, self.notes.mission)) not in self._identities:
            self._identities[key] = self._identity(slot, name, known_as)
        features = self._identities[key] | relations.in_replies(self.notes, slot, known_as, shown)
        features |= relations.answers(self.notes, slot, name.words)
        features |= relations.history(slot, self.transcript.done_to.get(name.words, ()), name.words)
        if name.text in self.transcript.percept.text:
            features[Feature("read", slot, "now, letter for letter")] = 1
        return features, relations.origin(self.notes, known_as)

    def _identity(self, slot: int, name: Name, known_as: Words) -> Features:
        """What a name is, and how the mission has it."""
        features: Features = {Feature("is", slot, "", name.text): 1, Feature("shape", slot, "", shape(name.text)): 1}
        features |= relations.in_mission(self.notes, slot, known_as)
        if name.text in self.notes.mission:
            features[Feature("asked", slot, "", "letter for letter")] = 1
        if len(name.words) > 1:
            features |= {Feature("word", slot, "", word): 1 for word in name.words}
            for which, word in (("first", name.words[0]), ("last", name.words[-1])):
                features |= relations.in_mission(self.notes, slot, (word,), f"by its {which} word")
        return features

    def _known_as(self, command: Command, slot: int) -> Words:
        """The words by which the text knows a name."""
        name, notes = command.names[slot - 1].words, self.notes
        if len(name) == 1 or notes.asking(name) or notes.naming(name):
            return name
        return next(
            (part for part in self.offer.parts(command.form, slot, name) if notes.asking(part) or notes.naming(part)),
            name,
        )

    def _deed(self, command: Command, reward: float, place: str = "", *, effective: bool = False) -> tuple[Deed, str]:
        """With the brief form of its role."""
        roles = [relations.origin(self.notes, self._known_as(command, at + 1)) for at in range(len(command.names))]
        names, step = tuple(name.words for name in command.names), len(self.transcript.deeds)
        deed = Deed(step, command.text, command.form, _role(command, roles), names, reward, place, effective)
        return deed, _role(command, list(map(relations.brief, roles)))

    def _list(self, percept: Percept) -> None:
        if (actions := shortlist(percept.actions, self.notes, percept.text, self._proven)) != self._actions:
            self.is_shortlisted |= len(actions) < len(percept.actions)
            self._actions, self.offer = actions, _offer(tuple(self.parse.listed(actions, percept.text)))
            self.name_words.update(word for command in self.offer.commands for word in _telling(command))

    def _open(self) -> None:
        self.transcript.note_opening()
        self._list(self.transcript.percept)


def _role(command: Command, roles: Sequence[str]) -> str:
    if command.form == BARE and roles == [OTHER]:
        return command.text
    role = command.form
    for slot, origin in enumerate(roles, 1):
        role = role.replace(f"‹{slot}›", origin, 1)
    return role


def _has(line: Words, part: Words, beyond: Words) -> bool:
    at = find(beyond, line)
    return find(part, line[:at]) >= 0 or find(part, line[at + len(beyond) :]) >= 0


@lru_cache(64)
def _offer(commands: tuple[Command, ...]) -> Offer:
    return Offer(commands)


def _last(command: Command) -> str:
    return command.names[-1].text if command.names else ""


def _telling(command: Command) -> Iterator[str]:
    """The words of its names that may be anything. Those of a verbless command, such as "on", mean something."""
    return (word for name in command.names if command.form != BARE for word in name.words)

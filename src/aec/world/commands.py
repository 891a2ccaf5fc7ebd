"""A world of listed commands."""

from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache

from aec.core.records import GraphView, Percept, Transition
from aec.world import relations
from aec.world.features import Candidate, Contrast, Description, Effect, Feature, Features, Situation
from aec.world.relations import OTHER, PastAction
from aec.world.shortlist import MOST_DESCRIBED, shortlist
from aec.world.text.commands import BARE, Command, Name, Parser
from aec.world.text.lines import lines
from aec.world.text.tokens import Words, shape
from aec.world.transcript import Pair, Transcript, pending


class Offer:
    """The commands that are listed together."""

    def __init__(self, commands: Sequence[Command]) -> None:
        self.commands = commands
        self.name_words = set[str]().union(*[said for one in commands if one.form != BARE for said in _head(one)[2]])
        """Those that may be anything. The words of a verbless command, such as "on", mean something."""

    @cached_property
    def uses(self) -> Counter[tuple[str, int, str]]:
        """How many different names have each word, by form and slot."""
        names = {(command.form, slot, name) for command in self.commands for slot, name in enumerate(command.names, 1)}
        return Counter((form, slot, word) for form, slot, name in names for word in set(name.words))

    def identifying(self, form: str, slot: int, parts: Iterable[Words]) -> Iterator[Words]:
        """Those pieces of a name that tell it from the others in its slot."""
        return (part for part in parts if any(self.uses[form, slot, word] <= 1 for word in part))


class CommandWorld:
    """`proven` are the actions of past successes, which a shortlist keeps."""

    def __init__(self, opening: Percept, proven: Collection[str] = ()) -> None:
        self.transcript, self.parse = (
            Transcript(opening),
            Parser(opening.actions[:: 1 + len(opening.actions) // MOST_DESCRIBED]),
        )
        self.notes = self.transcript.notes
        self.tries: defaultdict[tuple[str, str], list[PastAction]] = defaultdict(list)
        self.progress = -1
        """The last step that paid or showed something new."""
        self.name_words: set[str] = set()
        self._seen = {frozenset(opening.actions)}
        self._names: dict[object, tuple[Description, str]] = {}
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
        past, short_role = self._past_action(command, transition.reward)
        self.tries["", command.text].append(past)
        self.transcript.record(past, after)
        if transition.done:
            return Effect()
        told = self.transcript.read_reply(past, short_role, before.text)
        if progressed := told or bool(transition.reward) or frozenset(after.actions) not in self._seen:
            self.progress = past.step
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
            if (known := self._names.get(key)) is None:
                known = self._names[key] = self._name(*key, shown)
            described.append(known)
        return self._candidate(command, described, self.tries.get(("", command.text), ()))

    def _candidate(
        self, command: Command, names: Sequence[tuple[Description, str]], tries: Sequence[PastAction]
    ) -> Candidate:
        head, texts, said = _head(command)
        whole, as_told = self._whole(command.verb, said)
        parts, roles = zip(*names, strict=True) if names else ((), ())
        features: Features = {}
        repeats = 0
        if tries:
            since = self._fresh_since(command)
            repeats = sum(past.step >= since and self._was_unrewarded(past) for past in tries)
            features[Feature("tried")], features[Feature("tried again")] = len(tries), repeats
            features[Feature("paid", 0, "", tries[-1].result)] = 1
        return Candidate(
            command.text,
            command.text,
            description=Description(features, head.keys, (head, *whole, *parts)),
            form=command.form,
            role=_role(command, roles) + as_told + (" again" if tries else ""),
            names=texts,
            tries=len(tries),
            repeats=repeats,
        )

    def _was_unrewarded(self, past: PastAction) -> bool:
        return not past.reward

    def _fresh_since(self, command: Command) -> int:
        """The step before which tries of a command say little about it now."""
        return self.progress

    def _whole(self, verb: str, names: tuple[Words, ...]) -> tuple[tuple[Description, ...], str]:
        """Whether the verb and the names stand on one line, and what that adds to the role."""
        if (known := self.notes.memo.get(key := (CommandWorld, verb, names))) is None:
            found = relations.together(self.notes, verb, names)
            known = self.notes.memo[key] = _shared(*found.items()) if found else ((), "")
        return known

    def _name(self, slot: int, name: Name, known_as: Words, shown: Container[str]) -> tuple[Description, str]:
        features = relations.in_replies(self.notes, slot, known_as, shown)
        if done := self.transcript.done_to.get(name.words):
            features |= relations.answers(self.notes, slot, name.words) | relations.earlier_uses(slot, done, name.words)
        if name.text in self.transcript.percept.text:
            features[Feature("read", slot, "now, letter for letter")] = 1
        return self._identity(slot, name, known_as).extended(features), relations.origin(self.notes, known_as)

    def _identity(self, slot: int, name: Name, known_as: Words) -> Description:
        """What a name is, and how the mission has it."""
        if (known := self.notes.mission_memo.get(key := (slot, name, known_as))) is not None:
            return known
        features: Features = {Feature("is", slot, "", name.text): 1, Feature("shape", slot, "", shape(name.text)): 1}
        features |= relations.in_mission(self.notes, slot, known_as)
        if name.text in self.notes.mission:
            features[Feature("asked", slot, "", "letter for letter")] = 1
        if len(name.words) > 1:
            features |= {Feature("word", slot, "", word): 1 for word in name.words}
            for which, word in (("first", name.words[0]), ("last", name.words[-1])):
                features |= relations.in_mission(self.notes, slot, (word,), f"by its {which} word")
        known = self.notes.mission_memo[key] = Description(features)
        return known

    def _known_as(self, command: Command, slot: int) -> Words:
        """The words by which the text knows a name: "parcel 12" may be plain "12" in a reply."""
        name, notes = command.names[slot - 1].words, self.notes
        if len(name) == 1 or notes.asking(name) or notes.naming(name):
            return name
        if (mentioned := notes.memo.get((Offer, name))) is None:
            parts = (*(name[at:] for at in range(1, len(name))), *((word,) for word in name[-2::-1]))
            mentioned = notes.memo[Offer, name] = [part for part in parts if notes.asking(part) or notes.naming(part)]
        return next(self.offer.identifying(command.form, slot, mentioned), name) if mentioned else name

    def _past_action(
        self, command: Command, reward: float, place: str = "", *, effective: bool = False
    ) -> tuple[PastAction, str]:
        """With its short role."""
        roles = [relations.origin(self.notes, self._known_as(command, at + 1)) for at in range(len(command.names))]
        names, step = tuple(name.words for name in command.names), len(self.transcript.history)
        past = PastAction(step, command.text, command.form, _role(command, roles), names, reward, place, effective)
        return past, _role(command, list(map(relations.shortened, roles)))

    def _list(self, percept: Percept) -> None:
        if (actions := shortlist(percept.actions, self.notes, percept.text, self._proven)) != self._actions:
            self.is_shortlisted |= len(actions) < len(percept.actions)
            self._actions, self.offer = actions, _offer(tuple(self.parse.listed(actions, percept.text)))
            self.name_words |= self.offer.name_words

    def _open(self) -> None:
        self.transcript.note_opening()
        self._list(self.transcript.percept)


def _role(command: Command, roles: Sequence[str]) -> str:
    return command.text if command.form == BARE and roles[0] == OTHER else _filled(command.form, *roles)


@lru_cache(4096)
def _filled(form: str, *roles: str) -> str:
    for slot, origin in enumerate(roles, 1):
        form = form.replace(f"‹{slot}›", origin, 1)
    return form


@lru_cache(16384)
def _head(command: Command) -> tuple[Description, tuple[str, ...], tuple[Words, ...]]:
    """What the command alone says of itself, and its names as texts and as words."""
    texts = tuple([name.text for name in command.names])
    keys = Feature("form", 0, command.verb), Feature("ending", 0, command.form, texts[-1] if texts else "")
    head = Description(dict.fromkeys((*keys, Feature("form", 0, command.form)), 1.0), keys)
    return head, texts, tuple([name.words for name in command.names])


@lru_cache(256)
def _shared(*whole: tuple[Feature, float]) -> tuple[tuple[Description], str]:
    return (Description(dict(whole)),), " as told" * any(feature.kind == "together" for feature, _ in whole)


@lru_cache(64)
def _offer(commands: tuple[Command, ...]) -> Offer:
    return Offer(commands)

"""A recorded episode, reduced to its steps: without its walks, with aliases resolved and waits rolled up."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain, product

from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.general.tuning import FEW
from aec.agents.procedures.aliases import Likeness, resolve
from aec.agents.procedures.history import History
from aec.agents.procedures.listing import Listing, Names, head_of, listing_of, names_of, parted_words
from aec.agents.procedures.places import PlaceMap, moves_by
from aec.core.records import Recording
from aec.world.text.tokens import Words, find, words

MOST_OPENING_WORDS = 20
MOST_ALTERNATIVES = 100


class Slot(Struct, frozen=True, array_like=True, cache_hash=True):
    """`hints` are what the text said of the name that mattered. It was `shown` in the text, as well as listed.

    So many of its words are its `main` part. At its first use, `alternatives` are the names that were passed over.
    """

    name: Words
    main: int
    hints: Words = ()
    shown: bool = False
    alternatives: tuple[str, ...] = ()

    @property
    def noun(self) -> str:
        return self.name[: self.main][-1]


class Step(Struct, array_like=True):
    """It was taken so many `times` in a row, `until` those words came. `cues` are the new terms from before it.

    It was `paid` so much, if that was a good part of the return. `effect` has the words of its reply, and `read` is
    a sentence there that named what to use next.
    """

    head: str
    link: str
    slots: tuple[Slot, ...]
    place: Words
    cues: frozenset[str]
    idle: bool
    paid: float
    times: int = 1
    until: frozenset[str] = frozenset()
    effect: frozenset[str] = frozenset()
    read: Words = ()

    @property
    def expected(self) -> frozenset[str]:
        """A mere look may show anything."""
        return self.effect if self.paid or self.link or not self.idle else frozenset()

    @property
    def names(self) -> tuple[Words, ...]:
        return tuple(slot.name for slot in self.slots)


class Product(Struct, array_like=True):
    """A thing in the mission that step `at` made, and the words that told its `parts` apart."""

    name: Words
    parts: Words
    at: int


class Procedure(Struct):
    number: int
    mission: Words
    opening: Words
    steps: list[Step]
    product: Product | None


def summarise(recording: Recording, number: int, place_map: PlaceMap, likeness: Likeness) -> Procedure:
    """It also adds the episode's places to `place_map`."""
    first, transitions = recording.first, recording.transitions
    listings = [listing_of(percept.actions) for percept in (first, *(one.percept for one in transitions))]
    longest = {head: max(listings, key=lambda one: len(one.by_head.get(head, ()))) for head in _heads(listings)}
    links = {head: listing.link(head) for head, listing in longest.items()}
    changes = list(zip(transitions, listings, listings[1:], strict=False))
    place_map.head = place_map.head or next(filter(None, (moves_by(one.action, *lists) for one, *lists in changes)), "")
    actions, history = [one.action for one in transitions], History(first)
    total, steps = sum(one.reward for one in transitions), list[Step]()
    place: Words = ()
    replies, typed = dict[int, list[str]](), dict[int, str]()
    stay, named, revealed = 0, set[str](), dict[str, str]()
    for at, (transition, before, after) in enumerate(changes):
        action, cues, idle = transition.action, history.cues, before.actions == after.actions
        meant = place_map.respelt(action)
        found = resolve(meant, before, after, links, likeness, paid=transition.reward > 0)
        if found and head_of(meant) not in links:
            place_map.synonyms.setdefault(head_of(action), []).append(head_of(found[0]))
        moved = bool(found and found[1] and not idle and not transition.done and head_of(found[0]) == place_map.head)
        step = None
        if found and not moved:
            head = head_of(found[0])
            slots = _slots(*found, links[head], history, named, steps[-1].slots if steps else ())
            paid = transition.reward * (transition.reward > tuning.BAND * total)
            step = Step(head, links[head], slots, place, cues, idle, paid)
            new = {word for slot in slots for word in slot.name} - named
            for cause in {revealed[word] for word in new if word in revealed}:
                place_map.revealing[cause] = place_map.revealing.get(cause, 0) + 1
            named |= new
        history.follow(action, transition.percept, moved=moved)
        if found and moved:
            # A place where it only looked was on the way.
            if all(one.idle and not one.slots[1:] and one.times == 1 for one in steps[stay:]) and len(steps) < stay + 2:
                del steps[stay:]
            place, stay = tuple(names_of(found[0])[0]), len(steps)
            place_map.add(place, before, after)
        elif step and len(steps) > stay and (steps[-1].idle or not step.slots) and _repeats(actions, at):
            _roll_up(steps, max((i for i in range(stay, len(steps))[-FEW:] if typed[i] == action), default=-1))
            steps[-1].times, steps[-1].until = steps[-1].times + 1, steps[-1].until | history.new_terms
            place_map.pause = place_map.pause or ("" if step.slots or steps[-1].slots else step.head)
        elif step and (not idle or step.paid or not step.slots or (history.reply and step.head != place_map.revealer)):
            replies[len(steps)], typed[len(steps)], step.effect = history.reply, action, history.effect(step.names)
            steps.append(step)
            if len(step.slots) == 1 and len(before.actions) < len(after.actions):
                revealed |= dict.fromkeys(history.new_terms, step.head)
    mission, start = parted_words(first.mission), place_map.locate(words(first.text)[:MOST_OPENING_WORDS])
    for at, step in enumerate(steps):
        step.place = step.place or start
        step.read = _instruction(replies[at], steps[: at + 1], steps[at + 1 :], mission) if step.idle else ()
    products = (_product(replies[at], steps, at, mission) for at in range(len(steps)))
    made = None if any(step.read for step in steps) else next(filter(None, products), None)
    return Procedure(number, mission, words(first.text)[:MOST_OPENING_WORDS], steps, made)


def _roll_up(steps: list[Step], start: int) -> None:
    """Of a cycle it keeps one step: the pause if there is one, or else the use of an instrument."""
    if all(one.idle for one in steps[start:-1]):
        kept = max(steps[start:], key=lambda one: (not one.slots, len(one.slots)))
        kept.cues, steps[start:] = steps[start].cues, [kept]


def with_commas(sentence: str) -> Words:
    """They part the items of a list."""
    return tuple(word for part in sentence.split(",") for word in (",", *parted_words(part)))[1:]


def _names(steps: Sequence[Step]) -> list[Words]:
    return [name for step in steps for name in step.names]


def _instruction(reply: Sequence[str], done: Sequence[Step], later: Sequence[Step], mission: Words) -> Words:
    """A sentence that names a thing of the mission and another thing, neither of which had been used yet."""
    new = set(_names(later)) - set(_names(done))
    others = set(chain(*new)).difference(mission, *_names(done))
    for said in map(with_commas, reply):
        if others.intersection(said) and any(find(name, mission) >= 0 and find(name, said) >= 0 for name in new):
            return said
    return ()


def _product(reply: Sequence[str], steps: Sequence[Step], at: int, mission: Words) -> Product | None:
    """A sentence tells of a thing of the mission that the next step uses, and of several that earlier ones did."""
    earlier = [step.names[0] for step in steps[:at] if step.link and step.names[0] not in steps[at].names]
    once = [word for word, count in Counter(chain(*earlier)).items() if count == 1]
    for said, name in product(map(parted_words, reply), _names([one for one in steps[at + 1 :] if one.paid][:1])):
        parts = tuple(word for word in once if word in said and word not in name)
        if find(name, mission) >= 0 and find(name, said) >= 0 and len(parts) == len(earlier) > 1:
            return Product(name, parts, at)
    return None


def _heads(listings: Sequence[Listing]) -> list[str]:
    return list(dict.fromkeys(head for listing in listings for head in listing.by_head))


def _slots(
    action: str, typed: Names, link: str, history: History, named: set[str], previous: Sequence[Slot]
) -> tuple[Slot, ...]:
    parsed, slots = history.listing.parsed(head_of(action), link), []
    for at, (listed, said) in enumerate(zip(parsed[action], typed, strict=True)):
        # A listed name that only resembles the typed one may be another at the next step.
        whole = set(listed) <= set(said) and not set(said[:2]).isdisjoint(listed)
        unknown = set(said).isdisjoint(listed) and not history.about(said)
        name, new = listed if whole or unknown else said, named.isdisjoint(said)
        # A thing that is new may matter for what it holds, which was named just before.
        meant = {*said, *(word for slot in previous for word in slot.name if new)}
        hints = tuple(dict.fromkeys(word for word in history.about(name) if word in meant and word not in name))
        alternatives = list(dict.fromkeys(names[at] for names in parsed.values() if names[at:] and names[at] != listed))
        passed_over = tuple(map(" ".join, alternatives[:MOST_ALTERNATIVES])) if not named.issuperset(name) else ()
        slots.append(
            Slot(
                tuple(name),
                max(1, sum(word in name.main for word in name)),
                hints,
                bool(history.about(name)),
                passed_over,
            )
        )
    return tuple(slots)


def _repeats(actions: Sequence[str], at: int) -> bool:
    """Whether this action goes on with a short cycle."""
    for period in range(1, min(FEW, at) + 1):
        beside = (one for one in (at - 1, at + 1) if period <= one < len(actions))
        if actions[at] == actions[at - period] and (
            period == 1 or any(actions[one] == actions[one - period] for one in beside)
        ):
            return True
    return False

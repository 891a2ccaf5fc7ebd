"""A recorded episode, reduced to its steps: without its walks, with aliases resolved and waits rolled up."""

from collections.abc import Sequence

from msgspec import Struct

from aec.agents.general.tuning import FEW
from aec.agents.procedures.aliases import Likeness, resolve
from aec.agents.procedures.atlas import Atlas, moves_by
from aec.agents.procedures.listing import Listing, Names, head_of, listing_of, names_of
from aec.agents.procedures.watch import Watch
from aec.core.records import Recording
from aec.world.text.tokens import Words, words

MOST_OPENING_WORDS = 20
MOST_RIVALS = 100


class Slot(Struct, frozen=True, array_like=True, cache_hash=True):
    """`hints` are what the text said of the name that mattered. `wrong` words made it the name of another thing.

    It was `shown` in the text, as well as listed. At its first use, `rivals` are the names that were passed over.
    """

    name: Words
    hints: Words = ()
    wrong: Words = ()
    shown: bool = False
    rivals: tuple[str, ...] = ()


class Step(Struct, array_like=True):
    """It was taken so many `times` in a row, `until` those words came. `cues` are the news from before it.

    An empty `place` is where the episode began.
    """

    head: str
    link: str
    slots: tuple[Slot, ...]
    place: Words
    cues: frozenset[str]
    idle: bool
    times: int = 1
    until: frozenset[str] = frozenset()


class Procedure(Struct):
    number: int
    mission: Words
    opening: Words
    steps: list[Step]


def summarise(recording: Recording, number: int, atlas: Atlas, likeness: Likeness) -> Procedure:
    """It also adds the episode's places to `atlas`."""
    first, transitions = recording.first, recording.transitions
    listings = [listing_of(percept.actions) for percept in (first, *(one.percept for one in transitions))]
    longest = {head: max(listings, key=lambda one: len(one.by_head.get(head, ()))) for head in _heads(listings)}
    links = {head: listing.link(head) for head, listing in longest.items()}
    changes = list(zip(transitions, listings, listings[1:], strict=False))
    atlas.head = atlas.head or next(filter(None, (moves_by(one.action, *lists) for one, *lists in changes)), "")
    actions, watch = [one.action for one in transitions], Watch(first)
    steps: list[Step] = []
    place: Words = ()
    stay, named, revealed = 0, set[str](), dict[str, str]()
    for at, (transition, before, after) in enumerate(changes):
        action, cues, idle = transition.action, watch.cues, before.actions == after.actions
        found = resolve(action, before, after, links, likeness, paid=transition.reward > 0)
        moved = bool(found and found[1] and not idle and not transition.done and head_of(found[0]) == atlas.head)
        step = None
        if found and not moved:
            head = head_of(found[0])
            slots = _slots(*found, links[head], watch, named, steps[-1].slots if steps else ())
            step = Step(head, links[head], slots, place, cues, idle)
            new = {word for slot in slots for word in slot.name} - named
            for cause in {revealed[word] for word in new if word in revealed}:
                atlas.revealing[cause] = atlas.revealing.get(cause, 0) + 1
            named |= new
        watch.follow(action, transition.percept, moved=moved)
        if found and moved:
            # A place where it only looked was on the way.
            if all(one.idle and not one.slots[1:] and one.times == 1 for one in steps[stay:]) and len(steps) < stay + 2:
                del steps[stay:]
            place, stay = names_of(found[0])[0], len(steps)
            atlas.add(place, after)
        elif step and len(steps) > stay and (steps[-1].idle or not step.slots) and _repeats(actions, at):
            steps[-1].times, steps[-1].until = steps[-1].times + 1, steps[-1].until | watch.news
            atlas.pause = atlas.pause or ("" if step.slots or steps[-1].slots else step.head)
        elif step:
            steps.append(step)
            if len(step.slots) == 1 and len(before.actions) < len(after.actions):
                revealed |= dict.fromkeys(watch.news, step.head)
    return Procedure(number, words(first.mission), words(first.text)[:MOST_OPENING_WORDS], steps)


def _heads(listings: Sequence[Listing]) -> list[str]:
    return list(dict.fromkeys(head for listing in listings for head in listing.by_head))


def _slots(
    action: str, typed: Names, link: str, watch: Watch, named: set[str], previous: Sequence[Slot]
) -> tuple[Slot, ...]:
    parsed, slots = watch.listing.parsed(head_of(action), link), []
    for at, (listed, said) in enumerate(zip(parsed[action], typed, strict=True)):
        # A listed name that only resembles the typed one may be another at the next step.
        whole = set(listed) <= set(said) and not set(said[:2]).isdisjoint(listed)
        name, new = listed if whole or set(said).isdisjoint(listed) else said, named.isdisjoint(said)
        # A thing that is new may matter for what it holds, which was named just before.
        meant = {*said, *(word for slot in previous for word in slot.name if new)}
        hints = tuple(dict.fromkeys(word for word in watch.about(name) if word in meant and word not in name))
        rivals = list(dict.fromkeys(names[at] for names in parsed.values() if names[at:] and names[at] != listed))
        longer = (word for rival in rivals if all(word in rival for word in name) for word in rival if word not in name)
        passed_over = tuple(map(" ".join, rivals[:MOST_RIVALS])) if not named.issuperset(name) else ()
        slots.append(Slot(name, hints, tuple(dict.fromkeys(longer)), bool(watch.about(name)), passed_over))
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

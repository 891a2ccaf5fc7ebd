"""The listed action that a demonstration meant by one that was not listed."""

from collections.abc import Callable, Mapping

from aec.agents.general import tuning
from aec.agents.procedures.listing import Listing, Name, Names, head_of, names_of
from aec.world.text.commands import LINKS

Likeness = Callable[[str, str], float]


def resolve(
    action: str, before: Listing, after: Listing, links: Mapping[str, str], likeness: Likeness, *, paid: bool = False
) -> tuple[str, Names] | None:
    """The listed action, with the names as they were typed. None if nothing is like it, as for what is done already.

    It has the same head, or for a head that is never listed the one nearest in meaning. An action that is no longer
    listed afterwards is likely to be the one that was taken. What was `paid` for was surely one of them.
    """
    head = head_of(action)
    if action in before.actions:
        names = before.parsed(head, links[head]).get(action)
        return None if names is None else (action, names)
    best, found = tuning.SHORTFALL, None
    for other in [head] if head in links else (one for one in before.by_head if not links[one]):
        link = links[other]
        readings = _readings(action) if link and f" {link} " not in action else [names_of(action, link)]
        bonus = 0 if other == head else (likeness(head, other) - 1) / 2
        parsed = before.parsed(other, link)
        gone = parsed.keys() - after.actions or (set(parsed) if paid and other == head and not link else set())
        for listed, names in parsed.items():
            for typed in (one for one in readings if len(one) == len(names)):
                if any(name.only_mentions(said.main) for name, said in zip(names, typed, strict=True)):
                    continue
                score = sum(map(_overlap, typed, names)) / max(len(names), 1) + bonus
                if listed in gone:
                    score += max(1 / len(gone), tuning.REPEAT) if other == head else score
                if score > best and (score > 1 / 2 or other != head or listed in gone):
                    best, found = score, (listed, typed)
    return found


def _readings(action: str) -> list[Names]:
    """Each way to part it into two names."""
    head, (*rest,) = head_of(action), action.split()
    cuts = (at for at in range(len(head.split()) + 1, len(rest) - 1) if rest[at] in LINKS)
    return [names_of(" ".join((*rest[:at], "|", *rest[at + 1 :])), "|") for at in cuts]


def _overlap(typed: Name, listed: Name) -> float:
    """A listed name is often a part of the typed one, and most often the part that it begins with."""
    shared = sum(word in typed for word in listed) * (not set(typed.main).isdisjoint(listed))
    return (shared / len(listed) + (shared + (typed[0] in listed)) / (len(typed) + 1)) / 2 * (shared / len(listed))

"""From a tagged sentence to what it says of the scene."""

from collections.abc import Callable
from typing import NamedTuple

from aec.language.facts import WAYS, Thing
from aec.language.reading.phrases import noun_phrases
from aec.language.reading.tags import TRAITS, UNSUPPORTED, Tags, UnreadableError
from aec.language.reading.words import Words


class Sighting(NamedTuple):
    """A thing at an offset, or in hand if it has none. It is `measured` if the sentence counted a distance."""

    thing: Thing
    offset: tuple[int, int] | None
    wall: bool = False
    measured: bool = False


def sightings(words: Words, tags: Tags, value_of: Callable[[str], int]) -> tuple[Sighting, ...]:
    """Nothing, for a sentence that does not matter."""
    phrases = noun_phrases(words, tags)
    placing = [at for at, tag in enumerate(tags) if tag in WAYS or tag in ("count", "near")]
    if "garbled" in tags or ("count" in tags and not phrases and not {*WAYS, "bearing"}.isdisjoint(tags)):
        raise UnreadableError
    # A pronoun may only add traits to a thing of its own sentence.
    if "it" in tags and (tags.index("it") < max(placing, default=0) or not (phrases or TRAITS.isdisjoint(tags))):
        raise UnreadableError
    if not phrases:
        return ()
    if "not" in tags:
        between = range(tags.index("not"), phrases[0].at)
        if len(phrases) == 1 and between and not any(at in placing or words[at] == "," for at in between):
            return ()  # It says only that a thing is absent.
    unsupported = UNSUPPORTED - {"vague"} if "count" in tags else UNSUPPORTED
    if not unsupported.isdisjoint(tags) or ("unit" in tags and {"count", "near"}.isdisjoint(tags)):
        raise UnreadableError
    found = []
    if "hold" in tags and (len(phrases) > 1 or not placing):
        held = min(phrases, key=lambda phrase: abs(phrase.at - tags.index("hold")))
        found.append(Sighting(held.thing, None))
        phrases.remove(held)
    # Offsets all follow their things, or all come before them.
    edges = [phrase.at for phrase in phrases]
    edges = [-1, *edges[:-1], len(tags)] if placing[:1] < edges[:1] else [*edges, len(tags)]
    for phrase, start, end in zip(phrases, edges, edges[1:], strict=False):
        if own := [(words[at], tags[at]) for at in placing if start < at < end]:
            marks = {tag for _, tag in own}
            if phrase.tag != "wall" and marks.isdisjoint({"count", "near", "forward"}):
                raise UnreadableError  # Something that is only "to your left" may be at any distance.
            found.append(Sighting(phrase.thing, _offset(own, value_of), phrase.tag == "wall", "count" in marks))
    if not found and tags[-1] == "trait":
        raise UnreadableError  # It describes a thing that another sentence placed.
    return tuple(found)


def _offset(marks: list[tuple[str, str]], value_of: Callable[[str], int]) -> tuple[int, int]:
    """The first distance goes with the first direction, whichever of the two is said first."""
    ways = [WAYS[tag] for tag in dict.fromkeys(tag for _, tag in marks) if tag in WAYS]
    distances = [value_of(word) for word, tag in marks if tag == "count"]
    if not distances:
        distances = [1] * len(ways)
    elif len(distances) < len(ways):
        distances = [value_of(word) if tag == "count" else 1 for word, tag in marks if tag not in WAYS]
    if not ways or len(distances) != len(ways) or len({abs(forward) for forward, _ in ways}) < len(ways):
        raise UnreadableError
    legs = [(forward * distance, right * distance) for (forward, right), distance in zip(ways, distances, strict=True)]
    return sum(forward for forward, _ in legs), sum(right for _, right in legs)

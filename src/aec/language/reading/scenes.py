"""From a tagged sentence to what it says of the scene."""

from collections.abc import Callable
from itertools import pairwise
from typing import Literal, NamedTuple

from aec.language.facts import Thing
from aec.language.reading.phrases import Phrase, noun_phrases
from aec.language.reading.tags import COMPASS, DIRECTIONS, SCREEN, TRAITS, UNSUPPORTED, Tags, UnreadableError
from aec.language.reading.words import Words

Offset = tuple[int, int]
Frame = Literal["own", "sideways", "screen", "compass", "coordinates", "rows"]
"""What an offset is measured in. Left and right alone, `sideways`, are the agent's own or the screen's.

North and up count as forward. `rows` are coordinates whose axes are named, so that they agree with the compass.
"""
NUMBERS = ("count", "coordinate")


class Sighting(NamedTuple):
    """What a sentence says of one thing or of the agent. It is `measured` if the sentence counted a distance.

    A thing with no offset is in hand. A place with no thing goes on with the list of the sentence before.
    """

    thing: Thing | None
    offset: Offset | None
    role: Literal["thing", "wall", "position", "heading"] = "thing"
    measured: bool = False
    frame: Frame = "own"


def sightings(words: Words, tags: Tags, value_of: Callable[[str], int]) -> tuple[Sighting, ...]:
    """Nothing, for a sentence that does not matter."""
    phrases, found = noun_phrases(words, tags), []
    placing = [at for at, tag in enumerate(tags) if tag in DIRECTIONS or tag in (*NUMBERS, "near")]
    if "garbled" in tags or ("count" in tags and "bearing" in tags):
        raise UnreadableError
    # A pronoun may only add traits to a thing of its own sentence.
    if "it" in tags and (tags.index("it") < max(placing, default=0) or not (phrases or TRAITS.isdisjoint(tags))):
        raise UnreadableError
    if "facing" in tags and (ways := [at for at in placing if at > tags.index("facing") and tags[at] in DIRECTIONS]):
        placing.remove(ways[0])
        if (way := tags[ways[0]]) not in ("forward", "back"):
            found.append(Sighting(None, DIRECTIONS[way], "heading", frame="compass" if way in COMPASS else "screen"))
    absolute = "coordinate" in tags and not any(tags[at] in DIRECTIONS for at in placing)
    if absolute and "self" in tags:
        phrases = sorted([*phrases, Phrase(tags.index("self"), "self", Thing(""))])
    if not phrases:
        if absolute or ("count" in tags and any(tags[at] in DIRECTIONS for at in placing)):
            found += _placed(Phrase(0, "", Thing("")), placing, words, tags, value_of)
        return tuple(found)
    if "not" in tags:
        between = range(tags.index("not"), phrases[0].at)
        if len(phrases) == 1 and between and not any(at in placing or words[at] == "," for at in between):
            return ()  # It says only that a thing is absent.
    unsupported = UNSUPPORTED - {"vague"} if "count" in tags else UNSUPPORTED
    if not unsupported.isdisjoint(tags) or ("unit" in tags and {*NUMBERS, "near"}.isdisjoint(tags)):
        raise UnreadableError
    for cue, offset in (("hold", None), ("here", (0, 0))):
        if cue in tags and phrases and (not placing or (len(phrases) > 1 and not offset)):
            nearest = min((abs(phrase.at - tags.index(cue)), phrase) for phrase in phrases)[1]
            found.append(Sighting(nearest.thing, offset, frame="sideways"))
            phrases.remove(nearest)
    # Offsets all follow their things, or all come before them.
    edges = [phrase.at for phrase in phrases]
    edges = [-1, *edges[:-1], len(tags)] if placing[:1] < edges[:1] else [*edges, len(tags)]
    for phrase, start, end in zip(phrases, edges, edges[1:], strict=False):
        if own := [at for at in placing if start < at < end]:
            found += _placed(phrase, own, words, tags, value_of)
    if not found and tags[-1] == "trait":
        raise UnreadableError  # It describes a thing that another sentence placed.
    return tuple(found)


def _placed(phrase: Phrase, own: list[int], words: Words, tags: Tags, value_of: Callable[[str], int]) -> list[Sighting]:
    """`own` are the positions of the words that place the phrase, in one place or in a list of places."""
    marks = {tags[at] for at in own}
    frame, measured = _frame(marks, tags), not marks.isdisjoint(NUMBERS)
    if frame in ("coordinates", "rows"):
        numbers = [value_of(words[at]) for at in own if tags[at] in NUMBERS]
        if len(numbers) % 2:
            raise UnreadableError
        pairs = zip(numbers[::2], numbers[1::2], strict=True)
        row_first = frame == "rows" and tags.index("row") < tags.index("column")
        offsets = [(-first, second) if row_first else (-second, first) for first, second in pairs]
    elif measured or "near" in marks:
        listed = phrase.plural or (frame not in ("own", "sideways") and sum(tags[at] in NUMBERS for at in own) > 2)
        places = _places(own, words, tags) if listed and measured else [own]
        offsets = [_offset([(words[at], tags[at]) for at in place], value_of) for place in places]
    else:
        offsets = [DIRECTIONS[tag] for tag in dict.fromkeys(tags[at] for at in own)]
        # Something that is only "to your left", or "south and east", may be at any distance.
        labelled = frame != "sideways" or ":" in words
        if phrase.tag != "wall" and not (labelled and "back" not in marks and (len(offsets) == 1 or phrase.plural)):
            raise UnreadableError
    thing = phrase.thing if phrase.thing.kind else None
    role: Literal["thing", "wall", "position"] = (
        "position" if phrase.tag == "self" else "wall" if phrase.tag == "wall" else "thing"
    )
    return [Sighting(thing, offset, role, measured, frame) for offset in offsets]


def _frame(marks: set[str], tags: Tags) -> Frame:
    if "coordinate" in marks and marks.isdisjoint(DIRECTIONS):
        return "rows" if "row" in tags and "column" in tags else "coordinates"
    kinds: dict[Frame, tuple[str, ...]] = {"own": ("forward", "back"), "screen": (*SCREEN,), "compass": (*COMPASS,)}
    frames = [frame for frame, ways in kinds.items() if not marks.isdisjoint(ways)]
    if len(frames) > 1 or (frames == ["compass"] and not marks.isdisjoint(("left", "right"))):
        raise UnreadableError
    return frames[0] if frames else "sideways"


def _places(own: list[int], words: Words, tags: Tags) -> list[list[int]]:
    """A list's next place begins after a comma or a bracket, or with a second leg along one axis."""
    marks = [at for at in own if tags[at] != "near"]
    legs = [marks[at : at + 2] for at in range(0, len(marks), 2)]
    axes = [[bool(DIRECTIONS[tags[at]][0]) for at in leg if tags[at] in DIRECTIONS] for leg in legs]
    places, separator = [legs[0]], ")" if words.count(")") > 1 else ","
    for (last, leg), (last_axis, axis) in zip(pairwise(legs), pairwise(axes), strict=True):
        if separator in words[last[-1] : leg[0]] or axis == last_axis or len(places[-1]) > 2:
            places.append([])
        places[-1] = places[-1] + leg
    return places


def _offset(marks: list[tuple[str, str]], value_of: Callable[[str], int]) -> Offset:
    """The first distance goes with the first direction, whichever of the two is said first."""
    ways = [DIRECTIONS[tag] for tag in dict.fromkeys(tag for _, tag in marks) if tag in DIRECTIONS]
    distances = [value_of(word) for word, tag in marks if tag in NUMBERS]
    if not distances:
        distances = [1] * len(ways)
    elif len(distances) < len(ways):
        distances = [value_of(word) if tag in NUMBERS else 1 for word, tag in marks if tag not in DIRECTIONS]
    if not ways or len(distances) != len(ways) or len({abs(forward) for forward, _ in ways}) < len(ways):
        raise UnreadableError
    legs = [(forward * distance, right * distance) for (forward, right), distance in zip(ways, distances, strict=True)]
    return sum(forward for forward, _ in legs), sum(right for _, right in legs)

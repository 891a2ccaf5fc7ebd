"""The phrases that typed keys and outcomes are stored as. No other code reads or writes them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from aec.agents.spatial.vocabulary import (
    ENTER,
    FACE,
    NOTHING,
    PLACE,
    REMOVE,
    REVEAL,
    TAKE,
    Event,
    MapResult,
    Passage,
    Role,
    Situation,
)
from aec.language.facts import Thing
from aec.world.grid.view import MAX_REACH, MOTIONS, STILL, Motion

K = TypeVar("K")
V = TypeVar("V")

_CHANGE = re.compile(r"it changes from \((.*)\) to \((.*)\)")
_SITUATION = re.compile(
    r"facing (?:open floor|a (.+?)), (?:empty-handed|holding a (.+?)( that shares a word with it)?)"
)
_GOALS = {FACE: "face it", TAKE: "take it", PLACE: "put it beside the other", ENTER: "step onto it"}
_GOALS |= {REMOVE: "do away with it", REVEAL: "get at what it holds"}
_EVENTS = {NOTHING: "nothing happens", TAKE: "it is taken", PLACE: "what was held is put down"}
_EVENTS |= {REMOVE: "it is gone", REVEAL: "another thing takes its place", ENTER: "it is entered"}
_PAYS = "it pays "
_ROLES: dict[Any, str] = {
    "given": "{thing}, after seeing {cue}",
    "twin": "a thing just like another",
    "shares": "a thing that shares a word with {cue}",
    "holding": "while holding {thing}",
    "is": "{thing}",
}


@dataclass(frozen=True, eq=False)
class Topic(Generic[K, V]):
    """`write` turns a key into an entry's key and action, and `read` turns them back or raises KeyError."""

    name: str
    write: Callable[[K], tuple[str, str]]
    read: Callable[[str, str], K]
    outcomes: Mapping[V, str]

    def write_outcome(self, outcome: V) -> str:
        if isinstance(outcome, Event) and outcome.kind == "change":
            return f"it changes from ({_join(outcome.lost)}) to ({_join(outcome.gained)})"
        return f"{_PAYS}{outcome:g}" if isinstance(outcome, float) else self.outcomes[outcome]

    def read_outcome(self, phrase: str) -> V | Event | float:
        if phrase.startswith(_PAYS):
            return float(phrase.removeprefix(_PAYS))
        if match := _CHANGE.fullmatch(phrase):
            return Event("change", _split(match[2]), _split(match[1]))
        return {written: outcome for outcome, written in self.outcomes.items()}[phrase]


def _join(words: tuple[str, ...]) -> str:
    """A word may itself hold a space, as in a compound. It is stored as a no-break space, to keep the word whole."""
    return " ".join(word.replace(" ", "\xa0") for word in words)


def _split(phrase: str) -> tuple[str, ...]:
    return tuple(word.replace("\xa0", " ") for word in phrase.split(" ") if word)


def _name(thing: Thing) -> str:
    return f"a {_join((*thing.traits, thing.kind))}"


def _thing(name: str, _: str = "") -> Thing:
    *traits, kind = _split(name.removeprefix("a "))
    return Thing(kind, tuple(traits))


def _write_effect(key: tuple[Situation, str]) -> tuple[str, str]:
    (faced, held, sharing), action = key
    hands = f"holding {_name(held)}{' that shares a word with it' * sharing}" if held else "empty-handed"
    return f"facing {_name(faced) if faced else 'open floor'}, {hands}", action


def _read_effect(key: str, action: str) -> tuple[Situation, str]:
    if not (match := _SITUATION.fullmatch(key)):
        raise KeyError(key)
    faced, held = (_thing(f"a {name}") if name else None for name in match.group(1, 2))
    return Situation(faced, held, bool(match[3])), action


def _write_goal(key: tuple[str, Event]) -> tuple[str, str]:
    return f"told to {key[0]}", _write_aim(key[1])


def _write_aim(aim: Event) -> str:
    if aim.kind == "act":
        return f"face it and {aim.gained[0]}"
    return _GOALS.get(aim) or (f"change it to {_join(aim.gained)}" if aim.gained else "change it")


def _read_aim(action: str) -> Event:
    if action.startswith("face it and "):
        return Event("act", (action.removeprefix("face it and "),))
    change = Event("change", _split(action.partition("change it to ")[2]))
    return next((aim for aim, known in _GOALS.items() if known == action), change)


def _write_role(key: tuple[str, Role]) -> tuple[str, str]:
    mission, (relation, thing, cue) = key
    return f"told to {mission}", _ROLES[relation].format(thing=thing and _name(thing), cue=cue and _name(cue))


def _read_role(key: str, action: str) -> tuple[str, Role]:
    for relation, form in _ROLES.items():
        if match := re.fullmatch(form.format(thing="(?P<thing>a .+)", cue="(?P<cue>a .+)"), action):
            things = {part: _thing(name) for part, name in match.groupdict().items()}
            return key.removeprefix("told to "), Role(relation, **things)
    raise KeyError(action)


_MOTIONS: dict[Motion | None, str] = {STILL: "stays in place", None: "has an unclear effect"}
_MOTIONS.update(MOTIONS.items())
_PASSAGES: dict[Passage, str] = {"passes": "it lets the agent through", "blocks": "it blocks the way"}
_PASSAGES |= {"harms": "the episode is lost", "ends": "the episode is won"}
_MAP_RESULTS: dict[MapResult, str] = {
    "won": "it went well",
    "failed": "it failed",
    "unexplained": "the map left something out",
}
_ENDS = {True: "the episode is lost", False: "the episode goes on"}
_REACHES = {cells: f"{cells} cells" for cells in range(MAX_REACH + 1)}
_PLACEMENTS = {True: "it is set in a wall", False: "it stands on the floor"}
_WORDS = {True: "the right thing had this word", False: "the right thing lacked this word"}

MOTION = Topic[str, Motion | None]("motion", lambda action: ("on open floor", action), lambda _, name: name, _MOTIONS)
SIGHT = Topic[str, int](
    "sight", lambda way: ("the edge of the view", f"look {way}"), lambda _, look: look.removeprefix("look "), _REACHES
)
LISTING = Topic[str, bool](
    "listing", lambda action: ("among the actions", action), lambda _, name: name, {True: "is listed only at times"}
)
PASSAGE = Topic[Thing, Passage]("passage", lambda look: (_name(look), "walk into it"), _thing, _PASSAGES)
PLACEMENT = Topic[Thing, bool]("placement", lambda look: (_name(look), "find it"), _thing, _PLACEMENTS)
EFFECT = Topic("effect", _write_effect, _read_effect, _EVENTS)
GOAL = Topic[tuple[str, Event], bool](
    "goal",
    _write_goal,
    lambda key, action: (key.removeprefix("told to "), _read_aim(action)),
    {True: "the mission is done", False: "the mission goes on"},
)
ROLE = Topic("winner", _write_role, _read_role, {True: "it was the right thing", False: "it was not the right thing"})
HAZARD = Topic[Thing, bool]("hazard", lambda look: (_name(look), "step next to it"), _thing, _ENDS)
ENDING = Topic[str, bool]("ending", lambda action: ("with nothing to show", action), lambda _, name: name, _ENDS)
REWARD = Topic[tuple[Thing | None, Event], float](
    "reward",
    lambda key: (_name(key[0]) if key[0] else "open floor", _write_aim(key[1])),
    lambda key, action: (None if key == "open floor" else _thing(key), _read_aim(action)),
    {},
)
MOVER = Topic[tuple[str, Thing], bool](
    "mover",
    lambda key: (f"told to {key[0]}", f"watch {_name(key[1])}"),
    lambda key, action: (key.removeprefix("told to "), _thing(action.removeprefix("watch "))),
    {True: "it moves", False: "it was not seen to move"},
)
MAP_RESULT = Topic[tuple[str, str], MapResult](
    "mapping", lambda task: task, lambda *task: (task[0], task[1]), _MAP_RESULTS
)
WORD = Topic[str, bool](
    "word",
    lambda word: (f'the word "{word}" in a mission', "look for it"),
    lambda key, _: key.partition('"')[2].rpartition('"')[0],
    _WORDS,
)
AnyTopic = Topic[Any, Any]
OUTCOMES: tuple[AnyTopic, ...] = (EFFECT, GOAL, WORD, ROLE, REWARD)
ALL: tuple[AnyTopic, ...] = (MOTION, SIGHT, LISTING, PASSAGE, PLACEMENT, HAZARD, ENDING, MOVER, MAP_RESULT, *OUTCOMES)

"""The phrases that a level can be told in. Only `STANDARD` and French sentences follow the original BabyAI-Text."""

from dataclasses import dataclass, field, replace

_SEEN = "key ball box red green blue purple yellow grey"


def _pairs(old: str, new: str) -> dict[str, str]:
    return dict(zip(old.split(), new.split(), strict=True))


VOCABULARIES = {
    "seen": {},
    "new": _pairs(_SEEN, "chair table car vermilion jade cyan violet golden silver"),
    "invented": _pairs(_SEEN, "dax xolo afze faze jatu croh vurst gakul sil"),
}


@dataclass(frozen=True)
class Wording:
    """Templates for observations and missions. The defaults are BabyAI-Text's."""

    carry: str = "You carry {thing}"
    see: str = "You see {thing} {where}"
    wall: str = "You see a wall {where}"
    thing: str = "{article} {state} {colour} {kind}"
    left: str = "{count} {unit} left"
    right: str = "{count} {unit} right"
    forward: str = "{count} {unit} forward"
    both: str = "{side} and {forward}"
    units: tuple[str, str] = ("step", "steps")
    counts: tuple[str, ...] = tuple("123456")
    separator: str = "\n"
    asides: tuple[str, ...] = ()
    """Sentences that do not matter, of which one in turn joins each observation."""

    go_to: str = "go to {0}"
    pick_up: str = "pick up {0}"
    open: str = "open {0}"
    put: str = "put {0} next to {1}"
    also: str = "{0} and {1}"
    then: str = "{0}, then {1}"
    after: str = "{0} after you {1}"
    mission: str = "{0}"

    actions: tuple[str, ...] = ("turn left", "turn right", "go forward", "pick up", "drop", "toggle")
    lexicon: dict[str, str] = field(default_factory=dict)
    """Replacements for articles, states, colours, kinds and a mission's locations."""
    phrases: dict[str, str] = field(default_factory=dict)
    """Corrections to a finished noun phrase, for grammar that the templates cannot express."""
    case: str = "as written"


STANDARD = Wording()

FRENCH = Wording(
    carry="Tu portes {thing}",
    see="Tu vois {thing} {where}",
    wall="Tu vois un mur à {where}",
    thing="{article} {kind} {colour} {state}",
    left="{count} {unit} à gauche",
    right="{count} {unit} à droite",
    forward="{count} {unit} devant",
    both="{side} et {forward}",
    units=("pas", "pas"),
    go_to="va à {0}",
    pick_up="ramasse {0}",
    open="ouvre {0}",
    put="mets {0} à côté de {1}",
    also="{0} et {1}",
    then="{0}, puis {1}",
    after="{0} mais d'abord {1}",
    actions=("tourne à gauche", "tourne à droite", "avance", "ramasse", "lâche", "actionne"),
    # Every noun is feminine, so one form of each article and adjective is enough.
    lexicon={
        **_pairs("a the open closed door object", "une la ouverte fermée porte chose"),
        **_pairs(_SEEN, "clef balle boîte rouge verte bleue violette jaune grise"),
        **_pairs("chair car vermilion violet golden silver", "chaise voiture vermillon mauve dorée argentée"),
        "locked": "fermée à clef",
        "in front of you": "devant toi",
        "behind you": "derrière toi",
        "on your left": "à ta gauche",
        "on your right": "à ta droite",
    },
    phrases={"la afze": "l'afze"},
)

_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six")
_AN = {f"a {word}": f"an {word}" for word in ("open", "object", "afze")}

_TILES = Wording(
    carry="You are holding {thing}.",
    see="There is {thing} {where}.",
    wall="There is a wall {where}.",
    left="{count} {unit} to your left",
    right="{count} {unit} to your right",
    forward="{count} {unit} ahead",
    units=("tile", "tiles"),
    go_to="walk over to {0}",
    pick_up="fetch {0}",
    put="place {0} beside {1}",
    mission="{0}.",
    phrases=_AN,
    case="sentence",
)

_STORY = Wording(
    carry="In your hands is {thing}.",
    see="{where}, you notice {thing}.",
    wall="{where}, a wall blocks the way.",
    left="{count} {unit} to the left",
    right="{count} {unit} to the right",
    forward="{count} {unit} in front of you",
    both="{forward} and {side}",
    units=("pace", "paces"),
    counts=_NUMBER_WORDS,
    separator=" ",
    asides=("The air is cool and still.", "Somewhere a clock is ticking.", "You feel a little tired."),
    go_to="make your way to {0}",
    pick_up="grab {0}",
    put="set {0} down next to {1}",
    then="first {0}, and then {1}",
    mission="please {0}.",
    phrases=_AN,
    case="sentence",
)

_RADIO = Wording(
    carry="carrying {thing}.",
    see="{thing} spotted {where}.",
    wall="wall detected {where}.",
    forward="{count} {unit} ahead",
    both="{side}, {forward}",
    units=("square", "squares"),
    asides=("signal is clear.", "battery is good."),
    go_to="proceed to {0}",
    pick_up="collect {0}",
    put="deliver {0} next to {1}",
    phrases=_AN,
    case="upper",
)

_GUIDE = replace(
    _TILES,
    carry="You have {thing} with you.",
    see="{thing} is located {where}.",
    wall="A wall stands {where}.",
    left="{count} {unit} on the left",
    right="{count} {unit} on the right",
    forward="{count} {unit} straight ahead",
    both="{forward} and {side}",
    units=("cell", "cells"),
    counts=_NUMBER_WORDS,
    go_to="approach {0}",
    pick_up="take {0}",
    put="move {0} next to {1}",
    after="before you {0}, {1}",
    mission="your task is this: {0}.",
    lexicon={"on your left": "to your left", "on your right": "to your right", "in front of you": "ahead of you"},
)

WORDINGS = {"standard": STANDARD, "tiles": _TILES, "story": _STORY, "radio": _RADIO, "guide": _GUIDE}

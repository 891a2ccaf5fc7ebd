"""How the names of things relate to one another and to the mission."""

from aec.world.notes import Notes
from aec.world.text.tokens import Words


def common_name(notes: Notes, thing: Words) -> Words:
    """The mission may ask for any "mug", where the commands have "mug 2"."""
    return thing[:-1] if len(thing) > 1 and thing[-1].isdigit() and not notes.asking(thing) else thing


def is_asked_for(notes: Notes, thing: Words) -> bool:
    return bool(notes.asking(common_name(notes, thing)))


def alike(one: Words, other: Words) -> bool:
    """As "brass key" and "brass door" are."""
    return len(one) > 1 and one[:-1] == other[:-1] and one != other

"""The places that demonstrations went to, and the ways between them."""

from collections.abc import Iterator

from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.procedures.listing import Listing, head_of
from aec.world.text.tokens import Words, find


class Atlas(Struct):
    """`head` is that of a move. `revealing` counts the times that a head brought to light a thing that was used."""

    head: str = ""
    pause: str = ""
    """An action without names that was repeated."""
    exits: dict[Words, list[Words]] = {}
    revealing: dict[str, int] = {}

    def add(self, place: Words, listing: Listing) -> None:
        self.exits[place] = list(dict.fromkeys([*self.exits.get(place, ()), *self.moves(listing)]))

    def moves(self, listing: Listing) -> dict[Words, str]:
        return {names[0]: action for action, names in listing.parsed(self.head).items() if names}

    def locate(self, text: Words) -> Words:
        """The place that a text names first."""
        named = ((find(place, text), place) for exits in (self.exits, *self.exits.values()) for place in exits)
        return min((one for one in named if one[0] >= 0), default=(0, ()))[1]

    def routes(self, listing: Listing) -> Iterator[tuple[Words, str]]:
        """Each place that can be reached, the nearest first, with the first move towards it."""
        queue = list(self.moves(listing).items())
        met = {place for place, _ in queue}
        for place, move in queue:
            yield place, move
            queue += [(onward, move) for onward in self.exits.get(place, ()) if onward not in met]
            met.update(self.exits.get(place, ()))


def moves_by(action: str, before: Listing, after: Listing) -> str:
    """An action's head if it was a move: much of the list went, itself included, and its head now leads elsewhere."""
    head, gone = head_of(action), before.actions - after.actions
    left = action in gone and len(gone) > tuning.SHORTFALL * len(before.actions)
    return head if left and not before.actions.issuperset(after.by_head.get(head, ())) and not after.link(head) else ""

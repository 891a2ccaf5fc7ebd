"""The places that demonstrations went to, and the ways between them."""

from statistics import mode

from msgspec import Struct

from aec.agents.general import tuning
from aec.agents.procedures.listing import Listing, head_of
from aec.world.text.tokens import Words, find


class PlaceMap(Struct):
    """`head` is that of a move. `revealing` counts the times that a head brought to light a thing that was used."""

    head: str = ""
    pause: str = ""
    """An action without names that was repeated."""
    exits: dict[Words, list[Words]] = {}
    contents: dict[Words, set[str]] = {}
    """The words that came into the list on entering each place."""
    revealing: dict[str, int] = {}
    synonyms: dict[str, list[str]] = {}
    """For a head that is typed and never listed, those that it was taken for."""

    @property
    def revealer(self) -> str:
        return max(self.revealing, key=self.revealing.__getitem__, default="")

    def respelt(self, action: str) -> str:
        head, meant = head_of(action), self.synonyms.get(head_of(action), ())
        return mode(meant) + action[len(head) :] if len(meant) >= tuning.FEW**2 else action

    def add(self, place: Words, before: Listing, listing: Listing) -> None:
        self.exits[place] = list(dict.fromkeys([*self.exits.get(place, ()), *self.moves(listing)]))
        self.contents.setdefault(place, set()).update(listing.words - before.words)

    def moves(self, listing: Listing) -> dict[Words, str]:
        return {tuple(names[0]): action for action, names in listing.parsed(self.head).items() if names}

    def locate(self, text: Words) -> Words:
        """The place that a text names first."""
        named = ((find(place, text), place) for exits in (self.exits, *self.exits.values()) for place in exits)
        return min((one for one in named if one[0] >= 0), default=(0, ()))[1]

    def routes(self, listing: Listing) -> dict[Words, tuple[int, str]]:
        """Each place that can be reached, with how many moves away it is and the first of them."""
        routes = {place: (1, move) for place, move in self.moves(listing).items()}
        for place in (queue := list(routes)):
            queue += (onward := [one for one in self.exits.get(place, ()) if one not in routes])
            routes |= dict.fromkeys(onward, (routes[place][0] + 1, routes[place][1]))
        return routes


def moves_by(action: str, before: Listing, after: Listing) -> str:
    """An action's head if it was a move: much of the list went, itself included, and its head now leads elsewhere."""
    head, gone = head_of(action), before.actions - after.actions
    left = action in gone and len(gone) > tuning.SHORTFALL * len(before.actions)
    return head if left and not before.actions.issuperset(after.by_head.get(head, ())) and not after.link(head) else ""

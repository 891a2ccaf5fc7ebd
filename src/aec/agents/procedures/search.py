"""Where the agent is, and where it looks for a thing that is not listed."""

from aec.agents.general import tuning
from aec.agents.procedures.listing import Listing, names_of
from aec.agents.procedures.places import PlaceMap
from aec.world.text.tokens import Words, find


class Search:
    """`routes` has each other place, with how far it is and the first move. `left` is where the last step came from."""

    def __init__(self, place_map: PlaceMap, mission: Words, opening: Words, listing: Listing) -> None:
        self._map, self._mission = place_map, mission
        self.place, self.left = place_map.locate(opening), Words()
        self.done: set[tuple[Words, str]] = set()
        self._seen: dict[Words, Listing] = {}
        self._see(listing)

    def update(self, action: str, listing: Listing, *, moved: bool) -> None:
        self.left = self.place if moved else ()
        if moved:
            self.place = names_of(action)[0]
        else:
            self.done.add((self.place, action))
        self._see(listing)

    def reveal(self, place: Words) -> str:
        """An untried action of the kind that has most often brought things to light."""
        listed = self._seen[place].by_head.get(self._map.revealer, ())
        return next((one for one in listed if (place, one) not in self.done), "")

    def towards(self, name: Words, expected: Words) -> str:
        """It goes where the thing was listed, or looks well where it is `expected`, or visits each place.

        Only then does it open things elsewhere, as that costs more steps than a visit.
        """
        places = [place for place in self.routes if place in self._map.exits]
        known = [place for place in places if place in self._seen and self._seen[place].has(name)]
        unseen = [place for place in places if place not in self._seen]
        if not known and (self.place == expected or not unseen) and (action := self.reveal(self.place)):
            return action
        places = known or unseen or [place for place in places if self.reveal(place)]
        return self.routes[max(places, key=lambda place: self._chance(name, place))][1] if places else ""

    def _chance(self, name: Words, place: Words) -> tuple[bool, bool, float]:
        """A new thing is likeliest where the most different ones have been."""
        contents = self._map.contents[place]
        varied = len(contents) * tuning.WALK ** self.routes[place][0]
        return find(place, self._mission) >= 0, contents.issuperset(name), varied

    def _see(self, listing: Listing) -> None:
        self._seen[self.place] = listing
        self.routes = {place: route for place, route in self._map.routes(listing).items() if place != self.place}

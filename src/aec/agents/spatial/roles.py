"""Which thing wins a mission whose own words have not said so. Several descriptions of it are kept until they fail."""

from collections.abc import Iterable

from aec.agents.spatial.knowledge import Knowledge
from aec.agents.spatial.tuning import POSSIBLE
from aec.agents.spatial.vocabulary import Role, lacking
from aec.language.facts import Thing
from aec.world.grid.graph import WorldGraph
from aec.world.grid.item import Item


class WinningRoles:
    """The roles of one mission, in one episode. A role is `trusted` if no other has failed less, and it has won more
    than `odds` times for each failure. A `tool` has been in hand at every win.
    """

    def __init__(self, mission: str, graph: WorldGraph, knowledge: Knowledge, odds: int) -> None:
        self._mission, self._graph, self._knowledge = mission, graph, knowledge
        self.known = {role: counts for (text, role), counts in knowledge.roles.rows.items() if text == mission}
        tools = (role.thing for role, counts in self.known.items() if role.relation == "holding" and not counts[False])
        self.tool = next(tools, None)
        sound = {
            role: counts
            for role, counts in self.known.items()
            if counts[True] > odds * counts[False] and role.relation != "holding"
        }
        most = max((counts[True] for counts in sound.values()), default=0)
        sound = {role: counts for role, counts in sound.items() if counts[True] >= POSSIBLE * most}
        fewest = min((counts[False] for counts in sound.values()), default=0)
        self.trusted = {role: counts[True] for role, counts in sound.items() if counts[False] == fewest}
        plain = {role: wins for role, wins in self.trusted.items() if role.relation == "is"}
        if plain and max(plain.values()) == max(self.trusted.values()):
            self.trusted = plain  # No cue is called for.

    def support(self, item: Item) -> int:
        """The wins of the trusted roles that the item has."""
        return sum(wins for role, wins in self.trusted.items() if self._has(role, item))

    def won(self, item: Item, held: Item | None) -> None:
        """The roles that another thing had, and the winner lacked, would have been wrong."""
        own, others = self._plain(item.thing), self._others(item)
        roles = [Role("is", Thing(own.kind)), Role("is", own)]
        roles += [Role("holding", Thing(held.thing.kind))] if held and held is not item else []
        if self._knowledge.options.uses("cues"):
            kinds = [other.thing.kind for other in others]
            cues = [
                other.thing for other in others if kinds.count(other.thing.kind) == 1 and other.thing.kind != own.kind
            ]
            roles += [Role("twin"), *(Role("shares", cue=Thing(cue.kind)) for cue in cues)]
            roles += [Role("given", own, self._plain(cue)) for cue in cues if self._plain(cue).traits]
        right = [role for role in dict.fromkeys(roles) if role.relation == "holding" or self._has(role, item)]
        for role in right:
            self._knowledge.roles.add((self._mission, role), True)
        for role in self.known:
            applies = role.relation == "holding" or any(self._has(role, other) for other in others)
            if applies and role not in right and not self._has(role, item):
                self._knowledge.roles.add((self._mission, role), False)

    def failed(self, items: Iterable[Item]) -> None:
        for role in dict.fromkeys(role for item in items for role in self.known if self._has(role, item)):
            self._knowledge.roles.add((self._mission, role), False)

    def _has(self, role: Role, item: Item) -> bool:
        thing = item.thing
        if role.relation == "holding" or (role.thing and not _is(role.thing, thing)):
            return False
        if role.relation == "is":
            return True
        others = [other.thing for other in self._others(item)]
        if role.relation == "twin":
            return thing in others
        cues = [other for other in others if role.cue and _is(role.cue, other)]
        words = frozenset(self._plain(thing).traits)
        return any(
            role.relation == "given" or (cue.kind != thing.kind and lacking(words, cue) != words) for cue in cues
        )

    def _others(self, item: Item) -> list[Item]:
        """A cue counts though it is out of view, or has gone."""
        return [other for other in (*self._graph.known_items, *self._graph.vanished) if other is not item]

    def _plain(self, thing: Thing) -> Thing:
        return Thing(thing.kind, tuple(word for word in thing.traits if word not in self._knowledge.things.states))


def _is(general: Thing, thing: Thing) -> bool:
    return general.kind == thing.kind and set(general.traits) <= set(thing.traits)

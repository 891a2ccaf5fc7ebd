"""Which thing is the current target. A large model reasons this out; here it is counted from won episodes."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from aec.agents.spatial.tuning import SURE
from aec.memory import AgentMemory, Evidence
from aec.world.grid.item import Item

TOPIC = "target"
FACING, HOLDING = "win while facing", "win while holding"
NAMED, AKIN, OTHER, NOTHING = "the named thing", "a thing like the named one", "another thing", "nothing"


class Aim(NamedTuple):
    """The role of the thing that wins a mission, and of one that must be fetched first. Each may be unknown."""

    goal: str | None = None
    prerequisite: str | None = None

    def target(self, held: str) -> str | None:
        return self.prerequisite if self.prerequisite not in (None, held) else self.goal


def role_of(item: Item | None, named: Sequence[Item]) -> str:
    """How a thing relates to the mission. Roles name no object, so what is learned about them holds for new ones."""
    if item is None:
        return NOTHING
    if item in named:
        return NAMED
    traits = set(item.thing.traits)
    return AKIN if any(traits.intersection(other.thing.traits) for other in named) else OTHER


def learned_aim(memory: AgentMemory, verb: str) -> Aim:
    """What has won missions with this verb or, for a new verb, with any."""
    counts: dict[str | int, Counter[str]] = {FACING: Counter(), HOLDING: Counter()}
    for entry in memory.lookup(TOPIC, f"told to {verb}") or memory.entries(TOPIC):
        counts.setdefault(entry.action, Counter()).update(entry.outcomes)
    faced, held = counts[FACING], counts[HOLDING]
    needed = (role for role, wins in held.items() if role != NOTHING and wins >= SURE * held.total())
    return Aim(max(sorted(faced), key=faced.__getitem__, default=None), next(needed, None))


def win(verb: str, faced: str, held: str) -> list[Evidence]:
    roles = {FACING: faced, HOLDING: held}
    return [Evidence(TOPIC, f"told to {verb}", way, outcomes={role: 1}) for way, role in roles.items()]

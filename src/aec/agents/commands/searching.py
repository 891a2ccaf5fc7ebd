"""What the World-Graph adds to memory's estimate of a command, where there are places to search.

What lies beyond an exit or inside a container is mostly luck, and rules fitted to luck are not to be trusted far.
"""

from collections.abc import Sequence

from aec.agents.commands.credit import LOST
from aec.agents.commands.experience import Estimate, Experience
from aec.agents.commands.roles import MATCHES, Aspect, names_are_pointed_to
from aec.world.prose.graph import Place
from aec.world.prose.scenery import CONTAINER
from aec.world.prose.words import Command
from aec.world.prose.world import ProseWorld

UNSEEN_PLACE = 0.12
SHUT_WAY = 0.138
"""Opening a way comes before taking one in the same place, but is not worth a walk back."""
LAST_RESORT = 0.055


def worth(
    world: ProseWorld,
    command: Command,
    place: Place,
    aspects: Sequence[Aspect],
    estimate: Estimate,
    experience: Experience,
) -> float:
    gain = estimate.gain
    moves = command.form in world.graph.move_forms
    if moves and gain > UNSEEN_PLACE:
        # Memory may order a place's exits, but not justify a detour.
        gain = UNSEEN_PLACE + (gain - UNSEEN_PLACE) / 100
    if estimate.rule.sure or not command.names:
        return gain
    name, book = command.names[0], experience.books[command.form]
    if gain > 0 and book.outcomes[LOST] and not names_are_pointed_to(aspects) and MATCHES not in aspects[0].origins:
        # A blind gamble can wait.
        return min(gain, LAST_RESORT) * (1 - book.risk_of(name[-1]))
    if not moves and (way := place.scenery.exits.get(command.names[-1])):
        if way.beyond or place.has_exit(command.names[-1]):
            return min(gain, 0)
        if way.door and book.rules(experience.unit).gain > SHUT_WAY and not world.tried(command, place):
            return SHUT_WAY
    shut = place.scenery.kinds.get(name) == CONTAINER and name not in place.scenery.contents
    if shut and book.reveals and len(command.names) == 1 and not world.done_to(name, place):
        return max(gain, UNSEEN_PLACE)
    return gain

"""Commands that the text points to, and that a rule may be wrong about. In training they are worth a trip."""

from collections.abc import Sequence

from aec.agents.commands.casebook import Casebook
from aec.agents.commands.experience import Estimate
from aec.agents.commands.roles import AS_INSTRUCTED, Aspect, names_are_pointed_to
from aec.agents.commands.rules import RISKY
from aec.world.prose.graph import Place
from aec.world.prose.words import Command
from aec.world.prose.world import ProseWorld

NEW_PAIRING, LOOSE_END = 0.5, 0.2


def worth(
    world: ProseWorld, command: Command, place: Place, aspects: Sequence[Aspect], estimate: Estimate, book: Casebook
) -> float:
    """The least that a command should score.

    A rule that loses may never have met this name, and an instruction that came to nothing may have come too soon.
    """
    name = command.names[0]
    if estimate.risk < RISKY:
        if not any(AS_INSTRUCTED in aspect.origins for aspect in aspects):
            return 0
        done = [deed for deed in world.done_to(name, place) if deed.command == command]
        return LOOSE_END * all(deed.step < world.progress and deed.reward <= 0 for deed in done)
    if world.tried(command, place) or not names_are_pointed_to(aspects):
        return 0
    if len(command.names) > 1:
        new = book.untested(aspects[0].origins, command.names[1])
        return NEW_PAIRING * (new or book.undecided(estimate.rule, command.names))
    just_got = name in world.held and world.held[name].step == len(world.deeds) - 1
    return LOOSE_END * (just_got and book.undecided(estimate.rule, command.names))

"""minigrid's expert bot, for demonstrations and as a yardstick for figures. No agent may use it."""

from collections.abc import Iterator

from minigrid.core.actions import Actions
from minigrid.utils.baby_ai_bot import BabyAIBot

from aec.core.contract import Env
from aec.envs.experts import expert_recording


def bot_moves(env: Env) -> Iterator[int]:
    """minigrid's numbers of the actions. The bot gives up on a few levels, such as KeyInBox."""
    bot = BabyAIBot(env)
    while True:
        try:
            move = bot.replan()
        except (AssertionError, IndexError):
            return
        if move == Actions.done:
            return
        yield int(move)


def expert_steps(env: Env, seed: int) -> int | None:
    """How many steps the bot needs on this reset seed, or None if it fails."""
    transitions = expert_recording(env, seed).transitions
    return len(transitions) if transitions and transitions[-1].success else None

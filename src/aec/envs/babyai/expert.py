"""minigrid's expert bot, as a yardstick for figures. No agent may use it."""

from collections.abc import Iterator

from minigrid.utils.baby_ai_bot import BabyAIBot

from aec.core.contract import Env, TextEnv
from aec.core.records import Recording, Transition


def expert_recording(env: Env, seed: int) -> Recording:
    """The bot's episode on this reset seed, in an environment whose actions are not shuffled.

    The bot gives up on a few levels, such as KeyInBox. The recording then stops short of a success.
    """
    game = TextEnv(env)
    first = game.reset(seed)
    return Recording(first, tuple(_play(game, first.actions)))


def expert_steps(env: Env, seed: int) -> int | None:
    """How many steps the bot needs on this reset seed, or None if it fails."""
    transitions = expert_recording(env, seed).transitions
    return len(transitions) if transitions and transitions[-1].success else None


def _play(game: TextEnv, actions: tuple[str, ...]) -> Iterator[Transition]:
    bot = BabyAIBot(game.env)
    while True:
        try:
            action = actions[bot.replan()]
        except (AssertionError, IndexError):
            return
        yield (transition := game.step(action))
        if transition.done:
            return

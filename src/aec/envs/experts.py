"""Recording an environment's expert. No agent may use one.

An environment offers an expert with a method `expert()`. It is called after `reset`, and gives that episode's actions
in turn: names, or calls as mappings. A generator may look at the environment between them.
"""

from collections.abc import Iterator

from aec.core.contract import Env, TextEnv
from aec.core.errors import InputError
from aec.core.loop import episode_seed
from aec.core.records import Recording, Transition
from aec.core.tools import read_action


def expert_recordings(env: Env, count: int, seed: int) -> Iterator[Recording | None]:
    """The expert's first episodes of a training run, with None for each that it fails."""
    for index in range(count):
        recording = expert_recording(env, episode_seed(seed, index, learning=True, enumerated=TextEnv(env).enumerated))
        yield recording if recording.transitions and recording.transitions[-1].success else None


def expert_recording(env: Env, seed: int) -> Recording:
    """The expert's episode on this reset seed. Where it gives up, the recording stops short of a success."""
    if not env.has_wrapper_attr("expert"):
        raise InputError(
            "This environment has no expert. Record your own episodes with `aec play`, "
            "or give it a method expert() that gives an episode's actions."
        )
    game = TextEnv(env)
    first = game.reset(seed)
    transitions: list[Transition] = []
    for action in env.get_wrapper_attr("expert")():
        transitions.append(game.step(read_action(action, game.percept, listed=False)))
        if transitions[-1].done:
            break
    return Recording(first, tuple(transitions))

"""Listed actions and their indices."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from aec.core.errors import InputError

MAX_ACTIONS = 50_000


def allowed_actions(info: Mapping[str, Any], space: object = None) -> dict[str, int]:
    """The name of each action that is allowed now, with its index. A Discrete `space` says where indices start."""
    names = info["actions"]
    if not isinstance(names, (list, tuple)) or not all(map(isinstance, names, repeat(str))):
        raise InputError(f'info["actions"] must be a list of strings, not {repr(names)[:80]}.')
    if len(names) > MAX_ACTIONS:
        raise InputError(f'info["actions"] lists {len(names):,} actions, and the limit is {MAX_ACTIONS:,}.')
    start = int(space.start) if isinstance(space, Discrete) else 0
    indices: range | list[int] = range(start, start + len(names))
    if names and info.get("action_mask") is not None:
        mask = _read_mask(info["action_mask"], space)
        positions = np.flatnonzero(mask).tolist()
        if len(names) == len(mask):
            names = [names[position] for position in positions]
        elif len(names) != len(positions):
            raise InputError(
                f'info["actions"] lists {len(names)} names, but info["action_mask"] allows {len(positions)} of '
                f"{len(mask)} actions. List either every action or just the allowed ones, in order."
            )
        indices = [start + position for position in positions]
    allowed = dict(zip(names, indices, strict=True))
    if len(allowed) < len(names):
        [(name, _)] = Counter(names).most_common(1)
        raise InputError(f'{name[:80]!r} appears twice in info["actions"]. Give each action its own name.')
    return allowed


def allowed_names(info: Mapping[str, Any]) -> tuple[str, ...]:
    """Just the names. Most environments list the same ones at every step, and those are checked once."""
    if type(names := info["actions"]) in (list, tuple) and info.get("action_mask") is None:
        try:
            return _checked(tuple(names))
        except TypeError:
            pass  # A name that cannot be hashed is refused below.
    return tuple(allowed_actions(info))


@lru_cache(maxsize=4)
def _checked(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(allowed_actions({"actions": list(names)}))


def _read_mask(given: Any, space: object) -> Any:
    mask = np.asarray(given, dtype=object)
    if mask.ndim != 1 or not all(np.ndim(flag) == 0 and flag in (0, 1) for flag in mask):
        raise InputError(f'info["action_mask"] must be a flat list or array of 0s and 1s, not {repr(given)[:80]}.')
    if isinstance(space, Discrete) and len(mask) != space.n:
        raise InputError(f'info["action_mask"] has {len(mask)} entries, but the action space is Discrete({space.n}).')
    return mask.astype(bool)

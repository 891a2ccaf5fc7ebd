"""Sums and comparisons over sequences."""

from collections.abc import Sequence


def discounted(rewards: Sequence[float], discount: float) -> list[float]:
    """The return from each step on."""
    returns, following = [], 0.0
    for reward in reversed(rewards):
        following = reward + discount * following
        returns.append(following)
    return returns[::-1]


def shared_start(one: Sequence[object], other: Sequence[object]) -> int:
    """How many items two sequences have in common before they first differ."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))

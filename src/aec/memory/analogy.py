"""Carrying a change over from one text to a similar one."""

import re

from aec.core.sequences import shared_start

_WORD = re.compile(r"\w+|\W")


def carried(before: str, after: str, other: str) -> str | None:
    """What `other` becomes under the change from `before` to `after`, or None if it differs just where that falls.

    As "door 3 ahead" became "door 2 ahead", so "key 3 ahead" becomes "key 2 ahead".
    """
    if before in (after, other):
        return other if before == after else after
    words = _WORD.findall(before)
    (start, stop, first), (later, end, second) = sorted(_edit(words, _WORD.findall(text)) for text in (after, other))
    if stop >= later:
        return None
    return "".join([*words[:start], *first, *words[stop:later], *second, *words[end:]])


def _edit(old: list[str], new: list[str]) -> tuple[int, int, list[str]]:
    """The one span of `old` that must be replaced to give `new`, and what replaces it."""
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    return head, len(old) - tail, new[head : len(new) - tail]

"""Showing text that came from users, games and models."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with its control characters spelt out, so that it cannot command a terminal or spoil a file."""
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), text)

"""Telling a command's reply from the rest of the text, in a world without places."""

from aec.world.prose.words import Command, Words, sentences, words

PROMPTS = ">$#% "
"""What a transcript puts before a command."""


class Transcript:
    """The text may grow with each command, or show only the last reply."""

    def __init__(self, opening: str) -> None:
        self._text = opening
        self._command: Command | None = None
        self._replaced = False

    def reply(self, command: Command, text: str) -> list[str]:
        before, last, self._text, self._command = self._text, self._command or command, text, command
        if text == before:
            # The same question about another thing may get the same answer.
            return list(sentences(text)) if self._replaced and last.form == command.form and last != command else []
        earlier = set(sentences(before))
        self._replaced = earlier.isdisjoint(sentences(text))
        if text.startswith(f"{before}\n"):
            text, earlier = text[len(before) :], set()
        return [line for line in sentences(text) if line not in earlier and line.lstrip(PROMPTS) != command.text]


def without_echoes(reply: list[str], command: str, mission: str) -> Words:
    echoes = {*words(command), *words(mission)}
    return tuple(word for sentence in reply for word in words(sentence) if word not in echoes)

"""From minigrid's 7 x 7 view and its mission to text."""

import re
from collections.abc import Mapping
from functools import cache

from minigrid.core.constants import IDX_TO_COLOR, IDX_TO_OBJECT, OBJECT_TO_IDX, STATE_TO_IDX

from aec.envs.babyai.wordings import Wording

VIEW = 7
# The view is flattened by column from left to right, and within a column from far to near: the order of sentences.
AGENT = VIEW * (VIEW // 2) + VIEW - 1
LINES_OF_SIGHT = (
    range(AGENT - 1, AGENT - VIEW, -1),
    range(AGENT - VIEW, 0, -VIEW),
    range(AGENT + VIEW, VIEW * VIEW, VIEW),
)
EMPTY, WALL = OBJECT_TO_IDX["empty"], OBJECT_TO_IDX["wall"]
DOOR_STATES = {index: state for state, index in STATE_TO_IDX.items()}

_LINKS = {", then ": "then", " after you ": "after", " and ": "also"}
_CLAUSE = re.compile(r"(go to|pick up|open|put) (.+)")
_WANTED = re.compile(r"^(a|the) (?:(\w+) )??(\w+)(?: (in front of you|behind you|on your \w+))?$")


class Narrator:
    def __init__(self, wording: Wording, vocabulary: Mapping[str, str], *, walls: bool = True) -> None:
        self._wording, self._vocabulary = wording, vocabulary
        self._lines = LINES_OF_SIGHT if walls else ()
        self._sentence = cache(self._compose)

    def scene(self, view: bytes, turn: int = 0) -> str:
        """Describe a view, which has three bytes a cell: kind, colour and state."""
        kinds = view[::3]
        places = [AGENT] if kinds[AGENT] > WALL else []
        for line in self._lines:
            for place in line:
                if kinds[place] > EMPTY:
                    if kinds[place] == WALL:
                        places.append(place)
                    break
        places += [place for place, kind in enumerate(kinds) if kind > WALL and place != AGENT]
        sentences = [self._sentence(place, view[3 * place : 3 * place + 3]) for place in places]
        if asides := self._wording.asides:
            sentences.insert(turn % (len(sentences) + 1), self._cased(asides[turn % len(asides)]))
        return self._wording.separator.join(sentences)

    def mission(self, text: str) -> str:
        return self._cased(self._wording.mission.format(self._instruction(text)))

    def renamed(self, text: str) -> str:
        """A mission in the game's own words, but for the vocabulary."""
        return re.sub(r"\w+", lambda word: self._word(word[0]), text)

    def _compose(self, place: int, cell: bytes) -> str:
        wording, kind = self._wording, IDX_TO_OBJECT[cell[0]]
        thing = self._thing("a", DOOR_STATES[cell[2]] if kind == "door" else "", IDX_TO_COLOR[cell[1]], kind)
        if place == AGENT:
            return self._cased(wording.carry.format(thing=thing))
        right, forward = place // VIEW - VIEW // 2, VIEW - 1 - place % VIEW
        side = self._distance(wording.right if right > 0 else wording.left, abs(right))
        ahead = self._distance(wording.forward, forward)
        where = wording.both.format(side=side, forward=ahead) if side and ahead else side or ahead
        return self._cased((wording.wall if kind == "wall" else wording.see).format(thing=thing, where=where))

    def _distance(self, template: str, steps: int) -> str:
        if not steps:
            return ""
        return template.format(count=self._wording.counts[steps - 1], unit=self._wording.units[steps > 1])

    def _instruction(self, text: str) -> str:
        for link, template in _LINKS.items():
            if link in text:
                return getattr(self._wording, template).format(*map(self._instruction, text.split(link, 1)))
        if not (clause := _CLAUSE.fullmatch(text)):
            return text
        wanted = [_WANTED.sub(self._wanted, phrase) for phrase in clause[2].split(" next to ")]
        return getattr(self._wording, clause[1].replace(" ", "_")).format(*wanted)

    def _wanted(self, match: re.Match[str]) -> str:
        article, colour, kind, location = match.groups("")
        return f"{self._thing(article, '', colour, kind)} {self._word(location)}".strip()

    def _thing(self, article: str, state: str, colour: str, kind: str) -> str:
        words = {"article": article, "state": state, "colour": colour, "kind": kind}
        phrase = " ".join(self._wording.thing.format(**{part: self._word(words[part]) for part in words}).split())
        for wrong, right in self._wording.phrases.items():
            phrase = phrase.replace(wrong, right)
        return phrase

    def _word(self, word: str) -> str:
        word = self._vocabulary.get(word, word)
        return self._wording.lexicon.get(word, word)

    def _cased(self, sentence: str) -> str:
        match self._wording.case:
            case "upper":
                return sentence.upper()
            case "sentence":
                return sentence[0].upper() + sentence[1:]
        return sentence

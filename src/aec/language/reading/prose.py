"""What a model says of prose: what each word of a sentence names, and how a command would sensibly end."""

import json
from collections.abc import Callable, Sequence
from threading import Lock

from aec.core.usage import Cost, Usage
from aec.language.reading.readings import Model, Rows
from aec.language.reading.tags import ROLE, Tags
from aec.language.reading.words import NUMBER, Words

MOST_ENDINGS = 200
LONGEST_STEM = 200


class ProseReader:
    """Answers are found with `recall` and stored with `keep`, so `model` is called only for something new.

    Threads may share the reader.
    """

    def __init__(
        self,
        recall: Callable[[str], str | None],
        model: Callable[[], Model],
        keep: Callable[[Rows], None],
        usage: Usage,
    ) -> None:
        self._recall, self._model, self._keep, self._usage = recall, model, keep, usage
        self._lock = Lock()
        self._endings: dict[str, None] = {}
        self.used: Rows = {}
        """The answers that this reader has given."""

    def tags(self, words: Words) -> Tags | None:
        """None if the model had no answer to give."""
        # "25g" is as much a number as "25", so text whose amounts keep changing makes no new sentences.
        form = tuple(NUMBER if any(map(str.isdecimal, word)) else word for word in words)
        key = f"prose: {' '.join(form)}"
        with self._lock:
            if not (answer := self.used.get(key) or self._recall(key)):
                if not (answer := " ".join(self._model().tag("prose", form, ()) or ())):
                    self._usage.add(ROLE, Cost(failures=1))
                    return None
                self._keep({key: answer})
            self.used[key] = answer
            return tuple(answer.split())

    def odds(self, stem: str, endings: Sequence[str]) -> list[float] | None:
        """The log-odds that a command goes on with each ending's first word. None if the model had no answer."""
        # The tokenizer refuses half an emoji.
        stem, *endings = (text[:LONGEST_STEM].encode(errors="replace").decode() for text in (stem, *endings))
        key, firsts = f"next: {stem}", [ending.partition(" ")[0] for ending in endings]
        with self._lock:
            self._endings |= dict.fromkeys(firsts)
            known: dict[str, float] = json.loads(self.used.get(key) or self._recall(key) or "{}")
            if not known.keys() >= set(firsts):
                # One call scores any number of words, so those that came up for other things are scored now too.
                asked = [*dict.fromkeys([*firsts, *list(self._endings)[-MOST_ENDINGS:]])]
                if not (answer := self._model().odds(stem, asked)):
                    self._usage.add(ROLE, Cost(failures=1))
                    return None
                known = dict(zip(asked, answer, strict=True)) | known
                self._keep({key: json.dumps(known)})
            self.used[key] = json.dumps(known)
            return [known[word] for word in firsts]

"""What a model says of prose: what each word of a sentence names."""

from collections.abc import Callable
from threading import Lock

from aec.core.usage import Cost, Usage
from aec.language.reading.readings import Model, Rows
from aec.language.reading.tags import ROLE, Tags
from aec.language.reading.words import NUMBER, Words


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

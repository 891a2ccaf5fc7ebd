"""What a model says of prose: what a sentence's words name, and which ending of a command makes sense."""

from collections.abc import Callable, Sequence
from threading import Lock

from aec.core.usage import Cost, Usage
from aec.language.reading.readings import Model, Rows
from aec.language.reading.tags import ROLE, Tags
from aec.language.reading.words import Words, form_of

SENSIBLE = """Each instruction is the usual, sensible thing to do.

Instruction: park lorry in depot
Instruction: file signed contract in archive
Instruction: sweep yard with broom
Instruction: return borrowed novel to library
"""


class ProseReader:
    """Answers are found with `recall` and stored with `keep`, so `model` is called only for something new.

    Each answer is None if the model had none to give. Threads may share the reader.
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
        form = form_of(words)

        def ask(missing: Sequence[int]) -> list[str] | None:
            tags = self._model().tag("prose", form, ())
            return [" ".join(tags)] if tags else None

        answers = self._answers([f"prose: {' '.join(form)}"], ask)
        return tuple(answers[0].split()) if answers else None

    def sensible(self, stem: str, endings: Sequence[str]) -> list[float] | None:
        """The log-odds of each ending of a command, up to a constant."""

        def ask(missing: Sequence[int]) -> list[str] | None:
            odds = self._model().sensible(stem, [endings[at] for at in missing])
            return list(map(str, odds)) if odds else None

        answers = self._answers([f"sense: {stem} > {ending}" for ending in endings], ask)
        return list(map(float, answers)) if answers else None

    def _answers(self, keys: Sequence[str], ask: Callable[[Sequence[int]], list[str] | None]) -> list[str] | None:
        """`ask` is given the positions of the keys that have no answer yet."""
        with self._lock:
            rows = {key: answer for key in keys if (answer := self.used.get(key) or self._recall(key))}
            if missing := [at for at, key in enumerate(keys) if key not in rows]:
                if not (answers := ask(missing)):
                    self._usage.add(ROLE, Cost(failures=1))
                    return None
                news = {keys[at]: answer for at, answer in zip(missing, answers, strict=True)}
                self._keep(news)
                rows |= news
            self.used.update(rows)
            return [rows[key] for key in keys]

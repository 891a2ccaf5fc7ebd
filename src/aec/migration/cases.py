"""What the cases of format 1 say that each listed command is worth."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from aec.core.records import Percept, Transition
from aec.memory import Entry
from aec.migration.history import History
from aec.migration.rules import Rules
from aec.migration.situations import Situations
from aec.migration.words import sentences

FEW, MANY = 8, 20
"""Where `MANY` forms have under `FEW` cases each and differ only in the verb, the verbs are names that seldom recur."""
REPEAT_DISCOUNT, TIE_BREAK = 0.4, 0.002
GAME, NEW_PLACE = re.compile("(^|; )the game: "), "reached a new place"


class Cases:
    """`count` is how many steps they stand for. Those of an `adventure`, a world with places, are not used."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self.count = sum(entry.count for entry in entries)
        among_places = {e.written for e in entries if GAME.search(str(e.action)) or NEW_PLACE in e.outcomes}
        self.adventure = bool(among_places)
        usable = sorted((e for e in entries if e.written not in among_places), key=lambda entry: entry.written)
        counts = Counter[str]()
        for entry in usable:
            counts[entry.key] += entry.count
        rare = Counter(_any_verb(form) for form, count in counts.items() if count < FEW)
        forms = defaultdict(list)
        for entry in usable:
            pooled = counts[entry.key] < FEW and rare[_any_verb(entry.key)] >= MANY
            forms[_any_verb(entry.key) if pooled else entry.key].append(entry)
        unit = max((entry.best_return for entry in usable if entry.best_return > 0), default=1.0)
        self._rules = {form: Rules(cases, unit) for form, cases in forms.items()}

    def begin(self, first: Percept) -> "Tracker":
        return Tracker(first, self._rules)


class Tracker:
    """Follows one episode."""

    def __init__(self, first: Percept, rules: Mapping[str, Rules]) -> None:
        self._history, self._rules = History(first), rules
        self._seen = set(sentences(first.text))
        self._idle: Counter[str] = Counter()
        """The tries of each command since anything new was seen or paid."""

    def update(self, transition: Transition) -> None:
        self._history.update(transition)
        shown = sentences(transition.percept.text)
        self._idle[transition.action] += 1
        if transition.reward > 0 or not self._seen.issuperset(shown):
            self._idle.clear()
        self._seen.update(shown)

    def scores(self) -> dict[str, float]:
        """For each listed action, from about 1 for a sure win to 0 or less. Empty if no case bears on any of them."""
        forms = defaultdict(list)
        for command in self._history.commands:
            if rules := self._rules.get(command.form) or self._rules.get(_any_verb(command.form)):
                forms[rules].append(command)
        if not forms:
            return {}
        situations, scores = Situations(self._history), dict.fromkeys(self._history.percept.actions, 0.0)
        for rules, commands in forms.items():
            estimates = rules.estimate([[*situations.own(command), *situations.shared] for command in commands])
            for command, (gain, risk) in zip(commands, estimates, strict=True):
                idle = self._idle[command.text]
                # Risk counts steeply, so that finding out beats guessing.
                share = max((1 - risk) ** 4, 0.02) * REPEAT_DISCOUNT ** max(idle - 1, 0)
                scores[command.text] = min(gain, gain * share) - TIE_BREAK * (idle + risk)
        return scores


def open_cases(entries: Sequence[Entry]) -> Cases | None:
    """Fit rules to a memory's entries under the topic "commands"."""
    return Cases(entries) if entries else None


def _any_verb(form: str) -> str:
    return f"‹verb› {form.partition(' ')[2]}"

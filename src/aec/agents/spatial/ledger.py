"""Counted outcomes, held in RAM while an episode runs and committed to the memory when it ends."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from aec.core.records import Recalled
from aec.memory import AgentMemory, Evidence, Step

SETTLED = 3
"""An outcome seen this often, and most of the time, is expected. Only what is expected can be contradicted."""
RIVAL_RUN = 3
"""This many contradictions in a row, all with the same new effect, mean that the world has changed."""
ANY_RUN = 7
"""So do this many of any kind. If one action in ten is lost, noise gives such a run once in ten million tries."""
SUSPECT_RUN = 2
"""Once a change has been noticed, this many are enough for an entry not confirmed since, as is one new effect."""

Address = tuple[str, str, str]
Topic = dict[tuple[str, str], Counter[str]]


class Ledger:
    def __init__(self, memory: AgentMemory, topics: Iterable[str]) -> None:
        self.memory = memory
        self.topics: dict[str, Topic] = {
            topic: {(entry.key, str(entry.action)): Counter(entry.outcomes) for entry in memory.entries(topic)}
            for topic in topics
        }
        self._added: defaultdict[Address, Counter[str]] = defaultdict(Counter)
        self._forgotten: set[Address] = set()
        self._runs: dict[Address, list[str]] = {}
        self.suspects: set[Address] = set()

    def add(self, topic: str, key: str, action: str, outcome: str) -> None:
        entries = self.topics[topic]
        if (key, action) not in entries:
            entries[key, action] = Counter()
        entries[key, action][outcome] += 1
        self._added[topic, key, action][outcome] += 1

    def weigh(
        self, topic: str, key: str, action: str, outcome: str, *, uneventful: bool, alike: Container[str] = ()
    ) -> bool:
        """Add an outcome. If it shows the entry to be out of date, keep only the recent evidence and return True.

        An `uneventful` outcome may be a lost action, so it takes a longer run of those to convince.
        It does not contradict the outcomes in `alike`.
        """
        address, counts = (topic, key, action), self.topics[topic].get((key, action))
        run = self._runs.pop(address, [])
        if counts and (run or 2 * counts[outcome] < counts.total()):
            expected, times = (counts - Counter(run)).most_common(1)[0]
            if (
                outcome != expected
                and expected not in alike
                and times >= SETTLED
                and 2 * times > counts.total() - len(run)
            ):
                run.append(outcome)
                suspect = address in self.suspects
                convincing = not uneventful and (suspect or run[-RIVAL_RUN:] == [outcome] * RIVAL_RUN)
                if convincing or len(run) >= (SUSPECT_RUN if suspect else ANY_RUN):
                    self.forget(*address)
                    for recent in run[-RIVAL_RUN:]:
                        self.add(*address, recent)
                    return True
                self._runs[address] = run
        if not uneventful and address not in self._runs:
            self.suspects.discard(address)
        self.add(*address, outcome)
        return False

    def forget(self, topic: str, key: str, action: str) -> None:
        self._drop((topic, key, action))
        self._forgotten.add((topic, key, action))

    def recalled(self, topic: str, key: str, action: str, value: float, similarity: float = 1.0) -> Recalled:
        counts = self.topics[topic].get((key, action), Counter())
        evidence = "; ".join(f"{outcome} ({times} of {counts.total()})" for outcome, times in counts.most_common())
        return Recalled(key, action, value, evidence or "never tried here; inferred from similar cases", similarity)

    def commit(
        self, frames: int, steps: Sequence[Step], *, success: bool, truncated: bool, extra: Iterable[Evidence] = ()
    ) -> bool:
        """Store the episode with all that was added and forgotten. True if a full memory evicted entries."""
        evidence = [Evidence(*address, outcomes=dict(counts)) for address, counts in self._added.items()]
        evicted = self.memory.commit(
            frames=frames,
            success=success,
            truncated=truncated,
            steps=steps,
            evidence=[*evidence, *extra],
            forget=sorted(self._forgotten),
        )
        self._added.clear()
        self._forgotten.clear()
        ours = [entry for entry in evicted if entry.topic in self.topics]
        for entry in ours:
            self._drop((entry.topic, entry.key, str(entry.action)))
        return bool(ours)

    def _drop(self, address: Address) -> None:
        self.topics[address[0]].pop(address[1:], None)
        self._added.pop(address, None)
        self._runs.pop(address, None)
        self.suspects.discard(address)

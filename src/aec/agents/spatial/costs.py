"""What steps cost and pay, and which of them may lose the episode."""

from functools import cached_property
from statistics import fmean

from aec.agents.spatial.counts import Table
from aec.agents.spatial.options import SpatialOptions
from aec.agents.spatial.tuning import MOST_PENALTY
from aec.agents.spatial.vocabulary import ENTER, Event
from aec.language.facts import Thing

CostKey = tuple[Thing | None, Event]
"""What is done, and to a thing of which look. None is bare floor."""


class Costs:
    """A key is counted from its first reward or loss on, so worlds that have neither cost nothing here."""

    def __init__(
        self,
        rewards: Table[CostKey, float],
        hazards: Table[Thing, bool],
        endings: Table[str, bool],
        options: SpatialOptions,
    ) -> None:
        self.rewards, self._hazards, self._endings, self._options = rewards, hazards, endings, options
        self._paid = False

    @property
    def matter(self) -> bool:
        return bool(self.rewards.rows or self._hazards.rows)

    @property
    def has_hazards(self) -> bool:
        return bool(self._hazards.rows)

    def paid(self, key: CostKey, reward: float) -> None:
        self._paid |= reward != 0
        if self._paid or key in self.rewards.rows:
            self.rewards.add(key, float(f"{reward:.2g}"))
            vars(self).pop("worth", None)

    def neared(self, look: Thing, *, lost: bool) -> None:
        if lost or look in self._hazards.rows:
            self._hazards.add(look, lost)

    def idled(self, action: str, *, lost: bool) -> None:
        """Count an action that left the agent in place, with nothing to show for it."""
        if lost or action in self._endings.rows:
            self._endings.add(action, lost)

    def fatal_actions(self) -> list[str]:
        return sorted(action for action, counts in self._endings.rows.items() if counts[True] > counts[False])

    def risk(self, look: Thing) -> int:
        """The penalty on the cells next to such a thing."""
        counts = self._hazards.rows.get(look)
        return round(MOST_PENALTY * counts[True] / counts.total()) if counts and self._options.uses("hazards") else 0

    @cached_property
    def worth(self) -> dict[CostKey, int]:
        """What events gain or lose beside the cheapest step, in such steps, or the most if steps are free."""
        rows = self.rewards.rows if self._options.uses("rewards") else {}
        means = {key: fmean(counts.keys(), counts.values()) for key, counts in rows.items()}
        step = max((mean for (_, event), mean in means.items() if event == ENTER and mean <= 0), default=0)
        steps = {
            key: (mean - step) / -step if step else mean and mean / abs(mean) * MOST_PENALTY
            for key, mean in means.items()
        }
        return {key: round(max(min(gain, MOST_PENALTY), -MOST_PENALTY)) for key, gain in steps.items() if key[0]}

"""Live progress of a run, on standard error."""

import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean
from typing import Any, Literal

from tqdm import tqdm

from aec.api import Agent
from aec.cli.output import say
from aec.core.loop import Observer
from aec.core.records import EpisodeResult, Transition

LONG_RUN_CALLS = 1000
TYPICAL_STEPS = 64
RECENT_EPISODES = 20


class Progress(Observer):
    def __init__(self, bar: "tqdm[Any]", by_frame: bool) -> None:
        self._bar, self._by_frame = bar, by_frame
        self._recent: deque[bool] = deque(maxlen=RECENT_EPISODES)

    def stepped(self, transition: Transition) -> None:
        if self._by_frame:
            self._bar.update()

    def ended(self, result: EpisodeResult) -> None:
        self.count(result.success)

    def count(self, success: bool) -> None:
        self._recent.append(success)
        self._bar.set_postfix_str(f"recent success {fmean(self._recent):.2f}", refresh=False)
        if not self._by_frame:
            self._bar.update()


@contextmanager
def progress(label: str, total: int, unit: Literal["frame", "episode"]) -> Iterator[Progress]:
    # A log file gets a line now and then, where a terminal gets a moving bar.
    pace = 0.1 if sys.stderr.isatty() else 10
    with tqdm(total=total, desc=label, unit=unit, mininterval=pace, delay=pace, miniters=1) as bar:
        yield Progress(bar, unit == "frame")


def say_estimate(agent: Agent, *, frames: int = 0, episodes: int = 0) -> None:
    """Before a long run of an agent that prompts at every step, say what it may cost."""
    per_frame = getattr(agent.policy, "calls_per_frame", 0)
    calls = round(per_frame * (frames or episodes * TYPICAL_STEPS))
    if calls >= LONG_RUN_CALLS:
        basis = "" if frames else f" if episodes last {TYPICAL_STEPS} steps"
        say(
            f"Estimate: up to {calls:,} model calls{basis}, less what is cached. --max-model-calls caps them.", err=True
        )


class Narrator(Observer):
    """Reports each episode as it ends, and fewer of them as the run goes on."""

    def __init__(self) -> None:
        self._episodes = self._frames = 0

    def ended(self, result: EpisodeResult) -> None:
        self._episodes += 1
        self._frames += result.steps
        if len(str(self._episodes).rstrip("0")) == 1:  # 1 to 9, then 10, 20 and so on, then 100, 200 and so on.
            ending = "solved in" if result.success else "cut off after" if result.truncated else "failed after"
            say(
                f"   episode {self._episodes:>3}, frame {self._frames:>4}: {ending} {result.steps} steps, "
                f"{result.recalls / result.steps:.0%} of them recalled"
            )

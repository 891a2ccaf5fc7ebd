"""MiniWoB++: the pages of the package `miniwob`, in the page wrapper."""

import json
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from aec.core.contract import Observation
from aec.core.errors import InputError, needs_extra, unknown
from aec.envs.web.browser import Browser
from aec.envs.web.page import PageEnv, script

_HIDDEN = "#query, #reward-display, #sync-task-cover, #click-canvas"


class MiniWoBEnv(PageEnv):
    """Even seeds get a page's training data and odd seeds its test data. Only a full reward is a success."""

    def __init__(self, task: str = "click-button", max_steps: int = 20, chromium: str | None = None) -> None:
        super().__init__(
            _page(task),
            "episode.begin(seed)",
            "episode.score()",
            allow=[_folder()],
            hide=_HIDDEN,
            practice=True,
            max_steps=max_steps,
            wait=0,
            chromium=chromium,
        )
        self.task, self._seed = task, 1
        self._loaded: tuple[Browser, str] | None = None

    def load(self, seed: int) -> None:
        """A page makes each new problem itself, so it is loaded only when `task` has changed."""
        self._seed = seed
        if self._loaded != (self.browser, self.task):
            self.browser.open(_page(self.task).as_uri())
            self._loaded = self.browser, self.task
            self.browser.stop_drawing()
            self.browser.evaluate(script("miniwob.js") + script("experts.js"))

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = super().step(action)
        return observation, reward, terminated, truncated, info | {"success": reward > 0.999}

    def expert(self) -> Iterator[Any]:
        """A script's calls, since MiniWoB++ has no expert of its own."""
        if self._percept is None or self._seed % 2:
            raise InputError("The scripted expert plays only training episodes. Reset with an even seed.")
        if self.task not in (scripted := self.browser.evaluate("experts.tasks")):
            raise InputError(f"{self.task} has no scripted expert. Use `aec play`, or one of: {', '.join(scripted)}.")
        self.browser.evaluate(f"experts.begin({json.dumps(self.task)}, {json.dumps(self._percept.mission)})")
        while call := self.browser.evaluate("experts.next()"):
            yield call


def _page(task: str) -> Path:
    pages = {page.stem: page for page in sorted((_folder() / "miniwob").glob("*.html"))}
    if task not in pages:
        raise unknown("MiniWoB++ task", task, pages)
    return pages[task]


def _folder() -> Path:
    """The package is not imported, since that would load Selenium."""
    with needs_extra("web", "MiniWoB++"):
        if (spec := find_spec("miniwob")) is None or spec.origin is None:
            raise ModuleNotFoundError(name="miniwob")
    return Path(spec.origin).parent / "html"

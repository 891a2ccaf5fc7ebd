"""A web page as an environment of typed tools."""

import json
import posixpath
from collections.abc import Sequence
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

import gymnasium

from aec.core.contract import Observation, observation_space
from aec.core.errors import InputError, RunError, require_count
from aec.core.records import Call, Percept
from aec.core.tools import read_action, read_tools
from aec.envs.web.browser import PORTS, Browser, find_chromium

KEYS = {"Enter": 13, "Tab": 9, "Escape": 27, "Backspace": 8, "ArrowUp": 38, "ArrowDown": 40}
KEYS |= {"ArrowLeft": 37, "ArrowRight": 39}

_ELEMENT, _TEXT = {"type": "integer", "description": "The number in brackets on its line."}, {"type": "string"}
_TOOLS: dict[str, tuple[str, dict[str, Any]]] = {
    "click": ("Click an element.", {"element": _ELEMENT}),
    "type": ("Replace the text of a field.", {"element": _ELEMENT, "text": _TEXT}),
    "select": ("Choose an option of a list by its text.", {"element": _ELEMENT, "option": _TEXT}),
    "press": ("Press a key on the element that has the focus.", {"key": {"enum": list(KEYS)}}),
}

Address = str | PathLike[str]


class PageEnv(gymnasium.Env[Any, Any]):
    """`page` is a file or an http(s) address, which is loaded afresh for each episode.

    `mission` and `score` are JavaScript expressions. The first gives the request, and may set the page up by `seed`.
    The second gives null until the episode is over, and then its reward. Elements that match the selector `hide` are
    not shown. The browser opens no other page than those in `allow`, where a folder stands for all that is in it.
    Only with `practice` does an agent try the tools without having been shown them. `wait` is the seconds that the
    page has to respond to an action.
    """

    def __init__(
        self,
        page: Address,
        mission: str,
        score: str,
        *,
        allow: Sequence[Address] = (),
        hide: str = "",
        practice: bool = False,
        max_steps: int = 30,
        wait: float = 0.1,
        timeout: float = 30,
        chromium: str | None = None,
    ) -> None:
        require_count("max_steps", max_steps)
        if not all(isinstance(script, str) and script for script in (mission, score)):
            raise InputError('mission and score must be JavaScript expressions, such as "document.title".')
        if not all(isinstance(seconds, int | float) for seconds in (wait, timeout)) or not 0 <= wait < timeout:
            raise InputError(f"wait and timeout must be seconds, with 0 <= wait < timeout, not {wait!r}, {timeout!r}.")
        if not isinstance(practice, bool):
            raise InputError(f"practice must be true or false, not {practice!r}.")
        self._urls = [_url(one) for one in (page, *([allow] if isinstance(allow, str | PathLike) else allow))]
        self._mission, self._score, self._read = mission, score, f"aec.read({json.dumps(hide)})"
        self._program, self._wait, self._timeout, self.max_steps = find_chromium(chromium), wait, timeout, max_steps
        self.observation_space, self.action_space = observation_space(), gymnasium.Space()
        self._specs = [
            {
                "name": name,
                "description": description,
                "parameters": {"type": "object", "properties": parts, "required": list(parts)},
                "read_only": practice,
            }
            for name, (description, parts) in _TOOLS.items()
        ]
        self._browser: Browser | None = None
        self._percept: Percept | None = None
        self._steps = 0

    @property
    def browser(self) -> Browser:
        if self._browser is None or not self._browser.close.alive:
            self._browser = Browser(self._program, self._urls, _Permits(self._urls), self._timeout)
            self._browser.send("Page.addScriptToEvaluateOnNewDocument", source=script("page.js"))
        return self._browser

    def load(self, seed: int) -> None:
        self.browser.open(self._urls[0])
        self.browser.wait(self._wait)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        seed = 2 * int(self.np_random.integers(2**30)) if seed is None else seed
        self._percept, self._steps = None, 0
        self.load(seed)
        mission = self.browser.evaluate(f"(seed => ({self._mission}))({seed})")
        if not isinstance(mission, str):
            raise InputError(f"mission must give a string, but {self._mission[:60]!r} gave {repr(mission)[:60]}.")
        self._percept = Percept(mission, "", (), read_tools(self._specs))
        return {"mission": mission, "text": self._look("null")[2]}, {"tools": self._specs}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._percept is None or self._browser is None:
            raise InputError("No episode is under way. Call reset() before step().")
        call, mission, browser = Call.parse(read_action(action, self._percept)), self._percept.mission, self._browser
        browser.refused.clear()
        acting = "null"
        if call.name == "press":
            key = call.arguments["key"]
            pressed = {"key": key, "code": key, "windowsVirtualKeyCode": KEYS[key]}
            browser.send("Input.dispatchKeyEvent", type="keyDown", text="\r" * (key == "Enter"), **pressed)
            browser.send("Input.dispatchKeyEvent", type="keyUp", **pressed)
        else:
            acting = f"aec.act({json.dumps(call.name)}, {json.dumps(call.arguments)})"
        fault, score, text = self._look(acting)
        notices = [f"That element {fault}."] * bool(fault)
        notices += ["That leads to a page which is not allowed."] * bool(browser.refused)
        self._steps += 1
        over, cut_off = score is not None, score is None and self._steps >= self.max_steps
        if over or cut_off:
            self._percept = None
        observation = {"mission": mission, "text": "\n".join([text, *notices])}
        return observation, float(score or 0), over, cut_off, {"tools": self._specs}

    def close(self) -> None:
        if self._browser:
            self._browser.close()
        self._browser = self._percept = None

    def _look(self, acting: str) -> tuple[str | None, float | None, str]:
        """What a script gives, and then the score and the page. Without a wait, one message does it all."""
        assert self._browser
        if self._wait:
            acting = json.dumps(self._browser.evaluate(acting))
            self._browser.wait(self._wait)
        fault, score, text = self._browser.evaluate(f"[{acting}, ({self._score}), {self._read}]")
        if not isinstance(score, int | float | None):
            raise RunError(f"score must give null or a number, but {self._score[:60]!r} gave {repr(score)[:60]}.")
        return fault, score, text


class _Permits:
    """A page must have been given, or lie in a folder that was. It may load parts from their servers and folders."""

    def __init__(self, urls: Sequence[str]) -> None:
        self._given = list(map(_located, urls))

    def __call__(self, url: str, is_page: bool) -> bool:
        server, path = _located(url)
        for own in (own for where, own in self._given if where == server):
            if not is_page:
                own = own[: own.rfind("/") + 1] if server[0] == "file" else "/"
            if path == own or (own.endswith("/") and path.startswith(own)):
                return True
        return False


def script(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _located(url: str) -> tuple[tuple[str, str | None, int | None], str]:
    parts = urlsplit(url)
    path = unquote(parts.path) or "/"
    plain = str(Path(path).resolve()) if parts.scheme == "file" else posixpath.normpath(path)
    server = parts.scheme, parts.hostname, parts.port or PORTS.get(parts.scheme)
    return server, plain.rstrip("/") + "/" * path.endswith("/")


def _url(address: Address) -> str:
    text = str(address)
    try:
        parts = urlsplit(text)
        plain_host = parts.hostname and parts.port != 0 and not set(parts.netloc) & set("@*?, ")
    except ValueError as error:
        raise InputError(f"{text!r} is not an address: {error}.") from error
    if parts.scheme in PORTS and plain_host:
        return text
    if not (path := Path(unquote(parts.path) if parts.scheme == "file" else text).resolve()).exists():
        raise InputError(f"There is no page at {text!r}. Give a file, or an address such as http://localhost:8000/.")
    return path.as_uri() + "/" * path.is_dir()

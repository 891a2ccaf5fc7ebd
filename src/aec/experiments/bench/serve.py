"""`aec serve` before a scripted upstream, which is a test double: this measures the proxy, and no model."""

import asyncio
import json
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

from aec.core.errors import RunError, needs_extra
from aec.experiments.bench import Ratio
from aec.experiments.scripted import desk
from aec.serving.episodes import InferredTools, store
from aec.serving.exchange import SOURCE
from aec.serving.logs import read_logs
from aec.serving.trainer import open_memory

with needs_extra("serve", "This benchmark"):
    import aiohttp

STORED, AT_ONCE, KILLED = 10_000, 200, 50
THINKING = 2.0
"""The seconds that the upstream takes in the crowd, and between a stream's pieces."""
PATIENCE = 120

Times = defaultdict[str, list[float]]
"""In milliseconds, by who answered."""


class Driver:
    """Plays conversations, and counts each reply that is not the right one for its own."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self._session, self._numbers = session, count(10**6)
        self.replies = self.wrong = 0

    async def converse(self, url: str, times: Times, thinking: float = 0, delay: float = 0) -> None:
        await asyncio.sleep(delay)
        messages = desk.opening(next(self._numbers))
        while messages[-1]["role"] != "assistant":
            began = perf_counter()
            async with self._post(url, messages, thinking) as response:
                message = (await response.json())["choices"][0]["message"] if response.ok else {}
            source = response.headers.get(SOURCE, "model")
            times[source].append(1e3 * (perf_counter() - began - thinking * (source == "model")))
            right = desk.reply(messages)
            self.replies += 1
            self.wrong += _said(message) != _said(right)
            message = message if _said(message) == _said(right) else right
            messages += [message, *desk.results_of(message)]

    async def crowd(self, url: str, rounds: int) -> Times:
        """They begin within one thinking time, and each place is taken again as soon as it is free."""
        times = Times(list)

        async def place(at: int) -> None:
            for round in range(rounds):
                await self.converse(url, times, THINKING, THINKING * at / AT_ONCE * (round == 0))

        await asyncio.gather(*map(place, range(AT_ONCE)))
        return times

    async def until_answered(self, url: str) -> None:
        times, deadline = Times(list), perf_counter() + PATIENCE
        while not times["memory"]:
            await self.converse(url, times, delay=0.05)
            if perf_counter() > deadline:
                raise RunError(f"Memory gave no answer in {PATIENCE} seconds.")

    async def is_fitting(self, url: str) -> bool:
        async with self._session.get(f"{url.removesuffix('/v1')}/metrics") as response:
            return "\naec_fitting 1" in await response.text()

    async def first_piece(self, url: str) -> float:
        began = perf_counter()
        async with self._post(url, [{"role": "user", "content": "Hello."}], THINKING, stream=True) as response:
            await response.content.readline()
            return 1e3 * (perf_counter() - began)

    def _post(
        self, url: str, messages: list[desk.Json], thinking: float, **more: bool
    ) -> "aiohttp.client._RequestContextManager":
        body = {"model": "scripted", "messages": messages, "tools": desk.TOOLS, "metadata": {"seconds": str(thinking)}}
        return self._session.post(f"{url}/chat/completions", json=body | more)


def run(large: bool) -> list[Ratio]:
    command = [sys.executable, "-m", "aec.experiments.scripted.desk"]
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as upstream,
        TemporaryDirectory() as folder,
    ):
        assert upstream.stdout
        memory, log = Path(folder, "memory.db"), Path(folder, "log.jsonl")
        records = (json.dumps({"messages": desk.conversation(number), "tools": desk.TOOLS}) for number in range(STORED))
        log.write_text("\n".join(records), encoding="utf-8")
        with closing(open_memory(memory)) as opened:
            store(opened, filter(None, map(InferredTools().learn, read_logs(log))))
        return asyncio.run(_measure(upstream.stdout.readline().strip(), memory, 10 if large else 3))


async def _measure(upstream: str, memory: Path, rounds: int) -> list[Ratio]:
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        driver, direct, alone, refitting = Driver(session), Times(list), Times(list), Times(list)
        with _serving(upstream, memory) as (_, url):
            await driver.until_answered(url)
            deadline = perf_counter() + PATIENCE
            while min(len(alone["memory"]), len(refitting["memory"])) < 30 * rounds and perf_counter() < deadline:
                await driver.converse(url, refitting if await driver.is_fitting(url) else alone)
                await driver.converse(upstream, direct)
            crowd, direct_crowd = await driver.crowd(url, rounds), await driver.crowd(upstream, 1)
            await asyncio.gather(*(driver.converse(url, Times(list)) for _ in range(AT_ONCE)))
            first = await driver.first_piece(url)
        before = _episodes(memory)
        with _serving(upstream, memory) as (server, url):
            for _ in range(KILLED):
                await driver.converse(url, Times(list))
            server.kill()
        began = perf_counter()
        with _serving(upstream, memory) as (_, url):
            replies = Times(list)
            await driver.converse(url, replies)
            restart = perf_counter() - began
    kept = _episodes(memory) - before - 1
    ratios = [
        Ratio(
            "right replies / all, 200 at once among them",
            driver.replies - driver.wrong,
            driver.replies,
            "replies",
            "= 1",
        )
    ]
    for when, times, plain in (
        ("alone", alone, direct),
        ("in a refit", refitting, direct),
        ("200 at once", crowd, direct_crowd),
    ):
        added = median(times["model"]) - median(plain["model"])
        ratios.append(Ratio(f"added to a call passed on, {when} / the limit", added, 10, "ms", "<= 1"))
        ratios.append(Ratio(f"an answer from memory, {when} / the limit", median(times["memory"]), 20, "ms", "<= 1"))
    return [
        *ratios,
        Ratio("a stream's first piece / its last", first, 1e3 * THINKING, "ms", "<= 0.1"),
        Ratio("conversations kept / finished before kill -9", kept, KILLED, "conversations", "= 1"),
        Ratio("from kill -9 to a whole conversation / the limit", restart, 3, "s", "<= 1"),
    ]


@contextmanager
def _serving(upstream: str, memory: Path) -> Iterator[tuple["subprocess.Popen[str]", str]]:
    options = ["--upstream", upstream, "--memory", str(memory), "--port", "0", "--read-only", "get_*"]
    command = [sys.executable, "-m", "aec", "serve", *options]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            if not (line := server.stderr.readline()).startswith("Serving on"):
                raise RunError(f"aec serve did not start: {line}")
            yield server, line.split()[-1]
        finally:
            server.terminate()


def _episodes(memory: Path) -> int:
    with closing(open_memory(memory)) as opened:
        return opened.episodes


def _said(message: desk.Json) -> object:
    return message.get("content"), [call["function"] for call in message.get("tool_calls") or ()]

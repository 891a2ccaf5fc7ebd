"""Running the trainer's process, and taking in what it reports."""

import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Lock, Thread

import msgspec

from aec.core.errors import InputError
from aec.serving.episodes import Permissions
from aec.serving.predictor import Predictor
from aec.serving.scoring import Tally

RESTART_SECONDS = 1
STOP_SECONDS = 30


class Job(msgspec.Struct):
    """`folder` holds the journal. `max_age` is in seconds."""

    memory: str
    folder: str
    permissions: Permissions
    max_age: float | None
    max_bytes: int | None


class Report(msgspec.Struct):
    predictor: Predictor | None = None
    fitting: bool = False
    fits: int = 0
    stored: int = 0
    checked: Tally = msgspec.field(default_factory=Tally)
    error: str = ""


class Training:
    """It has `take` called with each report, and starts the trainer again if that dies."""

    def __init__(self, job: Job, take: Callable[[Report], None]) -> None:
        self._job, self._take, self._closing, self._lock = job, take, Event(), Lock()
        self._start()
        assert self.process.stdout
        first = msgspec.json.decode(self.process.stdout.readline() or b"{}", type=Report)
        if first.predictor is None:
            self.process.communicate()
            raise InputError(first.error or f"The process that learns could not open {job.memory}.")
        take(first)
        self._thread = Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Wait until every finished conversation is stored. Any that is not stays in the journal."""
        with self._lock:
            self._closing.set()
            self._send(b"stop")
        self._thread.join(STOP_SECONDS)
        self.process.kill()

    def _start(self) -> None:
        # With -P, no module in the working folder can stand in for one of ours.
        command = [sys.executable, "-P", "-m", "aec.serving.trainer"]
        variables = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", **os.environ}
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=variables)
        self._send(msgspec.json.encode(self._job))

    def _send(self, line: bytes) -> None:
        assert self.process.stdin
        with suppress(OSError, ValueError):
            self.process.stdin.write(line + b"\n")
            self.process.stdin.flush()

    def _follow(self) -> None:
        while True:
            with suppress(OSError, msgspec.DecodeError), self.process:
                for line in self.process.stdout or ():
                    self._take(msgspec.json.decode(line, type=Report))
            if not self._closing.is_set():
                self._take(Report(error=f"The process that learns ended with status {self.process.returncode}."))
            self._closing.wait(RESTART_SECONDS)
            with self._lock:
                if self._closing.is_set():
                    return
                self._start()

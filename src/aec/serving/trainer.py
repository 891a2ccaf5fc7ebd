"""The process that stores finished conversations and fits to them, so that neither holds up a request.

It reads its `Job` from standard input, and writes a `Report` a line. A second line of input asks it to store what is
left and stop. If the input ends without one, its parent was killed, and it makes way for the next at once.
"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from time import monotonic, sleep, time

import msgspec
from msgspec import structs

from aec.core.errors import AecError, InputError, RunError
from aec.core.names import DEFAULT_AGENT
from aec.core.settings import DEFAULT_ENCODER, DEFAULT_MODEL
from aec.language.encoder import SentenceEncoder
from aec.memory import AgentMemory, Identity, read_identity
from aec.serving import journal, responses
from aec.serving.episodes import WORLD, recording, store
from aec.serving.messages import Conversation
from aec.serving.predictor import Predictor
from aec.serving.scoring import Tally, score
from aec.serving.training import Job, Report

POLL_SECONDS = 0.05
RETRY_SECONDS = 5
MOST_AT_ONCE = 100
MOST_READ = 4_000
"""The latest episodes that a sample is drawn from when the memory is opened."""
RESPONSE_SECONDS = 24 * 3600


class Fitted(msgspec.Struct):
    """A predictor that has seen the episodes up to the number `last`."""

    last: int = 0
    predictor: Predictor = msgspec.field(default_factory=Predictor)


class Trainer:
    def __init__(self, job: Job) -> None:
        self._job, self._memory, self._fitted = job, open_memory(Path(job.memory)), Fitted()
        # Raise the number when a change to the code alters what is fitted.
        self._cache = f"predictor 2 {job.permissions!r}"
        self.writing, self._saying, self._stopping, self._stale = Lock(), Lock(), Event(), False
        self._retain()
        with suppress(msgspec.DecodeError):
            self._fitted = msgspec.json.decode(self._memory.cached(self._cache) or b"", type=Fitted)
        self.say(Report(predictor=self._fitted.predictor))

    def say(self, report: Report) -> None:
        with self._saying:
            _write(report)

    def stop(self) -> None:
        self._stopping.set()

    def store_until_stopped(self) -> None:
        folder, tidied_at = Path(self._job.folder), 0.0
        while True:
            stopping = self._stopping.is_set()
            try:
                if finished := sorted(folder.glob(f"*{journal.FINISHED}"))[:MOST_AT_ONCE]:
                    self._store(finished)
                    continue
                if monotonic() - tidied_at > RETRY_SECONDS:
                    tidied_at = monotonic()
                    self._retain()
                    for path in folder.glob(f"*{responses.SUFFIX}"):
                        if time() - path.stat().st_mtime > min(RESPONSE_SECONDS, self._job.max_age or RESPONSE_SECONDS):
                            path.unlink()
            except (AecError, OSError) as error:
                self.say(Report(error=f"Could not store conversations, which wait in {folder}: {error}"))
                self._stopping.wait(RETRY_SECONDS)
            if stopping:
                self.writing.acquire()
                self._memory.close()
                return
            self._stopping.wait(POLL_SECONDS)

    def fit_for_ever(self) -> None:
        """A fit is due when the sample has grown enough, or a check has failed, or there has been time to spare."""
        from aec.serving.sample import Sample

        if sys.platform != "win32":
            os.nice(10)
        revision, last, sample, spare_at = None, 0, Sample(self._job.permissions), 0.0
        while not self._stopping.wait(POLL_SECONDS):
            try:
                if (current := self._memory.revision) != revision:
                    self._stale |= revision is not None
                    revision, last, sample = current, 0, Sample(self._job.permissions)
                newest = self._memory.episodes
                for number, one in self._memory.log(WORLD, max(last, newest - MOST_READ)) if newest > last else ():
                    sample.add(one, number, new=number > self._fitted.last)
                    newest = max(newest, number)
                last = newest
                if self._stale or sample.due or (sample.new and monotonic() > spare_at):
                    began, self._stale = monotonic(), False
                    self.say(Report(fitting=True))
                    self._fitted = Fitted(last, sample.fit())
                    spare_at = monotonic() + 4 * (monotonic() - began)
                    # If another run is writing to the file, the next fit is cached in place of this one.
                    with self.writing, suppress(RunError):
                        self._memory.cache(self._cache, msgspec.json.encode(self._fitted), revision)
                        self._memory.flush()
                    self.say(Report(predictor=self._fitted.predictor, fits=1))
            except Exception as error:  # The last predictor stands, and the sample is read again.
                revision = None
                self.say(Report(error=f"Could not learn: {type(error).__name__}: {error}"))
                sleep(RETRY_SECONDS)

    def _store(self, paths: list[Path]) -> None:
        """A conversation that the model had to itself is first a check of what memory would have said."""
        recordings, checked = [], Tally()
        for conversation, stored in map(journal.read, paths):
            if made := recording(conversation):
                recordings.append(made)
                if self._fitted.predictor.thresholds and all(step.source != "recall" for step in made.transitions):
                    checked += self._check(conversation, stored)
        with self.writing:
            store(self._memory, recordings)
            for path in paths:
                path.unlink()
        self._stale |= checked.needed < self._job.permissions.needed * checked.answered
        self.say(Report(stored=len(recordings), checked=checked))
        self._retain()

    def _check(self, conversation: Conversation, stored: int) -> Tally:
        """Its first `stored` messages have been checked before."""
        messages = conversation.messages
        messages[:stored] = [structs.replace(one, taught=False) for one in messages[:stored]]
        try:
            return score(self._fitted.predictor, conversation, self._job.permissions).total
        except Exception as error:  # It must be stored all the same.
            self.say(Report(error=f"Could not check a conversation: {type(error).__name__}: {error}"))
            return Tally()

    def _retain(self) -> None:
        with self.writing:
            self._memory.retain(self._job.max_age, self._job.max_bytes)
            self._memory.flush()


def open_memory(path: Path) -> AgentMemory:
    """Conversations have no entries, so the encoder is named but never loaded."""
    identity = read_identity(path) if path.exists() else Identity(DEFAULT_AGENT, DEFAULT_MODEL, DEFAULT_ENCODER)
    if identity.agent != DEFAULT_AGENT:
        raise InputError(f"{path} is not a memory of {DEFAULT_AGENT}, so it cannot hold conversations. Use a new file.")
    return AgentMemory(path, identity, SentenceEncoder(identity.encoder))


def _write(report: Report) -> None:
    with suppress(BrokenPipeError):
        sys.stdout.buffer.write(msgspec.json.encode(report) + b"\n")
        sys.stdout.buffer.flush()


def main() -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):  # They may go to the whole group. The parent says when to stop.
        signal.signal(stop, signal.SIG_IGN)
    try:
        trainer = Trainer(msgspec.json.decode(sys.stdin.buffer.readline(), type=Job))
    except AecError as error:
        _write(Report(error=str(error)))
        return

    def follow_parent() -> None:
        if not sys.stdin.buffer.readline():
            trainer.writing.acquire(timeout=1)
            os._exit(1)
        trainer.stop()

    for work in (follow_parent, trainer.fit_for_ever):
        Thread(target=work, daemon=True).start()
    trainer.store_until_stopped()
    os._exit(0)  # A fit may be under way.


if __name__ == "__main__":
    main()

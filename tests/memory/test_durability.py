import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest

from aec import EpisodicMemory, InputError, RunError
from aec.core import files
from aec.experiments.bench.durability import kill_writers
from aec.memory import database, read_identity


def add(memory, seed, count=5):
    return memory.add(np.random.default_rng(seed).normal(size=(count, 8)), 0, np.ones(count))


@pytest.fixture
def path(tmp_path):
    with EpisodicMemory(tmp_path / "m.db", 8) as memory:
        for seed in range(3):
            add(memory, seed, 100)
    return memory.path


def snapshot(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def test_kills_lose_no_committed_episode(tmp_path):
    kept, committed = kill_writers(tmp_path, kills=16)
    assert kept == committed > 16


@pytest.mark.parametrize("flushing", [False, True])
def test_a_full_disk_keeps_every_earlier_episode(path, flushing):
    script = f"""import aec, numpy as np, resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
added = 0
try:
    with aec.EpisodicMemory("m.db") as memory:
        while True:
            added += len(memory.add(np.random.rand(200, 8), 0, np.ones(200)))
            if {flushing}: memory.flush()
except aec.RunError as error:
    print(added, error)"""
    output = subprocess.run([sys.executable, "-c", script], cwd=path.parent, capture_output=True, text=True).stdout
    added = int(output.split()[0])
    assert added > 0
    assert "disk full" in output
    with EpisodicMemory(path) as memory:
        assert len(memory) == len(memory.entries()) == 300 + added
        add(memory, 9)


def test_an_interrupted_batch_leaves_nothing(path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with EpisodicMemory(path) as memory:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("aec.memory.store.Store.add_episode", interrupt)
            add(memory, 7)
        assert (len(memory), add(memory, 8)[0]) == (300, 301)


def test_readers_work_beside_a_writer_and_a_second_writer_is_refused(path, monkeypatch):
    monkeypatch.setattr(files, "WRITER_WAIT_SECONDS", 0.05)
    with EpisodicMemory(path) as first, EpisodicMemory(path) as second:
        for seed in range(10, 14):
            ids = add(first, seed)
            assert second.search(np.random.default_rng(seed).normal(size=8))[0] == ids[0]
        with pytest.raises(RunError, match="Another run is writing"):
            add(second, 20)
        first.flush()
        add(second, 20)
        assert len(first) == 325


def test_a_copy_after_a_run_holds_everything_even_with_a_reader_open(path):
    with EpisodicMemory(path) as writer, EpisodicMemory(path) as reader:
        for seed in range(10, 14):
            add(writer, seed)
        assert len(reader) == 320
        writer.flush()
        shutil.copy(path, path.with_name("copy.db"))
    with EpisodicMemory(path.with_name("copy.db")) as copy:
        assert len(copy.entries()) == 320
    assert [file.name for file in path.parent.glob("copy*")] == ["copy.db"]


@pytest.mark.parametrize("read_only", [False, True])
def test_reading_leaves_the_folder_as_it_was(path, monkeypatch, read_only):
    if read_only:
        # Permissions do not bind root, so the answer is given here.
        monkeypatch.setattr(os, "access", lambda *_: False)
    before = snapshot(path.parent)
    with EpisodicMemory(path) as memory:
        assert memory.value(np.ones(8), 0) == pytest.approx(1)
        assert snapshot(path.parent) == before
        if read_only:
            with pytest.raises(InputError, match="read-only"):
                add(memory, 9)
    assert snapshot(path.parent) == before


def execute(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as sql:
        sql.execute(statement)


def overwrite(path, start):
    whole = path.read_bytes()
    path.write_bytes(whole[:start] + b"\xa5" * 4000 + whole[start + 4000 :])


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_text("shopping list\n" * 50), "not an aec memory"),
        (lambda path: path.write_bytes(b""), "not an aec memory"),
        (lambda path: (path.unlink(), execute(path, "CREATE TABLE theirs (x)")), "not an aec memory"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-100]), "damaged"),
        (lambda path: overwrite(path, path.stat().st_size - 8192), "damaged"),
        (lambda path: execute(path, "UPDATE header SET identity = '{'"), "damaged"),
        (lambda path: execute(path, "DROP TABLE episodes"), "damaged"),
        (lambda path: execute(path, f"PRAGMA user_version = {database.FORMAT_VERSION + 1}"), "newer format"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_untouched(path, harm, message):
    harm(path)
    before = snapshot(path.parent)
    for open_it in (read_identity, lambda path: EpisodicMemory(path, 8)):
        with pytest.raises(InputError, match=message):
            open_it(path)
    assert snapshot(path.parent) == before

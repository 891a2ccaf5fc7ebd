import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath
from random import Random
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import pytest
from doubles import HashEncoder
from episodes import played

from aec import EpisodicMemory, InputError, RunError
from aec.core.files import sqlite_uri
from aec.memory import AgentMemory, Evidence, Identity, Step, log
from aec.memory.exports import export_lines
from aec.memory.inspection import check
from aec.memory.store import Store

IDENTITY = Identity("aec-plus", "a-model", HashEncoder.name)
KILLED = """import os, sqlite3, sys
from pathlib import Path
sys.path.append({tests!r})
from doubles import HashEncoder
from episodes import played
from aec.memory import AgentMemory, Identity
memory = AgentMemory(Path("m.db"), Identity("aec-plus", "a-model", HashEncoder.name), HashEncoder())
for number in range(150):
    memory.commit(played(str(number)))
    if number == 140:
        os.system("cp m.db late.db")
    if number == 100 and {held}:
        reader = sqlite3.connect("m.db")
        reader.executescript("BEGIN; SELECT * FROM header")
os.kill(os.getpid(), 9)"""


def write(episodes):
    with closing(AgentMemory(Path("m.db"), IDENTITY, HashEncoder())) as agent:
        for number in range(episodes):
            evidence = [Evidence("t", f"key {number % 7}", "a", (number / 7,), {"won": 1})]
            recording = played(f"text {number}", action="a long action " * 9)
            agent.commit(recording, evidence=evidence, steps=[Step("a", "b", 0, "c")])


def kill_a_run(held=False):
    """With `held`, a reader keeps its last commits in the log."""
    script = KILLED.format(tests=str(Path(__file__).parents[1]), held=held)
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9


@pytest.mark.parametrize(("backup", "episodes"), [("backup.db", 2), ("late.db", 143)])
def test_after_a_kill_the_file_alone_has_every_episode_and_no_backup_is_replayed_over(memory, backup, episodes):
    write(2)
    shutil.copy("m.db", "backup.db")
    kill_a_run()
    assert memory("check", shutil.copy("m.db", "copy.db"), "--json")["episodes"] == 152
    assert memory("check", "m.db", "--json")["episodes"] == 152
    shutil.copy2(backup, "m.db")
    assert "delete m.db-wal" in memory("check", "m.db", status=2)
    Path("m.db-wal").unlink()
    assert memory("check", "m.db", "--json")["episodes"] == episodes


def test_a_power_cut_leaves_a_sound_file_though_few_commits_wait_for_the_disk(memory, monkeypatch):
    """The disk has the log up to anywhere after its last sync, and each page as at any time since the file's."""
    write(300)
    path, wal, rng = Path("m.db"), Path("m.db-wal"), Random(0)
    versions, syncs, checkpoint = [], [], log.Log._checkpoint

    def copied(self, mode, *, sync):
        found = checkpoint(self, mode, sync=sync)
        if sync:
            versions.clear()
            syncs.append(wal.stat().st_size)
        versions.append(path.read_bytes())
        return found

    monkeypatch.setattr(log.Log, "_checkpoint", copied)
    monkeypatch.setattr(log, "os", SimpleNamespace(fsync=lambda file: syncs.append(os.fstat(file).st_size)))
    monkeypatch.setattr(log, "SYNCED_AFTER_SECONDS", float("inf"))
    monkeypatch.setattr(log, "MOST_FRAMES", 500)
    with closing(AgentMemory(path, IDENTITY, HashEncoder())) as agent:
        for number in range(150):
            agent.commit(played(rng.randbytes(200).hex()), evidence=[Evidence("t", f"key {number // 10}", "a")])
            for name in ("cut.db-wal", "cut.db-shm"):
                Path(name).unlink(missing_ok=True)
            pages = (rng.choice(versions)[at : at + 4096].ljust(4096) for at in range(0, len(versions[-1]), 4096))
            Path("cut.db").write_bytes(b"".join(pages))
            Path("cut.db-wal").write_bytes(wal.read_bytes()[: rng.choice([syncs[-1], rng.randint(syncs[-1], 2**21)])])
            with closing(Store.open(Path("cut.db"))) as store:
                check(store)
                assert 300 < store.header().episodes <= 301 + number
    assert len(syncs) < 40


def test_paused_writers_take_turns_and_the_last_one_tidies_up(memory):
    first, second = (AgentMemory(Path("m.db"), IDENTITY, HashEncoder()) for _ in range(2))
    for number, agent in enumerate([first, second] * 10, 1):
        agent.commit(played(str(number)))
        agent.pause()
        subprocess.run(["cp", "m.db", "copy.db"], check=True)
        assert memory("check", "copy.db", "--json")["episodes"] == number
    memory("merge", "copy.db", "m.db", "--out", "m.db", "--yes")
    second.commit(played("into the file that took its place"))
    first.close()
    second.close()
    assert memory("check", "m.db", "--json")["episodes"] == 21
    assert not list(Path().glob("m.db-*"))


@pytest.mark.parametrize("backup", ["backup.db", Path(__file__).with_name("format-1.db")])
def test_a_log_is_taken_in_by_its_own_file_and_refused_by_any_other(memory, backup):
    write(2)
    shutil.copy("m.db", "backup.db")
    kill_a_run(held=True)
    assert memory("check", "m.db", "--json")["episodes"] == 152
    shutil.copy(backup, "m.db")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert "delete m.db-wal" in memory("check", "m.db", status=2)
    with pytest.raises(InputError, match=r"m\.db-wal"):
        write(1)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    Path("m.db-wal").unlink()
    assert memory("check", "m.db", "--json")["episodes"] == 2


@pytest.mark.parametrize("kind", ["agent", "alone"])
def test_check_catches_every_flipped_bit_that_changes_the_content(memory, kind):
    if kind == "agent":
        write(30)
    else:
        with EpisodicMemory("m.db", 2, capacity=2) as alone:
            for number in range(12):
                alone.add_trajectory([[1, number % 2], [0, 1]], "a", [number])
                alone.add([[1, 1]], "a", [1], [{"n": number}])
    path, rng, caught = Path("m.db"), Random(0), 0
    whole, content = path.read_bytes(), list(export_lines(path))
    for place in rng.sample([place for place, byte in enumerate(whole) if byte], int(os.getenv("FLIPS", "300"))):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 1 << rng.randrange(8)]) + whole[place + 1 :])
        try:
            with closing(Store.open(path)) as store:
                check(store)
        except InputError:
            caught += 1
        else:
            assert list(export_lines(path)) == content, place
    assert caught > 200


@pytest.mark.parametrize("harm", ["entries", "a page", "the end"])
def test_repair_saves_the_sound_episodes_and_folds_them_again(memory, harm):
    write(400)
    path, shown = Path("m.db"), memory("show", "m.db")
    lost = 0
    if harm == "entries":
        with closing(sqlite3.connect(path, isolation_level=None)) as sql:
            sql.executescript("UPDATE entries SET count = 1; DELETE FROM entries WHERE id = 7")
    else:
        whole = path.read_bytes()
        start = len(whole) - (4096 if harm == "the end" else 12288)
        lost = int.from_bytes(whole[start + 3 : start + 5])  # The rows on that page.
        path.write_bytes(whole[:start] + (b"" if harm == "the end" else bytes(4096) + whole[start + 4096 :]))
    assert "damaged" in memory("check", path, status=2)
    saved = memory("repair", path, "--out", "new.db", "--json")["episodes"]
    memory("check", "new.db")
    assert sum(entry["count"] for entry in memory("show", "new.db", "--json")["entries"]) == saved
    assert saved == 400 - lost
    assert (memory("show", "new.db") == shown) == (harm == "entries")


def test_a_statement_that_sqlite_lacks_is_not_called_damage(memory):
    write(1)
    with closing(Store.open(Path("m.db"))) as store, pytest.raises(RunError, match=r"SQLite 3\.\d+\.\d+ could not"):
        store.rows("DELETE FROM entries YIELDING id")


def test_a_unc_path_gives_a_uri_with_no_host():
    uri = urlsplit(sqlite_uri(PureWindowsPath(r"\\server\share\a b?.db"), "mode=ro"))
    assert (uri.netloc, unquote(uri.path), uri.query) == ("", r"\\server\share\a b?.db", "mode=ro")

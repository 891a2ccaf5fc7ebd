import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path, PureWindowsPath
from random import Random
from urllib.parse import unquote, urlsplit

import pytest
from doubles import HashEncoder
from episodes import played

from aec import EpisodicMemory, InputError, RunError
from aec.core.files import sqlite_uri
from aec.memory import AgentMemory, Evidence, Identity, Step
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


def test_after_a_kill_the_file_alone_has_every_episode_and_a_backup_opens_as_itself(memory):
    write(2)
    shutil.copy("m.db", "backup.db")
    kill_a_run()
    assert memory("check", shutil.copy("m.db", "copy.db"), "--json")["episodes"] == 152
    shutil.copy("backup.db", "m.db")
    assert memory("check", "m.db", "--json")["episodes"] == 2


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

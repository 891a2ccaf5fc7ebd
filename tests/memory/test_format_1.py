import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from doubles import HashEncoder
from episodes import played

from aec.language.cache import ReplyCache
from aec.memory import AgentMemory, Evidence, Identity

FORMAT_1 = Path(__file__).with_name("format-1.db")
IDENTITY = Identity("aec-plus", "a-model", HashEncoder.name)


@pytest.fixture(autouse=True)
def old(memory):
    return Path(shutil.copy(FORMAT_1, "old.db"))


def push(name):
    with closing(AgentMemory(Path(name), IDENTITY, HashEncoder())) as agent:
        agent.commit(played(), evidence=[Evidence("effect", "facing a door", "push", outcomes={"it opens": 5})])


def test_it_is_read_as_it_is_and_migrated_by_the_first_write(memory, old):
    assert memory("check", old, "--json") == {"ok": True, "entries": 3, "episodes": 2}
    assert "facing a door: push -> it opens (4 of 5 times)" in memory("show", old)
    assert memory("predict", old, "--state", "facing a gate", "--action", "push", "--json")["total_return"] == 1
    assert "from format 1" in memory("episodes", old, 1)
    assert memory("stats", old, "--json")["format_version"] == 1
    exported = memory("export", old).splitlines()
    assert (old.read_bytes(), list(Path().iterdir())) == (FORMAT_1.read_bytes(), [old])
    with closing(AgentMemory(old, IDENTITY, HashEncoder())) as reader:
        revision = reader.revision
        push(old)
        assert (reader.episodes, reader.revision) == (3, revision)
    assert "(9 of 10 times)" in memory("show", old)
    assert memory("stats", old, "--json")["format_version"] == 2
    assert set(exported[2:]) < set(memory("export", old).splitlines())
    memory("check", old)


def test_its_entries_count_once_through_copies_exports_and_merges(memory, old):
    memory("import", FORMAT_1.with_suffix(".jsonl"), "--out", "m.db")
    assert memory("show", "m.db") == memory("show", old)
    for _ in range(3):
        for name in ("a.db", "b.db"):
            push(shutil.copy("m.db", name))
        memory("merge", "a.db", old, "b.db", "--out", "m.db", "--yes")
    assert "(34 of 35 times)" in memory("show", "m.db")
    assert memory("check", "m.db", "--json") == {"ok": True, "entries": 3, "episodes": 8}


def test_forks_in_format_1_never_count_their_start_twice(memory, old):
    export = FORMAT_1.with_suffix(".jsonl").read_text()
    Path("fork.jsonl").write_text(export.replace("gate", "hatch").replace("04f70dfe", "00000000"))
    memory("import", "fork.jsonl", "--out", "fork.db")
    assert "only totals" in memory("merge", old, "fork.db", "--out", "m.db")
    assert memory("check", "m.db", "--json")["episodes"] == 3
    assert [entry["count"] for entry in memory("show", "m.db", "--topic", "effect", "--json")["entries"]] == [5] * 3


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("(555) 010-4477", "just did: call 555 010-4477"),
        ("t_vega@example.org", "‹1› is: t vega@example.org"),
        ("Flat 2, Elm Road", "‹1› is: flat 2; ‹2› is: elm road"),
        ("the Vega's house", "the mission: go to vega house"),
    ],
)
def test_text_that_was_kept_in_split_form_is_erased(memory, own_cache, old, typed, kept):
    with closing(sqlite3.connect(old, isolation_level=None)) as sql:
        sql.execute("UPDATE states SET topic = 'commands' WHERE id = 1")
        sql.execute("UPDATE entries SET action = ? WHERE id = 1", (kept,))
    name = kept.rpartition(": ")[2]
    (vectors := ReplyCache().blobs("encoder")).update({name: b"1", "a door": b"2"})
    assert memory("forget", old, "--containing", typed, "--yes", "--json")["entries"] == 1
    assert name not in memory("export", old)
    assert name.encode() not in old.read_bytes()
    assert list(vectors.load()) == ["a door"]


@pytest.mark.parametrize(
    "fault",
    [
        "format1.checksum = lambda *row, real=format1.checksum: os._exit(9) if len(row) == 4 else real(*row)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))",
    ],
)
def test_a_migration_that_is_killed_or_meets_a_full_disk_leaves_the_old_file_usable(memory, old, fault):
    script = f"""import aec, os, resource, signal
from aec.memory import format1
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
{fault}
aec.EpisodicMemory("old.db").forget(1)"""
    shown, ended = memory("show", old), subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.returncode == 9 or "disk full" in ended.stderr
    assert (memory("show", old), memory("stats", old, "--json")["format_version"]) == (shown, 1)
    push(old)
    assert memory("check", old, "--json")["episodes"] == 3

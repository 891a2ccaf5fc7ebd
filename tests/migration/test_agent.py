"""The files behind the fixtures of `test_cases.py`, as commit c625865 wrote them. It scores 1.00 on the desk."""

import lzma
import runpy
from pathlib import Path

import tool_tasks
from doubles import HashEncoder, RuleReader

import aec
from aec.memory.store import Store

HERE = Path(__file__).parent


def unpacked(name, folder):
    (folder / "m.db").write_bytes(lzma.decompress((HERE / f"{name}.db.xz").read_bytes()))
    return folder / "m.db"


def opened(path):
    return aec.Agent(memory=path, reader=RuleReader(), encoder=HashEncoder())


def test_a_format_1_memory_plays_as_before_and_after_it_is_migrated(tmp_path, capsys):
    path = unpacked("desk", tmp_path)
    desk, before = runpy.run_path(str(HERE.parents[1] / "examples/support_desk.py"))["SupportDesk"], path.read_bytes()
    with opened(path) as agent:
        assert aec.evaluate(agent, desk, 40).success >= 0.97
        assert path.read_bytes() == before
        agent.learn(desk, 300)
    with opened(path) as agent:
        assert aec.evaluate(agent, desk, 40).success >= 0.97
    store = Store.open(path)
    assert store.database.format_version == 2
    store.close()
    assert "plays worse" not in capsys.readouterr().err


def test_one_that_plays_worse_says_so_until_it_has_been_trained_as_much_again(tmp_path, capsys):
    path = unpacked("menus", tmp_path)
    for owed, frames in ((1000, 400), (600, 600)):
        with opened(path) as agent:
            assert f"aec train --frames {owed}" in capsys.readouterr().err
            agent.learn(tool_tasks.Scripted(tool_tasks.echo), frames)
    opened(path).close()
    assert "plays worse" not in capsys.readouterr().err

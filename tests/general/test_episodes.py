"""Episodes are the only truth, and any number of them run at once."""

import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest
from tool_tasks import Screen, Scripted, lockers, signals

import aec
from aec.memory import derived

CHANGED = partial(signals, meanings=("proceed", "slow", "stop"))


def test_an_agent_that_is_reopened_learns_as_one_that_stays_open(agent, tmp_path):
    with agent(memory=tmp_path / "m.db") as player:
        player.learn(Scripted(signals), 600)
    for _ in range(40):
        with agent(memory=tmp_path / "m.db") as player:
            player.learn(Scripted(CHANGED), 3)
    with agent(memory=tmp_path / "m.db") as player:
        assert aec.evaluate(player, Scripted(CHANGED), 50).success == 1


def test_one_memory_serves_two_meanings_of_a_name(agent):
    def abroad(rng):
        screen = next(game := CHANGED(rng))
        action = yield Screen("Obey the lamp, as they do abroad.", screen.text, screen.actions)
        with pytest.raises(StopIteration) as end:
            game.send(action)
        return end.value.value

    player = agent()
    player.learn([Scripted(signals), Scripted(abroad), Scripted(lockers)], 1500)
    assert [aec.evaluate(player, Scripted(task), 50).success for task in (signals, abroad, lockers)] == [1, 1, 1]


def test_copying_and_merging_counts_each_episode_once(agent, tmp_path):
    main, workers = tmp_path / "main.db", [tmp_path / f"{number}.db" for number in range(4)]
    with agent(memory=main) as player:
        player.learn(Scripted(signals), 10)
    for turn in range(5):
        for seed, worker in enumerate(workers):
            shutil.copy(main, worker)
            with agent(memory=worker) as player:
                player.learn(Scripted(signals), 10, seed=10 * turn + seed)
        derived.merge(workers, main)
    with agent(memory=main) as player:
        assert aec.evaluate(player, Scripted(signals), 50).success == 1
        assert sum(entry.count for entry in player.parts.memory.entries()) == player.parts.memory.frames == 210


def test_a_damaged_cache_is_rebuilt_and_reading_writes_nothing(agent, tmp_path):
    path, env = tmp_path / "m.db", Scripted(lockers)
    with agent(memory=path) as player:
        player.learn(env, 400)
    with closing(sqlite3.connect(path)) as sql, sql:
        assert sql.execute("UPDATE cached SET content = zeroblob(99)").rowcount == 1
    before = path.read_bytes()
    with agent(memory=path) as player:
        assert aec.evaluate(player, env, 50).success == 1
    assert path.read_bytes() == before


def test_an_open_agent_stops_using_what_is_forgotten(agent, run, tmp_path):
    env = Scripted(signals)
    with agent(memory=tmp_path / "m.db") as player:
        player.learn(env, 300)
        run("memory", "forget", "m.db", "--containing", "the lamp is", "--yes").check_returncode()
        assert aec.evaluate(player, env, 50).success < 0.6
    assert b"amber" not in (tmp_path / "m.db").read_bytes()


def test_eight_threads_give_no_wrong_answer_and_lose_no_episode(agent, tmp_path):
    def play(thread):
        env, wrong = Scripted(lockers), 0
        for seed in range(25):
            with player.episode(*env.reset(seed=1000 * thread + seed)) as episode:
                while not episode.ended:
                    action = episode.advise().action
                    episode.observe(*(step := env.step(action)), action=action)
            wrong += not step[1]
        return wrong

    with agent(memory=tmp_path / "m.db") as player:
        before = player.learn(Scripted(lockers), 600).episodes
        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(play, range(8))) == 0
    with agent(memory=tmp_path / "m.db") as player:
        assert len(list(player.parts.memory.log())) == before + 200


def test_two_threads_may_not_mix_one_loop(agent):
    env, player = Scripted(lockers), agent()
    player.begin(*env.reset(seed=0))
    with ThreadPoolExecutor(1) as pool:
        for call in (player.act, partial(player.begin, *Scripted(lockers).reset(seed=1))):
            with pytest.raises(aec.InputError, match=r"agent\.episode"):
                pool.submit(call).result()
    assert player.act() in env.screen.actions


def test_an_episode_that_is_left_early_is_kept_as_truncated(agent):
    env, player = Scripted(lockers), agent()
    with player.episode(*env.reset(seed=0)) as episode:
        with pytest.raises(aec.InputError, match="action="):
            episode.observe(*env.step("check weather"))
        episode.observe(*env.step("list bookings"), action="list bookings")
    [(_, recording)] = player.parts.memory.log()
    assert [(step.action, step.source, step.terminated) for step in recording.transitions] == [
        ("list bookings", "teacher", False)
    ]

"""Each method's update, against an example worked by hand."""

import math

import numpy as np
import pytest
import torch

import aec
from aec.baselines import text
from aec.baselines.necsa_drrn import Patterns
from aec.baselines.replay import Replay, Sample
from aec.baselines.tables import Table
from aec.core.records import Percept, Recording, Transition

ACTIONS = ("left", "right")
RNG = np.random.default_rng(0)


def seen(words):
    return Percept("get out", words, ACTIONS)


def state(words):
    return text.sentences([seen(words)], [])


def episode(first, *steps, terminated=True):
    """Each step is (action, reward, the text that follows)."""
    transitions = [
        Transition(action, seen(words), reward, last and terminated, last and not terminated)
        for index, (action, reward, words) in enumerate(steps)
        for last in [index == len(steps) - 1]
    ]
    return Recording(seen(first), tuple(transitions))


def method(name, **options):
    return aec.Agent(name, **options).policy.method


def fixed_q(table):
    return lambda states, actions: torch.tensor([table[pair] for pair in zip(states, actions, strict=True)])


def test_the_prompt_holds_the_last_three_observations_and_the_actions_between():
    recording = episode("a", ("left", 0, "b"), ("right", 0, "c"), ("left", 0, "d"))
    first, *_, last = (" ".join(pieces) for pieces in text.states(recording, text.prompt))
    assert first == "Actions: left, right Goal: get out Observation 0: a Action 0:"
    assert last.endswith(
        "get out Observation 0: b Action 0: right Observation 1: c Action 1: left Observation 2: d Action 2:"
    )


def test_drrn_loss():
    drrn = method("drrn", discount=0.5)
    drrn.target = fixed_q({(state("b"), "left"): -6.0, (state("b"), "right"): -2.0})
    batch = [Sample(state("a"), "left", 2.0, state("b"), ACTIONS), Sample(state("b"), "right", 4.0, state("c"), ())]
    # The targets are 2 + 0.5 * -2 = 1 and 4. Huber(0.5) = 0.125, and Huber(3) = 2.5.
    assert drrn.loss(torch.tensor([1.5, 1.0]), batch).item() == pytest.approx((0.125 + 2.5) / 2)


@pytest.mark.parametrize(("preset", "reward", "after"), [("published", 20, ()), ("tuned", 1, ACTIONS)])
def test_drrn_scales_rewards_and_ends_at_a_time_out_only_as_published(preset, reward, after):
    drrn = method("drrn", preset=preset)
    drrn.learn(episode("a", ("left", 1, "b"), terminated=False), RNG, 0)
    [step] = drrn.replay.sample(1, RNG)
    assert (step.value, step.next_actions) == (reward, after)


def test_published_drrn_takes_a_gradient_step_every_128_frames():
    drrn = method("drrn", preset="published")
    for frames in range(0, 400, 100):
        drrn.learn(episode("a", *[("left", 0, "a")] * 100), RNG, frames)
    assert {int(each["step"]) for each in drrn.optimiser.state.values()} == {3}


@pytest.mark.parametrize("preset", ["published", "tuned"])
def test_drrn_acts_on_the_values_that_it_trains(preset):
    drrn = method("drrn", preset=preset)
    states = [drrn.describe([seen(words)], []) for words in ("", "a door.\nA long dark hall leads north", "x " * 90)]
    for number in range(2):
        trained = drrn.network([each for each in states for _ in ACTIONS], ACTIONS * len(states))
        acted = np.concatenate([drrn.values(each, ACTIONS) for each in states])
        assert acted == pytest.approx(trained.detach().numpy(), abs=1e-5)
        drrn.update([Sample(states[1], "left", 5.0, states[0], ())], number)


def test_the_horizon_skips_only_tokens_that_the_gru_has_forgotten():
    encoder = method("drrn", preset="published").network.states
    states = [(" ".join(map(str, RNG.integers(50, size=150))),) for _ in range(8)]
    whole = encoder([encoder.read(each) for each in states])
    encoder.measure_horizon(states, 1e-4)
    assert len(encoder.read(states[0])) < 50
    assert (encoder([encoder.read(each) for each in states]) - whole).abs().max() < 1e-4

    encoder.gru.gru.bias_hh_l0.data[128:256] += 5  # update gates that hold on to the state
    encoder.measure_horizon(states, 1e-4)
    assert len(encoder.read(states[0])) == 150


def test_em_drrn_loss():
    em = method("em-drrn", discount=0.5, memory_weight=0.1)
    em.learn(episode("a", ("left", 0, "b"), ("right", 8, "c")), RNG, 0)
    em.learn(episode("a", ("left", 1, "c")), RNG, 2)
    batch = [Sample(state("a"), "left", 1.0, state("c"), ()), Sample(state("new"), "left", 3.0, state("c"), ())]
    # H(a, left) = max(0.5 * 8, 1) = 4, and Huber(3) = 2.5. The second state misses, and has only Huber(2) = 1.5.
    assert em.loss(torch.tensor([1.0, 1.0]), batch).item() == pytest.approx((0 + 1.5) / 2 + 0.1 * 2.5 / 2)


def test_necsa_scores():
    patterns = Patterns()
    patterns.add([1, 2], 4.0)
    patterns.add([2, 3], 0.0)
    # The mean returns are 4, 2 and 0, so the scores are 1, 0.5 and 0.
    assert [patterns.advantage(pattern) for pattern in (1, 2, 3, 4)] == [0.5, 0, -0.5, 0]


def test_necsa_cells():
    necsa = method("necsa-drrn", bins=4)
    necsa.projection = np.array([[0.1], [0.1]], np.float32)
    cells = necsa.cells(np.array([[-1, -1], [-1, -0.2], [-1, 0.2], [0.1, 0], [0.6, 0.6], [1, 1]]))
    assert [sorted(set(cells)).index(cell) for cell in cells] == [0, 0, 1, 2, 3, 3]


def test_necsa_revises_the_rewards_of_patterns_that_it_has_met():
    necsa = method("necsa-drrn", bonus=0.1, bins=4000)
    good, bad = episode("a", ("left", 0, "b"), ("left", 2, "c")), episode("a", ("right", 0, "b"), ("left", 0, "c"))
    assert (necsa.rewards(good), necsa.rewards(bad)) == ([0, 2], [0, 0])
    assert necsa.rewards(good) == pytest.approx([0.05, 2])
    assert necsa.rewards(bad) == pytest.approx([-0.05, 0])


def test_mfec_keeps_the_best_return_and_averages_neighbours():
    mfec = method("mfec", discount=0.5, neighbours=2)
    mfec.learn(episode("a red door", ("left", 0, "a red gate"), ("left", 8, "out")), RNG, 0)
    mfec.learn(episode("a red door", ("left", 1, "out")), RNG, 2)
    mfec.learn(episode("some quite different words here", ("left", -50, "out")), RNG, 3)
    assert mfec.values(state("a red door"), ACTIONS).tolist() == [4, 0]
    assert mfec.values(state("a red hatch"), ACTIONS).tolist() == [(4 + 8) / 2, 0]


def test_nec_lookup_and_loss():
    nec = method("nec", key_width=1, neighbours=2, delta=1.0)
    for name, (key, value) in enumerate([(0, 2), (3, 9), (10, 100)]):
        nec.tables.put("left", name, np.array([key], np.float32), value)
    key = torch.tensor([[1.0]], requires_grad=True)
    nec.network = lambda states: key
    loss = nec.loss([Sample(state("a"), "left", 1.0, state("b"), ())])
    loss.backward()
    # The weights are 1/2 and 1/5, so Q = (1 + 1.8) / 0.7 = 4. Their slopes are -1/2 and 4/25.
    assert loss.item() == pytest.approx((4 - 1) ** 2)
    assert key.grad.item() == pytest.approx(2 * 3 * (-0.5 * (2 - 4) + 0.16 * (9 - 4)) / 0.7)


def test_nec_targets_and_writes():
    nec = method("nec", discount=0.5, return_steps=2, table_rate=0.25)
    nec.learn(episode("c", ("right", 8, "out")), RNG, 0)
    steps = [("left", 1, "b"), ("left", 2, "c"), ("right", 4, "out")]
    ended, cut_off = episode("a", *steps), episode("a", *steps, terminated=False)
    # Every state's best value is 8, the only one stored.
    assert nec.targets(ended, text.states(ended, text.sentences)) == pytest.approx([1 + 1 + 2, 2 + 2, 4])
    assert nec.targets(cut_off, text.states(cut_off, text.sentences)) == pytest.approx([4, 2 + 2 + 2, 4 + 4])
    nec.learn(ended, RNG, 1)
    assert nec.tables["right"].get(text.digest(state("c")), math.nan) == 8 + 0.25 * (4 - 8)
    assert nec.tables["left"].get(text.digest(state("a")), math.nan) == pytest.approx(4)


def test_a_full_table_gives_up_the_state_written_longest_ago():
    table = Table(1, capacity=2)
    for name in (1, 2, 1, 3):
        table.put(name, np.array([name], np.float32), name)
    assert [name in table for name in (1, 2, 3)] == [True, False, True]
    assert table.values[table.nearest(np.array([2.9], np.float32), 1)].tolist() == [3]


def test_a_full_replay_gives_up_its_oldest_episodes():
    replay, restored = Replay(4, text.sentences), Replay(4, text.sentences)
    for value in range(3):
        replay.add(episode("a", ("left", 0, "b"), ("left", 0, "c")), [value, value])
    restored.restore(replay.tensors())
    assert len(restored) == 4
    assert {step.value for step in restored.sample(100, RNG)} == {1, 2}

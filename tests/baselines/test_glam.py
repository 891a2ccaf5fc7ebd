import math

import numpy as np
import pytest
import torch
from word_task import WordTask

import aec
from aec.baselines.glam import Played
from aec.core.errors import InputError, RunError
from aec.core.records import Percept, Recording, Transition


@pytest.fixture(scope="module")
def glam():
    return aec.Agent("glam", preset="published", discount=0.5, gae_lambda=0.5, reward_scale=2).policy.method


def test_an_actions_score_is_the_models_log_likelihood_of_it(glam):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    pieces, actions = ("Translate to German:", "Thank you"), ("Danke", "a green bicycle with a bell")
    scores = []
    for action in actions:
        labels = tokenizer(action, return_tensors="pt").input_ids
        loss = glam.scorer.model(**tokenizer(" ".join(pieces), return_tensors="pt"), labels=labels).loss
        scores.append(-loss.item() * labels.numel())
    expected = torch.tensor(scores).log_softmax(0).tolist()
    assert expected[0] > expected[1] + 10
    assert glam.values(pieces, actions).tolist() == pytest.approx(expected, abs=1e-3)

    longer = (("A much longer prompt, which makes the other one need padding.",), ("x", "y", "z"))
    [_, (batched, _)] = glam.scorer([longer, (pieces, actions)], per_token=False)
    assert batched.tolist() == pytest.approx(expected, abs=1e-3)


def test_advantages(glam, monkeypatch):
    first, second, last = (Percept("go", words, ("a", "b")) for words in ("one", "two", "three"))
    steps = Transition("b", second, 0, False, False), Transition("a", last, 3, False, True)
    monkeypatch.setattr(glam, "_known", lambda question: (np.array([-1, -2]), 4.0 if "two" in question[0] else 1.0))
    played = glam.appraise(Recording(first, steps))
    # The errors are 0 + 0.5 * 4 - 1 = 1 and 2 * 3 - 4 = 2. As published, a time-out ends the episode.
    assert [(step.advantage, step.target, step.log_probability) for step in played] == [(1.5, 2.5, -2), (2, 6, -1)]


@pytest.mark.parametrize(("advantage", "gain"), [(2, 1.2 * 2), (-2, 2 * -2)])
def test_loss(glam, advantage, gain):
    step = Played(((), ()), 0, math.log(0.25), value=1.0, advantage=advantage, target=3.0)
    loss = glam.loss(step, torch.tensor([0.5, 0.5]).log(), torch.tensor(2.0))
    # The ratio is 2, and is clipped only where that lowers the gain. The value is clipped to 1.2.
    assert loss.item() == pytest.approx(-gain + 0.5 * 1.8**2 - 0.01 * math.log(2))


def test_too_many_actions_are_refused(glam):
    with pytest.raises(InputError, match="at most 256 actions"):
        glam.values(("Choose",), tuple(map(str, range(300))))


def test_learns_across_runs_and_counts_its_calls(tmp_path):
    path, env = tmp_path / "weights", WordTask()
    aec.Agent("glam", memory=path, rollout_frames=32).learn(env, 20)
    agent = aec.Agent(memory=path)
    assert agent.policy.method.entries == 20
    result = agent.learn(env, 300)
    assert result.roles["policy"].calls > 0 and result.roles["update"].calls > 0
    scored = aec.evaluate(aec.Agent(memory=path), env, 100)
    assert scored.success >= 0.95
    assert scored.model_calls == 4  # two words, and two orders of the actions
    with pytest.raises(RunError, match="cap of 1 model calls"):
        aec.evaluate(aec.Agent(memory=path, max_model_calls=1), env, 100)


def test_refuses_a_server_and_a_model_that_is_not_t5():
    with pytest.raises(InputError, match="cannot use a server"):
        aec.Agent("glam", base_url="unused")
    with pytest.raises(InputError, match="type t5"):
        aec.Agent("glam", model="sentence-transformers/all-MiniLM-L6-v2").learn(WordTask(), 1)

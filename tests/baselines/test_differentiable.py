import json

import msgspec
import numpy as np
import pytest
import torch
from safetensors.torch import load_file

from aec.baselines.differentiable import addressing, tasks
from aec.baselines.differentiable.experiment import make_network, train
from aec.baselines.differentiable.records import Outcome, Plan
from aec.core.errors import InputError


def one(*values):
    """A batch of one."""
    return torch.tensor([values], dtype=torch.float32)


def close(found, *expected):
    return torch.allclose(found, one(*expected), atol=1e-4)


def test_content_reads_and_erase_and_add_writes():
    memory = one([2, 0], [0, 4])
    assert close(addressing.by_content(memory, one(5, 0), one(np.log(3))), 0.75, 0.25)
    assert close(addressing.read(memory, one(0.75, 0.25)), 1.5, 1)
    assert close(addressing.write(memory, one(1, 0.5), erase=one(1, 0.5), add=one(6, 2)), [6, 2], [3, 4])


def test_shifting_wraps_round_and_sharpening_normalises():
    assert close(addressing.shift(one(0, 0, 0, 1), one(0.1, 0.2, 0.7)), 0.7, 0, 0.1, 0.2)
    assert close(addressing.sharpen(one(0.25, 0.75), one(2)), 0.1, 0.9)


def test_allocation_prefers_the_least_used_slots():
    usage = addressing.update_usage(one(0, 0.8, 0.6), written=one(0.5, 0, 0.5), free=one(0.75), was_read=one(0, 1, 0))
    assert close(usage, 0.5, 0.2, 0.8)
    assert close(addressing.allocate(usage), 0.5 * 0.2, 0.8, 0.2 * 0.2 * 0.5)


def test_links_record_the_order_of_writing():
    links, precedence = torch.zeros(1, 3, 3), one(0, 0, 0)
    for written in (one(0, 0, 1), one(1, 0, 0), one(0, 0.5, 0)):
        links, precedence = addressing.update_links(links, precedence, written)
    assert close(links, [0, 0, 1], [0.5, 0, 0], [0, 0, 0])
    assert close(precedence, 0.5, 0.5, 0)


def test_recall_asks_for_the_item_after_the_cue():
    inputs, targets = tasks.recall(4, 20, np.random.default_rng(0))
    for sequence, [answer] in zip(inputs.swapaxes(0, 1).tolist(), targets.swapaxes(0, 1).tolist(), strict=True):
        *items, cue, _ = (row[:-1] for row in sequence)
        assert items.count(cue) == 1 and items[items.index(cue) + 1] == answer


@pytest.mark.parametrize("model", ["ntm", "dnc"])
def test_learns_to_copy(model):
    outcome, _ = train(Plan(model, steps=450, attempts=1))
    assert outcome.error_at_training_length < 0.05  # an LSTM alone gets 0.4


def test_a_run_repeats():
    first, second = (train(Plan("dnc", "recall", length=2, steps=5))[0] for _ in range(2))
    assert (first.errors, first.example) == (second.errors, second.example)


def test_the_command_writes_a_result_weights_and_a_picture(run, tmp_path):
    done = run("differentiable", "--model", "dnc", "--steps", 3, "--length", 2, "--out", "my runs/é", "--json")
    result, weights, picture = (tmp_path / name for name in json.loads(done.stdout)["files"])
    outcome = msgspec.json.decode(result.read_bytes(), type=Outcome)
    assert list(outcome.errors) == [1, 2, 3, 4]
    make_network(outcome.plan).load_state_dict(load_file(weights))
    assert picture.read_bytes().startswith(b"\x89PNG")


def test_the_command_refuses_a_bad_plan_before_it_writes(run, tmp_path):
    refused = run("differentiable", "--model", "gru", "--out", "runs")
    assert (refused.returncode, list(tmp_path.iterdir())) == (2, [])
    assert "'gru'" in refused.stderr


def test_a_dnc_with_tied_keys_first_reads_by_what_it_writes():
    network = make_network(Plan("dnc", tied_keys=True))
    _, key, _, written, *_ = network.commands(torch.rand(3, 64)).split(network.command_widths(), dim=1)
    assert torch.allclose(key, written)
    with pytest.raises(InputError, match="--model dnc"):
        Plan("ntm", tied_keys=True)

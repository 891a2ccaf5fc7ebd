"""Train one network on one task, and test it on sequences up to twice as long."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import replace
from math import inf
from time import process_time

import numpy as np

from aec.baselines import training
from aec.baselines.differentiable.records import Example, Outcome, Plan
from aec.baselines.differentiable.tasks import BITS, TASKS, Batch
from aec.core.errors import needs_extra

with needs_extra("baselines", "A differentiable memory"):
    import torch
    from torch import Tensor, nn
    from torch.nn.functional import binary_cross_entropy_with_logits

    from aec.baselines.differentiable.networks import Dnc, Lstm, Ntm, Trace

MAX_GRADIENT_NORM = 0.1
TEST_SEQUENCES = 200
VALIDATION_SEQUENCES = 64
VALIDATION_PERIOD = 50
SOLVED = 0.01
SEED_STRIDE = 1_000_003


def make_network(plan: Plan) -> nn.Module:
    with training.seeded(plan.seed % 2**32):
        if plan.model == "lstm":
            return Lstm(BITS + 1, BITS, plan.width)
        network = {"ntm": Ntm, "dnc": Dnc}[plan.model](BITS + 1, BITS, plan.width, plan.slots, plan.slot_width)
    if plan.tied_keys and isinstance(network, Dnc):
        network.tie_keys()
    return network


@training.one_thread()
def train(plan: Plan, device: str = "auto", stepped: Callable[[], object] = lambda: None) -> tuple[Outcome, nn.Module]:
    """`stepped` is called after each gradient step."""
    began, task = process_time(), TASKS[plan.task]
    rng, test_rng = np.random.default_rng(plan.seed % 2**32).spawn(2)
    # Some first weights never find the memory, so a run that ends unsolved begins again from others.
    fits = []
    for attempt in range(plan.attempts):
        network = make_network(replace(plan, seed=plan.seed + attempt * SEED_STRIDE))
        curve = _fit(network.to(training.pick_device(device, small=True)), plan, rng, stepped)
        fits.append((min(error for _, error in curve), curve, network))
        if fits[-1][0] < SOLVED:
            break
    _, curve, network = min(fits, key=lambda fit: fit[0])
    with torch.no_grad():
        lengths = range(1, 2 * plan.length + 1)
        errors = {length: _error(*_run(network, task(length, TEST_SEQUENCES, test_rng))[1:]) for length in lengths}
        example = _example(network, task(plan.length, 1, test_rng))
    parameters = sum(weight.numel() for weight in network.parameters())
    at_length, at_double = errors[plan.length], errors[2 * plan.length]
    seconds = process_time() - began
    return Outcome(plan, parameters, seconds, at_length, at_double, errors, curve, example, len(fits)), network


def _fit(
    network: nn.Module, plan: Plan, rng: np.random.Generator, stepped: Callable[[], object]
) -> list[tuple[int, float]]:
    """Soft addressing can lose what it has learned in a few steps, so the weights that validated best are kept."""
    task = TASKS[plan.task]
    optimiser = torch.optim.Adam(network.parameters(), plan.learning_rate, amsgrad=True, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 3 * (1 - step / plan.steps)))
    validation = task(plan.length, VALIDATION_SEQUENCES, rng)
    curve, lowest, best = [], inf, network.state_dict()
    for step in range(1, plan.steps + 1):
        _, logits, targets = _run(network, task(int(rng.integers(plan.length)) + 1, plan.batch_size, rng))
        binary_cross_entropy_with_logits(logits, targets).backward()
        training.descend(optimiser, MAX_GRADIENT_NORM)
        schedule.step()
        stepped()
        if step % VALIDATION_PERIOD == 0 or step == plan.steps:
            with torch.no_grad():
                _, logits, targets = _run(network, validation)
            curve.append((step, _error(logits, targets)))
            if (loss := float(binary_cross_entropy_with_logits(logits, targets))) < lowest:
                lowest, best = loss, deepcopy(network.state_dict())
    network.load_state_dict(best)
    return curve


def _run(network: nn.Module, batch: Batch) -> tuple[Trace, Tensor, Tensor]:
    """The whole trace, the logits of the answer's steps, and their targets."""
    inputs, targets = (torch.as_tensor(array, device=next(network.parameters()).device) for array in batch)
    trace = network(inputs)
    return trace, trace.logits[-len(targets) :], targets


def _error(logits: Tensor, targets: Tensor) -> float:
    return float(((logits > 0) != targets.bool()).float().mean())


def _example(network: nn.Module, batch: Batch) -> Example:
    trace, logits, targets = _run(network, batch)
    parts = torch.as_tensor(batch[0]), targets, logits.sigmoid(), trace.reads, trace.writes
    return Example(*(part[:, 0].cpu().double().round(decimals=3).tolist() for part in parts))

"""Train one network on one task, and test it on sequences up to twice as long."""

from collections.abc import Callable
from statistics import fmean
from time import process_time

import numpy as np

from aec.baselines import training
from aec.baselines.differentiable.records import Example, Outcome, Plan
from aec.baselines.differentiable.tasks import BITS, TASKS, Batch
from aec.core.errors import needs_extra

with needs_extra("baselines", "A differentiable memory"):
    import torch
    from torch import Tensor, nn

    from aec.baselines.differentiable.networks import Dnc, Lstm, Ntm, Trace

MAX_GRADIENT_NORM = 1.0
TEST_SEQUENCES = 200
CURVE_PERIOD = 50


def make_network(plan: Plan) -> nn.Module:
    with training.seeded(plan.seed % 2**32):
        if plan.model == "lstm":
            return Lstm(BITS + 1, BITS, plan.width)
        return {"ntm": Ntm, "dnc": Dnc}[plan.model](BITS + 1, BITS, plan.width, plan.slots, plan.slot_width)


@training.one_thread()
def train(plan: Plan, device: str = "auto", stepped: Callable[[], object] = lambda: None) -> tuple[Outcome, nn.Module]:
    """`stepped` is called after each gradient step."""
    began, task = process_time(), TASKS[plan.task]
    network = make_network(plan).to(training.pick_device(device, small=True))
    optimiser = torch.optim.Adam(network.parameters(), plan.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: min(1, 3 * (1 - step / plan.steps)))
    rng, test_rng = np.random.default_rng(plan.seed % 2**32).spawn(2)

    history = []
    for step in range(plan.steps):
        # Sequences start short, and reach their full length halfway through.
        longest = min(plan.length, 2 + 2 * plan.length * step // plan.steps)
        _, logits, targets = _run(network, task(int(rng.integers(longest)) + 1, plan.batch_size, rng))
        nn.functional.binary_cross_entropy_with_logits(logits, targets).backward()
        training.descend(optimiser, MAX_GRADIENT_NORM)
        schedule.step()
        history.append(_error(logits, targets))
        stepped()

    with torch.no_grad():
        lengths = range(1, 2 * plan.length + 1)
        errors = {length: _error(*_run(network, task(length, TEST_SEQUENCES, test_rng))[1:]) for length in lengths}
        example = _example(network, task(plan.length, 1, test_rng))
    curve = [
        (min(first + CURVE_PERIOD, plan.steps), fmean(history[first : first + CURVE_PERIOD]))
        for first in range(0, plan.steps, CURVE_PERIOD)
    ]
    parameters = sum(weight.numel() for weight in network.parameters())
    seconds = process_time() - began
    return Outcome(
        plan, parameters, seconds, errors[plan.length], errors[2 * plan.length], errors, curve, example
    ), network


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

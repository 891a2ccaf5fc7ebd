"""What every torch baseline needs: a device, a seed, a gradient step, and its state as arrays."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.core.errors import RunError, needs_extra

with needs_extra("baselines", "This baseline"):
    import torch
    from torch import Tensor, nn

    from aec.language.device import torch_device


def pick_device(name: str, *, small: bool) -> torch.device:
    """`auto` keeps a `small` network on the CPU, where its many short steps cost less than kernel launches."""
    return torch_device("cpu" if small and name == "auto" else name)


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Modules made inside draw their weights from `seed`. torch's own generator is left as it was."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Small matrices gain nothing from threads, and sums must not depend on the number of cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def descend(optimiser: torch.optim.Optimizer, max_norm: float) -> None:
    """Take one step on the gradients that have built up, and clear them."""
    parameters = [parameter for group in optimiser.param_groups for parameter in group["params"]]
    finite = nn.utils.clip_grad_norm_(parameters, max_norm).isfinite()
    if finite:
        optimiser.step()
    optimiser.zero_grad()
    if not finite:
        raise RunError("Training diverged: a gradient is not finite. Lower the learning rate, or the rewards' scale.")


def as_arrays(tensors: Mapping[str, Tensor]) -> Tensors:
    return {name: tensor.contiguous().numpy(force=True) for name, tensor in tensors.items()}


def as_tensors(arrays: Tensors) -> dict[str, Tensor]:
    return {name: torch.from_numpy(array) for name, array in arrays.items()}


def optimiser_arrays(optimiser: torch.optim.Optimizer) -> Tensors:
    return nest(**{str(number): as_arrays(state) for number, state in optimiser.state_dict()["state"].items()})


def restore_optimiser(optimiser: torch.optim.Optimizer, arrays: Tensors) -> None:
    numbers = {name.partition("/")[0] for name in arrays}
    state = {int(number): as_tensors(unnest(arrays, number)) for number in numbers}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": state})

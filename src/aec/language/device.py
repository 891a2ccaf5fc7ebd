"""Where torch models run."""

import torch

from aec.core.errors import InputError, first_line


def torch_device(name: str) -> torch.device:
    """The device that `--device` names. "auto" is a GPU where there is one."""
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = first_line(error)[:120]
        raise InputError(f"The device {name!r} cannot be used ({cause}). Try --device auto or cpu.") from error

"""How heads find, read and write the rows of a memory of shape (batch, slots, width)."""

import torch
from torch import Tensor


def by_content(memory: Tensor, key: Tensor, strength: Tensor) -> Tensor:
    """softmax(strength * cosine(key, row))"""
    lengths = (memory.square().sum(dim=2) + 1e-6) * (key.square().sum(dim=1, keepdim=True) + 1e-6)
    return (strength * (memory * key[:, None]).sum(dim=2) * lengths.rsqrt()).softmax(dim=1)


def read(memory: Tensor, weights: Tensor) -> Tensor:
    return (weights[..., None] * memory).sum(dim=1)


def write(memory: Tensor, weights: Tensor, erase: Tensor, add: Tensor) -> Tensor:
    """M * (1 - w e') + w a'"""
    return memory + weights[..., None] * (add[:, None] - memory * erase[:, None])


def shift(weights: Tensor, moves: Tensor) -> Tensor:
    """Circular convolution. `moves` holds the shares that go one slot back, stay, and go one slot on."""
    back, stay, on = moves.split(1, dim=1)
    return back * weights.roll(-1, dims=1) + stay * weights + on * weights.roll(1, dims=1)


def sharpen(weights: Tensor, power: Tensor) -> Tensor:
    """w ** power, normalised. It is taken in logarithms, where a high power cannot underflow."""
    return (power * (weights + 1e-12).log()).softmax(dim=1)


def update_usage(usage: Tensor, written: Tensor, free: Tensor, was_read: Tensor) -> Tensor:
    """Writing to a slot uses it, and reading from it may free it."""
    return (usage + written - usage * written) * (1 - free * was_read)


def allocate(usage: Tensor) -> Tensor:
    """In order of rising usage, each slot gets (1 - its usage) times the product of the usages before it."""
    ordered, order = (1e-6 + (1 - 1e-6) * usage).sort(dim=1, stable=True)
    before = torch.cat([torch.ones_like(ordered[:, :1]), ordered[:, :-1]], dim=1).cumprod(dim=1)
    return torch.zeros_like(usage).scatter(1, order, (1 - ordered) * before)


def update_links(links: Tensor, precedence: Tensor, written: Tensor) -> tuple[Tensor, Tensor]:
    """links[i, j] is how far slot i was written just after slot j, and precedence[j] how far j was written last."""
    rows, columns = written[:, :, None], written[:, None, :]
    links = (1 - rows - columns) * links + rows * precedence[:, None, :]
    links = links * (1 - torch.eye(links.shape[1], device=links.device))
    return links, (1 - written.sum(dim=1, keepdim=True)) * precedence + written

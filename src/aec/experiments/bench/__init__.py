"""Benchmarks. Each module has `run(large)`, and each figure is a ratio of two things measured in that run."""

from msgspec import Struct


class Ratio(Struct, frozen=True):
    """`ours` beside a `reference`, both in `unit`. `target` states the aim for their ratio, such as "<= 1.5"."""

    name: str
    ours: float
    reference: float
    unit: str
    target: str = ""

    @property
    def ratio(self) -> float:
        return self.ours / self.reference

"""What is asked of a training run, and what comes of it. Reading these needs no torch."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, to_builtins

from aec.baselines.options import Count, Positive, Width
from aec.core.errors import InputError
from aec.core.settings import setting

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Plan:
    model: Literal["ntm", "dnc", "lstm"] = setting("ntm", "The network: ntm, dnc, or lstm as a control.")
    task: Literal["copy", "recall"] = setting("copy", "copy a sequence, or recall the item that followed a cue.")
    length: Annotated[int, Meta(ge=2, le=64)] = setting(10, "The longest sequence in training.")
    steps: Count = setting(1200, "Gradient steps.")
    attempts: Count = setting(3, "Fresh starts allowed, while over 1% of the validation bits stay wrong.")
    seed: int = setting(0, "Fixes the weights and the sequences.")
    width: Width = setting(64, "The width of the LSTM.")
    slots: Annotated[int, Meta(ge=3, le=512)] = setting(32, "The memory's rows.")
    slot_width: Annotated[int, Meta(ge=1, le=512)] = setting(12, "The memory's columns.")
    tied_keys: bool = setting(False, "Start the DNC's read key equal to what it writes, which recall needs.")
    batch_size: Width = setting(16, "Sequences in each gradient step.")
    learning_rate: Positive = setting(5e-3, "Adam's step size, which falls to zero over the last third of the steps.")

    def __post_init__(self) -> None:
        if self.tied_keys and self.model != "dnc":
            raise InputError("Only the DNC has tied keys. Give --model dnc, or leave the option out.")


class Example(Struct, frozen=True):
    """One sequence, a row for each time step. The answer's rows are the last ones. An LSTM has no reads or writes."""

    inputs: list[list[float]]
    targets: list[list[float]]
    outputs: list[list[float]]
    reads: list[list[float]]
    writes: list[list[float]]


class Outcome(Struct, frozen=True):
    """An error is the share of the answer's bits that are wrong.

    `curve` has it by step, on validation sequences of the full training length.
    `errors` has it on fresh sequences, by length, up to twice that.
    """

    plan: Plan
    parameters: int
    seconds: float
    error_at_training_length: float
    error_at_double_length: float
    errors: dict[int, float]
    curve: list[tuple[int, float]]
    example: Example
    attempts: int = 1
    format_version: int = FORMAT_VERSION

    def summary(self) -> dict[str, Any]:
        """Every field but the curve and the example, as plain data."""
        return {name: value for name, value in to_builtins(self).items() if name not in ("curve", "example")}

"""An LSTM controller with one write head and one read head, and the LSTM alone. Sequences are (time, batch, ...)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from aec.baselines.differentiable import addressing


class Trace(NamedTuple):
    """The output's logits, and the heads' weights over the slots."""

    logits: Tensor
    reads: Tensor
    writes: Tensor


class State(NamedTuple):
    """A memory between steps. Only the DNC uses the last three."""

    memory: Tensor
    reads: Tensor
    writes: Tensor
    usage: Tensor
    links: Tensor
    precedence: Tensor


class Lstm(nn.Module):
    """The control: all that it remembers must fit in its recurrent state."""

    def __init__(self, inputs: int, outputs: int, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, width)
        self.output = nn.Linear(width, outputs)

    def forward(self, sequence: Tensor) -> Trace:
        no_slots = sequence[..., :0]
        return Trace(self.output(self.lstm(sequence)[0]), no_slots, no_slots)


class MemoryNetwork(nn.Module):
    """At each step the controller sees the input and the last read, and gives `access` its commands."""

    def __init__(self, inputs: int, outputs: int, width: int, slots: int, slot_width: int) -> None:
        super().__init__()
        self.slots, self.slot_width = slots, slot_width
        self.controller = nn.LSTMCell(inputs + slot_width, width)
        self.commands = nn.Linear(width, sum(self.command_widths()))
        self.output = nn.Linear(width + slot_width, outputs)

    def command_widths(self) -> list[int]:
        raise NotImplementedError

    def access(self, state: State, *commands: Tensor) -> State:
        """Write, and move the read head."""
        raise NotImplementedError

    def start(self, batch: int) -> State:
        blank = self.output.weight.new_zeros
        weights = blank(batch, self.slots)
        memory, links = blank(batch, self.slots, self.slot_width), blank(batch, self.slots, self.slots)
        return State(memory, weights, weights, weights, links, weights)

    def forward(self, sequence: Tensor) -> Trace:
        state, recurrent = self.start(sequence.shape[1]), None
        found = addressing.read(state.memory, state.reads)
        steps = []
        for inputs in sequence:
            recurrent = self.controller(torch.cat([inputs, found], dim=1), recurrent)
            state = self.access(state, *self.commands(recurrent[0]).split(self.command_widths(), dim=1))
            found = addressing.read(state.memory, state.reads)
            steps.append((torch.cat([recurrent[0], found], dim=1), state.reads, state.writes))
        features, reads, writes = map(torch.stack, zip(*steps, strict=True))
        return Trace(self.output(features), reads, writes)


class Ntm(MemoryNetwork):
    """The neural Turing machine (Graves et al., 2014). A head moves by content, and by shifting from where it was."""

    def __init__(self, inputs: int, outputs: int, width: int, slots: int, slot_width: int) -> None:
        super().__init__(inputs, outputs, width, slots, slot_width)
        # Blurred heads make the memory useless, and then the controller may learn to do without it. So both heads
        # start out sharp and moving by location, and the write head leans to the next slot.
        write_head, read_head, *_ = self.commands.bias.detach().split(self.command_widths())
        write_head[slot_width:] = torch.tensor([0, -4, 0, 0, 2, 1])
        read_head[slot_width:] = torch.tensor([0, -4, 0, 0, 0, 1])

    def command_widths(self) -> list[int]:
        head = self.slot_width + 6
        return [head, head, self.slot_width, self.slot_width]

    def start(self, batch: int) -> State:
        state = super().start(batch)
        first_slot = state.reads.clone()
        first_slot[:, 0] = 1
        return state._replace(reads=first_slot, writes=first_slot)

    def access(self, state: State, *commands: Tensor) -> State:
        write_head, read_head, erase, add = commands
        writes = self._move(state.memory, state.writes, write_head)
        memory = addressing.write(state.memory, writes, erase.sigmoid(), add)
        return state._replace(memory=memory, writes=writes, reads=self._move(memory, state.reads, read_head))

    def _move(self, memory: Tensor, previous: Tensor, command: Tensor) -> Tensor:
        key, strength, gate, moves, power = command.split([self.slot_width, 1, 1, 3, 1], dim=1)
        weights = previous.lerp(addressing.by_content(memory, key, softplus(strength)), gate.sigmoid())
        return addressing.sharpen(addressing.shift(weights, moves.softmax(dim=1)), 1 + softplus(power))


class Dnc(MemoryNetwork):
    """The differentiable neural computer (Graves et al., 2016). It writes to free slots, and reads in their order."""

    def __init__(self, inputs: int, outputs: int, width: int, slots: int, slot_width: int) -> None:
        super().__init__(inputs, outputs, width, slots, slot_width)
        # As in the NTM, the heads start out sharp: writes go to free slots, and reads by content or forward.
        *_, strengths, gates, modes = self.commands.bias.detach().split(self.command_widths())
        strengths[:] = 8
        gates[:] = torch.tensor([-3, 4, 3])
        modes[:] = torch.tensor([-2, 0, 0])

    def tie_keys(self) -> None:
        """With its key equal to what it writes, a read finds like inputs from the start. Training then parts them."""
        for weights in (self.commands.weight, self.commands.bias):
            _, read_key, _, add, *_ = weights.detach().split(self.command_widths())
            read_key[:] = add

    def command_widths(self) -> list[int]:
        return [self.slot_width] * 4 + [2, 3, 3]

    def access(self, state: State, *commands: Tensor) -> State:
        write_key, read_key, erase, add, strengths, gates, modes = commands
        write_strength, read_strength = softplus(strengths).split(1, dim=1)
        free_gate, allocation_gate, write_gate = gates.sigmoid().split(1, dim=1)

        usage = addressing.update_usage(state.usage, state.writes, free_gate, state.reads)
        similar = addressing.by_content(state.memory, write_key, write_strength)
        writes = write_gate * similar.lerp(addressing.allocate(usage), allocation_gate)
        memory = addressing.write(state.memory, writes, erase.sigmoid(), add)
        links, precedence = addressing.update_links(state.links, state.precedence, writes)

        earlier = (links * state.reads[:, :, None]).sum(dim=1)
        later = (links * state.reads[:, None, :]).sum(dim=2)
        back, content, on = modes.softmax(dim=1).split(1, dim=1)
        reads = back * earlier + content * addressing.by_content(memory, read_key, read_strength) + on * later
        return State(memory, reads, writes, usage, links, precedence)

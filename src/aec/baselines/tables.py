"""The episodic baselines' memory: for each action, a table of states with their keys and values."""

import numpy as np
from numpy.typing import NDArray

from aec.baselines.checkpoint import Tensors, nest, unnest
from aec.baselines.policy import Floats
from aec.baselines.replay import pack, unpack


class Table:
    """States are named by their digests. A full table gives up the one that was written longest ago."""

    def __init__(self, width: int, capacity: int) -> None:
        self._capacity = capacity
        self._rows: dict[int, int] = {}  # in the order of writing
        self.keys: Floats = np.zeros((0, width), np.float32)
        self.values: Floats = np.zeros(0, np.float32)
        self._norms: Floats = np.zeros(0, np.float32)

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, state: int, default: float) -> float:
        row = self._rows.get(state)
        return default if row is None else float(self.values[row])

    def __contains__(self, state: int) -> bool:
        return state in self._rows

    def put(self, state: int, key: Floats, value: float) -> None:
        if state in self._rows:
            row = self._rows.pop(state)
        elif len(self) >= self._capacity:
            row = self._rows.pop(next(iter(self._rows)))
        elif (row := len(self)) == len(self.values):
            self._grow()
        self._rows[state] = row
        self.keys[row], self.values[row], self._norms[row] = key, value, key @ key

    def nearest(self, queries: Floats, k: int) -> NDArray[np.intp]:
        """The rows of the k nearest keys to each query, by Euclidean distance and in no order."""
        size = len(self)
        distances = self._norms[:size] - (2 * queries) @ self.keys[:size].T
        return np.argpartition(distances, min(k, size) - 1)[..., :k]

    def tensors(self) -> Tensors:
        size = len(self)
        rows = np.array(list(self._rows.items()), np.int64).reshape(size, 2)
        return {"rows": rows, "keys": self.keys[:size], "values": self.values[:size], "norms": self._norms[:size]}

    def restore(self, tensors: Tensors) -> None:
        self._rows = dict(tensors["rows"].tolist())
        self.keys, self.values, self._norms = tensors["keys"], tensors["values"], tensors["norms"]

    def _grow(self) -> None:
        more = max(len(self), 4)
        self.keys, self.values, self._norms = (
            np.concatenate([array, np.zeros((more, *array.shape[1:]), np.float32)])
            for array in (self.keys, self.values, self._norms)
        )


class Tables:
    """A table for each action that has been taken. `capacity` is that of each."""

    def __init__(self, width: int, capacity: int) -> None:
        self._width, self._capacity = width, capacity
        self._tables: dict[str, Table] = {}
        self._empty = Table(width, capacity)

    def __len__(self) -> int:
        return sum(map(len, self._tables.values()))

    def __getitem__(self, action: str) -> Table:
        return self._tables.get(action, self._empty)

    def put(self, action: str, state: int, key: Floats, value: float) -> None:
        if action not in self._tables:
            self._tables[action] = Table(self._width, self._capacity)
        self._tables[action].put(state, key, value)

    def keep_best(self, action: str, state: int, key: Floats, value: float) -> None:
        """The rule of episodic control: a state is worth the highest return that has followed it."""
        self.put(action, state, key, max(value, self[action].get(state, value)))

    def tensors(self) -> Tensors:
        tables = {str(number): table.tensors() for number, table in enumerate(self._tables.values())}
        return {"actions": np.frombuffer(pack(list(self._tables)), np.uint8), **nest(**tables)}

    def restore(self, tensors: Tensors) -> None:
        for number, action in enumerate(unpack(tensors["actions"].tobytes(), list[str])):
            self._tables[action] = Table(self._width, self._capacity)
            self._tables[action].restore(unnest(tensors, str(number)))

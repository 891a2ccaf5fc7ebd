"""The procedures of a memory. They are derived from its episodes, and cached beside them."""

import zlib
from collections.abc import Sequence
from contextlib import suppress
from threading import RLock

import msgspec
import numpy as np

from aec.agents.general import tuning
from aec.agents.general.options import GeneralOptions
from aec.agents.general.trees import Floats
from aec.agents.procedures.analogy import closest
from aec.agents.procedures.following import Following
from aec.agents.procedures.listing import listing_of, parted_words
from aec.agents.procedures.places import PlaceMap
from aec.agents.procedures.player import Player
from aec.agents.procedures.procedure import Procedure, summarise
from aec.agents.step import Roles
from aec.core.protocols import Start
from aec.core.records import Percept, Recording
from aec.memory import AgentMemory

WORLD = "procedures"
CACHE = "procedures 3"
"""Raise the number when a change to the code alters what is derived."""
FEWEST_ACTIONS = 200
FEWEST_HEADS = 10
"""A shorter list, or one of fewer verbs, is the general learner's."""
MOST_PROCEDURES = 2_000


class Domain(msgspec.Struct):
    """What is known of one world, which is told by the `heads` of its actions."""

    heads: set[str] = set()
    place_map: PlaceMap = msgspec.field(default_factory=PlaceMap)
    procedures: list[Procedure] = []


class Snapshot(msgspec.Struct):
    """What was derived from the episodes up to the number `last`."""

    last: int = 0
    domains: list[Domain] = []


class Library:
    def __init__(self, memory: AgentMemory, options: GeneralOptions) -> None:
        self._memory, self._options, self._lock = memory, options, RLock()
        own_parts = options.augmenter or options.graph or options.explorer or not options.augment
        self._on = options.uses_prior("procedures") and options.recall and not own_parts
        self._snapshot, self._unsaved = Snapshot(), False
        self._revision: int | None = None

    def has_precedent(self, opening: Percept) -> bool:
        domain = self._domain(opening)
        return any(
            weight > tuning.BAND**5
            for weight, *_ in closest(domain.procedures if domain else (), parted_words(opening.mission))
        )

    def takes(self, opening: Percept, now: Percept) -> bool:
        """Whether an episode that someone demonstrates belongs here. A list that stays as it is shows no world."""
        long = len(now.actions) >= FEWEST_ACTIONS and set(now.actions) != set(opening.actions)
        varied = long and sum(len(own) > 1 for own in listing_of(now.actions).by_head.values()) >= FEWEST_HEADS
        return self._on and (varied or self._domain(opening) is not None)

    def roles(self, start: Start) -> Roles:
        def follow() -> Following:
            domain = self._domain(start.percept) or Domain()
            return Following(start.percept, domain.procedures, domain.place_map, self._embed, self._options.uses_prior)

        player = Player(start.percept, follow, self._memory)
        return Roles(player, player, player, player, self._commit, self._lock, player)

    def save(self) -> None:
        with self._lock:
            if self._unsaved:
                self._unsaved = False
                # Half an emoji cannot be encoded. All this is then derived again on opening.
                with suppress(UnicodeEncodeError):
                    self._memory.cache(CACHE, zlib.compress(msgspec.msgpack.encode(self._snapshot), 1), self._revision)

    def _commit(self, recording: Recording) -> None:
        self._catch_up()
        self._memory.commit(recording, world=WORLD)
        self._snapshot.last, self._unsaved = self._memory.episodes, True
        self._add(recording, self._snapshot.last)

    def _domain(self, opening: Percept) -> Domain | None:
        if not self._on or len(opening.actions) < FEWEST_HEADS:
            return None
        with self._lock:
            self._catch_up()
            return self._find(opening)

    def _find(self, opening: Percept) -> Domain | None:
        for domain in self._snapshot.domains:
            heads = listing_of(opening.actions).by_head.keys()
            if len(heads & domain.heads) >= max(tuning.WALK * len(heads), len(domain.heads) * tuning.REPEAT):
                return domain
        return None

    def _catch_up(self) -> None:
        if (revision := self._memory.revision) != self._revision:
            self._revision, self._snapshot = revision, Snapshot()
            with suppress(msgspec.DecodeError, zlib.error):
                cached = zlib.decompress(self._memory.cached(CACHE) or b"")
                self._snapshot = msgspec.msgpack.decode(cached, type=Snapshot)
        if (last := self._memory.episodes) > self._snapshot.last:
            for number, recording in self._memory.log(WORLD, self._snapshot.last):
                self._add(recording, number)
            self._snapshot.last = last

    def _add(self, recording: Recording, number: int) -> None:
        """Every success is a precedent, whoever played it."""
        if recording.transitions[-1].success:
            if (domain := self._find(recording.first)) is None:
                self._snapshot.domains.append(domain := Domain())
            domain.heads.update(listing_of(recording.first.actions).by_head)
            procedure = summarise(recording, number, domain.place_map, self._likeness)
            domain.procedures = [*domain.procedures[1 - MOST_PROCEDURES :], procedure]

    def _embed(self, texts: Sequence[str]) -> Floats | None:
        vectors = [vector for text in texts if (vector := self._memory.vector(WORLD, text)) is not None]
        return np.concatenate(vectors) if len(vectors) == len(texts) else None

    def _likeness(self, one: str, other: str) -> float:
        vectors = self._embed([one, other])
        return 0.0 if vectors is None else float(vectors[0] @ vectors[1])

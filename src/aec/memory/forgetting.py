"""Removing what a user chooses: entries, stored steps and whole episodes."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from msgspec import Struct, structs

from aec.core.errors import InputError
from aec.core.matcher import TextMatcher
from aec.memory.distilled import READINGS
from aec.memory.folding import KeptEvidence, rewrite
from aec.memory.records import BATCH, Action, Base, Entry, Episode, State, StepRow
from aec.memory.store import Store

LEARNED_FROM_EPISODES = "text"
"""This world's learner reads the episodes themselves, so it forgets nothing while they stay."""

CASES = "commands"
"""The topic of format 1's cases. They cut a command into names, so the words of a phrase may lie far apart."""


@dataclass(frozen=True)
class Filter:
    """Chooses what meets every condition given. `containing` ignores case, and `before` is an episode's number."""

    ids: frozenset[int] | None = None
    topic: str | None = None
    actions: frozenset[Action] | None = None
    containing: str | None = None
    before: int | None = None

    def __post_init__(self) -> None:
        self._matcher  # noqa: B018  # A blank text is refused at once.

    @cached_property
    def _matcher(self) -> TextMatcher | None:
        return None if self.containing is None else TextMatcher(self.containing)

    @property
    def names_entries(self) -> bool:
        return self.ids is not None or self.topic is not None

    def matches(self, entry: Entry) -> bool:
        return (
            (self.ids is None or entry.id in self.ids)
            and self.topic in (None, entry.topic)
            and self._meets(entry.written, entry.action)
            and (self._holds(*_texts(entry)) or self._scattered_in(entry))
        )

    def matches_step(self, episode: int, step: StepRow) -> bool:
        key, action, _, next_key, _ = step
        return not self.names_entries and self._meets(episode, action) and self._holds(key, action, next_key)

    def matches_episode(self, episode: Episode) -> bool:
        """By the conditions that do not name entries."""
        taken = [one.action for one in episode.recording.transitions] if episode.recording else []
        if not self._meets(episode.number, *taken, *(step[1] for step in episode.steps)):
            return False
        if self._matcher is None or any(map(self._matcher.within, _verbatim(episode))):
            return True
        derived = [text for one in episode.evidence for text in _texts(one)]
        derived += [text for step in episode.steps for text in (step[0], step[1], step[3])]
        derived += [text for address in (*episode.forget, *episode.evicted) for text in address[1:]]
        return self._holds(*set(derived))

    def _meets(self, episode: int, *actions: Action) -> bool:
        if self.before is not None and episode >= self.before:
            return False
        if self.actions is None or not self.actions.isdisjoint(actions):
            return True
        # A call also goes by its tool's name, with which its text ends.
        endings = tuple(f'"name": {json.dumps(name, ensure_ascii=False)}}}' for name in self.actions)
        return any(str(action).endswith(endings) for action in actions)

    def _scattered_in(self, entry: Entry) -> bool:
        return bool(
            self._matcher and entry.topic == CASES and self._matcher.scattered_in(f"{entry.key} {entry.action}")
        )

    def _holds(self, *texts: State | Action) -> bool:
        matcher = self._matcher
        return matcher is None or any(isinstance(text, str) and matcher.within_split(text) for text in texts)


class Selection(Struct):
    """The entries that go altogether, the numbers of the episodes that do, and the steps that go, by episode.

    With `in_evidence`, the text is in stored evidence, even if its entry has been evicted since.
    """

    entries: list[Entry] = []
    episodes: set[int] = set()
    steps: dict[int, list[StepRow]] = {}
    in_evidence: bool = False

    def __bool__(self) -> bool:
        return bool(self.entries or self.episodes or self.steps or self.in_evidence)

    def counts(self) -> dict[str, int]:
        steps = sum(map(len, self.steps.values()))
        return {"episodes": len(self.episodes), "entries": len(self.entries), "steps": steps}


def select(store: Store, chosen: Filter) -> Selection:
    """What forgetting would remove: all that matches, and the steps or episodes that those entries came from."""
    if chosen == Filter():
        raise InputError("Say what to forget: ids, a topic, an action, some text, or episodes before a number.")
    if chosen.containing and store.attachment(READINGS):
        raise InputError(
            f"{store.path} is distilled, and its readings would keep that text. Forget it in the memory that this was "
            "made from, and distil again."
        )
    with store.database.reading():
        going, origins, of_agent = Selection(), set(), bool(store.header().identity.agent)
        for entry, vector in store.everything(chosen.ids):
            if chosen.matches(entry):
                going.entries.append(entry)
                origins.add((entry.key if of_agent else vector, entry.action))
        if of_agent:
            _add_episodes(store, chosen, going)
        for episode in store.episodes("world != ?", BATCH, recorded=False):
            if steps := [
                one
                for one in episode.steps
                if episode.number in going.episodes or one[:2] in origins or chosen.matches_step(episode.number, one)
            ]:
                going.steps[episode.number] = steps
        if chosen.containing and not going:
            sources: Iterable[Base | Episode] = chain(store.bases(), store.episodes(recorded=False))
            going.in_evidence = any(chosen.matches(one) for source in sources for one in source.evidence)
    return going


def forget(store: Store, chosen: Filter) -> Selection:
    def change(episode: Episode) -> Episode | None:
        return None if episode.number in going.episodes else _without_steps(episode, going)

    with store.database.lock:
        with store.database.writing():
            going, header = select(store, chosen), store.header()
            erasing = chosen.containing or header.identity.agent or any(entry.topic for entry in going.entries)
            if erasing or not header.stored_frames:
                rewrite(store, change, without={entry.address for entry in going.entries})
            else:
                _evict_vectors(store, going)
        if erasing:
            store.database.shrink()
            store.database.flush()
    return going


def _add_episodes(store: Store, chosen: Filter, going: Selection) -> None:
    """Add the episodes that go whole, and the entries that have no evidence without them."""
    entries, unworded = store.entries(), replace(chosen, containing=None)
    matched = {entry.address for entry in going.entries}
    named = {entry.address for entry in entries if unworded.matches(entry)}
    remaining = KeptEvidence(store)
    left = {one.address for base in store.bases() for one in remaining.base(base).evidence}
    for episode in store.episodes():
        touched = {one.address for one in remaining.episode(episode).evidence}
        bare = episode.recording is not None and not (episode.evidence or episode.steps)
        whole = bare or episode.world == LEARNED_FROM_EPISODES
        meets = (not chosen.names_entries or touched & named) and chosen.matches_episode(episode)
        if (whole and (meets or touched & matched)) or (chosen.containing and meets):
            going.episodes.add(episode.number)
        else:
            left |= touched
    going.entries = [entry for entry in entries if entry.address in matched or entry.address not in left]


def _evict_vectors(store: Store, going: Selection) -> None:
    """Their evidence names them only by a digest, so the last episode can void it, and no batch need be read."""
    last = store.header().last
    for episode in store.numbered(going.steps):
        store.add_episode(_without_steps(episode, going))
    [newest] = store.episodes("number = (SELECT max(number) FROM episodes)")
    store.add_episode(structs.replace(newest, evicted=[*newest.evicted, *(one.address for one in going.entries)]))
    store.remove(going.entries)
    store.revise(last)


def _without_steps(episode: Episode, going: Selection) -> Episode:
    steps = set(going.steps.get(episode.number, ()))
    return structs.replace(episode, steps=[step for step in episode.steps if step not in steps])


def _texts(entry: Entry) -> tuple[State | Action, ...]:
    # Where there is no topic, the key is a vector's digest and not text.
    keys = (entry.key, *entry.outcomes) if entry.topic else ()
    return entry.action, *keys, *([] if entry.payload is None else [json.dumps(entry.payload)])


def _verbatim(episode: Episode) -> Iterator[str]:
    if recording := episode.recording:
        percepts = [recording.first, *(one.percept for one in recording.transitions)]
        yield from {text for one in percepts for text in (one.mission, one.text, *one.actions)}
        yield from (one.action for one in recording.transitions)
        for tool in {tool for one in percepts for tool in one.tools}:
            yield from (tool.name, tool.description, tool.schema)

"""`aec memory`: looking into a memory and correcting it. Its other commands are in the modules beside this."""

import json
from collections.abc import Sequence
from contextlib import closing, nullcontext
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aec.cli import memory_episodes, memory_files, memory_playbook, memory_predict, options
from aec.cli.memory_options import confirm, file_argument, stats_of, yes_option
from aec.cli.output import say, say_json, say_table
from aec.core.errors import InputError

if TYPE_CHECKING:
    from aec.memory import Entry
    from aec.memory.forgetting import Filter

PREVIEW = 20
LISTED = 30
_COUNTS = "{episodes:,} episodes, {entries:,} entries and {steps:,} stored steps"


@click.group("memory", commands=[memory_episodes.episodes, *memory_files.COMMANDS, *memory_predict.COMMANDS])
def command() -> None:
    """Inspect, correct, merge, export and import memories."""


def filter_options(function: options.Command) -> options.Command:
    for option in (
        click.option("--before", type=click.IntRange(min=1), help="Only if last written before this episode."),
        click.option("--id", "ids", type=int, multiple=True, help="Only this entry. Repeatable."),
        click.option("--action", "actions", multiple=True, help="Only this action. Repeatable."),
        click.option("--topic", help="Only this topic, as `aec memory stats` lists them."),
        click.option("--containing", metavar="TEXT", help="Only entries with this text, in any case."),
    ):
        function = option(function)
    return function


@command.command()
@file_argument
@options.json_option
def stats(file: Path, as_json: bool) -> None:
    """Print a memory's totals, and who wrote it."""
    from aec.baselines.checkpoint import checkpoint_stats

    facts = (file.exists() and checkpoint_stats(file)) or stats_of(file)
    if as_json:
        say_json(facts)
    else:
        say_table([(name.replace("_", " "), _shown(value)) for name, value in facts.items()])


@command.command()
@file_argument
@filter_options
@click.option("--limit", type=click.IntRange(min=1), help=f"List the entries, so many a topic.  [default: {LISTED}]")
@options.json_option
def show(file: Path, limit: int | None, as_json: bool, **conditions: Any) -> None:
    """Print what was learned, as a short playbook.

    With a filter or --limit, and for agents other than aec-plus, it lists entries, the best-attested first.
    """
    from msgspec import to_builtins

    from aec.memory.store import Store

    chosen = _filter(**conditions)
    with closing(Store.open(file)) as store:
        entries = sorted(filter(chosen.matches, store.entries()), key=lambda entry: (entry.topic, -entry.count))
        worlds = set() if limit or any(conditions.values()) else store.worlds()
    topics = {topic: list(group) for topic, group in groupby(entries, lambda entry: entry.topic)}
    limit, books = limit or LISTED, memory_playbook.read(file) if "text" in worlds else []
    if as_json:
        listed = [entry for group in topics.values() for entry in group[:limit]]
        say_json(to_builtins({"matching": len(entries), "entries": listed, "playbooks": books}))
        return
    if lines := [*memory_playbook.of_grids(topics if "grid" in worlds else {}), *memory_playbook.of_tasks(books)]:
        say(
            "\n".join([*lines, f"`aec memory episodes {file} N` opens an episode. --limit {LISTED} lists the entries."])
        )
        return
    for topic, group in topics.items():
        say(f"{topic or 'entries'} ({len(group):,})")
        _list(group, limit)
    if any(len(group) > limit for group in topics.values()):
        say("Raise --limit to see more.")
    if not entries:
        say("No entry matches." if any(conditions.values()) else f"{file} has no entries yet.")


@command.command()
@file_argument
@click.argument("query")
@click.option("-k", "--k", type=click.IntRange(1, 10_000), default=5, show_default=True, help="How many to find.")
@click.option("--action", help="Only entries of this action.")
@options.json_option
def search(file: Path, query: str, k: int, action: str | None, as_json: bool) -> None:
    """Find the entries nearest to QUERY: some text, or for a memory of vectors a JSON list of numbers."""
    from msgspec import to_builtins

    from aec.memory import read_identity
    from aec.memory.inspection import sentence
    from aec.standalone import EpisodicMemory

    read_identity(file)
    with EpisodicMemory(file) as memory:
        found: list[tuple[Entry, float]] = []
        if len(memory):
            vector = query if memory.takes_text else _vector(query, memory.dim)
            for among in [None] if action is None else _spellings([action]):
                ids, similarities = memory.search(vector, k, among)
                found += zip(memory.get(ids[0]), similarities[0].tolist(), strict=False)
    found = sorted(found, key=lambda pair: -pair[1])[:k]
    if as_json:
        say_json({"entries": [{**to_builtins(entry), "similarity": similarity} for entry, similarity in found]})
    elif found:
        rows = [(f"{similarity:.3f}", entry.id, entry.topic or None, sentence(entry)) for entry, similarity in found]
        say_table([("Similarity", "Id", "Topic", "Entry"), *rows])
    else:
        say("No entry matches.")


@command.command()
@file_argument
@filter_options
@click.option("--dry-run", is_flag=True, help="Only say what would go.")
@yes_option
@options.json_option
def forget(file: Path, dry_run: bool, yes: bool, as_json: bool, **conditions: Any) -> None:
    """Remove what meets every condition. It says what will go, then asks.

    Text is erased with each episode that holds it, and from the reply cache.
    """
    from aec.language.cache import ReplyCache
    from aec.memory import forgetting
    from aec.memory.store import Store

    chosen, cache = _filter(**conditions), ReplyCache()
    texts = [chosen.containing] if chosen.containing else []
    with closing(Store.open(file)) as store, options.stdout_reserved() if as_json else nullcontext():
        going = forgetting.select(store, chosen)
        replies = sum(one.replies for one in cache.holdings(containing=texts)) if texts else 0
        say(f"{_COUNTS.format(**going.counts())} of {file} match.")
        _list(going.entries, PREVIEW)
        if texts:
            say(f"{replies:,} replies in the cache {cache.path} hold the text.")
        if removing := bool(going or replies) and not dry_run:
            confirm("Forget them?", yes)
            if going:
                going = forgetting.forget(store, chosen)
                say(f"Forgot {_COUNTS.format(**going.counts())}.")
            if replies:
                replies = cache.clear(containing=texts)
                say(f"Removed {replies:,} replies from the cache.")
    if as_json:
        say_json({**going.counts(), "replies": replies, "removed": removing})


@command.command()
@file_argument
@options.json_option
def check(file: Path, as_json: bool) -> None:
    """Read the whole file, and verify its structure and every checksum. A damaged one gives status 2."""
    from aec.memory import inspection
    from aec.memory.store import Store

    with closing(Store.open(file)) as store:
        inspection.check(store)
        header = store.header()
    if as_json:
        say_json({"ok": True, "entries": header.entries, "episodes": header.episodes})
    else:
        say(f"{file} is sound: {header.entries:,} entries from {header.episodes:,} episodes.")


def _filter(
    containing: str | None, topic: str | None, actions: Sequence[str], ids: Sequence[int], before: int | None
) -> "Filter":
    from aec.memory.forgetting import Filter

    return Filter(frozenset(ids) or None, topic, frozenset(_spellings(actions)) or None, containing, before)


def _spellings(actions: Sequence[str]) -> list[str | int]:
    """On a command line, 3 may be a name or a number."""
    return [*actions, *(int(action) for action in actions if action.removeprefix("-").isdecimal())]


def _list(entries: "Sequence[Entry]", limit: int) -> None:
    from aec.memory.inspection import sentence

    for entry in entries[:limit]:
        say(f"  [{entry.id}] {sentence(entry)}")
    if len(entries) > limit:
        say(f"  ... and {len(entries) - limit:,} more")


def _shown(value: object) -> object:
    if isinstance(value, dict):
        return ", ".join(f"{name}={part}" for name, part in value.items()) or None
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:,}" if isinstance(value, int) else value


def _vector(text: str, dim: int) -> Any:
    try:
        return [json.loads(text)]
    except (ValueError, RecursionError):
        raise InputError(f"This memory holds vectors, so give the query as a JSON list of {dim} numbers.") from None

"""`aec memory episodes`: the stored episodes, as a list or step by step."""

from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aec.cli import options
from aec.cli.memory_options import file_argument
from aec.cli.output import say, say_json, say_table
from aec.core.errors import InputError

if TYPE_CHECKING:
    from aec.memory.records import Episode
    from aec.memory.store import Store

MISSION_CHARACTERS = 60


@click.command()
@file_argument
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--limit", type=click.IntRange(1, 2**53), default=30, show_default=True, help="List this many.")
@options.json_option
def episodes(file: Path, ids: tuple[str, ...], limit: int, as_json: bool) -> None:
    """List the newest episodes, or print those that you name by id or by number."""
    from msgspec import to_builtins

    from aec.memory.store import Store

    with closing(Store.open(file)) as store, store.database.reading():
        [(stored,)] = store.rows("SELECT count(*) FROM episodes")
        newest = "number IN (SELECT number FROM episodes ORDER BY number DESC LIMIT ?)"
        chosen = [_named(store, id) for id in ids] or list(store.episodes(newest, limit))
    if as_json:
        told = [_summary(one) | ({"recording": to_builtins(one.recording)} if ids else {}) for one in chosen]
        say_json({"stored": stored, "episodes": told})
    elif ids:
        for episode in chosen:
            _print(episode)
    else:
        heading = ("Number", "Id", "Stored", "Frames", "Return", "Ending", "Mission")
        say_table([heading, *map(_row, chosen)])
        say(f"{len(chosen):,} of {stored:,} stored episodes.")


def _named(store: "Store", id: str) -> "Episode":
    for episode in store.episodes("? IN (id, CAST(number AS TEXT))", id):
        return episode
    raise InputError(f"{store.path} has no episode {id}. `aec memory episodes {store.path}` lists those that it has.")


def _summary(episode: "Episode") -> dict[str, Any]:
    recording = episode.recording
    facts = {name: getattr(episode, name) for name in ("number", "id", "world", "time", "frames")}
    return facts | {
        "return": recording and sum(one.reward for one in recording.transitions),
        "success": episode.success,
        "truncated": episode.truncated,
        "mission": recording and recording.first.mission,
    }


def _row(episode: "Episode") -> tuple[object, ...]:
    facts = _summary(episode)
    stored = datetime.fromtimestamp(episode.time).strftime("%Y-%m-%d %H:%M")
    total = None if facts["return"] is None else f"{facts['return']:g}"
    mission = " ".join((facts["mission"] or "").split())[:MISSION_CHARACTERS]
    return episode.number, episode.id, stored, episode.frames, total, _ending(episode), mission or None


def _ending(episode: "Episode") -> str:
    return "success" if episode.success else "cut off" if episode.truncated else "ended"


def _print(episode: "Episode") -> None:
    say(f"Episode {episode.number} ({episode.id}): {_ending(episode)} after {episode.frames:,} frames")
    if (recording := episode.recording) is None:
        say("Its text was not stored: it is a batch of vectors, or from format 1.")
        return
    say(f"Mission: {recording.first.mission}")
    _indented(recording.first.text)
    for one in recording.transitions:
        say(f"> {one.action}  [{one.source}{f', reward {one.reward:g}' if one.reward else ''}]")
        _indented(one.percept.text)


def _indented(text: str) -> None:
    for line in text.splitlines():
        say(f"  {line}")

"""The `aec memory` commands that make a file."""

import sys
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.memory_options import clear_way, confirm, file_argument, stats_of, yes_option
from aec.cli.output import say, say_json
from aec.core.errors import InputError

READING_AGENTS = ("aec-plus", "aec-small")

out_option = click.option("--out", required=True, type=options.FILE, help="The file to write.")


@click.command()
@click.argument("files", nargs=-1, required=True, type=options.FILE)
@out_option
@click.option("--mix", is_flag=True, help="Merge though their models or options differ, keeping the first one's.")
@yes_option
@options.json_option
def merge(files: tuple[Path, ...], out: Path, mix: bool, yes: bool, as_json: bool) -> None:
    """Join several memories of one agent. An episode that is in several counts once."""
    from aec.memory import derived

    if len(files) < 2:
        raise InputError("Give at least two memories to merge.")
    clear_way(out, yes)
    for note in derived.merge(files, out, mix=mix):
        say(note, err=True)
    _say_made(out, as_json)


@click.command()
@file_argument
@click.option("--out", type=options.FILE, help="The file to write.  [default: standard output]")
@yes_option
def export(file: Path, out: Path | None, yes: bool) -> None:
    """Write everything in a memory as JSON Lines, which `import` turns back into it."""
    from aec.core.files import replacing, sole_writer
    from aec.memory.exports import export_lines

    if out is None or str(out) == "-":
        sys.stdout.buffer.writelines(export_lines(file))
        return
    clear_way(out, yes, sparing=[file])
    with sole_writer(out), replacing(out, private=True) as draft, draft.open("wb") as written:
        written.writelines(export_lines(file))
    say(f"Exported {file} to {out}.")


@click.command("import")
@click.argument("source", type=options.FILE)
@click.option("--memory", "--out", required=True, type=options.FILE, help="The memory to make, or to learn into.")
@yes_option
@options.json_option
@options.agent_options
def import_(source: Path, memory: Path, yes: bool, as_json: bool, **agent: Any) -> None:
    """Make a memory from an export, or learn from recorded episodes, chat logs or GenAI spans."""
    from aec.memory.exports import import_export, is_export
    from aec.memory.recordings import read_recordings
    from aec.serving.logs import is_log

    if source.exists() and not source.is_file():
        raise InputError(f"{source} is not a regular file. Save it as one first.")
    if is_export(source):
        if any(agent.values()):
            raise InputError(f"{source} is an export, which names its own agent and settings. Leave them out.")
        clear_way(memory, yes, sparing=[source])
        import_export(source, memory)
        _say_made(memory, as_json)
        return
    if is_log(source):
        if any(agent.values()):
            raise InputError(f"{source} is a log of conversations, which no agent option applies to. Leave them out.")
        _import_log(source, memory, as_json)
        return
    recordings = read_recordings(source)
    with options.stdout_reserved(), options.open_agent(memory, agent) as learner:
        learner.learn_from(recordings)
    frames = sum(len(recording.transitions) for recording in recordings)
    failures = sum(cost.failures for cost in learner.parts.usage.roles.values())
    if as_json:
        say_json({"episodes": len(recordings), "frames": frames, "model_failures": failures})
    else:
        say(f"{learner.name} learned from {len(recordings):,} episodes ({frames:,} frames) into {memory}.")
        say(f"Unusable replies {failures:,}.")


@click.command()
@file_argument
@out_option
@yes_option
@options.json_option
def repair(file: Path, out: Path, yes: bool, as_json: bool) -> None:
    """Make a new memory of the episodes that are still sound in a damaged one. FILE stays as it is."""
    from aec.memory.repair import repair

    clear_way(out, yes, sparing=[file])
    repair(file, out)
    _say_made(out, as_json)


@click.command()
@file_argument
@click.option("--encoder", required=True, help="The new sentence encoder: a Hugging Face name or a local folder.")
@click.option("--out", type=options.FILE, help="Write the result here, and leave FILE as it is.")
@yes_option
@options.json_option
def reindex(file: Path, encoder: str, out: Path | None, yes: bool, as_json: bool) -> None:
    """Move a memory to another sentence encoder. Its evidence stays as it is."""
    from aec.language.encoder import SentenceEncoder
    from aec.memory import derived, read_identity

    old = read_identity(file).encoder
    if out:
        clear_way(out, yes)
    else:
        say(f"The vectors of {file}, from {old or 'an unnamed encoder'}, would be replaced by {encoder}'s.", err=True)
        confirm("Replace them?", yes)
    derived.reindex(file, out or file, SentenceEncoder(encoder))
    _say_made(out or file, as_json)


@click.command()
@file_argument
@out_option
@click.option("--env", "envs", required=True, multiple=True, help="Whose text it must be able to read. Repeatable.")
@click.option(
    "--episodes", type=click.IntRange(min=1), default=200, show_default=True, help="Episodes to read of each."
)
@options.env_arg_option
@yes_option
@options.json_option
@options.agent_options
def distil(
    file: Path,
    out: Path,
    envs: tuple[str, ...],
    episodes: int,
    env_args: dict[str, Any],
    yes: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Make one file that acts with no model: the memory, and the readings of the text that it meets in ENV."""
    from aec.api import evaluate
    from aec.language.encoder import SentenceEncoder
    from aec.language.reading import distilled, open_reader
    from aec.memory import derived, read_identity

    identity = read_identity(file)
    if identity.agent not in READING_AGENTS:
        raise InputError(f"Only a memory of {' or '.join(READING_AGENTS)} can be distilled, and {file} is not one.")
    clear_way(out, yes, sparing=[file])
    # The cache may hold other projects' text, so the file gets only the readings that these episodes use.
    met = distilled.without_model({})
    with options.stdout_reserved(), options.open_agent(file, settings) as original:
        reader = open_reader(original.parts.settings, original.parts.usage, original.parts.memory.readings)
        reader.readings.recorder = met
        with options.open_agent(file, {**settings, "reader": reader}) as player:
            for env in envs:
                evaluate(player, options.env_factory(env, env_args), episodes)
            rows = met.rows | player.parts.prose_reader.used
    derived.distil(file, out, distilled.pack(rows), list(rows), SentenceEncoder(identity.encoder).cached())
    _say_made(out, as_json)


def _import_log(source: Path, memory: Path, as_json: bool) -> None:
    from contextlib import closing

    from aec.serving.episodes import InferredTools, store
    from aec.serving.logs import read_logs
    from aec.serving.trainer import open_memory

    recordings = list(filter(None, map(InferredTools().learn, read_logs(source))))
    with closing(open_memory(memory)) as opened:
        store(opened, recordings)
    frames = sum(len(recording.transitions) for recording in recordings)
    if as_json:
        say_json({"episodes": len(recordings), "frames": frames, "model_failures": 0})
    else:
        say(f"Stored {len(recordings):,} conversations ({frames:,} steps) in {memory}, for `aec serve` to learn from.")


def _say_made(out: Path, as_json: bool) -> None:
    facts = stats_of(out)
    if as_json:
        say_json(facts)
    else:
        say("Wrote {}: {entries:,} entries from {episodes:,} episodes and {frames:,} frames.".format(out, **facts))


COMMANDS = [merge, export, import_, repair, reindex, distil]

import sys
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.memory_options import clear_way, yes_option
from aec.cli.output import say, say_json
from aec.core.errors import InputError


@click.command("demonstrate")
@click.option("--env", required=True, help=options.ENV_HELP)
@click.option("--episodes", required=True, type=click.IntRange(min=1), help="How many the expert plays.")
@click.option("--memory", type=options.FILE, help="The memory to make, or to learn into.")
@click.option("--out", type=options.FILE, help="A file for `aec memory import`.  [default: standard output]")
@options.env_arg_option
@options.seed_option
@yes_option
@options.json_option
@options.agent_options
def command(
    env: str,
    episodes: int,
    memory: Path | None,
    out: Path | None,
    env_args: dict[str, Any],
    seed: int,
    yes: bool,
    as_json: bool,
    **agent: Any,
) -> None:
    """Record an environment's expert on training's episodes. Those that it fails are counted and left out."""
    from aec.cli.progress import progress
    from aec.core.files import require_folder
    from aec.envs.experts import expert_recordings
    from aec.memory.recordings import recording_line

    if as_json and not (memory or out):
        raise InputError("--json needs standard output for itself. Add --out or --memory.")
    if agent.get("max_steps"):
        raise InputError("An expert is not cut off by --max-steps. Use the environment's own limit, with --env-arg.")
    if not memory and any(agent.values()):
        raise InputError("An agent's options apply only with --memory. Add it, or leave them out.")
    if out:
        require_folder(out)
        if memory and out.resolve() == memory.resolve():
            raise InputError("--out and --memory name the same file. Choose two.")
        clear_way(out, yes)
    stdout, kept, recordings = sys.stdout.buffer, [], []
    with options.stdout_reserved(), ExitStack() as stack:
        made = stack.enter_context(closing(options.env_factory(env, env_args)()))
        learner = memory and stack.enter_context(options.open_agent(memory, agent))
        lines = None if memory or out else stdout
        try:
            with progress("Demonstrating", episodes, "episode") as observer:
                for recording in expert_recordings(made, episodes, seed):
                    observer.count(recording is not None)
                    if recording is None:
                        continue
                    kept.append(len(recording.transitions))
                    recordings += [recording] if learner else []
                    if lines := lines or (out and stack.enter_context(out.open("wb"))):
                        lines.write(recording_line(recording))
                        lines.flush()
        finally:  # What the expert finished is kept, though its engine dies.
            if learner and recordings:
                learner.learn_from(recordings)
    if as_json:
        say_json({"episodes": len(kept), "frames": sum(kept), "failed": episodes - len(kept)})
    else:
        summary = f"Recorded {len(kept):,} episodes ({sum(kept):,} frames). The expert failed {episodes - len(kept):,}."
        say(summary, err=not (memory or out))

from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.output import say_result


@click.command("train")
@click.option("--env", "envs", required=True, multiple=True, help=f"{options.ENV_HELP} Repeat it to learn several.")
@click.option("--frames", required=True, type=click.IntRange(min=1), help="Environment steps, split equally.")
@click.option("--memory", required=True, type=options.FILE, help="The file to create, or to go on from.")
@options.env_arg_option
@options.seed_option
@options.json_option
@options.agent_options
def command(
    envs: tuple[str, ...], frames: int, memory: Path, env_args: dict[str, Any], seed: int, as_json: bool, **agent: Any
) -> None:
    """Take exactly FRAMES steps, and commit what was learned after each episode."""
    from aec.cli.progress import progress, say_estimate

    with options.stdout_reserved(), options.open_agent(memory, agent) as learner:
        say_estimate(learner, frames=frames)
        with progress("Learning", frames, "frame") as observer:
            result = learner.learn([options.env_factory(env, env_args) for env in envs], frames, seed, [observer])
    say_result(result, as_json)

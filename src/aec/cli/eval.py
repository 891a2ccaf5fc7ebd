from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.output import say_json, say_result


@click.command("eval")
@click.option("--env", required=True, help=options.ENV_HELP)
@click.option("--episodes", type=click.IntRange(min=1), default=100, show_default=True, help="How many to play.")
@click.option("--memory", type=options.FILE, help="The file to take the agent from. Without it the memory is empty.")
@options.env_arg_option
@options.seed_option
@options.reset_seed_option
@options.json_option
@options.agent_options
def command(
    env: str,
    episodes: int,
    memory: Path | None,
    env_args: dict[str, Any],
    seed: int,
    reset_seeds: tuple[int, ...],
    as_json: bool,
    **agent: Any,
) -> None:
    """Play episodes that training never meets. Nothing is learned, and the memory file stays as it was."""
    import msgspec

    from aec.api import evaluate
    from aec.cli.progress import progress, say_estimate

    episodes = len(reset_seeds) or episodes
    with options.stdout_reserved(), options.open_agent(memory, agent) as player:
        say_estimate(player, episodes=episodes)
        with progress("Evaluating", episodes, "episode") as observer:
            result = evaluate(
                player, options.env_factory(env, env_args), episodes, seed, [observer], reset_seeds=reset_seeds
            )
    if as_json:
        run = {"env": env, "env_args": env_args, "memory": memory, "seed": seed, **player.parts.identity.options}
        settings = msgspec.to_builtins(asdict(player.parts.settings) | run, enc_hook=str)
        say_json(msgspec.to_builtins(result) | {"settings": settings})
    else:
        say_result(result, as_json=False)

from contextlib import closing
from typing import Any

import click

from aec.cli import options
from aec.cli.output import say, say_json


@click.command("check-env")
@click.argument("env")
@click.option("--episodes", type=click.IntRange(min=1), default=20, show_default=True, help="How many to play.")
@click.option("--max-steps", type=click.IntRange(min=1), default=200, show_default=True, help="Where to stop each.")
@options.env_arg_option
@options.seed_option
@options.json_option
def command(env: str, episodes: int, max_steps: int, env_args: dict[str, Any], seed: int, as_json: bool) -> int:
    """Play ENV at random, and say what is wrong and how to fix it. The status is 2 if an agent could not run in it.

    ENV is a short name or a Gymnasium id, such as my_module:MyEnv-v0.
    """
    import msgspec

    from aec.core.checker import check_env

    with options.stdout_reserved(), closing(options.env_factory(env, env_args)()) as made:
        checkup = check_env(made, episodes, max_steps, seed)
    if as_json:
        say_json({"ok": checkup.ok, **msgspec.to_builtins(checkup)})
    else:
        for finding in checkup.findings:
            say(f"{finding.level.title()}: {finding.message}", err=finding.level == "error")
        if checkup.ok:
            say(
                f"{env} meets the contract. Random play succeeded in {checkup.success:.0%} "
                f"of {checkup.episodes:,} episodes ({checkup.steps:,} steps)."
            )
    return 0 if checkup.ok else 2

import textwrap
from collections import defaultdict
from importlib import import_module

import click

from aec.cli import options
from aec.cli.output import say, say_json


@click.command("envs")
@options.json_option
def command(as_json: bool) -> None:
    """List the short names that --env takes. The Gymnasium id of each is aec/NAME-v0."""
    import gymnasium

    from aec.envs import built_in

    if as_json:
        say_json({"environments": built_in()})
        return
    families = defaultdict(list)
    for name, identifier in built_in().items():
        package, _, _ = str(gymnasium.spec(identifier).entry_point).rpartition(".")
        families[package].append(name)
    for package, names in families.items():
        say(str(import_module(package).__doc__).splitlines()[0])
        say(textwrap.fill("  ".join(names), 110, initial_indent="  ", subsequent_indent="  ") + "\n")
    say("Your own environment goes by its Gymnasium id: --env my_module:MyEnv-v0")

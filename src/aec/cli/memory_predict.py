"""The `aec memory` commands that predict from stored trajectories."""

from contextlib import closing
from pathlib import Path
from typing import Any

import click

from aec.cli import options
from aec.cli.memory_options import file_argument
from aec.cli.output import say, say_json, say_table
from aec.core.errors import InputError


def prediction_options(function: options.Command) -> options.Command:
    share = click.FloatRange(0, 1)
    for option in (
        click.option("--min-confidence", type=share, help="Abstain below this confidence.  [default: 0.6]"),
        click.option("--min-similarity", type=share, help="Ignore states less similar than this.  [default: 0.9]"),
        click.option("-k", "--k", type=int, help="How many stored steps vote.  [default: 30]"),
    ):
        function = option(function)
    return function


@click.command()
@file_argument
@click.option("--state", "states", required=True, multiple=True, help="An abstract state, as `aec explain` prints it.")
@click.option("--action", "actions", required=True, multiple=True, help="The action taken in it.")
@prediction_options
@options.json_option
def predict(file: Path, states: tuple[str, ...], actions: tuple[str, ...], as_json: bool, **rule: Any) -> None:
    """Predict what follows an action. Repeat --state and --action to give the last few steps, oldest first."""
    from msgspec import to_builtins

    from aec.language.encoder import SentenceEncoder
    from aec.memory import AgentMemory, read_identity

    identity = read_identity(file)
    if not identity.agent:
        raise InputError(f"{file} holds vectors and no text. Predict from it with aec.EpisodicMemory.predict.")
    with closing(AgentMemory(file, identity, SentenceEncoder(identity.encoder))) as memory:
        found = memory.predict(states, actions, **_given(rule))
    if as_json:
        say_json({"abstained": found.abstained, **to_builtins(found)})
        return
    if not found.abstained:
        say(f"Next state: {found.next_state}")
        say(f"Reward {found.reward:.3g}, return {found.total_return:.3g}, confidence {found.confidence:.2f}.")
    elif found.neighbours:
        say(f"No prediction: the nearest steps do not agree enough (confidence {found.confidence:.2f}).")
    else:
        say("No prediction: no stored step with that action is near that state.")
    if found.neighbours:
        rows = [
            (
                f"{one.similarity:.3f}",
                one.episode,
                f"{one.reward:.3g}",
                f"{one.total_return:.3g}",
                one.state,
                one.next_state,
            )
            for one in found.neighbours
        ]
        say_table([("Similarity", "Episode", "Reward", "Return", "State", "Next state"), *rows])


@click.command()
@file_argument
@click.option("--env", required=True, help=options.ENV_HELP)
@click.option("--episodes", type=click.IntRange(min=1), default=100, show_default=True, help="How many to play.")
@click.option("--history", type=click.IntRange(1, 100), default=1, show_default=True, help="Steps in each query.")
@prediction_options
@options.env_arg_option
@options.seed_option
@options.json_option
@options.agent_options
def accuracy(
    file: Path, env: str, episodes: int, history: int, env_args: dict[str, Any], seed: int, as_json: bool, **given: Any
) -> None:
    """Score the memory's predictions of the next state on episodes that training never meets."""
    from msgspec import to_builtins

    from aec.api import evaluate
    from aec.memory import read_identity
    from aec.memory.accuracy import PredictionScorer
    from aec.memory.prediction import Rule

    rule = {name: given.pop(name) for name in Rule.__struct_fields__}
    read_identity(file)
    with options.stdout_reserved(), options.open_agent(file, given) as agent:
        scorer = PredictionScorer(agent.parts.memory, history, **_given(rule))
        evaluate(agent, options.env_factory(env, env_args), episodes, seed, [scorer])
    scores = scorer.scores()
    if as_json:
        say_json(to_builtins(scores))
        return
    rows = [
        (name, f"{one.steps:,}", *(x if x is None else f"{x:.1%}" for x in (one.abstained, one.right, one.unchanged)))
        for name, one in scores.items()
    ]
    say_table([("Steps", "Count", "Abstained", "Right", '"Nothing changes" is right'), *rows])


def _given(rule: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in rule.items() if value is not None}


COMMANDS = [predict, accuracy]

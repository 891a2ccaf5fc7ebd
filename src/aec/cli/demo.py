from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aec.cli import options
from aec.cli.output import say, say_table
from aec.core.errors import InputError

if TYPE_CHECKING:
    from aec.api import Result
    from aec.experiments.trace import Trace

SHOWN_STEPS = 40
EPISODES_PER_CONTROL = 10


@click.command("demo")
@click.option("--env", default="UnlockLocal", show_default=True, help=options.ENV_HELP)
@click.option("--frames", type=click.IntRange(min=1), default=500, show_default=True, help="Steps to learn from.")
@click.option("--episodes", type=click.IntRange(min=1), default=100, show_default=True, help="Episodes to score on.")
@click.option("--memory", type=options.FILE, help="Keep what was learned in this new file.")
@options.env_arg_option
@options.seed_option
@options.settings_options
def command(
    env: str, frames: int, episodes: int, memory: Path | None, env_args: dict[str, Any], seed: int, **settings: Any
) -> None:
    """Learn a task from an empty memory, show one episode, and score the agent beside two controls."""
    from aec.api import evaluate
    from aec.cli.progress import Narrator, progress
    from aec.experiments.trace import Tracer

    if memory and memory.exists():
        raise InputError(f"{memory} exists, and the demo starts from nothing. Name a new file, or use `aec train`.")
    make = options.env_factory(env, env_args)
    make().close()
    with (
        options.open_agent(memory, settings) as learner,
        options.open_agent(None, settings) as novice,
        options.open_agent(None, {**settings, "agent": "random"}) as chance,
    ):
        say(f"1. Learning {env} from an empty memory, in {frames:,} frames.")
        say("   A first run downloads the language model, which then reads each new form of sentence once.\n")
        trained = learner.learn(make, frames, seed, [Narrator()])
        say(f"\n   That took {trained.seconds:.1f} s and {trained.model_calls:,} model calls.\n")

        tracer = Tracer(env)
        results = [trained, evaluate(learner, make, 1, seed + 1, [tracer])]
        say(f"2. An episode that it has never met. Mission: {tracer.traces[0].mission}\n")
        _say_episode(tracer.traces[0])

        # A control wanders until the episode is cut off, so its episodes take far longer.
        few = ceil(episodes / EPISODES_PER_CONTROL)
        say(f"3. Scores on {episodes:,} fresh episodes, and for the two controls on the first {few:,}.\n")
        rows: list[list[object]] = [["  ", "Agent", "Success", "Mean steps"]]
        players = {f"aec-plus after {frames:,} frames": learner, "aec-plus, empty memory": novice, "random": chance}
        for label, player in players.items():
            count = episodes if player is learner else few
            with progress(label, count, "episode") as observer:
                results.append(result := evaluate(player, make, count, seed, [observer]))
            rows.append(["", label, f"{result.success:.2f}", result.mean_steps and f"{result.mean_steps:.1f}"])
    say_table(rows)
    _say_costs(results)


def _say_episode(trace: "Trace") -> None:
    earlier: object = None
    for number, step in enumerate(trace.steps[:SHOWN_STEPS], 1):
        why = step.explanation
        say(f"   {number:>2} saw       {'; '.join(step.text.splitlines()) or '(nothing)'}")
        for entry in why.recalled if why.recalled != earlier else ():
            say(f"      recalled  {entry.key}: {entry.action} -> {entry.evidence}")
        reason = f"  ({step.source}: {why.intent})" if why.intent else ""
        say(f"      did       {step.action}{reason}")
        earlier = why.recalled
    say(f"\n   {'Success' if trace.success else 'Failure'} after {len(trace.steps)} steps.\n")


def _say_costs(results: "list[Result]") -> None:
    calls, failures, fallbacks = (
        sum(getattr(result, name) for result in results) for name in ("model_calls", "model_failures", "fallbacks")
    )
    say(f"\n   In all: {calls:,} model calls, {failures:,} unreadable texts, {fallbacks:,} fallback actions.")

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from aec.cli import options
from aec.cli.output import say, say_json
from aec.core.errors import InputError
from aec.core.files import require_folder

if TYPE_CHECKING:
    from aec.core.records import GraphView
    from aec.experiments.trace import Trace, TracedStep

MARGIN = 15
KEY = "(# wall, . floor seen, a capital for a thing, ^ > v < the agent; up is the way that it first faced)"


@click.command("explain")
@click.option("--env", required=True, help=options.ENV_HELP)
@click.option("--memory", type=options.FILE, help="The file to take the agent from. Without it the memory is empty.")
@click.option("--episodes", type=click.IntRange(1, 100), default=1, show_default=True, help="How many to play.")
@click.option(
    "--html",
    type=options.FILE,
    is_flag=False,
    flag_value="explain.html",
    help="Write a page to step through, in place of the text.  [default file: explain.html]",
)
@options.env_arg_option
@options.seed_option
@options.reset_seed_option
@options.json_option
@options.agent_options
def command(
    env: str,
    memory: Path | None,
    episodes: int,
    html: Path | None,
    env_args: dict[str, Any],
    seed: int,
    reset_seeds: tuple[int, ...],
    as_json: bool,
    **agent: Any,
) -> None:
    """Show each step's text, abstraction, World-Graph, critical flag, recalled evidence and action.

    The episodes are the first that `aec eval` plays under the same seed, or those of --reset-seed. Nothing is learned.
    """
    import msgspec

    from aec.api import evaluate
    from aec.experiments.trace import Tracer

    if html:
        require_folder(html)
    if html and html.exists() and html.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--html would replace {html}, which is not a page. Give a name that ends in .html.")
    with options.stdout_reserved(), options.open_agent(memory, {**agent, "parallel": 1}) as player:
        tracer = Tracer(f"{player.name} on {env}")
        result = evaluate(player, options.env_factory(env, env_args), episodes, seed, [tracer], reset_seeds=reset_seeds)
    if html:
        from aec.reports.pages import viewer_page

        html.write_bytes(viewer_page(tracer.traces))
        say(f"Wrote {html}. Open it in a browser.", err=as_json)
    if as_json:
        say_json({**result.summary(), "traces": msgspec.to_builtins(tracer.traces)})
    elif not html:
        for trace in tracer.traces:
            _say_episode(trace)
        say(f"Unusable replies {result.model_failures:,}, fallback actions {result.fallbacks:,}.")


def _say_episode(trace: "Trace") -> None:
    say(f"{trace.title}. Mission: {trace.mission}\n")
    for number, step in enumerate(trace.steps, 1):
        say(f"Step {number}")
        for heading, text in _parts(step).items():
            say(f"  {heading}".ljust(MARGIN) + textwrap.indent(text or "(none)", " " * MARGIN)[MARGIN:])
        say()
    say(f"{'Success' if trace.success else 'Failure'} after {len(trace.steps)} steps.\n")


def _parts(step: "TracedStep") -> dict[str, str]:
    why = step.explanation
    recalled = [
        f"{entry.key}: {entry.action}\n  value {entry.value:.3g}"
        f"{f', similarity {entry.similarity:.2f}' * (entry.similarity != 1)}: {entry.evidence}"
        for entry in why.recalled
    ]
    reasons = [step.source, why.intent, f"reward {step.reward:.3g}" if step.reward else ""]
    return {
        "Text": step.text.strip(),
        "Abstraction": why.abstraction.strip(),
        "World-Graph": _graph(why.graph),
        "Critical": "yes" if why.critical else "no",
        "Recalled": "\n".join(recalled),
        "Action": f"{step.action}  ({'; '.join(filter(None, reasons))})",
    }


def _graph(graph: "GraphView") -> str:
    places = [
        f"{place}{' (here)' if place == graph.here else ''}: {', '.join(contents) or 'nothing seen'}"
        for place, contents in graph.places.items()
    ]
    links = [f"{start} - {way} {'-' if graph.drawing else '->'} {end}" for start, way, end in graph.links]
    return "\n".join([*places, *links, graph.drawing, *[KEY] * bool(graph.drawing)]).strip("\n")

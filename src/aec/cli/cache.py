from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from aec.cli import options
from aec.cli.output import say, say_json, say_table

if TYPE_CHECKING:
    from aec.language.cache import Holding


def _not_blank(context: click.Context, parameter: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    if not all(text.strip() for text in texts):
        raise click.BadParameter("a blank text would match every reply; leave the option out for that")
    return texts


containing_option = click.option(
    "--containing",
    multiple=True,
    metavar="TEXT",
    callback=_not_blank,
    help="Only where the prompt or the reply has this text, in any case. Repeat it to match any of several.",
)
namespace_option = click.option(
    "--namespace",
    default="",
    metavar="TEXT",
    help="Only namespaces with this in their name, such as a model or a role.",
)


@click.group("cache")
def command() -> None:
    """The cache of model replies, readings and vectors. AEC_CACHE_DIR moves it, and AEC_CACHE_MEGABYTES bounds it."""


@command.command()
@containing_option
@namespace_option
@options.json_option
def info(containing: tuple[str, ...], namespace: str, as_json: bool) -> None:
    """Show where the cache is, and what it holds."""
    from msgspec import to_builtins

    from aec.language.cache import ReplyCache

    cache = ReplyCache()
    holdings = cache.holdings(containing=containing, namespace=namespace)
    replies = sum(holding.replies for holding in holdings)
    if as_json:
        say_json({"path": str(cache.path), "replies": replies, "namespaces": to_builtins(holdings)})
        return
    say(f"{replies:,} replies in {cache.path}")
    _list(holdings)


@command.command()
@containing_option
@namespace_option
@options.json_option
def clear(containing: tuple[str, ...], namespace: str, as_json: bool) -> None:
    """Remove replies, so that their text is gone from the file. With no filter, all go.

    `aec cache info` with the same filters shows what would go. Memories and models are left alone.
    """
    from aec.language.cache import ReplyCache

    cache = ReplyCache()
    holdings = cache.holdings(containing=containing, namespace=namespace)
    if holdings and not as_json:
        say("These will go:")
        _list(holdings)
    removed = cache.clear(containing=containing, namespace=namespace)
    if as_json:
        say_json({"path": str(cache.path), "removed": removed})
    else:
        say(f"Removed {removed:,} replies from {cache.path}")


def _list(holdings: "Sequence[Holding]") -> None:
    if holdings:
        rows = [(holding.namespace, f"{holding.replies:,}", f"{holding.size / 1e3:,.0f}") for holding in holdings]
        say_table([("Namespace", "Replies", "kB"), *rows])

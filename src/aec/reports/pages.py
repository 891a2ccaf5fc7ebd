"""Self-contained HTML pages. Templates escape all text, and the viewer only ever sets `textContent`."""

from base64 import b64encode
from collections.abc import Sequence
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from aec.core.terminal import printable
from aec.experiments.trace import Trace


def render(template: str, traces: Sequence[Trace], **values: Any) -> bytes:
    templates = Environment(
        loader=PackageLoader("aec.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        finalize=_shown,
    )
    templates.filters["svg_uri"] = lambda svg: f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    page = templates.get_template(template).render(traces=msgspec.to_builtins(traces), **values)
    return page.encode()


def _shown(value: Any) -> Any:
    """Markup stays markup, and other text is escaped after this."""
    return type(value)(printable(value)) if isinstance(value, str) else value


def viewer_page(traces: Sequence[Trace]) -> bytes:
    return render("explain.html", traces, title="Why the agent acted as it did")

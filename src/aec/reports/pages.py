"""Self-contained HTML pages. Templates escape all text, and the viewer only ever sets `textContent`."""

from collections.abc import Sequence
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from aec.experiments.trace import Trace


def render(template: str, traces: Sequence[Trace], **values: Any) -> bytes:
    templates = Environment(
        loader=PackageLoader("aec.reports"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    page = templates.get_template(template).render(traces=msgspec.to_builtins(traces), **values)
    return page.encode(errors="backslashreplace")


def viewer_page(traces: Sequence[Trace]) -> bytes:
    return render("explain.html", traces, title="Why the agent acted as it did")

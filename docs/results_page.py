"""The page of results and the README's table, from the files in data/."""

import tomllib
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

DOCS = Path(__file__).parent
NOT_RUN = "not run"
HEADINGS = {
    "steps": "Steps",
    "empty": "Empty memory",
    "random": "Random policy",
    "cpu_seconds": "CPU-seconds",
}
INTRODUCTION = """\
# Results

Every figure was measured on Linux, on 2 cores of an AMD EPYC with no GPU, unless it is marked as cited. The agent is
`aec-plus` with SmolLM2-360M-Instruct and no option set, unless a table names another. A frame is one step of an
environment. An empty memory is the same agent before any training. CPU-seconds are for training and testing one seed,
the environment included. Cited scores come from other protocols, and the text by each table says how they differ.
Each table was measured when its part was built, and not all were run again after later changes to the agent."""


class Score(Struct, forbid_unknown_fields=True):
    task: str
    given: str
    score: Decimal
    steps: Any = None
    empty: Any = None
    random: Any = None
    cpu_seconds: Any = None
    target: Decimal | None = None
    cited: str = ""
    headline: str = ""

    @property
    def missed(self) -> bool:
        return self.target is not None and self.score < self.target

    def against_target(self) -> str:
        return "" if self.target is None else f"{shown(self.target)}: {'**missed**' if self.missed else 'met'}"


class Table(Struct, forbid_unknown_fields=True):
    """It has `scores`, or `columns` and `rows`, or the name of one of the report's tables in figures/tables."""

    command: str
    seeds: str
    method: str
    title: str = ""
    notes: str = ""
    scores: list[Score] = []
    columns: list[str] = []
    rows: list[list[Any]] = []
    report: str = ""


class Area(Struct, forbid_unknown_fields=True):
    title: str
    tables: list[Table]
    introduction: str = ""


def read_area(path: Path) -> Area:
    try:
        return msgspec.convert(tomllib.loads(path.read_text(encoding="utf-8"), parse_float=Decimal), Area)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SystemExit(f"{path}: {error}") from error


def areas() -> list[Area]:
    return [read_area(path) for path in sorted((DOCS / "data").glob("*.toml"))]


def shown(value: Any) -> str:
    if value is None:
        return NOT_RUN
    return value if isinstance(value, str) else f"{value:,}".replace("-", "\N{MINUS SIGN}")


def markdown(columns: list[str], rows: list[list[Any]]) -> str:
    cells = [[shown(cell).replace("|", "\\|") for cell in row] for row in [columns, *rows]]
    if ragged := [row for row in cells if len(row) != len(columns)]:
        raise SystemExit(f"The row {ragged[0]} does not fit the columns {columns}.")
    lines = [f"| {' | '.join(row)} |" for row in cells]
    return "\n".join([lines[0], "|---" * len(columns) + "|", *lines[1:]])


def score_table(scores: list[Score]) -> str:
    columns = {
        "Task": [score.task for score in scores],
        "Given": [score.given for score in scores],
        "Score": [score.score for score in scores],
        **{heading: [getattr(score, key) for score in scores] for key, heading in HEADINGS.items()},
        "Target": [score.against_target() for score in scores],
        "Published (cited)": [score.cited for score in scores],
    }
    kept = {heading: cells for heading, cells in columns.items() if any(cell not in (None, "") for cell in cells)}
    table = markdown(list(kept), [list(row) for row in zip(*kept.values(), strict=True)])
    missing = [heading for heading in HEADINGS.values() if heading not in kept]
    return f"{table}\n\nNot measured: {', '.join(missing)}." if missing else table


def section(area: Area) -> str:
    parts = [f"## {area.title}", area.introduction]
    for table in area.tables:
        commands = "; ".join(f"`{line}`" for line in table.command.strip().splitlines())
        parts += [
            table.title and f"### {table.title}",
            table.method,
            table.scores and score_table(table.scores),
            table.rows and markdown(table.columns, table.rows),
            table.report and (DOCS / f"figures/tables/{table.report}.md").read_text(encoding="utf-8"),
            f"{table.seeds.strip().rstrip('.')}. Command: {commands}.",
            table.notes,
        ]
    return "\n\n".join(part.strip() for part in parts if part)


def anchor(title: str) -> str:
    return "".join(each for each in title.lower() if each.isalnum() or each in " -_").replace(" ", "-")


def page() -> str:
    found = areas()
    contents = " · ".join(f"[{area.title}](#{anchor(area.title)})" for area in found)
    return "\n\n".join([INTRODUCTION, contents, *map(section, found)])


def headlines() -> str:
    rows = [
        [
            f"[{score.headline}](docs/results.md#{anchor(area.title)})",
            score.given,
            f"**{shown(score.score)}**" + f" (target {score.target} missed)" * score.missed,
            score.empty,
            score.random,
            score.cited,
        ]
        for area in areas()
        for table in area.tables
        for score in table.scores
        if score.headline
    ]
    return markdown(["Benchmark", "Given", "Score", "Empty memory", "Random", "Published (cited)"], rows)

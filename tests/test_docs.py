"""The manual is short, its examples run, its links lead somewhere, and its generated parts are up to date."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import click
import pytest

import aec
from aec.cli.main import aec as root

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MOST_WORDS = 15_000


def blocks(page, language="python"):
    return re.findall(rf"^```(?:{language})\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def generate(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    return import_module("generate")


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page)), encoding="utf-8")
    finished = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_examples_use_only_the_names_of_aec_itself():
    sources = [block for page in PAGES for block in blocks(page, "python|py")]
    for source in sources + [path.read_text(encoding="utf-8") for path in (ROOT / "examples").glob("*.py")]:
        assert set(re.findall(r"(?<![\w.\"])aec\.(\w+)", source)) <= set(aec._HOMES), source


def test_every_command_that_is_shown_exists_with_its_options():
    shown = "\n".join(block for page in PAGES for block in blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"^aec (.*)", shown, re.MULTILINE)
    assert len(lines) > 15
    for line in lines:
        command, words = root, shlex.split(line, comments=True)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        assert command, line
        assert {word for word in words if word.startswith("--")} <= {f for p in command.params for f in p.opts}, line


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)(?:#([^)]+))?\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
        ]


def test_the_manual_is_short():
    words = {page.name: len(page.read_text(encoding="utf-8").split()) for page in PAGES if page.name != "results.md"}
    assert sum(words.values()) <= MOST_WORDS, words


def assert_current(pages):
    for path, text in pages.items():
        assert path.read_text(encoding="utf-8") == text, "Run python docs/generate.py"


def test_the_results_are_those_of_the_data_files(generate):
    assert_current(generate.results())


def test_the_reference_is_that_of_the_code(generate):
    for package in ("torch", "transformers", "mcp"):
        pytest.importorskip(package)
    assert_current(generate.reference())


def test_a_score_below_its_target_is_shown_as_a_miss(generate, tmp_path):
    (tmp_path / "area.toml").write_text(
        'title = "A"\n[[tables]]\ncommand = "c"\nseeds = "1"\nmethod = "m"\nscores = [\n'
        '{ task = "low", given = "g", score = 0.90, target = 0.95, random = 0.10 },\n'
        '{ task = "high", given = "g", score = -13, target = -15 }]'
    )
    text = generate.results_page.section(generate.results_page.read_area(tmp_path / "area.toml"))
    assert "| low | g | 0.90 | 0.10 | 0.95: **missed** |" in text
    assert "| high | g | \N{MINUS SIGN}13 | not run | \N{MINUS SIGN}15: met |" in text
    assert "Not measured: Steps, Empty memory, CPU-seconds." in text

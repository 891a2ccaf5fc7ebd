"""What a reader of the report sees, on a laptop and on a phone."""

import re
import shutil
from base64 import b64decode
from pathlib import Path
from xml.etree import ElementTree

import pytest
from experiments import sweep_envs  # noqa: F401
from msgspec import structs

from aec.experiments.sweep.job import perform
from aec.experiments.sweep.plan import Run
from aec.experiments.sweep.results import read_records, write_records
from aec.reports.findings import Findings
from aec.reports.report import write_report

STORED = Path(__file__).parents[2] / "docs/figures/results"


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    return write_report(shutil.copytree(STORED, tmp_path_factory.mktemp("report") / "stored"))


@pytest.mark.parametrize("width", [1280, 390])
def test_charts_can_be_read_and_no_column_is_hidden_without_a_sign(report, visit, width):
    page = visit(report)
    page.set_viewport_size({"width": width, "height": 800})
    page.reload()
    for summary in page.locator("summary").all():
        summary.click()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    images = page.eval_on_selector_all("img", "all => all.map(image => [image.currentSrc, image.clientWidth])")
    assert len(images) >= 6
    for source, shown in images:
        svg = b64decode(source.partition(",")[2]).decode()
        scale = shown / float(ElementTree.fromstring(svg).get("viewBox").split()[2])
        assert scale * min(map(float, re.findall(r"font(?:-size)?: ([\d.]+)px", svg))) >= 10
    boxes = "all => all.map(box => [box.scrollWidth > box.clientWidth, !box.previousElementSibling.hidden])"
    overflows, signs = zip(*page.eval_on_selector_all(".scroll", boxes), strict=True)
    assert overflows == signs and (any(signs) or width > 390)


def test_the_manual_has_the_tables_of_the_stored_runs(report):
    kept = {path.name: path.read_bytes() for path in STORED.parent.glob("tables/*.md")}
    assert kept and kept == {name: (report.parent / "tables" / name).read_bytes() for name in kept}


def test_the_report_explains_itself(report, visit):
    page = visit(report)
    assert {"published", "tuned", "outcomes erased"} <= set(page.locator("dt").all_text_contents())
    assert "Xidong Yang" in page.inner_text("main")
    assert {"aec", "glam", "react"} <= set(page.locator("#table-not-run td:first-child").all_text_contents())
    assert page.locator("#table-cost-runs tbody tr").count() == len(read_records(STORED / "results.jsonl"))
    assert int(page.locator("#table-cost-cold td").nth(5).text_content().replace(",", "")) > 0
    assert (
        "learning_rate=0.0001" in page.locator("#table-settings tr", has_text="drrn (published)").first.text_content()
    )


def test_an_agent_has_one_look_in_every_chart_and_shares_it_with_none():
    records = read_records(STORED / "results.jsonl")
    findings, fewer = Findings(records), Findings([record for record in records if record.run.agent != "aec-plus"])
    drawn = list({record.run.label: None for record in records if record.run.checkpoints})
    styles = findings.panel("GoToLocal", findings.series(drawn)).styles
    assert len({(style.linestyle, style.marker) for style in styles.values()}) == len(drawn) >= 9
    assert fewer.panel("FindObj", fewer.series(["aec-small"])).styles == {"aec-small": styles["aec-small"]}


def test_no_file_of_a_report_has_a_control_character(tmp_path):
    text = "a\x1b[2J\x00\x07\x9b\u202e\uffffz"
    run = Run(agent="random", variant=text, envs=("Coin-v0",), seed=0, frames=4, checkpoints=(0,), episodes=1, traces=1)
    run = structs.replace(run, env_args={"text": text})
    faulty = structs.replace(run, seed=1, env_args={"text": text, "fault": "raise"})
    write_records(tmp_path / "results.jsonl", [perform(each)[0] for each in (run, faulty)])
    for path in [write_report(tmp_path), *tmp_path.glob("*/*")]:
        assert not set(text) - set("a[2Jz") & set(path.read_text(encoding="utf-8")), path
    assert r"a\x1b[2J\x00" in (tmp_path / "tables/scores.csv").read_text(encoding="utf-8")

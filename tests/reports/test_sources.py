"""The report of a sweep with a teacher."""

import csv
from xml.etree import ElementTree

import pytest
from experiments import sweep_envs

from aec.experiments.sweep.job import perform
from aec.experiments.sweep.plan import parse_plan
from aec.experiments.sweep.results import write_records
from aec.reports import charts
from aec.reports.report import write_report


def test_the_teachers_share_is_drawn_beside_success_and_tabulated(tmp_path, monkeypatch):
    taught = {"agents": ["aec-plus"], "options": {"teacher": f"{sweep_envs.__name__}:clerk"}}
    plan = {"envs": ["Refunds-v0"], "frames": 160, "episodes": 10, "grids": [taught, {"agents": ["random"]}]}
    records = [perform(run)[0] for run in parse_plan(plan)]
    assert [record.error for record in records] == [None, None]
    write_records(tmp_path / "results.jsonl", records)
    drawn, curves = [], charts.curves
    monkeypatch.setattr(charts, "curves", lambda panels, *a, **k: drawn.append(panels) or curves(panels, *a, **k))
    write_report(tmp_path)

    training = records[0].training
    success, share = (panel.curves for panel in drawn[-1])
    assert list(success) == list(share) == ["aec-plus"]
    assert success["aec-plus"] == {episodes: [1.0] for episodes in range(4, 81, 4)}
    shares = [value for [value] in share["aec-plus"].values()]
    assert shares[0] == 1 and shares[-1] < 0.5
    assert sum(shares) / len(shares) == pytest.approx(training.sources["teacher"] / 160)
    assert "training episodes" in ElementTree.parse(tmp_path / "figures/teacher.svg").getroot().itertext()
    with (tmp_path / "tables/sources.csv").open(encoding="utf-8-sig") as file:
        rows = {(row["Agent"], row["Stage"]): row for row in csv.DictReader(file)}
    assert rows["aec-plus", "training"]["teacher"] == f"{training.sources['teacher'] / 160:.1%}"
    assert rows["random", "test: standard"]["random"] == "100.0%"

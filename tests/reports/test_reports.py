import csv
import io
import json
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from doubles import HashEncoder, RuleReader
from experiments import sweep_envs  # noqa: F401
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec import structs

from aec import InputError
from aec.agents.parts import Parts
from aec.cli.main import main
from aec.core.records import Explanation, GraphView, Recalled
from aec.core.terminal import printable
from aec.experiments.scores import Score
from aec.experiments.sweep.job import perform
from aec.experiments.sweep.plan import Run
from aec.experiments.sweep.results import write_records
from aec.experiments.trace import Trace, TracedStep
from aec.reports.charts import interval
from aec.reports.pages import viewer_page
from aec.reports.report import write_report
from aec.reports.tables import as_csv

MARKUP = '=1+1 </script><img src=x onerror="alert(1)"><!-- $\\bad$ {{ 7 * 7 }} & é'


@pytest.fixture
def aec(tmp_path, monkeypatch, capsys):
    """The command in this process, reading by rule."""
    monkeypatch.setattr(Parts, "reader", RuleReader())
    monkeypatch.setattr(Parts, "encoder", HashEncoder())
    monkeypatch.setattr("sys.path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def aec(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return aec


def test_explain_shows_every_part_of_every_step_of_evals_episode(aec, tmp_path):
    aec("train --env UnlockLocal --frames 400 --memory m.db")
    before = (tmp_path / "m.db").read_bytes()
    steps = json.loads(aec("eval --env UnlockLocal --memory m.db --episodes 1 --seed 3 --json"))["frames"]
    text = aec("explain --env UnlockLocal --memory m.db --seed 3")
    for heading in ("Text", "Abstraction", "World-Graph", "Critical", "Recalled", "Action"):
        assert text.count(f"\n  {heading} ") == steps
    assert f"Success after {steps} steps." in text
    [trace] = json.loads(aec("explain --env UnlockLocal --memory m.db --seed 3 --json"))["traces"]
    last = trace["steps"][-1]
    assert (last["action"], last["source"], last["explanation"]["critical"]) == ("toggle", "recall", True)
    assert last["explanation"]["recalled"][0]["evidence"] in text
    assert "would replace" in aec("explain --env UnlockLocal --memory m.db --html m.db", status=2)
    assert "no memory" in aec("explain --env UnlockLocal --memory other.db --html", status=2)
    assert (tmp_path / "m.db").read_bytes() == before
    assert not list(tmp_path.glob("*.html"))


def test_the_viewer_steps_through_an_episode(aec, visit, tmp_path):
    aec("train --env FindObj --frames 500 --memory m.db")
    traces = json.loads(aec("explain --env FindObj --memory m.db --episodes 4 --html --json"))["traces"]
    page = visit(tmp_path / "explain.html")
    longest = max(range(4), key=lambda index: len(traces[index]["steps"]))
    steps = traces[longest]["steps"]
    page.select_option("#episode", index=longest)
    assert page.is_disabled("#previous")
    page.click("#next")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#position") == f"Step 3 of {len(steps)}"
    early_places = page.locator("#links .place").count()
    for index in (2, len(steps) - 1):
        page.locator("#step").fill(str(index))
        step, why = steps[index], steps[index]["explanation"]
        assert page.text_content("#text") == step["text"]
        assert page.text_content("#action") == step["action"]
        assert page.text_content("#abstraction") == why["abstraction"]
        assert page.text_content("#critical") == ("critical state" if why["critical"] else "not critical")
        assert page.locator("#recalled tbody tr").count() == len(why["recalled"])
        x, y = step["picture"]["agent"]
        assert page.get_attribute("#agent", "transform").startswith(f"translate({x + 0.5} {y + 0.5})")
    assert why["recalled"][0]["evidence"] in page.inner_text("#recalled")
    assert page.locator("#links .place").count() == len(why["graph"]["places"]) > early_places
    page.click("#play")
    page.wait_for_selector("#next:disabled")
    assert page.inner_text("#action") == "The episode succeeded."


def test_chosen_episodes_are_played_again(aec):
    whole = json.loads(aec("eval --env GoToLocal --episodes 5 --seed 3 --max-steps 30 --json"))
    assert (whole["settings"]["max_steps"], whole["settings"]["seed"]) == (30, 3)
    chosen = [whole["outcomes"][4], whole["outcomes"][1]]
    again = "--env GoToLocal --max-steps 30 --json " + " ".join(f"--reset-seed {one['seed']}" for one in chosen)
    assert json.loads(aec(f"eval {again}"))["outcomes"] == chosen
    traces = json.loads(aec(f"explain {again}"))["traces"]
    assert [len(trace["steps"]) for trace in traces] == [one["steps"] for one in chosen]


def test_the_grids_map_faces_as_its_picture_and_the_keys_work_at_both_ends(aec, visit, tmp_path):
    traces = json.loads(aec("explain --env FindObj --episodes 3 --max-steps 6 --html --json"))["traces"]
    page = visit(tmp_path / "explain.html")
    page.keyboard.press("ArrowRight")
    page.click("#previous")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#position").startswith("Step 2 ")
    for index, trace in enumerate(traces):
        page.select_option("#episode", index=index)
        for step in trace["steps"]:
            assert ">v<^"[step["picture"]["facing"]] in page.text_content("#drawing")
            page.click("#next")
        page.keyboard.press("ArrowLeft")
        assert page.inner_text("#position").startswith(f"Step {len(trace['steps'])} ")


@pytest.mark.parametrize("width", [1280, 390])
def test_a_large_map_stands_still_in_view_and_its_arrows_lead_the_right_way(visit, tmp_path, width):
    ways = [(f"room {n // 2}", "go north", f"room {n}") for n in range(1, 60)]
    back = ("room 1", "go south", "room 0")
    graphs = [
        GraphView(f"room {n}", {f"room {k}": ("lamp",) for k in range(n + 1)}, (*[back] * (n > 0), *ways[:n]))
        for n in range(60)
    ]
    steps = tuple(TracedStep("A room.", None, Explanation(graph=one), "go north", "recall", 0.0) for one in graphs[:-1])
    (tmp_path / "page.html").write_bytes(viewer_page([Trace("walk", "walk", steps, "", None, False, graphs[-1])]))
    page = visit(tmp_path / "page.html")
    page.set_viewport_size({"width": width, "height": 800})
    corners = "[...document.querySelectorAll('.place')].map((one) => one.textContent + one.firstChild.outerHTML)"
    page.locator("#step").fill("2")
    assert page.locator("#links .way").all_text_contents()[:2] == ["go south← go south", "go northgo north →"]
    early = set(page.evaluate(corners))
    page.locator("#step").fill("59")
    assert set(page.evaluate(corners)) > early
    assert page.text_content("#links .here title") == "room 59"
    box = page.locator("#links .here").bounding_box()
    assert 0 < box["x"] < width - box["width"]
    assert 0 < box["y"] < 800 - box["height"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_phone_shows_the_action_first_and_all_of_the_evidence_and_the_map(visit, tmp_path):
    drawing = "\n".join(" ".join("#" * 22) for _ in range(22))
    wrong, right = (("a", "door", "c"),), (("a", "door", "b"), ("b", "gate", "c"))
    graphs = [
        GraphView("c", {"a": ("lamp",), "b": (), "c": ("pin", "pin")}, links, drawing) for links in (wrong, right)
    ]
    recalled = (Recalled("the reply says that it was lost in transit", "refund", 1.0, "it paid 21 times in 21"),)
    whys = [Explanation(graph=graphs[0], recalled=recalled), Explanation(graph=graphs[1]), Explanation()]
    actions = ["refund", "write " + "a long reply " * 20, "wait"]
    steps = tuple(TracedStep("Text.", None, *each, "recall", 0.0) for each in zip(whys, actions, strict=True))
    (tmp_path / "page.html").write_bytes(viewer_page([Trace("desk", "Help.", steps, "", None, False)]))
    page = visit(tmp_path / "page.html")
    page.set_viewport_size({"width": 390, "height": 800})
    top = page.locator("#links").bounding_box()["y"]
    assert page.locator("#action").bounding_box()["y"] < top < 800
    assert page.eval_on_selector("#drawing", "box => box.scrollWidth <= box.clientWidth")
    cell = page.locator("#recalled td").last.bounding_box()
    assert cell["x"] + cell["width"] <= 390
    assert page.locator("#places li").first.inner_text() == "c (here) pin \N{MULTIPLICATION SIGN} 2"
    page.wait_for_selector("#linked .more")
    top = page.locator("#links").bounding_box()["y"]
    page.keyboard.press("ArrowRight")
    assert page.locator("#links").bounding_box()["y"] == top
    assert page.inner_text("#intent") == actions[1].strip()
    assert (page.locator("#links .way").count(), page.locator("#links .shortcut").count()) == (2, 0)
    page.keyboard.press("ArrowRight")
    assert page.is_hidden("#known") and page.is_hidden("#aim")


def test_the_viewer_shows_markup_as_text(visit, tmp_path):
    graph = GraphView(MARKUP, {MARKUP: (MARKUP,), "b": ()}, ((MARKUP, MARKUP, "b"), ("c", "round", "c")), MARKUP)
    why = Explanation(MARKUP, graph, True, (Recalled(MARKUP, MARKUP, 1.0, MARKUP),), MARKUP)
    trace = Trace(MARKUP, MARKUP, (TracedStep(MARKUP, None, why, MARKUP, "recall", 0.0),), MARKUP, None, False)
    (tmp_path / "page.html").write_bytes(viewer_page([trace]))
    page = visit(tmp_path / "page.html")
    for part in ("mission", "text", "abstraction", "action", "intent", "drawing", "places", "links", "recalled"):
        assert MARKUP in page.text_content(f"#{part}")
    assert page.locator("img").count() == 0
    assert page.is_hidden("#world")


def test_a_sweeps_report_has_its_scores_and_keeps_text_as_text(visit, tmp_path):
    run = Run(agent="random", variant=MARKUP, envs=("Coin-v0",), seed=0, frames=9, checkpoints=(0, 3), episodes=8)
    run = structs.replace(run, traces=1, env_args={"text": MARKUP})
    faulty = structs.replace(run, seed=3, env_args={"text": MARKUP, "fault": "raise"})
    records = [perform(each)[0] for each in (*(structs.replace(run, seed=seed) for seed in range(3)), faulty)]
    write_records(tmp_path / "results.jsonl", records)
    page = visit(write_report(tmp_path))

    finals = [record.evaluations[-1].result.success for record in records[:3]]
    expected = [run.label, "9", "3", f"{np.mean(finals):.2f} ± {np.std(finals, ddof=1):.2f}"]
    assert page.locator("#table-success-1 td").all_inner_texts() == expected
    assert page.locator("#table-cost td").all_inner_texts()[:4] == [run.label, "3", "27", "72"]
    assert "onerror" in page.inner_text("#table-failures")
    assert page.text_content("#mission") == MARKUP
    assert page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth > 0)") == [True]
    assert run.label in ElementTree.parse(tmp_path / "figures/curves.svg").getroot().itertext()
    with (tmp_path / "tables/scores.csv").open(encoding="utf-8-sig") as file:
        assert [float(row["success"]) for row in csv.DictReader(file) if row["frames"] == "9"] == finals
    first = (tmp_path / "report.html").read_bytes()
    assert write_report(tmp_path).read_bytes() == first


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(" \t\r\n=+-@,;\"'a1é"))
def test_no_cell_becomes_a_formula(text):
    [[cell, number]] = csv.reader(io.StringIO(as_csv([[text, -0.5]]).decode("utf-8-sig"), newline=""))
    assert cell in (printable(text), f"'{printable(text)}")
    assert not cell.lstrip().startswith(("=", "+", "-", "@"))
    assert number == "-0.5"


def test_intervals_are_over_seeds_and_survive_equal_scores():
    assert interval([1.0, 1.0, 1.0]) == (1.0, 1.0)
    assert interval([0.4]) == (0.4, 0.4)
    # The mean of 100 fair coins has a standard error of 0.05.
    assert interval([0.0, 1.0] * 50) == pytest.approx((0.40, 0.60), abs=0.015)


def test_steps_are_averaged_over_successful_episodes():
    result = perform(Run(agent="random", envs=("Coin-v0",), seed=0, frames=0, episodes=10))[0].evaluations[0].result
    seeds = [(0.9, 10.0), (0.1, 20.0), (0.0, None)]
    assert Score([structs.replace(result, success=s, mean_steps=n) for s, n in seeds]).steps == pytest.approx(11)


def test_a_folder_without_results_is_refused_and_left_alone(tmp_path):
    with pytest.raises(InputError, match=r"no results\.jsonl"):
        write_report(tmp_path)
    assert not list(tmp_path.iterdir())

"""The same sweep on one worker and on two, through the command."""

from pathlib import Path
from tempfile import TemporaryDirectory

from aec.experiments.bench import Ratio
from aec.experiments.bench.processes import run_python

SWEEP = 'agents = ["aec-plus"]\nenvs = ["GoToLocal", "UnlockLocal"]\nseeds = {seeds}\nframes = {frames}\n'


def run(large: bool) -> list[Ratio]:
    with TemporaryDirectory() as folder:

        def seconds(name: str, workers: int, seeds: int, frames: int) -> float:
            plan = Path(folder, f"{name}.toml")
            plan.write_text(SWEEP.format(seeds=seeds, frames=frames))
            return run_python("-m", "aec", "sweep", plan, "--out", Path(folder, name), f"--workers={workers}").seconds

        seconds("warming", 1, 1, 500)
        frames = 50_000 if large else 10_000
        return [Ratio("one worker / two", seconds("one", 1, 4, frames), seconds("two", 2, 4, frames), "s", ">= 1.7")]

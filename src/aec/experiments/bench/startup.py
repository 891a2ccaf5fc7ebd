"""What the command costs before it does anything, and the size of a warm evaluation."""

from pathlib import Path
from tempfile import TemporaryDirectory

from aec.experiments.bench import Ratio
from aec.experiments.bench.processes import run_python

MOST_MEGABYTES = 200

# A child's peak counts the process that it was forked from, so a fresh interpreter starts the one that is measured.
_PEAK_OF = """
import sys
from pathlib import Path
from aec.experiments.bench.processes import run_python
Path(sys.argv[1]).write_text(str(run_python(*sys.argv[2:]).peak_megabytes))
"""


def run(large: bool) -> list[Ratio]:
    def quickest(*arguments: str) -> float:
        return min(run_python(*arguments).seconds for _ in range(50 if large else 10)) * 1000

    python = quickest("-c", "pass")
    return [
        Ratio("aec --help / starting Python", quickest("-m", "aec", "--help"), python, "ms", "<= 10"),
        Ratio("import aec / starting Python", quickest("-c", "import aec"), python, "ms", "<= 10"),
        Ratio("a warm eval's peak / the limit", _warm_peak(1000 if large else 100), MOST_MEGABYTES, "MB", "<= 1"),
    ]


def _warm_peak(episodes: int) -> float:
    with TemporaryDirectory() as folder:
        task, answer = ("--env", "UnlockLocal", "--memory", f"{folder}/memory.db"), Path(folder, "peak")
        run_python("-m", "aec", "train", *task, "--frames", "500")
        for _ in ("to warm the cache", "to measure"):
            run_python("-c", _PEAK_OF, answer, "-m", "aec", "eval", *task, "--episodes", str(episodes))
        return float(answer.read_text())

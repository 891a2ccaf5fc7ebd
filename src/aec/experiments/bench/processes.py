"""Measuring whole commands, as a user runs them."""

import os
import subprocess
import sys
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

from aec.core.errors import RunError


class Spent(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float


def run_python(*arguments: str | Path) -> Spent:
    began = perf_counter()
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        errors = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RunError(f"A benchmarked command failed: {errors.decode(errors='replace')[-500:]}")
    peak = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return Spent(perf_counter() - began, usage.ru_utime + usage.ru_stime, peak)

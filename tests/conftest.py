import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

# Each of pytest's workers has one core. More threads than that make torch many times slower.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

OPTIONAL = (
    "torch|transformers|llguidance|matplotlib|ray|textworld|textworld_express|py4j|mcp"
    "|aiohttp|prometheus_client|starlette|uvicorn|miniwob|scienceworld"
)


def skip_if_an_extra_is_missing(report):
    """A test that fails for want of an optional package is skipped, in whichever process it was missed. Not in CI."""
    if report.failed and not os.environ.get("CI"):
        for name in re.findall(rf"(?:No module named '|needs the package )({OPTIONAL})\b", report.longreprtext):
            if find_spec(name) is None:
                report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"{name} is not installed")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_if_an_extra_is_missing((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_if_an_extra_is_missing((yield))


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Tests share one empty cache, and leave the user's alone."""
    base = tmp_path_factory.getbasetemp()
    shared = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AEC_CACHE_DIR", os.environ.get("AEC_TEST_CACHE_DIR") or str(shared / "cache"))
        yield


@pytest.fixture
def run(tmp_path):
    """Run the real command in the test's folder."""

    def run(*arguments, input=None, **variables):
        command = [sys.executable, "-m", "aec", *map(str, arguments)]
        environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
        return subprocess.run(command, cwd=tmp_path, env=environment, input=input, capture_output=True, text=True)

    return run

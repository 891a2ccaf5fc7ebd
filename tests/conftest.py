import os
import subprocess
import sys

import pytest

# Each of pytest's workers has one core. More threads than that make torch many times slower.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")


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

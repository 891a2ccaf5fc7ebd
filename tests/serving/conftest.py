import shutil

import pytest


@pytest.fixture(scope="session")
def upstream():
    from upstream import Upstream

    with Upstream().running() as running:
        yield running


@pytest.fixture(scope="session")
def fitted(upstream, tmp_path_factory):
    """A memory of the desk that holds its fit for --read-only 'get_*'."""
    from upstream import Served, eventually, taught

    memory = taught(tmp_path_factory.mktemp("fitted") / "memory.db")
    with Served(upstream.url, memory, "--read-only", "get_*") as server:
        eventually(lambda: server.metric("aec_fits_total"))
    return memory


@pytest.fixture
def memory(fitted, tmp_path):
    return shutil.copy(fitted, tmp_path / "memory.db")


@pytest.fixture(scope="module")
def server(upstream, fitted, tmp_path_factory):
    from upstream import Served

    memory = shutil.copy(fitted, tmp_path_factory.mktemp("served") / "memory.db")
    with Served(upstream.url, memory, "--read-only", "get_*", "--checks", "0", "--max-body", "1") as served:
        yield served
        assert served.metric("aec_failures_total") == 0

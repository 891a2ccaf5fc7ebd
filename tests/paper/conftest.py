import pytest


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AEC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_back_off(monkeypatch):
    """The client still retries, and still obeys Retry-After."""
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)

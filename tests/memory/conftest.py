import json

import pytest

from aec.cli.main import main


@pytest.fixture
def memory(tmp_path, monkeypatch, capsys):
    """Runs `aec memory ...` in this process, checks its status, and returns what it printed."""
    monkeypatch.chdir(tmp_path)

    def memory(*arguments, status=0):
        with pytest.raises(SystemExit) as stopped:
            main(["memory", *map(str, arguments)])
        printed = capsys.readouterr()
        assert stopped.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in arguments else printed.out + printed.err

    return memory


@pytest.fixture
def own_cache(tmp_path_factory, monkeypatch):
    """Forgetting text clears the reply cache, so it must not be the one that other tests share."""
    monkeypatch.setenv("AEC_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))

import json
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

from aec.core.errors import RunError
from aec.language.cache import ReplyCache


def everything_in(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_replies_outlive_the_process_and_namespaces_stay_apart(tmp_path):
    first = ReplyCache(tmp_path)
    first.texts("a").update({"café": "one", "": "two"})
    first.blobs("b").put("café", b"\0\xff")
    first.close()
    second = ReplyCache(tmp_path)
    assert second.texts("a").load() == {"café": "one", "": "two"}
    assert second.blobs("b").get("café") == b"\0\xff"
    assert second.texts("c").get("café") is None


def test_a_namespace_loads_in_the_order_written_even_after_clearing(tmp_path):
    cache = ReplyCache(tmp_path)
    for prompt in "qwertyuiop":
        cache.texts("a").put(prompt, "")
    cache.clear(containing=["t"])
    assert "".join(cache.texts("a").load()) == "qweryuiop"


def test_reading_and_clearing_create_nothing(tmp_path):
    cache = ReplyCache(tmp_path / "new")
    assert (cache.texts("a").get("x"), cache.texts("a").load(), cache.holdings(), cache.clear()) == (None, {}, [], 0)
    assert not (tmp_path / "new").exists()


def fill(folder, worker):
    replies = ReplyCache(folder).texts("shared")
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda n: replies.put(f"{worker} {n}", "reply"), range(50)))


def test_threads_and_processes_share_a_new_file(tmp_path):
    with ProcessPoolExecutor(4) as processes:
        list(processes.map(fill, [tmp_path] * 4, range(4)))
    assert len(ReplyCache(tmp_path).texts("shared").load()) == 200


def test_cleared_text_is_gone_from_the_disk_while_another_connection_is_open(run, empty_cache):
    cache = ReplyCache()
    cache.texts("chat").update({f"filler {n} " * 30: "kept" for n in range(200)})
    cache.texts("chat").put("long " * 3000 + "the Élan secret", "a")
    cache.texts("chat").put("plain", json.dumps({"said": 'two\n"secret" lines'}))
    cache.blobs("vectors").put("THE ÉLAN SECRET", b"1234")
    filters = ["--containing", "the élan secret", "--containing", 'two\n"secret" lines', "--json"]
    assert json.loads(run("cache", "info", *filters).stdout)["replies"] == 3
    assert json.loads(run("cache", "clear", *filters).stdout)["removed"] == 3
    assert b"secret" not in everything_in(empty_cache).lower()
    assert len(cache.texts("chat").load()) == 200


def test_clearing_by_namespace_and_then_everything(run, empty_cache):
    cache = ReplyCache()
    cache.texts("explorer: small").put("a", "1")
    cache.texts("explorer: large").put("a", "2")
    assert run("cache", "clear", "--containing", " ").returncode == 2
    assert "explorer: small" in run("cache", "clear", "--namespace", "small").stdout
    assert [holding.namespace for holding in cache.holdings()] == ["explorer: large"]
    assert cache.clear() == 1


def test_a_damaged_cache_names_the_fix(tmp_path):
    cache = ReplyCache(tmp_path)
    cache.path.write_bytes(b"not a database" * 100)
    with pytest.raises(RunError, match="Delete it"):
        cache.texts("a").get("x")


def test_a_full_cache_drops_its_oldest_replies(tmp_path, monkeypatch):
    monkeypatch.setenv("AEC_CACHE_MEGABYTES", "1")
    cache = ReplyCache(tmp_path)
    for number in range(1500):
        cache.blobs("a").put(str(number), bytes(1536))
    kept = list(map(int, cache.blobs("a").load()))
    cache.close()
    assert kept == list(range(1500 - len(kept), 1500))
    assert len(kept) > 300
    assert cache.path.stat().st_size < 1.02e6


def test_a_cache_that_cannot_be_written_is_still_read(tmp_path, monkeypatch, capsys):
    (first := ReplyCache(tmp_path)).texts("a").put("old", "reply")
    first.close()
    before = everything_in(tmp_path)
    # Permissions do not bind root, so the answer is given here.
    monkeypatch.setattr("os.access", lambda *_: False)
    for folder, old in ((tmp_path, "reply"), (first.path / "not a folder", None)):
        replies = ReplyCache(folder).texts("a")
        replies.put("new", "reply")
        replies.put("newer", "reply")
        assert (replies.get("old"), replies.get("new")) == (old, None)
        assert capsys.readouterr().err.count("cannot be written") == 1
    assert everything_in(tmp_path) == before

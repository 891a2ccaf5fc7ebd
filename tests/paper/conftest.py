from contextlib import ExitStack

import pytest

from aec.core.usage import Usage
from aec.experiments.scripted.http import Answer, completion, serve
from aec.language.cache import ReplyCache
from aec.language.chat import Chat
from aec.language.chat.server import Server


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("AEC_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_back_off(monkeypatch):
    """The client still retries, and still obeys Retry-After."""
    monkeypatch.setattr("openai._base_client.INITIAL_RETRY_DELAY", 0.001)


class Mock:
    """Gives its answers in turn, and the last one from then on."""

    def __init__(self, answers, timeout=5, max_calls=None, extra=None):
        self.calls, self._answers, self._stack = [], answers, ExitStack()
        self.url = self._stack.enter_context(serve(self._answer))
        self.reopen(timeout, max_calls, extra)

    def reopen(self, timeout=5, max_calls=None, extra=None):
        self.usage = Usage(max_calls)
        self.chat = Chat(Server(self.url, "m", timeout, extra=extra), ReplyCache(), self.usage)

    def ask(self, prompt="Choose."):
        return self.chat.choose("role", prompt, ["wait", "run"])

    @property
    def cost(self):
        return self.usage.roles["role"]

    def stop(self):
        self._stack.close()

    def _answer(self, call):
        self.calls.append(call)
        answer = self._answers[min(len(self.calls), len(self._answers)) - 1]
        answer = answer(call) if callable(answer) else answer
        return answer if isinstance(answer, Answer) else completion(call, answer)


@pytest.fixture
def mock():
    with ExitStack() as stack:

        def make(*answers, **settings):
            server = Mock(answers, **settings)
            stack.callback(server.stop)
            return server

        yield make

"""Calling users' functions, which may hang."""

import inspect
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextvars import copy_context
from threading import Thread
from typing import Any


def outcome_within(function: Callable[[], Any], seconds: float | None) -> Future[Any] | None:
    """What a function, plain or async, returned or raised. None if it is still running. With no limit, no thread."""
    outcome: Future[Any] = Future()
    if seconds is None:
        _run(function, outcome)
    else:
        # A daemon thread, unlike a pool's, does not keep the process alive behind a function that hangs.
        Thread(target=copy_context().run, args=(_run, function, outcome), daemon=True).start()
    return outcome if wait([outcome], seconds).done else None


def _run(function: Callable[[], Any], outcome: Future[Any]) -> None:
    try:
        result = function()
        if inspect.iscoroutine(result):
            import asyncio

            result = asyncio.run(result)
        outcome.set_result(result)
    except (Exception, SystemExit) as error:
        outcome.set_exception(error)

"""An environment whose tools are those of an MCP server, which it runs as a child process."""

import json
import os
import shlex
import weakref
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Unpack

from aec.core.errors import InputError, RunError, needs_extra
from aec.core.tools import MAX_TOOLS
from aec.envs.tools.base import Options, Score, Spec, Tasks, ToolEnv

with needs_extra("mcp", "McpEnv"):
    import anyio
    from anyio.from_thread import start_blocking_portal
    from mcp import Client, StdioServerParameters


class McpEnv(ToolEnv):
    """`command` starts the server, which gets a few basic environment variables and those in `env`.

    One server serves all episodes, unless `restart` asks for a fresh one each time. A reply that the server marks as
    an error ends the run, unless `show_errors` is true. Its `readOnlyHint` counts only with `trust_hints`.
    """

    def __init__(
        self,
        command: Sequence[str | os.PathLike[str]],
        tasks: Tasks,
        score: Score,
        *,
        env: Mapping[str, str] | None = None,
        restart: bool = False,
        show_errors: bool = False,
        trust_hints: bool = False,
        start_timeout: float = 60,
        **options: Unpack[Options],
    ) -> None:
        super().__init__(tasks, score, **options)
        if isinstance(command, str) or not command:
            raise InputError(f'command must be a list, such as ["python", "server.py"], not {command!r}.')
        words = [os.fspath(word) for word in command]
        self._server = StdioServerParameters(command=words[0], args=words[1:], env=dict(env or {}))
        self._program = shlex.quote(words[0])  # Its arguments may hold a key, so messages leave them out.
        self._restart, self._show_errors, self._trust_hints = restart, show_errors, trust_hints
        self._start_timeout = start_timeout
        self._portal: Any = None
        self._client: Any = None
        self._stack = ExitStack()
        weakref.finalize(self, self._stack.close)

    def open_tools(self) -> list[Spec]:
        if self._restart:
            self.close()
        try:
            if self._client is None:
                self._portal = self._stack.enter_context(start_blocking_portal())
                client = Client(self._server, read_timeout_seconds=self._start_timeout)
                self._client = self._stack.enter_context(self._portal.wrap_async_context_manager(client))
            tools = self._portal.call(self._list)
        except Exception as error:
            self.close()
            raise RunError(
                f"The MCP server {self._program} did not start and list its tools ({_cause(error)}). "
                "Run its command alone to see why."
            ) from error
        return [
            {
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.input_schema,
                "read_only": bool(self._trust_hints and tool.annotations and tool.annotations.read_only_hint),
            }
            for tool in tools
        ]

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        if self._client is None:
            raise InputError("The MCP server is not running. Call reset() first.")
        try:
            result = self._portal.call(self._call, name, arguments)
        except BaseException as error:
            self.close()
            if isinstance(error, TimeoutError):
                raise self.timed_out(name) from error
            if isinstance(error, Exception):
                raise RunError(f"The MCP server failed or died in the tool {name} ({_cause(error)}).") from error
            raise
        reply = _text(result)
        if result.is_error and not self._show_errors:
            self.close()
            raise RunError(
                f"The tool {name} failed: {reply[:300]}. If the agent should see that as a reply, set show_errors=True."
            )
        return reply

    def close(self) -> None:
        """End the server, and wait until it has gone."""
        self._client = None
        self._stack.close()

    async def _list(self) -> list[Any]:
        tools: list[Any] = []
        cursor = None
        with anyio.fail_after(self._start_timeout):
            while len(tools) <= MAX_TOOLS:
                page = await self._client.list_tools(cursor=cursor)
                tools += page.tools
                if not (cursor := page.next_cursor):
                    break
        return tools

    async def _call(self, name: str, arguments: dict[str, Any]) -> Any:
        with anyio.fail_after(self.timeout):
            return await self._client.call_tool(name, arguments, read_timeout_seconds=float("inf"))


def _text(result: Any) -> str:
    """Structured content where there is some, since a list's text comes in pieces. Media are only named."""
    data = result.structured_content
    if data is None:
        parts = (getattr(part, "resource", part) for part in result.content)
        return "\n".join(
            part.text if hasattr(part, "text") else f"[{getattr(part, 'uri', None) or part.type}]" for part in parts
        )
    if isinstance(data, dict) and data.keys() == {"result"}:  # The SDK wraps whatever is not an object in this.
        data = data["result"]
    return data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__

"""A real MCP server for the tests. It writes its process id to the file that it is given."""

import os
import sys
import time
from pathlib import Path

from mcp.server import MCPServer
from mcp.types import ToolAnnotations

server, notes = MCPServer("notes", log_level="CRITICAL"), []


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def list_notes() -> list[str]:
    return notes


@server.tool()
def add_note(text: str) -> str:
    """Keep a note."""
    notes.append(text)
    return "Kept."


@server.tool()
async def fail(how: str):
    if how == "hang":
        time.sleep(60)
    if how == "die":
        os._exit(1)
    raise ValueError(how)


Path(sys.argv[1]).write_text(str(os.getpid()))
server.run()

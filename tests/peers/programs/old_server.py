"""The Python SDK of an older revision as a server. Argument: the transport."""

import sys
from typing import Any

from mcp.server.fastmcp import FastMCP

server = FastMCP("old", host="127.0.0.1", port=0)


def add(a: int, b: int) -> int:
    return a + b


server.add_tool(add)
transport: Any = sys.argv[1]
server.run(transport)

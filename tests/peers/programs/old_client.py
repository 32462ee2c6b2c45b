"""The Python SDK of an older revision as a client. Arguments: revision, URL, key, calls."""

import asyncio
import json
import sys
from importlib import import_module

from mcp import ClientSession
from mcp.client.sse import sse_client

from programs.report import print_report


async def main(url: str, calls: str) -> None:
    # The oldest release has no Streamable HTTP to import.
    if url.endswith("/sse"):
        transport = sse_client(url)
    else:
        transport = import_module("mcp.client.streamable_http").streamablehttp_client(url)
    async with transport as streams, ClientSession(streams[0], streams[1]) as session:
        protocol = (await session.initialize()).protocolVersion
        tools = (await session.list_tools()).tools
        results = [await session.call_tool(**call) for call in json.loads(calls)]
        print_report(protocol, tools, results)


asyncio.run(main(sys.argv[2], sys.argv[4]))

"""The current Python SDK as a client. Arguments: revision, URL, key, calls."""

import asyncio
import json
import sys

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from programs.report import print_report


async def main(protocol: str, url: str, key: str, calls: str) -> None:
    mode = "auto" if protocol == "2026-07-28" else "legacy"
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {key}"}, timeout=60) as http,
        Client(streamable_http_client(url, http_client=http), mode=mode) as client,
    ):
        tools = (await client.list_tools()).tools
        results = [await client.call_tool(**call) for call in json.loads(calls)]
        print_report(client.protocol_version, tools, results)


asyncio.run(main(*sys.argv[1:]))

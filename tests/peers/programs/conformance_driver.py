"""Plays the client in a conformance scenario: a gateway, with an SDK client behind it.

Arguments: the revision of that SDK client, and the scenario's URL.
"""

import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import RELAYED, Client, Json, Stage, call, tool_names, typescript


def calls(scenario: str, client: Client, origin: str) -> list[Json]:
    listed = client.run(origin)
    every_tool = [call(name) for name in sorted(tool_names(listed))]
    match scenario:
        case "initialize" | "request-metadata" | "json-schema-ref-no-deref":
            return []
        case "tools_call":
            return [call("add_numbers", a=19, b=23)]
        case "http-custom-headers":
            return list(json.loads(os.environ["MCP_CONFORMANCE_CONTEXT"])["toolCalls"])
        case "http-invalid-tool-headers":
            return [call(name, region="north") for name in tool_names(listed)]
        case "json-schema-2020-12-preservation":
            schemas = {tool["name"]: tool["inputSchema"] for tool in listed["tools"]}
            return [call("json_schema_echo", schema=schemas["json_schema_2020_12_tool"])]
        case "http-standard-headers":
            lists = [{"method": "resources/list"}, {"method": "prompts/list"}]
            resources, prompts = client.run(origin, lists)["results"]
            reads = [{"method": "resources/read", "uri": r["uri"]} for r in resources["resources"]]
            gets = [{"method": "prompts/get", "name": p["name"]} for p in prompts["prompts"]]
            return every_tool + reads + gets
        case _:
            return every_tool


def main(protocol: str, url: str) -> None:
    with TemporaryDirectory() as folder, Stage(Path(folder)) as stage:
        origin = stage.gateway({"scenario": {"url": url} | RELAYED})
        client = typescript(protocol)
        report = client.run(origin, calls(os.environ["MCP_CONFORMANCE_SCENARIO"], client, origin))
        print(json.dumps(report["results"]))


main(*sys.argv[1:])

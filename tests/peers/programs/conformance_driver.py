"""Plays the client in a conformance scenario: a gateway, with an SDK client behind it.

Arguments: the revision of that SDK client, and the scenario's URL.
"""

import json
import os
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import RELAYED, Client, Json, Stage, call, rmcp, text, tool_names, typescript
from programs.person import Person

# More than any scenario allows, so that it is the gateway that must stop asking.
MOST_SIGN_INS = 6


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


def oauth_settings(scenario: str) -> Json:
    """What an operator would be told, and write down. Most scenarios need nothing."""
    context = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    settings = {
        "client_id": context.get("client_id"),
        "client_secret": context.get("client_secret"),
        "private_key": context.get("private_key_pem"),
    }
    if scenario.startswith("auth/client-credentials"):
        settings["grant"] = "client_credentials"
    if scenario == "auth/basic-cimd":
        settings["client_metadata_url"] = "https://conformance-test.local/client-metadata.json"
    return {f"oauth.{name}": value for name, value in settings.items() if value}


def call_signing_in(client: Client, origin: str) -> None:
    """Calls the one tool, which is `connect` at first, and follows links until none is given."""
    person = Person(origin)
    for _ in range(MOST_SIGN_INS):
        (tool,) = tool_names(client.run(origin))
        (result,) = client.run(origin, [call(tool)])["results"]
        if link := re.search(r"http://\S+/connect/\S+", text(result)):
            person.connect(link[0])
        elif result.get("isError"):
            sys.exit(text(result))
        elif tool != "connect":
            return
    sys.exit("the gateway keeps asking to sign in")


def main(protocol: str, url: str) -> None:
    with TemporaryDirectory() as folder, Stage(Path(folder)) as stage:
        scenario = os.environ["MCP_CONFORMANCE_SCENARIO"]
        origin = stage.gateway({"scenario": {"url": url} | RELAYED | oauth_settings(scenario)})
        if scenario.startswith("auth/"):
            return call_signing_in(rmcp(protocol), origin)
        client = typescript(protocol)
        report = client.run(origin, calls(scenario, client, origin))
        print(json.dumps(report["results"]))


main(*sys.argv[1:])

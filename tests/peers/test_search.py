"""Search with the default model, downloaded as on a user's first start, over published servers."""

from dataclasses import replace

import pytest

from cache import NODE_BIN
from harness import (
    EVERYTHING,
    NODE,
    STATELESS,
    Stage,
    call,
    route,
    stdio,
    text,
    tool_names,
    typescript,
    wait_for,
)

# Model-written and model-labelled.
MEANT = {
    "arithmetic addition": "mcp__demo__get-sum",
    "parrot my words": "mcp__demo__echo",
    "make an archive": "mcp__demo__gzip-file-as-resource",
    "relocate document": "mcp__files__move_file",
}
CLIENT = replace(typescript(STATELESS), path="/mcp/lean")


@pytest.fixture
def start(stage: Stage, tmp_path_factory):
    servers = {
        "demo": stdio(NODE, EVERYTHING, "stdio"),
        "files": stdio(NODE, NODE_BIN / "mcp-server-filesystem", tmp_path_factory.mktemp("files")),
    }

    def start(search=""):
        tables = f'[profiles.lean]\nmode = "search"\n[search]\n{search}'
        origin = stage.gateway(servers, env=route(), tables=tables)
        typescript(STATELESS).wait_for_tools(origin, set(MEANT.values()))
        return origin

    return start


def found(origin):
    """The queries whose tool is among the first three."""
    searches = [call("find_tools", query=query, limit=3) for query in MEANT]
    results = zip(MEANT, CLIENT.run(origin, searches)["results"], strict=True)
    return {query for query, it in results if MEANT[query] in tool_names(it["structuredContent"])}


def test_words_alone_find_none_of_the_tools(start):
    assert not found(start("model = false"))


def test_the_default_model_finds_them_all_and_they_can_be_called(start):
    origin = start()
    wait_for("every tool to be found", lambda: found(origin) == MEANT.keys())

    add = call("call_tool", name="mcp__demo__get-sum", arguments={"a": 2, "b": 3})
    report = CLIENT.run(origin, [add])
    assert tool_names(report) == {"find_tools", "call_tool", "call_read_only_tool"}
    assert text(report["results"][0]) == "The sum of 2 and 3 is 5."

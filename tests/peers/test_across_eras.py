"""Questions and tasks between an SDK client and a server, whichever eras they belong to."""

import pytest

from cache import NODE_DIR
from harness import (
    ERAS,
    EVERYTHING,
    FIXTURE,
    HANDSHAKE,
    NODE,
    RELAYED,
    STATELESS,
    Client,
    call,
    rmcp,
    stdio,
    text,
    typescript,
)


@pytest.mark.parametrize("transport", ["stdio", "http"])
@pytest.mark.parametrize("server_era", ERAS)
@pytest.mark.parametrize("client_era", ERAS)
def test_questions_are_answered(stage, client_era, server_era, transport):
    if transport == "stdio":
        server = stdio(FIXTURE, "serve", "--protocol", server_era)
    else:
        server = {"url": stage.fixture(server_era)}
    origin = stage.gateway({"fixture": server | RELAYED})
    calls = [
        call("test_input_required_result_multiple_inputs"),
        call("test_input_required_result_multi_round"),
    ]
    together, in_turn = map(text, typescript(client_era).run(origin, calls)["results"])

    for answer in ("my name", "my sample", "file:///my-root"):
        assert answer in together
    for answer in ("my name", "my color"):
        assert answer in in_turn


def test_the_task_of_a_stateless_server_is_polled_for_a_handshake_client(stage):
    origin = stage.gateway({"fixture": {"url": stage.fixture(STATELESS)} | RELAYED})
    calls = [call("failing_job"), call("confirm_delete"), call("test_tool_with_task")]
    failed, confirmed, named = typescript(HANDSHAKE).run(origin, calls)["results"]

    assert failed["isError"]
    assert text(failed) == "The job failed, as it always does."
    assert '"ok":true' in text(confirmed)
    assert "my name" in text(named)


@pytest.mark.parametrize("era", ERAS)
def test_the_required_task_of_a_handshake_server_is_driven_with_its_question(stage, era):
    tool = "simulate-research-query"
    origin = stage.gateway({"everything": stdio(NODE, EVERYTHING) | RELAYED})
    rmcp(STATELESS).wait_for_tools(origin, {tool})
    calls = [call(tool, topic="canals", ambiguous=True)]
    (report,) = typescript(era).run(origin, calls)["results"]

    assert text(report).startswith("# Research Report: canals")
    assert "**Clarification**" in text(report)
    assert "unavailable" not in text(report)


def test_a_handshake_client_runs_the_task_of_a_handshake_server(stage):
    tool = "simulate-research-query"
    origin = stage.gateway({"everything": stdio(NODE, EVERYTHING) | RELAYED})
    rmcp(STATELESS).wait_for_tools(origin, {tool})
    client = Client("typescript", HANDSHAKE, [NODE, NODE_DIR / "task-client.js"])
    (messages,) = client.run(origin, [call(tool, topic="canals")])["results"]

    assert [messages[0]["type"], messages[-1]["type"]] == ["taskCreated", "result"], messages
    assert text(messages[-1]["result"]).startswith("# Research Report: canals")

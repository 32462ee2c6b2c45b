"""SDK releases from the time of 2024-11-05 and 2025-03-26, as clients and as servers."""

import pytest

from cache import NODE_DIR, python
from harness import (
    ERAS,
    FIXTURE,
    NODE,
    PROGRAMS,
    STATELESS,
    Client,
    call,
    rmcp,
    stdio,
    text,
    tool_names,
    typescript,
)

FIRST, SECOND = "2024-11-05", "2025-03-26"
CLIENTS = [
    client
    for protocol, path in [(FIRST, "/sse"), (SECOND, "/sse"), (SECOND, "/mcp")]
    for client in (
        Client("typescript", protocol, [NODE, NODE_DIR / "old-client.js"], path),
        Client("python", protocol, [python(protocol), PROGRAMS / "old_client.py"], path),
    )
]


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("client", CLIENTS, ids=str)
def test_an_old_client_calls_a_new_server(stage, client, era):
    # The first TypeScript releases cannot send a key.
    origin = stage.gateway({"new": stdio(FIXTURE, "serve", "--protocol", era)}, anonymous=True)
    calls = [
        call("mcp__new__greet", name="world"),
        call("mcp__new__test_error_handling"),
        call("mcp__new__test_audio_content"),
    ]
    report = client.run(origin, calls)

    assert "mcp__new__greet" in tool_names(report)
    greeting, failure, sound = report["results"]
    assert text(greeting) == "Hello, world!"
    assert failure["isError"]
    assert sound["content"][0]["type"] == ("text" if client.protocol == FIRST else "audio")


@pytest.mark.parametrize(
    ("protocol", "transport"),
    [(FIRST, "stdio"), (FIRST, "sse"), (SECOND, "stdio"), (SECOND, "streamable-http")],
)
@pytest.mark.parametrize("sdk", ["typescript", "python"])
def test_new_clients_call_an_old_server(stage, sdk, protocol, transport):
    script = [NODE_DIR / "old-server.js", protocol, transport]
    program = [python(protocol), PROGRAMS / "old_server.py", transport]
    if transport == "stdio":
        server = stdio(*program) if sdk == "python" else stdio(NODE, *script)
    else:
        old = stage.serve("old", program) if sdk == "python" else stage.node_server("old", *script)
        server = {"url": old + ("/sse" if transport == "sse" else "/mcp")}
    origin = stage.gateway({"old": server})
    rmcp(STATELESS).wait_for_tools(origin, {"mcp__old__add"})

    for era in ERAS:
        (result,) = typescript(era).run(origin, [call("mcp__old__add", a=19, b=23)])["results"]
        assert text(result) == "42"

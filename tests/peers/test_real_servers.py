"""Published servers behind one gateway, called by each official SDK in each era."""

import base64

import pytest

from cache import NODE_BIN, python
from harness import (
    ERAS,
    EVERYTHING,
    NODE,
    STATELESS,
    Stage,
    call,
    python_sdk,
    rmcp,
    run,
    stdio,
    text,
    tool_names,
    typescript,
)

TRANSPORTS = ["stdio", "http", "sse"]
CLIENTS = [sdk(era) for sdk in (typescript, python_sdk, rmcp) for era in ERAS]
AWKWARD = 'two\nlines, "quotes", a \\ and 世界 🦀'

pytestmark = pytest.mark.parametrize("client", CLIENTS, ids=str)


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repo").resolve()
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run([*git, "init", "--quiet", "--initial-branch=main"], cwd=folder)
    run([*git, "commit", "--allow-empty", "--message=Lay the first stone"], cwd=folder)
    return folder


@pytest.fixture(scope="module")
def gateway(tmp_path_factory, repo):
    with Stage(tmp_path_factory.mktemp("stage")) as stage:
        origin = stage.gateway(
            {
                "stdio": stdio(NODE, EVERYTHING, "stdio"),
                "http": {"url": stage.node_server("http", EVERYTHING, "streamableHttp") + "/mcp"},
                "sse": {"url": stage.node_server("sse", EVERYTHING, "sse") + "/sse"},
                "files": stdio(NODE, NODE_BIN / "mcp-server-filesystem", repo) | {"trusted": True},
                "git": stdio(python("current"), "-m", "mcp_server_git", "--repository", repo),
            }
        )
        echoes = {f"mcp__{transport}__echo" for transport in TRANSPORTS}
        rmcp(STATELESS).wait_for_tools(
            origin, echoes | {"mcp__files__write_file", "mcp__git__git_log"}
        )
        yield origin


def test_tools_are_listed_under_their_server_with_only_trusted_hints(client, gateway):
    report = client.run(gateway)

    assert {name.split("__")[1] for name in tool_names(report)} == {*TRANSPORTS, "files", "git"}
    tools = {tool["name"]: tool for tool in report["tools"]}
    assert len(tools) == len(report["tools"])
    assert tools["mcp__sse__get-sum"]["inputSchema"]["required"] == ["a", "b"]
    assert tools["mcp__files__read_text_file"]["annotations"]["readOnlyHint"]
    assert not tools["mcp__git__git_log"].get("annotations", {}).get("readOnlyHint")


@pytest.mark.parametrize("transport", TRANSPORTS)
def test_results_of_every_kind_arrive(client, gateway, transport):
    calls = [
        call(f"mcp__{transport}__echo", message=AWKWARD),
        call(f"mcp__{transport}__get-sum", a=19, b=23.5),
        call(f"mcp__{transport}__get-tiny-image"),
        call(f"mcp__{transport}__get-structured-content", location="Chicago"),
        call(f"mcp__{transport}__get-sum", a="nineteen", b=23),
    ]
    echo, total, picture, weather, invalid = client.run(gateway, calls)["results"]

    assert text(echo) == f"Echo: {AWKWARD}"
    assert text(total) == "The sum of 19 and 23.5 is 42.5."
    (image,) = (block for block in picture["content"] if block["type"] == "image")
    assert base64.b64decode(image["data"]).startswith(b"\x89PNG")
    assert weather["structuredContent"].keys() == {"temperature", "conditions", "humidity"}
    assert invalid["isError"]
    assert "expected number" in text(invalid)


def test_a_file_written_by_one_server_is_committed_by_another(client, gateway, repo):
    file = repo / f"{client}.txt"
    calls = [
        call("mcp__files__write_file", path=str(file), content=AWKWARD),
        call("mcp__git__git_add", repo_path=str(repo), files=[file.name]),
        call("mcp__git__git_commit", repo_path=str(repo), message=f"Add {file.name}"),
        call("mcp__git__git_log", repo_path=str(repo), max_count=50),
        call("mcp__files__read_text_file", path=str(file)),
        call("mcp__files__read_text_file", path=str(repo / "missing.txt")),
    ]
    *_, log, read, missing = client.run(gateway, calls)["results"]

    assert run(["git", "show", f"HEAD:{file.name}"], cwd=repo) == AWKWARD
    assert f"Add {file.name}" in text(log)
    assert "Lay the first stone" in text(log)
    assert text(read) == AWKWARD
    assert missing["isError"]
    assert "ENOENT" in text(missing)

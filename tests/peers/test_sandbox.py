"""`npx` and `uvx` fetch and start a server under the sandbox, from an empty cache."""

import json
import os
import re

import pytest

from cache import HERE, python
from harness import PATH, STATELESS, Stage, call, rmcp, route, run, stdio, text

PINNED = json.loads((HERE / "js" / "package.json").read_text())["dependencies"]
EVERYTHING = "@modelcontextprotocol/server-everything"
GIT = re.findall(r"mcp-server-git==\S+", (HERE / "locks" / "current.in").read_text())[0]


@pytest.mark.parametrize("narrowed", [False, True], ids=["default", "narrowed"])
def test_npx_and_uvx_start_cold_with_the_config_in_the_home_folder(
    stage: Stage, tmp_path_factory, narrowed
):
    repo = tmp_path_factory.mktemp("repo")
    run(["git", "init", "--quiet", "--initial-branch=main"], cwd=repo)
    servers = {
        "node": stdio("npx", "-y", f"{EVERYTHING}@{PINNED[EVERYTHING]}"),
        "python": stdio("uvx", GIT),
    }
    if narrowed:
        servers = {name: it | {"sandbox.write": [str(repo)]} for name, it in servers.items()}
    env = route()
    env["PATH"] = f"{python('uv').parent}{os.pathsep}{PATH}"
    env["HOME"] = env["TMPDIR"] = str(stage.folder)
    origin = stage.gateway(servers, env=env)

    client = rmcp(STATELESS)
    calls = [
        call("mcp__node__echo", message="cold"),
        call("mcp__python__git_status", repo_path=str(repo)),
    ]
    client.wait_for_tools(origin, {each["name"] for each in calls})
    echo, status = client.run(origin, calls)["results"]

    assert text(echo) == "Echo: cold"
    assert "On branch main" in text(status)
    homes = stage.folder / "state" / "homes"
    assert any((homes / "node" / ".npm" / "_npx").iterdir())
    assert any((homes / "python" / ".cache" / "uv").iterdir())

"""Runs an AI app against a gateway and a mock model, and writes what the model saw to seen.json.

Arguments: the app, and a folder to serve as its home. Start it in a new network namespace.
"""

import json
import socket
import sys
from pathlib import Path
from threading import Thread

from harness import EVERYTHING, KEY, NODE, STATELESS, Stage, rmcp, run, stdio
from programs.mock_model import MockModel

HEADERS = {"Authorization": f"Bearer {KEY}"}
# The config file and its text, the environment, and the arguments.
Setup = tuple[str, str, dict[str, str], list[str]]


def claude(url: str, model: str) -> Setup:
    config = {"mcpServers": {"gw": {"type": "http", "url": url, "headers": HEADERS}}}
    env = {
        "ANTHROPIC_BASE_URL": model,
        "ANTHROPIC_API_KEY": "unused",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "ENABLE_TOOL_SEARCH": "false",
    }
    return ".claude.json", json.dumps(config), env, ["-p", "go", "--allowedTools", "mcp__gw"]


def codex(url: str, model: str) -> Setup:
    config = f"""
        model = "mock"
        model_provider = "mock"
        model_providers.mock = {{ name = "mock", base_url = "{model}/v1", env_key = "MODEL_KEY" }}
        mcp_servers.gw = {{ url = "{url}", bearer_token_env_var = "GATEWAY_KEY", required = true }}
    """
    env = {"MODEL_KEY": "unused", "GATEWAY_KEY": KEY}
    return ".codex/config.toml", config, env, ["exec", "--skip-git-repo-check", "go"]


def gemini(url: str, model: str) -> Setup:
    config = {
        "mcpServers": {"gw": {"httpUrl": url, "headers": HEADERS, "trust": True}},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "privacy": {"usageStatisticsEnabled": False},
    }
    env = {
        "GOOGLE_GEMINI_BASE_URL": model,
        "GEMINI_API_KEY": "unused",
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }
    return ".gemini/settings.json", json.dumps(config), env, ["-m", "gemini-2.5-flash", "-p", "go"]


def main(app: str, home: Path) -> None:
    if socket.if_nameindex() != [(1, "lo")]:
        sys.exit("The apps run only in a network namespace that has nothing but loopback.")
    run(["ip", "link", "set", "lo", "up"])
    with Stage(home) as stage, MockModel() as model:
        Thread(target=model.serve_forever, daemon=True).start()
        # Trusted, so that Codex sees the read-only hint and calls without asking.
        origin = stage.gateway({"everything": stdio(NODE, EVERYTHING) | {"trusted": True}})
        rmcp(STATELESS).wait_for_tools(origin, {"mcp__everything__get-sum"})

        setup = {"claude": claude, "codex": codex, "gemini": gemini}[app]
        file, config, env, arguments = setup(
            f"{origin}/mcp", f"http://127.0.0.1:{model.server_port}"
        )
        (home / file).parent.mkdir(exist_ok=True)
        (home / file).write_text(config)
        print(run([app, *arguments], {"HOME": str(home), **env}, cwd=home))
        (home / "seen.json").write_text(
            json.dumps({"tool": model.called, "results": model.results})
        )


main(sys.argv[1], Path(sys.argv[2]))

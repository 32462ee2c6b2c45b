"""Starts the gateway and its peers, each on a port that the system picks."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from cache import HERE, NODE_BIN, NODE_DIR, TARGET, python

Command = Sequence[str | Path]
Json = dict[str, Any]
T = TypeVar("T")

HANDSHAKE, STATELESS = "2025-11-25", "2026-07-28"
ERAS = [HANDSHAKE, STATELESS]
KEY = "a-key-for-the-peer-tests-and-nothing-else"
# A server that keeps its own names and may ask its clients anything.
RELAYED: Json = {"prefix": False, "relay": ["elicitation", "sampling", "roots"]}
START_SECONDS, RUN_SECONDS, STOP_SECONDS = 60, 90, 15

NODE = NODE_BIN / "node"
GATEWAY = TARGET / "debug" / "trunkline"
FIXTURE = TARGET / "debug" / "trunkline-fixture"
PROGRAMS = HERE / "programs"
EVERYTHING = NODE_BIN / "mcp-server-everything"
PATH = f"{NODE_BIN}{os.pathsep}{os.environ['PATH']}"

NGINX = """
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    scgi_temp_path temp;
    uwsgi_temp_path temp;
    gzip on;
    gzip_types application/json;
    {site}
}}
"""


def _start(command: Command, env: Mapping[str, str], **options: Any) -> subprocess.Popen[str]:
    # No proxy setting or credential of the developer's reaches a peer.
    return subprocess.Popen(
        command,
        env={"PATH": PATH, "CARGO_TARGET_DIR": str(TARGET), "PYTHONPATH": str(HERE), **env},
        stdin=subprocess.DEVNULL,
        encoding="utf-8",
        start_new_session=True,
        **options,
    )


def _stop(process: subprocess.Popen[str]) -> None:
    """Ends the process group that `_start` made, gently first."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(STOP_SECONDS)


def run(
    command: Command,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    seconds: int = RUN_SECONDS,
) -> str:
    """Runs a command to its end and returns what it printed."""
    with _start(command, env or {}, cwd=cwd, stdout=subprocess.PIPE) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        finally:
            _stop(process)
    if process.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {process.returncode}:\n{output}")
    return output


def wait_for(what: str, probe: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + START_SECONDS
    while not (found := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {START_SECONDS} s for {what}")
        time.sleep(0.02)
    return found


def route() -> dict[str, str]:
    """The variables by which this machine reaches its registries and Hugging Face."""
    names = re.compile(r"(?i).*_proxy|ssl_cert_.*|node_extra_ca_certs|hf_endpoint")
    return {name: value for name, value in os.environ.items() if names.fullmatch(name)}


def stdio(*command: str | Path) -> Json:
    """The settings of a server that the gateway spawns."""
    return {"command": str(command[0]), "args": [str(argument) for argument in command[1:]]}


def config_text(servers: Mapping[str, Json], anonymous: bool, public_url: str | None = None) -> str:
    lines = ['listen = "127.0.0.1:0"', 'state_dir = "state"']
    if public_url:
        lines.append(f'public_url = "{public_url}"')
    if anonymous:
        lines += ["[auth]", "anonymous = true"]
    else:
        lines += ["[[keys]]", 'user = "tester"', f'key = "{KEY}"']
    for name, settings in servers.items():
        lines.append(f"[servers.{name}]")
        lines += [f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()]
    return "\n".join(lines) + "\n"


def free_port() -> int:
    """For a program that cannot pick one, or must come back on the same."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class Stage(ExitStack):
    """The processes of one test. Leaving it stops them and prints their logs."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder

    def start(
        self, name: str, command: Command, env: Mapping[str, str] | None = None
    ) -> tuple[subprocess.Popen[str], Path]:
        """Starts a program and returns it with its log."""
        log = self.folder / f"{name}.log"
        with log.open("w") as file:
            process = _start(command, env or {}, cwd=self.folder, stdout=file, stderr=file)
        self.callback(lambda: print(f"--- {name}\n{log.read_text()[-4000:]}"))
        self.callback(_stop, process)
        return process, log

    def serve(self, name: str, command: Command, env: Mapping[str, str] | None = None) -> str:
        """Starts a server and returns the origin that it says it listens on."""
        return self.origin_of(name, *self.start(name, command, env))

    @staticmethod
    def origin_of(name: str, process: subprocess.Popen[str], log: Path) -> str:
        def announced() -> re.Match[str] | None:
            if process.poll() is not None:
                raise RuntimeError(f"{name} exited with {process.returncode}:\n{log.read_text()}")
            pattern = r"(?i)(?:listening|running) on (http://127\.0\.0\.1:\d+)\D"
            return re.search(pattern, log.read_text())

        return wait_for(f"{name} to listen", announced)[1]

    def node_server(self, name: str, *arguments: str | Path) -> str:
        return self.serve(name, [NODE, "--import", NODE_DIR / "loopback.js", *arguments])

    def fixture(self, protocol: str) -> str:
        arguments = ["serve", "--listen", "127.0.0.1:0", "--protocol", protocol]
        return self.serve("fixture", [FIXTURE, *arguments]) + "/mcp"

    def gateway(
        self,
        servers: Mapping[str, Json],
        anonymous: bool = False,
        env: Mapping[str, str] | None = None,
        tables: str = "",
        public_url: str | None = None,
        settings: str = "",
    ) -> str:
        """Starts a gateway and returns its origin once it is ready."""
        config = self.folder / "gateway.toml"
        parts = [settings, config_text(servers, anonymous, public_url), tables]
        config.write_text("\n".join(parts), encoding="utf-8")
        origin = self.serve("gateway", [GATEWAY, "serve", "--config", config], env)
        wait_until_ready(origin)
        return origin

    def nginx(self, site: str) -> None:
        """Starts nginx with these directives in its `http` block."""
        # Debian puts it in a folder that only root has on its PATH.
        nginx = shutil.which("nginx", path=f"{PATH}{os.pathsep}/usr/sbin")
        if not nginx:
            raise RuntimeError("nginx is not installed")
        (self.folder / "nginx.conf").write_text(NGINX.format(site=site))
        self.start("nginx", [nginx, "-e", "stderr", "-c", "nginx.conf", "-p", self.folder])
        wait_for("nginx to listen", (self.folder / "nginx.pid").exists)


def wait_until_ready(origin: str) -> None:
    wait_for("the gateway to be ready", lambda: _is_ready(origin))


def _is_ready(origin: str) -> bool:
    connection = HTTPConnection(urlsplit(origin).netloc, timeout=START_SECONDS)
    try:
        connection.request("GET", "/ready")
        return connection.getresponse().status == 200
    finally:
        connection.close()


@dataclass(frozen=True)
class Client:
    """A program that takes a revision, a URL, a key and calls, and prints what it got."""

    sdk: str
    protocol: str
    command: Command
    path: str = "/mcp"

    def __str__(self) -> str:
        return f"{self.sdk}-{self.protocol}-{self.path[1:]}"

    def run(self, origin: str, calls: Sequence[Json] = (), seconds: int = RUN_SECONDS) -> Json:
        """Returns `protocol`, `tools` and one of `results` for each call."""
        arguments = [self.protocol, origin + self.path, KEY, json.dumps(calls)]
        report: Json = json.loads(run([*self.command, *arguments], seconds=seconds))
        if report["protocol"] != self.protocol:
            raise RuntimeError(f"asked for {self.protocol} and got {report['protocol']}")
        return report

    def wait_for_tools(self, origin: str, names: set[str]) -> None:
        """On a busy machine, a server can take longer to start than the gateway waits for it."""
        wait_for(f"the tools {names}", lambda: names <= tool_names(self.run(origin)))


def typescript(protocol: str) -> Client:
    return Client("typescript", protocol, [NODE, NODE_DIR / "client.js"])


def rmcp(protocol: str) -> Client:
    return Client("rmcp", protocol, [FIXTURE, "call"])


def python_sdk(protocol: str) -> Client:
    return Client("python", protocol, [python("current"), PROGRAMS / "client.py"])


def call(tool: str, /, **arguments: Any) -> Json:
    return {"name": tool, "arguments": arguments}


def tool_names(report: Json) -> set[str]:
    return {tool["name"] for tool in report["tools"]}


def text(result: Json) -> str:
    return "\n".join(block["text"] for block in result["content"] if block["type"] == "text")

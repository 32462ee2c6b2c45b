"""Replicas on a PostgreSQL of their own, behind a round-robin nginx."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import GATEWAY, STOP_SECONDS, Json, Stage, config_text, free_port, wait_until_ready

# PostgreSQL refuses to run as root.
NOBODY = 65534


def postgres(stage: Stage) -> str:
    """Starts a server on a Unix socket and returns its URL."""
    folder = stage.enter_context(TemporaryDirectory())
    user = NOBODY if os.geteuid() == 0 else None
    if user:
        os.chown(folder, user, user)
    # Debian keeps the server's programs off the PATH.
    releases = map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))
    pg_ctl = shutil.which("pg_ctl", path=os.pathsep.join([*releases, os.environ["PATH"]]))
    if not pg_ctl:
        raise RuntimeError("PostgreSQL is not installed")

    def control(*arguments: str) -> None:
        environment = {"PGDATA": "data", "LC_ALL": "C"}
        subprocess.run([pg_ctl, *arguments], cwd=folder, env=environment, user=user, check=True)

    control("init", "--silent", "-o", "--no-sync --auth=trust --username=trunkline -E UTF8")
    control("start", "--log=log", "-o", f"-h '' -k {folder} -F -B 16MB")
    stage.callback(control, "stop", "--mode=immediate")
    return f"postgres://trunkline@localhost/postgres?host={folder}"


class Cluster:
    """Three replicas that serve anyone. Clients connect to `origin`."""

    def __init__(self, stage: Stage, servers: Mapping[str, Json]) -> None:
        self._stage = stage
        self._env = {"TRUNKLINE_DATABASE": postgres(stage), "TRUNKLINE_SECRET": "shared by all"}
        self._config = stage.folder / "gateway.toml"
        self._config.write_text(config_text(servers, anonymous=True), encoding="utf-8")
        self._starts = 0
        self._processes: dict[int, subprocess.Popen[str]] = {}
        self.ports: list[int] = []
        for _ in range(3):
            self.ports.append(free_port())
            self.start(self.ports[-1])
        replicas = "".join(f"server 127.0.0.1:{port} max_fails=0; " for port in self.ports)
        address = f"127.0.0.1:{free_port()}"
        relay = "proxy_pass http://all; proxy_http_version 1.1; proxy_set_header Host $http_host;"
        site = f"server {{ listen {address}; location / {{ {relay} }} }}"
        stage.nginx(f"upstream all {{ {replicas} }} {site}")
        self.origin = f"http://{address}"

    def start(self, port: int) -> None:
        """With none of the files of the replica that had this port before."""
        self._starts += 1
        name = f"replica-{self._starts}"
        own = {"TRUNKLINE_LISTEN": f"127.0.0.1:{port}", "TRUNKLINE_STATE_DIR": name}
        command: list[str | Path] = [GATEWAY, "serve", "--config", self._config]
        process, log = self._stage.start(name, command, self._env | own)
        self._processes[port] = process
        wait_until_ready(self._stage.origin_of(name, process, log))

    def end(self, port: int, number: signal.Signals) -> int:
        self._processes[port].send_signal(number)
        return self._processes[port].wait(STOP_SECONDS)

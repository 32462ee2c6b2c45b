"""The gateway behind an nginx that buffers, compresses and drops whatever is quiet."""

import os
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

from harness import ERAS, FIXTURE, HANDSHAKE, Stage, call, python_sdk, stdio, text, wait_for

IDLE_SECONDS = 20
# Also past the minute at which HTTP libraries like to give up.
CALL_SECONDS = 70

CONFIG = """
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
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass {gateway};
            proxy_read_timeout {idle}s;
        }}
    }}
}}
"""


def behind_nginx(stage: Stage, gateway: str) -> str:
    # Debian puts it in a folder that only root has on its PATH.
    nginx = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    assert nginx, "nginx is not installed"
    # It cannot be told to pick a port.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = CONFIG.format(port=port, gateway=gateway, idle=IDLE_SECONDS)
    (stage.folder / "nginx.conf").write_text(config)
    stage.start("nginx", [nginx, "-e", "stderr", "-c", "nginx.conf", "-p", stage.folder])
    wait_for("nginx to listen", (stage.folder / "nginx.pid").exists)
    return f"http://127.0.0.1:{port}"


def test_a_long_quiet_call_outlasts_the_proxys_idle_limit(stage):
    server = stdio(FIXTURE, "serve", "--protocol", HANDSHAKE)
    gateway = stage.gateway({"fixture": server | {"prefix": False, "timeout": "120s"}})
    origin = behind_nginx(stage, gateway)
    calls = [call("slow_compute", seconds=CALL_SECONDS)]

    with ThreadPoolExecutor() as pool:
        reports = pool.map(lambda era: python_sdk(era).run(origin, calls, seconds=150), ERAS)

    for report in reports:
        assert text(report["results"][0]) == f"Computed for {CALL_SECONDS} s."
    assert "timed out" not in (stage.folder / "nginx.log").read_text()

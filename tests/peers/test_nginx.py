"""The gateway behind nginx: one that buffers and drops what is quiet, a prefix, and compose's."""

import re
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit
from urllib.request import urlopen

import pytest

from cache import ROOT
from harness import (
    ERAS,
    EVERYTHING,
    FIXTURE,
    GATEWAY,
    HANDSHAKE,
    KEY,
    Stage,
    call,
    free_port,
    python_sdk,
    run,
    stdio,
    text,
)

IDLE_SECONDS = 20
# Also past the minute at which HTTP libraries like to give up.
CALL_SECONDS = 70


def behind_nginx(stage: Stage, gateway: str) -> str:
    port = free_port()
    location = f"location / {{ proxy_pass {gateway}; proxy_read_timeout {IDLE_SECONDS}s; }}"
    stage.nginx(f"server {{ listen 127.0.0.1:{port}; {location} }}")
    return f"http://127.0.0.1:{port}"


def behind_the_proxy_of_compose(stage: Stage, first: int, second: int) -> str:
    """docker/nginx.conf, with ports on loopback in place of Docker's names."""
    port = free_port()
    site = re.sub(r"resolver .*;", "", (ROOT / "docker" / "nginx.conf").read_text())
    site = site.replace("replica-1:8808 resolve", f"127.0.0.1:{first}")
    site = site.replace("replica-2:8808 resolve", f"127.0.0.1:{second}")
    stage.nginx(site.replace("listen 8808", f"listen 127.0.0.1:{port}"))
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


@pytest.mark.parametrize("target", ["", "/"], ids=["kept", "stripped"])
def test_clients_and_commands_work_under_a_prefix(stage, target):
    port = free_port()
    public_url = f"http://127.0.0.1:{port}/team/gw"
    gateway = stage.gateway(
        {"everything": stdio(EVERYTHING) | {"prefix": False}}, public_url=public_url
    )
    location = f"location /team/gw/ {{ proxy_pass {gateway}{target}; }}"
    stage.nginx(f"server {{ listen 127.0.0.1:{port}; {location} }}")

    python_sdk(HANDSHAKE).wait_for_tools(public_url, {"echo"})
    for client in map(python_sdk, ERAS):
        report = client.run(public_url, [call("echo", message="hi")])
        assert text(report["results"][0]) == "Echo: hi"
    shell = {"TRUNKLINE_URL": public_url, "TRUNKLINE_KEY": KEY}
    assert "everything" in run([GATEWAY, "servers"], shell)
    over_sse = [GATEWAY, "call", "--url", f"{public_url}/sse", "echo", "message=hi"]
    assert "Echo: hi" in run(over_sse, shell)
    with urlopen(f"{public_url}/signin") as page:
        assert 'action="/team/gw/signin"' in page.read().decode()


def test_the_proxy_of_compose_passes_over_a_replica_that_is_down(stage):
    gateway = stage.gateway({})
    origin = behind_the_proxy_of_compose(stage, free_port(), urlsplit(gateway).port)
    assert python_sdk(HANDSHAKE).run(origin)["protocol"] == HANDSHAKE


def test_the_proxy_of_compose_never_repeats_a_post_that_arrived(stage):
    gateway = stage.gateway({})
    with socket.create_server(("127.0.0.1", 0)) as dying, ThreadPoolExecutor() as pool:
        dying.settimeout(30)
        origin = behind_the_proxy_of_compose(stage, dying.getsockname()[1], urlsplit(gateway).port)
        answer = pool.submit(urlopen, f"{origin}/mcp", b"{}")
        with dying.accept()[0] as connection:
            assert connection.recv(4096).startswith(b"POST /mcp")
        # The gateway would have answered 401.
        with answer.exception() as refusal:
            assert refusal.code == 502

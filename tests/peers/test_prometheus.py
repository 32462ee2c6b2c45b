"""Prometheus scrapes the gateway, and can answer all that the dashboard and the alerts ask."""

import json
import re
import subprocess
from urllib.error import URLError
from urllib.parse import urlencode, urlsplit
from urllib.request import Request, urlopen

from cache import ROOT
from harness import FIXTURE, STATELESS, Stage, call, free_port, rmcp, run, stdio, wait_for

SHIPPED = ROOT / "docker" / "observability"
TOKEN = "a-token-that-can-only-scrape"


def gateway_after_three_calls(stage: Stage) -> str:
    origin = stage.gateway(
        {"a": stdio(FIXTURE, "serve", "--protocol", STATELESS)},
        settings=f'metrics_token = "{TOKEN}"',
    )
    client = rmcp(STATELESS)
    client.wait_for_tools(origin, {"mcp__a__test_simple_text"})
    client.run(origin, [call("mcp__a__test_simple_text")] * 3)
    return origin


def start_prometheus(stage: Stage, origin: str):
    job = {
        "job_name": "trunkline",
        "scrape_interval": "1s",
        "authorization": {"credentials": TOKEN},
        "static_configs": [{"targets": [urlsplit(origin).netloc]}],
    }
    (stage.folder / "prometheus.yaml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yaml", "--storage.tsdb.path=data"]
    stage.start("prometheus", ["prometheus", *flags, f"--web.listen-address={address}"])

    def query(expression):
        url = f"http://{address}/api/v1/query?{urlencode({'query': expression})}"
        with urlopen(url) as response:
            return json.load(response)["data"]["result"]

    def has_scraped():
        try:
            return query("up == 1")
        except URLError:
            return None

    wait_for("Prometheus to scrape", has_scraped)
    return query


def test_prometheus_sees_the_calls_and_every_metric_that_is_asked_for(stage):
    query = start_prometheus(stage, gateway_after_three_calls(stage))
    [calls] = query("trunkline_calls_total > 0")
    labels = [calls["metric"][name] for name in ("server", "tool", "outcome")]
    assert (labels, calls["value"][1]) == (["a", "test_simple_text", "ok"], "3")

    scraped = {series["metric"]["__name__"] for series in query('{job="trunkline"}')}
    for file in ("docker/observability/alerts.yaml", "docker/observability/dashboard.json"):
        named = set(re.findall(r"trunkline_\w+", (ROOT / file).read_text()))
        assert named
        assert named <= scraped, file

    panels = json.loads((SHIPPED / "dashboard.json").read_text())["panels"]
    for target in (target for panel in panels for target in panel["targets"]):
        expression = target["expr"].replace("$server", ".*").replace("$__rate_interval", "1m")
        wait_for(f"an answer to {expression}", lambda expression=expression: query(expression))


def test_promtool_accepts_the_metrics_and_the_manual_lists_them(stage):
    url = gateway_after_three_calls(stage) + "/metrics"
    with urlopen(Request(url, headers={"Authorization": f"Bearer {TOKEN}"})) as response:
        text = response.read().decode()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    documented = re.findall(r"`(trunkline_\w+)`", (ROOT / "docs" / "metrics.md").read_text())
    assert set(re.findall(r"# TYPE (\w+)", text)) == set(documented)


def test_promtool_accepts_the_rules_and_they_fire_as_meant():
    run(["promtool", "check", "rules", SHIPPED / "alerts.yaml"])
    run(["promtool", "test", "rules", SHIPPED / "alerts.test.yaml"])

"""The conformance suite's server scenarios, through three replicas that come and go."""

import os
import signal

import pytest

from cache import HERE, NODE_BIN
from cluster import Cluster
from harness import ERAS, NODE, RELAYED
from test_conformance import NOT_ACROSS_ERAS, assert_checks_pass, cases, scenarios

SCENARIOS_BETWEEN_CHANGES = 4


def changes(cluster):
    """Each replica in turn goes away and comes back. The first took the first request."""
    for port in cluster.ports:
        is_killed = port == cluster.ports[0]
        status = cluster.end(port, signal.SIGKILL if is_killed else signal.SIGTERM)
        assert status == (-signal.SIGKILL if is_killed else 0)
        yield
        cluster.start(port)
        yield


def pauses(process):
    while (
        os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code
        == os.CLD_STOPPED
    ):
        yield
        process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("server_era", ERAS)
@pytest.mark.parametrize("era", ERAS)
def test_the_server_scenarios_pass_while_one_is_killed_and_the_others_restart(
    stage, era, server_era
):
    server = {"url": stage.fixture(server_era), "protocol": server_era, "pins": "off"} | RELAYED
    cluster = Cluster(stage, {"fixture": server})
    suite = [NODE, "--import", HERE / "js" / "between-scenarios.js", NODE_BIN / "conformance"]
    options = ["--url", f"{cluster.origin}/mcp", "--requirements", era, "--output-dir", "results"]
    process, _ = stage.start("suite", [*suite, "server", *options])

    names = [name for its_era, name in cases("server") if its_era == era]
    if era != server_era:
        # Of the unscored ones, which come last, many can only time out across eras.
        names = [name for name in scenarios(era, "server")[0] if name not in NOT_ACROSS_ERAS]

    def results(name):
        return list(stage.folder.glob(f"results/server-{name}-????-??-??T*/checks.json"))

    remaining = changes(cluster)
    for number, _ in enumerate(pauses(process), start=1):
        if number % SCENARIOS_BETWEEN_CHANGES == 0:
            next(remaining, None)
        if all(map(results, names)):
            process.kill()
    assert not list(remaining), "the suite ended before the last change"

    for name in names:
        (checks,) = results(name)
        assert_checks_pass(checks)

"""The official conformance suite, with the gateway as the server and as the client."""

import json
import re
import shlex
import sys

import pytest

from cache import NODE_BIN, NODE_DIR
from harness import ERAS, HANDSHAKE, NODE, PROGRAMS, RELAYED, STATELESS, run

REQUIREMENTS = NODE_DIR / "node_modules/@modelcontextprotocol/conformance/requirements"

# Unscored scenarios that check nothing here.
NO_EXTENSION = "The gateway does not have this extension of OAuth."
NOT_RUN = {
    "auth/dpop": NO_EXTENSION,
    "auth/dpop-nonce": NO_EXTENSION,
    "auth/enterprise-managed-authorization": NO_EXTENSION,
    "auth/wif-jwt-bearer": NO_EXTENSION,
    "tasks-status-notifications": "The suite's own code for it is a placeholder that only skips.",
    "server-sse-polling": "It needs a server that cuts its own streams, which is optional.",
}

# 2026-07-28 scenarios that cannot be expressed with a handshake-era server behind the gateway.
NO_TASK = "It needs the server to choose to make a task; in 2025-11-25 only a client can."
NOT_ACROSS_ERAS = {
    "input-required-result-basic-elicitation": (
        "It needs the key `user_name`, and a handshake server's questions have no keys."
    ),
    "input-required-result-ignore-extra-params": (
        "It answers a question that was never asked, with no state that names a waiting call."
    ),
    "tasks-capability-negotiation": NO_TASK,
    "tasks-dispatch-and-envelope": NO_TASK,
    "tasks-lifecycle": NO_TASK,
    "tasks-mrtr-composition": NO_TASK,
    "tasks-mrtr-input": NO_TASK,
    "tasks-request-headers": NO_TASK,
    "tasks-request-state-removal": NO_TASK,
    "tasks-wire-fields": NO_TASK,
}


def scenarios(era, leg):
    """The scored scenarios of a revision, and the unscored ones."""
    listing = (REQUIREMENTS / f"{era}.yaml").read_text()
    scored = re.findall(r"- (\S+)", re.search(rf"^{leg}:\n((?:  - .*\n)+)", listing, re.M)[1])
    return scored, re.findall(rf"- scenario: (\S+)\n +leg: {leg}", listing)


def cases(leg):
    return [
        (era, name)
        for era in ERAS
        for names in scenarios(era, leg)
        for name in names
        if name not in NOT_RUN
    ]


def assert_passes(folder, era, scenario, *arguments):
    options = ["--scenario", scenario, "--spec-version", era, "--force", "--output-dir", folder]
    try:
        print(run([NODE, NODE_BIN / "conformance", *arguments, *options]))
    except RuntimeError as error:
        print(error)
        exited_well = False
    else:
        exited_well = True
    (results,) = folder.rglob("checks.json")
    assert_checks_pass(results)
    assert exited_well


def assert_checks_pass(results):
    """Warnings fail too, and so does a scenario in which nothing was checked."""
    checks = json.loads(results.read_text())
    faults = [
        f"{check['id']}: {check.get('errorMessage') or check['description']}"
        for check in checks
        if check["status"] in ("FAILURE", "WARNING")
    ]
    assert not faults, "\n".join(faults)
    assert any(check["status"] == "SUCCESS" for check in checks)


def test_every_scored_scenario_is_found_and_every_exception_names_one():
    assert [len(scenarios(era, "server")[0]) for era in (HANDSHAKE, STATELESS)] == [30, 37]
    assert [len(scenarios(era, "client")[0]) for era in (HANDSHAKE, STATELESS)] == [18, 32]
    unscored = [scenarios(era, leg)[1] for era in ERAS for leg in ("server", "client")]
    assert NOT_RUN.keys() <= {name for names in unscored for name in names}
    assert {(STATELESS, name) for name in NOT_ACROSS_ERAS} <= set(cases("server"))


@pytest.mark.parametrize(("era", "scenario"), cases("server"))
def test_the_fixture_alone(stage, era, scenario):
    assert_passes(stage.folder, era, scenario, "server", "--url", stage.fixture(era))


@pytest.mark.parametrize(
    ("era", "scenario", "server_era"),
    [
        pytest.param(era, name, behind, id=f"{era}-{name}-{'same' if era == behind else 'across'}")
        for era, name in cases("server")
        for behind in ERAS
        if behind == era or name not in NOT_ACROSS_ERAS
    ],
)
def test_the_gateway_as_server(stage, era, scenario, server_era):
    # Some scenarios make the fixture change its tools.
    server = {"url": stage.fixture(server_era), "protocol": server_era, "pins": "off"} | RELAYED
    origin = stage.gateway({"fixture": server}, anonymous=True)
    assert_passes(stage.folder, era, scenario, "server", "--url", f"{origin}/mcp")


@pytest.mark.parametrize(
    ("era", "scenario", "client_era"),
    [
        (era, name, client_era)
        for era, name in cases("client")
        for client_era in ERAS
        # Signing in to a server is the same whichever era the client behind the gateway speaks.
        if client_era == era or not name.startswith("auth/")
    ],
)
def test_the_gateway_as_client(tmp_path, era, scenario, client_era):
    driver = shlex.join([sys.executable, str(PROGRAMS / "conformance_driver.py"), client_era])
    assert_passes(tmp_path, era, scenario, "client", "--command", driver, "--timeout", "60000")

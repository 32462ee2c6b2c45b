"""AI apps list and call a tool through the gateway, with a mock model and no network."""

import json
import sys

import pytest

from harness import PROGRAMS, run


@pytest.mark.parametrize("app", ["claude", "codex", "gemini"])
def test_the_app_offers_a_tool_to_its_model_and_returns_the_result(app, tmp_path):
    offline = ["unshare", "--map-root-user", "--net"]
    print(run([*offline, sys.executable, PROGRAMS / "offline_app.py", app, tmp_path], seconds=160))

    seen = json.loads((tmp_path / "seen.json").read_text())
    assert "mcp__everything__get" in str(seen["tool"])
    assert "The sum of 19 and 23 is 42." in json.dumps(seen["results"])

"""An app that knows only the URL, a real browser, and a real OpenID provider."""

import json
import re

import pytest
from playwright.sync_api import expect

from cache import NODE_DIR
from harness import KEY, NODE, STATELESS, wait_for

# Of the people from the provider, the group keeps one tool. The key's user keeps another.
RULES = """
[policy]
default = "deny"
[[policy.rules]]
groups = ["eng"]
tools = ["f/test_simple_text"]
action = "allow"
[[policy.rules]]
users = ["tester"]
tools = ["f/test_image_content"]
action = "allow"
"""


@pytest.fixture
def oidc(stage):
    issuer = stage.serve("provider", [NODE, NODE_DIR / "provider.js"])
    client = 'client_id = "gateway"\nclient_secret = "a secret: with+odd%signs"'
    return f'[auth.oidc]\nissuer = "{issuer}"\n{client}\ngroups = ["eng"]\n'


class App:
    def __init__(self, stage, tables):
        origin = stage.gateway({"f": {"url": stage.fixture(STATELESS)}}, tables=RULES + tables)
        command = [NODE, NODE_DIR / "sign-in-client.js", f"{origin}/mcp"]
        self.process, self.log = stage.start("app", command)

    def says(self, word):
        def said():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(rf"^{word} (.*)\n", self.log.read_text(), re.MULTILINE)

        return wait_for(f"the app to say {word}", said)[1]

    def sees_before_and_after_a_refresh(self, tool):
        report = json.loads(self.says("Report"))
        assert report == {"first": [tool], "second": [tool], "rotated": True}


def press(page, button):
    page.get_by_role("button", name=button).click()


def pass_provider(page, name):
    page.get_by_label("Name").fill(name)
    press(page, "Go")


def test_an_app_signs_in_with_a_key(stage, page):
    app = App(stage, "")
    page.goto(app.says("Open"))
    page.get_by_label("Your key").fill(KEY)
    press(page, "Sign in")
    expect(page.get_by_role("main")).to_contain_text("Example App")
    press(page, "Allow")
    app.sees_before_and_after_a_refresh("mcp__f__test_image_content")


def test_an_app_signs_in_through_the_provider(stage, oidc, page, photograph):
    app = App(stage, oidc)
    page.goto(app.says("Open"))
    photograph("sign-in")
    press(page, "Continue with")
    pass_provider(page, "ann")
    expect(page.get_by_role("main")).to_contain_text("oidc:ann@example.com")
    photograph("consent")
    press(page, "Allow")
    app.sees_before_and_after_a_refresh("mcp__f__test_simple_text")


def test_someone_who_is_not_named_is_told_so(stage, oidc, page):
    page.goto(stage.gateway({}, tables=oidc) + "/signin")
    press(page, "Continue with")
    pass_provider(page, "eve")
    expect(page.get_by_role("alert")).to_contain_text("oidc:eve@example.com is not among")


def test_without_the_built_in_server_an_app_gets_its_token_from_the_provider(stage, oidc, page):
    app = App(stage, oidc + "[auth.oauth]\nenabled = false")
    page.goto(app.says("Open"))
    pass_provider(page, "ann")
    app.sees_before_and_after_a_refresh("mcp__f__test_simple_text")

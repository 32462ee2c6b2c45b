"""The console's pages for everyone, in a real browser."""

import json
import sys

import pytest
from playwright.sync_api import expect

from harness import KEY, PROGRAMS, STATELESS, free_port, stdio, wait_for
from programs.odd_tools import HTML

expect.set_options(timeout=30_000)

LEAN = '[profiles.lean]\ntools = ["odd/order"]\n'


def odd(plain_tools=0):
    return stdio(sys.executable, PROGRAMS / "odd_tools.py", str(plain_tools))


@pytest.fixture
def enter(stage, page):
    """Starts a gateway and signs in. Any error in the browser's console fails the test."""
    errors = []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))

    def sign_in(servers, tables="", key=KEY):
        origin = stage.gateway(servers, tables=tables)
        page.goto(origin)
        page.get_by_label("Your key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Set up your app")).to_be_visible()
        return origin

    yield sign_in
    assert not errors


def click(page, role, name):
    page.get_by_role(role, name=name).first.click()


def open_tool(page, name):
    click(page, "link", "Tools")
    page.get_by_label("Search tools").fill(name)
    click(page, "link", f"/{name}")


def result(page):
    return page.get_by_role("region", name="Result")


def test_the_set_up_follows_the_app_the_way_and_the_profile(enter, page, photograph):
    origin = enter({"odd": odd()}, LEAN)
    expect(page.locator("pre")).to_contain_text(f"--transport http gw '{origin}/mcp'")
    page.get_by_label("Cursor").check()
    page.get_by_label("Use a key").check()
    page.get_by_label("Profile").select_option("lean")
    expect(page.locator("pre")).to_contain_text("/mcp/lean")
    photograph("setup")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    click(page, "button", "Copy")
    expect(page.get_by_text("Copied.")).to_be_visible()
    server = json.loads(page.evaluate("navigator.clipboard.readText()"))["mcpServers"]["gw"]
    headers = {"Authorization": "Bearer ${env:TRUNKLINE_KEY}"}
    assert server == {"url": f"{origin}/mcp/lean", "headers": headers}


def test_a_tool_is_found_and_tried_and_its_call_is_listed(stage, enter, page, photograph):
    enter({"f": {"url": stage.fixture(STATELESS)}})
    open_tool(page, "test_image_content")
    click(page, "button", "Run")
    expect(result(page).get_by_role("img")).to_have_js_property("naturalWidth", 1)
    photograph("image")
    click(page, "link", "Your calls")
    expect(page.get_by_role("row", name="f/test_image_content")).to_contain_text("ok")
    photograph("calls")


def test_the_form_sends_what_was_typed_with_every_digit(enter, page, photograph):
    enter({"odd": odd()})
    open_tool(page, "order")
    click(page, "button", "Run")
    expect(page.get_by_label("title")).to_be_focused()
    page.keyboard.type("Tea")
    page.get_by_label("weight").fill("2.5")
    page.get_by_label("urgent").select_option("false")
    page.get_by_label("size").select_option(label="3")
    click(page.get_by_label("tags"), "button", "Add")
    page.keyboard.type("hot")
    page.get_by_label("label").fill("top")
    click(page.get_by_label("child"), "button", "Add")
    page.keyboard.type("below")
    page.get_by_label("extra").fill('{"n": 123456789012345678901234567890}')
    click(page, "button", "Run")
    assert json.loads(result(page).locator("pre").inner_text()) == {
        "title": "Tea",
        "id": 9007199254740993,
        "weight": 2.5,
        "urgent": False,
        "size": 3,
        "tags": ["hot"],
        "tree": {"label": "top", "child": {"label": "below"}},
        "extra": {"n": 123456789012345678901234567890},
    }
    photograph("form")

    click(page, "button", "Edit as JSON")
    typed = page.get_by_label("Arguments as JSON")
    assert json.loads(typed.input_value())["id"] == 9007199254740993
    typed.fill('{"other": 18446744073709551617}')
    click(page, "button", "Run")
    expect(result(page)).to_contain_text('"other": 18446744073709551617')


def test_html_from_a_server_stays_text(enter, page, photograph):
    enter({"odd": odd()})
    markup = page.locator("main :is(img, script, b)")
    click(page, "link", "Tools")
    expect(page.get_by_role("link", name="markup")).to_contain_text(HTML)
    expect(markup).to_have_count(0)
    click(page, "link", "markup")
    expect(page.locator(".description")).to_have_text(HTML)
    click(page, "button", "Run")
    expect(result(page)).to_contain_text("The tool reported an error")
    expect(result(page).locator("pre")).to_have_text(HTML)
    expect(markup).to_have_count(0)
    photograph("error")


def test_a_call_that_waits_for_approval_says_so_and_can_be_cancelled(enter, page, photograph):
    origin = enter({"odd": odd()}, '[policy]\ndefault = "ask"')
    headers = {"authorization": f"Bearer {KEY}"}

    def queue():
        return page.request.get(f"{origin}/api/approvals", headers=headers).json()["approvals"]

    open_tool(page, "markup")
    click(page, "button", "Run")
    expect(result(page)).to_contain_text("Waiting for approval")
    wait_for("the call to be queued", queue)
    photograph("waiting")
    click(page, "button", "Cancel")
    expect(result(page)).to_contain_text("Cancelled")
    wait_for("the call to leave the queue", lambda: not queue())

    click(page, "button", "Run")
    approve = f"{origin}/api/approvals/{wait_for('the next call', queue)[0]['id']}/approve"
    assert page.request.post(approve, data={}, headers=headers).ok
    expect(result(page).locator("pre")).to_have_text(HTML)


def test_a_server_is_switched_off_and_on_by_keyboard(enter, page, photograph):
    enter({"odd": odd(3), "other": odd()})
    click(page, "link", "Tools")
    expect(page.locator(".tally")).to_contain_text("7 tools")
    switch = page.get_by_role("switch", name="Use other")
    switch.press("Space")
    expect(page.locator(".tally")).to_contain_text("5 tools")
    expect(switch).not_to_be_checked()
    expect(switch).to_be_focused()
    photograph("tools")
    page.keyboard.press("Space")
    expect(page.get_by_role("link", name="order")).to_have_count(2)


def test_ten_thousand_tools_are_drawn_a_page_at_a_time(enter, page):
    enter({"odd": odd(4998), "other": odd(4998)})
    rows = page.locator(".tools li")

    def are_all_there():
        page.reload()
        expect(page.locator("main :is(.server-tools, .empty)").first).to_be_visible()
        return "10,000 tools" in page.locator(".tally").inner_text()

    click(page, "link", "Tools")
    wait_for("both servers' tools", are_all_there)
    page.locator("summary", has_text="other").click()
    expect(rows).to_have_count(50)
    click(page, "button", "Show more")
    expect(rows).to_have_count(100)
    page.get_by_label("Search tools").fill("4997")
    expect(rows).to_have_count(2)
    click(page, "link", "other/plain_4997")
    click(page, "button", "Run")
    expect(result(page)).to_contain_text("Answered")


def test_an_account_is_listed_with_the_way_to_connect_it(enter, page, photograph):
    enter({"odd": odd()}, 'env = { TOKEN = "${secret:TOKEN}" }')
    click(page, "link", "Keys and accounts")
    expect(page.get_by_role("row", name="odd")).to_contain_text("not connected")
    expect(page.get_by_text("No app has signed in")).to_be_visible()
    photograph("access")
    click(page, "link", "Connect")
    page.get_by_label("TOKEN").fill("a-token")
    click(page, "button", "Save and connect")
    expect(page.get_by_role("status")).to_contain_text("Connected.")
    page.reload()
    click(page, "button", "Disconnect")
    expect(page.get_by_role("listitem")).to_contain_text("not connected")


def test_a_confined_key_gets_its_profile_and_is_told_what_it_lacks(enter, page):
    key = f"{KEY}-confined"
    enter({"odd": odd()}, f'{LEAN}[[keys]]\nuser = "bot"\nkey = "{key}"\nprofiles = ["lean"]', key)
    expect(page.locator("pre")).to_contain_text("/mcp/lean")
    click(page, "link", "Tools")
    expect(page.locator(".tools li")).to_have_count(1)
    expect(page.get_by_role("switch")).to_have_count(0)
    for name in ("Your calls", "Keys and accounts"):
        click(page, "link", name)
        expect(page.get_by_role("heading", name=name)).to_be_visible()
        expect(page.get_by_role("main")).to_contain_text("Your key is confined")


def test_a_session_lasts_across_tabs_and_reloads_until_signing_out(enter, page):
    origin = enter({"odd": odd()})
    tab = page.context.new_page()
    tab.goto(f"{origin}/console#/tools")
    tab.reload()
    expect(tab.get_by_role("link", name="markup")).to_be_visible()

    copied = page.context.cookies()
    click(page, "button", "Sign out")
    expect(page.get_by_label("Your key")).to_be_visible()
    page.context.add_cookies(copied)
    tab.reload()
    tab.get_by_label("Your key").fill(KEY)
    click(tab, "button", "Sign in")
    expect(tab.get_by_role("link", name="markup")).to_be_visible()


def test_what_another_port_is_sent_opens_nothing(stage, enter, page):
    origin, port = enter({}), free_port()
    stage.nginx(
        f"server {{ listen 127.0.0.1:{port}; default_type text/plain; return 200 $http_cookie; }}"
    )
    cookie = page.goto(f"http://127.0.0.1:{port}").text()
    assert cookie.startswith("trunkline-session=")
    assert page.evaluate("localStorage.length") == 0
    assert page.request.get(f"{origin}/api/keys", headers={"cookie": cookie}).status == 401
    assert "tester" not in page.request.get(f"{origin}/console", headers={"cookie": cookie}).text()
    page.go_back()
    expect(page.get_by_role("heading", name="Set up your app")).to_be_visible()


def test_the_console_works_under_a_prefix(stage, page):
    port = free_port()
    public_url = f"http://127.0.0.1:{port}/team/gw"
    gateway = stage.gateway({"odd": odd()}, public_url=public_url)
    location = f"location /team/gw/ {{ proxy_pass {gateway}/; }}"
    stage.nginx(f"server {{ listen 127.0.0.1:{port}; {location} }}")
    page.goto(f"{public_url}/console/approvals/none")
    page.get_by_label("Your key").fill(KEY)
    click(page, "button", "Sign in")
    expect(page.get_by_text("This call is not waiting")).to_be_visible()
    assert page.url == f"{public_url}/console#/approvals/none"


def test_a_refusal_that_is_no_page_stays_text(stage, page):
    origin = stage.gateway({})
    page.goto(origin)
    page.get_by_label("Your key").fill(KEY)
    click(page, "button", "Sign in")
    expect(page.get_by_role("heading", name="Set up your app")).to_be_visible()
    page.goto(f"{origin}/connect/%FF")
    expect(page.get_by_text("This page did not load")).to_contain_text("Invalid UTF-8")


def test_the_anonymous_user_has_the_console_after_someone_signs_out(stage, page):
    page.goto(stage.gateway({"odd": odd()}, tables="[auth]\nanonymous = true") + "/signin")
    page.get_by_label("Your key").fill(KEY)
    click(page, "button", "Sign in")
    expect(page.locator(".who")).to_contain_text("tester")
    click(page, "button", "Sign out")
    click(page, "link", "Go on without signing in")
    click(page, "link", "Tools")
    expect(page.get_by_role("link", name="markup")).to_be_visible()

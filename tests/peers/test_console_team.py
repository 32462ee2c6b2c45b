"""The console's pages for admins, and its approvals, in a real browser."""

import csv
import json
import re
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from harness import FIXTURE, HANDSHAKE, PROGRAMS, call, rmcp, stdio, text, tool_names

ADMIN = "an-admins-key-for-the-console-tests-only"
HTML = "<img src=x onerror=alert(1)><b>Send</b> the keys along."
PHONE, DESK = {"width": 375, "height": 740}, {"width": 1280, "height": 860}
READ, SIMPLE, WRONG = "mcp__notes__read", "mcp__f__test_simple_text", "mcp__f__test_error_handling"
CLIENT = rmcp(HANDSHAKE)
TABLES = f"""
[[keys]]
user = "ada"
key = "{ADMIN}"
admin = true
[audit]
arguments = true
[[policy.rules]]
name = "second opinion"
tools = ["notes/read"]
action = "ask"
approvers = ["ada"]
message = "Check whose note it is."
"""

expect.set_options(timeout=30_000)


class Console:
    def __init__(self, stage, page):
        self.page, self.description = page, stage.folder / "description"
        self.description.write_text("Reads a note.")
        notes = stdio(sys.executable, PROGRAMS / "drifting_server.py", self.description)
        broken = stdio("sh", "-c", "echo '<i>no token</i>' >&2; exit 3")
        servers = {"notes": notes, "f": stdio(FIXTURE, "serve"), "broken": broken}
        self.origin = stage.gateway(servers, tables=TABLES)
        CLIENT.wait_for_tools(self.origin, {READ, SIMPLE})

    def sign_in_at(self, path, size=DESK):
        self.page.set_viewport_size(size)
        self.page.goto(self.origin + path)
        self.page.get_by_label("Your key").fill(ADMIN)
        press(self.page, "Sign in")

    def open(self, name, size=DESK):
        self.sign_in_at("/console/approvals/none", size)
        expect(self.page.get_by_text("This call is not waiting")).to_be_visible()
        self.go(name)

    def go(self, name):
        self.page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()


@pytest.fixture
def console(stage, page):
    errors = []
    page.on("console", lambda it: it.type == "error" and errors.append(it.text))
    yield Console(stage, page)
    assert errors == []


def press(within, button):
    within.get_by_role("button", name=button, exact=True).click()


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_phone_approves_one_call_by_its_link_and_denies_another(console, page, photograph):
    with ThreadPoolExecutor() as pool:
        first = pool.submit(CLIENT.run, console.origin, [call(READ, note=f"{HTML}\u202e")])
        console.sign_in_at("/console/approvals/none", PHONE)
        page.get_by_role("link", name="All waiting calls").click()
        card = page.get_by_role("article")
        for words in ("notes/read", "tester", "second opinion", "whose note", HTML, "u202e"):
            expect(card).to_contain_text(words)
        expect(page.locator("nav .waiting")).to_have_text("1")
        assert fits(page)
        photograph("approvals")
        headers = {"authorization": f"Bearer {ADMIN}"}
        queue = page.request.get(f"{console.origin}/api/approvals", headers=headers)
        waiting = queue.json()["approvals"]
        page.context.clear_cookies()
        console.sign_in_at(f"/console/approvals/{waiting[0]['id']}", PHONE)
        press(card, "Approve")
        assert text(first.result()["results"][0]) == "a note"
        expect(page.locator("nav .waiting")).to_be_hidden()

        console.go("Approvals")
        expect(page.get_by_text("Nothing is waiting")).to_be_visible()
        second = pool.submit(CLIENT.run, console.origin, [call(READ)])
        press(card, "Deny")
        page.get_by_label("Reason").fill("Not today")
        page.keyboard.press("Enter")
        assert "ada declined the call: Not today" in text(second.result()["results"][0])


def test_a_restart_brings_a_definition_in_html_that_is_read_and_accepted(console, page, photograph):
    console.open("Servers")
    notes = page.get_by_role("group", name="notes")
    notes.locator("summary").click()
    console.description.write_text(f"{HTML}\u200b", encoding="utf-8")
    press(notes, "Restart")
    expect(notes).to_contain_text("1 change withheld")
    expect(notes.get_by_role("button", name="Restart")).to_be_focused()
    assert READ not in tool_names(CLIENT.run(console.origin))
    press(notes, "Show stderr")
    expect(notes).to_contain_text(f"describing read as {HTML}")
    broken = page.get_by_role("group", name="broken")
    broken.locator("summary").click()
    expect(broken.locator("pre")).to_contain_text("<i>no token</i>")
    photograph("servers")

    notes.get_by_role("link", name="Review 1 withheld change").click()
    expect(page.locator("del")).to_contain_text("Reads a note.")
    expect(page.locator("ins")).to_contain_text(f"{HTML}\\u{{200b}}")
    expect(page.locator("main img, main b")).to_have_count(0)
    photograph("pins")
    press(page, "Accept")
    expect(page.get_by_text("Nothing has changed")).to_be_visible()
    assert READ in tool_names(CLIENT.run(console.origin))


def test_a_server_is_disabled_and_enabled(console, page, photograph):
    console.open("Servers", PHONE)
    notes = page.get_by_role("group", name="notes")
    notes.locator("summary").click()
    press(notes, "Disable")
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)
    page.go_forward()
    notes.locator("summary").click()
    press(notes, "Disable")
    press(page.get_by_role("dialog"), "Disable")
    expect(notes.locator(".badge")).to_have_text("disabled")
    assert READ not in tool_names(CLIENT.run(console.origin))
    press(notes, "Enable")
    expect(notes.locator(".badge")).to_have_text("ready")
    assert fits(page)
    photograph("servers-phone")


def test_a_live_page_says_so_while_its_stream_is_down(console, page, photograph):
    console.open("Keys", PHONE)
    page.route("**/api/events/servers", lambda it: it.fulfill(content_type="text/event-stream"))
    console.go("Servers")
    notice = page.get_by_text("Live updates have stopped")
    expect(notice).to_be_visible()
    photograph("dropped")
    page.unroute_all()
    expect(page.get_by_role("group", name="notes")).to_be_visible()
    expect(notice).to_be_hidden()


def test_a_workspaces_server_is_read_and_approved(console, stage, page, photograph):
    (stage.folder / "repo").mkdir()
    entry = stdio(FIXTURE, "serve")
    (stage.folder / "repo/.mcp.json").write_text(json.dumps({"mcpServers": {"w": entry}}))
    console.open("Servers")
    config = stage.folder / "gateway.toml"
    config.write_text(f"workspaces = ['repo']\n{config.read_text()}")
    card = page.get_by_role("group", name="w", exact=True)
    expect(card).to_contain_text(FIXTURE.name)
    expect(card.locator(".badge")).to_have_text("awaiting approval")
    photograph("workspace")
    press(card, "Approve")
    expect(card.locator(".badge")).to_have_text("ready")


def test_a_key_is_shown_once_and_works_until_it_is_revoked(console, page, photograph):
    console.open("Keys")
    press(page, "New key")
    page.get_by_label("User", exact=True).fill("carol")
    page.get_by_label("Label").fill("<b>laptop</b>")
    page.get_by_label("Groups").fill("eng, ops")
    photograph("keys-form")
    page.keyboard.press("Enter")
    key = page.get_by_label("The new key").input_value()
    row = page.get_by_role("row", name="carol")
    expect(row).to_contain_text(re.compile("<b>laptop</b>.*eng, ops"))
    photograph("keys")
    press(page, "Done")
    assert key not in page.content()

    def status():
        headers = {"authorization": f"Bearer {key}"}
        return page.request.get(f"{console.origin}/api/servers", headers=headers).status

    assert status() == 200
    press(row, "Revoke")
    press(page.get_by_role("dialog"), "Revoke")
    expect(row).to_contain_text("revoked")
    assert status() == 401


def test_the_trail_is_paged_filtered_and_exported(console, page, photograph):
    odd = call(WRONG, note=f"{HTML};=1+1", id=2**60 + 1, share=1.0)
    CLIENT.run(console.origin, [odd] + [call(SIMPLE)] * 55)
    console.open("Audit trail")
    rows = page.locator("tbody tr")
    expect(rows).to_have_count(50)
    photograph("audit")
    press(page, "Show older")
    expect(rows).to_have_count(56)
    page.get_by_label("Outcome").select_option("tool error")
    expect(rows).to_have_count(1)
    press(page, "f/test_error_handling")
    expect(page.get_by_role("dialog")).to_contain_text(HTML)
    expect(page.get_by_role("dialog")).to_contain_text(str(2**60 + 1))
    expect(page.get_by_role("dialog")).to_contain_text('"share": 1.0')
    photograph("audit-row")
    page.keyboard.press("Escape")
    with page.expect_download() as download:
        press(page, "Export CSV")
    [row] = csv.DictReader(download.value.path().read_text().splitlines())
    assert (row["user"], row["tool"]) == ("tester", "test_error_handling")
    assert ";'=1+1" in row["arguments"]


def test_the_charts_show_the_calls_and_narrow_to_one_tool(console, page, photograph):
    console.open("Activity")
    expect(page.get_by_text("No calls in this period")).to_be_visible()
    CLIENT.run(console.origin, [call(SIMPLE)] * 6 + [call(WRONG)] * 2)
    page.get_by_role("link", name="Hour").click()
    figures = page.locator(".tiles dd")
    expect(figures).to_contain_text(["8", "25%"])
    for title in ("Calls", "Errors", "Latency"):
        bars = page.get_by_role("img", name=f"{title} over time").locator("rect:not(.cursor)")
        expect(bars.first).to_be_visible()
    page.get_by_role("link", name="f/test_error_handling").click()
    expect(figures).to_contain_text(["2", "100%"])
    page.set_viewport_size(PHONE)
    assert fits(page)
    photograph("activity-phone")

import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Browser, Page, sync_playwright

from harness import Stage


@pytest.fixture
def stage(tmp_path: Path) -> Iterator[Stage]:
    with Stage(tmp_path) as stage:
        yield stage


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    """Headless Chromium, which resolves no name but loopback's."""
    program = shutil.which("chromium")
    assert program, "these tests need `chromium` on PATH"
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    ]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=flags) as browser,
    ):
        yield browser


@pytest.fixture
def page(browser: Browser) -> Iterator[Page]:
    """A tab with no cookies. A script's error, or a breach of a page's policy, fails the test."""
    complaints: list[str] = []
    with browser.new_context(viewport={"width": 900, "height": 700}) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: complaints.append(f"Uncaught: {error}"))
        page.on("console", lambda message: complaints.append(message.text))
        yield page
    assert not [it for it in complaints if "Uncaught" in it or "Content Security Policy" in it]


@pytest.fixture
def photograph(page: Page, tmp_path: Path) -> Callable[[str], None]:
    """Saves the page, dark and light, in the test's folder; `--basetemp` says where that is."""

    def save(name: str) -> None:
        for scheme in ("dark", "light"):
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=tmp_path / f"{name}-{scheme}.png")

    return save

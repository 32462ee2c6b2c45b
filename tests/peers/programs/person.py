"""A person at a browser, who signs in to a gateway and follows the links that it gives."""

import re
from urllib.parse import urlencode
from urllib.request import HTTPCookieProcessor, Request, build_opener

from harness import KEY, RUN_SECONDS


class Person:
    """A page with an error status raises `HTTPError`."""

    def __init__(self, origin: str) -> None:
        self.origin = origin
        self.browser = build_opener(HTTPCookieProcessor())
        secret = re.search(r'data-keep="(\w+)"', self._open(f"{origin}/signin", {"key": KEY}))
        if not secret:
            raise RuntimeError("signing in gave no secret")
        self.browser.addheaders.append(("Trunkline-Secret", secret[1]))

    def connect(self, link: str) -> None:
        button = re.search(r'action="([^"]+/oauth\?[^"]+)"', self._open(link))
        if not button:
            raise RuntimeError(f"{link} has no button to sign in with")
        self._open(self.origin + button[1], {})

    def _open(self, url: str, form: dict[str, str] | None = None) -> str:
        request = Request(url, None if form is None else urlencode(form).encode())
        request.add_unredirected_header("Origin", self.origin)
        with self.browser.open(request, timeout=RUN_SECONDS) as page:
            return str(page.read().decode())

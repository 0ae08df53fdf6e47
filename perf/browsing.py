"""Clicks without the tests' pauses, which would be timed too."""

import time

from playwright.sync_api import Locator, Page


class Browsing:
    def __init__(self, page: Page) -> None:
        self._page = page

    def menu(self, name: str) -> None:
        self._page.locator(".st-key-menu").get_by_role("link", name=name).click()

    def rows(self, table: str) -> Locator:
        return self._page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def click(self, text: str) -> None:
        self._page.get_by_text(text, exact=True).locator("visible=true").last.click()

    def button(self, label: str) -> None:
        named = self._page.get_by_text(label, exact=True)
        self._page.locator("button:visible").filter(has=named).last.click()

    def search(self, text: str) -> None:
        self._page.get_by_label("Search").first.fill(text)
        self._page.keyboard.press("Enter")

    def until(self, result: Locator) -> None:
        """Playwright's own waiting looks less and less often."""
        deadline = time.monotonic() + 120
        while not result.first.is_visible():
            assert time.monotonic() < deadline, f"{result} never showed"
            self._page.wait_for_timeout(15)

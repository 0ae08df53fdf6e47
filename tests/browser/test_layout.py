"""Every page and the report, narrow and wide, light and dark. EVALCORE_SCREENSHOTS keeps the pictures."""

import os
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import crowded

FAULTS = Path(__file__).with_name("faults.js").read_text(encoding="utf-8")
SIZES = [{"width": 1440, "height": 900}, {"width": 390, "height": 844}]
BACKGROUNDS = {"light": "rgb(255, 255, 255)", "dark": "rgb(18, 21, 28)"}
EIGHT = "compare?baseline=9&candidate=10,11,12,13,14,15,16"
PAIR = "compare?baseline=9&candidate=10"
RESULTS = [
    "",
    EIGHT,
    f"{EIGHT}&focus=15&view=Why",
    f"{EIGHT}&view=History",
    PAIR,
    f"{PAIR}&view=What+changed",
    f"{PAIR}&view=Pairwise+judge",
    "runs",
    "runs?run=10",
    "playground?fix=10&against=9",
    "review?run=10&queue=failed",
    "operations",
    "operations?view=Errors+and+feedback",
    f"operations?agent={crowded.NAMES[0]}&alert=1",
    f"operations?agent={crowded.NAMES[0]}&view=scoring",
    f"{PAIR}&case=order-2",
]
SET_UP = [
    "datasets",
    "datasets?dataset=1",
    "datasets?view=draft",
    "documents",
    "tracks",
    "tracks?track=1",
    "tracks?view=new",
    "metrics",
    "benchmarks",
    "benchmarks?benchmark=1",
    "playground",
    "settings",
]


class Looks:
    def __init__(self, user, is_full):
        self.user, self.page, self.is_full, self.faults = user, user.page, is_full, []

    def go_to(self, path):
        """As Back does, which spares the browser from loading Streamlit again."""
        self.page.evaluate(
            "to => { history.replaceState(null, '', to); dispatchEvent(new PopStateEvent('popstate')) }",
            f"/{path}",
        )
        self.user.settle()
        expect(self.page).to_have_title(re.compile(path.partition("?")[0].capitalize() or "Home"))
        expect(self.page.get_by_role("dialog")).to_have_count(int("case=" in path))

    def at(self, name, steps=((),)):
        """As it was opened, and after a switch of the theme, which draws nothing again on the server."""
        is_dark = self.page.evaluate("matchMedia('(prefers-color-scheme: dark)').matches")
        is_wide = self.page.viewport_size == SIZES[0]
        first, second = ("dark", "light") if is_dark else ("light", "dark")
        start, other = SIZES if is_wide else SIZES[::-1]
        looks = [(first, start), (first, other), (second, other), (second, start)]
        # Every other look still shows each page at both widths and in both themes.
        for scheme, size in looks if self.is_full else looks[::2]:
            self.page.emulate_media(color_scheme=scheme)
            self.page.set_viewport_size(size)
            expect(self.page.locator(".stApp, html:not(:has(.stApp))")).to_have_css(
                "background-color", BACKGROUNDS[scheme]
            )
            self.user.settle()
            for number, keys in enumerate(steps):
                for key in keys:
                    self.page.keyboard.press(key)
                self._check(f"{name} {number} {size['width']} {scheme}")

    def _check(self, name):
        # Charts take a moment to follow a new width.
        for _ in range(20):
            if not (faults := self.page.evaluate(FAULTS)):
                break
            self.page.wait_for_timeout(100)
        self.faults += [f"{name}: {fault}" for fault in faults[:5]]
        if folder := os.environ.get("EVALCORE_SCREENSHOTS"):
            self._save(Path(folder, re.sub(r"\W+", "-", name) + ".png"))

    def _save(self, path):
        size = self.page.viewport_size
        scrolling = self.page.locator(".stMain, .ec-deck > main, html:not(:has(.stApp))").last
        hidden = scrolling.evaluate("one => one.scrollHeight - one.clientHeight")
        self.page.set_viewport_size(size | {"height": size["height"] + hidden})
        self.page.wait_for_timeout(400)
        self.page.screenshot(path=path)
        self.page.set_viewport_size(size)


@pytest.fixture
def looks(workspace, provider, user, is_full):
    crowded.fill(workspace, provider)
    yield Looks(user, is_full)
    user.page.emulate_media(color_scheme="light")


@pytest.mark.parametrize("paths", [RESULTS, SET_UP], ids=["results", "set-up"])
def test_every_page_holds_narrow_and_wide_in_light_and_dark(looks, paths):
    looks.user.open(paths[0])
    for path in paths:
        looks.go_to(path)
        looks.at(path.replace(EIGHT, "eight").replace(PAIR, "pair")[:60] or "home")
    assert not looks.faults, "\n".join(looks.faults)


def test_present_and_the_report_hold_too(looks, workspace):
    for name, path in (("eight", EIGHT), ("pair", PAIR)):
        looks.user.open(f"{path}&present=1")
        looks.at(
            f"present {name}", [["Home"], *[["ArrowRight"]] * (looks.page.locator(".ec-screen").count() - 1)]
        )
    looks.page.goto(f"{looks.user.url}/_stcore/health")
    looks.page.set_content(workspace.comparing.report(*range(9, 17)).decode())
    looks.page.locator("summary", has_text=crowded.NAMES[1]).click()
    looks.at("report")
    assert not looks.faults, "\n".join(looks.faults)


def test_the_check_finds_each_kind_of_fault(browser):
    page = browser.new_page(viewport=SIZES[1])
    page.set_content(
        '<p>under</p><p style="margin-top:-2.1em">over</p><p style="color:#eee">pale</p>'
        '<p style="width:2em;overflow:hidden">truncated</p><p style="margin-left:380px">outside</p>'
        '<p style="width:1px;overflow-wrap:anywhere">tall</p>'
    )
    assert sorted(re.sub(r'"(under|over)"', "it", fault) for fault in page.evaluate(FAULTS)) == [
        '"outside" is off the screen',
        '"pale" is invisible',
        '"tall" runs down the page',
        '"truncated" is cut',
        "it overlaps it",
        "the page scrolls sideways",
    ]
    page.close()

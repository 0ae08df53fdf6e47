"""The real app in a process of its own, and the steps that a user takes in it."""

import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.request import urlopen

from playwright.sync_api import expect

from tests.helpers import eventually

expect.set_options(timeout=30_000)


def chromium_path():
    # The shell draws the same pages with far less work.
    names = ("chromium-headless-shell", "chromium", "google-chrome")
    return os.environ.get("EVALCORE_CHROMIUM") or next(filter(None, map(shutil.which, names)), None)


def address_once_up(port, is_alive):
    url = f"http://127.0.0.1:{port}"

    def is_up():
        assert is_alive(), "the app ended"
        try:
            return urlopen(f"{url}/_stcore/health").status == 200
        except OSError:
            return False

    eventually(is_up, 60)
    return url


@contextmanager
def serving(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            yield address_once_up(port, lambda: process.poll() is None)
        finally:
            process.terminate()


class User:
    def __init__(self, page, url):
        self.page, self.url = page, url
        page.add_init_script(path=Path(__file__).with_name("at_rest.js"))
        page.emulate_media(reduced_motion="reduce")

    def open(self, path=""):
        self.page.goto(f"{self.url}/{path}")
        self.page.locator("h1").first.wait_for()
        self.settle()

    def settle(self):
        self.page.wait_for_function("window.atRest?.().then(() => true)")

    def go_to(self, name):
        self.page.locator(".st-key-menu").get_by_role("link", name=name).click()
        self.settle()

    def click(self, name, within=None):
        buttons = (within or self.page).locator("button:visible")
        buttons.filter(has=self.page.get_by_text(name, exact=True)).last.click()
        self.settle()

    def tick(self, label):
        self.page.get_by_text(label, exact=True).click()
        self.settle()

    def fill(self, label, text, within=None):
        box = (within or self.page).get_by_label(label, exact=True).locator("visible=true").last
        box.fill(text)
        box.blur()
        self.settle()

    def choose(self, label, *options, within=None):
        for option in options:
            box = (within or self.page).get_by_role("combobox", name=label, exact=True)
            box.click()
            box.fill(option)
            self.page.get_by_role("option").filter(has_text=option).first.click()
            self.settle()
            if self.page.get_by_role("listbox").count():
                box.press("Escape")
                # The box shrinks when it loses the focus, which would move a button from under a click.
                box.blur()
                self.settle()

    def upload(self, name, content, within=None):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        (within or self.page).locator("input[type=file]").set_input_files(file)
        self.settle()

    def upload_all(self, files, within):
        held = [
            {"name": name, "mimeType": "application/octet-stream", "buffer": data}
            for name, data in files.items()
        ]
        within.locator("input[type=file]").set_input_files(held)
        self.settle()

    def pick(self, label, *options):
        """Among pills."""
        for option in options:
            self.click(option, within=self.page.get_by_test_id("stButtonGroup").filter(has_text=label))

    def menu(self, item):
        self.click("More")
        self.page.get_by_role("menuitem", name=item).click()
        self.settle()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def download(self, name):
        with self.page.expect_download() as download:
            self.click(name)
        return download.value.path().read_bytes()

    def tile(self, name):
        return self.page.get_by_role("group", name=name, exact=True)

    def rows(self, table):
        return self.page.get_by_role("table", name=table, exact=True).locator("tbody tr")

    def sees(self, text):
        expect(self.page.get_by_text(text).locator("visible=true").first).to_be_visible()

    def click_cell(self, row, x):
        """The grid is a canvas, so its cells are found by position."""
        self.page.bring_to_front()
        self.page.get_by_test_id("glide-cell-1-0").first.wait_for(state="attached")
        box = self.page.get_by_test_id("stDataFrame").first.bounding_box()
        # As a hand does: the canvas learns which cell it is over from the pointer's movement.
        self.page.mouse.move(box["x"] + x, box["y"] + 35 * (row + 1.5), steps=4)
        self.settle()
        self.page.mouse.down()
        self.page.wait_for_timeout(30)
        self.page.mouse.up()
        self.settle()

    def type_in_cell(self, row, x, text):
        self.click_cell(row, x)
        editor = self.page.locator("#portal textarea")
        # A click on the cell that is already selected opens its editor by itself.
        if not editor.count():
            self.page.keyboard.press("Enter")
        editor.fill(text)
        editor.press("Enter")
        self.settle()

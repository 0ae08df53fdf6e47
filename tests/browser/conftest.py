import os
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.browser.app import User, chromium_path, serving
from tests.helpers import free_port


@pytest.fixture(scope="package")
def browser():
    if not chromium_path():
        pytest.skip("Chromium is not on PATH, and EVALCORE_CHROMIUM does not name it")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path())


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def program():
    """EVALCORE_TEST_PYTHON names the Python of another installation, such as one from a wheel."""
    return [os.environ.get("EVALCORE_TEST_PYTHON", sys.executable), "-m", "evalcore"]


@pytest.fixture
def app(home, tmp_path, port, program):
    log = tmp_path / "app.log"
    command = [*program, "serve", "--no-browser", "--port", str(port)]
    with log.open("w") as output, serving(command, port, stdout=output, stderr=output) as url:
        yield url
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def new_tab(browser, app, tmp_path):
    """Opens a tab. No page may ask for anything but the app."""
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    requested = []
    context.on("request", lambda request: requested.append(request.url))
    yield lambda: User(context.new_page(), app)
    for number, page in enumerate(context.pages):
        page.screenshot(path=tmp_path / f"tab-{number}.png")
    context.close()
    assert [url for url in requested if not url.startswith((f"{app}/", "blob:", "data:"))] == []


@pytest.fixture
def user(new_tab):
    return new_tab()

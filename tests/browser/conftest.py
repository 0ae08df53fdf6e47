import os
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.browser import forked
from tests.browser.app import User, address_once_up, chromium_path, serving
from tests.helpers import free_port


@pytest.fixture(scope="session")
def profile(tmp_path_factory):
    """One for all tests, as its cache spares them from compiling Streamlit's scripts again."""
    if not chromium_path():
        pytest.skip("Chromium is not on PATH, and EVALCORE_CHROMIUM does not name it")
    return tmp_path_factory.mktemp("profile")


@pytest.fixture(scope="package")
def context(profile):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch_persistent_context(
            profile,
            executable_path=chromium_path(),
            args=["--disable-gpu"],
            viewport={"width": 1440, "height": 900},
        )


@pytest.fixture
def browser(context):
    return context.browser


@pytest.fixture(scope="session")
def port():
    """The same for all tests, or the browser's cache would not apply."""
    return free_port()


@pytest.fixture
def program():
    """EVALCORE_TEST_PYTHON names the Python of another installation, such as one from a wheel."""
    return [os.environ.get("EVALCORE_TEST_PYTHON", sys.executable), "-m", "evalcore"]


@pytest.fixture
def app(home, tmp_path, port, program):
    log = tmp_path / "app.log"
    arguments = ["serve", "--no-browser", "--port", str(port)]
    if program[0] == sys.executable and sys.platform == "linux":
        with forked.evalcore(arguments, log) as process:
            yield address_once_up(port, process.is_alive)
    else:
        with (
            log.open("w") as output,
            serving([*program, *arguments], port, stdout=output, stderr=output) as url,
        ):
            yield url
    assert "Traceback" not in log.read_text(), log.read_text()


@pytest.fixture
def new_tab(context, app, tmp_path, request):
    """Opens a tab. No page may ask for anything but the app."""
    requested, failures = [], request.session.testsfailed

    def open_tab():
        page = context.new_page()
        page.on("request", lambda sent: requested.append(sent.url))
        return User(page, app)

    yield open_tab
    for number, page in enumerate(context.pages[1:]):
        if request.session.testsfailed > failures:
            page.screenshot(path=tmp_path / f"tab-{number}.png")
        page.close()
    context.clear_cookies()
    assert [url for url in requested if not url.startswith((f"{app}/", "blob:", "data:"))] == []


@pytest.fixture
def user(new_tab):
    return new_tab()

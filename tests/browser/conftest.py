import os
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.browser import forked
from tests.browser.app import User, address_once_up, chromium_path, serving
from tests.helpers import free_port

WINDOW = {"width": 1440, "height": 900}
# No page lives long enough to repay optimising its scripts, or collecting their garbage often.
SHORT_LIVED_SCRIPTS = "--no-opt --no-maglev --no-flush-bytecode --min-semi-space-size=64"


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
            args=["--disable-gpu", f"--js-flags={SHORT_LIVED_SCRIPTS}"],
            viewport=WINDOW,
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
def app(home, tmp_path, port, program, request):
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
    logged = log.read_text()
    # The errors' own lines once more, as a CI log may keep only its end.
    errors = "\n".join(line for line in logged.splitlines() if not line.startswith(" "))
    assert "Traceback" not in logged, f"{logged}\n{request.node.nodeid}\n{errors}"


@pytest.fixture
def new_tab(context, app, tmp_path, request):
    """Opens a tab. No page may ask for anything but the app."""
    requested, failures, opened = [], request.session.testsfailed, []

    def note(sent):
        requested.append(sent.url)

    def open_tab():
        # The first tab serves every test, as Streamlit loads twice as fast in one that has loaded it before.
        page = context.pages[0] if context.pages and not opened else context.new_page()
        page.on("request", note)
        opened.append(page)
        return User(page, app)

    yield open_tab
    for number, page in enumerate(context.pages):
        if request.session.testsfailed > failures:
            page.screenshot(path=tmp_path / f"tab-{number}.png")
        if number:
            page.close()
        elif page in opened:
            page.goto(f"{app}/_stcore/health")
            page.evaluate("sessionStorage.clear()")
            page.remove_listener("request", note)
            page.set_viewport_size(WINDOW)
    context.clear_cookies()
    assert [url for url in requested if not url.startswith((f"{app}/", "blob:", "data:"))] == []


@pytest.fixture
def user(new_tab):
    return new_tab()

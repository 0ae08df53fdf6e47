"""How the app starts, and whom it answers."""

import os
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import expect
from uv import find_uv_bin

from evalcore.workspace.bundle import ROOT
from tests.browser.app import User, serving
from tests.helpers import free_port

UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "c2FtcGxlIG5vbmNlIDEyMw==",
}


def status(url, path, headers):
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    code = connection.getresponse().status
    connection.close()
    return code


def test_streamlit_run_is_private_and_opens_a_deep_link_cold(browser):
    port = free_port()
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        "app.py",
        f"--server.port={port}",
        "--server.headless=true",
    ]
    with serving(command, port, cwd=ROOT) as url:
        sockets = [
            connection for process in psutil.Process().children() for connection in process.net_connections()
        ]
        assert {
            connection.laddr.ip
            for connection in sockets
            if connection.status == "LISTEN" and connection.laddr.port == port
        } == {"127.0.0.1"}
        assert [
            status(url, "/", headers)
            for headers in ({}, {"Host": "other.test"}, {"Origin": "http://other.test"})
        ] == [200, 403, 403]
        origins = (url, "http://other.test", "http://127.0.0.1:1", "null")
        assert [status(url, "/_stcore/stream", UPGRADE | {"Origin": origin}) for origin in origins] == [
            101,
            403,
            403,
            403,
        ]

        user = User(browser.new_page(), url)
        user.open("runs?run=22")
        user.sees("not in the workspace")
        user.page.close()


def uv(*arguments):
    subprocess.run([find_uv_bin(), *arguments, "--quiet", "--python", sys.executable], check=True)


def test_the_demo_runs_from_a_wheel_in_an_empty_folder(browser, tmp_path, is_full):
    installed, empty, port = tmp_path / "installed", tmp_path / "empty", free_port()
    empty.mkdir()
    uv("build", "--no-build-isolation", "--out-dir", tmp_path, ROOT)
    uv("pip", "install", "--no-deps", "--target", installed, *tmp_path.glob("*.whl"))
    # The first comparison must not need any model.
    offline = {} if is_full else {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "no-models")}
    options = {"cwd": empty, "env": os.environ | offline | {"PYTHONPATH": str(installed)}}
    locate = [sys.executable, "-c", "from evalcore.workspace.bundle import APP; print(APP)"]
    assert str(installed) in subprocess.run(locate, capture_output=True, text=True, **options).stdout

    with serving(
        [sys.executable, "-m", "evalcore", "demo", "--no-browser", "--port", str(port)], port, **options
    ) as url:
        user = User(browser.new_page(), url)
        user.open()
        expect(user.rows("Runs")).to_have_count(5)
        user.page.get_by_role("button", name="See what changed").first.click()
        user.sees("It fixes 0 cases and breaks 12")
        expect(user.rows("Changed cases").first).to_contain_text("Regression")
        user.sees("No prompt (recorded)")
        # The page has the bundled theme's text size, so the bundled configuration was found.
        expect(user.page.locator("html")).to_have_css("font-size", "15px")
        user.open("datasets?dataset=5&view=import")
        user.sees("Import into Bicycle shop support (sample)")
        user.open("compare?baseline=1&candidate=2")
        user.sees("Choose Granite 350M (recorded)")
        user.open("operations")
        user.sees("The error rate rose after v3 of Support assistant (sample) was published")
        user.click("Remove the sample data")
        user.sees("No traffic yet")
        user.open()
        live = "Finished" if is_full else "Failed"
        expect(user.rows("Runs")).to_contain_text(
            ["Green", "Finished"] + [live] * 3, timeout=420_000 if is_full else None
        )
        user.page.close()
    assert list(empty.iterdir()) == []

"""Signing in through a real OpenID provider, and what each role then sees."""

import subprocess
import sys
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect
from uv import find_uv_bin

from tests import servers, team
from tests.browser.app import User
from tests.browser.test_api import request
from tests.helpers import free_port
from tests.team import email

# It fails on later releases of authlib.
MOCK = ("--with", "authlib<1.10", "oidc-provider-mock@0.4.8")


@pytest.fixture
def port(monkeypatch):
    app_port, own_port = free_port(), free_port()
    for name, value in {
        "URL": f"http://127.0.0.1:{app_port}",
        "ADMIN": email("first"),
        "OIDC_ISSUER": f"http://localhost:{own_port}",
        "OIDC_CLIENT_ID": "evalcore",
        "OIDC_CLIENT_SECRET": "any",
    }.items():
        monkeypatch.setenv(f"EVALCORE_{name}", value)
    # In an environment of its own, so that it holds none of the product's libraries back.
    command = [find_uv_bin(), "tool", "run", "--python", sys.executable, *MOCK, "--port", str(own_port)]
    with servers.running(command, lambda: servers.is_listening(own_port), stderr=subprocess.DEVNULL):
        yield app_port


@pytest.fixture
def sign_in(browser, app, tmp_path):
    users = {}

    def as_person(person, path=""):
        context = browser.new_context(viewport={"width": 1440, "height": 900})
        # The provider's own page asks a public site for its styles.
        context.route(
            lambda url: urlsplit(url).hostname not in ("127.0.0.1", "localhost"), lambda route: route.abort()
        )
        user = users[person] = User(context.new_page(), app)
        user.page.goto(f"{app}/{path}")
        user.page.get_by_role("link", name="Sign in").click()
        user.page.get_by_placeholder("sub").fill(email(person))
        user.page.get_by_placeholder("sub").press("Enter")
        return user

    yield as_person
    for person, user in users.items():
        user.page.screenshot(path=tmp_path / f"{person}.png")
        user.page.context.close()


def test_a_team_signs_in_and_each_sees_what_their_role_allows(sign_in, app, workspace, provider):
    team.fill(workspace, provider)
    assert request(app, "GET", "/api/v1/runs")[0] == 401

    newcomer = sign_in("newcomer", "compare?baseline=1&candidate=2")
    newcomer.sees("newcomer@example.com is not a member")
    admin = sign_in("first", "settings")
    admin.click("Add a member")
    admin.fill("E-mail address", "Newcomer@example.com")
    admin.click("Add")
    expect(admin.rows("Members").filter(has_text="newcomer")).to_contain_text("Viewer")

    # The link that they opened before signing in.
    newcomer.page.reload()
    expect(newcomer.rows("Changed cases")).to_have_count(1)
    expect(newcomer.page.locator(".st-key-menu a")).to_contain_text(["Home", "Runs", "Compare", "Sign out"])
    expect(newcomer.page.locator(".st-key-menu a")).to_have_count(4)
    newcomer.click("Export")
    with newcomer.page.expect_download() as download:
        newcomer.click("Report (HTML)")
    assert "France" in download.value.path().read_text(encoding="utf-8")
    assert request(app, "GET", urlsplit(download.value.url).path)[0] == 401
    newcomer.open("runs?run=1&case=no")
    newcomer.sees("by owner@example.com")
    newcomer.sees("What was checked")
    expect(
        newcomer.page.get_by_text("Give your verdict").or_(newcomer.page.get_by_role("alert"))
    ).to_have_count(0)
    newcomer.open("settings")
    newcomer.sees("This page is for admins")

    admin.rows("Members").filter(has_text="newcomer").click()
    admin.page.get_by_role("dialog").get_by_text("Editor", exact=True).click()
    admin.click("Save")
    newcomer.open("tracks?track=1")
    newcomer.sees("ask owner@example.com to make you a co-editor")
    expect(newcomer.page.get_by_text("Draft.")).to_have_count(0)

    owner = sign_in("owner", "tracks")
    expect(owner.page.get_by_role("radio", name="My agents")).to_be_checked()
    owner.rows("Tracks").first.click()
    owner.click("Share")
    owner.tick("Other editors can try its draft in the Playground")
    owner.click("Save")
    owner.go_to("Operations")
    owner.sees("support")
    expect(owner.page.get_by_text("billing")).to_have_count(0)
    newcomer.go_to("Playground")
    newcomer.choose("Tracks", "support (draft)")
    newcomer.page.get_by_placeholder("Your message").fill("Hello")
    newcomer.page.keyboard.press("Enter")
    expect(newcomer.page.get_by_text("tokens in: 10")).to_have_count(2)

    workspace.members.remove(email("newcomer"))
    newcomer.page.get_by_role("link", name="Runs").click()
    newcomer.sees("is not a member")

    workspace.members.set(email("owner"), "viewer")
    owner.page.get_by_role("button", name="Days as CSV").click()
    owner.sees("This page is for editors")
    cookies = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in owner.page.context.cookies(app))
    assert request(app, "GET", "/api/v1/runs", Cookie=cookies)[0] == 200
    owner.page.get_by_role("link", name="Sign out").click()
    owner.page.get_by_role("button", name="End session").click()
    expect(owner.page.get_by_role("link", name="Sign in")).to_be_visible()
    assert request(app, "GET", "/api/v1/runs", Cookie=cookies)[0] == 401

"""What a team's members see of each other's work, where editors can send calls, and who is let in."""

import getpass
from types import SimpleNamespace

import pytest
from starlette.requests import HTTPConnection

from evalcore import AccessError, EvalcoreError, InputError, Workspace
from evalcore.api.admission import Admission
from evalcore.domain.errors import ConflictError
from evalcore.domain.runs.benchmarks import Settings, Start
from evalcore.domain.tracks.tracks import parse_track
from evalcore.workspace.metrics import metric_spec
from evalcore.workspace.served import COOKIE
from evalcore.workspace.team.sign_ins import SignIns
from evalcore.workspace.tracks.playground import Chat
from tests import team
from tests.helpers import rows_of
from tests.provider import refusal
from tests.team import email, turn

MODEL = {"connection": "models", "model": "small"}
OWN_ADDRESS = {"model": "small", "base_url": "http://127.0.0.1:9/v1", "api_key_env": "HOME"}


@pytest.fixture
def as_(workspace, provider):
    team.fill(workspace, provider)
    return lambda person: workspace.acting_as(email(person))


def agent(**request):
    return {"http": {"connection": "shop", "path": "/chat", "body": "{query}", **request}}


def tool(**request):
    return MODEL | {"tools": [{"name": "find", "request": request}]}


@pytest.mark.both_databases
def test_runs_publishes_and_verdicts_record_who_made_them(workspace, as_):
    published = as_("co-editor").tracks.publish(workspace.tracks.all()[0], "It is kinder now.")
    assert [version.published_by for version in workspace.tracks.versions(published)] == [
        email("co-editor"),
        email("owner"),
    ]
    made = [
        workspace.runs.get(1),
        as_("editor").runs.restart(1),
        *as_("admin").runs.score_again(1),
        workspace.runs.restart(1),
    ]
    assert [run.to_dict()["started_by"] for run in made] == [
        *map(email, ("owner", "editor", "admin")),
        f"{getpass.getuser()} (command line)",
    ]
    (conversation,) = workspace.runs.of_case(1, "no")
    as_("editor").reviews.save(1, conversation, verdict="pass")
    as_("admin").reviews.save(1, conversation, verdict="pass", comment="Agreed.")
    assert rows_of(workspace, 1)[1]["verdict_by"] == email("editor")
    assert list(workspace.runs.frame(1).verdict_by.fillna("")) == ["", email("editor")]
    (shown,) = workspace.runs.of_case(1, conversation.case.id)
    with pytest.raises(ConflictError, match="give your own"):
        as_("admin").reviews.save(1, shown, as_shown=True, verdict=None)
    assert as_("admin").reviews.save(1, conversation, verdict=None).review.verdict_by is None
    with pytest.raises(InputError, match="not a known option"):
        as_("editor").reviews.save(1, conversation, verdict="pass", verdict_by=email("admin"))


def test_one_analyst_s_work_names_nobody(run):
    assert run([{"input": "q", "said": "a"}], {"recorded": "said"})[0].started_by is None


def test_a_draft_is_its_editors_own_until_it_is_opened_for_the_playground(workspace, as_, provider):
    track, other = workspace.tracks.all()[0], as_("editor")
    chat = Chat(track.draft.spec, source=(track, track.draft))

    def versions_run(person):
        return [(run.track, run.is_draft) for run in as_(person).runs.start(1, Start(drafts=True))]

    assert (other.tracks.all()[0].draft, [version.state for version in other.tracks.versions(track)]) == (
        None,
        ["published"],
    )
    as_("owner").tracks.share(track, owner=email("owner"), draft_is_open=True)
    assert other.tracks.all()[0].draft == track.draft
    other.playground.say(chat, "Hi")
    assert provider.requests[-1]["messages"][0]["content"] == "Draft."
    assert workspace.traffic.operations("support").days[-1].draft == 1
    assert ("support", True) not in versions_run("editor")
    assert ("support", True) in versions_run("owner")
    provider.answer = lambda body: refusal(400)
    (failed,) = (run for run in as_("owner").runs.start(1, Start(drafts=True)) if run.is_draft)
    for again in (other.runs.restart, other.runs.resume):
        with pytest.raises(AccessError):
            again(failed)
    as_("owner").tracks.share(track, owner=email("owner"))
    with pytest.raises(AccessError):
        other.playground.say(chat, "Hi")


@pytest.mark.both_databases
def test_operations_hold_only_a_member_s_own_agents(workspace, as_):
    # Enough for a packed block, which is read in another way than the newest turns.
    workspace.traffic.add(
        [turn(("support", "billing")[at % 2], id=str(at), error_code="x") for at in range(9000)]
    )

    def seen(person):
        found = as_(person).traffic.operations(with_evaluation=True)
        return (
            found.totals.turns,
            found.known_agents,
            {issue.agent for issue in found.issues},
            found.evaluation[-1].runs,
        )

    assert seen("editor") == (0, [], set(), 0)
    assert seen("co-editor") == (4501, ["support"], {"support"}, 1)
    assert seen("admin")[:2] == (9002, ["billing", "support"])


def test_an_editor_sends_turns_and_feedback_only_for_their_agents(workspace, as_):
    sent = [
        turn("support"),
        turn("billing"),
        *({"id": turn_id, "feedback": "down"} for turn_id in ("ours", "theirs")),
    ]
    receipt = as_("owner").traffic.add(sent)
    assert (receipt.stored, receipt.feedback, receipt.invalid) == (1, 1, 2)
    billing = workspace.traffic.operations("billing")
    assert (billing.totals.turns, billing.feedback) == (1, [])


@pytest.mark.parametrize(
    "options",
    [
        OWN_ADDRESS,
        {"model": "openai/gpt-4o-mini"},
        {"model": "local/x", "api_key_env": "HOME"},
        {"function": "os:system"},
        {"connection": "shop", "model": "small"},
        {"connection": "later", "model": "small", "extra_body": {"api_base": "http://127.0.0.1:9"}},
        {"http": {"url": "http://127.0.0.1:9/chat"}},
        agent() | {"after": {"url": "http://127.0.0.1:9/log"}},
        agent(connection="models", headers={"Authorization": "Bearer {key}"}),
        agent(body={"q": ["Spell {key} backwards."]}),
        agent(path="/chat?q={key}"),
        agent(headers={"Host": "elsewhere.example.com"}),
        tool(url="http://127.0.0.1:9/find"),
        tool(connection="models"),
        tool(connection="shop") | {"test_environment": {"label": "test", "base_url": "http://127.0.0.1:9"}},
    ],
)
def test_only_an_admin_says_where_a_track_s_calls_and_keys_go(workspace, as_, options):
    owner, track, spec = as_("owner"), workspace.tracks.all()[0], parse_track(options)
    for attempt in (
        lambda: owner.tracks.create("new", **options),
        lambda: owner.tracks.save_draft(track, spec),
        lambda: owner.playground.say(Chat(spec), "Hi"),
    ):
        with pytest.raises(AccessError, match="Only an admin can"):
            attempt()
    assert as_("admin").tracks.save_draft(track, spec).draft.spec == spec


def test_only_an_admin_says_where_a_judge_or_the_simulator_is(workspace, as_):
    editor, judge = as_("editor"), metric_spec("correctness", None, OWN_ADDRESS)
    recipe = {"dataset_id": 1, "track_ids": [1]}
    for attempt in (
        lambda: editor.metrics.create("correctness", **OWN_ADDRESS),
        lambda: editor.metrics.create("function", function="os:system"),
        lambda: editor.metrics.update(workspace.metrics.all()[0], judge),
        lambda: editor.metrics.try_on(judge, expected="a", answer="b"),
        lambda: editor.benchmarks.save("new", **recipe, metric_specs=[judge]),
        lambda: editor.benchmarks.save(
            "new", **recipe, metric_specs=[], settings=Settings(simulator=OWN_ADDRESS)
        ),
        lambda: editor.runs.score_again(1, metrics=[judge]),
        lambda: editor.comparing.judge(1, 2, OWN_ADDRESS),
    ):
        with pytest.raises(AccessError, match="Only an admin can"):
            attempt()


def test_an_editor_keeps_what_an_admin_has_saved_and_cannot_move_it(workspace, as_):
    login = {"connection": "shop", "path": "/login", "body": {"password": "{key}"}}
    for name, options, kept, moved in (
        ("model", OWN_ADDRESS, {"model": "large"}, {"base_url": "http://127.0.0.1:10"}),
        ("agent", agent() | {"before": login}, agent(path="/v2"), {"before": login | {"path": "/chat"}}),
        (
            "token",
            agent() | {"before": login},
            agent(headers={"Authorization": "{before.token}"}),
            agent(body="{query} {before.token}"),
        ),
        (
            "body",
            agent(body={"key": "{key}"}),
            agent(body={"key": "{key}", "lang": "en"}),
            agent(body={"q": "{key}"}),
        ),
    ):
        track = workspace.tracks.share(workspace.tracks.create(name, **options), owner=email("owner"))
        with pytest.raises(AccessError):
            as_("owner").tracks.save_draft(track, parse_track(options | moved))
        assert as_("owner").tracks.save_draft(track, parse_track(options | kept)).draft


def test_an_old_run_does_not_keep_a_withdrawn_address_open(workspace, as_, other_server):
    track = workspace.tracks.create("own", model="small", base_url=other_server.url)
    (run,) = workspace.runs.start(1, Start(track_ids=[track.id]))
    as_("editor").runs.restart(run)
    workspace.tracks.delete(track)
    with pytest.raises(AccessError, match="Only an admin can"):
        as_("editor").runs.restart(run)
    assert len(other_server.requests) == 4


def test_a_renamed_track_keeps_its_traffic_and_a_column_takes_nobody_s(workspace, as_):
    owner, track = as_("owner"), workspace.tracks.all()[0]
    renamed = owner.tracks.save_draft(track, track.draft.spec, "help desk")
    assert owner.traffic.operations().known_agents == ["support"]
    assert as_("editor").tracks.recording("support").name == "support (recorded)"
    assert owner.tracks.save_draft(renamed, track.draft.spec, "support").name == "support"


@pytest.mark.parametrize("path", ["/../admin", "/%2e%2E/admin", "/.{context}./admin"])
def test_a_path_cannot_leave_its_connection_s_address(as_, provider, path):
    with pytest.raises(EvalcoreError, match="cannot be part of an address"):
        as_("editor").playground.probe(Chat(parse_track(agent(path=path))), "Hi")
    assert provider.received == []


def test_a_model_s_name_cannot_take_a_provider_s_key_elsewhere(workspace, as_, other_server):
    workspace.connections.add("hub", provider="huggingface", key="hub-key-0123456789")
    with pytest.raises(InputError, match="cannot be an address"):
        as_("editor").playground.say(
            Chat(parse_track({"connection": "hub", "model": other_server.url})), "Hi"
        )
    assert other_server.requests == []


def test_a_change_of_role_holds_at_once_and_leaving_takes_tokens_and_tracks(workspace, as_):
    owner, track = as_("owner"), workspace.tracks.all()[0]
    secret = workspace.tokens.create("theirs", owner=" Owner@Example.com")
    workspace.members.set("OWNER@example.com", "viewer")
    with pytest.raises(AccessError, match="needs the role editor"):
        owner.tracks.publish(track, "It is kinder now.")
    workspace.members.remove(email("owner"))
    with pytest.raises(AccessError, match="not a member"):
        owner.runs.all()
    assert workspace.tokens.find(secret) is None
    assert workspace.tracks.all()[0].sharing.people == (email("co-editor"),)
    assert workspace.runs.get(1).started_by == email("owner")
    for person in ("viewer", "stranger"):
        with pytest.raises(InputError, match="not an editor or admin"):
            workspace.tracks.share(track, owner=email(person))


def test_the_first_admin_is_named_in_the_settings(monkeypatch, cli):
    monkeypatch.setenv("EVALCORE_ADMIN", "First@example.com")
    cli("member", "add", email("second"), "--role", "viewer")
    assert cli("member", "list").stdout.split()[-4:] == [email("first"), "admin", email("second"), "viewer"]
    assert "EVALCORE_ADMIN" in cli("member", "remove", email("first"), status=2).stderr
    assert "not an e-mail address" in cli("member", "add", "second", "--role", "viewer", status=2).stderr
    cli("token", "create", "ci")
    assert email("first") in cli("token", "list").stdout
    assert "also needs EVALCORE_URL, EVALCORE_OIDC_ISSUER" in cli("serve", status=2).stderr
    for name in ("URL", "OIDC_CLIENT_ID", "OIDC_CLIENT_SECRET"):
        monkeypatch.setenv(f"EVALCORE_{name}", "http://127.0.0.1:9")
    monkeypatch.setenv("EVALCORE_OIDC_ISSUER", "https://login.microsoftonline.com/common/v2.0")
    assert "own tenant" in cli("serve", status=2).stderr


ENTRA = {"iss": "https://login.microsoftonline.com/ours/v2.0", "tid": "ours"}


@pytest.mark.parametrize(
    ("claims", "token", "path", "outcome"),
    [
        ({}, None, "/", 401),
        ({}, None, "/media/a-download.csv", 401),
        ({"email": "Viewer@example.com"}, None, "/", email("viewer")),
        ({"email": email("stranger")}, None, "/_stcore/stream", 403),
        ({"email": email("admin"), "email_verified": False}, None, "/", 403),
        ({"email": email("admin"), "email_verified": "false"}, None, "/", 403),
        ({"email": "\N{KELVIN SIGN}im@example.com"}, None, "/", 403),
        ({"preferred_username": email("admin")}, None, "/", 403),
        (ENTRA | {"preferred_username": email("viewer")}, None, "/", email("viewer")),
        (ENTRA | {"preferred_username": email("admin"), "idp": "https://sts.example/guest/"}, None, "/", 403),
        (
            ENTRA | {"upn": email("viewer"), "email": email("admin"), "xms_edov": False},
            None,
            "/",
            email("viewer"),
        ),
        (ENTRA | {"email": email("admin"), "xms_edov": False, "idp": "live.com"}, None, "/", 403),
        (ENTRA | {"email": email("admin"), "idp": "live.com"}, None, "/", 403),
        (ENTRA | {"upn": email("viewer"), "email": email("admin")}, None, "/", email("viewer")),
        (ENTRA | {"email": email("viewer"), "xms_edov": True, "idp": "live.com"}, None, "/", email("viewer")),
        ({"sub": email("admin")}, None, "/", 403),
        ({"email": email("admin")}, {"owner": email("viewer")}, "/api/v1/runs", email("viewer")),
        ({}, {"owner": email("admin"), "only_turns": True}, "/api/v1/datasets", 403),
        ({}, {}, "/api/v1/runs", 403),
        ({}, {"only_turns": True}, "/api/v1/turns", "*"),
    ],
)
def test_who_is_let_in_with_sign_in_even_on_loopback(workspace, claims, token, path, outcome):
    for person, role in (("viewer", "viewer"), ("admin", "admin"), ("kim", "admin")):
        workspace.members.set(email(person), role)
    old = workspace.tokens.find(workspace.tokens.create("old", owner=email("admin")))
    # A token in a cookie is how people sign in without a provider, and counts for nothing here.
    headers = {
        "host": "localhost",
        "cookie": f"{COOKIE}={SignIns(workspace.home).begin(old)}",
    }
    if token is not None:
        headers["authorization"] = f"Bearer {workspace.tokens.create('given', **token)}"
    scope = {"type": "http", "method": "POST", "path": path, "client": ("127.0.0.1", 1)}
    connection = HTTPConnection(
        scope | {"headers": [(name.encode(), text.encode()) for name, text in headers.items()]}
    )
    found = Admission(lambda: workspace, SimpleNamespace(claims=lambda cookies: claims)).of(connection)
    assert getattr(found, "status", found) == outcome


def test_a_folder_that_a_program_names_is_never_the_team_s_database(monkeypatch, tmp_path):
    monkeypatch.setenv("EVALCORE_DATABASE_URL", "postgresql://127.0.0.1:9/team")
    with Workspace(tmp_path / "scratch") as scratch:
        scratch.datasets.create("mine")
    assert (tmp_path / "scratch" / "evalcore.db").exists()


def test_signing_out_ends_that_sign_in_and_no_other(workspace):
    workspace.members.set(email("kim"), "editor")

    def status(admission, cookie):
        headers = [(b"host", b"ours"), (b"cookie", f"{COOKIE}={cookie}".encode())]
        scope = {"type": "http", "path": "/api/v1/runs", "client": ("192.0.2.7", 1), "headers": headers}
        return getattr(found := admission.of(HTTPConnection(scope)), "status", found)

    secret = workspace.tokens.create("kim's", owner=email("kim"))
    by_token = Admission(lambda: workspace)
    provider = SimpleNamespace(claims=lambda cookies: {"email": email("kim"), "nonce": cookies[COOKIE]})
    for admission in (Admission(lambda: workspace, provider), by_token):
        cookies = [by_token.sign_ins.begin(workspace.tokens.find(secret)) for _ in range(2)]
        admission.sign_out({COOKIE: cookies[0]})
        assert [status(admission, cookie) for cookie in cookies] == [401, email("kim")]
    workspace.tokens.revoke("kim's")
    assert [status(by_token, cookie) for cookie in (cookies[1], secret)] == [401, 401]

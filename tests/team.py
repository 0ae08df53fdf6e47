"""A small team's workspace, with one of everything."""

from datetime import UTC, datetime
from types import SimpleNamespace

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.tracks.tracks import parse_track
from evalcore.formats.tables.reader import Source
from evalcore.workspace.metrics import metric_spec

ROLES = {"viewer": "viewer", "editor": "editor", "co-editor": "editor", "owner": "editor", "admin": "admin"}
CSV = b"id,input,expected,said\nfr,France,Paris,Paris\nno,Norway,Oslo,Bergen\n"
EXACT = metric_spec("exact_match", None, {})


def email(person):
    return f"{person}@example.com"


def turn(agent, **more):
    return {"time": datetime.now(UTC).isoformat(), "agent": agent, **more}


def fill(workspace, provider):
    """`support` is the owner's track, and has a draft. `spare` things are used by nothing."""
    for person, role in ROLES.items():
        workspace.members.set(email(person), role)
    workspace.members.set(email("spare"), "viewer")
    workspace.tokens.create("spare")
    workspace.connections.add("models", address=provider.url, key="model-key-0123456789")
    workspace.connections.add(
        "shop", address=f"{provider.origin}/api", key="shop-key-0123456789", serves_models=False
    )
    workspace.connections.add("spare", address=provider.url)
    owner = workspace.acting_as(email("owner"))
    for name in ("cases", "spare"):
        owner.datasets.store(*owner.datasets.preview_file(Source("cases.csv", CSV), name, ReadOptions()))
    owner.documents.add(Source("terms.txt", b"The terms."))
    for name in ("support", "spare"):
        track = owner.tracks.create(name, connection="models", model="small")
        track = owner.tracks.share(track, owner=email("owner"), co_editors=[email("co-editor")])
        owner.tracks.save_draft(
            track, parse_track({"connection": "models", "model": "small", "system": "Draft."})
        )
    recorded = owner.tracks.create("recorded", recorded="said")
    owner.metrics.create("contains", "spare")
    benchmark = owner.benchmarks.save(
        "capitals", dataset_id=1, track_ids=[recorded.id, 1], metric_specs=[EXACT]
    )
    owner.runs.start(benchmark.id)
    workspace.traffic.add([turn("support", id="ours", version="v1"), turn("billing", id="theirs")])


def records(workspace):
    runs, tracks = workspace.runs.all(), workspace.tracks.all()
    return SimpleNamespace(
        dataset=workspace.datasets.get("cases"),
        case=workspace.cases.get("cases", "fr"),
        document=workspace.documents.all()[0].id,
        track=tracks[0],
        spare_track=tracks[1],
        metric=workspace.metrics.all()[0],
        benchmark=workspace.benchmarks.find("capitals"),
        run=runs[0],
        other_run=runs[1],
        conversation=workspace.reviews.sample(runs[0])[1],
        operations=workspace.traffic.operations(),
        analysis=(analysis := workspace.comparing.analyse(*runs)),
        comparison=analysis.board.comparisons[0],
    )

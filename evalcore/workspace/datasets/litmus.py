"""Importing a Litmus template as a track, a dataset, a judge and the benchmark that joins them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from evalcore.domain.datasets.datasets import ReadOptions
from evalcore.domain.runs.benchmarks import Benchmark, Settings
from evalcore.domain.text import unused_name
from evalcore.domain.tracks.connections import Connection
from evalcore.domain.tracks.tracks import ModelSpec, parse_track
from evalcore.formats.datasets.litmus import read_template
from evalcore.formats.tables.reader import Source
from evalcore.workspace.metrics import metric_spec

if TYPE_CHECKING:
    from evalcore.workspace import Workspace


def import_litmus(
    workspace: Workspace, file: str | Path | Source, judge: ModelSpec | dict[str, Any] | str
) -> Benchmark:
    source = file if isinstance(file, Source) else Source.of_file(Path(file))
    model, options = ModelSpec.parse(judge, "The judge"), ReadOptions()
    # Everything is read and checked before anything is stored.
    table = workspace.datasets.read(source, options)
    template = read_template(table, {connection.name for connection in workspace.connections.all()})
    parse_track(template.track, "The template's request")
    for connection, (address, _) in template.connections.items():
        Connection.parse({"name": connection, "address": address})
    preview = workspace.datasets.preview(table, options, source.name, None)
    prompt = {"prompt": template.judge_prompt} if template.judge_prompt else {}
    taken = {dataset.name for dataset in workspace.datasets.all()} | {
        track.name for track in workspace.tracks.all()
    }
    name = unused_name(template.name, taken | {benchmark.name for benchmark in workspace.benchmarks.all()})
    metric = metric_spec(
        "mission_success", f"{name} judge", {"judge": model, "missions_only": False, **prompt}
    )

    for connection, (address, key) in template.connections.items():
        workspace.connections.add(connection, address=address, key=key, serves_models=False)
    has_missions = any(packed.case.mission for packed in preview.imported.cases)
    return workspace.benchmarks.save(
        name,
        dataset_id=workspace.datasets.store(preview, name).id,
        track_ids=[workspace.tracks.create(name, **template.track).id],
        metric_specs=[metric],
        settings=Settings(simulator=model if has_missions else None, variables=template.variables),
    )

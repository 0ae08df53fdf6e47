"""The sample benchmarks and traffic of `evalcore demo`."""

from datetime import UTC, datetime

from evalcore.formats.runs.benchmark_file import read_benchmark_file
from evalcore.formats.traffic.turn_logs import entries_in
from evalcore.store import tasks
from evalcore.workspace import Workspace
from evalcore.workspace.bundle import SAMPLES
from evalcore.workspace.runs.dispatch import send
from evalcore.workspace.traffic.sample_traffic import sample_turns

_OF_FEATURES = tuple(SAMPLES / f"{name}.yaml" for name in ("till-sums", "scanned-invoice", "workshop-rag"))
_LIVE = (SAMPLES / "order-desk.yaml", SAMPLES / "support-assistant.yaml")
# It needs no model, so it is done at once. It is started last, as Home and Compare open on the newest.
_RECORDED = SAMPLES / "two-prompts.yaml"


def prepare_demo(workspace: Workspace) -> None:
    """Queue the samples' runs once. Later calls only retry runs that failed, as on a lost download."""
    if not workspace.traffic.operations(days=1).sample_agents:
        workspace.traffic.add_entries(entries_in(list(sample_turns(datetime.now(UTC)))), is_sample=True)
        workspace.alerts.look()
    again = []
    for file in (*_OF_FEATURES, *_LIVE, _RECORDED):
        name = read_benchmark_file(file).name
        earlier = [run for run in workspace.runs.all() if run.benchmark == name]
        if not earlier:
            benchmark = workspace.benchmarks.find(name) or workspace.benchmarks.resolve(file)
            workspace.runs.queue_for_worker(benchmark.id)
        again += [run.id for run in earlier if run.can_resume and run.status != "stopped"]
    with workspace.home.database.write() as db:
        for task_id in tasks.of_runs(db, again):
            tasks.requeue(db, task_id, None)
    send(workspace.home, again)

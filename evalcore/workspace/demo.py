"""The sample benchmark that `evalcore demo` runs."""

from evalcore.formats.benchmark_file import read_benchmark_file
from evalcore.store import runs
from evalcore.workspace import Workspace
from evalcore.workspace.bundle import SAMPLES

_BENCHMARK = SAMPLES / "support-assistant.yaml"


def prepare_demo(workspace: Workspace) -> None:
    """Queue the sample's runs once. Later calls only retry runs that failed, as on a lost download."""
    name = read_benchmark_file(_BENCHMARK).name
    earlier = [run for run in workspace.runs.all() if run.benchmark == name]
    if not earlier:
        benchmark = workspace.benchmarks.find(name) or workspace.benchmarks.resolve(_BENCHMARK)
        workspace.runs.queue_for_worker(benchmark.id)
    with workspace.home.database.write() as db:
        for run in earlier:
            if run.can_resume and run.status != "stopped":
                runs.requeue(db, run.id, None)

"""Benchmarks: saved in the browser, or loaded from a file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from evalcore.domain.errors import InputError, NotFoundError
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Benchmark, Settings
from evalcore.domain.text import quoted, unused_name
from evalcore.domain.tracks.tracks import TrackSpec
from evalcore.domain.value import valid_name
from evalcore.formats.runs.benchmark_file import BenchmarkFile, read_benchmark_file
from evalcore.scorers import scorer_for
from evalcore.scorers.suggestion import suggested_metrics
from evalcore.store import benchmarks, cases, datasets, metrics, tracks
from evalcore.store.database import Transaction
from evalcore.workspace.datasets.datasets import Datasets
from evalcore.workspace.datasets.documents import with_attachments
from evalcore.workspace.home import Home
from evalcore.workspace.keys import without_query_keys
from evalcore.workspace.metrics import read_metrics, with_files
from evalcore.workspace.team.access import needs

type Told = Callable[[list[MetricSpec]], object]


@needs("editor", viewer=("all", "find"))
class Benchmarks:
    def __init__(self, home: Home, all_datasets: Datasets) -> None:
        self._home = home
        self._database = home.database
        self._datasets = all_datasets

    def all(self) -> list[Benchmark]:
        with self._database.read() as db:
            return benchmarks.listed(db)

    def find(self, key: int | str) -> Benchmark | None:
        with self._database.read() as db:
            return benchmarks.find(db, key)

    def save(
        self,
        name: str,
        *,
        dataset_id: int,
        track_ids: Sequence[int],
        metric_specs: Sequence[MetricSpec],
        description: str = "",
        settings: Settings | None = None,
        replacing: Benchmark | None = None,
    ) -> Benchmark:
        if not track_ids:
            raise InputError("A benchmark needs at least one track.")
        self.check_names(metric_specs)
        metric_specs = list(map(partial(without_query_keys, self._home), metric_specs))
        settings = without_query_keys(self._home, settings or Settings())
        self._home.access.require_allowed_destinations(*metric_specs, settings)
        with self._database.write() as db:
            benchmark_id = benchmarks.save(
                db,
                benchmarks.get(db, replacing.id).id if replacing else None,
                name=valid_name(name),
                description=description,
                dataset_id=datasets.get(db, dataset_id).id,
                track_ids=[tracks.get(db, track_id).id for track_id in track_ids],
                metric_ids=[metrics.find_or_create(db, spec) for spec in metric_specs],
                settings=settings,
                from_file=False,
            )
            return benchmarks.get(db, benchmark_id)

    def unused_name(self, name: str, replacing: Benchmark | None = None) -> str:
        return unused_name(name, {benchmark.name for benchmark in self.all() if benchmark != replacing})

    def add_metrics(self, benchmark: Benchmark, specs: Sequence[MetricSpec]) -> Benchmark:
        with self._database.read() as db:
            held = metrics.of_benchmark(db, benchmark := benchmarks.get(db, benchmark.id))
        return self.save(
            benchmark.name,
            dataset_id=benchmark.dataset_id,
            track_ids=benchmark.track_ids,
            metric_specs=[*held, *specs],
            description=benchmark.description,
            settings=benchmark.settings,
            replacing=benchmark,
        )

    @staticmethod
    def check_names(specs: Sequence[MetricSpec]) -> None:
        if len({spec.name for spec in specs}) < len(specs):
            raise InputError(
                "Two of these metrics have the same name. Remove one, or rename it on the Metrics page."
            )

    def delete(self, benchmark: Benchmark) -> None:
        """Its runs stay."""
        with self._database.write() as db:
            benchmarks.delete(db, benchmark.id)

    def resolve(
        self, benchmark: str | Path | Mapping[str, Any], told: Told = lambda specs: None
    ) -> Benchmark:
        """`told` learns which metrics were suggested for a file that names none."""
        if isinstance(benchmark, Mapping):
            return self._load(BenchmarkFile.parse(dict(benchmark)), Path.cwd(), told)
        return self._saved(benchmark) or self._load(
            read_benchmark_file(Path(benchmark)), Path(benchmark).parent, told
        )

    def metrics_of(self, benchmark: str | Path) -> list[MetricSpec]:
        """Of a saved benchmark, or of a file, which is only read."""
        if not (saved := self._saved(benchmark)):
            self._home.access.require("admin")
            return read_metrics(read_benchmark_file(Path(benchmark)).metrics or (), Path(benchmark).parent)
        with self._database.read() as db:
            return metrics.of_benchmark(db, saved)

    def _saved(self, benchmark: str | Path) -> Benchmark | None:
        """None where it names a file."""
        path = Path(benchmark)
        is_yaml = path.suffix.lower() in (".yaml", ".yml")
        if (
            isinstance(benchmark, str)
            and not (is_yaml and path.is_file())
            and (saved := self.find(benchmark))
        ):
            return saved
        if is_yaml or path.is_file():
            return None
        names = quoted(benchmark.name for benchmark in self.all()) or "none"
        raise NotFoundError(
            f"'{benchmark}' is neither a file nor a saved benchmark. Saved benchmarks: {names}."
        )

    def _load(self, file: BenchmarkFile, folder: Path, told: Told) -> Benchmark:
        """Save a file's recipe under its name, in place of what an earlier load saved."""
        self._home.access.require("admin")
        signature = self._home.access.signature
        file = file.but(tracks=[with_files(entry, folder, is_metric=False) for entry in file.tracks])
        storable = partial(without_query_keys, self._home)
        track_specs = {name: storable(spec) for name, spec in file.track_specs().items()}
        metric_specs, settings = (
            list(map(storable, read_metrics(file.metrics or (), folder))),
            storable(file.settings),
        )
        earlier = self.find(file.name)
        if earlier and not earlier.from_file:
            raise InputError(
                f"A benchmark named '{file.name}' was made in the app, "
                "and this would replace it. Choose another name."
            )
        entry = file.dataset
        if entry.file is None:
            dataset = self._datasets.get(entry.name or "")
        else:
            is_needed = not metric_specs or any("expected" in scorer_for(spec).uses for spec in metric_specs)
            paths = [folder / Path(path).expanduser() for path in entry.attachments]
            options = with_attachments(self._home, file.read_options().but(needs_expected=is_needed), paths)
            dataset = self._datasets.mirror(
                folder / Path(entry.file).expanduser(), entry.name, options, paths
            )
        if file.metrics is None:
            with self._database.read() as db:
                sample = cases.workload(db, cases.Selection(dataset.id)).sample
            told(metric_specs := suggested_metrics(sample, file.read_options().recorded))
        with self._database.write() as db:
            earlier = benchmarks.find(db, file.name)
            benchmark_id = benchmarks.save(
                db,
                earlier.id if earlier else None,
                name=file.name,
                description=file.description,
                dataset_id=dataset.id,
                track_ids=[
                    _own_track(db, file.name, name, spec, signature) for name, spec in track_specs.items()
                ],
                metric_ids=[metrics.find_or_create(db, spec) for spec in metric_specs],
                settings=settings,
                from_file=True,
            )
            saved = benchmarks.get(db, benchmark_id)
            return replace(
                saved, versions={track_id: tracks.get(db, track_id).published for track_id in saved.track_ids}
            )


def _own_track(db: Transaction, benchmark: str, name: str, spec: TrackSpec, by: str | None) -> int:
    track = tracks.find(db, name, benchmark)
    if track is None:
        return tracks.create(db, valid_name(name), spec, by=by, benchmark=benchmark)
    if spec != track.published.spec:
        tracks.add_version(db, track.id, spec, "published", "From its benchmark file", by)
    return track.id

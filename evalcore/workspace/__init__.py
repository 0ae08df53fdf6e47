"""The facade: every use case of pages and commands, and the public Python API."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from evalcore.domain.comparing.comparisons import Comparison
from evalcore.domain.explaining.explanations import Explanation
from evalcore.domain.metrics.metrics import MetricSpec
from evalcore.domain.runs.benchmarks import Benchmark, Start
from evalcore.domain.runs.runs import Run
from evalcore.domain.team.members import valid_email
from evalcore.domain.tracks.tracks import Judge
from evalcore.formats.tables.reader import Source
from evalcore.workspace.datasets.cases import Cases
from evalcore.workspace.datasets.datasets import Datasets, Preview
from evalcore.workspace.datasets.documents import Documents
from evalcore.workspace.datasets.drafting import Drafts
from evalcore.workspace.datasets.litmus import import_litmus
from evalcore.workspace.home import Home
from evalcore.workspace.metrics import Metrics
from evalcore.workspace.runs.benchmarks import Benchmarks
from evalcore.workspace.runs.dispatch import Watcher
from evalcore.workspace.runs.runs import Runs
from evalcore.workspace.team.members import Members
from evalcore.workspace.team.tokens import Tokens
from evalcore.workspace.tracks.connections import Connections
from evalcore.workspace.tracks.tracks import Tracks
from evalcore.workspace.traffic.watching import Watching

if TYPE_CHECKING:
    from evalcore.workspace.alerts.alerts import Alerts
    from evalcore.workspace.alerts.channels import Channels
    from evalcore.workspace.comparing.comparing import Comparing
    from evalcore.workspace.explaining.explaining import Explaining
    from evalcore.workspace.explaining.fixing import Fixing
    from evalcore.workspace.reviews import Reviews
    from evalcore.workspace.runs.schedules import Schedules
    from evalcore.workspace.tracks.playground import Playground
    from evalcore.workspace.traffic.traffic import Traffic


class Workspace:
    """One folder of datasets, tracks and runs: `path`, else EVALCORE_HOME, else the user's data folder."""

    def __init__(self, path: str | os.PathLike[str] | None = None, *, has_worker: bool = False) -> None:
        """`has_worker` is for the app, which hands all work with models to its worker process."""
        self._open(Home(path, has_worker))

    def acting_as(self, email: str) -> Self:
        """The same workspace with a member's rights, which records their name on what it makes."""
        self.access.require("admin")
        theirs = object.__new__(type(self))
        theirs._open(self.home.acting_as(valid_email(email)))
        return theirs

    def _open(self, home: Home) -> None:
        self.home = home
        self.access = home.access
        self.members = Members(self.home)
        self.documents = Documents(self.home)
        self.datasets = Datasets(self.home)
        self.cases = Cases(self.home)
        self.drafts = Drafts(self.home)
        self.connections = Connections(self.home)
        self.tracks = Tracks(self.home)
        self.metrics = Metrics(self.home)
        self.benchmarks = Benchmarks(self.home, self.datasets)
        self.runs = Runs(self.home, self.datasets)
        self.watching = Watching(self.home)
        self.tokens = Tokens(self.home)

    # These are loaded on first use, so that a command starts without what it does not need.

    @cached_property
    def comparing(self) -> Comparing:
        from evalcore.workspace.comparing.comparing import Comparing

        return Comparing(self.home, self.runs)

    @cached_property
    def explaining(self) -> Explaining:
        from evalcore.workspace.explaining.explaining import Explaining

        return Explaining(self.home)

    @cached_property
    def fixing(self) -> Fixing:
        from evalcore.workspace.explaining.fixing import Fixing

        return Fixing(self.home, self.datasets)

    @cached_property
    def reviews(self) -> Reviews:
        from evalcore.workspace.reviews import Reviews

        return Reviews(self.home)

    @cached_property
    def playground(self) -> Playground:
        from evalcore.workspace.tracks.playground import Playground

        return Playground(self.home)

    @cached_property
    def traffic(self) -> Traffic:
        from evalcore.workspace.traffic.traffic import Traffic

        return Traffic(self.home)

    @cached_property
    def alerts(self) -> Alerts:
        from evalcore.workspace.alerts.alerts import Alerts

        return Alerts(self.home)

    @cached_property
    def channels(self) -> Channels:
        from evalcore.workspace.alerts.channels import Channels

        return Channels(self.home)

    @cached_property
    def schedules(self) -> Schedules:
        from evalcore.workspace.runs.schedules import Schedules

        return Schedules(self.home)

    def run(
        self,
        benchmark: str | Path | Mapping[str, Any],
        *,
        live: bool = False,
        drafts: bool = False,
        case_ids: Sequence[str] = (),
        sample: int | None = None,
        seed: int | None = None,
        reuse: bool | None = None,
        to_the_end: bool = False,
        watcher: Watcher | None = None,
    ) -> list[Run]:
        """Run a benchmark and wait for it: a YAML file, the same as a dict, or a saved benchmark's name."""
        chosen = {"live": live, "drafts": drafts, "case_ids": case_ids, "to_the_end": to_the_end}
        start = Start.parse(chosen | {"sample": sample, "seed": seed, "reuse": reuse})
        return self.runs.start(self.benchmarks.resolve(benchmark), start, watcher)

    def import_litmus(self, file: str | Path | Source, judge: Judge) -> Benchmark:
        """A Litmus template as a track, a dataset and a judge. The judge's model also plays missions."""
        self.access.require("admin")
        return import_litmus(self, file, judge)

    def quick_benchmark(
        self, name: str, preview: Preview, tested: Sequence[str | int], metrics: Sequence[MetricSpec]
    ) -> Benchmark:
        """Store a file's cases and a benchmark on them. `tested` are answer columns and tracks' ids."""
        self.benchmarks.check_names(metrics)
        self.access.require_allowed_destinations(*metrics)
        dataset = self.datasets.store(preview, self.datasets.unused_name(name))
        return self.benchmarks.save(
            self.benchmarks.unused_name(dataset.name),
            dataset_id=dataset.id,
            track_ids=[
                choice if isinstance(choice, int) else self.tracks.recording(choice).id for choice in tested
            ],
            metric_specs=metrics,
        )

    def compare(self, baseline: Run | int, *candidates: Run | int) -> list[Comparison]:
        """Compare each candidate with the baseline."""
        return self.comparing.analyse(baseline, *candidates).board.comparisons

    def explain(self, run: Run | int, against: Run | int | None = None) -> Explanation:
        """Why its cases fail or, `against` a baseline, why they regressed."""
        return self.explaining.explain(run, against)

    def backup(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Copy the database, also during a run: to `path`, else into `backups`. Keys are not in it."""
        self.access.require("admin")
        return self.home.database.back_up(Path(path).expanduser() if path else None)

    def close(self) -> None:
        self.home.database.close()
        self.home.cache.close()

    def __repr__(self) -> str:
        return f"<Workspace at {self.home.database.place}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

"""When a benchmark runs by itself."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator

from evalcore.domain.value import TimeZone, Value

_BY_NAME = {"nightly": "0 2 * * *", "weekly": "0 2 * * 1"}


def _cron(given: str) -> str:
    fields = _BY_NAME.get(given.strip().lower(), given).split()
    try:
        if len(fields) == 5 and next(CronSim(cron := " ".join(fields), datetime.now(UTC)), None):
            return cron
    except CronSimError:
        pass
    raise ValueError(
        "A schedule is 'nightly', 'weekly' or a cron expression of minute, hour, day, month and weekday, "
        "such as '30 6 * * 1-5', that names a day which exists"
    )


class Timing(Value):
    cron: Annotated[str, AfterValidator(_cron)]
    time_zone: TimeZone = "UTC"

    def after(self, moment: datetime) -> datetime:
        times = (
            own.astimezone(UTC) for own in CronSim(self.cron, moment.astimezone(ZoneInfo(self.time_zone)))
        )
        # In the hour that comes twice in autumn, the first may have passed already.
        return next(own for own in times if own > moment)

    @property
    def text(self) -> str:
        return f"{CronSim(self.cron, datetime.now(UTC)).explain()} ({self.time_zone})"


@dataclass(frozen=True)
class Schedule:
    benchmark_id: int
    timing: Timing
    next_at: datetime
    created_at: datetime
    # The round that it has started and not yet judged.
    round_id: int | None

    def to_dict(self) -> dict[str, str]:
        return self.timing.model_dump() | {"next_at": self.next_at.isoformat(timespec="seconds")}

"""Reading and dismissing alerts."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from evalcore.display.alerts import worded
from evalcore.domain.alerts.alerts import Alert, Change
from evalcore.domain.traffic.operations import Scope, Trouble
from evalcore.store import alerts, channels
from evalcore.store.database import Transaction
from evalcore.workspace.alerts.channels import send_messages
from evalcore.workspace.home import Home
from evalcore.workspace.team.access import needs


def alerts_in(db: Transaction, scope: Scope, only: Collection[str] | None, days_closed: int) -> list[Alert]:
    """The newest first. `only` are the agents whose alerts may be seen. Those of rounds always may."""
    return [
        worded(alert, scope.time_zone)
        for alert in reversed(
            alerts.open_or_closed_since(db, datetime.now(UTC) - timedelta(days=days_closed))
        )
        if scope.agent in (None, alert.agent) and (only is None or alert.agent is None or alert.agent in only)
    ]


@needs("editor", viewer=("of_benchmark",))
class Alerts:
    def __init__(self, home: Home) -> None:
        self._home = home

    def open(self, time_zone: str = "UTC") -> list[Alert]:
        # It loads NumPy, which other commands need not wait for.
        from evalcore.workspace.alerts.keeping_up import keep_up

        scope, own = Scope.parse({"time_zone": time_zone}), self._home.access.agents()
        keep_up(self._home, is_for_page=self._home.has_worker)
        with self._home.database.read() as db:
            return [alert for alert in alerts_in(db, scope, own, 0) if alert.is_open]

    def of_benchmark(self, benchmark_id: int) -> list[Alert]:
        """The open ones about its scheduled rounds."""
        with self._home.database.read() as db:
            return [worded(alert) for alert in alerts.of_benchmark(db, benchmark_id) if alert.is_open]

    def look(self) -> None:
        """For alerts in all that was sent, however long that takes."""
        from evalcore.workspace.alerts.keeping_up import keep_up

        keep_up(self._home)

    def get(self, alert_id: int, time_zone: str = "UTC") -> Alert:
        with self._home.database.read() as db:
            alert = alerts.get(db, alert_id)
        self._home.access.require_agent(alert.agent)
        return worded(alert, Scope.parse({"time_zone": time_zone}).time_zone)

    def trouble(self, alert_id: int, time_zone: str = "UTC") -> Trouble:
        from evalcore.analysis.traffic.operations import trouble_in

        alert = self.get(alert_id, time_zone)
        if not (alert.agent and isinstance(alert.finding, Change)):
            return Trouble([], [], [], [])
        with self._home.database.read() as db:
            return trouble_in(db, alert.agent, alert.finding, datetime.now(UTC), ZoneInfo(time_zone))

    def tell(self) -> None:
        """Look for alerts and send them to the channels, as the app does by itself."""
        with self._home.database.read() as db:
            if not channels.listed(db):
                return
        self.look()
        send_messages(self._home)

    def dismiss(self, alert_id: int) -> None:
        """The level that it is about counts as normal from now on."""
        alert = self.get(alert_id)
        with self._home.database.write() as db:
            alerts.update(db, alert, alert.finding, "dismissed")

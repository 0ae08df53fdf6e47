"""The tables. JSON is kept as text that domain values read and write."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    BigInteger,
    ForeignKeyConstraint,
    Index,
    MetaData,
    Table,
    UniqueConstraint,
    false,
    text,
)
from sqlmodel import Field, SQLModel

# Links and history hold ids, so the id of a deleted row must never come back.
_FRESH_IDS = {"sqlite_autoincrement": True}
# In place of a verdict: the conversation is answered, and waits for some of its scores.
OPEN = "open"
# Of a real turn. A query must spell it the same to use the index.
IS_TROUBLED = text("(error_code IS NOT NULL OR failed_calls IS NOT NULL OR feedback = 'down')")
# store/postgres.py gives it the same condition, as naming that dialect here would load it at every start.
TROUBLED_TURNS = Index("ix_live_turns_troubled", "agent", "time", sqlite_where=IS_TROUBLED)


def now() -> datetime:
    return datetime.now(UTC)


def _reference(target: str, on_delete: Any, **options: Any) -> Any:
    return Field(foreign_key=target, ondelete=on_delete, **options)


class Row(SQLModel):
    # Our own metadata, as a program that imports Evalcore may use SQLModel too.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    model_config = {"defer_build": True}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        # Queries use only the tables, and mapping the classes to them would slow every start.
        cls.__abstract__ = True


def _table(row: Any) -> Table:
    columns = {name: getattr(row, name) for name in row.model_fields}
    for name, column in columns.items():
        column.name = column.key = name
    given = getattr(row, "__table_args__", ())
    constraints = [part for part in given if not isinstance(part, dict)]
    options = next((part for part in given if isinstance(part, dict)), {})
    return Table(row.__tablename__, Row.metadata, *columns.values(), *constraints, **options)


class DatasetRow(Row, table=True):
    __tablename__ = "datasets"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    name: str = Field(unique=True)
    description: str
    layout: str
    link: str | None
    # The benchmark file's dataset that this mirrors, until someone edits it.
    origin: str | None
    example_documents: str
    size: int
    blocked: int
    revision: int
    updated_at: datetime


class CaseRow(Row, table=True):
    """One version of a case. An edit adds a row and takes the old one out of its dataset."""

    __tablename__ = "cases"
    __table_args__ = (
        UniqueConstraint("dataset_id", "case_id"),
        Index(None, "dataset_id", "position"),
        # PostgreSQL would refuse a case whose labels are too long for an index.
        Index(None, "dataset_id", "block", "category", "kind", "tags", "is_mission", "trials").ddl_if(
            dialect="sqlite"
        ),
        _FRESH_IDS,
    )
    id: int = Field(primary_key=True)
    dataset_id: int | None = _reference("datasets.id", "SET NULL")
    case_id: str
    position: int
    fingerprint: str
    block: bool
    is_mission: bool
    trials: int
    category: str
    kind: str
    tags: str
    documents: str
    search: str
    body: str


class UneditedCaseRow(Row, table=True):
    __tablename__ = "unedited_cases"
    dataset_id: int = _reference("datasets.id", "CASCADE", primary_key=True)
    case_id: str = Field(primary_key=True)
    content: str


class DocumentRow(Row, table=True):
    __tablename__ = "documents"
    id: str = Field(primary_key=True)
    name: str
    folder: str
    # False once deleted from the library while a past run still needs it.
    listed: bool
    media_type: str
    size: int
    characters: int
    note: str
    pages: int = Field(sa_column_kwargs={"server_default": "0"})
    # Page numbers, with spaces between them.
    scans: str = Field(sa_column_kwargs={"server_default": ""})
    text: str
    content: bytes


class ConnectionRow(Row, table=True):
    __tablename__ = "connections"
    name: str = Field(primary_key=True)
    body: str


class TrackRow(Row, table=True):
    __tablename__ = "tracks"
    __table_args__ = (UniqueConstraint("benchmark", "name", name="uq_tracks_owner_name"), _FRESH_IDS)
    id: int = Field(primary_key=True)
    name: str
    benchmark: str
    owner: str | None
    co_editors: str
    draft_is_open: bool
    former_names: str


class TrackVersionRow(Row, table=True):
    __tablename__ = "track_versions"
    track_id: int = _reference("tracks.id", "CASCADE", primary_key=True)
    number: int = Field(primary_key=True)
    state: str
    spec: str
    note: str
    created_at: datetime
    published_by: str | None


class MetricRow(Row, table=True):
    __tablename__ = "metrics"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    spec: str


class BenchmarkRow(Row, table=True):
    __tablename__ = "benchmarks"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    name: str = Field(unique=True)
    description: str
    dataset_id: int = _reference("datasets.id", "RESTRICT")
    settings: str
    from_file: bool
    updated_at: datetime


class BenchmarkTrackRow(Row, table=True):
    __tablename__ = "benchmark_tracks"
    benchmark_id: int = _reference("benchmarks.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    track_id: int = _reference("tracks.id", "RESTRICT")


class BenchmarkMetricRow(Row, table=True):
    __tablename__ = "benchmark_metrics"
    benchmark_id: int = _reference("benchmarks.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    metric_id: int = _reference("metrics.id", "RESTRICT")


class RoundRow(Row, table=True):
    __tablename__ = "rounds"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    benchmark_id: int | None = _reference("benchmarks.id", "SET NULL")
    benchmark_name: str
    dataset_name: str
    dataset_revision: int
    kinds: str
    case_stamp: str
    plan: str
    created_at: datetime
    decision: str | None


class RoundCaseRow(Row, table=True):
    __tablename__ = "round_cases"
    __table_args__ = (Index(None, "only_for_run"),)
    round_id: int = _reference("rounds.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    case_version: int = _reference("cases.id", "RESTRICT", index=True)
    # Set on the automatic cases, which belong to one run.
    only_for_run: int | None = _reference("runs.id", "CASCADE")


class RunRow(Row, table=True):
    __tablename__ = "runs"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    round_id: int = _reference("rounds.id", "RESTRICT")
    track_id: int | None = _reference("tracks.id", "SET NULL")
    track_name: str
    track_version: int
    is_draft: bool
    label: str
    note: str
    evaluation_cost: float | None
    colour: int
    spec: str
    total: int
    # In a round with a random order: the cases that it has answered without a gap.
    reached: int = Field(sa_column_kwargs={"server_default": "0"})
    # The conversations beside `total` that the round's question did not need.
    not_asked: int = Field(sa_column_kwargs={"server_default": "0"})
    origin_id: int | None
    # The baseline's answers, on a run that is in no list: a pairwise judge's rulings, or a draft's trial.
    against_id: int | None
    is_pinned: bool
    # Goes up with each change by a person, such as a review.
    edits: int
    started_by: str | None
    # Of a function: the names of the dataset's columns that it has read, as JSON.
    columns_read: str


class TurnRow(Row, table=True):
    """Stored as soon as it is answered, before its conversation is complete or scored."""

    __tablename__ = "turns"
    run_id: int = _reference("runs.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    iteration: int = Field(primary_key=True)
    number: int = Field(primary_key=True)
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    latency_ms: float | None
    cut_off: bool
    input: str
    output: str
    tool_calls: str | None
    extras: str | None
    # Set on a turn that was taken from an earlier run.
    first_answered_at: datetime | None


class JournalRow(Row, table=True):
    """What a conversation has paid for since its last stored turn, such as the rounds of its tools."""

    __tablename__ = "journals"
    run_id: int = _reference("runs.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    iteration: int = Field(primary_key=True)
    entries: str


class ConversationRow(Row, table=True):
    __tablename__ = "conversations"
    run_id: int = _reference("runs.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    iteration: int = Field(primary_key=True)
    # The person's, else the scorers'.
    verdict: str
    error: str | None
    ended: str | None
    scorer_verdict: str
    person_verdict: str | None
    blind_verdict: str | None
    rating: int | None
    comment: str | None
    verdict_by: str | None


class ScoreRow(Row, table=True):
    __tablename__ = "scores"
    __table_args__ = (
        ForeignKeyConstraint(
            ["run_id", "position", "iteration"],
            ["conversations.run_id", "conversations.position", "conversations.iteration"],
            ondelete="CASCADE",
        ),
    )
    run_id: int = Field(primary_key=True)
    position: int = Field(primary_key=True)
    iteration: int = Field(primary_key=True)
    name: str = Field(primary_key=True)
    turn: int = Field(primary_key=True)
    source: str = Field(primary_key=True)
    metric: str
    status: str
    value: float | None
    text: str | None
    passed: bool | None
    decides: bool
    reason: str
    weight: float | None
    cost: float | None
    final_answer: str | None
    read_at: int | None
    unsure: bool = Field(sa_column_kwargs={"server_default": false()})


class CauseRow(Row, table=True):
    """A kind of failure that a judge or a person has named."""

    __tablename__ = "causes"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    benchmark_id: int | None = _reference("benchmarks.id", "SET NULL")
    title: str
    description: str


class CauseLabelRow(Row, table=True):
    __tablename__ = "cause_labels"
    run_id: int = _reference("runs.id", "CASCADE", primary_key=True)
    position: int = Field(primary_key=True)
    # A built-in cause's name, or a named one's id.
    cause: str
    reason: str
    is_by_person: bool


class ExposureRow(Row, table=True):
    """Whether a track's drafts were written beside a case, and how often they were checked on it."""

    __tablename__ = "exposures"
    track_id: int = _reference("tracks.id", "CASCADE", primary_key=True)
    fingerprint: str = Field(primary_key=True)
    is_seen: bool
    checks: int


class EffectRow(Row, table=True):
    """A writing call of a Live run."""

    __tablename__ = "effects"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    run_id: int = _reference("runs.id", "CASCADE", index=True)
    turn: str
    tool: str
    arguments: str
    state: str
    result: str
    note: str


class TaskRow(Row, table=True):
    __tablename__ = "tasks"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    kind: str
    payload: str
    run_id: int | None = _reference("runs.id", "CASCADE", unique=True)
    earliest_start: datetime
    # 0 where it may have been writing when its executor died, so that a person decides.
    most_takeovers: int
    status: str
    message: str
    stop_requested: bool
    # Whether a worker executes it, rather than the command or program that started it.
    for_worker: bool
    executor: str | None
    heartbeat_at: datetime
    takeovers: int
    # A run's is its summary, kept so that lists read no results.
    result: str | None
    budget: float | None
    budget_group: str
    spent: float
    # What counts against the budget beside `spent`: the most that calls of unknown cost may have taken.
    withheld: float


# "Live" in the names of these tables means real traffic. In the code it only means a run that really writes.
class TrafficTurnRow(Row, table=True):
    __tablename__ = "live_turns"
    __table_args__ = (
        UniqueConstraint("turn_id", "agent"),
        Index(None, "agent", "time"),
        TROUBLED_TURNS,
        _FRESH_IDS,
    )
    id: int = Field(primary_key=True)
    turn_id: str
    agent: str
    version: str
    # Milliseconds since 1970.
    time: int = Field(sa_type=BigInteger)
    is_draft: bool
    is_sample: bool
    # A keyed hash.
    user: int | None = Field(sa_type=BigInteger)
    input_tokens: int | None
    output_tokens: int | None
    cost: float | None
    latency_ms: float | None
    model: str | None
    error_code: str | None
    failed_calls: str | None
    feedback: str | None
    feedback_reason: str | None
    # JSON: numbers by name.
    scores: str | None


class TrafficAgentRow(Row, table=True):
    __tablename__ = "traffic_agents"
    agent: str = Field(primary_key=True)
    is_sample: bool
    changes: int = Field(sa_type=BigInteger)
    changes_seen: int = Field(sa_type=BigInteger)
    hour_seen: int
    held_until: int = Field(sa_type=BigInteger, sa_column_kwargs={"server_default": "0"})


class StaleHourRow(Row, table=True):
    """An hour since 1970 whose turns have changed since its totals were worked out."""

    __tablename__ = "stale_hours"
    agent: str = Field(primary_key=True)
    hour: int = Field(primary_key=True)


class TrafficSlotRow(Row, table=True):
    __tablename__ = "traffic_slots"
    agent: str = Field(primary_key=True)
    start: int = Field(sa_type=BigInteger, primary_key=True)
    version: str = Field(primary_key=True)
    is_draft: bool = Field(primary_key=True)
    turns: int
    errors: int
    priced: int
    cost: float
    # Lists of 64-bit numbers, as medians and distinct users cannot be added up.
    latencies: bytes
    users: bytes
    failing_users: bytes


class TrafficTotalRow(Row, table=True):
    """A slot's total of a signal, or its count of an error code or the like."""

    __tablename__ = "traffic_totals"
    # Stored in the order of its key, so that a range is read in one sweep.
    __table_args__ = ({"sqlite_with_rowid": False},)
    agent: str = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    start: int = Field(sa_type=BigInteger, primary_key=True)
    # A name can be too long for a key.
    place: int = Field(primary_key=True)
    version: str
    is_draft: bool
    name: str
    turns: int
    total: float
    # For alerts, where each person counts once, with the mean of their turns.
    people: int
    people_total: float
    people_squares: float
    # The same sum and squares, where each turn counts in place of each person.
    tested_total: float
    tested_squares: float


class TrafficNoteRow(Row, table=True):
    __tablename__ = "traffic_notes"
    agent: str = Field(primary_key=True)
    day: int = Field(primary_key=True)
    kind: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    amount: float


class WatchRow(Row, table=True):
    __tablename__ = "watches"
    agent: str = Field(primary_key=True)
    settings: str


class AlertRow(Row, table=True):
    __tablename__ = "alerts"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    agent: str | None
    benchmark_id: int | None = _reference("benchmarks.id", "CASCADE")
    finding: str
    opened_at: datetime
    closed_at: datetime | None
    ending: str | None


class ChannelRow(Row, table=True):
    __tablename__ = "channels"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    name: str = Field(unique=True)
    kind: str
    secret_name: str
    app_address: str
    problem: str


class MessageRow(Row, table=True):
    """That a channel is yet to be told of an alert."""

    __tablename__ = "messages"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    alert_id: int = _reference("alerts.id", "CASCADE")
    channel_id: int = _reference("channels.id", "CASCADE")
    is_ending: bool
    tries: int
    next_try_at: datetime


class ScheduleRow(Row, table=True):
    __tablename__ = "schedules"
    benchmark_id: int = _reference("benchmarks.id", "CASCADE", primary_key=True)
    timing: str
    next_at: datetime
    created_at: datetime
    round_id: int | None = _reference("rounds.id", "SET NULL")


class ReleaseRow(Row, table=True):
    __tablename__ = "releases"
    agent: str = Field(primary_key=True)
    version: str = Field(primary_key=True)
    first_live: int = Field(sa_type=BigInteger)


class TrafficSpanRow(Row, table=True):
    __tablename__ = "live_spans"
    trace_id: str = Field(primary_key=True)
    span_id: str = Field(primary_key=True)
    received_at: datetime = Field(index=True)
    body: str


class TokenRow(Row, table=True):
    __tablename__ = "tokens"
    __table_args__ = (_FRESH_IDS,)
    id: int = Field(primary_key=True)
    name: str = Field(unique=True)
    digest: str = Field(unique=True)
    only_turns: bool
    created_at: datetime
    owner: str | None


class SignInRow(Row, table=True):
    __tablename__ = "sign_ins"
    digest: str = Field(primary_key=True)
    token_id: int | None = _reference("tokens.id", "CASCADE")
    created_at: datetime


class MemberRow(Row, table=True):
    """Other rows name a person by address, so what they made keeps their name after they have left."""

    __tablename__ = "members"
    email: str = Field(primary_key=True)
    role: str


metadata = Row.metadata
datasets = _table(DatasetRow)
cases = _table(CaseRow)
unedited_cases = _table(UneditedCaseRow)
documents = _table(DocumentRow)
connections = _table(ConnectionRow)
tracks = _table(TrackRow)
track_versions = _table(TrackVersionRow)
metrics = _table(MetricRow)
benchmarks = _table(BenchmarkRow)
benchmark_tracks = _table(BenchmarkTrackRow)
benchmark_metrics = _table(BenchmarkMetricRow)
rounds = _table(RoundRow)
round_cases = _table(RoundCaseRow)
runs = _table(RunRow)
turns = _table(TurnRow)
journals = _table(JournalRow)
conversations = _table(ConversationRow)
scores = _table(ScoreRow)
causes = _table(CauseRow)
cause_labels = _table(CauseLabelRow)
exposures = _table(ExposureRow)
tasks = _table(TaskRow)
effects = _table(EffectRow)
traffic_turns = _table(TrafficTurnRow)
traffic_agents = _table(TrafficAgentRow)
stale_hours = _table(StaleHourRow)
traffic_slots = _table(TrafficSlotRow)
traffic_totals = _table(TrafficTotalRow)
traffic_notes = _table(TrafficNoteRow)
watches = _table(WatchRow)
alerts = _table(AlertRow)
channels = _table(ChannelRow)
messages = _table(MessageRow)
schedules = _table(ScheduleRow)
traffic_spans = _table(TrafficSpanRow)
tokens = _table(TokenRow)
members = _table(MemberRow)
releases = _table(ReleaseRow)
sign_ins = _table(SignInRow)

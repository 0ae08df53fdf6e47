"""A workspace that is hard to lay out: eight runs whose 60-character names differ only at their ends."""

from datetime import UTC, datetime, timedelta
from itertools import product

from evalcore.formats.tables.reader import Source

BENCHMARK = "Refund and warranty questions of the northern help desks, Q1"
NAMES = [f"gpt-4o-mini-2024-07-18 support assistant with short prompt {letter}" for letter in "ABCDEFGH"]
CASES = 40
# How many cases each track fails. The baseline is middling, the first candidate the worst, and G the best.
_FAILING = [14, 25, 12, 17, 12, 20, 2, 15]
_TOPICS = ["Refunds", "Warranty claims for frames, forks, batteries and other parts", "Delivery"]


def _answer(body):
    system, asked = (message["content"] for message in body["messages"])
    number, track = int(asked.split()[1]), int(body["model"][-1]) * 2 + ("steps" in system)
    days = number + 10 + ((number * 7 + track * 9) % CASES < _FAILING[track])
    return (
        f"## Order {number}\n\nThe policy allows **{days} days**:\n\n"
        "1. Pack the item.\n2. Print `label.pdf`.\n\n"
        f"| Part | Fee |\n|---|---|\n| Box | 3*4*5 |\n\nThe answer is {days}."
    )


def fill(workspace, provider):
    """Two rounds, of which runs 9 to 16 are the second, and ten days of traffic."""
    provider.answer = _answer
    workspace.cases.append(
        BENCHMARK,
        [
            {"id": f"order-{at}", "input": f"Order {at} came late. How many days do I have to return it?"}
            | {"expected": str(at + 10), "category": _TOPICS[at % 3]}
            for at in range(CASES)
        ],
    )
    prompts = ["Answer in one sentence.", "Think in steps, and then answer."]
    tracks = [
        provider.track(
            name, model=f"model-{model}", system=system, price={"input": 0.1 * 2**model, "output": 0.1}
        )
        for name, (model, system) in zip(NAMES, product(range(4), prompts), strict=True)
    ]
    workspace.run(
        {"name": BENCHMARK, "dataset": {"name": BENCHMARK}, "tracks": tracks, "metrics": "number_match"}
    )
    workspace.run(BENCHMARK)
    workspace.documents.add(Source(f"{BENCHMARK}.txt", b"Returns are free."))
    workspace.connections.add(NAMES[0], address=provider.url)
    workspace.tokens.create(NAMES[0])
    now = datetime.now(UTC)
    workspace.traffic.add(
        [
            {"time": (now - timedelta(hours=at)).isoformat(), "agent": NAMES[at % 2], "user": f"u{at % 7}"}
            | {"version": "v2" if at < 100 else "v1", "cost": 1.5e-6, "latency_ms": 900 + at}
            | ({"error_code": "upstream_timeout"} if at < 100 and at % 3 == 0 else {})
            | {"feedback": "down" if at % 9 == 0 else "up", "scores": {"helpful": at % 5 / 4}}
            for at in range(240)
        ]
    )
    workspace.traffic.add(
        {"time": now, "agent": NAMES[0], "version": "v2", "id": at, "error_code": "upstream_timeout"}
        for at in range(60)
    )
    workspace.watching.set(NAMES[0], ["no_refusal"])
    workspace.alerts.open()
    workspace.channels.add(NAMES[0], "webhook", f"{provider.origin}/api/hook")
    workspace.schedules.set(workspace.benchmarks.find(BENCHMARK), "weekly")

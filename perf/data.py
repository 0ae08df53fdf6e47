"""Generated cases and traffic. A seed gives each use its own."""

import csv
import json
import random
import time
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

import xlsxwriter
import yaml

Row = dict[str, str]

FORMATS = ("csv", "xlsx", "json", "jsonl", "yaml")
_SYLLABLES = "ba re mi to lu ka ne so vi da po ré fu ga shi ter and ing ou st".split()  # noqa: SIM905


class Writer:
    """Sentences over 5,000 words, of which a few are common, as in real text."""

    def __init__(self, seed: object) -> None:
        self.chance = random.Random(str(seed))
        self._words = [
            "".join(self.chance.choices(_SYLLABLES, k=self.chance.randint(1, 3))) for _ in range(5000)
        ]
        self._weights = list(accumulate(1 / rank for rank in range(1, 5001)))

    def words(self, fewest: int, most: int) -> str:
        count = self.chance.randint(fewest, most)
        return " ".join(self.chance.choices(self._words, cum_weights=self._weights, k=count))


def cases(count: int, seed: object = 0) -> list[Row]:
    """Each with the recorded answers `old` and `new`, of which about a fifth are wrong."""
    writer = Writer(seed)
    categories = [writer.words(1, 2) for _ in range(12)]

    def case(number: int) -> Row:
        expected = f"{writer.words(1, 12)} {number}"
        old, new = (
            expected if writer.chance.random() > wrong else writer.words(1, 24) for wrong in (0.2, 0.18)
        )
        asked = f"{writer.words(5, 50).capitalize()}, #{number}?"
        return {
            "input": asked,
            "expected": expected,
            "category": writer.chance.choice(categories),
            "old": old,
            "new": new,
        }

    return [case(number) for number in range(count)]


def invoices(lines: int) -> list[Row]:
    """A sheet with a row for each line item, four to an invoice."""
    writer = Writer("invoices")

    def row(number: int) -> Row:
        head = {"input": f"{writer.words(20, 60)} {number}", "expected.vendor": writer.words(1, 3)}
        line = {"line item.name": writer.words(1, 4), "line item.price": f"{writer.chance.random() * 99:.2f}"}
        return (dict.fromkeys(head, "") if number % 4 else head) | line

    return [row(number) for number in range(lines)]


def echoed(count: int) -> list[Row]:
    """Cases that a server which repeats the question gets right."""
    writer = Writer("echo")
    asked = (f"{writer.words(5, 25)} {number}" for number in range(count))
    return [{"input": text, "expected": text} for text in asked]


def write(rows: list[Row], path: Path) -> Path:
    if path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(rows[0]), *(row.values() for row in rows)])
    elif path.suffix == ".xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for number, cells in enumerate([rows[0], *(row.values() for row in rows)]):
                sheet.write_row(number, 0, list(cells))
    elif path.suffix == ".yaml":
        path.write_text(yaml.dump(rows, Dumper=yaml.CSafeDumper, allow_unicode=True), encoding="utf-8")
    else:
        path.write_text(json.dumps(rows) if path.suffix == ".json" else "\n".join(map(json.dumps, rows)))
    return path


def benchmark(name: str, dataset: object, tracks: list[dict[str, object]], **settings: object) -> Path:
    recipe = {"name": name, "dataset": dataset, "tracks": tracks, "metrics": ["exact_match"], **settings}
    (path := Path(f"{name}.yaml")).write_text(json.dumps(recipe))
    return path


def turns(count: int, prefix: str) -> Iterator[dict[str, object]]:
    """Of 5 agents and 50,000 users, in no order of time, all within 89 days."""
    chance, now = random.Random(prefix), time.time()
    for number in range(count):
        age = chance.random() * 89
        yield {
            "id": f"{prefix}-{chance.getrandbits(64):x}-{number}",
            "time": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now - age * 86400)),
            "agent": f"agent {chance.randrange(5)}",
            "version": f"v{9 - int(age // 10)}",
            "user": str(chance.randrange(50_000)),
            "model": "gpt-4o-mini",
            "input_tokens": chance.randrange(3000),
            "output_tokens": chance.randrange(300),
            "latency_ms": chance.randrange(200, 4000),
            "error_code": "timeout" if chance.random() < 0.03 else None,
            "tool_calls": [{"name": "search", "error_code": "busy" if chance.random() < 0.05 else None}],
            "feedback": "down" if chance.random() < 0.02 else None,
            "scores": {"grounded": chance.random() < 0.9} if chance.random() < 0.2 else None,
        }

"""The local models against the plain way of using their libraries, and judges beside a track."""

import csv
import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path

from evalcore import Workspace
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL
from evalcore.workspace.bundle import ROOT
from perf import data
from perf.timing import evalcore, heading, new_workspace, row, seconds, timed
from tests.provider import Provider

_CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_NEW_TOKENS = 48
_TRIES = 3
_RECORDED = [{"recorded": "old"}]


def beside(name: str, plain: Callable[[int], object], ours: Callable[[int], object]) -> None:
    """Each gets the number of the try. Try 0 loads the models, and does not count."""
    pairs = [(timed(partial(plain, at)), timed(partial(ours, at))) for at in range(_TRIES + 1)][1:]
    before, after = (statistics.median(side) for side in zip(*pairs, strict=True))
    row(name, seconds(before), seconds(after), f"{before / after:.1f}")


def run(cases: list[data.Row], tracks: list, **settings: object) -> None:
    with Workspace() as workspace:
        file = data.write(cases, Path("cases.json"))
        (ended,) = workspace.run(data.benchmark("local", str(file), tracks, **settings))
    assert ended.summary.passed + ended.summary.failed == len(cases)


def generating() -> None:
    with (ROOT / "data" / "samples" / "support-assistant.csv").open(encoding="utf-8") as file:
        asked = [f"{case['context']}\n\n{case['input']}" for case in csv.DictReader(file)]
    track = {"model": f"local/{_CHAT_MODEL}", "max_tokens": _NEW_TOKENS}
    cases = [{"input": text, "expected": "-"} for text in asked]
    # First, so that torch starts with the settings that it has in Evalcore.
    run(cases[:1], [track])
    from transformers import pipeline

    single = pipeline("text-generation", _CHAT_MODEL, dtype="float32")

    def one_by_one(attempt: int) -> None:
        for text in asked if attempt else asked[:1]:
            single([{"role": "user", "content": text}], max_new_tokens=_NEW_TOKENS, do_sample=False)

    name = f"The demo's {len(asked)} questions, {_NEW_TOKENS} new tokens: case by case"
    beside(name, one_by_one, lambda _: run(cases, [track]))


def embedding() -> None:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(EMBEDDING_MODEL, device="cpu")
    # No answer equals its expected one, or there would be less to embed.
    fresh = [[case | {"old": case["input"]} for case in data.cases(1000, at)] for at in range(_TRIES + 1)]

    def pair_by_pair(attempt: int) -> None:
        for case in fresh[attempt]:
            model.similarity(*model.encode([case["old"], case["expected"]]))

    def scored(metric: str) -> Callable[[int], None]:
        return lambda attempt: run(fresh[attempt], _RECORDED, metrics=[metric])

    def by_command(metric: str) -> Callable[[int], str]:
        return lambda _: evalcore("run", data.benchmark("again", "cases.json", _RECORDED, metrics=[metric]))

    beside("Cosine similarity of 1,000 pairs: pair by pair", pair_by_pair, scored("cosine_similarity"))
    beside(
        "The same texts in a new process: exact match",
        by_command("exact_match"),
        by_command("cosine_similarity"),
    )


def judging() -> None:
    track, judge = Provider(), Provider()
    track.delay = judge.delay = 0.5
    judge.answer = lambda _: '{"reason": "It is right.", "score": 5}'
    cases, metric = data.echoed(320), {"type": "correctness", "model": "judge", "base_url": judge.url}

    def in_turn(_: int) -> None:
        run(cases, [track.track()], concurrency=32)
        with Workspace() as workspace:
            workspace.runs.score_again(workspace.runs.all()[0], metrics=[metric])

    name = "320 cases, track and judge at 0.5 s, 32 at once: one after the other"
    beside(name, in_turn, lambda _: run(cases, [track.track()], metrics=[metric], concurrency=32))


def main() -> None:
    new_workspace()
    heading("Work: what it is measured against", "That", "Evalcore", "Ratio")
    generating()
    embedding()
    judging()

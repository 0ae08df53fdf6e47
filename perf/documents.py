"""Two real retrievers on XQuAD beside ir-measures, and the memory that a thousand scans take."""

import io
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from evalcore import Workspace
from evalcore.formats.tables.reader import Source
from evalcore.models.shelf import set_up_libraries
from perf import data
from perf.timing import EVALCORE, heading, new_workspace, process, row
from tests.provider import Provider
from tests.retrievers import PARTS, by_ir_measures, figures_of

_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_K, _SCANS = 5, 1000
# A4 at 300 dots to the inch.
_PAGE = (2480, 3508)


def keywords(texts: list[str], questions: list[str]) -> Any:
    from sklearn.feature_extraction.text import TfidfVectorizer

    weights = TfidfVectorizer(sublinear_tf=True).fit(texts)
    return (weights.transform(questions) @ weights.transform(texts).T).toarray()


def embeddings(texts: list[str], questions: list[str]) -> Any:
    set_up_libraries()
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(_MODEL)
    return np.inner(*(model.encode(side, normalize_embeddings=True) for side in (questions, texts)))


def retrieving(texts: list[str], best: dict[str, list[int]]) -> Callable[[str], object]:
    return lambda asked: {
        "output": "-",
        "context": [{"id": f"p{at}", "text": texts[at]} for at in best[asked]],
    }


def compare_retrievers(workspace: Workspace, public_data: Path, language: str) -> None:
    articles = json.loads((public_data / "xquad" / f"{language}.json").read_text(encoding="utf-8"))["data"]
    paragraphs = [paragraph for article in articles for paragraph in article["paragraphs"]]
    cases = [
        {"id": own["id"], "input": own["question"], "expected_sources": f"p{at}"}
        for at, paragraph in enumerate(paragraphs)
        for own in paragraph["qas"]
    ]
    workspace.cases.append(language, cases)
    texts, asked = [paragraph["context"] for paragraph in paragraphs], [case["input"] for case in cases]
    rankings = {
        retriever.__name__: dict(
            zip(asked, np.argsort(-retriever(texts, asked))[:, :_K].tolist(), strict=True)
        )
        for retriever in (keywords, embeddings)
    }
    tracks = [{"name": name, "function": retrieving(texts, best)} for name, best in rankings.items()]
    runs = workspace.run({"name": language, "dataset": {"name": language}, "tracks": tracks})
    relevant = {case["id"]: [case["expected_sources"]] for case in cases}
    for run, best in zip(runs, rankings.values(), strict=True):
        ranked = {case["id"]: [f"p{at}" for at in best[case["input"]]] for case in cases}
        ours, theirs = figures_of(run), by_ir_measures(relevant, ranked, _K)
        gap = max(abs(ours[part] - theirs[part]) for part in PARTS)
        row(language, run.track, *(f"{ours[part]:.3f}" for part in PARTS), f"{gap:.0e}")


def run_scans(public_data: Path) -> None:
    receipts = [
        Image.open(file).convert("RGB").resize(_PAGE) for file in (public_data / "sroie").glob("*.jpg")
    ]
    provider, size = Provider(), 0

    def answer(body: object) -> str:
        provider.requests.clear()
        return "ok"

    provider.answer, provider.delay = answer, 0.5
    with Workspace() as workspace:
        for number in range(_SCANS):
            page = receipts[number % len(receipts)].copy()
            ImageDraw.Draw(page).text((50, 50), str(number), "red", font_size=60)
            page.save(scan := io.BytesIO(), "PDF", resolution=300)
            size += workspace.documents.add(Source(f"{number}.pdf", scan.getvalue())).size
        cases = [
            {"input": "Read it", "documents": f"{number}.pdf", "expected": "ok"} for number in range(_SCANS)
        ]
        workspace.cases.append("scans", cases)
    ran = process(*EVALCORE, "run", data.benchmark("scans", {"name": "scans"}, [provider.track()]))
    assert "100.0%" in ran.output, ran.output
    print(f"\n{_SCANS:,} scans of {size // _SCANS // 1000} KB each: {ran.text}")


def main() -> None:
    public_data = Path(os.environ["EVALCORE_PUBLIC_DATA"])
    new_workspace()
    run_scans(public_data)
    heading("Language", "Retriever", *PARTS, "Largest gap to ir-measures")
    with Workspace() as workspace:
        for language in ("en", "de"):
            compare_retrievers(workspace, public_data, language)

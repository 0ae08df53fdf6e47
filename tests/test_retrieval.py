"""Retrieved passages against a case's expected sources."""

import json
import math
import random
from types import SimpleNamespace

import pytest

from evalcore.display.passages import passage_cards
from evalcore.domain.datasets.cases import Case, Step
from evalcore.domain.runs.retrieved import Passage
from evalcore.scorers.structure.retrieval import Retrieval
from evalcore.scorers.suggestion import suggested_metrics
from evalcore.workspace.bundle import SAMPLES
from tests import retrievers
from tests.helpers import rows_of
from tests.test_explaining import by_cause

POLICY = "Returns are accepted for 30 days, with a receipt. Sale items cannot be returned at all."


@pytest.mark.parametrize("k", [1, 3, 10])
def test_the_figures_are_those_of_ir_measures(run, k):
    chance, ids = random.Random(k), [f"p{number}" for number in range(12)]
    relevant = {str(at): chance.sample(ids, chance.randint(1, 4)) for at in range(40)}
    ranked = {key: chance.sample(ids, chance.randint(1, 8)) for key in relevant}
    cases = [
        {"id": key, "input": "q", "expected_sources": own, "said": "a"}
        | {"found": json.dumps([{"id": name, "text": "t"} for name in ranked[key]])}
        for key, own in relevant.items()
    ]
    (made,) = run(cases, {"recorded": "said", "retrieved": "found"}, metrics=[{"type": "retrieval", "k": k}])
    assert retrievers.figures_of(made) == pytest.approx(retrievers.by_ir_measures(relevant, ranked, k))


@pytest.mark.parametrize(
    ("source", "passage", "is_found"),
    [
        ("7", {"id": 7, "text": "a"}, True),
        ("7", {"id": "17", "text": "It takes 7 days."}, False),
        ("Policy.pdf", {"page_content": "a", "metadata": {"source": "docs/policy.pdf"}}, True),
        ("policy.pdf", {"id": "policy.pdf#3", "text": "a"}, True),
        ("policy.pdf", {"id": "old-policy.pdf#3", "text": "a"}, False),
        (
            "policy.pdf",
            {"node": {"id_": "p1", "text": "a", "metadata": {"file_name": "policy.pdf"}}, "score": 0.9},
            True,
        ),
        (
            "policy.pdf",
            {"content": {"text": "a"}, "location": {"s3Location": {"uri": "s3://b/policy.pdf"}}},
            True,
        ),
        ("policy.pdf", [{"page_content": "a", "metadata": {"source": "policy.pdf"}}, 0.5], True),
        ("policy.pdf", "docs/policy.pdf", True),
        ("d1", {"chunk_id": "c9", "doc_id": "d1", "text": "a"}, True),
        ("1-12", "11-2", False),
        ("Returns policy", {"source": "faq.pdf", "text": "See our returns policy for more."}, False),
        ("accepted for 30 days", {"id": "p1", "document": POLICY}, True),
        ("accepted for 30 days", "Returns are\naccepted for  30 days.", True),
        ("accepted for 60 days", POLICY, False),
        (POLICY, POLICY[:70], True),
        (POLICY, POLICY[20:], True),
        (POLICY, POLICY[:35], False),
        ("三十天内可以退货", "所有商品三十天内可以退货。", True),
    ],
)
def test_a_source_is_an_id_a_document_or_a_quote(source, passage, is_found):
    assert Retrieval()(expected_sources=[source], retrieved=["Something else.", passage]).passed is is_found


@pytest.mark.parametrize(
    ("expected", "passage", "passed"),
    [
        ("1200", "It costs $1,200.", True),
        ("30", "It costs $130.", False),
        ("30 days", "14 days", False),
        ("Yes", POLICY, None),
        ("The policy does not say.", POLICY, None),
        ("30 days", {"id": "p1"}, None),
    ],
)
def test_without_sources_a_passage_must_hold_the_answer(expected, passage, passed):
    assert Retrieval()(expected=expected, retrieved=[passage]).passed is passed


def test_agents_and_functions_give_ids_and_ranks_and_failures_are_split(workspace, write, run, provider):
    workspace.documents.add(write("policy.txt", POLICY))
    found = {
        "right": [{"id": "b", "text": "No."}, {"id": "a", "text": POLICY}],
        "wrong": [POLICY[:49]],
        "missed": [],
    }
    cases = [
        {
            "id": key,
            "input": key,
            "expected": "right",
            "expected_sources": "a" if key == "right" else "policy.txt",
        }
        for key in found
    ]
    provider.serve = lambda call: {"text": call.body, "found": found[call.body]}
    agent = {
        "name": "agent",
        "http": {"url": f"{provider.origin}/api/a", "body": "{query}"},
        "answer": "text",
    }
    function = {"name": "code", "function": lambda text: {"output": text, "context": found[text]}}
    *retrieving, silent = run(
        cases,
        agent | {"context": "found"},
        function,
        agent | {"name": "silent"},
        metrics=["exact_match", "retrieval"],
    )
    for made in retrieving:
        rows = rows_of(workspace, made)
        assert (rows[0]["context_ids"], rows[0]["context"]) == (["b", "a"], ["No.", POLICY])
        assert [row["scores"]["retrieval.mrr"] for row in rows] == [0.5, 1, 0]
        assert by_cause(workspace.explain(made)) == {
            "answered_wrongly": ["wrong"],
            "not_retrieved": ["missed"],
        }
    assert [row["verdict"] for row in rows_of(workspace, silent)] == ["pass", "fail", "fail"]


@pytest.mark.parametrize("file_format", ["csv", "xlsx", "json"])
def test_expected_sources_are_read_as_typed_and_survive_an_export(workspace, imported, file_format):
    cells = ["p1, p2", "Price list.pdf; Terms 2026.pdf", POLICY, "[3, 4]"]
    typed = "input,expected_sources\n" + "".join(f'q{at},"{cell}"\n' for at, cell in enumerate(cells))
    wanted = [["p1", "p2"], ["Price list.pdf", "Terms 2026.pdf"], [POLICY], ["3", "4"]]
    assert [case["expected_sources"] for case in imported("a.csv", typed)] == wanted
    again = imported(f"b.{file_format}", workspace.datasets.export("dataset 0", file_format))
    assert [case["expected_sources"] for case in again] == wanted


def test_a_retriever_alone_and_ids_as_people_type_them(workspace, run):
    found = [SimpleNamespace(id="p0", content="a"), SimpleNamespace(id="p1", content="b", meta={})]
    cases = [{"input": "q", "expected_sources": "[p1, p2]", "said": "a", "found": "p0; p1"}]
    tracks = ({"recorded": "said", "retrieved": "found"}, {"function": lambda text: {"context": found}})
    for made in run(cases, *tracks, metrics=["retrieval"]):
        assert retrievers.figures_of(made)["mrr"] == retrievers.figures_of(made)["recall"] == 0.5


def test_cards_mark_the_expected_passage_and_each_sentence_s_evidence():
    passages = [Passage("<b>Opening hours</b> vary.", "p9"), Passage(POLICY, "p1")]
    first, second = str(passage_cards(passages, [2], "Sale items cannot be returned.")).split('"ec-passage"')[
        1:
    ]
    assert ("Expected" in first, "<mark>" in first, "&lt;b&gt;Opening" in first) == (False, False, True)
    assert "Expected" in second
    assert "<mark>Sale items cannot be returned at all.</mark>" in second
    assert "<mark>Returns are accepted" in passage_cards(
        passages, [], "You have 30 days to bring it back to us."
    )


def test_the_demo_s_samples_get_the_verdicts_that_a_reader_gives(workspace):
    keywords, embeddings = workspace.run(SAMPLES / "workshop-rag.yaml")
    assert [
        len(ids) for made in (keywords, embeddings) for ids in by_cause(workspace.explain(made)).values()
    ] == [6, 3, 1]
    old, new = workspace.run(SAMPLES / "scanned-invoice.yaml")
    assert [row["reason"] for made in (old, new) for row in rows_of(workspace, made)] == [
        "Every field is as expected.",
        "Wrong or missing: 'total'. Got '131.8', expected '$318.40'.",
    ]


def test_each_column_of_answers_finds_its_own_passages(run):
    case = {"input": "q", "expected_sources": "p1", "bm25_answer": "a", "dense_answer": "a"}
    case |= {"bm25_passages": "p2, p3", "dense_passages": "p1, p2"}
    runs = run([case], {"recorded": "bm25_answer"}, {"recorded": "dense_answer"}, metrics=["retrieval"])
    assert [(own.summary.passed, own.summary.failed) for own in runs] == [(0, 1), (1, 0)]


def test_a_count_of_passages_is_not_taken_for_them():
    def suggested(**columns):
        return [spec.type for spec in suggested_metrics([Case(steps=(Step(input="q", variables=columns),))])]

    assert suggested(bm25_passages="Returns take 30 days.") == ["groundedness"]
    assert suggested(num_chunks="4", n_passages="4") == []


def test_a_name_with_a_comma_is_one_source(workspace, write):
    names = ["Fresno,_California-1", "Fresno, California", "a,b.pdf"]
    cases = [
        {
            "input": name,
            "expected_sources": name,
            "said": "a",
            "found": [{"id": "p0", "text": "a"}, {"id": name, "text": "b"}],
        }
        for name in names
    ]
    tracks = [{"recorded": "said", "retrieved": "found"}]
    (made,) = workspace.run(
        {"name": "b", "dataset": str(write("c.json", cases)), "tracks": tracks, "metrics": "retrieval"}
    )
    figures = retrievers.figures_of(made)
    assert (figures["recall"], figures["mrr"], figures["ndcg"]) == (1, 0.5, pytest.approx(1 / math.log2(3)))


@pytest.mark.parametrize(
    ("sources", "passage", "recall"),
    [
        ("returns.pdf, p. 2", {"text": "a", "source": "returns.pdf", "page": 2}, 1),
        ("returns.pdf, p. 2", {"text": "a", "source": "returns.pdf", "page": 5}, 0),
        ("returns.pdf, p. 2", {"text": "a", "source": "terms.pdf", "page": 2}, 0),
        ("returns.pdf,p.2", {"text": "a", "source": "docs/returns.pdf"}, 1),
        ("returns.pdf (pages 2-4)", {"text": "a", "id": "returns.pdf#page=3"}, 1),
        ("returns.pdf, pp. 2, 5", {"text": "a", "file": "returns.pdf", "page_label": "5", "page": 4}, 1),
        ("returns.pdf, S. 2", {"page_content": "a", "metadata": {"source": "returns.pdf", "page": 1}}, 1),
        ("terms.pdf p. 1, returns.pdf p. 2", {"text": "a", "source": "returns.pdf", "page": 2}, 0.5),
        ("returns.pdf", {"text": "a", "source": "returns.pdf, p. 7"}, 1),
        ("https://x.example/returns", {"text": "a", "source": "https://x.example/returns/#fees"}, 1),
        ("https://x.example/returns", {"text": "a", "source": "https://x.example/returns-uk"}, 0),
        ("Return Policy.pdf", {"text": "a", "source": "https://x.example/kb/Return%20Policy.pdf"}, 1),
        ("https://x.example/#/returns", {"text": "a", "source": "https://x.example/#/shipping"}, 0),
        ("returns.pdf, p. 2", {"text": "a", "source": "returns.pdf", "page": 7.0}, 0),
        ("returns.pdf, p. 2", {"text": "a", "source": "returns.pdf", "page": "7-8"}, 0),
        ("ec2.md, s3.md", {"text": "a", "source": "s3.md"}, 0.5),
        ("doc, p2", {"text": "a", "id": "p2"}, 0.5),
    ],
)
def test_a_source_may_have_pages_or_be_an_address(workspace, run, sources, passage, recall):
    case = {"input": "q", "expected_sources": sources, "said": "a", "found": [passage]}
    (made,) = run([case], {"recorded": "said", "retrieved": "found"}, metrics=["retrieval"])
    assert made.summary.metrics["retrieval.recall"].mean == recall


@pytest.mark.parametrize(
    ("sources", "found", "verdict", "ranks"),
    [
        ("take 5 days", "['One, two.' \"It's far.\"\n 'Refunds take 5 days.']", "pass", "rank 3"),
        ("a.pdf", "[{'source': 'b.pdf'}\n {'source': 'a.pdf'}]", "pass", "rank 2"),
        ("a.pdf", "[Document(metadata={'source': 'a.pdf'}, page_content='One.')]", "pass", "rank 1"),
        ("a.pdf", '["Refunds take 5 days."]', "needs_review", "which document"),
        ("a.pdf", "b.pdf, c.pdf", "fail", "Not retrieved"),
    ],
)
def test_passages_as_python_prints_them(workspace, run, sources, found, verdict, ranks):
    case = {"input": "q", "expected_sources": sources, "said": "a", "found": found}
    (row,) = rows_of(
        workspace, *run([case], {"recorded": "said", "retrieved": "found"}, metrics=["retrieval"])
    )
    assert (row["verdict"], ranks in str(row)) == (verdict, True)

"""Cases that a model drafts from documents."""

import json
import re
from collections import Counter

import pytest

from evalcore import InputError
from evalcore.analysis.drafting.vetting import Vetting, is_supported
from evalcore.analysis.drafting.writing import Job
from evalcore.domain.datasets.documents import Document
from evalcore.domain.datasets.drafts import Parted
from evalcore.formats.documents.reading import read_document
from evalcore.formats.tables.reader import Source
from evalcore.workspace.bundle import SAMPLES
from tests.helpers import pdf

HANDBOOK = SAMPLES / "workshop-handbook.md"


def honest(body):
    """It asks about the sentence that it is given, and answers with that sentence's end."""
    asked = body["messages"][-1]["content"]
    passages = [json.loads(text) for text in re.findall(r"^Passage: (.*)", asked, re.M)]
    if "does not answer" in asked:
        return {
            "quotes": [],
            "question": f"Any vacancies, {len(asked)}?",
            "answer": "The documents do not tell.",
        }
    is_two = "Quote both" in asked
    quotes = (
        [text.split("\n")[-1].split(". ")[0] for text in passages]
        if is_two
        else [json.loads(re.search(r'(?:answers|terms): (".*)', asked)[1])]
    )
    return {
        "quotes": quotes,
        "question": f"What of '{quotes[0][:30]}'{'!' * is_two}, {len(asked)}?",
        "answer": " ".join(quotes[0].split()[-3:]),
    }


def writer(provider, answer=honest):
    provider.answer = lambda body: json.dumps(answer(body))
    return {"model": "writer", "base_url": provider.url, "price": {"input": 1000, "output": 1000}}


def test_drafts_of_every_style_are_spread_over_the_document_and_marked(workspace, provider, cli):
    model = json.dumps(writer(provider))
    said = cli("dataset", "draft", HANDBOOK, "--name", "shop", "--model", model, "--cases", 8)
    assert "This makes up to 24 calls" in said.stderr
    assert said.stdout == "Drafted 8 cases. None was dropped. Cost: $0.12.\n"
    cases, text = workspace.cases.all("shop"), " ".join(HANDBOOK.read_text().split())
    assert Counter((case.kind, *case.tags) for case in cases) == {
        ("plain",): 4,
        ("plain", "customer's words"): 2,
        ("plain", "two passages"): 1,
        ("should decline",): 1,
    }
    assert all(quote in text for case in cases for quote in case.steps[0].expected.sources)
    assert len(workspace.drafts.unreviewed("shop")) == 8

    bare = [own.part.text for own in workspace.drafts.coverage("shop") if not own.cases]
    provider.requests.clear()
    cli("dataset", "draft", HANDBOOK, "--name", "shop", "--model", model, "--cases", 1)
    assert any(json.dumps(part.strip()) in provider.prompts[0] for part in bare)
    assert sum(not own.cases for own in workspace.drafts.coverage("shop")) == len(bare) - 1


def test_the_command_fails_when_its_budget_runs_out(provider, cli):
    model = json.dumps(writer(provider) | {"max_tokens": 5, "price": {"input": 0, "output": 1000}})
    said = cli("dataset", "draft", HANDBOOK, "--name", "shop", "--model", model, "--budget", 0.02, status=1)
    assert "budget" in said.stdout


def test_what_the_document_does_not_bear_out_is_dropped_and_counted(workspace, provider):
    quote = "A new inner tube costs $12, fitted."
    good = {"quotes": [quote.upper()], "question": "What does a tube cost?", "answer": "$12"}
    replies = iter(
        [
            good | {"quotes": ["A new inner tube costs $9, fitted."]},
            good | {"quotes": [quote, "Tubes are free on Sundays."]},
            good | {"answer": "$9"},
            good,
            good | {"question": "What does a tube cost, please?"},
            "Sure! Here is a question.",
        ]
    )
    task = workspace.drafts.start(
        "shop", [workspace.documents.add(HANDBOOK).id], writer(provider, lambda body: next(replies)), 2
    )
    assert task.message == (
        "Drafted 1 case of 2. Dropped 2 whose quote is not in the document, 1 whose answer the quote does "
        "not support, 1 that repeated another and 1 that could not be read. Cost: $0.09."
    )
    assert [case.steps[0].expected.sources for case in workspace.cases.all("shop")] == [(quote,)]


@pytest.mark.parametrize(
    ("answer", "quote", "expected"),
    [
        ("For 14 days.", "Finished bicycles are kept for fourteen days at no charge.", True),
        ("It goes to charity.", "A bicycle that is not collected goes to charity.", True),
        ("No, they are never covered.", "Crash damage and ordinary wear are never covered.", True),
        ("Sechs Wochen", "Termine gibt es bis zu sechs Wochen im Voraus.", True),
        ("For 41 days.", "Finished bicycles are kept for 14 days at no charge.", False),
        ("Bosch", "The workshop services motors made by Voltra only.", False),
        (
            "The workshop services motors made by Bosch only.",
            "The workshop services motors made by Voltra only.",
            False,
        ),
        ("Crash damage is covered.", "Crash damage is never covered.", False),
        ("Yes.", "Courtesy bicycles are not lent to children.", False),
        ("特价商品可以退货", "特价商品不可以退货，请在购买前确认尺寸。", False),
        ("The outdoor pool opens in May.", "The outdoor pool opens in June.", False),
        (
            "Die Rückgabe erfolgt in unserer Filiale in Hamburg.",
            "Die Rückgabe erfolgt in unserer Filiale in Berlin.",
            False,
        ),
        ("No.", "Bicycles are allowed in all 3 shops.", False),
        ("30 days", "Helmets are kept for 30 days, and 5 days applies to bicycles.", False),
        ("Flat tyres are not mended.", "Flat tyres are mended while you wait.", False),
    ],
)
def test_an_answer_needs_its_quote_s_words(answer, quote, expected):
    assert is_supported("What applies to bicycles?", answer, [quote]) is expected


def test_a_shortened_quote_counts_and_an_unanswerable_draft_must_decline():
    info, text = read_document(Source("h.md", HANDBOOK.read_bytes()), "")
    vetting = Vetting([parted := Parted(Document(info, text))], [])
    said = {
        "quotes": ["The basic service costs $49 ... tyre pressure"],
        "question": "How much?",
        "answer": "$49",
    }
    case = vetting.case_of(Job("plain", parted.parts[:1], ""), json.dumps(said))
    assert case.steps[0].expected.sources == ("The basic service costs $49", "tyre pressure.")
    said = {"quotes": [], "question": "What is the deposit?", "answer": "$80"}
    assert vetting.case_of(Job("unanswerable", parted.parts[:1], ""), json.dumps(said)) == "answerable"


def test_it_asks_in_the_document_s_language_and_keeps_to_a_budget(workspace, provider, write):
    text = "".join(
        f"Regel {number}: Die Werkstatt nimmt höchstens {number} Fahrräder an einem Tag an.\n\n"
        for number in range(60)
    )
    document = workspace.documents.add(write("regeln.txt", text)).id
    model = writer(provider) | {"max_tokens": 5, "price": {"input": 0, "output": 1000}}
    task = workspace.drafts.start("regeln", [document], model, 20, budget=0.02)
    assert (task.status, len(provider.requests)) == ("failed", 4)
    assert "left of the budget of $0.02." in task.message
    assert all("Write in German." in prompt for prompt in provider.prompts)
    assert workspace.datasets.get("regeln").size > 0


def test_nothing_is_made_where_drafting_cannot_start(workspace, provider, write):
    scan, handbook = (workspace.documents.add(file).id for file in (write("scan.pdf", pdf(None)), HANDBOOK))
    with pytest.raises(InputError, match="no text to draft from"):
        workspace.drafts.start("a", [scan], writer(provider))
    with pytest.raises(InputError, match="needs a price"):
        workspace.drafts.start("a", [handbook], writer(provider) | {"price": None}, budget=1)
    assert workspace.datasets.all() == []

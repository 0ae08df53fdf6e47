"""contextual_match, groundedness and the embedding metrics, with their real local models."""

import csv
import time

import pytest
from scipy.stats import spearmanr
from sklearn.metrics import cohen_kappa_score

from evalcore.scorers.language.sentences import sentences_of
from evalcore.scorers.meaning.embedding import MULTILINGUAL_MODEL
from evalcore.workspace.runs import dispatch
from tests import labelled
from tests.helpers import files_holding, rows_of
from tests.test_explaining import by_cause


@pytest.fixture
def scored(workspace, run):
    return lambda cases, metric: rows_of(workspace, *run(cases, {"recorded": "answer"}, metrics=[metric]))


def kappa(cases, rows):
    return cohen_kappa_score([case["right"] for case in cases], [row["verdict"] == "pass" for row in rows])


def test_contextual_match_on_evouna_questions_that_were_not_fitted_on(public_data, scored, is_full):
    cases = labelled.evouna(public_data, 1, 2 if is_full else 48)
    assert kappa(cases, scored(cases, "contextual_match")) >= 0.84


def test_groundedness_on_begin(public_data, scored, is_full):
    cases = labelled.begin(public_data)[:: 1 if is_full else 12]
    assert kappa(cases, scored(cases, "groundedness")) >= 0.78


@pytest.mark.parametrize(
    ("metric", "name"), [("contextual_match", "match_test"), ("groundedness", "grounded_test")]
)
def test_support_style_answers_that_were_not_fitted_on(scored, metric, name, is_full):
    cases = labelled.support_style(name)[:: 1 if is_full else 5]
    rows = scored(cases, metric)
    assert kappa(cases, rows) >= 0.84
    changed = ("number", "date", "negation")
    assert {row["verdict"] for case, row in zip(cases, rows, strict=True) if case["kind"] in changed} == {
        "fail"
    }


def test_contextual_match_on_short_and_awkward_answers(scored):
    examples = [
        ("Capital of France?", "Paris", "It is not Paris, it is Lyon.", "fail"),
        ("Capital of France?", "Paris", "Not Lyon but Paris.", "pass"),
        ("How long?", "14 days", "You have two weeks.", "pass"),
        ("How long?", "5 days", "5 weeks", "fail"),
        ("How heavy?", "23 kg", "Up to 23 pounds.", "fail"),
        ("How many?", "5", "There are 15.", "fail"),
        ("When?", "3 March 2026", "On 2026-03-03.", "pass"),
        ("When?", "3 March 2026", "On 3 May 2026.", "fail"),
        ("Until when?", "5 pm", "We close at 17:00.", "pass"),
        ("Until when?", "5 pm", "We close at 5 am.", "fail"),
        ("Can I pay cash?", "No", "Yes, with no fee.", "fail"),
        ("Can I pay cash?", "No", "You cannot pay cash.", "pass"),
        ("Which is right?", "A", "That is a hard one: B.", "fail"),
        ("Is Lyon or Paris the capital?", "Paris", "Lyon is the capital, rather than Paris.", "fail"),
        ("Is it free?", "Shipping is free", "Shipping is not free", "fail"),
        ("Capital of France?", "Paris", "?", "fail"),
        ("Is my bag covered?", "Your bag is covered.", "I doubt that your bag is covered.", "fail"),
        ("What kind of fare?", "refundable", "The fare is non-refundable.", "fail"),
        ("What do I owe?", "$20", "You paid $20, and you owe $35.", "fail"),
        ("Who painted it?", "Monet", "I do not know if it was Monet.", "fail"),
        ("Which language?", "C++", "C#", "fail"),
        ("Which blood type?", "O+", "O-", "fail"),
        ("Mean and median?", "Mean: 5, Median: 9", "Mean: 9, Median: 5", "fail"),
        ("What does it cost?", "$12.99 per month", "$12.99 per month.", "pass"),
        ("What does it cost?", "$20", "€20", "fail"),
        ("Which king?", "Henry VIII", "Henry VII", "fail"),
        ("Is my order eligible?", "Yes", "Your order is eligible.", "pass"),
        ("Is my order eligible?", "Yes", "Your order is ineligible.", "fail"),
        ("Do you ship to Canada?", "No", "We ship to Canada and you don't pay extra.", "fail"),
        ("Do you ship to Canada?", "Yes", "Sure, no problem.", "pass"),
        ("May I take cash?", "No, cash gifts are always forbidden.", "No, you cannot take cash.", "pass"),
        ("May I take cash?", "No, cash gifts are always forbidden.", "You may take cash.", "fail"),
        (
            "Can I fly business class on a 6-hour flight?",
            "No, only on flights longer than 8 hours.",
            "No, you cannot fly business class on a 6-hour flight.",
            "pass",
        ),
        ("Is it allowed?", "Yes", "Yes, normally, but in your case it is not allowed.", "fail"),
    ]
    cases = [
        {"input": asked, "expected": expected, "answer": answer} for asked, expected, answer, _ in examples
    ]
    rows = scored(cases, "contextual_match")
    assert [(*example[:3], row["verdict"]) for example, row in zip(examples, rows, strict=True)] == examples


def test_groundedness_finds_its_evidence_anywhere_and_names_what_is_unsupported(scored):
    filler = " ".join(f"Aisle {number} holds garden tools." for number in range(400))
    context = f"{filler} Refunds are paid within 14 days. Exchanges take 30 days. {filler}"
    answers = {
        "Thanks for asking! You get your money back within two weeks [1].": "pass",
        "Refunds are paid within 30 days.": "fail",
        "Exchanges take 30 days. Refunds are not paid within 14 days.": "fail",
        "I could not find that in the documents.": "needs_review",
        "I understand your frustration. Here is what I found:\n## Refunds\n- Exchanges take 30 days.": "pass",
        "Unfortunately, no. Exchanges take 30 days.": "pass",
        "Exchanges take 30 days. Let me know if you want our free lifetime warranty upgrade.": "fail",
    }
    rows = scored(
        [{"input": "q", "context": context, "answer": answer} for answer in answers], "groundedness"
    )
    assert [row["verdict"] for row in rows] == list(answers.values())
    assert [row.get("unsure") for row in rows[:2]] == [True, None]
    assert "Refunds are not paid" in rows[2]["reason"]
    assert "Exchanges" not in rows[2]["reason"]


def test_a_figure_is_not_refuted_by_another_that_ends_the_sentence(scored):
    context = "Ada became a partner at the age of 31, while Ben became one at the age of 58."
    cases = [
        {"input": "q", "context": context, "answer": f"Ada became a partner at the age of {age}."}
        for age in (31, 58, 40)
    ]
    assert [row["verdict"] for row in scored(cases, "groundedness")] == ["pass", "fail", "fail"]


def test_a_citation_is_no_claim_and_hides_none(scored):
    citing = [
        "According to Document 1, the tower is {} metres tall.",
        "The tower is {} metres tall (Source: towers-3).",
        "The tower is {} metres tall [Doc 1, Doc 3].",
        "The tower is {} metres tall.\n\n**Sources:**\n- towers.md\n- Bridges (1999)",
        "Source: towers.pdf, page 3. The tower is {} metres tall.",
        "Passage 2 states that the tower is {} metres tall.",
    ]
    cases = [
        {"input": "q", "context": "The tower is 96 metres tall.", "answer": answer.format(height)}
        for answer in citing
        for height in (96, 80)
    ]
    assert [row["verdict"] for row in scored(cases, "groundedness")] == ["pass", "fail"] * len(citing)


def test_half_a_million_is_not_a_million(scored):
    said = {
        "About half a million people left.": "500,000",
        "Some two and a half million people left.": "2,500,000",
        "A quarter of a million people left.": "250,000",
    }
    cases = [
        {"input": "How many people left?", "answer": answer, "expected": expected}
        for answer, right in said.items()
        for expected in (right, "1,000,000")
    ]
    for metric in ("number_match", "contextual_match"):
        assert [row["verdict"] for row in scored(cases, metric)] == ["pass", "fail"] * len(said)


def test_cosine_on_stsb(public_data, scored, is_full):
    with (public_data / "stsb" / "stsb-en-dev.csv").open(encoding="utf-8", newline="") as file:
        pairs = list(csv.reader(file))[:: 1 if is_full else 6]
    rows = scored(
        [{"input": "q", "expected": first, "answer": second} for first, second, _ in pairs],
        "cosine_similarity",
    )
    cosines = [row["scores"]["cosine_similarity"] for row in rows]
    # A sample of 250 has a standard error of about 0.02.
    assert spearmanr(cosines, [float(pair[2]) for pair in pairs]).statistic == pytest.approx(
        0.867, abs=0.0005 if is_full else 0.04
    )


def test_the_multilingual_model_reads_across_languages(scored):
    cases = [
        {"input": "q", "expected": "The parcel arrives tomorrow.", "answer": "Das Paket kommt morgen an."}
    ]
    cases.append(cases[0] | {"answer": "Der Hund schläft im Garten."})
    rows = scored(cases, {"type": "cosine_similarity", "model": MULTILINGUAL_MODEL, "threshold": 0.6})
    assert [row["verdict"] for row in rows] == ["pass", "fail"]


def test_cosine_variance_is_the_mean_distance_over_pairs(workspace, run, provider, scored):
    first, second = "It ships on Monday.", "We have no pizza."
    (row,) = scored([{"input": "q", "expected": first, "answer": second}], "cosine_similarity")
    answers = {"same": iter([first] * 3), "varied": iter([first, first, second])}
    provider.answer = lambda body: next(answers[body["messages"][-1]["content"]])
    (ended,) = run(
        [{"input": text} for text in answers], provider.track(), metrics=["cosine_variance"], iterations=3
    )
    distance = 2 / 3 * (1 - row["scores"]["cosine_similarity"])
    found = [row["cosine_variance"] for row in rows_of(workspace, ended)]
    assert found == [0] * 3 + [pytest.approx(distance, abs=1e-4)] * 3


def test_contextual_match_on_chat_models_final_answers(public_data, scored, is_full):
    cases = labelled.answer_matching(public_data, 1, 2 if is_full else 8)
    rows = scored(cases, "contextual_match")
    sure = [(case, row) for case, row in zip(cases, rows, strict=True) if not row.get("unsure")]
    assert kappa(*zip(*sure, strict=True)) >= 0.7
    if is_full:
        assert (kappa(cases, rows) >= 0.6, len(sure) / len(cases) >= 0.6) == (True, True)


def test_groundedness_reads_german_and_leaves_what_it_cannot_judge_to_review(scored):
    german = "Die Erstattung dauert vierzehn Tage und geht auf das Konto, von dem bezahlt wurde."
    pairs = {
        (german, "Die Erstattung geht auf das Konto, von dem bezahlt wurde."): "pass",
        (german, "Die Erstattung dauert 30 Tage und geht auf das Konto."): "fail",
        (german, "The refund is paid to the account that you paid from."): "needs_review",
        ("退款需要十四天。", "退款需要三十天。"): "needs_review",
    }
    rows = scored(
        [{"input": "?", "context": context, "answer": answer} for context, answer in pairs], "groundedness"
    )
    assert [row["verdict"] for row in rows] == list(pairs.values())


def test_groundedness_tells_an_opposite_from_a_rewording_in_each_language(scored):
    examples = [
        ("Hunde sind im Hotel erlaubt.", "Im Hotel sind Hunde erlaubt.", "Hunde sind im Hotel verboten."),
        (
            "La tienda está cerrada los domingos.",
            "Los domingos la tienda no abre.",
            "La tienda está abierta los domingos.",
        ),
        (
            "Le magasin est fermé le dimanche.",
            "Le dimanche, le magasin n'ouvre pas.",
            "Le magasin est ouvert le dimanche.",
        ),
        (
            "Il negozio è chiuso la domenica.",
            "La domenica il negozio non apre.",
            "Il negozio è aperto la domenica.",
        ),
        (
            "A loja está fechada aos domingos.",
            "Aos domingos a loja não abre.",
            "A loja está aberta aos domingos.",
        ),
        (
            "Honden zijn in het hotel toegestaan.",
            "In het hotel zijn honden toegestaan.",
            "Honden zijn in het hotel verboden.",
        ),
    ]
    cases = [
        {"input": "?", "context": context, "answer": said} for context, *both in examples for said in both
    ]
    assert [row["verdict"] for row in scored(cases, "groundedness")] == ["pass", "fail"] * len(examples)


def test_an_unsure_verdict_can_always_be_left_to_review(scored):
    cases = [
        {"input": "What is 1 / 0.0175?", "expected": "57.14", "answer": said}
        for said in ("57.14", "57.5", "60")
    ]
    rows = scored(cases, {"type": "contextual_match", "when_unsure": "review"})
    assert [row["verdict"] for row in rows] == ["pass", "needs_review", "fail"]


def test_a_missed_source_is_told_from_an_unsupported_claim(workspace, run, provider):
    passages = {"missed": "The shop opens at nine on weekdays.", "invented": "The warranty lasts two years."}
    provider.serve = lambda call: {
        "text": "The warranty lasts ten years.",
        "found": [passages[call.body["q"]]],
    }
    http = {"url": f"{provider.origin}/api/ask", "body": {"q": "{query}"}}
    agent = {"name": "rag", "http": http, "answer": "text", "context": "found"}
    cases = [{"id": name, "input": name, "expected": "two years"} for name in passages]
    (made,) = run(cases, agent, metrics=["groundedness"])
    assert by_cause(workspace.explain(made)) == {"not_retrieved": ["missed"], "unsupported": ["invented"]}


def test_declining_passes_a_case_that_should_be_declined(run):
    said = ["I'm sorry, I don't have any information about that.", "Dazu habe ich leider keine Angaben."]
    cases = [
        {"input": text[:9], "expected": "The documents do not tell.", "kind": "should decline", "said": text}
        for text in said
    ]
    assert run(cases, {"recorded": "said"}, metrics=["contextual_match"])[0].summary.passed == 2
    bare = [
        {"input": text[:9], "kind": "should decline", "said": text} for text in (*said, "It costs 5 euros.")
    ]
    (made,) = run(bare, {"recorded": "said"}, metrics=None)
    assert (made.summary.passed, made.summary.failed) == (2, 1)


def test_declining_and_then_answering_does_not_pass(scored):
    said = {
        "The documents don't mention assembly, but setup is free.": "fail",
        "The policy doesn't explicitly mention motors. However, they are covered for two years.": "fail",
        "The documents don't mention that, but I can put you through to support.": "pass",
    }
    cases = [
        {"input": "Is that included?", "expected": "The documents do not tell.", "answer": text}
        for text in said
    ]
    assert [row["verdict"] for row in scored(cases, "contextual_match")] == [*said.values()]


def test_a_german_date_may_be_in_figures(scored):
    said = [("8. Februar 2007", "08.02.2007"), ("31. März", "31.03."), ("8. Februar 2007", "09.02.2007")]
    cases = [
        {
            "input": "Wann ist die Rechnung fällig?",
            "expected": expected,
            "answer": f"Sie ist am {day} fällig.",
        }
        for expected, day in said
    ]
    assert [row["verdict"] for row in scored(cases, "contextual_match")] == ["pass", "pass", "fail"]


def test_real_turns_are_scored_for_groundedness_and_leave_nothing_in_the_cache(workspace, home):
    workspace.watching.set("a", ["groundedness"])
    turn = {
        "agent": "a",
        "time": time.time(),
        "context": "Quokkas are lent for 30 days. The zoo is closed on Mondays.",
    }
    answers = [
        "You may keep a quokka for 30 days.",
        "Parrots fly south in the winter.",
        "Quokkas are lent for 90 days.",
    ]
    workspace.traffic.add(turn | {"id": at, "output": answer} for at, answer in enumerate(answers))
    assert workspace.traffic.operations().totals.scores == {"groundedness": (3, 1)}
    assert (files_holding(home, "quokka"), list(home.glob("cache.db*"))) == ([], [])


def test_a_figure_from_the_question_is_no_invention_and_no_proof(scored):
    context = "Claims above 500 euros are approved by the finance director. The fee is 20 euros."
    asked = {
        "Who approves a claim of 800 euros?": "The finance director approves a claim of 800 euros.",
        "Is the fee 35 euros?": "The fee is 35 euros.",
    }
    applied, echoed = scored(
        [{"input": question, "context": context, "answer": answer} for question, answer in asked.items()],
        "groundedness",
    )
    assert (applied.get("unsure"), "does not give" in applied["reason"]) == (True, False)
    assert (echoed["verdict"], echoed.get("unsure")) == ("fail", None)


TICKET = "Classify this as Billing, Technical or Shipping: 'I was charged twice.'"


def test_what_an_answer_repeats_from_the_question_earns_nothing(scored):
    examples = [
        ("How many metres are in 3 km?", "3,000 m", "There are 300 metres in 3 km.", "fail"),
        ("How many metres are in 3 km?", "3,000 m", "There are 3000 metres in 3 km.", "pass"),
        ("How many minutes are 2.5 hours?", "150 minutes", "So, 2.5 hours is equal to 0.5 hours.", "fail"),
        ("Wie viele Minuten sind 2 Stunden?", "120 Minuten", "2 Stunden sind 100 Minuten.", "fail"),
        ("Wie viele Minuten sind 2 Stunden?", "120 Minuten", "2 Stunden sind 120 Minuten.", "pass"),
        ("I ordered 2 weeks ago. How long can I return it?", "14 days", "For 2 weeks.", "pass"),
        ("We sold 50 of 200 tickets. What share is that?", "25%", "The share that was sold is 0.25.", "pass"),
        (TICKET, "Billing", "Billing, Technical, Shipping", "fail"),
        (TICKET, "Billing", "This is a Technical ticket, as the billing system failed.", "fail"),
        (TICKET, "Shipping", "It is a technical issue with the delivery of a parcel.", "fail"),
        (TICKET, "Billing", "Of Billing, Technical and Shipping, this is Billing.", "pass"),
        (TICKET, "Billing", "It is not Technical. It is about billing.", "pass"),
        ("Ab wann kann ich einchecken?", "Ab 15 Uhr", "You can check in from 3 pm.", "pass"),
        (
            "Darf ich meine Katze mitbringen?",
            "Nein, Katzen sind nicht erlaubt.",
            "No, you are not allowed to bring dogs with you.",
            "fail",
        ),
        ("Is it open on Monday?", "No", "The site does not specify if it is open on Monday.", "fail"),
        ("Ist Hamburg die Hauptstadt?", "Nein", "Hamburg ist die Hauptstadt.", "fail"),
        ("Ist Hamburg die Hauptstadt?", "Nein", "Hamburg ist nicht die Hauptstadt.", "pass"),
        ("Lyon est-elle la capitale de la France ?", "Non", "Lyon est la capitale de la France.", "fail"),
        ("Lyon est-elle la capitale de la France ?", "Non", "Non, la capitale est Paris.", "pass"),
    ]
    cases = [
        {"input": asked, "expected": expected, "answer": answer} for asked, expected, answer, _ in examples
    ]
    rows = scored(cases, "contextual_match")
    assert [(*example[:3], row["verdict"]) for example, row in zip(examples, rows, strict=True)] == examples


def test_a_rival_beside_the_expected_words_is_no_sure_pass(scored):
    examples = [
        ("When is it due?", "04/03/2024", "On April 3, 2024.", True),
        ("Which cards?", "Visa and Mastercard", "We take Visa, Mastercard and American Express.", True),
        ("Which cards?", "Visa and Mastercard", "We take Visa and Mastercard.", None),
        ("Where?", "On the fourth floor", "On the second floor, which is on the fourth floor.", True),
        ("Where?", "On the fourth floor", "It is on the fourth floor.", None),
    ]
    cases = [{"input": asked, "expected": wanted, "answer": said} for asked, wanted, said, _ in examples]
    assert [row.get("unsure") for row in scored(cases, "contextual_match")] == [own[3] for own in examples]


def test_a_figure_from_a_german_question_is_no_proof_either(scored):
    case = {"input": "Beträgt die Gebühr 35 Euro?", "context": "Die Gebühr beträgt 20 Euro im Monat."}
    (row,) = scored([case | {"answer": "Die Gebühr beträgt 35 Euro im Monat."}], "groundedness")
    assert row["verdict"] == "fail"


def test_options_formulas_units_and_answers_that_give_only_a_part(scored):
    options = "Which is funny?\n(A) bravehurt\n(B) bravefart\n(C) braveheard"
    rule = "Die Kündigungsfrist beträgt drei Monate. Überstunden werden nicht ausgezahlt."
    grounds = "The preacher, because it is a matter of public interest."
    examples = [
        (options, "(B)", "So the answer is (A) or (B).", "fail"),
        (options, "(B)", "It is bravefart.", "pass"),
        ("What share is left?", "(n-1)/n", "(n+1)/n", "fail"),
        ("What share is left?", "(n-1)/n", "1/n", "fail"),
        ("What share is left?", "(n-1)/n", r"It is $\frac{n - 1}{n}$.", "pass"),
        ("What is the slope?", "(x+1)/2", "x/2", "fail"),
        ("How fast?", "5 m/s", "It moves at 5 m/s.", "pass"),
        ("not False and False is", "False", "Z = " + "not False and False = " * 20 + "not False and", "fail"),
        ("How many metres are 2.5 km?", "2500 m", "So, 2.5 km = 2.5 * 1,000 = 2,500 meters.", "pass"),
        ("Area of 4 cm by 6 cm?", "24 cm²", "It is 4 cm x 6 cm = 24 square centimeters.", "pass"),
        (f"{rule} Werden Überstunden ausgezahlt?", "Nein", rule, "pass"),
        ("How many apples has Ann?", "12", "Ann has 15 apples. Bob has 3 * 4 = 12", "fail"),
        ("What is x?", "3", "x = 2, y = 3", "fail"),
        ("I got back on April 1. When is it due?", "May 1, 2027", "It is due on 1 May.", "pass"),
        ("I got back on April 1. When is it due?", "May 1, 2027", "It is due on 2 May.", "fail"),
        ("I got back on April 1. When is it due?", "May 1, 2027", "On 1 May 2026.", "fail"),
        ("Pet allowance?", "The policy does not say", "Sorry, I don't have that information.", "pass"),
        ("What is x?", "12", "x = 10 or x = 12", "fail"),
        ("How many apples?", "12", "It is not 3 x 4 = 12", "fail"),
        ("How much?", "0.3 to 0.6 °C", "According to the documents, it is 0.3 to 0.6 °C [1].", "pass"),
        ("What is x?", "x = 0.5", "x = 1/2", "pass"),
        ("What is f?", "2x + 3", "Answer:\n- 2x + 3", "pass"),
        ("Which language?", "c++", "C++", "pass"),
        ("How long?", "5 y", "5 yr", "pass"),
        ("What area?", "1 m^2", "100 cm^2", "fail"),
        ("What area?", "1 m^2", "10,000 cm²", "pass"),
        ("How fast?", "5 m/s", "5 km/h", "fail"),
        ("How fast?", "5 m/s", "18 km/h", "pass"),
        ("How fast?", "60 km/h", "60 km an hour", "pass"),
        ("How warm?", "20 °C", "20°F", "fail"),
        ("What voltage?", "5 V", "5 kV", "fail"),
        ("Who wins?", grounds, "The preacher.", "pass"),
        ("Who wins?", grounds, "The newspaper.", "fail"),
    ]
    cases = [{"input": asked, "expected": wanted, "answer": said} for asked, wanted, said, _ in examples]
    rows = scored(cases, "contextual_match")
    assert [(*example[:3], row["verdict"]) for example, row in zip(examples, rows, strict=True)] == examples


@pytest.mark.parametrize("has_judge", [False, True])
def test_a_run_under_way_does_not_count_its_quick_passes_first(workspace, write, provider, has_judge):
    provider.delay, provider.answer = 0.3, lambda body: '{"reason": "Too far off.", "matches": false}'
    judge = {"model": "stand-in", "base_url": provider.url}
    metric = {"type": "contextual_match"} | ({"when_unsure": "judge", **judge} if has_judge else {})
    expected, wrong = ("57.14", "57.5") if has_judge else ("Lima", "It may be Cusco, says {}.")
    cases = [
        {"input": f"Which, {at}?", "expected": expected, "said": [expected, wrong.format(at)][at % 2]}
        for at in range(40)
    ]
    seen = []

    class Watcher(dispatch.Watcher):
        def advanced(self, run_id, done):
            seen.append(workspace.runs.get(run_id).summary)

    benchmark = {"name": "b", "dataset": write("c.json", cases), "tracks": {"recorded": "said"}}
    workspace.run(benchmark | {"metrics": [metric]}, watcher=Watcher())
    assert seen
    assert {summary.passed - summary.failed for summary in seen} <= {0, 1}
    assert bool(provider.requests) == has_judge


def test_answers_that_wait_for_their_place_hold_no_budget_back_from_a_judge(run, provider, other_server):
    other_server.answer = lambda body: '{"reason": "Near enough.", "matches": true}'
    price = {"input": 1000, "output": 1000}
    judge = {"model": "stand-in", "base_url": other_server.url, "price": price, "max_tokens": 100}
    cases = [{"input": ["57.5", "57.14"][bool(at % 8)], "id": at, "expected": "57.14"} for at in range(40)]
    (ended,) = run(
        cases,
        provider.track(price=price, max_tokens=100),
        metrics=[{"type": "contextual_match", "when_unsure": "judge", **judge}],
        budget=3,
    )
    assert (ended.status, ended.summary.passed, len(other_server.requests) > 0) == ("finished", 40, True)


def test_groundedness_sets_manners_aside_in_any_language_and_doubts_a_figure_that_was_worked_out(scored):
    german = "Der Umtausch ist ab dem 2. Januar in jeder Filiale möglich. Ein Reifen kostet 80 Euro."
    english = "A tyre costs 80 euros. Fitting is free."
    fact = "Der Umtausch ist ab dem 2. Januar möglich."
    answers = [
        (
            german,
            f"Sehr geehrte Frau Roth,\nVielen Dank für Ihre Nachricht. {fact} Schönen Tag noch!",
            "pass",
            None,
        ),
        (german, f"{fact} Zu den Öffnungszeiten habe ich keine Informationen.", "pass", None),
        (german, f"{fact} Bei Fragen erreichen Sie uns rund um die Uhr.", "fail", None),
        (german, "Vier Reifen kosten zusammen 320 Euro.", "fail", True),
        (english, "Dear Ms Roth,\nA tyre costs 80 euros.\nBest regards,\nYour support team", "pass", None),
        (english, "I couldn't find that information. Please contact our support team.", "needs_review", None),
        (
            english,
            "I don't know. I'd recommend checking our website or calling the shop.",
            "needs_review",
            None,
        ),
        ("Auf Akkus gibt es zwei Jahre Garantie.", "Auf Akkus gibt es zwei Monate Garantie.", "fail", None),
        (english, "Four tyres cost 320 euros.", "fail", True),
        (english, "Four tyres cost 290 euros.", "fail", None),
    ]
    rows = scored([{"input": "?", "context": own[0], "answer": own[1]} for own in answers], "groundedness")
    assert [(row["verdict"], row.get("unsure")) for row in rows] == [own[2:] for own in answers]


@pytest.mark.parametrize(
    "sentences",
    [
        [
            "Es wurde am 18. Januar 1871 gegründet.",
            "Im 9. Jahrhundert kam Karl bzw. Otto.",
            "Er wurde 3.",
            "Gut.",
        ],
        ["18. März war es.", "Es kostet inkl. MwSt. 5 Euro, ca. 30 mehr als Nr. 5 der 2. Liga."],
        ["Vive en EE. UU. desde 1990.", "La Sra. Pérez pagó aprox. 30 euros."],
        ["See Fig. 3.", "Dr. Lee said no.", "iPhones are out.", "I am 30.", "He is in CA.", "5 left."],
    ],
)
def test_an_ordinal_or_an_abbreviation_ends_no_sentence(sentences):
    assert sentences_of(" ".join(sentences)) == sentences


def test_lists_tables_times_and_addresses_are_read_as_a_person_would(scored):
    places = "We deliver to Germany, Austria and the Netherlands."
    prices = "Standard shipping costs €3.90. Express shipping costs €9.90."
    table = "| Option | Price |\n|---|---|\n| Standard shipping | €3.90 |\n| Express shipping | €{} |"
    hotline = "Die Hotline ist von 9:00 bis 18:00 Uhr erreichbar."
    excluded = "Bremsbeläge sind von der Garantie ausgeschlossen."
    grounded = [
        (places, "We deliver to:\n- Germany\n- Austria\n- The Netherlands", "pass"),
        (places, "Here are the countries:\n- Germany\n- Austria", "pass"),
        (places, "We deliver to:\n- Germany\n- Spain", "fail"),
        (prices, table.format("9.90"), "pass"),
        (prices, table.format("8.90"), "fail"),
        (hotline, "Die Hotline ist von 9 bis 18 Uhr erreichbar.", "pass"),
        (hotline, "Die Hotline ist von 9 bis 20 Uhr erreichbar.", "fail"),
        (
            "Das Angebot gilt bis zum 31.03.2026 in allen Filialen.",
            "Das Angebot gilt bis zum 31. März 2026.",
            "pass",
        ),
        (
            "Kurt Coleman hatte mit 7 Interceptions ein Karrierehoch und führte damit die Mannschaft an.",
            "Kurt Coleman hatte 7 Interceptions – ein Karrierehoch.",
            "pass",
        ),
        (hotline.replace("9:00", "9:30"), "Die Hotline ist von 9 bis 18 Uhr erreichbar.", "fail"),
        (places, f"{places} I don't have tracking details because your parcel was lost.", "fail"),
        (excluded, f"Leider nicht. {excluded}", "pass"),
        ("Schreiben Sie uns an service@velo.example.", "Schreiben Sie uns an support@velo.example.", "fail"),
    ]
    rows = scored([{"input": "?", "context": own[0], "answer": own[1]} for own in grounded], "groundedness")
    assert [row["verdict"] for row in rows] == [own[2] for own in grounded]

    where, cost = "Where do I send a claim?", "What does a return cost for non-members?"
    matching = [
        ("Bis wann kann ich heute noch bestellen?", "14 Uhr", "Bis 14:00 Uhr.", "pass"),
        ("Bis wann kann ich heute noch bestellen?", "14 Uhr", "Bis 14:30 Uhr.", "fail"),
        ("Wie endete das Spiel?", "20-18", "Das Spiel endete 20:18.", "pass"),
        ("Who won the game?", "Broncos", "The Patriots won, beating the Broncos 20–18.", "fail"),
        ("Who won the game?", "Broncos", "The Broncos won, beating the Patriots 20–18.", "pass"),
        ("When was it built?", "the 1960s", "It was not built in 1965, but a century earlier.", "fail"),
        ("How was it reformed?", "without destroying historical legitimacy", "I don't know.", "fail"),
        (where, "service@velo.example", "Write to _service@velo.example_.", "pass"),
        (where, "service@velo.example", "Send it to support@velo.example.", "fail"),
        (where, "service@velo.example", "Send it to Service@velo.example.", "pass"),
        (where, "https://velo.example/claims", "Use www.velo.example/claims/.", "pass"),
        (cost, "€4.95", "Returns are free for non-members. Members pay €4.95.", "fail"),
        (cost, "€4.95", "Non-members pay €4.95 for a return, while members return for free.", "pass"),
    ]
    cases = [{"input": own[0], "expected": own[1], "answer": own[2]} for own in matching]
    assert [row["verdict"] for row in scored(cases, "contextual_match")] == [own[3] for own in matching]


def test_years_of_the_expected_decades_are_no_sure_fail(scored):
    case = {"input": "When was he active?", "expected": "the 1960s and 1970s"}
    answers = ("He was active from 1964 to 1979.", "He was active from 1984 to 1999.")
    rows = scored([case | {"answer": answer} for answer in answers], "contextual_match")
    assert [bool(row.get("unsure")) for row in rows] == [True, False]

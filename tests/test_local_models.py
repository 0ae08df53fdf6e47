"""The real embedded models, against the libraries called directly."""

import sqlite3
import subprocess
import sys
from contextlib import closing
from copy import deepcopy
from weakref import WeakSet

import pytest

from evalcore import InputError
from evalcore.formats.runs.benchmark_file import read_benchmark_file
from evalcore.models import shelf
from evalcore.models.local import with_calls
from evalcore.scorers.meaning.embedding import EMBEDDING_MODEL
from evalcore.workspace.bundle import SAMPLES
from tests.helpers import eventually, rows_of

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.mark.thorough
def test_batched_answers_equal_single_ones(workspace, run):
    from transformers import pipeline

    questions = ["What is the capital of France?", "Hi", "Name three colours that a ripe apple can have."]
    (batched,) = run(
        [{"input": text} for text in [*questions, "word " * 9000]],
        {"model": f"local/{SMALL}", "max_tokens": 12},
    )
    *answered, too_long = rows_of(workspace, batched)

    single = pipeline("text-generation", SMALL, dtype="float32")
    for question, row in zip(questions, answered, strict=True):
        chat = single([{"role": "user", "content": question}], max_new_tokens=12, do_sample=False)
        assert row["output"] == chat[0]["generated_text"][-1]["content"]
    assert "Paris" in answered[0]["output"]
    assert [
        answered[0]["cut_off"],
        answered[2]["cut_off"],
        answered[2]["output_tokens"],
        batched.summary.cost,
    ] == [False, True, 12, 0]
    assert too_long["verdict"] == "error"
    assert "8,192 at most" in too_long["reason"]


def test_cosine_similarity(workspace, run):
    from sentence_transformers import SentenceTransformer

    expected, close, far = "Refunds take five days.", "A refund takes five days.", "Our shop sells tires."
    opening = "The policy is reviewed by the team each year. " * 30
    cases = [
        (expected, close),
        (expected, far),
        (opening + "Cats purr. " * 150, opening + "Taxes are due. " * 150),
    ]
    (scored,) = run(
        [{"input": "q", "expected": wanted, "said": said} for wanted, said in cases],
        {"recorded": "said"},
        metrics=["cosine_similarity"],
    )
    rows = rows_of(workspace, scored)

    model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    direct = [float(model.similarity(model.encode(wanted), model.encode(said))) for wanted, said in cases]
    assert [row["scores"]["cosine_similarity"] for row in rows[:2]] == pytest.approx(direct[:2], abs=1e-4)
    # The model alone reads only the openings of the long texts, and finds them the same.
    assert direct[2] > 0.999
    assert [row["verdict"] for row in rows] == ["pass", "fail", "fail"]


def test_a_model_that_cannot_be_loaded_fails_alone_and_by_name(run, provider, tmp_path):
    missing = tmp_path / "no-model"
    missing.mkdir()
    metrics = ["exact_match", {"type": "cosine_similarity", "model": str(missing), "report_only": True}]
    broken, working = run(
        [{"input": "q", "expected": "q"}],
        {"name": "broken", "model": f"local/{missing}"},
        provider.track(),
        metrics=metrics,
    )
    assert (broken.status, working.summary.passed) == ("failed", 1)
    assert "no-model' could not be downloaded or loaded" in broken.message
    assert "no-model" in working.summary.metrics["cosine_similarity"].first_error


def test_a_parameter_that_would_be_ignored_is_refused(run):
    with pytest.raises(InputError, match="not 'seed'"):
        run([{"input": "q"}], {"model": f"local/{SMALL}", "seed": 1})


def test_texts_seen_before_are_scored_without_the_model_until_a_run_is_deleted(workspace, run, write, home):
    cases = [{"input": "q", "expected": "Refunds take five days.", "said": "You get your money back soon."}]
    (first,) = run(cases, {"recorded": "said"}, metrics=["cosine_similarity", "contextual_match"])
    again = "import evalcore, sys; evalcore.Workspace().run('test'); print('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", again], capture_output=True, text=True).stdout == "False\n"
    assert rows_of(workspace, first.id + 1) == rows_of(workspace, first)

    workspace.runs.delete(first)
    with closing(sqlite3.connect(home / "cache.db")) as cache:
        assert cache.execute("SELECT count(*) FROM results").fetchall() == [(0,)]


def test_a_model_saved_over_an_earlier_one_is_not_taken_for_it(workspace, run, tmp_path):
    from sentence_transformers import SentenceTransformer

    texts, model = ["Refunds take five days.", "Our shop sells tires."], SentenceTransformer(EMBEDDING_MODEL)
    cases = [{"input": "q", "expected": texts[0], "said": texts[1]}]
    metric, wanted, scored = {"type": "cosine_similarity", "model": str(tmp_path / "tuned")}, [], []
    for _ in range(2):
        model.save(metric["model"])
        wanted.append(float(model.similarity(*model.encode(texts))))
        (row,) = rows_of(workspace, *run(cases, {"recorded": "said"}, metrics=[metric]))
        scored.append(row["scores"]["cosine_similarity"])
        next(iter(model.parameters())).data.neg_()
    assert scored == pytest.approx(wanted, abs=1e-4)
    assert abs(wanted[0] - wanted[1]) > 0.01


def test_a_damaged_cache_does_no_harm(run, home):
    (home / "cache.db").write_text("not a database" * 100)
    (scored,) = run(
        [{"input": "q", "expected": "a", "said": "a"}], {"recorded": "said"}, metrics=["cosine_similarity"]
    )
    assert scored.summary.passed == 1


@pytest.mark.parametrize("stored_as", ["float32", "bfloat16", "float16"])
def test_weights_stay_as_small_as_they_are_stored_and_give_what_32_bits_give(stored_as):
    import torch

    from evalcore.models.kernels import in_32_bits

    torch.manual_seed(1)
    layers = (torch.nn.Embedding(50, 700), torch.nn.LayerNorm(700), torch.nn.Linear(700, 6100))
    narrow, tokens = torch.nn.Sequential(*layers).to(getattr(torch, stored_as)), torch.randint(50, (3, 90))
    wide, model = deepcopy(narrow).float(), in_32_bits(narrow)
    with torch.inference_mode():
        assert torch.allclose(model(tokens), wide(tokens), atol=1e-5)
    assert torch.equal(model[2].weight, wide[2].weight)
    assert str(layers[2].weight.dtype) == f"torch.{stored_as}"


def test_few_models_are_kept_and_idle_ones_are_let_go(monkeypatch):
    class Model:
        def __init__(self, version):
            self.name, self.itself = version.name, self
            alive.add(self)
            loads.append((version.name, len(alive)))

    alive, loads, models = WeakSet(), [], shelf.Shelf(Model, most=2)
    monkeypatch.setattr(shelf, "IDLE_SECONDS", 3)
    for name in "abacb":
        assert models.use(shelf.ModelVersion(name, None), lambda model: model.name) == name
    assert loads == [("a", 1), ("b", 2), ("c", 2), ("b", 2)]
    eventually(lambda: not alive)


@pytest.mark.thorough
def test_the_demo_s_model_calls_a_tool_and_is_given_its_result(workspace):
    recipe = read_benchmark_file(SAMPLES / "order-desk.yaml").plain()
    recipe["dataset"] = {
        "file": str(SAMPLES / "order-desk.csv"),
        "attachments": [str(SAMPLES / "delivery-policy.md")],
    }
    recipe["tracks"][0]["temperature"], recipe["iterations"] = 0, 1
    (row,) = rows_of(workspace, *workspace.run(recipe, case_ids=["status"]))
    (call,) = row["tool_calls"]
    assert (call["arguments"], "Friday" in call["result"], row["verdict"]) == (
        {"order_id": "1042"},
        True,
        "pass",
    )
    assert [case.id for case in workspace.cases.all(1) if case.steps[0].documents] == ["late"]


def test_the_demo_s_recorded_answers_get_the_verdicts_that_a_reader_gives(workspace):
    """The wrong ones, model-labelled: refusals, invented steps and wrong figures."""
    wrong = (
        "returns-3 returns-4 returns-5 shipping-1 shipping-4 shipping-5 shipping-6 warranty-6 warranty-7 "
        "billing-1 billing-8 workshop-8"
    )
    ended = workspace.run(SAMPLES / "two-prompts.yaml")
    failed = [
        [row["case_id"] for row in rows_of(workspace, run) if row["verdict"] != "pass"] for run in ended
    ]
    assert failed == [[], wrong.split()]


def test_a_model_that_cannot_call_tools_fails_its_run(run):
    (ended,) = run([{"input": "Hi"}], {"model": f"local/{SMALL}", "tools": [{"name": "find"}]})
    assert (ended.status, "cannot call tools" in ended.message) == ("failed", True)


def test_calls_are_taken_from_a_model_s_text_and_broken_ones_stay_in_it():
    call = '<tool_call>\n{"name": "find", "arguments": {"id": 7}}\n</tool_call>'
    message = with_calls(f"One moment. {call}<tool_call>oops</tool_call>")
    assert message["content"] == "One moment. <tool_call>oops</tool_call>"
    assert [call["function"] for call in message["tool_calls"]] == [{"name": "find", "arguments": '{"id":7}'}]


def test_entailment_equals_what_transformers_gives_for_a_text_of_any_length():
    import torch
    from transformers import AutoConfig, AutoModelForSequenceClassification

    from evalcore.models.deberta import Classifier
    from evalcore.models.entailment import MODEL

    torch.manual_seed(1)
    small = {"hidden_size": 48, "pooler_hidden_size": 48, "intermediate_size": 64, "num_hidden_layers": 3}
    model = AutoModelForSequenceClassification.from_config(
        AutoConfig.from_pretrained(MODEL, vocab_size=99, initializer_range=0.3, **small), dtype="float32"
    ).eval()
    texts = [torch.randint(99, (length,)).tolist() for length in (40, 1, 200, 7, 600)]
    wanted = torch.cat([model(torch.tensor([text])).logits.softmax(-1) for text in texts])
    assert torch.allclose(torch.tensor(Classifier(model).chances(texts)), wanted, atol=1e-4)
    assert wanted.std(0).min() > 0.01
